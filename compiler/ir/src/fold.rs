//! Evaluates operations on constants. `None` means that the result is not known at compile time.

use crate::{BinaryOp, Conversion, Operand, OverflowOp, Predicate, Ty, UnaryOp};

pub fn binary(op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
    use BinaryOp::*;
    let Operand::Const(ty, _) = b else { return None };
    let (right, right_unsigned) = (b.as_signed()?, b.as_unsigned()?);
    match (op, right) {
        (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightUnsigned, 0) | (Mul, 1) | (And, -1) => {
            return Some(a);
        }
        (Mul | And, 0) | (Or, -1) => return Some(b),
        _ => {}
    }
    let (left, left_unsigned) = (a.as_signed()?, a.as_unsigned()?);
    let count = || u32::try_from(right_unsigned).ok().filter(|&count| count < ty.bits());
    let result = match op {
        Add => left.wrapping_add(right),
        Sub => left.wrapping_sub(right),
        Mul => left.wrapping_mul(right),
        Div => left.checked_div(right)?,
        Rem => left.checked_rem(right)?,
        DivUnsigned => left_unsigned.checked_div(right_unsigned)? as i64,
        RemUnsigned => left_unsigned.checked_rem(right_unsigned)? as i64,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        ShiftLeft => left << count()?,
        ShiftRight => left >> count()?,
        ShiftRightUnsigned => (left_unsigned >> count()?) as i64,
    };
    Some(Operand::int(ty, result))
}

pub fn unary(op: UnaryOp, a: Operand) -> Option<Operand> {
    let Operand::Const(ty, _) = a else { return None };
    let value = a.as_signed()?;
    Some(Operand::int(ty, if op == UnaryOp::Negate { value.wrapping_neg() } else { !value }))
}

/// The wrapped result, and whether it overflowed.
pub fn overflowing(op: OverflowOp, a: Operand, b: Operand) -> Option<(Operand, bool)> {
    use OverflowOp::*;
    let Operand::Const(ty, _) = a else { return None };
    let signed = matches!(op, Add | Sub | Mul);
    let widen = |x: Operand| if signed { x.as_signed().map(i128::from) } else { x.as_unsigned().map(i128::from) };
    let (left, right) = (widen(a)?, widen(b)?);
    let (exact, wrapped) = match op {
        Add | AddUnsigned => left.overflowing_add(right),
        Sub | SubUnsigned => left.overflowing_sub(right),
        Mul | MulUnsigned => left.overflowing_mul(right),
    };
    let result = Operand::int(ty, exact as i64);
    Some((result, wrapped || widen(result)? != exact))
}

pub fn compare(predicate: Predicate, a: Operand, b: Operand) -> Option<bool> {
    use Predicate::*;
    let is_address = |operand| matches!(operand, Operand::Symbol(_) | Operand::Slot(_));
    if let (Operand::Symbol(left), Operand::Symbol(right), Eq | Ne) = (a, b, predicate) {
        return Some((left == right) == (predicate == Eq));
    }
    if is_address(a) && b == Operand::NULL {
        return compare(predicate, Operand::Const(Ty::Ptr, 1), b);
    }
    if is_address(b) && a == Operand::NULL {
        return compare(predicate, a, Operand::Const(Ty::Ptr, 1));
    }
    let signed = a.as_signed()?.cmp(&b.as_signed()?);
    let unsigned = a.as_unsigned()?.cmp(&b.as_unsigned()?);
    Some(match predicate {
        Eq => signed.is_eq(),
        Ne => signed.is_ne(),
        Lt => signed.is_lt(),
        Le => signed.is_le(),
        Gt => signed.is_gt(),
        Ge => signed.is_ge(),
        LtUn => unsigned.is_lt(),
        LeUn => unsigned.is_le(),
        GtUn => unsigned.is_gt(),
        GeUn => unsigned.is_ge(),
    })
}

pub fn convert(conversion: Conversion, a: Operand, to: Ty) -> Option<Operand> {
    let Operand::Const(from, bits) = a else { return None };
    match conversion {
        _ if from.is_vector() || to.is_vector() => (bits == 0).then_some(Operand::Const(to, 0)),
        Conversion::SignExtend => Some(Operand::int(to, a.as_signed()?)),
        Conversion::Truncate | Conversion::ZeroExtend | Conversion::Reinterpret => Some(Operand::int(to, bits as i64)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EDGES: [i32; 9] = [i32::MIN, i32::MIN + 1, -46341, -1, 0, 1, 31, 46341, i32::MAX];

    fn pairs() -> impl Iterator<Item = (i32, i32)> {
        EDGES.into_iter().flat_map(|a| EDGES.map(|b| (a, b)))
    }

    #[test]
    fn arithmetic_wraps_at_the_operand_width() {
        for (a, b) in pairs() {
            let fold = |op| binary(op, Operand::i32(a), Operand::i32(b));
            assert_eq!(fold(BinaryOp::Add), Some(Operand::i32(a.wrapping_add(b))));
            assert_eq!(fold(BinaryOp::Mul), Some(Operand::i32(a.wrapping_mul(b))));
            let quotient = (a as u32).checked_div(b as u32).map(|q| Operand::i32(q as i32));
            assert_eq!(fold(BinaryOp::DivUnsigned), quotient);
            let shifted = (a as u32).checked_shr(b as u32).map(|s| Operand::i32(s as i32));
            assert_eq!(fold(BinaryOp::ShiftRightUnsigned), shifted);
        }
    }

    #[test]
    fn overflow_follows_the_signedness() {
        for (a, b) in pairs() {
            let overflows = |op| overflowing(op, Operand::i32(a), Operand::i32(b)).unwrap().1;
            assert_eq!(overflows(OverflowOp::Mul), a.checked_mul(b).is_none());
            assert_eq!(overflows(OverflowOp::SubUnsigned), (a as u32) < (b as u32));
        }
        assert!(overflowing(OverflowOp::MulUnsigned, Operand::i64(-1), Operand::i64(-1)).unwrap().1);
    }

    #[test]
    fn floats_are_left_alone() {
        let zero = Operand::float(Ty::F64, 0.0);
        assert_eq!(binary(BinaryOp::Mul, Operand::float(Ty::F64, f64::NAN), zero), None);
        assert_eq!(compare(Predicate::Eq, zero, zero), None);
    }
}
