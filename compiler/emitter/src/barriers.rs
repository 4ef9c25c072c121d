//! Drops the write barrier of a store into a new object, of a value that is older than it.
//!
//! That value is in the frame while the object is made and until the store. So a collection that makes the object old
//! makes the value old too.

use cilc_ir::{Function, Op, Operand, SecondaryMap, ValueId};

#[derive(Clone, Copy, Default)]
struct Definition {
    /// In reverse postorder. Of two definitions that dominate one use, the earlier dominates the later.
    rank: u32,
    /// That of the new object which the value points into.
    object: Option<u32>,
}

pub fn drop_needless(function: &mut Function) {
    if !function.insts().any(|inst| matches!(inst.op, Op::NewObject { .. })) {
        return;
    }
    let (mut definitions, mut rank) = (SecondaryMap::<ValueId, Definition>::new(), 0);
    for id in function.reverse_postorder() {
        let block = &mut function.blocks[id];
        rank += 1;
        block.params.iter().for_each(|&param| definitions[param].rank = rank);
        for inst in &mut block.insts {
            rank += 1;
            let object = match inst.op {
                Op::NewObject { .. } => Some(rank),
                Op::Offset { base: Operand::Value(base), in_bounds: true, .. } => definitions[base].object,
                Op::Store { address: Operand::Value(address), value: Operand::Value(value), ref mut access } => {
                    access.reference &= definitions[address].object.is_none_or(|made| made < definitions[value].rank);
                    None
                }
                _ => None,
            };
            inst.results.iter().for_each(|&result| definitions[result] = Definition { rank, object });
        }
    }
}
