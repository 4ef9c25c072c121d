//! Conditions, and the instructions and terminators that test them.

use cilc_ir::{BlockId, Call, Operand, Predicate, Signature, SymbolId, Terminator, Ty, ValueId};

use super::locations::{Location, Moves};
use super::{Emitter, SlowPath};
use crate::assembler::{Alu, Condition, Label, R11, RAX, Rm};
use crate::legalize::c_signature;
use crate::ranges::POINTS;
use crate::selection::Form;
use crate::vector_ops::swapped;

const TRAP: [u8; 2] = [0x0F, 0x0B];
const COMPARE_WITH_REGISTER: u8 = 0x39;

impl Emitter<'_> {
    /// Sets the flags, and says which of them mean that a `Bool` is true.
    fn test(&mut self, truth: Operand) -> Condition {
        match self.plan.selection.form(truth) {
            Form::Comparison(predicate, a, b) => self.compare(predicate, a, b),
            _ => self.compare(Predicate::Ne, truth, Operand::bool(false)),
        }
    }

    fn compare(&mut self, predicate: Predicate, a: Operand, b: Operand) -> Condition {
        let ty = self.type_of(a);
        let (size, is_constant) =
            (ty.size(), |this: &Self, operand| matches!(this.location(operand), Location::Constant(..)));
        if ty.is_float() {
            return self.compare_floats(predicate, a, b);
        }
        if let Form::Load(address) = self.plan.selection.form(a) {
            let memory = self.memory(address);
            match self.immediate(b, size) {
                Some(b) => self.asm.alu_immediate(Alu::Cmp, size, memory, b),
                None => {
                    let b = self.gpr(b, RAX);
                    self.asm.sized_op(size, COMPARE_WITH_REGISTER, b.0, memory);
                }
            }
            return condition_of(predicate);
        }
        if is_constant(self, a) && !is_constant(self, b) {
            return self.compare(swapped(predicate), b, a);
        }
        match (self.location(a), self.immediate(b, size)) {
            (Location::Gpr(a), Some(0)) => self.asm.test(size, a, a),
            (_, Some(b)) => {
                let a = self.rm(a, RAX);
                self.asm.alu_immediate(Alu::Cmp, size, a, b);
            }
            _ => {
                let (a, b) = (self.gpr(a, RAX), self.rm(b, R11));
                self.asm.alu(Alu::Cmp, size, a, b);
            }
        }
        condition_of(predicate)
    }

    pub(super) fn comparison(&mut self, predicate: Predicate, a: Operand, b: Operand, result: ValueId) {
        let condition = self.compare(predicate, a, b);
        self.define_flag(result, condition);
    }

    pub(super) fn select(&mut self, truth: Operand, if_true: Operand, if_false: Operand, result: ValueId) {
        let (condition, ty) = (self.test(truth), self.type_of(if_true));
        if !ty.uses_vector_register() {
            let to = self.target_apart_from(result, if_true);
            self.put(to, if_false);
            let if_true = self.rm(if_true, R11);
            self.asm.move_if(condition, to, if_true);
            return self.define(result, to);
        }
        let [otherwise, rest] = [(); 2].map(|()| self.asm.label());
        self.asm.jump_if(condition.negated(), otherwise);
        self.transfer(self.location_of(result), self.location(if_true), ty);
        self.asm.jump(rest);
        self.asm.bind(otherwise);
        self.transfer(self.location_of(result), self.location(if_false), ty);
        self.asm.bind(rest);
    }

    pub(super) fn check(&mut self, fails: Operand, thrower: SymbolId) {
        let condition = self.test(fails);
        let key = (thrower, self.step.unwind, (self.plan.request.representative)(self.plan.function, self.step.at));
        let start = self.throws.get(&key).copied().unwrap_or_else(|| self.add_slow_call(thrower, None));
        self.throws.insert(key, start);
        self.asm.jump_if(condition, start);
    }

    pub(super) fn ensure_initialized(&mut self, state: SymbolId, initializer: SymbolId) {
        let rest = self.asm.label();
        let start = self.add_slow_call(initializer, Some(rest));
        let state = self.memory(self.plan.request.operand(state));
        self.asm.alu_immediate(Alu::Cmp, 4, state, 0);
        self.asm.jump_if(Condition::NOT_EQUAL, start);
        self.asm.bind(rest);
    }

    fn add_slow_call(&mut self, callee: SymbolId, rest: Option<Label>) -> Label {
        let (start, callee) = (self.asm.label(), self.plan.request.operand(callee));
        let call = Call {
            callee,
            signature: Signature { never_returns: rest.is_none(), ..Signature::default() },
            args: Vec::new(),
        };
        self.slow_paths.push(SlowPath { start, step: self.step, call, result: None, rest });
        start
    }

    pub(super) fn slow_path(&mut self, path: &SlowPath) {
        self.asm.bind(path.start);
        self.begin(path.step);
        self.call(&path.call, path.result.as_slice());
        path.rest.inspect(|&rest| self.asm.jump(rest));
    }

    /// Those that a jump with these arguments has to make.
    pub(super) fn moves_to(&self, target: BlockId, args: &[Operand]) -> Moves {
        let passed = self.plan.function.blocks[target].params.iter().zip(args);
        let moves = passed.map(|(&param, &arg)| (self.location_of(param), self.location(arg), self.type_of(arg)));
        moves.filter(|&(to, from, _)| to != from && to != Location::Nowhere).collect()
    }

    /// `next` is the block that follows in the code.
    pub(super) fn terminator(&mut self, terminator: &Terminator, next: Option<Label>) {
        match *terminator {
            Terminator::Jump(target, ref args) => {
                self.transfer_all(self.moves_to(target, args));
                self.go_to(target, next);
            }
            Terminator::Branch { condition, if_true, if_false, .. } => {
                let condition = self.test(condition);
                let (condition, taken, other) = if Some(self.start_of(if_true).0) == next {
                    (condition.negated(), if_false, if_true)
                } else {
                    (condition, if_true, if_false)
                };
                self.asm.jump_if(condition, self.start_of(taken).0);
                self.go_to(other, next);
            }
            Terminator::Switch { index, ref targets, default, .. } => self.switch(index, targets, default),
            Terminator::Return(ref results) => self.return_results(results),
            Terminator::TailCall(ref call) => self.tail_call(call),
            Terminator::Resume(exception) => {
                let (callee, signature) = (self.plan.request.target.runtime.resume, c_signature(&[Ty::Ptr], &[]));
                self.call(
                    &Call { callee, signature: Signature { never_returns: true, ..signature }, args: vec![exception] },
                    &[],
                );
            }
            Terminator::Unreachable if self.has_ended == Some(self.step.point - POINTS) => {}
            Terminator::Unreachable => self.asm.raw(&TRAP),
        }
    }

    fn go_to(&mut self, target: BlockId, next: Option<Label>) {
        if Some(self.start_of(target).0) != next {
            self.asm.jump(self.start_of(target).0);
        }
    }

    fn switch(&mut self, index: Operand, targets: &[BlockId], default: BlockId) {
        const JUMP: u8 = 4;
        let (index, table) = (self.gpr(index, RAX), self.asm.label());
        self.asm.alu_immediate(Alu::Cmp, 4, index, targets.len() as i32);
        self.asm.jump_if(Condition::ABOVE_OR_EQUAL, self.start_of(default).0);
        self.asm.lea(R11, Rm::Label(table));
        self.asm.load_signed(4, RAX, R11.plus(0).indexed(index, 4));
        self.asm.alu(Alu::Add, 8, RAX, R11);
        self.asm.op(4, &[0xFF], JUMP, RAX);
        self.jump_tables.push((table, targets.iter().map(|&target| self.start_of(target).0).collect()));
    }
}

/// After a comparison of integers.
fn condition_of(predicate: Predicate) -> Condition {
    match predicate {
        Predicate::Eq => Condition::EQUAL,
        Predicate::Ne => Condition::NOT_EQUAL,
        Predicate::Lt => Condition::LESS,
        Predicate::Le => Condition::LESS_OR_EQUAL,
        Predicate::Gt => Condition::GREATER,
        Predicate::Ge => Condition::GREATER_OR_EQUAL,
        Predicate::LtUn => Condition::BELOW,
        Predicate::LeUn => Condition::BELOW_OR_EQUAL,
        Predicate::GtUn => Condition::ABOVE,
        Predicate::GeUn => Condition::ABOVE_OR_EQUAL,
    }
}
