//! Removes the null checks of byrefs that inlining has shown to point into a variable or an object.
//!
//! A byref is tested against the whole first page, and LLVM knows of such an address only that it is not zero. Until
//! the test of a variable's address is gone, the variable also stays in memory.

use cilc_ir::NULL_PAGE_SIZE;
use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use rustc_hash::FxHashSet;

use super::cfg::is_allocation;
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// Bounds the search through merges.
const MAX_VISITED: usize = 32;

/// Gives the tests' blocks, in which there is now more to fold.
pub fn fold_tests<'ctx>(workspace: &Workspace<'ctx>) -> Vec<BasicBlock<'ctx>> {
    let mut changed = Vec::new();
    let mut tests = limit(workspace).users();
    tests.dedup();
    for test in tests {
        let is_cleared = |&outcome: &bool| cleared_by(workspace, (test, outcome)).is_some_and(is_above_null_page);
        if let Some(outcome) = [true, false].into_iter().find(is_cleared) {
            changed.extend(test.block());
            test.replace_uses_with(Node::of(workspace.context.bool_type().const_int(outcome.into(), false)));
            test.erase();
        }
    }
    changed
}

/// The address that is not null when a test has this outcome.
pub fn cleared_by<'ctx>(workspace: &Workspace<'ctx>, (test, outcome): (Node<'ctx>, bool)) -> Option<Node<'ctx>> {
    let passes = if outcome { IntPredicate::UGE } else { IntPredicate::ULT };
    (test.predicate() == Some(passes) && test.operand(1) == limit(workspace)).then(|| test.operand(0))
}

fn limit<'ctx>(workspace: &Workspace<'ctx>) -> Node<'ctx> {
    Node::of(workspace.i64(NULL_PAGE_SIZE as i64).const_to_pointer(workspace.ptr_type()))
}

/// An offset that is in bounds was taken from a pointer that had passed its own check.
fn is_above_null_page(address: Node) -> bool {
    let (mut pending, mut visited) = (vec![address], FxHashSet::default());
    while let Some(node) = pending.pop() {
        let is_thread_local = || node.callee().is_some_and(|callee| callee.name().starts_with(b"llvm.threadlocal."));
        match node.opcode() {
            _ if !visited.insert(node) => {}
            _ if visited.len() > MAX_VISITED => return false,
            _ if node.is_in_bounds_offset() || node.is_global() || is_allocation(node) || is_thread_local() => {}
            _ if node.is_offset() => pending.push(node.operand(0)),
            Some(Opcode::LLVMAlloca) => {}
            Some(Opcode::LLVMPHI) => pending.extend(node.operands()),
            Some(Opcode::LLVMSelect) => pending.extend(node.operands().skip(1)),
            _ => return false,
        }
    }
    true
}
