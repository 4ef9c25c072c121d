//! Arithmetic on one number that x86 has no instruction for.
//!
//! What is left of a conversion from a float is signed, has 64 bits, and gives the least integer out of range.

use cilc_ir::BinaryOp::*;
use cilc_ir::Predicate::*;
use cilc_ir::{Builder, Builtin, Conversion, Inst, Op, Operand, Predicate, Ty, UnaryOp};
use cilc_target::Feature;

use super::{call_c, division, pointer};
use crate::Request;

extern "C" fn remainder_f32(a: f32, b: f32) -> f32 {
    a % b
}

extern "C" fn remainder_f64(a: f64, b: f64) -> f64 {
    a % b
}

extern "C" fn multiply_add_f32(a: f32, b: f32, c: f32) -> f32 {
    a.mul_add(b, c)
}

extern "C" fn multiply_add_f64(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}

pub fn expand(builder: &mut Builder, Request { target, goal, .. }: Request, inst: &Inst) -> Option<Operand> {
    let ty = Some(builder.function.values[*inst.results.first()?]).filter(|ty| !ty.is_vector())?;
    let by_type = |single: *const (), double: *const ()| pointer(if ty == Ty::F32 { single } else { double } as usize);
    Some(match inst.op {
        Op::Binary(Rem, a, b) if ty.is_float() => {
            call_c(builder, by_type(remainder_f32 as _, remainder_f64 as _), &[a, b], &[ty])[0]
        }
        Op::Binary(op @ (Div | Rem | DivUnsigned | RemUnsigned | ShiftRight), a, b) if ty.size() < 4 => {
            let [a, b] = [a, b].map(|operand| builder.resize(operand, Ty::I32, matches!(op, Div | Rem | ShiftRight)));
            let wide = builder.binary(op, a, b);
            builder.resize(wide, ty, false)
        }
        Op::Binary(op @ (Div | Rem | DivUnsigned | RemUnsigned), a, b) => division::expand(builder, goal, op, a, b)?,
        Op::Builtin(Builtin::FusedMultiplyAdd, ref args) if !target.has(Feature::Fma) => {
            call_c(builder, by_type(multiply_add_f32 as _, multiply_add_f64 as _), args, &[ty])[0]
        }
        Op::Builtin(builtin, ref args) if ty.is_float() => floating(builder, builtin, args, ty)?,
        Op::Builtin(builtin, ref args) => integer(builder, builtin, args, ty)?,
        Op::Convert(Conversion::FloatToSigned, a) => float_to_integer(builder, a, ty, true),
        Op::Convert(Conversion::FloatToUnsigned, a) => float_to_integer(builder, a, ty, false),
        Op::Convert(Conversion::UnsignedToFloat, a) if builder.type_of(a) == Ty::I64 => large_to_float(builder, a, ty),
        Op::Convert(conversion @ (Conversion::SignedToFloat | Conversion::UnsignedToFloat), a) => {
            let wide = builder.resize(a, Ty::I64, conversion == Conversion::SignedToFloat);
            builder.convert(Conversion::SignedToFloat, wide, ty)
        }
        _ => return None,
    })
}

fn pick(
    builder: &mut Builder,
    (predicate, a, b): (Predicate, Operand, Operand),
    if_true: Operand,
    if_false: Operand,
) -> Operand {
    let holds = builder.compare(predicate, a, b);
    builder.select(holds, if_true, if_false)
}

fn floating(builder: &mut Builder, builtin: Builtin, args: &[Operand], ty: Ty) -> Option<Operand> {
    let (&[a, b], bits) = (args, ty.as_integers()) else { return None };
    let [a_bits, b_bits] = [a, b].map(|operand| builder.reinterpret(operand, bits));
    if builtin == Builtin::CopySign {
        let sign = 1i64 << (ty.bits() - 1);
        let [magnitude, sign] =
            [(a_bits, !sign), (b_bits, sign)].map(|(it, mask)| builder.binary(And, it, Operand::int(bits, mask)));
        let joined = builder.binary(Or, magnitude, sign);
        return Some(builder.reinterpret(joined, ty));
    }
    // Equal operands may be zeroes of different signs.
    let (wins, join) = if builtin == Builtin::Min { (Lt, Or) } else { (Gt, And) };
    let joined = builder.binary(join, a_bits, b_bits);
    let unequal = pick(builder, (wins, a, b), a_bits, b_bits);
    let ordered = pick(builder, (Eq, a, b), joined, unequal);
    let result = pick(builder, (Ne, a, a), a_bits, ordered);
    Some(builder.reinterpret(result, ty))
}

fn integer(builder: &mut Builder, builtin: Builtin, args: &[Operand], ty: Ty) -> Option<Operand> {
    use Builtin::*;
    let (number, a, b) = (|value| Operand::int(ty, value), args[0], args[args.len() - 1]);
    let width = i64::from(ty.bits());
    Some(match builtin {
        Abs => {
            let negated = builder.unary(UnaryOp::Negate, a);
            pick(builder, (Lt, a, number(0)), negated, a)
        }
        Min => pick(builder, (Lt, a, b), a, b),
        Max => pick(builder, (Gt, a, b), a, b),
        MinUnsigned => pick(builder, (LtUn, a, b), a, b),
        MaxUnsigned => pick(builder, (GtUn, a, b), a, b),
        AddSaturatingUnsigned => {
            let sum = builder.binary(Add, a, b);
            pick(builder, (LtUn, sum, a), number(-1), sum)
        }
        SubSaturatingUnsigned => {
            let difference = builder.binary(Sub, a, b);
            pick(builder, (LtUn, a, b), number(0), difference)
        }
        AddSaturating | SubSaturating => {
            let (op, went_down) = if builtin == AddSaturating { (Add, Lt) } else { (Sub, Gt) };
            let wrapped = builder.binary(op, a, b);
            let [did, should] =
                [(Lt, wrapped, a), (went_down, b, number(0))].map(|(test, x, y)| builder.compare(test, x, y));
            let limit = pick(builder, (Lt, a, number(0)), number(1 << (width - 1)), number(!(1 << (width - 1))));
            pick(builder, (Ne, did, should), limit, wrapped)
        }
        _ if ty.size() >= 4 => return None,
        RotateLeft | RotateRight => {
            let back = builder.unary(UnaryOp::Negate, b);
            let counts = if builtin == RotateLeft { [b, back] } else { [back, b] };
            let [left, right] = counts.map(|count| builder.binary(And, count, number(width - 1)));
            let [high, low] =
                [(ShiftLeft, left), (ShiftRightUnsigned, right)].map(|(op, count)| builder.binary(op, a, count));
            builder.binary(Or, high, low)
        }
        _ => {
            let mut wide = builder.resize(a, Ty::I32, false);
            if builtin == TrailingZeros {
                wide = builder.binary(Or, wide, Operand::i32(1 << width));
            }
            let (result, excess) = (builder.builtin(builtin, &[wide]), Operand::int(Ty::I32, 32 - width));
            let result = match builtin {
                LeadingZeros => builder.binary(Sub, result, excess),
                ByteSwap => builder.binary(ShiftRightUnsigned, result, excess),
                _ => result,
            };
            builder.resize(result, ty, false)
        }
    })
}

fn float_to_integer(builder: &mut Builder, a: Operand, to: Ty, is_signed: bool) -> Operand {
    let from = builder.type_of(a);
    let power = |exponent: u32| Operand::float(from, 2f64.powi(exponent as i32));
    let truncate = |builder: &mut Builder, value| builder.value(Op::Convert(Conversion::FloatToSigned, value), Ty::I64);
    let mut exact = truncate(builder, a);
    if !is_signed && to == Ty::I64 {
        let excess = builder.binary(Sub, a, power(63));
        let excess = truncate(builder, excess);
        let large = builder.binary(Xor, excess, Operand::i64(i64::MIN));
        exact = pick(builder, (Ge, a, power(63)), large, exact);
    }
    let (exact, number) = (builder.resize(exact, to, false), |value| Operand::int(to, value));
    if !is_signed {
        let capped = pick(builder, (Ge, a, power(to.bits())), number(-1), exact);
        return pick(builder, (Gt, a, Operand::float(from, 0.0)), capped, number(0));
    }
    let (least, limit) = (1 << (to.bits() - 1), 2f64.powi(to.bits() as i32 - 1));
    let capped = pick(builder, (Ge, a, Operand::float(from, limit)), number(!least), exact);
    let floored = pick(builder, (Le, a, Operand::float(from, -limit)), number(least), capped);
    pick(builder, (Ne, a, a), number(0), floored)
}

/// A number with its top bit set is halved first. Its lowest bit is kept, since that may decide the rounding.
fn large_to_float(builder: &mut Builder, a: Operand, to: Ty) -> Operand {
    let [half, odd] = [ShiftRightUnsigned, And].map(|op| builder.binary(op, a, Operand::i64(1)));
    let half = builder.binary(Or, half, odd);
    let [half, whole] = [half, a].map(|integer| builder.convert(Conversion::SignedToFloat, integer, to));
    let doubled = builder.binary(Add, half, half);
    pick(builder, (Lt, a, Operand::i64(0)), doubled, whole)
}
