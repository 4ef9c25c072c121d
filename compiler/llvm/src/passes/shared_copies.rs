//! Keeps `memcpyopt` from reading a shared struct twice.
//!
//! ```text
//! copy = sensor.Latest;  Use(copy, copy);     =>     Use(sensor.Latest, sensor.Latest)
//! ```
//!
//! It forwards the source of one copy to those that read its target, but leaves a volatile copy alone. The other passes
//! only split copies, which they cannot do to a volatile one, so the mark is on just while it runs.

use inkwell::values::FunctionValue;

use super::cfg::{base_of, instructions};
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

const IS_VOLATILE: u32 = 3;

pub fn exist(function: FunctionValue) -> bool {
    copies(function).any(reads_shared_memory)
}

pub fn protect<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    let at_risk = copies(function).filter(|&copy| reads_shared_memory(copy) && !is_read_once(copy));
    at_risk.for_each(|copy| set_volatile(workspace, copy, true));
}

pub fn release<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    copies(function).for_each(|copy| set_volatile(workspace, copy, false));
}

fn copies(function: FunctionValue<'_>) -> impl Iterator<Item = Node<'_>> {
    instructions(function).into_iter().filter(|&node| is_copy(node))
}

fn is_copy(node: Node) -> bool {
    let copies = |name: &[u8]| name.starts_with(b"llvm.memcpy.") || name.starts_with(b"llvm.memmove.");
    node.callee().is_some_and(|callee| copies(callee.name()))
}

fn reads_shared_memory(copy: Node) -> bool {
    !base_of(copy.operand(1)).is(Opcode::LLVMAlloca)
}

fn set_volatile<'ctx>(workspace: &Workspace<'ctx>, copy: Node<'ctx>, is_volatile: bool) {
    copy.set_operand(IS_VOLATILE, Node::of(workspace.context.bool_type().const_int(is_volatile.into(), false)));
}

/// Whether the target is a temporary that is only copied on, once and at once, to somewhere that the same holds of or
/// that no copy reads. Forwarding then moves the one read, and saves a copy.
fn is_read_once(copy: Node) -> bool {
    let target = copy.operand(0);
    if !base_of(target).is(Opcode::LLVMAlloca) {
        let is_read = |user: &Node| is_copy(*user) && user.operand(1) == target;
        return !target.is_constant() && !target.users().iter().any(is_read);
    }
    let is_lifetime = |user: &Node| user.callee().is_some_and(|callee| callee.name().starts_with(b"llvm.lifetime."));
    let others: Vec<_> = target.users().into_iter().filter(|user| *user != copy && !is_lifetime(user)).collect();
    let follows = |next: Node| std::iter::successors(copy.next(), |node| node.next()).any(|node| node == next);
    target.is(Opcode::LLVMAlloca)
        && matches!(others[..], [next] if is_copy(next) && next.operand(1) == target && follows(next) && is_read_once(next))
}
