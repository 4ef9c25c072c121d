//! Turns a branch that only chooses between a few integers into conditional moves, which cannot be mispredicted.

use cilc_ir::{BinaryOp, BlockHeat, BlockId, Function, Inst, Likely, Op, Operand, SecondaryMap, Terminator};

/// Of instructions and moves together. Both sides now run.
const MAX_COST: usize = 4;
/// A branch that goes one way less often than one time in this many is predicted well.
const BIAS: u64 = 8;

pub fn run(function: &mut Function) {
    let BlockHeat { order, may_repeat, .. } = BlockHeat::of(function);
    let mut predecessors = SecondaryMap::<BlockId, u32>::new();
    order.iter().for_each(|&id| function.blocks[id].successors().for_each(|next| predecessors[next] += 1));
    for id in order {
        let Terminator::Branch { condition, if_true, if_false, hint } = function.blocks[id].terminator else {
            continue;
        };
        let is_unpredictable = match hint {
            Some(Likely::Counted([taken, other])) => taken.min(other) > (taken + other) / BIAS,
            Some(Likely::True | Likely::False) => false,
            // A move would make the next iteration wait for the condition.
            None => !may_repeat[id],
        };
        if is_unpredictable && predecessors[if_true] == 1 && predecessors[if_false] == 1 {
            convert(function, id, condition, [if_true, if_false]);
        }
    }
}

/// Does nothing unless the two sides are cheap, and meet at once.
fn convert(function: &mut Function, id: BlockId, condition: Operand, sides: [BlockId; 2]) {
    let [first, second] = sides.map(|side| &function.blocks[side]);
    let (Terminator::Jump(join, if_true), Terminator::Jump(other, if_false)) = (&first.terminator, &second.terminator)
    else {
        return;
    };
    let (join, choices) = (*join, Vec::from_iter(if_true.iter().copied().zip(if_false.iter().copied())));
    let moved = || choices.iter().filter(|(a, b)| a != b);
    let is_worth_it = join == *other
        && first.insts.len() + second.insts.len() + moved().count() <= MAX_COST
        && first.insts.iter().chain(&second.insts).all(|inst| is_cheap(function, inst))
        && moved().all(|&(a, _)| !function.type_of(a).uses_vector_register());
    if !is_worth_it {
        return;
    }
    let mut insts = sides.map(|side| std::mem::take(&mut function.blocks[side].insts)).concat();
    let choose = |(if_true, if_false): (Operand, Operand)| {
        if if_true == if_false {
            return if_true;
        }
        let (result, at) = (function.values.push(function.type_of(if_true)), function.blocks[id].terminator_at);
        insts.push(Inst { op: Op::Select { condition, if_true, if_false }, results: [result][..].into(), at });
        Operand::Value(result)
    };
    let arguments = choices.into_iter().map(choose).collect();
    sides.into_iter().for_each(|side| function.blocks[side].terminator = Terminator::Unreachable);
    function.blocks[id].insts.extend(insts);
    function.blocks[id].terminator = Terminator::Jump(join, arguments);
}

fn is_cheap(function: &Function, inst: &Inst) -> bool {
    use BinaryOp::*;
    matches!(inst.op, Op::Binary(Add | Sub | Mul | And | Or | Xor, ..) | Op::Unary(..) | Op::Offset { .. })
        && !function.values[inst.results[0]].uses_vector_register()
}
