//! Makes shared accesses plain where being atomic would cost speed and protect nothing.
//!
//! LLVM's vectorisers refuse atomics, although x86 accesses each aligned lane of a vector whole. So they are shown plain
//! accesses, and the scalars that they leave become atomic again before any other pass can split or repeat them.

use inkwell::AtomicOrdering;
use inkwell::values::FunctionValue;

use super::cfg::{Cfg, base_of, instructions};
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// No atomic access is wider.
const WORD: u32 = 8;

/// Inlining and escape analysis show that a byref or an object is in the frame, which no other thread sees.
pub fn relax_in_frame(function: FunctionValue) {
    for node in instructions(function) {
        let is_in_frame = node.accessed().is_some_and(|(address, _)| base_of(address).is(Opcode::LLVMAlloca));
        if is_in_frame && node.ordering() == AtomicOrdering::Unordered {
            node.set_ordering(AtomicOrdering::NotAtomic);
        }
    }
}

/// The loop vectoriser makes each access of an iteration once.
pub fn relax_in_loops<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    let cfg = Cfg::of(function);
    let blocks = cfg.innermost_loops().into_iter().flat_map(|each| each.blocks);
    blocks.flat_map(|block| Node::all_in(cfg.blocks[block])).for_each(|node| relax(workspace, node));
}

/// The straight-line vectoriser may load a value a second time for its other users, so such a load stays atomic.
pub fn relax_single_uses<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    let is_eligible = |node: &Node| node.is(Opcode::LLVMStore) || node.is(Opcode::LLVMLoad) && node.users().len() == 1;
    instructions(function).into_iter().filter(is_eligible).for_each(|node| relax(workspace, node));
}

/// References are never relaxed, since the write barrier needs to see each store of one.
fn relax<'ctx>(workspace: &Workspace<'ctx>, node: Node<'ctx>) {
    if node.accessed().is_some_and(|(_, value)| !value.is_pointer()) && node.ordering() == AtomicOrdering::Unordered {
        node.set_ordering(AtomicOrdering::NotAtomic);
        workspace.annotations.set_relaxed(node, true);
    }
}

/// Undoes [`relax_in_loops`] and [`relax_single_uses`].
pub fn restore<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    for node in instructions(function).into_iter().filter(|&node| workspace.annotations.is_relaxed(node)) {
        workspace.annotations.set_relaxed(node, false);
        if node.accessed().is_some_and(|(_, value)| !value.is_vector()) {
            node.set_ordering(AtomicOrdering::Unordered);
        }
    }
}

/// For the code generator, which would call libatomic for an access that it cannot see to be aligned. x86 performs such
/// an access as it does any other.
pub fn finish(function: FunctionValue) {
    for node in instructions(function) {
        match node.accessed() {
            Some(_) if node.ordering() == AtomicOrdering::NotAtomic => {}
            Some((_, value)) if node.ordering() == AtomicOrdering::Unordered && stays_whole(node, value) => {
                node.set_ordering(AtomicOrdering::NotAtomic)
            }
            Some((_, value)) => {
                node.set_alignment(WORD);
                // LLVM 22 stores the two halves that an `or` joins one by one, even if the store is atomic.
                if value.is(Opcode::LLVMOr) {
                    node.set_volatile();
                }
            }
            None if node.is(Opcode::LLVMAtomicRMW) || node.is(Opcode::LLVMAtomicCmpXchg) => node.set_alignment(WORD),
            None => {}
        }
    }
}

/// The code generator splits only accesses to integers whose halves are used or made apart. It merges a constant with
/// its neighbours, and would move an atomic float through an integer register.
fn stays_whole<'ctx>(access: Node<'ctx>, value: Node<'ctx>) -> bool {
    let is_cast = |node: &Node| node.is(Opcode::LLVMBitCast);
    let is_only_a_float = || value.is_float() && !is_cast(&value) && !access.users().iter().any(is_cast);
    value.int_width() == Some(8) || value.is_constant() || is_only_a_float()
}
