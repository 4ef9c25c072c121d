//! Hides `!invariant.group` from `gvn`, which in LLVM 22.1 is not safe with it.
//!
//! For such a load `gvn` searches the users of the address for an earlier one. It caches what it finds, and uses the
//! entry even after it has deleted that load. It also overlooks that the users of a constant are in other functions.
//! The passes that work from MemorySSA, `early-cse` and `licm` among them, have neither fault.

use inkwell::values::FunctionValue;

use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// Takes the mark off the function's loads. One from static data gets a stronger mark instead.
pub fn hide<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    loads(function).for_each(|load| workspace.annotations.unmark_fixed(load));
}

/// Marks the loads again, by the region that they read.
pub fn restore<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    loads(function).for_each(|load| workspace.annotations.mark_fixed_by_region(load));
}

fn loads(function: FunctionValue<'_>) -> impl Iterator<Item = Node<'_>> {
    function.get_basic_block_iter().flat_map(Node::all_in).filter(|node| node.is(Opcode::LLVMLoad))
}
