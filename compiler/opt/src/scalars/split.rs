//! Scalar replacement of aggregates: gives each part of a struct's slot a scalar slot of its own.
//!
//! The parts are the ranges that loads and stores touch. A copy between two slots gives each the parts of the other. A
//! slot stays whole if its address is used in any other way, or if two of its parts overlap.

use std::ops::Range;

use cilc_ir::{Access, Builder, Conversion, Function, Op, Operand, Operands, SecondaryMap, SlotId, Ty};
use smallvec::SmallVec;

use crate::sources::{Address, Sources};

const MAX_PARTS: usize = 32;
/// A copy to memory that is not split becomes a store per part, where it would have been a few of vectors.
const MAX_COPIED_PARTS: usize = 8;
/// In bytes. A copy may need parts for what nothing else touches, but with many it is better left whole.
const MAX_UNTOUCHED_BYTES: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
struct Part {
    offset: u32,
    ty: Ty,
}

/// Some bytes of a slot.
#[derive(Clone)]
struct Extent {
    slot: SlotId,
    bytes: Range<u32>,
}

/// The parts of each slot, by rising offset. `None` for a slot that stays whole.
struct Plan<'a> {
    function: &'a Function,
    sources: &'a Sources,
    parts: SecondaryMap<SlotId, Option<Vec<Part>>>,
    has_changed: bool,
}

/// Says whether any slot was split.
pub fn run(function: &mut Function) -> bool {
    if function.slots.values().all(|slot| slot.scalar.is_some()) {
        return false;
    }
    let sources = Sources::of(function);
    let parts = Plan::new(function, &sources).complete();
    if parts.values().all(Option::is_none) {
        return false;
    }
    let mut homes = SecondaryMap::<SlotId, Option<Vec<(Part, SlotId)>>>::new();
    for (slot, parts) in parts.iter() {
        let home = |&part: &Part| (part, function.slots.push(cilc_ir::Slot::scalar(part.ty)));
        homes[slot] = parts.as_ref().map(|parts| parts.iter().map(home).collect());
    }
    let rewriter = Rewriter { sources: &sources, homes };
    function.expand(|builder, _, inst| {
        let loaded = inst.results.first().map(|&result| builder.function.values[result]);
        rewriter.rewrite(builder, &inst.op, loaded)
    });
    true
}

impl Part {
    fn bytes(self) -> Range<u32> {
        self.offset..self.offset + self.ty.size()
    }
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}

impl<'a> Plan<'a> {
    fn new(function: &'a Function, sources: &'a Sources) -> Plan<'a> {
        let mut parts = SecondaryMap::new();
        function.slots.iter().for_each(|(id, slot)| parts[id] = slot.scalar.is_none().then(Vec::new));
        Plan { function, sources, parts, has_changed: false }
    }

    fn complete(mut self) -> SecondaryMap<SlotId, Option<Vec<Part>>> {
        let (mut copies, mut cleared) = (Vec::new(), Vec::new());
        let function = self.function;
        for block in function.blocks.values() {
            for inst in &block.insts {
                match inst.op {
                    Op::Load(address, access) if !access.volatile => {
                        self.touch(address, function.values[inst.results[0]])
                    }
                    Op::Store { address, value, access } if !access.volatile => {
                        self.touch(address, function.type_of(value));
                        self.expose(value);
                    }
                    Op::Offset { index: Operand::Const(..), .. } => {}
                    Op::Copy { to, from, size: Operand::Const(_, size), .. } => {
                        copies.push((self.extent(to, size), self.extent(from, size)))
                    }
                    Op::Fill { to, byte: Operand::Const(_, 0), size: Operand::Const(_, size) } => {
                        cleared.extend(self.extent(to, size))
                    }
                    ref other => other.for_each_operand(&mut |&operand| self.expose(operand)),
                }
            }
            block.terminator.for_each_operand(&mut |&operand| self.expose(operand));
        }
        copies.retain(|(to, from)| to.is_some() || from.is_some());
        loop {
            self.has_changed = false;
            copies
                .iter()
                .filter_map(|(to, from)| to.as_ref().zip(from.as_ref()))
                .for_each(|(to, from)| self.share(to, from));
            if !self.has_changed {
                let ends = copies.iter().flat_map(|(to, from)| [to, from]).flatten();
                ends.chain(&cleared).for_each(|extent| self.require_whole_parts(extent));
                for (to, from) in &copies {
                    let leaves = to.as_ref().is_none_or(|to| self.parts[to.slot].is_none());
                    from.iter().filter(|_| leaves).for_each(|from| self.cover(from));
                }
            }
            if !self.has_changed {
                return self.parts;
            }
        }
    }

    /// `None` if the bytes are not in a slot, or may not be, and then that slot stays whole.
    fn extent(&mut self, address: Operand, size: u64) -> Option<Extent> {
        let Address { root: Operand::Slot(slot), offset } = self.sources.address(address) else { return None };
        let bytes = || {
            let start = u32::try_from(offset?).ok()?;
            let end = start.checked_add(size.try_into().ok()?)?;
            (end <= self.function.slots[slot].size).then_some(start..end)
        };
        let extent = bytes().map(|bytes| Extent { slot, bytes });
        if extent.is_none() {
            self.keep_whole(slot);
        }
        extent
    }

    fn touch(&mut self, address: Operand, ty: Ty) {
        if let Some(extent) = self.extent(address, ty.size().into()) {
            self.add(extent.slot, Part { offset: extent.bytes.start, ty });
        }
    }

    fn expose(&mut self, operand: Operand) {
        if let Operand::Slot(slot) = self.sources.address(operand).root {
            self.keep_whole(slot);
        }
    }

    fn keep_whole(&mut self, slot: SlotId) {
        self.has_changed |= self.parts[slot].take().is_some();
    }

    fn add(&mut self, slot: SlotId, new: Part) {
        let Some(parts) = &mut self.parts[slot] else { return };
        let (index, has_room) = (parts.partition_point(|part| part.bytes().end <= new.offset), parts.len() < MAX_PARTS);
        match parts.get_mut(index).filter(|part| overlap(&part.bytes(), &new.bytes())) {
            // A pointer that passed through an integer could no longer be followed.
            Some(part) if part.bytes() == new.bytes() && new.ty == Ty::Ptr && part.ty != Ty::Ptr => part.ty = Ty::Ptr,
            Some(part) if part.bytes() == new.bytes() => return,
            None if has_room => parts.insert(index, new),
            _ => return self.keep_whole(slot),
        }
        self.has_changed = true;
    }

    fn parts_in(&self, extent: &Extent) -> SmallVec<[Part; 8]> {
        self.parts[extent.slot].iter().flatten().copied().filter(|part| overlap(&part.bytes(), &extent.bytes)).collect()
    }

    fn require_whole_parts(&mut self, extent: &Extent) {
        let sticks_out = |part: &Part| part.offset < extent.bytes.start || part.bytes().end > extent.bytes.end;
        if self.parts_in(extent).iter().any(sticks_out) {
            self.keep_whole(extent.slot);
        }
    }

    fn share(&mut self, a: &Extent, b: &Extent) {
        for (from, to) in [(a, b), (b, a)] {
            self.require_whole_parts(from);
            for part in self.parts_in(from) {
                self.add(to.slot, Part { offset: part.offset - from.bytes.start + to.bytes.start, ..part });
            }
        }
    }

    /// Gives every byte a part, since a copy takes them all elsewhere.
    fn cover(&mut self, extent: &Extent) {
        let parts = self.parts_in(extent);
        let touched: u32 = parts.iter().map(|part| part.ty.size()).sum();
        if parts.len() > MAX_COPIED_PARTS || touched + MAX_UNTOUCHED_BYTES < extent.bytes.len() as u32 {
            return self.keep_whole(extent.slot);
        }
        let mut offset = extent.bytes.start;
        for taken in parts.iter().map(|part| part.bytes()).chain(std::iter::once(extent.bytes.end..extent.bytes.end)) {
            while offset < taken.start {
                let fits = |ty: &Ty| offset.is_multiple_of(ty.size()) && offset + ty.size() <= taken.start;
                let ty = [Ty::I64, Ty::I32, Ty::I16].into_iter().find(fits).unwrap_or(Ty::I8);
                self.add(extent.slot, Part { offset, ty });
                offset += ty.size();
            }
            offset = taken.end;
        }
    }
}

struct Rewriter<'a> {
    sources: &'a Sources,
    /// The new slot of each part.
    homes: SecondaryMap<SlotId, Option<Vec<(Part, SlotId)>>>,
}

/// Parts, with their offsets from some address.
type Homes = SmallVec<[(Part, SlotId); 4]>;

impl Rewriter<'_> {
    /// `None` if the bytes are in memory that is not split.
    fn homes_at(&self, address: Operand, size: u32) -> Option<Homes> {
        let Address { root: Operand::Slot(slot), offset } = self.sources.address(address) else { return None };
        let (homes, start) = (self.homes[slot].as_ref()?, offset? as u32);
        let inside = homes.iter().filter(|(part, _)| (start..start + size).contains(&part.offset));
        Some(inside.map(|&(part, home)| (Part { offset: part.offset - start, ..part }, home)).collect())
    }

    fn rewrite(&self, builder: &mut Builder, op: &Op, loaded: Option<Ty>) -> Option<Operands> {
        match *op {
            Op::Load(address, _) => {
                let (part, home) = self.homes_at(address, 1)?[0];
                let value = builder.load(part.ty, Operand::Slot(home), Access::ANY);
                return Some([builder.convert(Conversion::Reinterpret, value, loaded?)][..].into());
            }
            Op::Store { address, value, .. } => store(builder, self.homes_at(address, 1)?[0], value),
            Op::Fill { to, size, .. } => {
                for (part, home) in self.homes_at(to, size.as_unsigned()? as u32)? {
                    store(builder, (part, home), Operand::Const(part.ty, 0));
                }
            }
            Op::Copy { to, from, size, .. } => self.copy(builder, to, from, size.as_unsigned()? as u32)?,
            _ => return None,
        }
        Some(Operands::new())
    }

    /// All loads come before all stores, as the two ranges may overlap.
    fn copy(&self, builder: &mut Builder, to: Operand, from: Operand, size: u32) -> Option<()> {
        let (targets, origins) = (self.homes_at(to, size), self.homes_at(from, size));
        let parts = targets.as_ref().or(origins.as_ref())?;
        // Other threads may write to the original, and the copy must have one value all the same.
        let shared = !matches!(self.sources.address(from).root, Operand::Slot(_));
        let mut load = |index: usize, part: Part| match &origins {
            Some(origins) => builder.load(origins[index].0.ty, Operand::Slot(origins[index].1), Access::ANY),
            None => {
                let address = builder.field(from, part.offset);
                builder.load(part.ty, address, Access { shared, ..Access::ANY })
            }
        };
        let values: Vec<_> = parts.iter().enumerate().map(|(index, &(part, _))| load(index, part)).collect();
        for (&(part, home), value) in parts.iter().zip(values) {
            if targets.is_some() {
                store(builder, (part, home), value);
            } else {
                let address = builder.field(to, part.offset);
                builder.store(address, value, Access::ANY);
            }
        }
        Some(())
    }
}

fn store(builder: &mut Builder, (part, home): (Part, SlotId), value: Operand) {
    let value = builder.convert(Conversion::Reinterpret, value, part.ty);
    builder.store(Operand::Slot(home), value, Access::ANY);
}
