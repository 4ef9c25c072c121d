//! Escape analysis: an object whose address never leaves the function moves to the stack, where SROA takes it apart.
//!
//! The collector scans stacks conservatively, so such an object's references need nothing special. One slot serves every
//! iteration of a loop, because an address that reaches no phi and no memory cannot outlive the next allocation.

use cilc_ir::Ty;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::BasicType;
use inkwell::values::FunctionValue;

use super::cfg::{calls_itself, instructions, is_allocation};
use super::{edit, holds};
use crate::Result;
use crate::lower::effects::CAPTURES_NONE;
use crate::lower::{Workspace, markers};
use crate::raw::{Node, Opcode};

const MAX_OBJECT_BYTES: i64 = 256;
/// Bounds the growth of a frame, which deep recursion multiplies.
const MAX_FRAME_BYTES: i64 = 512;
const MAX_RECURSIVE_FRAME_BYTES: i64 = 128;

/// Looks only at the allocations that are `wanted`, and says whether any moved. The allocator calls are left unused, for
/// LLVM to delete.
pub fn move_to_stack<'ctx>(
    workspace: &Workspace<'ctx>,
    function: FunctionValue<'ctx>,
    wanted: fn(Node) -> bool,
) -> Result<bool> {
    let budget = if calls_itself(function) { MAX_RECURSIVE_FRAME_BYTES } else { MAX_FRAME_BYTES };
    let mut room = budget;
    for call in instructions(function).into_iter().filter(|&node| is_allocation(node) && wanted(node)) {
        let Some(size) = call.operand(1).as_signed().filter(|&size| size <= MAX_OBJECT_BYTES.min(room)) else {
            continue;
        };
        if call.users().is_empty() || escapes(call) {
            continue;
        }
        room -= size;
        holds::pass_to_fields(workspace, function, call)?;
        let builder = &workspace.builder;
        edit::first_insertion_point(function.get_first_basic_block().expect("it has a body")).position_before(builder);
        let slot = builder.build_alloca(workspace.ty(Ty::I8).array_type(size as u32), "")?;
        Node::of(slot).set_alloca_alignment(8);
        call.position_before(builder);
        builder.build_memset(slot, 8, workspace.context.i8_type().const_zero(), workspace.i64(size))?;
        call.replace_uses_with(Node::of(slot));
    }
    Ok(room < budget)
}

fn escapes(object: Node) -> bool {
    let mut addresses = vec![object];
    while let Some(address) = addresses.pop() {
        for user in address.users() {
            match user.opcode() {
                Some(Opcode::LLVMGetElementPtr) => addresses.push(user),
                Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => {}
                Some(Opcode::LLVMStore) if user.operand(0) != address => {}
                Some(Opcode::LLVMCall | Opcode::LLVMInvoke) if only_borrows(user, address) => {}
                _ => return true,
            }
        }
    }
    false
}

/// Whether a call is done with `address` by the time it returns, and keeps this frame until then.
fn only_borrows<'ctx>(call: Node<'ctx>, address: Node<'ctx>) -> bool {
    let Some(callee) = call.called_function() else { return false };
    let captures = Attribute::get_named_enum_kind_id("captures");
    let borrows = |position: u32| {
        callee
            .get_enum_attribute(AttributeLoc::Param(position), captures)
            .is_some_and(|attribute| attribute.get_enum_value() == CAPTURES_NONE)
    };
    let may_be_tail_call = !markers::is_marker(call) && call.next().is_some_and(|next| next.is(Opcode::LLVMRet));
    !may_be_tail_call
        && (0..call.operand_count()).all(|position| {
            call.operand(position) != address || (position < callee.count_params() && borrows(position))
        })
}
