//! What is counted in a function: its entry, the edges of its branches and switches, and its indirect calls, all in the
//! order of its blocks.

use cilc_ir::{Convention, EntityRef, Function, Inst, Op, Operand, Terminator, ValueId};

pub struct Shape {
    /// Of the control flow alone, so that the counts outlive an edit that leaves it as it was.
    pub hash: u64,
    pub counters: usize,
    /// The callee of each indirect call.
    pub callees: Vec<ValueId>,
}

impl Shape {
    pub fn of(function: &Function) -> Shape {
        let mut shape = Shape { hash: 0, counters: 1, callees: Vec::new() };
        let mut words = Vec::new();
        for block in function.blocks.values() {
            shape.callees.extend(block.insts.iter().filter_map(indirect_callee));
            shape.counters += counted_edges(&block.terminator);
            words.extend([shape.callees.len(), shape.counters]);
            block.terminator.for_each_successor(&mut |next| words.push(next.index()));
        }
        let bytes: Vec<u8> = words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect();
        Shape { hash: xxhash_rust::xxh64::xxh64(&bytes, 0), ..shape }
    }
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
