//! Allocations, boxes and write barriers.

use cilc_abi::heap::{ALLOCATE_ARRAY, ALLOCATE_OBJECT};
use cilc_ir::inspection::{Decision, Escape, MethodOffset};
use cilc_metadata::Instruction;
use cilc_types::TypeId;

use super::{Notes, Site};
use crate::machine::{Inst, Target};
use crate::model::NoteKind;

impl Notes<'_> {
    pub(super) fn on_heap(&mut self) {
        // The inline sequence ends in a call for when it runs out of room, so every allocation has a call.
        for (block, inst) in self.all_insts() {
            if self.allocates(inst) {
                let mut origins = (1..=inst.origin.len()).rev().map(|depth| &inst.origin[..depth]);
                let (kind, what) = match origins.find_map(|origin| self.allocated_by(&self.site_of(origin)?)) {
                    Some((NoteKind::Box, ty)) => {
                        (NoteKind::Box, format!("boxes a value of type {}", self.type_name(ty)))
                    }
                    Some((kind, ty)) => (kind, format!("allocates a new {}", self.type_name(ty))),
                    None => (NoteKind::Allocation, "allocates an object".to_owned()),
                };
                self.add_found(
                    kind,
                    inst.origin,
                    Some(block),
                    what + &self.in_loop(block) + &self.escape_at(inst.origin).unwrap_or_default(),
                );
            }
        }
        for origin in &self.report.write_barriers {
            let text = "write barrier: a reference is stored where the collector must be told of it";
            self.add_found(NoteKind::WriteBarrier, origin, None, text.to_owned());
        }
        for (at, site) in self.own_sites() {
            let Some((kind, ty)) = self.allocated_by(&site).filter(|_| site.constrained.is_none()) else { continue };
            if !self.may_hold(&[NoteKind::Allocation, NoteKind::Box], at) && self.is_live(at) {
                let what = if kind == NoteKind::Box { "the box for" } else { "the new" };
                let text = format!("{what} {} needs no heap allocation", self.type_name(ty));
                self.add(NoteKind::Removed, Some(at), text);
            }
        }
    }

    fn allocates(&self, inst: &Inst) -> bool {
        let is_allocator = match inst.callee() {
            Some(&Target::Symbol(callee)) if let Some(helper) = self.names.helper(callee) => helper.allocates(),
            Some(&Target::Symbol(callee)) => [ALLOCATE_OBJECT, ALLOCATE_ARRAY].contains(&&*self.names.of(callee)),
            Some(&Target::Foreign(name)) => [ALLOCATE_OBJECT, ALLOCATE_ARRAY].contains(&name),
            _ => return false,
        };
        // A string's constructor makes the string itself.
        let makes_string = || {
            let made = self.site_of(inst.origin).and_then(|site| self.allocated_by(&site));
            made == Some((NoteKind::Allocation, TypeId::STRING))
        };
        is_allocator || makes_string()
    }

    /// Says where the object of an allocation escapes, as the end of a sentence.
    fn escape_at(&self, origin: &[MethodOffset]) -> Option<String> {
        let (escape, place) = self.decisions_at(origin).find_map(|decision| match *decision {
            Decision::Escapes { escape, place } => Some((escape, place)),
            _ => None,
        })?;
        let how = match escape {
            Escape::TooLarge => return Some(": its size is too large for the stack, or not a constant".to_owned()),
            Escape::OutlivesIteration => return Some(": it may outlive the iteration that makes it".to_owned()),
            Escape::TooFar => return Some(": it is passed too far to be followed".to_owned()),
            Escape::NoGain => return None,
            Escape::Stored => "is stored in the heap",
            Escape::Returned => "is returned",
            Escape::PassedToUnknown => "is passed to code that is not known",
            Escape::AddressTaken => "has its address used as a number",
            Escape::Merged => "has to be told from other objects",
        };
        let line = place.at.filter(|_| place.function == self.report.symbol).and_then(|at| self.listed.line_at(at.0));
        Some(match line {
            Some(line) => format!(": it {how} at line {line}"),
            None if place.function == self.report.symbol => format!(": it {how}"),
            None => format!(": it {how} in {}", self.names.of(place.function)),
        })
    }

    /// What an instruction puts on the heap, if nothing is optimised.
    fn allocated_by(&self, site: &Site) -> Option<(NoteKind, TypeId)> {
        let types = self.types;
        let resolve = |token| types.resolve_type(site.context, token).ok();
        let boxed = |ty| types.is_value_type(ty).then_some((NoteKind::Box, ty));
        match site.instruction {
            Instruction::NewObject(_) => {
                let class = types.method_owner(self.method_of(site)?);
                (!types.is_value_type(class)).then_some((NoteKind::Allocation, class))
            }
            Instruction::NewArray(element) => Some((NoteKind::Allocation, types.vector_of(resolve(element)?))),
            Instruction::Box(ty) => boxed(resolve(ty)?),
            _ => boxed(site.constrained?),
        }
    }
}
