//! Division by a constant, without the instruction. The multipliers are those of Granlund and Montgomery, "Division by
//! invariant integers using multiplication".

use cilc_ir::BinaryOp::*;
use cilc_ir::{BinaryOp, Builder, MachineOp, Op, Operand, Ty};

use crate::Goal;

/// For integers of 32 and 64 bits. Gives `None` where the instruction is better.
pub fn expand(builder: &mut Builder, goal: Goal, op: BinaryOp, a: Operand, divisor: Operand) -> Option<Operand> {
    let constant = divisor.as_signed().filter(|&divisor| divisor > 1)?;
    if constant.count_ones() == 1 {
        return Some(by_power_of_two(builder, op, a, constant));
    }
    let by_multiplying = if matches!(op, Div | Rem) { signed_quotient } else { unsigned_quotient };
    let quotient = (goal == Goal::Speed).then(|| by_multiplying(builder, a, constant as u64))?;
    if matches!(op, Div | DivUnsigned) {
        return Some(quotient);
    }
    let product = builder.binary(Mul, quotient, divisor);
    Some(builder.binary(Sub, a, product))
}

fn by_power_of_two(builder: &mut Builder, op: BinaryOp, a: Operand, divisor: i64) -> Operand {
    let ty = builder.type_of(a);
    let [shift, low_bits] = [divisor.ilog2().into(), divisor - 1].map(|number| Operand::int(ty, number));
    match op {
        DivUnsigned => builder.binary(ShiftRightUnsigned, a, shift),
        RemUnsigned => builder.binary(And, a, low_bits),
        _ => {
            // A shift rounds down, and a division towards zero.
            let sign = sign_of(builder, a);
            let bias = builder.binary(And, sign, low_bits);
            let biased = builder.binary(Add, a, bias);
            if op == Div {
                return builder.binary(ShiftRight, biased, shift);
            }
            let rest = builder.binary(And, biased, low_bits);
            builder.binary(Sub, rest, bias)
        }
    }
}

fn unsigned_quotient(builder: &mut Builder, a: Operand, divisor: u64) -> Operand {
    let (ty, bits) = (builder.type_of(a), divisor.ilog2() + 1);
    if ty == Ty::I32 {
        let wide = builder.resize(a, Ty::I64, false);
        let quotient = multiply_high(builder, wide, multiplier(64, divisor));
        return builder.resize(quotient, ty, false);
    }
    // The multiplier has a 65th bit, so the dividend is added to the product, in a way that cannot overflow.
    let high = multiply_high(builder, a, multiplier(64 + bits, divisor));
    let excess = builder.binary(Sub, a, high);
    let half = builder.binary(ShiftRightUnsigned, excess, Operand::i64(1));
    let mean = builder.binary(Add, half, high);
    builder.binary(ShiftRightUnsigned, mean, Operand::i64((bits - 1).into()))
}

fn signed_quotient(builder: &mut Builder, a: Operand, divisor: u64) -> Operand {
    let (ty, bits, sign) = (builder.type_of(a), divisor.ilog2() + 1, sign_of(builder, a));
    let exponent = ty.bits() - 1 + bits;
    let factor = multiplier(exponent, divisor);
    let rounded_down = if ty == Ty::I32 {
        let wide = builder.resize(a, Ty::I64, true);
        let product = builder.binary(Mul, wide, factor);
        let shifted = builder.binary(ShiftRight, product, Operand::i64(exponent.into()));
        builder.resize(shifted, ty, false)
    } else {
        // Taken as unsigned, a negative dividend adds the factor to the upper half.
        let (unsigned, excess) = (multiply_high(builder, a, factor), builder.binary(And, sign, factor));
        let high = builder.binary(Sub, unsigned, excess);
        builder.binary(ShiftRight, high, Operand::i64((bits - 1).into()))
    };
    builder.binary(Sub, rounded_down, sign)
}

/// The low 64 bits of a power of two over the divisor, rounded up.
fn multiplier(exponent: u32, divisor: u64) -> Operand {
    Operand::i64((1u128 << exponent).div_ceil(divisor.into()) as i64)
}

fn multiply_high(builder: &mut Builder, a: Operand, b: Operand) -> Operand {
    builder.value(Op::Machine(MachineOp::MultiplyHigh, vec![a, b]), Ty::I64)
}

/// All ones for a negative number, and else zero.
fn sign_of(builder: &mut Builder, a: Operand) -> Operand {
    let ty = builder.type_of(a);
    builder.binary(ShiftRight, a, Operand::int(ty, (ty.bits() - 1).into()))
}
