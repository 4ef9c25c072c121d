//! What inkwell lacks for debug information and remarks. The contract is that of `raw`.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use inkwell::basic_block::BasicBlock;
use inkwell::context::Context;
use inkwell::debug_info::{DIDerivedType, DILocalVariable, DILocation, DIType, DebugInfoBuilder};
use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMDiagnosticInfoRef, LLVMMetadataRef};
use inkwell::values::{AsValueRef, FunctionValue, PointerValue};

/// Says that a variable lives at `storage`. inkwell's own method takes the record that LLVM makes for an instruction.
pub fn declare<'ctx>(
    builder: &DebugInfoBuilder<'ctx>,
    storage: PointerValue<'ctx>,
    variable: DILocalVariable<'ctx>,
    location: DILocation<'ctx>,
    block: BasicBlock<'ctx>,
) {
    let expression = builder.create_expression(Vec::new());
    // SAFETY: all are live parts of the builder's context.
    unsafe {
        LLVMDIBuilderInsertDeclareRecordAtEnd(
            builder.as_mut_ptr(),
            storage.as_value_ref(),
            variable.as_mut_ptr(),
            expression.as_mut_ptr(),
            location.as_mut_ptr(),
            block.as_mut_ptr(),
        );
    }
}

/// Stands for a type until that has been built. It must be resolved before the builder is finalised.
pub struct Placeholder<'ctx>(DIDerivedType<'ctx>);

impl<'ctx> Placeholder<'ctx> {
    pub fn new(builder: &DebugInfoBuilder<'ctx>, context: &'ctx Context) -> Self {
        // SAFETY: a temporary node may be used as an operand until it is replaced.
        Placeholder(unsafe { builder.create_placeholder_derived_type(context) })
    }

    pub fn as_type(&self) -> DIType<'ctx> {
        self.0.as_type()
    }

    /// The caller keeps no copy of `as_type`, and no two of its nodes become equal by this, since LLVM would free one.
    pub fn resolve(self, real: DIType<'ctx>) {
        // SAFETY: the node is temporary, and is consumed here.
        unsafe { LLVMMetadataReplaceAllUsesWith(self.0.as_mut_ptr(), real.as_mut_ptr()) }
    }
}

/// For each instruction of the function that has `operand`: its file and line, then those of each call it is inlined in.
pub fn locations_of_users(function: FunctionValue, operand: PointerValue) -> Vec<Vec<(String, u32)>> {
    let present = |location: LLVMMetadataRef| (!location.is_null()).then_some(location);
    let instructions = function.get_basic_block_iter().flat_map(|block| block.get_instructions());
    // SAFETY: an instruction's location is null or a `DILocation`, whose scope has a file with a name.
    let chains = instructions.map(|instruction| instruction.as_value_ref()).filter_map(|instruction| unsafe {
        let mut operands = (0..LLVMGetNumOperands(instruction)).map(|index| LLVMGetOperand(instruction, index as u32));
        operands.find(|&each| each == operand.as_value_ref())?;
        let first = present(LLVMInstructionGetDebugLoc(instruction));
        let chain = std::iter::successors(first, |&inner| present(LLVMDILocationGetInlinedAt(inner))).map(|location| {
            let mut length = 0;
            let name = LLVMDIFileGetFilename(LLVMDIScopeGetFile(LLVMDILocationGetScope(location)), &mut length);
            let name = String::from_utf8_lossy(std::slice::from_raw_parts(name.cast(), length as usize));
            (name.into_owned(), LLVMDILocationGetLine(location))
        });
        Some(chain.collect())
    });
    chains.collect()
}

/// Told of all that LLVM has to say, in place of standard error.
pub trait Listener {
    fn hear(message: &str, is_error: bool);
}

pub fn set_listener<L: Listener>(context: &Context) {
    extern "C" fn handle<L: Listener>(diagnostic: LLVMDiagnosticInfoRef, _: *mut c_void) {
        // SAFETY: the diagnostic lives for the length of this call, and its description is ours to free.
        unsafe {
            let message = LLVMGetDiagInfoDescription(diagnostic);
            let is_error = LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError;
            L::hear(&CStr::from_ptr(message).to_string_lossy(), is_error);
            LLVMDisposeMessage(message);
        }
    }
    // SAFETY: the handler uses no state of its own.
    unsafe { LLVMContextSetDiagnosticHandler(context.raw(), Some(handle::<L>), null_mut()) }
}
