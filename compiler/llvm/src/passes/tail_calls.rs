//! Settles the calling convention of managed functions, after optimisation.
//!
//! Until then they are `tailcc` and tail calls are `musttail`, the only form that stays in tail position. But a `tailcc`
//! function pops a word even with no stack arguments, which costs every call an instruction. So unless the program's
//! tail calls need stack arguments, all become C functions, whose tail calls LLVM also turns into jumps.
//!
//! Either way `musttail` becomes `tail`: LLVM 22.1 compiles the former to a jump that leaves out the stack arguments.

use cilc_ir::Ty;
use inkwell::values::FunctionValue;

use super::edit;
use crate::Result;
use crate::lower::{CCC, TAILCC, Workspace};
use crate::raw::Node;

pub fn settle_convention(workspace: &Workspace, callee_pops: bool) -> Result {
    let managed = if callee_pops { TAILCC } else { CCC };
    for function in workspace.module.get_functions() {
        if function.get_call_conventions() == TAILCC {
            function.set_call_conventions(managed);
        }
        for node in function.get_basic_block_iter().flat_map(Node::all_in) {
            node.relax_must_tail();
            node.replace_convention(TAILCC, managed);
        }
        if callee_pops {
            tolerate_moved_stack(workspace, function)?;
        }
    }
    Ok(())
}

/// Makes a function's landing pads independent of the stack pointer that the unwinder gives them.
///
/// A tail call that resizes the stack arguments moves the return address, so the unwinder cannot tell where the
/// caller's stack pointer was. With a dynamic `alloca`, LLVM finds the frame through other registers.
fn tolerate_moved_stack<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) -> Result {
    let (true, Some(entry)) = (function.has_personality_function(), function.get_first_basic_block()) else {
        return Ok(());
    };
    edit::first_insertion_point(entry).position_before(&workspace.builder);
    let zero = workspace.assembly("", "=r,0", &[workspace.i64(0).into()], Some(Ty::I64))?;
    let nothing = workspace.builder.build_array_alloca(workspace.ty(Ty::I8), Node::of(zero).int(), "")?;
    workspace.assembly("", "r", &[nothing.into()], None)?;
    Ok(())
}
