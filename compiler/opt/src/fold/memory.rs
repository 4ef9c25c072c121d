//! Forwards a store or a load to a later load of the same place.
//!
//! What is known follows only edges into blocks that have no other, so it never goes round a loop. A loop that waits
//! for another thread therefore keeps its loads.

use cilc_ir::{Function, Inst, Op, Operand, Region, Ty};

use crate::sources::{Source, Sources};

const MAX_PLACES: usize = 16;

#[derive(Clone, Default)]
pub struct Memory {
    /// The oldest first.
    known: Vec<(Place, Operand)>,
}

#[derive(Clone, Copy)]
struct Place {
    base: Operand,
    offset: i64,
    ty: Ty,
    region: Region,
}

impl Memory {
    pub fn value_at(&self, address: Operand, ty: Ty, sources: &Sources) -> Option<Operand> {
        let wanted = Place::new(address, ty, Region::Any, sources);
        let is_it = |place: &Place| (place.base, place.offset, place.ty) == (wanted.base, wanted.offset, ty);
        self.known.iter().find(|(place, _)| is_it(place)).map(|&(_, value)| value)
    }

    pub fn update(&mut self, inst: &Inst, function: &Function, sources: &Sources) {
        match inst.op {
            Op::Load(_, access) if access.region.is_fixed() => {}
            Op::Load(address, access) if !access.volatile => {
                let result = inst.results[0];
                self.add(Place::new(address, function.values[result], access.region, sources), Operand::Value(result));
            }
            // Only loads and stores name a scalar slot, and promotion sees to those.
            Op::Store { address: Operand::Slot(slot), .. } if function.slots[slot].scalar.is_some() => {
                self.known.retain(|(place, _)| place.base != Operand::Slot(slot))
            }
            Op::Store { address, value, access } if !access.volatile => {
                let written = Place::new(address, function.type_of(value), access.region, sources);
                self.known.retain(|(place, _)| !place.may_overlap(&written, sources));
                self.add(written, value);
            }
            Op::Check { .. } | Op::Assume(_) | Op::NewArray { .. } => {}
            ref op if op.is_removable() => {}
            _ => self.known.clear(),
        }
    }

    fn add(&mut self, place: Place, value: Operand) {
        if self.known.len() == MAX_PLACES {
            self.known.remove(0);
        }
        self.known.push((place, value));
    }
}

impl Place {
    fn new(address: Operand, ty: Ty, region: Region, sources: &Sources) -> Place {
        match sources.get(address) {
            Source::Offset { base, bytes: Some(offset), .. } => Place { base, offset, ty, region },
            _ => Place { base: address, offset: 0, ty, region },
        }
    }

    fn may_overlap(&self, other: &Place, sources: &Sources) -> bool {
        if self.base == other.base {
            let distance = other.offset.wrapping_sub(self.offset);
            return -i64::from(other.ty.size()) < distance && distance < self.ty.size().into();
        }
        let are_apart = sources.is_identified(self.base) && sources.is_identified(other.base);
        !are_apart && (self.region == other.region || [self.region, other.region].contains(&Region::Any))
    }
}
