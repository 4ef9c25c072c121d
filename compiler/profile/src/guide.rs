//! Puts counts on a function: weights on its branches, and on its indirect calls where they go.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use cilc_ir::{Annotation, Function, Likely, Observed, Op, SecondaryMap, SymbolId, Terminator};

use crate::sites::{branch_site, indirect_callee};

/// A longer chain of tests costs more in mispredictions than its rare targets gain. So a target gets a guard only if it
/// has this share of its call,
const MIN_TARGET_SHARE: f64 = 0.15;
/// and if the guards together catch this much. Otherwise most calls would pay for them and gain nothing.
const MIN_GUARDED_SHARE: f64 = 0.3;

/// A branch that never ran is left alone, and so is one that the importer knows to be a slow path.
pub fn weigh_branches(function: &mut Function, il: &[u8], branches: &BTreeMap<u32, Vec<u64>>) {
    for block in function.blocks.values_mut() {
        let counts = branch_site(block, il)
            .and_then(|site| branches.get(&site.offset).filter(|it| it.len() == site.edges as usize));
        match (&mut block.terminator, counts.filter(|counts| counts.iter().any(|&count| count != 0))) {
            (Terminator::Branch { hint: hint @ None, .. }, Some(counts)) => {
                *hint = Some(Likely::Counted([counts[0], counts[1]]))
            }
            (Terminator::Switch { counts: taken, .. }, Some(counts)) => taken.clone_from(counts),
            _ => {}
        }
    }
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
    use cilc_ir::EntityRef;

    use super::*;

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
