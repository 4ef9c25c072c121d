//! The x86 methods on the general registers.

use cilc_ir::{Access, BinaryOp, Builder, Builtin, CheckKind, MachineOp, Op, Operand, Predicate, Ty, UnaryOp, X86};

use crate::emit::Emitter;
use crate::error::Result;
use crate::intrinsics::simd::operation::{Lowered, Operation};
use crate::intrinsics::{DECLINED, Expansion, Site, gives};
use crate::repr::Repr;

impl Operation<'_, '_> {
    pub(super) fn on_integers(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        let ty = self.ty;
        let by_width = |narrow, wide| if ty == Ty::I64 { wide } else { narrow };
        let with_predecessor = |this: &mut Self, op| {
            let predecessor = this.ir().binary(BinaryOp::Sub, args[0], Operand::int(ty, 1));
            this.ir().binary(op, args[0], predecessor)
        };
        Some(match (name, args) {
            ("PopCount", _) => self.builtin(Builtin::PopCount, args),
            ("LeadingZeroCount", _) => self.builtin(Builtin::LeadingZeros, args),
            ("TrailingZeroCount" | "BitScanForward", _) => self.builtin(Builtin::TrailingZeros, args),
            ("BitScanReverse", _) => {
                let zeros = self.builtin(Builtin::LeadingZeros, args);
                self.ir().binary(BinaryOp::Xor, zeros, Operand::int(ty, (ty.bits() - 1).into()))
            }
            ("AndNot", &[cleared, a]) => self.and_not(a, cleared),
            ("ResetLowestSetBit", _) => with_predecessor(self, BinaryOp::And),
            ("GetMaskUpToLowestSetBit", _) => with_predecessor(self, BinaryOp::Xor),
            ("ExtractLowestSetBit", &[a]) => {
                let negated = self.ir().unary(UnaryOp::Negate, a);
                self.ir().binary(BinaryOp::And, a, negated)
            }
            ("BitFieldExtract", _) => self.instruction(by_width(X86::Bextr32, X86::Bextr64), args, ty),
            ("ZeroHighBits", _) => self.instruction(by_width(X86::Bzhi32, X86::Bzhi64), args, ty),
            ("ParallelBitDeposit", _) => self.instruction(by_width(X86::Pdep32, X86::Pdep64), args, ty),
            ("ParallelBitExtract", _) => self.instruction(by_width(X86::Pext32, X86::Pext64), args, ty),
            ("MultiplyNoFlags", &[a, b]) => self.multiply_high(a, b),
            ("Crc32", &[_, data]) => {
                let instruction = match self.type_of(data) {
                    Ty::I8 => X86::Crc32Of8,
                    Ty::I16 => X86::Crc32Of16,
                    _ => by_width(X86::Crc32Of32, X86::Crc32Of64),
                };
                self.instruction(instruction, args, ty)
            }
            _ => return None,
        })
    }

    fn multiply_high(&mut self, a: Operand, b: Operand) -> Operand {
        let (ty, ir) = (self.ty, self.ir());
        if ty == Ty::I64 {
            return ir.value(Op::Machine(MachineOp::MultiplyHigh, vec![a, b]), ty);
        }
        let [a, b] = [a, b].map(|factor| ir.resize(factor, Ty::I64, false));
        let product = ir.binary(BinaryOp::Mul, a, b);
        ir.binary(BinaryOp::ShiftRightUnsigned, product, Operand::i64(32))
    }

    /// Gives the upper half of the product, and stores the lower through the third argument.
    pub(super) fn multiply_to_both_halves(&mut self, a: Operand, b: Operand) -> Result<Lowered> {
        let (address, low) = (self.address(2)?, self.ir().binary(BinaryOp::Mul, a, b));
        self.ir().store(address, low, Access::ANY);
        Ok(Lowered::Value(self.multiply_high(a, b)))
    }
}

/// `DivRem`, of a dividend in two words. Where the instruction would fault, this throws first.
pub fn divide(emit: &mut Emitter, site: &Site) -> Expansion {
    let signature = emit.types.signature(site.method)?;
    let Some(Operation { args, ty, .. }) = Operation::on_arguments(emit, site)? else { return DECLINED };
    let (&[lower, upper, divisor], &[.., divisor_type]) = (&args[..], signature.params) else { return DECLINED };
    let (Repr::Scalar(word), Repr::Struct(pair)) = (emit.cx.repr(divisor_type)?, emit.cx.repr(signature.return_type)?)
    else {
        return DECLINED;
    };
    let by_zero = emit.ir.is_zero(divisor);
    emit.check(CheckKind::DivideByZero, by_zero)?;
    let divide = if word.signed { signed_quotient } else { unsigned_quotient };
    let quotient = divide(emit, ty, [lower, upper, divisor])?;
    let divided = emit.ir.binary(BinaryOp::Mul, quotient, divisor);
    let remainder = emit.ir.binary(BinaryOp::Sub, lower, divided);
    let place = emit.temporary(signature.return_type)?;
    emit.store_parts(place, &pair, &[quotient, remainder]);
    gives(emit.take(place)?)
}

fn unsigned_quotient(emit: &mut Emitter, ty: Ty, [lower, upper, divisor]: [Operand; 3]) -> Result<Operand> {
    let overflows = emit.ir.compare(Predicate::GeUn, upper, divisor);
    emit.check(CheckKind::Overflow, overflows)?;
    let ir = &mut emit.ir;
    if ty == Ty::I64 {
        return Ok(ir.value(Op::Machine(MachineOp::DivideWide, vec![lower, upper, divisor]), ty));
    }
    let [lower, upper, divisor] = [lower, upper, divisor].map(|word| ir.resize(word, Ty::I64, false));
    let raised = ir.binary(BinaryOp::ShiftLeft, upper, Operand::i64(32));
    let dividend = ir.binary(BinaryOp::Or, raised, lower);
    let quotient = ir.binary(BinaryOp::DivUnsigned, dividend, divisor);
    Ok(ir.resize(quotient, ty, false))
}

/// Divides the magnitudes, since only for those can overflow be foreseen.
fn signed_quotient(emit: &mut Emitter, ty: Ty, [lower, upper, divisor]: [Operand; 3]) -> Result<Operand> {
    let negated_if = |ir: &mut Builder, condition, value| {
        let negated = ir.unary(UnaryOp::Negate, value);
        ir.select(condition, negated, value)
    };
    let ir = &mut emit.ir;
    let [dividend_negative, divisor_negative] =
        [upper, divisor].map(|word| ir.compare(Predicate::Lt, word, Operand::int(ty, 0)));
    let lower_borrows = ir.is_nonzero(lower);
    let borrows = ir.binary(BinaryOp::And, dividend_negative, lower_borrows);
    let borrow = ir.resize(borrows, ty, false);
    let upper = ir.binary(BinaryOp::Add, upper, borrow);
    let magnitudes = [(dividend_negative, lower), (dividend_negative, upper), (divisor_negative, divisor)];
    let magnitudes = magnitudes.map(|(negative, word)| negated_if(ir, negative, word));
    let magnitude = unsigned_quotient(emit, ty, magnitudes)?;

    let ir = &mut emit.ir;
    let negative = ir.binary(BinaryOp::Xor, dividend_negative, divisor_negative);
    let highest = i64::MAX >> (64 - ty.bits());
    let limit = ir.select(negative, Operand::int(ty, !highest), Operand::int(ty, highest));
    let overflows = ir.compare(Predicate::GtUn, magnitude, limit);
    emit.check(CheckKind::Overflow, overflows)?;
    Ok(negated_if(&mut emit.ir, negative, magnitude))
}
