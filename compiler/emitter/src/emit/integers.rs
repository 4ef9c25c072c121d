//! Arithmetic in the general registers.

use cilc_ir::{BinaryOp, Builtin, Conversion, Operand, OverflowOp, Ty, UnaryOp, ValueId};
use cilc_target::Feature;

use super::Emitter;
use super::locations::Location;
use crate::allocation::Register;
use crate::assembler::{Alu, Condition, Gpr, Memory, R11, RAX, RCX, RDX, Simd};
use crate::ranges::DURING;

// The operations of the opcode F7.
const NOT: u8 = 2;
const NEGATE: u8 = 3;
const MULTIPLY_UNSIGNED: u8 = 4;
const DIVIDE_UNSIGNED: u8 = 6;
const DIVIDE: u8 = 7;

/// The value is the operation's number in the encodings.
#[derive(Clone, Copy)]
enum Shift {
    RotateLeft = 0,
    RotateRight = 1,
    Left = 4,
    RightUnsigned = 5,
    Right = 7,
}

impl Emitter<'_> {
    /// Narrow integers are worked on with 32 bits.
    fn width_of(&self, value: ValueId) -> u32 {
        self.plan.function.values[value].size().max(4)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand, result: ValueId) {
        let to = match op {
            BinaryOp::Add if let Some(sum) = self.sum(a, b, result) => {
                self.asm.op(self.width_of(result), &[0x8D], self.target(result).0, sum);
                self.target(result)
            }
            BinaryOp::Add => self.alu(Some(Alu::Add), a, b, result),
            BinaryOp::Sub => self.alu(Some(Alu::Sub), a, b, result),
            BinaryOp::And => self.alu(Some(Alu::And), a, b, result),
            BinaryOp::Or => self.alu(Some(Alu::Or), a, b, result),
            BinaryOp::Xor => self.alu(Some(Alu::Xor), a, b, result),
            BinaryOp::Mul if let Some(factor) = b.as_unsigned().filter(|factor| factor.is_power_of_two()) => {
                self.shift(Shift::Left, a, Operand::i32(factor.ilog2() as i32), result)
            }
            BinaryOp::Mul => self.alu(None, a, b, result),
            BinaryOp::ShiftLeft => self.shift(Shift::Left, a, b, result),
            BinaryOp::ShiftRight => self.shift(Shift::Right, a, b, result),
            BinaryOp::ShiftRightUnsigned => self.shift(Shift::RightUnsigned, a, b, result),
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::DivUnsigned | BinaryOp::RemUnsigned => {
                self.divide(op, a, b, result)
            }
        };
        self.define_wrapped(result, to);
    }

    /// A sum as an address, if computing that saves a move.
    fn sum(&self, a: Operand, b: Operand, result: ValueId) -> Option<Memory> {
        match (self.location(a), self.location(b)) {
            (Location::Gpr(base), _) if base == self.target(result) => None,
            (Location::Gpr(base), Location::Gpr(index)) => Some(base.plus(0).indexed(index, 1)),
            (Location::Gpr(base), _) => Some(base.plus(self.immediate(b, self.width_of(result))?)),
            _ => None,
        }
    }

    /// `None` multiplies. Gives the register that has the result, and leaves the flags of the operation.
    fn alu(&mut self, op: Option<Alu>, mut a: Operand, mut b: Operand, result: ValueId) -> Gpr {
        let size = self.width_of(result);
        if op != Some(Alu::Sub) && (self.location(b) == self.location_of(result) || self.immediate(a, size).is_some()) {
            (a, b) = (b, a);
        }
        let to = self.target_apart_from(result, b);
        if let (None, Some(factor)) = (op, self.immediate(b, size)) {
            let a = self.rm(a, RAX);
            self.asm.op(size, &[0x69], to.0, a);
            self.asm.raw(&factor.to_le_bytes());
            return to;
        }
        self.put(to, a);
        if let Some((op, value)) = op.zip(self.immediate(b, size)) {
            self.asm.alu_immediate(op, size, to, value);
            return to;
        }
        let b = self.rm(b, R11);
        match op {
            Some(op) => self.asm.alu(op, size, to, b),
            None => self.asm.op(size, &[0x0F, 0xAF], to.0, b),
        }
        to
    }

    fn shift(&mut self, shift: Shift, a: Operand, count: Operand, result: ValueId) -> Gpr {
        let (size, to) = (self.width_of(result), self.target(result));
        let prefix = match shift {
            _ if let Location::Constant(_, count) = self.location(count) => {
                self.put(to, a);
                self.asm.op(size, &[0xC1], shift as u8, to);
                self.asm.raw(&[count as u8]);
                return to;
            }
            Shift::Left => Some(0x66),
            Shift::Right => Some(0xF3),
            Shift::RightUnsigned => Some(0xF2),
            Shift::RotateLeft | Shift::RotateRight => None,
        };
        if let Some(prefix) = prefix.filter(|_| self.has(Feature::Bmi2)) {
            let (a, count) = (self.rm(a, RAX), self.gpr(count, R11));
            self.asm.vex(Simd::new(prefix, 2, 0xF7).sized(size), size, to.0, count.0, a);
            return to;
        }
        self.put(RAX, a);
        self.asm.load(8, R11, RCX);
        self.put(RCX, count);
        self.asm.op(size, &[0xD3], shift as u8, RAX);
        self.asm.load(8, RCX, R11);
        RAX
    }

    /// Runs code that destroys a register, and keeps the value that is there.
    pub(super) fn borrowing(&mut self, register: Gpr, work: impl FnOnce(&mut Self)) {
        let is_busy = self.plan.allocation.is_busy(Register::General(register), self.step.point + DURING);
        let save = is_busy.then(|| self.frame.save_of(Register::General(register)));
        save.inspect(|&save| self.asm.store(8, save, register));
        work(self);
        save.inspect(|&save| self.asm.load(8, register, save));
    }

    fn divide(&mut self, op: BinaryOp, a: Operand, b: Operand, result: ValueId) -> Gpr {
        let size = self.width_of(result);
        self.put(R11, b);
        self.put(RAX, a);
        self.borrowing(RDX, |this| {
            if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                this.asm.with_register(size, &[], 0x99, RAX);
                this.asm.op(size, &[0xF7], DIVIDE, R11);
            } else {
                this.asm.set(RDX, 0);
                this.asm.op(size, &[0xF7], DIVIDE_UNSIGNED, R11);
            }
            if matches!(op, BinaryOp::Rem | BinaryOp::RemUnsigned) {
                this.asm.load(8, RAX, RDX);
            }
        });
        RAX
    }

    pub(super) fn multiply_high(&mut self, a: Operand, b: Operand, result: ValueId) {
        self.put(R11, b);
        self.put(RAX, a);
        self.borrowing(RDX, |this| {
            this.asm.op(8, &[0xF7], MULTIPLY_UNSIGNED, R11);
            this.asm.load(8, RAX, RDX);
        });
        self.define(result, RAX);
    }

    pub(super) fn divide_wide(&mut self, lower: Operand, upper: Operand, divisor: Operand, result: ValueId) {
        self.put(R11, divisor);
        self.put(RAX, lower);
        self.borrowing(RDX, |this| {
            this.put(RDX, upper);
            this.asm.op(8, &[0xF7], DIVIDE_UNSIGNED, R11);
        });
        self.define(result, RAX);
    }

    pub(super) fn overflowing(&mut self, op: OverflowOp, a: Operand, b: Operand, result: ValueId, overflowed: ValueId) {
        let (to, condition) = match op {
            OverflowOp::Add => (self.alu(Some(Alu::Add), a, b, result), Condition::OVERFLOW),
            OverflowOp::AddUnsigned => (self.alu(Some(Alu::Add), a, b, result), Condition::BELOW),
            OverflowOp::Sub => (self.alu(Some(Alu::Sub), a, b, result), Condition::OVERFLOW),
            OverflowOp::SubUnsigned => (self.alu(Some(Alu::Sub), a, b, result), Condition::BELOW),
            OverflowOp::Mul => (self.alu(None, a, b, result), Condition::OVERFLOW),
            OverflowOp::MulUnsigned => {
                let (size, b) = (self.width_of(result), self.rm(b, R11));
                self.put(RAX, a);
                self.borrowing(RDX, |this| this.asm.op(size, &[0xF7], MULTIPLY_UNSIGNED, b));
                (RAX, Condition::OVERFLOW)
            }
        };
        self.define(result, to);
        self.define_flag(overflowed, condition);
    }

    pub(super) fn define_flag(&mut self, result: ValueId, condition: Condition) {
        let to = self.target(result);
        self.asm.set_if(condition, to);
        self.define(result, to);
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: Operand, result: ValueId) {
        let (size, to) = (self.width_of(result), self.target(result));
        self.put(to, a);
        match (op, self.type_of(a)) {
            (UnaryOp::Not, Ty::Bool) => self.asm.alu_immediate(Alu::Xor, 4, to, 1),
            (UnaryOp::Negate, Ty::Bool) => {}
            (UnaryOp::Not, _) => self.asm.op(size, &[0xF7], NOT, to),
            (UnaryOp::Negate, _) => self.asm.op(size, &[0xF7], NEGATE, to),
        }
        self.define_wrapped(result, to);
    }

    /// Truncates, or extends the sign.
    pub(super) fn convert(&mut self, conversion: Conversion, a: Operand, result: ValueId) {
        let (from_type, ty, to) = (self.type_of(a), self.plan.function.values[result], self.target(result));
        let from = self.rm(a, RAX);
        if conversion == Conversion::Truncate {
            self.asm.load(ty.size(), to, from);
        } else {
            self.asm.load_signed(from_type.size(), to, from);
            if from_type == Ty::Bool {
                self.asm.op(8, &[0xF7], NEGATE, to);
            }
            self.asm.load(ty.size(), to, to);
        }
        if ty == Ty::Bool {
            self.asm.alu_immediate(Alu::And, 4, to, 1);
        }
        self.define(result, to);
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, args: &[Operand], result: ValueId) {
        let (size, own) = (self.width_of(result), self.target(result));
        let to = match builtin {
            Builtin::RotateLeft => self.shift(Shift::RotateLeft, args[0], args[1], result),
            Builtin::RotateRight => self.shift(Shift::RotateRight, args[0], args[1], result),
            Builtin::ByteSwap => {
                self.put(own, args[0]);
                self.asm.with_register(size, &[0x0F], 0xC8, own);
                own
            }
            _ => {
                self.count_bits(builtin, size, own, args[0]);
                own
            }
        };
        self.define(result, to);
    }

    fn count_bits(&mut self, builtin: Builtin, size: u32, to: Gpr, a: Operand) {
        let (opcode, is_direct) = match builtin {
            Builtin::PopCount => (0xB8, true),
            Builtin::TrailingZeros => (0xBC, self.has(Feature::Bmi1)),
            Builtin::LeadingZeros => (0xBD, self.has(Feature::Lzcnt)),
            _ => unreachable!("legalising leaves no {builtin} of an integer"),
        };
        let a = self.rm(a, RAX);
        if is_direct {
            self.asm.raw(&[0xF3]);
            return self.asm.op(size, &[0x0F, opcode], to.0, a);
        }
        // Without the prefix, the instruction gives the position of a bit, and nothing for zero.
        let (bits, is_leading) = (8 * size, builtin == Builtin::LeadingZeros);
        self.asm.set(R11, if is_leading { 2 * bits - 1 } else { bits }.into());
        self.asm.op(size, &[0x0F, opcode], to.0, a);
        self.asm.move_if(Condition::EQUAL, to, R11);
        if is_leading {
            self.asm.alu_immediate(Alu::Xor, 4, to, bits as i32 - 1);
        }
    }
}
