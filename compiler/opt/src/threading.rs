//! Jump threading, for code that LLVM will not see. Inlining and lowering leave many blocks that join a few constants
//! only to test them at once.
//!
//! Such a block is copied into the blocks that jump to it, where folding settles the test. What it defines for other
//! blocks goes through a slot, so that promoting that puts the function back into SSA form.

use std::mem;

use cilc_ir::{
    Access, Block, BlockId, Conversion, Function, Inst, Op, Operand, Position, Program, SecondaryMap, Slot, SlotId,
    Terminator, Ty, ValueId, fold,
};
use smallvec::SmallVec;

use crate::facts::Facts;
use crate::findings::Findings;
use crate::inline::BodyTable;
use crate::scalars;

/// Each finds the joins that the one before has made.
const MAX_ROUNDS: usize = 3;
/// The most instructions of a block that is copied.
const MAX_SIZE: usize = 4;
/// If no more jumps than this leave the test open, they get a copy too, and the block goes.
const MAX_UNDECIDED: usize = 2;

type Renaming = SmallVec<[(ValueId, Operand); 8]>;

/// Threads the jumps of a function in low IR, and folds what lowering has repeated.
pub fn thread_jumps(function: &mut Function) {
    let no_program = Program::default();
    let (findings, no_bodies) = (Findings::new(&no_program), BodyTable::default());
    let facts = Facts::new(&findings, &no_bodies);
    for round in 0..MAX_ROUNDS {
        let copies = plan(function);
        if copies.is_empty() && round > 0 {
            break;
        }
        let has_slots = pass_through_slots(function, &copies);
        copies.into_iter().for_each(|(from, to)| copy_into(function, from, to));
        if has_slots {
            function.simplify();
            scalars::promote_slots(function);
        }
        crate::fold::once(function, &facts);
    }
}

/// Gives each block that is to have a copy of the one that it jumps to, and that one. A block is copied before it takes
/// a copy itself.
fn plan(function: &Function) -> Vec<(BlockId, BlockId)> {
    let order = function.reverse_postorder();
    let mut sources = SecondaryMap::<BlockId, SmallVec<[BlockId; 4]>>::new();
    let [mut is_passed, mut is_loop_header] = [(); 2].map(|()| SecondaryMap::<BlockId, bool>::new());
    for &id in &order {
        is_passed[id] = true;
        if let Terminator::Jump(target, _) = function.blocks[id].terminator {
            sources[target].push(id);
            is_loop_header[target] |= is_passed[target];
        }
    }
    let mut copies = Vec::new();
    for &id in order.iter().filter(|&&id| !is_loop_header[id] && is_small_join(&function.blocks[id])) {
        let is_decided = |from: &BlockId| is_decided(function, &function.blocks[*from], &function.blocks[id]);
        let (decided, open): (Vec<_>, Vec<_>) = sources[id].iter().copied().partition(is_decided);
        let goes = !decided.is_empty() && open.len() <= MAX_UNDECIDED;
        copies.extend(decided.into_iter().chain(open.into_iter().filter(|_| goes)).map(|from| (from, id)));
    }
    copies
}

fn is_small_join(block: &Block) -> bool {
    let is_plain = |inst: &Inst| matches!(inst.op, Op::Compare(..) | Op::Convert(..) | Op::Unary(..) | Op::Binary(..));
    !block.params.is_empty() && block.insts.len() <= MAX_SIZE && block.insts.iter().all(is_plain)
}

fn arguments(from: &Block, to: &Block) -> Renaming {
    let Terminator::Jump(_, args) = &from.terminator else { unreachable!("only jumps lead to parameters") };
    to.params.iter().copied().zip(args.iter().copied()).collect()
}

fn renamed(renaming: &Renaming, operand: Operand) -> Operand {
    renaming.iter().find(|&&(old, _)| Operand::Value(old) == operand).map_or(operand, |&(_, new)| new)
}

/// Whether it is known where `to` leads when `from` has jumped there.
fn is_decided(function: &Function, from: &Block, to: &Block) -> bool {
    let mut known = arguments(from, to);
    for Inst { op, results, .. } in &to.insts {
        let of = |operand| renamed(&known, operand);
        let result = match *op {
            Op::Compare(predicate, a, b) => fold::compare(predicate, of(a), of(b)).map(Operand::bool),
            Op::Convert(conversion, a) => fold::convert(conversion, of(a), function.values[results[0]]),
            Op::Unary(op, a) => fold::unary(op, of(a)),
            Op::Binary(op, a, b) => fold::binary(op, of(a), of(b)),
            _ => None,
        };
        known.extend(result.map(|result| (results[0], result)));
    }
    let is_constant = |operand| matches!(renamed(&known, operand), Operand::Const(..));
    match &to.terminator {
        &Terminator::Branch { condition: tested, .. } | &Terminator::Switch { index: tested, .. } => {
            is_constant(tested)
        }
        // The block only passes its parameters on, perhaps to a test.
        Terminator::Jump(_, args) => {
            let passes_on = |&param: &ValueId| args.contains(&Operand::Value(param));
            to.insts.is_empty() && to.params.iter().all(passes_on)
        }
        _ => false,
    }
}

/// Has other blocks load from a slot each value of a block that will be copied. Says whether there was any such use.
fn pass_through_slots(function: &mut Function, copies: &[(BlockId, BlockId)]) -> bool {
    if copies.is_empty() {
        return false;
    }
    let mut home = SecondaryMap::<ValueId, Option<BlockId>>::new();
    for &(_, id) in copies {
        let block = &function.blocks[id];
        block
            .params
            .iter()
            .chain(block.insts.iter().flat_map(|inst| &inst.results))
            .for_each(|&it| home[it] = Some(id));
    }
    let Function { blocks, values, slots, .. } = function;
    let (mut slot_of, mut stored) = (SecondaryMap::<ValueId, Option<SlotId>>::new(), Vec::new());
    for (id, block) in blocks.iter_mut() {
        let mut loads = Vec::new();
        let mut load = |index: usize, at: Position, operand: &mut Operand| {
            let Some((value, home)) = operand.as_value().and_then(|value| Some((value, home[value]?))) else { return };
            if home == id {
                return;
            }
            let (ty, in_memory) = (values[value], in_memory(values[value]));
            let slot = *slot_of[value].get_or_insert_with(|| {
                stored.push((home, value));
                slots.push(Slot::scalar(in_memory))
            });
            let mut define = |op, ty| {
                loads.push((index, Inst { op, results: [values.push(ty)][..].into(), at }));
                Operand::Value(loads[loads.len() - 1].1.results[0])
            };
            let loaded = define(Op::Load(Operand::Slot(slot), Access::ANY), in_memory);
            *operand = if ty == in_memory { loaded } else { define(Op::Convert(Conversion::Truncate, loaded), ty) };
        };
        for (index, Inst { op, at, .. }) in block.insts.iter_mut().enumerate() {
            op.for_each_operand_mut(&mut |operand| load(index, *at, operand));
        }
        block.terminator.for_each_operand_mut(&mut |operand| load(block.insts.len(), block.terminator_at, operand));
        if !loads.is_empty() {
            loads.extend(mem::take(&mut block.insts).into_iter().enumerate());
            loads.sort_by_key(|&(index, _)| index);
            block.insts.extend(loads.into_iter().map(|(_, inst)| inst));
        }
    }
    function.edit(|builder| {
        for &(home, value) in &stored {
            builder.at = builder.function.blocks[home].terminator_at;
            builder.switch_to(home);
            let ty = in_memory(builder.function.values[value]);
            let widened = builder.convert(Conversion::ZeroExtend, Operand::Value(value), ty);
            builder.store(Operand::Slot(slot_of[value].expect("it was given one")), widened, Access::ANY);
        }
    });
    !stored.is_empty()
}

/// A slot stays in memory if a landing block needs it, and no `Bool` may be there.
fn in_memory(ty: Ty) -> Ty {
    if ty.lane() == Ty::Bool { ty.with_lane(Ty::I8) } else { ty }
}

fn copy_into(function: &mut Function, from: BlockId, to: BlockId) {
    let mut renaming = arguments(&function.blocks[from], &function.blocks[to]);
    let Block { mut insts, mut terminator, terminator_at, .. } = function.blocks[to].clone();
    for Inst { op, results, .. } in &mut insts {
        op.for_each_operand_mut(&mut |operand| *operand = renamed(&renaming, *operand));
        for result in results {
            let copy = function.values.push(function.values[*result]);
            renaming.push((mem::replace(result, copy), Operand::Value(copy)));
        }
    }
    terminator.for_each_operand_mut(&mut |operand| *operand = renamed(&renaming, *operand));
    let block = &mut function.blocks[from];
    block.insts.extend(insts);
    (block.terminator, block.terminator_at) = (terminator, terminator_at);
}
