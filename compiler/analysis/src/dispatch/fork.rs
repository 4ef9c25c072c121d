//! Replaces one instruction by several ways of computing its results.

use cilc_ir::{Access, Block, BlockId, Function, IlOffset, Inst, Op, Operand, Slot, Terminator, ValueId};

/// A block that has been cut at an instruction. The caller makes the ways, and ends the block with a choice of them.
pub struct Fork {
    /// What came after the instruction.
    pub rest: BlockId,
    head: BlockId,
    /// These carry the results to `rest`.
    slots: Vec<Operand>,
    results: Vec<ValueId>,
    at: IlOffset,
    unwind: Option<BlockId>,
}

impl Fork {
    /// Also gives what the instruction did.
    pub fn at(function: &mut Function, head: BlockId, position: usize) -> (Fork, Op) {
        let block = &mut function.blocks[head];
        let tail = block.insts.split_off(position + 1);
        let Inst { op, results, at } = block.insts.pop().expect("the instruction is at this position");
        let (unwind, terminator_at) = (block.unwind, block.terminator_at);
        let terminator = std::mem::replace(&mut block.terminator, Terminator::Unreachable);

        let (mut slots, mut insts) = (Vec::new(), Vec::new());
        for &result in &results {
            let ty = function.values[result];
            let slot = function.slots.push(Slot::scalar(ty));
            slots.push(Operand::Slot(slot));
            insts.push(Inst { op: Op::Load(Operand::Slot(slot), Access::ANY), results: [result][..].into(), at });
        }
        insts.extend(tail);
        let rest = function.blocks.push(Block { insts, terminator, terminator_at, unwind, catches: None });
        (Fork { rest, head, slots, results: results.to_vec(), at, unwind }, op)
    }

    pub fn inst(&self, op: Op, results: &[ValueId]) -> Inst {
        Inst { op, results: results.into(), at: self.at }
    }

    pub fn block(&self, function: &mut Function, insts: Vec<Inst>, terminator: Terminator) -> BlockId {
        function.blocks.push(Block { insts, terminator, terminator_at: self.at, unwind: self.unwind, catches: None })
    }

    /// A block that runs `insts`, gets the results from `op`, and goes on with the rest.
    pub fn way(&self, function: &mut Function, mut insts: Vec<Inst>, op: Op) -> BlockId {
        let results: Vec<_> = self.results.iter().map(|&old| function.values.push(function.values[old])).collect();
        insts.push(self.inst(op, &results));
        for (&address, &result) in self.slots.iter().zip(&results) {
            insts.push(self.inst(Op::Store { address, value: Operand::Value(result), access: Access::ANY }, &[]));
        }
        self.block(function, insts, Terminator::Jump(self.rest))
    }

    /// Ends the block that was cut.
    pub fn choose(&self, function: &mut Function, insts: Vec<Inst>, terminator: Terminator) {
        let head = &mut function.blocks[self.head];
        head.insts.extend(insts);
        (head.terminator, head.terminator_at) = (terminator, self.at);
    }
}
