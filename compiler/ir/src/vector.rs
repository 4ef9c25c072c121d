//! Vectors, and the operations that belong to the processor.
//!
//! `Binary`, `Unary`, `Compare`, `Convert`, `Select` and `Builtin` work on each lane of a vector. A comparison gives a
//! vector of `Bool`, which like a `Bool` is never in memory. This file adds what moves values between lanes.

use strum::{Display, EnumString};

use crate::{Builder, Conversion, Evex, Op, Operand, Ty, X86};

/// The type of each element of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Lane {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum VectorOp {
    /// A vector of its operands.
    Build,
    /// A vector with its operand in every lane.
    Splat,
    /// The lane of a vector at an `I32` index, which must be in range.
    Extract,
    /// A vector with the lane at an `I32` index, which must be in range, replaced by the third operand.
    Insert,
    /// The lanes at these positions of two vectors of one type, laid end to end.
    Shuffle(Box<[u8]>),
    /// An `I64` with a bit for each lane of a vector of `Bool`.
    MaskBits,
}

/// An x86 instruction that has no portable meaning. The processor must have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum MachineOp {
    /// An instruction that only computes its result. Operands and the result may have other lanes, or integers another
    /// width, than Intel declares.
    Compute(X86),
    /// As `Compute`, but it touches memory or has another effect.
    Effect(X86),
    /// One of the instructions that came with AVX-512 or later. Only those with a mask may touch memory.
    Evex(Evex),
    /// Fetches the line at an address into the caches: into all for locality 3, down to none for long for 0.
    Prefetch(u8),
    /// Loads from an aligned address, past the caches.
    LoadNonTemporal,
    /// Loads 32 bytes, which may go past the end of their object but not into another page.
    LoadPastEnd,
    /// Stores the second operand at an address, past the caches. A vector's address must be aligned.
    StoreNonTemporal,
    /// The upper half of the unsigned product of two `I64`s.
    MultiplyHigh,
    /// The unsigned quotient of the lower and upper `I64` of a dividend by a divisor, which must exceed the upper.
    DivideWide,
}

impl Ty {
    /// A vector of `count` lanes, each of a type that is a number or a `Bool`.
    pub fn vector(lane: Ty, count: u32) -> Ty {
        let lane = match lane {
            Ty::Bool => Lane::Bool,
            Ty::I8 => Lane::I8,
            Ty::I16 => Lane::I16,
            Ty::I32 => Lane::I32,
            Ty::I64 => Lane::I64,
            Ty::F32 => Lane::F32,
            Ty::F64 => Lane::F64,
            Ty::Ptr | Ty::Vector(..) => unreachable!("{lane} cannot be a lane"),
        };
        Ty::Vector(lane, count as u8)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Ty::Vector(..))
    }

    /// Whether values of the type pass in the SSE registers.
    pub fn uses_vector_register(self) -> bool {
        self.is_float() || self.is_vector()
    }

    /// The type of each lane. A scalar is its own only lane.
    pub fn lane(self) -> Ty {
        let Ty::Vector(lane, _) = self else { return self };
        match lane {
            Lane::Bool => Ty::Bool,
            Lane::I8 => Ty::I8,
            Lane::I16 => Ty::I16,
            Lane::I32 => Ty::I32,
            Lane::I64 => Ty::I64,
            Lane::F32 => Ty::F32,
            Lane::F64 => Ty::F64,
        }
    }

    pub fn lane_count(self) -> u32 {
        if let Ty::Vector(_, count) = self { count.into() } else { 1 }
    }

    /// As many lanes, of another type.
    pub fn with_lane(self, lane: Ty) -> Ty {
        if self.is_vector() { Ty::vector(lane, self.lane_count()) } else { lane }
    }

    /// The same shape with integers in place of floats.
    pub fn as_integers(self) -> Ty {
        match self.lane() {
            Ty::F32 => self.with_lane(Ty::I32),
            Ty::F64 => self.with_lane(Ty::I64),
            _ => self,
        }
    }
}

impl VectorOp {
    pub(crate) fn accepts(&self, operands: &[Ty], result: Ty) -> bool {
        let fills = |lane: &Ty| result.is_vector() && *lane == result.lane();
        match (self, operands) {
            (VectorOp::Build, _) => operands.len() == result.lane_count() as usize && operands.iter().all(fills),
            (VectorOp::Splat, [lane]) => fills(lane),
            (VectorOp::Extract, [vector, Ty::I32]) => vector.is_vector() && vector.lane() == result,
            (VectorOp::Insert, [vector, Ty::I32, lane]) => *vector == result && fills(lane),
            (VectorOp::Shuffle(positions), [a, b]) => {
                let in_range = positions.iter().all(|&position| u32::from(position) < 2 * a.lane_count());
                a == b && a.is_vector() && in_range && result == Ty::vector(a.lane(), positions.len() as u32)
            }
            (VectorOp::MaskBits, [Ty::Vector(Lane::Bool, _)]) => result == Ty::I64,
            _ => false,
        }
    }
}

impl MachineOp {
    pub fn is_pure(self) -> bool {
        match self {
            MachineOp::Evex(instruction) => !instruction.is_masked(),
            _ => matches!(self, MachineOp::Compute(_) | MachineOp::MultiplyHigh),
        }
    }

    pub(crate) fn accepts(self, operands: &[Ty], results: &[Ty]) -> bool {
        use {MachineOp::*, Ty::I64, Ty::Ptr};
        matches!(
            (self, operands, results),
            (Compute(_), _, [_])
                | (Effect(_), _, [] | [_])
                | (Evex(_), [_, ..], [] | [_])
                | (Prefetch(0..=3), [Ptr], [])
                | (LoadNonTemporal, [Ptr], [_])
                | (LoadPastEnd, [Ptr], [_])
                | (StoreNonTemporal, [Ptr, _], [])
                | (MultiplyHigh, [I64, I64], [I64])
                | (DivideWide, [I64, I64, I64], [I64])
        )
    }
}

impl Builder {
    pub fn build_vector(&mut self, lanes: Vec<Operand>) -> Operand {
        let ty = Ty::vector(self.type_of(lanes[0]), lanes.len() as u32);
        self.value(Op::Vector(VectorOp::Build, lanes), ty)
    }

    pub fn splat(&mut self, lane: Operand, count: u32) -> Operand {
        let ty = Ty::vector(self.type_of(lane), count);
        match lane {
            Operand::Const(_, bits) => Operand::Const(ty, bits),
            _ => self.value(Op::Vector(VectorOp::Splat, vec![lane]), ty),
        }
    }

    pub fn extract_lane(&mut self, vector: Operand, index: Operand) -> Operand {
        self.value(Op::Vector(VectorOp::Extract, vec![vector, index]), self.type_of(vector).lane())
    }

    pub fn insert_lane(&mut self, vector: Operand, index: Operand, lane: Operand) -> Operand {
        self.value(Op::Vector(VectorOp::Insert, vec![vector, index, lane]), self.type_of(vector))
    }

    pub fn shuffle(&mut self, a: Operand, b: Operand, positions: impl IntoIterator<Item = u32>) -> Operand {
        let positions: Box<[u8]> = positions.into_iter().map(|position| position as u8).collect();
        let ty = Ty::vector(self.type_of(a).lane(), positions.len() as u32);
        self.value(Op::Vector(VectorOp::Shuffle(positions), vec![a, b]), ty)
    }

    /// `count` lanes of a vector from `start` on. Those past its end are zero.
    pub fn slice(&mut self, vector: Operand, start: u32, count: u32) -> Operand {
        let ty = self.type_of(vector);
        if (start, count) == (0, ty.lane_count()) {
            return vector;
        }
        self.shuffle(vector, Operand::Const(ty, 0), (start..start + count).map(|lane| lane.min(ty.lane_count())))
    }

    pub fn concatenate(&mut self, lower: Operand, upper: Operand) -> Operand {
        self.shuffle(lower, upper, 0..2 * self.type_of(lower).lane_count())
    }

    pub fn mask_bits(&mut self, mask: Operand) -> Operand {
        self.value(Op::Vector(VectorOp::MaskBits, vec![mask]), Ty::I64)
    }

    pub fn reinterpret(&mut self, a: Operand, to: Ty) -> Operand {
        self.convert(Conversion::Reinterpret, a, to)
    }

    /// The same bytes, in lanes of another type.
    pub fn relane(&mut self, vector: Operand, lane: Ty) -> Operand {
        self.reinterpret(vector, Ty::vector(lane, self.type_of(vector).size() / lane.size()))
    }

    pub fn machine(&mut self, op: MachineOp, operands: Vec<Operand>, result: Option<Ty>) -> Option<Operand> {
        self.emit(Op::Machine(op, operands), result.as_slice()).first().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BinaryOp, Param, Predicate, Signature, Terminator, verify};

    const INTS: Ty = Ty::Vector(Lane::I32, 4);

    fn returning(result: Ty, body: impl FnOnce(&mut Builder, Operand) -> Operand) -> crate::Function {
        let results = [result].into_iter().collect();
        let mut builder = Builder::new(Signature { params: vec![Param::plain(INTS)], results, ..Signature::default() });
        let parameter = builder.params()[0];
        let value = body(&mut builder, parameter);
        builder.terminate(Terminator::Return(vec![value]));
        builder.function
    }

    #[test]
    fn lanewise_operations_verify_and_print() {
        let function = returning(Ty::I64, |builder, vector| {
            let sum = builder.binary(BinaryOp::Add, vector, Operand::int(INTS, -1));
            let upper = builder.slice(sum, 2, 4);
            let less = builder.compare(Predicate::Lt, upper, vector);
            builder.mask_bits(less)
        });
        assert_eq!(verify(&function), Ok(()));
        let expected = "fn(v0: i32x4) -> i64\nblock0:
    v1: i32x4 = add v0, -1_i32x4
    v2: i32x4 = vector.shuffle v1, 0_i32x4, [2, 3, 4, 4]
    v3: boolx4 = compare.lt v2, v0
    v4: i64 = vector.mask_bits v3
    return v4\n";
        assert_eq!(function.display(&|_| String::new()).to_string(), expected);
    }

    #[test]
    fn a_shuffle_cannot_reach_past_its_operands() {
        let function = returning(INTS, |builder, vector| builder.shuffle(vector, vector, [0, 1, 2, 8]));
        assert!(verify(&function).is_err());
    }

    #[test]
    fn a_splat_is_not_folded_as_a_scalar() {
        let ones = Operand::int(INTS, 1);
        assert_eq!(crate::fold::convert(Conversion::Reinterpret, ones, Ty::vector(Ty::I64, 2)), None);
        assert_eq!(crate::fold::compare(Predicate::Eq, ones, ones), None);
    }
}
