//! Appends instructions to a function, folding constants on the way.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::*;

pub type Operands = SmallVec<[Operand; 2]>;

pub struct Builder {
    pub function: Function,
    /// Given to every instruction appended.
    pub at: Position,
    current: BlockId,
    /// The `Bool` that a value is the zero extension of, so that testing it again costs nothing.
    extended_bools: SecondaryMap<ValueId, Option<Operand>>,
}

impl Builder {
    pub fn new(signature: Signature) -> Builder {
        let mut builder = Builder::resume(Function::new(signature));
        builder.new_block(None);
        builder
    }

    /// Goes on building a function, at its entry.
    pub fn resume(function: Function) -> Builder {
        Builder { function, at: Position::default(), current: Function::ENTRY, extended_bools: SecondaryMap::new() }
    }

    pub fn params(&self) -> Vec<Operand> {
        (0..self.function.signature.params.len()).map(|index| Operand::Value(ValueId::new(index))).collect()
    }

    pub fn type_of(&self, operand: Operand) -> Ty {
        self.function.type_of(operand)
    }

    /// A block that is `Unreachable` until it is terminated.
    pub fn new_block(&mut self, unwind: Option<BlockId>) -> BlockId {
        self.function.blocks.push(Block::new(unwind, self.at))
    }

    /// A block with the handlers of the current one.
    pub fn sibling_block(&mut self) -> BlockId {
        self.new_block(self.function.blocks[self.current].unwind)
    }

    /// A sibling block with parameters of these types, and their values.
    pub fn merge_block(&mut self, types: &[Ty]) -> (BlockId, Operands) {
        let block = self.sibling_block();
        let params: Vec<ValueId> = types.iter().map(|&ty| self.function.values.push(ty)).collect();
        let values = params.iter().copied().map(Operand::Value).collect();
        self.function.blocks[block].params = params;
        (block, values)
    }

    pub fn annotate(&mut self, operand: Operand, annotation: Annotation) {
        self.function.annotations.extend(operand.as_value().map(|value| (value, annotation)));
    }

    pub fn current_block(&self) -> BlockId {
        self.current
    }

    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    pub fn scalar_slot(&mut self, ty: Ty) -> SlotId {
        self.function.slots.push(Slot::scalar(ty))
    }

    pub fn retaining_slot(&mut self, retention: Retention) -> SlotId {
        self.function.slots.push(Slot { retention: Some(retention), ..Slot::scalar(Ty::Ptr) })
    }

    pub fn memory_slot(&mut self, size: u32, align: u32) -> SlotId {
        self.function.slots.push(Slot { size, align, scalar: None, variable: None, retention: None })
    }

    pub fn emit(&mut self, op: Op, result_types: &[Ty]) -> Operands {
        let results: SmallVec<[ValueId; 2]> = result_types.iter().map(|&ty| self.function.values.push(ty)).collect();
        let operands = results.iter().copied().map(Operand::Value).collect();
        self.function.blocks[self.current].insts.push(Inst { op, results, at: self.at });
        operands
    }

    pub fn effect(&mut self, op: Op) {
        self.emit(op, &[]);
    }

    pub fn value(&mut self, op: Op, ty: Ty) -> Operand {
        self.emit(op, &[ty])[0]
    }

    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        use BinaryOp::*;
        let commuted = || matches!(op, Add | Mul | And | Or | Xor).then(|| fold::binary(op, b, a)).flatten();
        fold::binary(op, a, b).or_else(commuted).unwrap_or_else(|| self.value(Op::Binary(op, a, b), self.type_of(a)))
    }

    pub fn unary(&mut self, op: UnaryOp, a: Operand) -> Operand {
        fold::unary(op, a).unwrap_or_else(|| self.value(Op::Unary(op, a), self.type_of(a)))
    }

    /// The wrapped result, and whether it overflowed.
    pub fn overflowing(&mut self, op: OverflowOp, a: Operand, b: Operand) -> (Operand, Operand) {
        if let Some((result, overflowed)) = fold::overflowing(op, a, b) {
            return (result, Operand::bool(overflowed));
        }
        let results = self.emit(Op::Overflowing(op, a, b), &[self.type_of(a), Ty::Bool]);
        (results[0], results[1])
    }

    pub fn compare(&mut self, predicate: Predicate, a: Operand, b: Operand) -> Operand {
        if let Some(known) = fold::compare(predicate, a, b) {
            return Operand::bool(known);
        }
        if let (Operand::Value(value), Some(0)) = (a, b.as_unsigned())
            && let Some(truth) = self.extended_bools[value]
        {
            match predicate {
                Predicate::Ne | Predicate::GtUn => return truth,
                Predicate::Eq => return self.unary(UnaryOp::Not, truth),
                _ => {}
            }
        }
        self.value(Op::Compare(predicate, a, b), self.type_of(a).with_lane(Ty::Bool))
    }

    pub fn is_zero(&mut self, a: Operand) -> Operand {
        self.compare(Predicate::Eq, a, Operand::Const(self.type_of(a), 0))
    }

    pub fn is_nonzero(&mut self, a: Operand) -> Operand {
        self.compare(Predicate::Ne, a, Operand::Const(self.type_of(a), 0))
    }

    pub fn convert(&mut self, conversion: Conversion, a: Operand, to: Ty) -> Operand {
        let from = self.type_of(a);
        if from == to {
            return a;
        }
        if let Some(known) = fold::convert(conversion, a, to) {
            return known;
        }
        let result = self.value(Op::Convert(conversion, a), to);
        if let (Operand::Value(value), Conversion::ZeroExtend | Conversion::Truncate) = (result, conversion) {
            self.extended_bools[value] = match a {
                _ if from == Ty::Bool => Some(a),
                Operand::Value(source) => self.extended_bools[source],
                _ => None,
            };
        }
        result
    }

    /// Truncates or extends an integer or pointer to an integer or pointer.
    pub fn resize(&mut self, a: Operand, to: Ty, signed: bool) -> Operand {
        let from = self.type_of(a);
        if from == to {
            a
        } else if from == Ty::Ptr {
            let bits = self.convert(Conversion::Reinterpret, a, Ty::I64);
            self.resize(bits, to, signed)
        } else if to == Ty::Ptr {
            let bits = self.resize(a, Ty::I64, signed);
            self.convert(Conversion::Reinterpret, bits, to)
        } else if to.bits() < from.bits() {
            self.convert(Conversion::Truncate, a, to)
        } else {
            self.convert(if signed { Conversion::SignExtend } else { Conversion::ZeroExtend }, a, to)
        }
    }

    pub fn select(&mut self, condition: Operand, if_true: Operand, if_false: Operand) -> Operand {
        match condition.as_unsigned() {
            Some(0) => if_false,
            Some(_) => if_true,
            None => self.value(Op::Select { condition, if_true, if_false }, self.type_of(if_true)),
        }
    }

    pub fn index(&mut self, base: Operand, index: Operand, scale: u32, in_bounds: bool) -> Operand {
        if index.as_unsigned() == Some(0) {
            return base;
        }
        self.value(Op::Offset { base, index, scale, in_bounds }, Ty::Ptr)
    }

    /// The address of a part of the object or struct at `base`.
    pub fn field(&mut self, base: Operand, offset: u32) -> Operand {
        self.index(base, Operand::i64(offset.into()), 1, true)
    }

    pub fn load(&mut self, ty: Ty, address: Operand, access: Access) -> Operand {
        self.value(Op::Load(address, access), ty)
    }

    pub fn store(&mut self, address: Operand, value: Operand, access: Access) {
        self.effect(Op::Store { address, value, access });
    }

    pub fn copy(&mut self, to: Operand, from: Operand, size: u32) {
        self.effect(Op::Copy { to, from, size: Operand::i64(size.into()), overlapping: false });
    }

    pub fn zero(&mut self, to: Operand, size: u32) {
        self.effect(Op::Fill { to, byte: Operand::int(Ty::I8, 0), size: Operand::i64(size.into()) });
    }

    pub fn call(&mut self, callee: Operand, signature: Signature, args: Vec<Operand>) -> Operands {
        let results = signature.results.clone();
        self.emit(Op::Call(Box::new(Call { callee, signature, args })), &results)
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.current];
        block.terminator = terminator;
        block.terminator_at = self.at;
    }

    pub fn jump(&mut self, target: BlockId) {
        self.jump_with(target, &[]);
    }

    pub fn jump_with(&mut self, target: BlockId, args: &[Operand]) {
        self.terminate(Terminator::Jump(target, args.to_vec()));
    }

    pub fn branch(&mut self, condition: Operand, if_true: BlockId, if_false: BlockId, hint: Option<Likely>) {
        self.terminate(match condition.as_unsigned() {
            Some(0) => Terminator::Jump(if_false, Vec::new()),
            Some(_) => Terminator::Jump(if_true, Vec::new()),
            None => Terminator::Branch { condition, if_true, if_false, hint },
        });
    }
}
