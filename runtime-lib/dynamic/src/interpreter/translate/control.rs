//! Branches, and the checks that are branches to a call.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Acquire;

use cilc_ir::{BlockId, Operand, SymbolId, Terminator};

use super::{Translator, label_of};
use crate::interpreter::routine::{Branch, Instruction, Memory, Relation, Target, Three};

impl Translator<'_> {
    /// `following` is the block that will be placed next.
    pub(super) fn terminator(&mut self, terminator: &Terminator, following: Option<BlockId>) {
        match *terminator {
            Terminator::Jump(target, ref args) => {
                assert!(args.is_empty(), "only the optimiser gives blocks parameters");
                self.go_to(target, following)
            }
            Terminator::Branch { condition, if_true, if_false, .. } if Some(if_true) == following => {
                self.branch_if(condition, false, label_of(if_false))
            }
            Terminator::Branch { condition, if_true, if_false, .. } => {
                self.branch_if(condition, true, label_of(if_true));
                self.go_to(if_false, following);
            }
            Terminator::Switch { index, ref targets, default, .. } => {
                let index = self.cell(index);
                self.emit(Instruction::Switch { index, cases: targets.len() as u32 });
                targets.iter().for_each(|&target| self.go_to(target, None));
                self.go_to(default, following);
            }
            Terminator::Return(ref results) => self.return_results(results),
            Terminator::TailCall(ref call) => self.tail_call(call),
            Terminator::Resume(exception) => self.resume(exception),
            Terminator::Unreachable => self.emit(Instruction::Unreachable),
        }
    }

    fn go_to(&mut self, block: BlockId, following: Option<BlockId>) {
        if Some(block) != following {
            self.emit(Instruction::Jump(label_of(block)));
        }
    }

    fn branch_if(&mut self, condition: Operand, wanted: bool, target: Target) {
        use Relation::*;
        let (relation, unused, a, b) = match self.sole_definition(condition) {
            Some(Instruction::Compare(relation, unused, Three { a, b, .. })) => {
                self.take_back(condition);
                (relation, unused, a, b)
            }
            _ => (NotEqual, 0, self.cell(condition), self.cells.number(0)),
        };
        // An order fails exactly when the other kind of order holds the other way round.
        let branch = if wanted { Branch { a, b, target } } else { Branch { a: b, b: a, target } };
        self.emit(match (relation, wanted) {
            (Equal, true) | (NotEqual, false) => Instruction::IfEqual(branch),
            (NotEqual, true) | (Equal, false) => Instruction::IfNotEqual(branch),
            (Less, true) | (LessOrEqual, false) => Instruction::IfLess(unused, branch),
            (LessOrEqual, true) | (Less, false) => Instruction::IfLessOrEqual(unused, branch),
            (Below, true) | (BelowOrEqual, false) => Instruction::IfBelow(branch),
            (BelowOrEqual, true) | (Below, false) => Instruction::IfBelowOrEqual(branch),
        });
    }

    pub(super) fn check(&mut self, fails: Operand, thrower: SymbolId) {
        let key = (thrower, self.unwind, self.statement);
        let known = self
            .throws
            .iter()
            .rev()
            .take_while(|(other, _)| other.2 == key.2)
            .find(|&&(other, _)| other == key)
            .map(|&(_, label)| label);
        let label = known.unwrap_or_else(|| self.new_label());
        if known.is_none() {
            self.throws.push((key, label));
        }
        self.branch_if(fails, true, label);
    }

    pub(super) fn add_throws(&mut self) {
        for ((thrower, unwind, statement), label) in std::mem::take(&mut self.throws) {
            self.place(label);
            (self.unwind, self.statement) = (unwind, statement);
            self.call_without_arguments(thrower);
            self.emit(Instruction::Unreachable);
        }
    }

    pub(super) fn ensure_initialized(&mut self, state: SymbolId, initializer: SymbolId) {
        let state = self.address_of(state);
        // SAFETY: the symbol is that of such a word, which stays zero once it is.
        if unsafe { AtomicU32::from_ptr(state as *mut u32) }.load(Acquire) == 0 {
            return;
        }
        let (pending, base, zero) = (self.cells.scratch(), self.cells.number(state as u64), self.cells.number(0));
        let done = self.new_label();
        self.emit(Instruction::Load32(Memory { value: pending, base, offset: 0 }));
        self.emit(Instruction::IfEqual(Branch { a: pending, b: zero, target: done }));
        self.call_without_arguments(initializer);
        self.place(done);
    }
}
