//! Vector operations and x86 instructions. LLVM splits vectors that are wider than the processor's registers.

use cilc_ir::{MachineOp, Operand, Ty, VectorOp};
use inkwell::types::{BasicTypeEnum, VectorType};
use inkwell::values::{BasicValueEnum, VectorValue};

use super::function::Body;
use crate::raw::Node;
use crate::{Error, Result};

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn vector_op(&mut self, op: &VectorOp, operands: &[Operand], result: Ty) -> Result<BasicValueEnum<'ctx>> {
        let (builder, index_type) = (self.builder, self.workspace.context.i32_type());
        let index = |lane: u64| index_type.const_int(lane, false);
        let poison = || self.workspace.ty(result).into_vector_type().get_poison();
        Ok(match (op, operands) {
            (VectorOp::Build, _) => {
                let mut vector = poison();
                for (lane, value) in (0..).zip(self.values_of(operands)?) {
                    vector = builder.build_insert_element(vector, value, index(lane), "")?;
                }
                vector.into()
            }
            (VectorOp::Splat, &[lane]) => {
                let poison = poison();
                let first = builder.build_insert_element(poison, self.value(lane)?, index(0), "")?;
                builder
                    .build_shuffle_vector(first, poison, index_type.vec_type(result.lane_count()).const_zero(), "")?
                    .into()
            }
            (VectorOp::Extract, &[vector, lane]) => {
                builder.build_extract_element(self.vector(vector)?, self.int(lane)?, "")?
            }
            (VectorOp::Insert, &[vector, lane, value]) => {
                builder.build_insert_element(self.vector(vector)?, self.value(value)?, self.int(lane)?, "")?.into()
            }
            (VectorOp::Shuffle(positions), &[a, b]) => {
                let positions: Vec<_> = positions.iter().map(|&position| index(position.into())).collect();
                builder
                    .build_shuffle_vector(self.vector(a)?, self.vector(b)?, VectorType::const_vector(&positions), "")?
                    .into()
            }
            (VectorOp::MaskBits, &[mask]) => {
                let packed = self.integer_type(self.function.type_of(mask).lane_count())?;
                let bits = builder.build_bit_cast(self.value(mask)?, packed, "")?.into_int_value();
                builder.build_int_z_extend_or_bit_cast(bits, self.workspace.context.i64_type(), "")?.into()
            }
            _ => return Err(Error::InvalidIr(format!("{op:?} has {} operands", operands.len()))),
        })
    }

    pub fn machine_op(
        &mut self,
        op: MachineOp,
        operands: &[Operand],
        result: Option<Ty>,
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        let (workspace, builder, args) = (self.workspace, self.builder, self.values_of(operands)?);
        let past_the_caches = |access: Node<'ctx>, ty: Ty| {
            access.set_alignment(if ty.is_vector() { ty.size() } else { 1 });
            workspace.annotations.mark_non_temporal(access);
        };
        Ok(match (op, operands, result) {
            (MachineOp::Compute(instruction) | MachineOp::Effect(instruction), ..) => {
                self.x86_intrinsic(super::x86::intrinsic_name(instruction), &args, result)?
            }
            (MachineOp::Evex(instruction), ..) => self.evex(instruction, operands, result)?,
            (MachineOp::Prefetch(locality), &[address], None) => {
                let [for_reading, locality, data] = [0, locality.into(), 1].map(Operand::i32);
                let args = self.values_of(&[address, for_reading, locality, data])?;
                let prefetch = workspace.intrinsic("llvm.prefetch", &[workspace.ty(Ty::Ptr)])?;
                builder.build_call(prefetch, &args.into_iter().map(Into::into).collect::<Vec<_>>(), "")?;
                None
            }
            (MachineOp::LoadNonTemporal, &[address], Some(ty)) => {
                let load = builder.build_load(workspace.ty(ty), self.pointer(address)?, "")?;
                past_the_caches(Node::of(load), ty);
                Some(load)
            }
            // LLVM takes a plain load to stay within its object.
            (MachineOp::LoadPastEnd, &[_], Some(_)) => Some(self.intrinsic("llvm.x86.avx.ldu.dq.256", &[], &args)?),
            (MachineOp::StoreNonTemporal, &[address, value], None) => {
                let store = builder.build_store(self.pointer(address)?, args[1])?;
                past_the_caches(Node::of(store), self.function.type_of(value));
                None
            }
            (MachineOp::MultiplyHigh, &[a, b], _) => {
                let wide = workspace.context.i128_type();
                let a = builder.build_int_z_extend(self.int(a)?, wide, "")?;
                let b = builder.build_int_z_extend(self.int(b)?, wide, "")?;
                let high = builder.build_right_shift(
                    builder.build_int_mul(a, b, "")?,
                    wide.const_int(64, false),
                    false,
                    "",
                )?;
                Some(builder.build_int_truncate(high, workspace.context.i64_type(), "")?.into())
            }
            // LLVM would call a library to divide 128 bits.
            (MachineOp::DivideWide, ..) => {
                let call =
                    workspace.assembly("movq $2, %rdx; divq $3", "=&{ax},0,r,r,~{dx},~{flags}", &args, result)?;
                call.try_as_basic_value().basic()
            }
            _ => return Err(Error::InvalidIr(format!("{op:?} has the wrong operands"))),
        })
    }

    fn x86_intrinsic(
        &self,
        name: &str,
        args: &[BasicValueEnum<'ctx>],
        result: Option<Ty>,
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        let function = self.workspace.intrinsic(&format!("llvm.x86.{name}"), &[])?;
        if function.count_params() as usize != args.len() {
            return Err(Error::InvalidIr(format!("{name} is given {} operands", args.len())));
        }
        let args = args
            .iter()
            .zip(function.get_param_iter())
            .map(|(&arg, param)| Ok(self.adapt(arg, param.get_type())?.into()));
        let call = self.builder.build_call(function, &args.collect::<Result<Vec<_>>>()?, "")?;
        call.try_as_basic_value()
            .basic()
            .zip(result)
            .map(|(value, ty)| self.adapt(value, self.workspace.ty(ty)))
            .transpose()
    }

    /// Gives an integer another width, or a vector other lanes.
    fn adapt(&self, value: BasicValueEnum<'ctx>, ty: BasicTypeEnum<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        Ok(match (value, ty) {
            (BasicValueEnum::IntValue(value), BasicTypeEnum::IntType(ty)) => {
                self.builder.build_int_cast_sign_flag(value, ty, false, "")?.into()
            }
            _ => self.builder.build_bit_cast(value, ty, "")?,
        })
    }

    fn integer_type(&self, bits: u32) -> Result<inkwell::types::IntType<'ctx>> {
        let ty = std::num::NonZero::new(bits).and_then(|bits| self.workspace.context.custom_width_int_type(bits).ok());
        ty.ok_or_else(|| Error::InvalidIr(format!("there is no integer of {bits} bits")))
    }

    pub fn vector(&mut self, operand: Operand) -> Result<VectorValue<'ctx>> {
        self.value(operand)?.try_into().map_err(|()| Error::InvalidIr(format!("{operand:?} is not a vector")))
    }
}
