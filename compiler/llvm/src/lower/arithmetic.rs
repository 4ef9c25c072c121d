//! Operations on scalars, and on each lane of vectors. No flag is set that would make an overflow undefined or a rounding loose.

use cilc_ir::{BinaryOp, Conversion, Operand, OverflowOp, Predicate, Ty, UnaryOp};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::{BasicValueEnum, InstructionOpcode as Opcode};
use inkwell::{FloatPredicate, IntPredicate};

use super::function::Body;
use crate::{Error, Result};

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Result<BasicValueEnum<'ctx>> {
        let opcode = match (op, self.function.type_of(a).lane().is_float()) {
            (BinaryOp::Add, true) => Opcode::FAdd,
            (BinaryOp::Sub, true) => Opcode::FSub,
            (BinaryOp::Mul, true) => Opcode::FMul,
            (BinaryOp::Div, true) => Opcode::FDiv,
            (BinaryOp::Rem, true) => Opcode::FRem,
            (BinaryOp::Add, _) => Opcode::Add,
            (BinaryOp::Sub, _) => Opcode::Sub,
            (BinaryOp::Mul, _) => Opcode::Mul,
            (BinaryOp::Div, _) => Opcode::SDiv,
            (BinaryOp::Rem, _) => Opcode::SRem,
            (BinaryOp::DivUnsigned, _) => Opcode::UDiv,
            (BinaryOp::RemUnsigned, _) => Opcode::URem,
            (BinaryOp::And, _) => Opcode::And,
            (BinaryOp::Or, _) => Opcode::Or,
            (BinaryOp::Xor, _) => Opcode::Xor,
            (BinaryOp::ShiftLeft, _) => Opcode::Shl,
            (BinaryOp::ShiftRight, _) => Opcode::AShr,
            (BinaryOp::ShiftRightUnsigned, _) => Opcode::LShr,
        };
        Ok(self.builder.build_binop(opcode, self.value(a)?, self.value(b)?, "")?)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Operand) -> Result<BasicValueEnum<'ctx>> {
        let is_float = self.function.type_of(a).lane().is_float();
        Ok(match (op, self.value(a)?) {
            (UnaryOp::Negate, BasicValueEnum::VectorValue(a)) if is_float => {
                self.builder.build_float_neg(a, "")?.into()
            }
            (UnaryOp::Negate, BasicValueEnum::VectorValue(a)) => self.builder.build_int_neg(a, "")?.into(),
            (UnaryOp::Not, BasicValueEnum::VectorValue(a)) => self.builder.build_not(a, "")?.into(),
            (UnaryOp::Negate, BasicValueEnum::FloatValue(a)) => self.builder.build_float_neg(a, "")?.into(),
            (UnaryOp::Negate, _) => self.builder.build_int_neg(self.int(a)?, "")?.into(),
            (UnaryOp::Not, _) => self.builder.build_not(self.int(a)?, "")?.into(),
        })
    }

    pub fn compare(&mut self, predicate: Predicate, a: Operand, b: Operand) -> Result<BasicValueEnum<'ctx>> {
        use {FloatPredicate as F, IntPredicate as I};
        let (int, pointer, float) = match predicate {
            Predicate::Eq => (I::EQ, I::EQ, F::OEQ),
            Predicate::Ne => (I::NE, I::NE, F::UNE),
            Predicate::Lt => (I::SLT, I::ULT, F::OLT),
            Predicate::Le => (I::SLE, I::ULE, F::OLE),
            Predicate::Gt => (I::SGT, I::UGT, F::OGT),
            Predicate::Ge => (I::SGE, I::UGE, F::OGE),
            Predicate::LtUn => (I::ULT, I::ULT, F::ULT),
            Predicate::LeUn => (I::ULE, I::ULE, F::ULE),
            Predicate::GtUn => (I::UGT, I::UGT, F::UGT),
            Predicate::GeUn => (I::UGE, I::UGE, F::UGE),
        };
        let is_float = self.function.type_of(a).lane().is_float();
        Ok(match (self.value(a)?, self.value(b)?) {
            (BasicValueEnum::VectorValue(a), BasicValueEnum::VectorValue(b)) if is_float => {
                self.builder.build_float_compare(float, a, b, "")?.into()
            }
            (BasicValueEnum::VectorValue(a), BasicValueEnum::VectorValue(b)) => {
                self.builder.build_int_compare(int, a, b, "")?.into()
            }
            (BasicValueEnum::FloatValue(a), BasicValueEnum::FloatValue(b)) => {
                self.builder.build_float_compare(float, a, b, "")?.into()
            }
            (BasicValueEnum::PointerValue(a), BasicValueEnum::PointerValue(b)) => {
                self.builder.build_int_compare(pointer, a, b, "")?.into()
            }
            _ => self.builder.build_int_compare(int, self.int(a)?, self.int(b)?, "")?.into(),
        })
    }

    pub fn convert(&mut self, conversion: Conversion, a: Operand, to: Ty) -> Result<BasicValueEnum<'ctx>> {
        let (from, value) = (self.function.type_of(a), self.value(a)?);
        let cast = |opcode, value, to| self.builder.build_cast(opcode, value, self.workspace.ty(to), "");
        Ok(match conversion {
            Conversion::Truncate => cast(Opcode::Trunc, value, to)?,
            Conversion::SignExtend => cast(Opcode::SExt, value, to)?,
            Conversion::ZeroExtend => cast(Opcode::ZExt, value, to)?,
            Conversion::SignedToFloat => cast(Opcode::SIToFP, value, to)?,
            Conversion::UnsignedToFloat => cast(Opcode::UIToFP, value, to)?,
            Conversion::FloatToSigned => self.float_to_signed(a, to)?,
            Conversion::FloatToUnsigned => self.intrinsic("llvm.fptoui.sat", &[to, from], &[value])?,
            Conversion::FloatToFloat => {
                cast(if to.lane() == Ty::F32 { Opcode::FPTrunc } else { Opcode::FPExt }, value, to)?
            }
            Conversion::Reinterpret => match (from == Ty::Ptr, to == Ty::Ptr) {
                (true, false) => cast(Opcode::BitCast, cast(Opcode::PtrToInt, value, Ty::I64)?, to)?,
                (false, true) => cast(Opcode::IntToPtr, cast(Opcode::BitCast, value, Ty::I64)?, to)?,
                _ => cast(Opcode::BitCast, value, to)?,
            },
        })
    }

    pub fn overflowing(&mut self, op: OverflowOp, a: Operand, b: Operand) -> Result<BasicValueEnum<'ctx>> {
        let name = match op {
            OverflowOp::Add => "llvm.sadd.with.overflow",
            OverflowOp::AddUnsigned => "llvm.uadd.with.overflow",
            OverflowOp::Sub => "llvm.ssub.with.overflow",
            OverflowOp::SubUnsigned => "llvm.usub.with.overflow",
            OverflowOp::Mul => "llvm.smul.with.overflow",
            OverflowOp::MulUnsigned => "llvm.umul.with.overflow",
        };
        let args = self.values_of(&[a, b])?;
        self.intrinsic(name, &[self.function.type_of(a)], &args)
    }

    pub fn assume(&mut self, condition: Operand) -> Result {
        self.builder.build_call(self.workspace.intrinsic("llvm.assume", &[])?, &[self.int(condition)?.into()], "")?;
        Ok(())
    }

    pub fn intrinsic(
        &self,
        name: &str,
        overloads: &[Ty],
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let overloads: Vec<_> = overloads.iter().map(|&ty| self.workspace.ty(ty)).collect();
        let function = self.workspace.intrinsic(name, &overloads)?;
        if name == "llvm.sqrt" {
            // LLVM thinks it cheap, and would run it even where a test of its argument nearly always skips it.
            function.remove_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("speculatable"));
        }
        let mismatch =
            || Error::InvalidIr(format!("{name} is used with the wrong types: it is {}", function.get_type()));
        if !function.get_param_iter().map(|param| param.get_type()).eq(args.iter().map(|arg| arg.get_type())) {
            return Err(mismatch());
        }
        let args: Vec<_> = args.iter().map(|&argument| argument.into()).collect();
        self.builder.build_call(function, &args, "")?.try_as_basic_value().basic().ok_or_else(mismatch)
    }
}
