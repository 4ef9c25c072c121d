//! Allocations, boxes and write barriers.

use cilc_abi::heap::{ALLOCATE_ARRAY, ALLOCATE_OBJECT};
use cilc_metadata::Instruction;
use cilc_types::TypeId;

use super::{Notes, Site};
use crate::machine::{Inst, Target};
use crate::model::NoteKind;

/// The starts of the names of the runtime's managed helpers that return a new object.
const ALLOCATING_HELPERS: [&str; 4] = ["Helpers.Allocate", "Helpers.Box", "Helpers.New", "Helpers.Construct"];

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
                self.add_found(kind, inst.origin, Some(block), what + &self.in_loop(block));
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
        let name = match inst.callee() {
            Some(&Target::Symbol(callee)) => self.names.of(callee),
            Some(&Target::Foreign(name)) => name.to_owned(),
            _ => return false,
        };
        // A string's constructor makes the string itself.
        let makes_string = || {
            let made = self.site_of(inst.origin).and_then(|site| self.allocated_by(&site));
            made == Some((NoteKind::Allocation, TypeId::STRING))
        };
        [ALLOCATE_OBJECT, ALLOCATE_ARRAY].contains(&name.as_str())
            || ALLOCATING_HELPERS.iter().any(|helper| name.starts_with(helper))
            || makes_string()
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
