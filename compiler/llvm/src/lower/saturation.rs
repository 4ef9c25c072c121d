//! Saturating conversions from floats to signed integers.
//!
//! On x86, `llvm.fptosi.sat` puts two clamps and a test for NaN on every conversion's critical path, and takes a vector
//! apart lane by lane. Here a value in range needs only the plain conversion, and loops of them vectorise.

use cilc_ir::{Operand, Ty};
use inkwell::FloatPredicate;
use inkwell::values::{BasicValueEnum, InstructionOpcode as Opcode};

use super::function::Body;
use crate::Result;

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn float_to_signed(&mut self, operand: Operand, to: Ty) -> Result<BasicValueEnum<'ctx>> {
        let (from, value) = (self.function.type_of(operand), self.value(operand)?);
        if self.for_size || !self.lowering.optimizes() {
            return self.intrinsic("llvm.fptosi.sat", &[to, from], &[value]);
        }
        let Body { workspace, builder, .. } = *self;
        let magnitude = self.intrinsic("llvm.fabs", &[from], &[value])?;
        let in_range =
            self.compare_with(FloatPredicate::OLT, magnitude, from, 2f64.powi(to.lane().bits() as i32 - 1))?;
        // Out of range this is poison, which nothing then selects.
        let exact = builder.build_cast(Opcode::FPToSI, value, workspace.ty(to), "")?;
        let BasicValueEnum::IntValue(in_range) = in_range else {
            let limit = self.limit(value, from, to)?;
            return self.select(in_range, exact, limit);
        };
        let head = builder.get_insert_block().expect("the builder is in a block");
        let (join, outside) = (self.next_block(), workspace.context.append_basic_block(self.llvm, ""));
        workspace.branch_likely(in_range, true, join, outside)?;
        builder.position_at_end(outside);
        let limit = self.limit(value, from, to)?;
        builder.build_unconditional_branch(join)?;
        builder.position_at_end(join);
        let result = builder.build_phi(workspace.ty(to), "")?;
        result.add_incoming(&[(&exact, head), (&limit, outside)]);
        Ok(result.as_basic_value())
    }

    /// What a value that is out of range becomes: the nearest end of the range, or zero for NaN.
    fn limit(&mut self, value: BasicValueEnum<'ctx>, from: Ty, to: Ty) -> Result<BasicValueEnum<'ctx>> {
        let sign_bit = 1 << (to.lane().bits() - 1);
        let [zero, least, greatest] = [0, sign_bit, sign_bit - 1].map(|bits| self.value(Operand::Const(to, bits)));
        let low = self.select(self.compare_with(FloatPredicate::OLT, value, from, 0.0)?, least?, zero?)?;
        self.select(self.compare_with(FloatPredicate::OGT, value, from, 0.0)?, greatest?, low)
    }

    fn compare_with(
        &self,
        predicate: FloatPredicate,
        value: BasicValueEnum<'ctx>,
        ty: Ty,
        bound: f64,
    ) -> Result<BasicValueEnum<'ctx>> {
        let bits = if ty.lane() == Ty::F32 { (bound as f32).to_bits().into() } else { bound.to_bits() };
        Ok(match (value, self.constant(ty, bits)?) {
            (BasicValueEnum::VectorValue(a), BasicValueEnum::VectorValue(b)) => {
                self.builder.build_float_compare(predicate, a, b, "")?.into()
            }
            (a, b) => {
                self.builder.build_float_compare(predicate, a.into_float_value(), b.into_float_value(), "")?.into()
            }
        })
    }

    fn select(
        &self,
        condition: BasicValueEnum<'ctx>,
        if_true: BasicValueEnum<'ctx>,
        if_false: BasicValueEnum<'ctx>,
    ) -> Result<BasicValueEnum<'ctx>> {
        Ok(match condition {
            BasicValueEnum::VectorValue(lanes) => self.builder.build_select(lanes, if_true, if_false, "")?,
            scalar => self.builder.build_select(scalar.into_int_value(), if_true, if_false, "")?,
        })
    }
}
