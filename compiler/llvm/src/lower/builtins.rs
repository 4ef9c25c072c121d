//! LLVM's portable intrinsic for each builtin.

use cilc_ir::{Builtin, Operand};
use inkwell::values::BasicValueEnum;

use super::function::Body;
use crate::Result;

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn builtin(&mut self, builtin: Builtin, operands: &[Operand]) -> Result<BasicValueEnum<'ctx>> {
        let ty = self.function.type_of(operands[0]);
        let is_float = ty.lane().is_float();
        let mut args = operands.to_vec();
        match builtin {
            // The flag would make the result for zero, or for the least integer, poison.
            Builtin::LeadingZeros | Builtin::TrailingZeros | Builtin::Abs if !is_float => {
                args.push(Operand::bool(false))
            }
            // A rotation is a funnel shift of a value joined to itself.
            Builtin::RotateLeft | Builtin::RotateRight => args.insert(0, operands[0]),
            _ => {}
        }
        let args = self.values_of(&args)?;
        self.intrinsic(intrinsic_name(builtin, is_float), &[ty], &args)
    }
}

fn intrinsic_name(builtin: Builtin, is_float: bool) -> &'static str {
    match builtin {
        Builtin::Sqrt => "llvm.sqrt",
        Builtin::Floor => "llvm.floor",
        Builtin::Ceiling => "llvm.ceil",
        Builtin::RoundTowardZero => "llvm.trunc",
        Builtin::RoundToEven => "llvm.roundeven",
        Builtin::RoundByMode => "llvm.rint",
        Builtin::FusedMultiplyAdd => "llvm.fma",
        Builtin::CopySign => "llvm.copysign",
        Builtin::Abs if is_float => "llvm.fabs",
        Builtin::Abs => "llvm.abs",
        Builtin::Min if is_float => "llvm.minimum",
        Builtin::Min => "llvm.smin",
        Builtin::Max if is_float => "llvm.maximum",
        Builtin::Max => "llvm.smax",
        Builtin::MinUnsigned => "llvm.umin",
        Builtin::MaxUnsigned => "llvm.umax",
        Builtin::AddSaturating => "llvm.sadd.sat",
        Builtin::AddSaturatingUnsigned => "llvm.uadd.sat",
        Builtin::SubSaturating => "llvm.ssub.sat",
        Builtin::SubSaturatingUnsigned => "llvm.usub.sat",
        Builtin::PopCount => "llvm.ctpop",
        Builtin::LeadingZeros => "llvm.ctlz",
        Builtin::TrailingZeros => "llvm.cttz",
        Builtin::ByteSwap => "llvm.bswap",
        Builtin::RotateLeft => "llvm.fshl",
        Builtin::RotateRight => "llvm.fshr",
        Builtin::SumLanes => "llvm.vector.reduce.add",
    }
}
