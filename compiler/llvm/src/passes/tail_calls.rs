//! What a program whose functions are `tailcc` needs before code generation.

use cilc_ir::Ty;
use inkwell::values::FunctionValue;

use super::edit;
use crate::Result;
use crate::lower::Workspace;
use crate::raw::Node;

/// Turns `musttail` into `tail`, which `tailcc` also guarantees.
///
/// Only `musttail` keeps a call in tail position through optimisation, but LLVM 22.1 compiles it to a jump that leaves
/// out the stack arguments.
pub fn relax(function: FunctionValue) {
    function.get_basic_block_iter().flat_map(Node::all_in).for_each(Node::relax_must_tail);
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
