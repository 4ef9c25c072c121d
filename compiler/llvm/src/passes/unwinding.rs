//! What exceptions need once inlining is over.

use cilc_abi::exception::RESUME;
use cilc_ir::Ty;
use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;

use super::edit;
use crate::Result;
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// Turns each `resume`, which the inliner understands, into a call to our runtime instead of `_Unwind_Resume`.
pub fn lower_resumes<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) -> Result {
    if !function.has_personality_function() {
        return Ok(());
    }
    let builder = &workspace.builder;
    for resume in function.get_basic_block_iter().map(Node::terminator).filter(|node| node.is(Opcode::LLVMResume)) {
        resume.position_before(builder);
        let exception = builder.build_extract_value(resume.operand(0).basic().into_struct_value(), 0, "")?;
        let callee = workspace.runtime_function(RESUME, &[Ty::Ptr], &[]);
        let call = builder.build_call(callee, &[exception.into()], "")?;
        call.add_attribute(AttributeLoc::Function, workspace.annotations.flag("noreturn"));
        builder.build_unreachable()?;
        resume.erase();
    }
    Ok(())
}

/// Makes a function's landing pads independent of the stack pointer that the unwinder gives them.
///
/// A tail call that resizes the stack arguments moves the return address, so the unwinder cannot tell where the
/// caller's stack pointer was. With a dynamic `alloca`, LLVM finds the frame through other registers.
pub fn tolerate_moved_stack<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) -> Result {
    let (true, Some(entry)) = (function.has_personality_function(), function.get_first_basic_block()) else {
        return Ok(());
    };
    edit::first_insertion_point(entry).position_before(&workspace.builder);
    let zero = workspace.assembly("", "=r,0", &[workspace.i64(0).into()], Some(Ty::I64))?;
    let nothing = workspace.builder.build_array_alloca(workspace.ty(Ty::I8), Node::of(zero).int(), "")?;
    workspace.assembly("", "r", &[nothing.into()], None)?;
    Ok(())
}
