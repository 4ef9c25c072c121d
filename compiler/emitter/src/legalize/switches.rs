//! Turns a switch that has few cases into comparisons, which cost less than an indirect jump and its table.

use std::cmp::Reverse;

use cilc_ir::{BinaryOp, BlockId, Builder, Function, Likely, Operand, Predicate, Terminator, Ty};

const MAX_TESTS: usize = 5;

/// The indexes that lead to one block.
struct Case {
    target: BlockId,
    indexes: Vec<usize>,
    /// How often a profile saw them.
    count: u64,
}

pub fn run(function: &mut Function) {
    let is_switch = |&id: &BlockId| matches!(function.blocks[id].terminator, Terminator::Switch { .. });
    let switches = Vec::from_iter(function.blocks.keys().filter(is_switch));
    function.edit(|builder| switches.into_iter().for_each(|id| _ = replace(builder, id)));
}

fn replace(builder: &mut Builder, id: BlockId) -> Option<()> {
    let block = &builder.function.blocks[id];
    let Terminator::Switch { index, ref targets, default, ref counts } = block.terminator else { return None };
    let (cases, length, mut remaining) = (cases(targets, default, counts)?, targets.len(), total(counts));
    builder.at = block.terminator_at;
    builder.switch_to(id);
    for Case { target, indexes, count } in cases {
        let (first, next) = (Operand::i32(indexes[0] as i32), builder.new_block(None));
        let is_case = match indexes.len() {
            1 => builder.compare(Predicate::Eq, index, first),
            run if is_run(&indexes) => {
                let distance = builder.binary(BinaryOp::Sub, index, first);
                builder.compare(Predicate::LtUn, distance, Operand::i32(run as i32))
            }
            _ => {
                let (is_listed, listed) =
                    (builder.compare(Predicate::LtUn, index, Operand::i32(length as i32)), builder.new_block(None));
                builder.branch(is_listed, listed, default, None);
                builder.switch_to(listed);
                let (mask, shift) =
                    (indexes.iter().fold(0, |mask, index| mask | 1 << index), builder.resize(index, Ty::I64, false));
                let shifted = builder.binary(BinaryOp::ShiftRightUnsigned, Operand::i64(mask), shift);
                let bit = builder.binary(BinaryOp::And, shifted, Operand::i64(1));
                builder.is_nonzero(bit)
            }
        };
        let hint = (remaining > 0).then(|| Likely::Counted([count, remaining.saturating_sub(count)]));
        remaining = remaining.saturating_sub(count);
        builder.branch(is_case, target, next, hint);
        builder.switch_to(next);
    }
    builder.jump(default);
    Some(())
}

/// The likeliest first. `None` if a table is better.
fn cases(targets: &[BlockId], default: BlockId, counts: &[u64]) -> Option<Vec<Case>> {
    let mut cases = Vec::<Case>::new();
    for (index, &target) in targets.iter().enumerate().filter(|&(_, &target)| target != default) {
        let position = cases.iter().position(|case| case.target == target).unwrap_or(cases.len());
        cases.extend((position == cases.len() && position < MAX_TESTS).then(|| Case {
            target,
            indexes: Vec::new(),
            count: 0,
        }));
        let case = cases.get_mut(position)?;
        case.indexes.push(index);
        case.count = case.count.saturating_add(counts.get(index).copied().unwrap_or(0));
    }
    // Scattered indexes take two tests, and a word with a bit for each.
    let scattered = cases.iter().filter(|case| !is_run(&case.indexes)).count();
    let fits = cases.len() + scattered <= MAX_TESTS && (scattered == 0 || targets.len() <= i64::BITS as usize);
    cases.sort_by_key(|case| Reverse(case.count));
    fits.then_some(cases)
}

fn is_run(indexes: &[usize]) -> bool {
    indexes[indexes.len() - 1] - indexes[0] < indexes.len()
}

fn total(counts: &[u64]) -> u64 {
    counts.iter().copied().fold(0, u64::saturating_add)
}
