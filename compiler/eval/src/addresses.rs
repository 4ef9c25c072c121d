//! The arithmetic on addresses whose result is the same wherever their bases come to lie.

use cilc_ir::{BinaryOp, Operand, Predicate, Ty, fold};

use crate::{Fault, Machine, Word};

/// At least one operand has a base.
pub fn binary<M: Machine>(
    machine: &M,
    op: BinaryOp,
    a: Word<M::Base>,
    b: Word<M::Base>,
) -> Result<Word<M::Base>, Fault> {
    let alignment = |base| machine.alignment(base);
    Ok(match (op, a.base, b.base) {
        (BinaryOp::Add, _, None) => a.offset(b.bits),
        (BinaryOp::Add, None, _) => b.offset(a.bits),
        (BinaryOp::Sub, _, None) => a.offset(b.bits.wrapping_neg()),
        (BinaryOp::Sub, ..) if a.base == b.base => Word::number(a.bits.wrapping_sub(b.bits)),
        (BinaryOp::And, Some(base), None) if b.bits < alignment(base) => Word::number(a.bits & b.bits),
        (BinaryOp::And, Some(base), None) if !b.bits < alignment(base) => Word { bits: a.bits & b.bits, ..a },
        (BinaryOp::RemUnsigned, Some(base), None) if b.bits.is_power_of_two() && b.bits <= alignment(base) => {
            Word::number(a.bits % b.bits)
        }
        _ => return Err(Fault::AddressDependent),
    })
}

/// At least one operand has a base.
pub fn compare<B: Eq>(predicate: Predicate, a: Word<B>, b: Word<B>) -> Result<bool, Fault> {
    /// Stands for a base, far enough from both ends that small offsets do not wrap.
    const SOMEWHERE: u64 = 1 << 46;
    // Nothing lies in the first page, which is what a pointer's null check compares with.
    let is_null = |word: &Word<B>| word.base.is_none() && word.bits <= 4096;
    let place = |word: &Word<B>| {
        Operand::Const(Ty::I64, if word.base.is_some() { SOMEWHERE.wrapping_add(word.bits) } else { word.bits })
    };
    match predicate {
        _ if a.base == b.base || is_null(&a) || is_null(&b) => {
            fold::compare(predicate, place(&a), place(&b)).ok_or(Fault::Undefined)
        }
        Predicate::Eq | Predicate::Ne if a.base.is_some() && b.base.is_some() => Ok(predicate == Predicate::Ne),
        _ => Err(Fault::AddressDependent),
    }
}
