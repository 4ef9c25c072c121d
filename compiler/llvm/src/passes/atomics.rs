//! Keeps atomic accesses as instructions.
//!
//! The optimiser may prove that one is misaligned, as after `unaligned. volatile.` or in a packed struct. LLVM would then
//! call libatomic, although x86 performs such an access as it does any other.

use inkwell::AtomicOrdering;
use inkwell::values::FunctionValue;

use crate::raw::{Node, Opcode};

/// No atomic access is wider.
const WORD: u32 = 8;

pub fn ignore_misalignment(function: FunctionValue) {
    for node in function.get_basic_block_iter().flat_map(Node::all_in) {
        let is_atomic = match node.opcode() {
            Some(Opcode::LLVMLoad | Opcode::LLVMStore) => node.ordering() != AtomicOrdering::NotAtomic,
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => true,
            _ => false,
        };
        if is_atomic {
            node.set_alignment(WORD);
        }
    }
}
