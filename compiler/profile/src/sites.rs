//! What is counted in a function: its entry, the branches and switches that its IL has, and its indirect calls.

use cilc_abi::profile::Site;
use cilc_ir::{Block, Convention, Function, Inst, Op, Operand, Terminator, ValueId};

/// The branches, and then the calls, each in the order of the blocks. A `finally` has sites for each of its copies.
pub fn sites(function: &Function, il: &[u8]) -> Vec<Site> {
    let calls = function.insts().filter(|inst| indirect_callee(inst).is_some());
    let calls = calls.map(|inst| Site { offset: inst.at.offset.0, edges: 0 });
    function.blocks.values().filter_map(|block| branch_site(block, il)).chain(calls).collect()
}

/// See [`cilc_abi::profile::CountedFunction::counters`].
pub fn counter_bytes(sites: &[Site]) -> usize {
    size_of::<u64>() + sites.iter().map(|site| site.size()).sum::<usize>()
}

/// The branches that the importer makes of other instructions differ from one instantiation to the next.
pub fn branch_site(block: &Block, il: &[u8]) -> Option<Site> {
    let (offset, edges) = (block.terminator_at.offset.0, counted_edges(&block.terminator) as u32);
    let is_conditional = matches!(il.get(offset as usize)?, 0x2C..=0x37 | 0x39..=0x45);
    (edges != 0 && is_conditional).then_some(Site { offset, edges })
}

/// A branch counts true and then false; a switch its cases and then its default.
pub fn counted_edges(terminator: &Terminator) -> usize {
    match terminator {
        Terminator::Branch { .. } => 2,
        Terminator::Switch { targets, .. } => targets.len() + 1,
        _ => 0,
    }
}

pub fn indirect_callee(inst: &Inst) -> Option<ValueId> {
    let Op::Call(call) = &inst.op else { return None };
    match call.callee {
        Operand::Value(code) if call.signature.convention == Convention::Managed => Some(code),
        _ => None,
    }
}
