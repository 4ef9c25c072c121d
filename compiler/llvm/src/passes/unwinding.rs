//! What exceptions need once inlining is over.

use cilc_abi::exception::RESUME;
use cilc_ir::Ty;
use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;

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
