//! Puts counts on a function: weights on its branches, and on its indirect calls where they go.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use cilc_ir::{Annotation, Block, BlockId, Function, Likely, Observed, Op, SecondaryMap, SymbolId, Terminator};

use crate::sites::{branch_site, indirect_callee};

/// A longer chain of tests costs more in mispredictions than its rare targets gain. So a target gets a guard only if it
/// has this share of its call,
const MIN_TARGET_SHARE: f64 = 0.15;
/// and if the guards together catch this much. Otherwise most calls would pay for them and gain nothing.
const MIN_GUARDED_SHARE: f64 = 0.3;

/// A branch that never ran is left alone, and so is one that the importer knows to be a slow path.
pub fn weigh_branches(function: &mut Function, il: &[u8], branches: &BTreeMap<u32, Vec<u64>>) {
    for block in function.blocks.values_mut() {
        let counts = counts_of(block, il, branches);
        match (&mut block.terminator, counts) {
            (Terminator::Branch { hint: hint @ None, .. }, Some(counts)) => {
                *hint = Some(Likely::Counted([counts[0], counts[1]]))
            }
            (Terminator::Switch { counts: taken, .. }, Some(counts)) => counts.clone_into(taken),
            _ => {}
        }
    }
}

/// Those that the entry leads to by edges that were taken, or not counted.
pub fn blocks_that_ran(
    function: &Function,
    il: &[u8],
    branches: &BTreeMap<u32, Vec<u64>>,
) -> SecondaryMap<BlockId, bool> {
    let (mut has_run, mut pending) = (SecondaryMap::with_capacity(function.blocks.len()), vec![Function::ENTRY]);
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut has_run[id], true) {
            let block = &function.blocks[id];
            let mut counts = counts_of(block, il, branches).into_iter().flatten();
            block
                .terminator
                .for_each_successor(&mut |&next| pending.extend((counts.next() != Some(&0)).then_some(next)));
        }
    }
    has_run
}

/// Those of the edges out of a block, if its branch ran.
fn counts_of<'c>(block: &Block, il: &[u8], branches: &'c BTreeMap<u32, Vec<u64>>) -> Option<&'c [u64]> {
    let site = branch_site(block, il)?;
    let counts = branches.get(&site.offset).filter(|counts| counts.len() == site.edges as usize)?;
    counts.iter().any(|&count| count != 0).then_some(counts)
}

/// `observe` is given the IL offset of each indirect call, and the selector of a virtual one.
pub fn annotate_calls(function: &mut Function, observe: impl Fn(u32, Option<SymbolId>) -> Option<Observed>) {
    let mut selectors = SecondaryMap::new();
    for inst in function.insts() {
        if let Op::Dispatch { selector, .. } = inst.op {
            selectors[inst.results[0]] = Some(selector);
        }
    }
    let annotation =
        |(callee, offset)| Some((callee, Annotation::Observed(Arc::new(observe(offset, selectors[callee])?))));
    let calls = function.insts().filter_map(|inst| Some((indirect_callee(inst)?, inst.at.offset.0)));
    let annotations: Vec<_> = calls.filter_map(annotation).collect();
    function.annotations.extend(annotations);
}

/// Keeps those of a call's targets that are worth a guard. `resolve` is asked only about the common ones.
pub fn observed<T>(
    total: u64,
    targets: impl IntoIterator<Item = (T, u64)>,
    resolve: impl Fn(T) -> Option<SymbolId>,
) -> Observed {
    let share = |count: u64| count as f64 / total as f64;
    let common = targets.into_iter().filter(|(_, count)| share(*count) >= MIN_TARGET_SHARE);
    let mut targets: Vec<_> = common.filter_map(|(target, count)| Some((resolve(target)?, count))).collect();
    targets.sort_by_key(|&(_, count)| Reverse(count));
    if targets.iter().map(|&(_, count)| share(count)).sum::<f64>() < MIN_GUARDED_SHARE {
        targets.clear();
    }
    Observed { total, targets, is_elsewhere: false }
}

#[cfg(test)]
mod tests {
    use cilc_ir::{Builder, EntityRef, Param, Position, Signature, Ty};

    use super::*;

    #[test]
    fn a_block_ran_unless_every_way_to_it_was_counted_as_never_taken() {
        const BRTRUE: u8 = 0x2D;
        let mut builder = Builder::new(Signature { params: vec![Param::plain(Ty::Bool)], ..Signature::default() });
        let (condition, [taken, untaken, beyond, shared]) =
            (builder.params()[0], [(); 4].map(|()| builder.sibling_block()));
        for (offset, from, to) in
            [(0, Function::ENTRY, [taken, untaken]), (1, untaken, [beyond, shared]), (2, taken, [shared; 2])]
        {
            builder.switch_to(from);
            builder.at = Position::own(offset);
            builder.branch(condition, to[0], to[1], None);
        }
        let ran = |branches: &[(u32, Vec<u64>)]| {
            let has_run = blocks_that_ran(&builder.function, &[BRTRUE; 3], &branches.iter().cloned().collect());
            [taken, untaken, beyond, shared].map(|block| has_run[block])
        };
        assert_eq!(ran(&[(0, vec![9, 0])]), [true, false, false, true]);
        assert_eq!(ran(&[(0, vec![0, 0])]), [true; 4]);
    }

    #[test]
    fn only_the_common_targets_of_a_predictable_call_are_guarded() {
        let guarded = |total, counts: &[(&str, u64)]| {
            let observed = observed(total, counts.iter().copied(), |name| name.parse().ok().map(SymbolId::new));
            observed.targets.iter().map(|(symbol, _)| symbol.index()).collect::<Vec<_>>()
        };
        assert_eq!(guarded(1000, &[("1", 200), ("2", 5), ("gone", 95), ("3", 700)]), [3, 1]);
        assert!(guarded(1000, &[("1", 200), ("2", 100)]).is_empty());
    }
}
