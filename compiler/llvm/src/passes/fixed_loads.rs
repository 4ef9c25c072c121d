//! Keeps `!invariant.group` off loads from constant addresses.
//!
//! For such a load, LLVM 22.1's `gvn` searches the users of the address for an earlier one, and does not notice that
//! the users of a constant are spread over all functions. So whenever it runs on a function, no other may hold one.

use inkwell::values::FunctionValue;

use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

pub fn settle<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    let nodes = function.get_basic_block_iter().flat_map(Node::all_in);
    for load in nodes.filter(|node| node.is(Opcode::LLVMLoad) && node.operand(0).is_constant()) {
        workspace.annotations.mark_static_if_fixed(load);
    }
}
