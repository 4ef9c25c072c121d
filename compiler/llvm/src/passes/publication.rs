//! Makes the store of a reference a release, which is how .NET publishes an object.
//!
//! ```text
//! job.Status = "running";  current = job;  ...  job.Status = "done";
//! ```
//!
//! LLVM would delete the first store, and another thread would find a null. A `release` store prevents that, but also
//! makes LLVM forget every value that it has loaded. So until the write barrier is added, the store is `unordered`, and
//! a marker follows it that reads all memory. No earlier store can then be deleted, or be moved past it.

use inkwell::AtomicOrdering;
use inkwell::values::FunctionValue;

use super::barrier::reference_store;
use super::cfg::instructions;
use crate::Result;
use crate::lower::{Workspace, markers};
use crate::raw::{Node, Opcode};

/// Leaves a marker after just the stores that are left. Many turned out to be to the frame.
pub fn renew_markers<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) -> Result {
    remove_markers(function);
    for store in instructions(function).into_iter().filter(|node| node.is(Opcode::LLVMStore)) {
        let publishes = reference_store(store).is_some_and(|(_, value)| !value.is_null_pointer());
        if publishes && store.ordering() == AtomicOrdering::Unordered {
            store.next().expect("a store does not end a block").position_before(&workspace.builder);
            markers::publish(workspace)?;
        }
    }
    Ok(())
}

pub fn remove_markers(function: FunctionValue) {
    instructions(function).into_iter().filter(|node| node.calls(markers::PUBLISH)).for_each(Node::erase);
}
