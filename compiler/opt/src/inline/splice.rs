//! Replaces calls by copies of their callees.

use std::mem;

use cilc_ir::{
    Access, Block, BlockId, Builder, Call, EntityRef, Function, InlinedCall, InlinedCallId, Inst, InstIndex, Op,
    Operand, Operands, Position, Retention, SlotId, Terminator, Ty, ValueId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Body;

pub fn all(function: &mut Function, chosen: FxHashMap<InstIndex, &Body>) {
    let tail_calls: FxHashSet<InstIndex> =
        chosen.keys().copied().filter(|&(block, index)| index == function.blocks[block].insts.len()).collect();
    for id in function.blocks.keys() {
        if tail_calls.contains(&(id, function.blocks[id].insts.len())) {
            return_from_tail_call(function, id);
        }
    }
    let mut resumes = Vec::new();
    function.expand(|builder, index, inst| {
        let (Op::Call(call), Some(body)) = (&inst.op, chosen.get(&index)) else { return None };
        Some(Splice::new(builder, body, call, tail_calls.contains(&index)).copy_blocks(builder, &mut resumes))
    });
    let mut handlers = FxHashMap::default();
    for (block, landing) in resumes {
        let handler = *handlers.entry(landing).or_insert_with(|| separate_handler(function, landing));
        let Terminator::Resume(exception) = function.blocks[block].terminator else {
            unreachable!("it was noted as one")
        };
        function.blocks[block].terminator = Terminator::Jump(handler, vec![exception]);
    }
}

/// Turns a block's tail call into a call and a return.
fn return_from_tail_call(function: &mut Function, id: BlockId) {
    let block = &mut function.blocks[id];
    let Terminator::TailCall(call) = mem::replace(&mut block.terminator, Terminator::Unreachable) else {
        unreachable!("the site is one")
    };
    let results = call.signature.results.iter().map(|&ty| function.values.push(ty)).collect();
    let inst = Inst { op: Op::Call(call), results, at: block.terminator_at };
    block.terminator = Terminator::Return(inst.results.iter().copied().map(Operand::Value).collect());
    block.insts.push(inst);
}

/// Moves the code of a landing block to one that can be jumped to, with the exception as its parameter.
fn separate_handler(function: &mut Function, landing: BlockId) -> BlockId {
    let at = function.blocks[landing].terminator_at;
    let mut handler = mem::replace(&mut function.blocks[landing], Block::new(None, at));
    let catches = handler.catches.take();
    handler.params = match handler.insts.first() {
        Some(first) if first.op == Op::CaughtException => handler.insts.remove(0).results.to_vec(),
        _ => vec![function.values.push(Ty::Ptr)],
    };
    let (handler, exception) = (function.blocks.push(handler), function.values.push(Ty::Ptr));
    let block = &mut function.blocks[landing];
    block.insts.push(Inst { op: Op::CaughtException, results: [exception][..].into(), at });
    (block.catches, block.terminator) = (catches, Terminator::Jump(handler, vec![Operand::Value(exception)]));
    handler
}

/// One copy of a callee. Its values, slots, blocks and inlined calls keep their order, after those of the caller.
struct Splice<'a> {
    callee: &'a Function,
    args: &'a [Operand],
    /// The callee's tail calls stay such.
    is_tail_call: bool,
    at: Position,
    /// Where exceptions go from the call.
    landing: Option<BlockId>,
    /// What follows the call.
    rest: BlockId,
    results: Operands,
    first_value: usize,
    first_slot: usize,
    first_block: usize,
    /// The callee's own inlined calls follow this one.
    own_call: InlinedCallId,
}

impl<'a> Splice<'a> {
    fn new(builder: &mut Builder, body: &'a Body, call: &'a Call, is_tail_call: bool) -> Splice<'a> {
        let (callee, at) = (&body.function, builder.at);
        let (rest, results) = builder.merge_block(&callee.signature.results);
        let caller = &mut builder.function;
        let splice = Splice {
            callee,
            args: &call.args,
            is_tail_call,
            at,
            landing: caller.blocks[rest].unwind,
            rest,
            results,
            first_value: caller.values.len(),
            first_slot: caller.slots.len(),
            first_block: caller.blocks.len(),
            own_call: caller.inlined_calls.push(InlinedCall { callee: body.symbol, at }),
        };
        caller.values.extend(callee.values.values().copied());
        caller.slots.extend(callee.slots.values().copied());
        caller
            .inlined_calls
            .extend(callee.inlined_calls.values().map(|&call| InlinedCall { at: splice.position(call.at), ..call }));
        // What holds of a parameter holds of the argument only at this call, so its annotation is not copied.
        let annotations = callee.annotations.range(ValueId::new(call.args.len())..);
        caller.annotations.extend(annotations.map(|(&value, annotation)| (splice.value(value), annotation.clone())));
        splice
    }

    fn value(&self, value: ValueId) -> ValueId {
        ValueId::new(self.first_value + value.index())
    }

    fn slot(&self, slot: SlotId) -> Operand {
        Operand::Slot(SlotId::new(self.first_slot + slot.index()))
    }

    fn block(&self, block: BlockId) -> BlockId {
        BlockId::new(self.first_block + block.index())
    }

    fn position(&self, at: Position) -> Position {
        let inlined =
            at.inlined.map_or(self.own_call, |call| InlinedCallId::new(self.own_call.index() + 1 + call.index()));
        Position { inlined: Some(inlined), ..at }
    }

    fn rename(&self, operand: &mut Operand) {
        match *operand {
            Operand::Value(value) => {
                *operand = self.args.get(value.index()).copied().unwrap_or(Operand::Value(self.value(value)))
            }
            Operand::Slot(slot) => *operand = self.slot(slot),
            Operand::Const(..) | Operand::Symbol(_) => {}
        }
    }

    /// Leaves the builder after the call, and gives its results. `resumes` gets each block that is to hand an exception
    /// to a landing block of the caller.
    fn copy_blocks(self, builder: &mut Builder, resumes: &mut Vec<(BlockId, BlockId)>) -> Operands {
        builder.jump(self.block(Function::ENTRY));
        for block in self.callee.blocks.values() {
            let copy = self.copy_block(&mut builder.function, block);
            let id = builder.function.blocks.push(copy);
            resumes.extend(
                self.landing.filter(|_| matches!(block.terminator, Terminator::Resume(_))).map(|landing| (id, landing)),
            );
        }
        builder.switch_to(self.rest);
        // The callee's frame is gone, and with it what that held.
        for (id, _) in self.callee.slots.iter().filter(|(_, slot)| slot.retention == Some(Retention::Hold)) {
            builder.store(self.slot(id), Operand::NULL, Access::ANY);
        }
        self.results
    }

    fn copy_block(&self, caller: &mut Function, original: &Block) -> Block {
        let mut block = original.clone();
        block.params.iter_mut().for_each(|param| *param = self.value(*param));
        for inst in &mut block.insts {
            inst.op.for_each_operand_mut(&mut |operand| self.rename(operand));
            inst.results.iter_mut().for_each(|result| *result = self.value(*result));
            inst.at = self.position(inst.at);
        }
        block.unwind = block.unwind.map(|landing| self.block(landing)).or(self.landing);
        if let Some((own, landing)) = block.catches.as_mut().zip(self.landing) {
            own.extend(caller.blocks[landing].catches.iter().flatten());
        }
        block.terminator_at = self.position(block.terminator_at);
        block.terminator.for_each_operand_mut(&mut |operand| self.rename(operand));
        block.terminator.for_each_successor_mut(&mut |next| *next = self.block(*next));
        block.terminator = match block.terminator {
            Terminator::Return(results) => Terminator::Jump(self.rest, results),
            // The callee's frame would be gone by now, so the call is the caller's.
            Terminator::TailCall(call) if !self.is_tail_call => {
                let results = call.signature.results.iter().map(|&ty| caller.values.push(ty)).collect();
                let inst = Inst { op: Op::Call(call), results, at: self.at };
                let jump = Terminator::Jump(self.rest, inst.results.iter().copied().map(Operand::Value).collect());
                block.insts.push(inst);
                jump
            }
            other => other,
        };
        block
    }
}
