//! Arithmetic beyond the operators, which most processors do in one instruction.

use strum::{Display, EnumString};

use crate::{Builder, Op, Operand, Ty};

/// Each has no effect and an exact result, and works on every lane of a vector. The operands and the result have one
/// type, except for `SumLanes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Builtin {
    Sqrt,
    Floor,
    Ceiling,
    RoundTowardZero,
    RoundToEven,
    /// Rounds as the processor's control register says.
    RoundByMode,
    /// `a * b + c`, rounded once.
    FusedMultiplyAdd,
    /// The magnitude of the first operand, with the sign of the second.
    CopySign,

    /// The least integer is its own result.
    Abs,
    /// Of signed integers or of floats. A NaN wins, and -0 is less than +0.
    Min,
    /// As `Min`.
    Max,
    MinUnsigned,
    MaxUnsigned,
    AddSaturating,
    AddSaturatingUnsigned,
    SubSaturating,
    SubSaturatingUnsigned,

    PopCount,
    /// Zero gives the width.
    LeadingZeros,
    /// Zero gives the width.
    TrailingZeros,
    ByteSwap,
    /// The count is taken modulo the width.
    RotateLeft,
    /// As `RotateLeft`.
    RotateRight,

    /// The wrapped sum of the lanes of a vector of integers.
    SumLanes,
}

impl Builtin {
    pub(crate) fn accepts(self, operands: &[Ty], result: Ty) -> bool {
        use Builtin::*;
        let (float, integer) = (result.lane().is_float(), result.lane().is_int() && result.lane() != Ty::Bool);
        let (count, has_right_lanes) = match self {
            SumLanes => {
                return integer && matches!(operands, [vector] if vector.is_vector() && vector.lane() == result);
            }
            Sqrt | Floor | Ceiling | RoundTowardZero | RoundToEven | RoundByMode => (1, float),
            CopySign => (2, float),
            FusedMultiplyAdd => (3, float),
            Abs => (1, float || integer),
            Min | Max => (2, float || integer),
            PopCount | LeadingZeros | TrailingZeros => (1, integer),
            ByteSwap => (1, integer && result.lane() != Ty::I8),
            MinUnsigned | MaxUnsigned | RotateLeft | RotateRight => (2, integer),
            AddSaturating | AddSaturatingUnsigned | SubSaturating | SubSaturatingUnsigned => (2, integer),
        };
        has_right_lanes && operands.len() == count && operands.iter().all(|&operand| operand == result)
    }
}

impl Builder {
    pub fn builtin(&mut self, builtin: Builtin, operands: &[Operand]) -> Operand {
        let ty = self.type_of(operands[0]);
        self.value(Op::Builtin(builtin, operands.to_vec()), if builtin == Builtin::SumLanes { ty.lane() } else { ty })
    }
}
