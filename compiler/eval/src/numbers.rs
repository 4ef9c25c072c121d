//! Operations on plain numbers, given and returned as their bits. Integers share the importer's constant folding.

use std::cmp::Ordering;

use cilc_ir::{BinaryOp, Builtin, Conversion, Operand, OverflowOp, Predicate, Ty, UnaryOp, fold};

use crate::Fault;

type Result<T> = std::result::Result<T, Fault>;

fn bits(folded: Option<Operand>) -> Result<u64> {
    if let Some(Operand::Const(_, bits)) = folded { Ok(bits) } else { Err(Fault::Undefined) }
}

/// Applies one expression to `f32`s or to `f64`s. Computing in the narrower type keeps its rounding and its NaNs.
macro_rules! on_floats {
    ($ty:expr, |$($name:ident),+| $body:expr) => {
        if $ty == Ty::F32 {
            $(let $name = f32::from_bits($name as u32);)+
            u64::from($body.to_bits())
        } else {
            $(let $name = f64::from_bits($name);)+
            $body.to_bits()
        }
    };
}

/// Every `f32` is also an `f64`.
fn widened(ty: Ty, a: u64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(a as u32).into() } else { f64::from_bits(a) }
}

fn sign_bit(ty: Ty) -> u64 {
    1 << (ty.bits() - 1)
}

fn all_bits(ty: Ty) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

pub fn binary(op: BinaryOp, ty: Ty, a: u64, b: u64) -> Result<u64> {
    match ty.is_float() {
        true => float_binary(op, ty, a, b),
        false => bits(fold::binary(op, Operand::Const(ty, a), Operand::Const(ty, b))),
    }
}

#[inline(always)]
pub fn float_binary(op: BinaryOp, ty: Ty, a: u64, b: u64) -> Result<u64> {
    Ok(match op {
        BinaryOp::Add => on_floats!(ty, |a, b| a + b),
        BinaryOp::Sub => on_floats!(ty, |a, b| a - b),
        BinaryOp::Mul => on_floats!(ty, |a, b| a * b),
        BinaryOp::Div => on_floats!(ty, |a, b| a / b),
        BinaryOp::Rem => on_floats!(ty, |a, b| a % b),
        _ => return Err(Fault::Undefined),
    })
}

pub fn unary(op: UnaryOp, ty: Ty, a: u64) -> Result<u64> {
    if ty.is_float() { Ok(a ^ sign_bit(ty)) } else { bits(fold::unary(op, Operand::Const(ty, a))) }
}

pub fn overflowing(op: OverflowOp, ty: Ty, a: u64, b: u64) -> Result<(u64, bool)> {
    let (result, overflowed) =
        fold::overflowing(op, Operand::Const(ty, a), Operand::Const(ty, b)).ok_or(Fault::Undefined)?;
    Ok((bits(Some(result))?, overflowed))
}

pub fn compare(predicate: Predicate, ty: Ty, a: u64, b: u64) -> Result<bool> {
    use Predicate::*;
    if !ty.is_float() {
        return fold::compare(predicate, Operand::Const(ty, a), Operand::Const(ty, b)).ok_or(Fault::Undefined);
    }
    let Some(order) = widened(ty, a).partial_cmp(&widened(ty, b)) else {
        return Ok(matches!(predicate, Ne | LtUn | LeUn | GtUn | GeUn));
    };
    Ok(match predicate {
        Eq => order == Ordering::Equal,
        Ne => order != Ordering::Equal,
        Lt | LtUn => order.is_lt(),
        Le | LeUn => order.is_le(),
        Gt | GtUn => order.is_gt(),
        Ge | GeUn => order.is_ge(),
    })
}

pub fn convert(conversion: Conversion, from: Ty, to: Ty, a: u64) -> Result<u64> {
    let float = |narrow: f32, wide: f64| if to == Ty::F32 { narrow.to_bits().into() } else { wide.to_bits() };
    Ok(match conversion {
        Conversion::SignedToFloat => {
            let value = Operand::Const(from, a).as_signed().ok_or(Fault::Undefined)?;
            float(value as f32, value as f64)
        }
        Conversion::UnsignedToFloat => float(a as f32, a as f64),
        Conversion::FloatToFloat => float(widened(from, a) as f32, widened(from, a)),
        Conversion::FloatToSigned => {
            let largest = (sign_bit(to) - 1) as i64;
            (widened(from, a) as i64).clamp(!largest, largest) as u64 & all_bits(to)
        }
        Conversion::FloatToUnsigned => (widened(from, a) as u64).min(all_bits(to)),
        _ => bits(fold::convert(conversion, Operand::Const(from, a), to))?,
    })
}

/// One lane of a builtin's result.
pub fn builtin(builtin: Builtin, ty: Ty, args: &[u64]) -> Result<u64> {
    let (width, unused) = (u64::from(ty.bits()), 64 - ty.bits());
    let doubled = |a: u64| u128::from(a) << width | u128::from(a);
    let signed = |a: u64| (a << unused) as i64 >> unused;
    let largest = (sign_bit(ty) - 1) as i64;
    let saturated = |exact: i64| exact.clamp(!largest, largest) as u64 & all_bits(ty);
    Ok(match (builtin, args) {
        (Builtin::Sqrt, &[a]) => on_floats!(ty, |a| a.sqrt()),
        (Builtin::Floor, &[a]) => on_floats!(ty, |a| a.floor()),
        (Builtin::Ceiling, &[a]) => on_floats!(ty, |a| a.ceil()),
        (Builtin::RoundTowardZero, &[a]) => on_floats!(ty, |a| a.trunc()),
        (Builtin::RoundToEven | Builtin::RoundByMode, &[a]) => on_floats!(ty, |a| a.round_ties_even()),
        (Builtin::FusedMultiplyAdd, &[a, b, c]) => on_floats!(ty, |a, b, c| a.mul_add(b, c)),
        (Builtin::CopySign, &[a, b]) => a & !sign_bit(ty) | b & sign_bit(ty),
        (Builtin::Abs, &[a]) if ty.is_float() => a & !sign_bit(ty),
        (Builtin::Abs, &[a]) => signed(a).unsigned_abs(),
        (Builtin::Min, &[a, b]) if ty.is_float() => extreme(Ordering::Less, ty, a, b),
        (Builtin::Max, &[a, b]) if ty.is_float() => extreme(Ordering::Greater, ty, a, b),
        (Builtin::Min, &[a, b]) => std::cmp::min_by_key(a, b, |&number| signed(number)),
        (Builtin::Max, &[a, b]) => std::cmp::max_by_key(a, b, |&number| signed(number)),
        (Builtin::MinUnsigned, &[a, b]) => a.min(b),
        (Builtin::MaxUnsigned, &[a, b]) => a.max(b),
        (Builtin::AddSaturating, &[a, b]) => saturated(signed(a).saturating_add(signed(b))),
        (Builtin::SubSaturating, &[a, b]) => saturated(signed(a).saturating_sub(signed(b))),
        (Builtin::AddSaturatingUnsigned, &[a, b]) => a.saturating_add(b).min(all_bits(ty)),
        (Builtin::SubSaturatingUnsigned, &[a, b]) => a.saturating_sub(b),
        (Builtin::PopCount, &[a]) => a.count_ones().into(),
        (Builtin::LeadingZeros, &[a]) => (a.leading_zeros() - unused).into(),
        (Builtin::TrailingZeros, &[a]) => a.trailing_zeros().min(ty.bits()).into(),
        (Builtin::ByteSwap, &[a]) => a.swap_bytes() >> unused,
        (Builtin::RotateLeft, &[a, count]) => (doubled(a) << (count % width) >> width) as u64 & all_bits(ty),
        (Builtin::RotateRight, &[a, count]) => (doubled(a) >> (count % width)) as u64 & all_bits(ty),
        _ => return Err(Fault::Unsupported),
    })
}

/// The float that lies furthest in a direction, where NaN wins and -0 is below +0.
fn extreme(direction: Ordering, ty: Ty, a: u64, b: u64) -> u64 {
    let (left, right) = (widened(ty, a), widened(ty, b));
    if left.is_nan() || !right.is_nan() && left.total_cmp(&right) == direction { a } else { b }
}
