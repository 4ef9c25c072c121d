//! An LLVM module under construction, with the helpers that lowering and our passes share.

use cilc_abi::heap::{ALLOCATE_ARRAY, ALLOCATE_OBJECT};
use cilc_ir::Ty;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::module::Module;
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, PointerType};
use inkwell::values::{BasicValueEnum, CallSiteValue, FunctionValue, IntValue, PointerValue};
use inkwell::{AddressSpace, GlobalVisibility, ThreadLocalMode};

use super::annotations::Annotations;
use super::effects::{Effects, Permission};
use crate::raw::{self, Node};
use crate::{Error, Result};

pub struct Workspace<'ctx> {
    pub context: &'ctx Context,
    pub module: Module<'ctx>,
    pub builder: Builder<'ctx>,
    pub annotations: Annotations<'ctx>,
}

impl<'ctx> Workspace<'ctx> {
    pub fn new(context: &'ctx Context) -> Self {
        let module = context.create_module("cilc");
        Workspace { context, module, builder: context.create_builder(), annotations: Annotations::new(context) }
    }

    pub fn ptr_type(&self) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::default())
    }

    pub fn ty(&self, ty: Ty) -> BasicTypeEnum<'ctx> {
        match ty {
            Ty::Bool => self.context.bool_type().into(),
            Ty::I8 => self.context.i8_type().into(),
            Ty::I16 => self.context.i16_type().into(),
            Ty::I32 => self.context.i32_type().into(),
            Ty::I64 => self.context.i64_type().into(),
            Ty::F32 => self.context.f32_type().into(),
            Ty::F64 => self.context.f64_type().into(),
            Ty::Ptr => self.ptr_type().into(),
            Ty::Vector(..) => match self.ty(ty.lane()) {
                BasicTypeEnum::FloatType(lane) => lane.vec_type(ty.lane_count()).into(),
                lane => lane.into_int_type().vec_type(ty.lane_count()).into(),
            },
        }
    }

    /// Several results are returned as a struct.
    pub fn function_type(&self, params: impl IntoIterator<Item = Ty>, results: &[Ty]) -> FunctionType<'ctx> {
        let params: Vec<BasicMetadataTypeEnum> = params.into_iter().map(|ty| self.ty(ty).into()).collect();
        match *results {
            [] => self.context.void_type().fn_type(&params, false),
            [result] => self.ty(result).fn_type(&params, false),
            _ => {
                let fields: Vec<_> = results.iter().map(|&ty| self.ty(ty)).collect();
                self.context.struct_type(&fields, false).fn_type(&params, false)
            }
        }
    }

    pub fn i64(&self, value: i64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(value as u64, false)
    }

    /// The address `bytes` into an object.
    pub fn field(&self, base: PointerValue<'ctx>, bytes: IntValue<'ctx>) -> PointerValue<'ctx> {
        raw::offset(&self.builder, self.ty(Ty::I8), base, bytes, true)
    }

    pub fn branch_likely(
        &self,
        condition: IntValue<'ctx>,
        outcome: bool,
        if_true: BasicBlock<'ctx>,
        if_false: BasicBlock<'ctx>,
    ) -> Result {
        let branch = self.builder.build_conditional_branch(condition, if_true, if_false)?;
        self.annotations.mark_likely(Node::of(branch), outcome);
        Ok(())
    }

    pub fn intrinsic(&self, name: &str, overloads: &[BasicTypeEnum<'ctx>]) -> Result<FunctionValue<'ctx>> {
        let declaration = Intrinsic::find(name).and_then(|intrinsic| {
            intrinsic.get_declaration(&self.module, if intrinsic.is_overloaded() { overloads } else { &[] })
        });
        declaration.ok_or_else(|| Error::InvalidIr(format!("LLVM has no intrinsic {name}")))
    }

    /// Emits assembly that is never removed, nor reordered with other side effects.
    pub fn assembly(
        &self,
        text: &str,
        constraints: &str,
        inputs: &[BasicValueEnum<'ctx>],
        output: Option<Ty>,
    ) -> Result<CallSiteValue<'ctx>> {
        let params: Vec<_> = inputs.iter().map(|input| input.get_type().into()).collect();
        let ty = match output {
            Some(output) => self.ty(output).fn_type(&params, false),
            None => self.context.void_type().fn_type(&params, false),
        };
        let code = self.context.create_inline_asm(ty, text.into(), constraints.into(), true, false, None, false);
        let inputs: Vec<_> = inputs.iter().map(|&input| input.into()).collect();
        let call = self.builder.build_indirect_call(ty, code, &inputs, "")?;
        call.add_attribute(AttributeLoc::Function, self.annotations.flag("nounwind"));
        Ok(call)
    }

    /// Declares a C function of the runtime, unless the program already has.
    pub fn runtime_function(&self, name: &str, params: &[Ty], results: &[Ty]) -> FunctionValue<'ctx> {
        self.module.get_function(name).unwrap_or_else(|| {
            let function = self.module.add_function(name, self.function_type(params.iter().copied(), results), None);
            function.as_global_value().set_visibility(GlobalVisibility::Hidden);
            function
        })
    }

    /// Declares a variable of the runtime, unless the program already has.
    pub fn runtime_data(&self, name: &str, thread_local: bool) -> PointerValue<'ctx> {
        let global = self.module.get_global(name).unwrap_or_else(|| {
            let global = self.module.add_global(self.context.i8_type().array_type(0), None, name);
            global.set_visibility(GlobalVisibility::Hidden);
            global.set_thread_local_mode(thread_local.then_some(ThreadLocalMode::LocalExecTLSModel));
            global
        });
        global.as_pointer_value()
    }

    /// The runtime's allocator, described so that LLVM may delete an unused object. It is not said to give zeroed memory,
    /// since the header is not zero.
    pub fn allocator(&self, for_arrays: bool) -> FunctionValue<'ctx> {
        /// LLVM's encoding of `allockind("alloc")`.
        const ALLOCATES: u64 = 1;
        let function = match for_arrays {
            true => self.runtime_function(ALLOCATE_ARRAY, &[Ty::Ptr, Ty::I64, Ty::I32], &[Ty::Ptr]),
            false => self.runtime_function(ALLOCATE_OBJECT, &[Ty::Ptr, Ty::I64], &[Ty::Ptr]),
        };
        if function.get_string_attribute(AttributeLoc::Function, "alloc-family").is_none() {
            let annotations = &self.annotations;
            let attributes = [
                (AttributeLoc::Function, self.context.create_string_attribute("alloc-family", "cilc")),
                (AttributeLoc::Function, annotations.attribute("allockind", ALLOCATES)),
                (AttributeLoc::Function, Effects::NONE.on_hidden_memory(Permission::ReadWrite).attribute(annotations)),
                (AttributeLoc::Function, annotations.flag("willreturn")),
                (AttributeLoc::Return, annotations.flag("noalias")),
                (AttributeLoc::Return, annotations.flag("nonnull")),
                (AttributeLoc::Return, annotations.attribute("align", cilc_abi::heap::CELL_ALIGNMENT as u64)),
            ];
            attributes.into_iter().for_each(|(location, attribute)| function.add_attribute(location, attribute));
        }
        function
    }
}
