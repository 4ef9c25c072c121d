//! Escape analysis across calls: an object that is dead when its function returns moves to that function's frame.
//!
//! `summary` lists what a function does with each pointer, and `tracker` follows one object through those lists, into
//! callees and through the objects that hold it. The collector scans stacks conservatively, and passes over a reference
//! that is outside the heap, so such an object needs only `clearing` once it is dead.
//!
//! The objects that are never passed to a call have gone before this, in `scalars`.

mod clearing;
mod summary;
mod tracker;

use cilc_abi::object::LENGTH_OFFSET;
use cilc_ir::inspection::{Decision, Escape, Remark};
use cilc_ir::{
    Access, BlockHeat, BlockId, Builder, ControlFlow, Function, Heat, Inst, Op, Operand, Region, Slot, SlotId, Tier,
    ValueId,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::summary::Summary;
use self::tracker::{Fate, Tracker};
use crate::facts::Facts;
use crate::inline::{Caller, locate};
use crate::sources::Sources;

const MAX_OBJECT_BYTES: u64 = 256;
/// Bounds what objects add to a frame.
pub const MAX_FRAME_BYTES: u32 = 512;
/// The same where deep recursion multiplies it.
const MAX_RECURSIVE_FRAME_BYTES: u32 = 128;

/// An allocation that moves to the frame.
struct Moved {
    object: ValueId,
    size: u32,
    /// The values and slots that may lead to it.
    names: FxHashSet<Operand>,
}

/// The size of what an operation allocates, if that is small enough for a frame.
pub fn size_in_frame(op: &Op) -> Option<u32> {
    let size = match *op {
        Op::NewObject { size, .. } => size.into(),
        Op::NewArray { length, element_size, header_size, .. } => {
            u64::from(header_size) + length.as_unsigned()? * u64::from(element_size)
        }
        _ => return None,
    };
    (size <= MAX_OBJECT_BYTES).then(|| size.next_multiple_of(8) as u32)
}

/// Does in a slot what an allocation does in the heap.
pub fn initialize_in_frame(builder: &mut Builder, allocation: &Op, slot: SlotId) {
    let (Op::NewObject { method_table, .. } | Op::NewArray { method_table, .. }) = *allocation else {
        unreachable!("it allocates")
    };
    builder.zero(Operand::Slot(slot), builder.function.slots[slot].size);
    builder.store(Operand::Slot(slot), method_table, Access::ANY);
    if let Op::NewArray { length, .. } = *allocation {
        let address = builder.field(Operand::Slot(slot), LENGTH_OFFSET);
        builder.store(address, length, Access::ANY);
    }
}

/// Gives a remark on each allocation that stays.
pub fn move_to_frame(function: &mut Function, facts: &Facts, caller: Caller) -> Vec<Remark> {
    let allocates = |inst: &&Inst| matches!(inst.op, Op::NewObject { .. } | Op::NewArray { .. });
    if !function.insts().any(|inst| allocates(&inst)) {
        return Vec::new();
    }
    let (blocks, summary) = (BlockHeat::of(function), Summary::of(function));
    let mut room = if caller.is_recursive { MAX_RECURSIVE_FRAME_BYTES } else { MAX_FRAME_BYTES };
    let (mut moved, mut remarks) = (Vec::new(), Vec::new());
    let liveness = std::cell::LazyCell::new(|| Definitions::of(function));
    let mut order = blocks.order.clone();
    order.sort_by_key(|&id| std::cmp::Reverse(blocks.heat[id]));
    for (id, inst) in
        order.iter().flat_map(|&id| function.blocks[id].insts.iter().filter(allocates).map(move |inst| (id, inst)))
    {
        let (object, here) = (inst.results[0], locate(caller.symbol, function, inst.at));
        let is_seldom = function.tier == Tier::Cold || blocks.heat[id] < Heat::Rare;
        let size = size_in_frame(&inst.op).filter(|&size| size <= room);
        let (escape, place) = match size {
            _ if is_seldom => (Escape::NoGain, here),
            None => (Escape::TooLarge, here),
            Some(size) => match Tracker::follow(facts, (caller.symbol, function, &summary), object) {
                Fate::Escapes(escape, place) => (escape, place),
                Fate::Local(names) if blocks.may_repeat[id] && liveness.any_is_live_at(&names, id, object) => {
                    (Escape::OutlivesIteration, here)
                }
                Fate::Local(names) => {
                    room -= size;
                    moved.push(Moved { object, size, names });
                    continue;
                }
            },
        };
        remarks.push(Remark { position: here, decision: Decision::Escapes { escape, place } });
    }
    drop(liveness);
    if !moved.is_empty() {
        rewrite(function, &moved, &blocks);
    }
    remarks
}

fn rewrite(function: &mut Function, moved: &[Moved], blocks: &BlockHeat) {
    // A header in the frame is stored like any other value, so its loads can no longer be taken for constant.
    let sources = Sources::of(function);
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Op::Load(address, access) = &mut inst.op
            && access.region.is_fixed()
            && moved.iter().any(|each| each.names.contains(&sources.address(*address).root))
        {
            access.region = Region::Any;
        }
    }
    let mut slots = FxHashMap::default();
    for Moved { object, size, names } in moved {
        let slot = function.slots.push(Slot { size: *size, align: 8, scalar: None, variable: None, retention: None });
        clearing::clear_when_dead(function, &sources, blocks, names, slot);
        slots.insert(*object, slot);
    }
    function.expand(|builder, _, inst| {
        let &slot = slots.get(inst.results.first()?)?;
        initialize_in_frame(builder, &inst.op, slot);
        Some([Operand::Slot(slot)][..].into())
    });
}

/// Where each value is defined.
struct Definitions {
    flow: ControlFlow,
    /// The block, and the position in it. A parameter has position zero, and instructions count from one.
    places: cilc_ir::SecondaryMap<ValueId, Option<(BlockId, usize)>>,
}

impl Definitions {
    fn of(function: &Function) -> Definitions {
        let mut places = cilc_ir::SecondaryMap::new();
        for (id, block) in &function.blocks {
            block.params.iter().for_each(|&param| places[param] = Some((id, 0)));
            for (inst, position) in block.insts.iter().zip(1..) {
                inst.results.iter().for_each(|&result| places[result] = Some((id, position)));
            }
        }
        Definitions { flow: ControlFlow::of(function), places }
    }

    /// One slot serves every iteration of a loop, so nothing may lead to the last object when the next is made. A value
    /// can be live only where its definition dominates, and a slot anywhere.
    fn any_is_live_at(&self, names: &FxHashSet<Operand>, block: BlockId, object: ValueId) -> bool {
        names.iter().any(|name| match name.as_value().and_then(|value| self.places[value]) {
            Some(place) if place.0 == block => Some(place) < self.places[object],
            Some((defined_in, _)) => self.flow.dominates(defined_in, block),
            None => true,
        })
    }
}
