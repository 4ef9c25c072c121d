//! What follows when a program uses an object as a type that it does not have.
//!
//! The region of an access comes from the type that the code believes the object to have, so two accesses to one byte
//! can be in different regions if either goes through such a view. `emit::views` finds the views that a function makes.
//! A view can be passed to any other function, so its regions must stop being distinct in the whole program.

use cilc_abi::object::STRING_DATA_OFFSET;
use cilc_ir::Region;
use cilc_types::{FieldId, TypeId};
use rustc_hash::FxHashSet;

use crate::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// The framework uses an object as this class. Its own class may differ, but has the same fields.
    SameLayout(TypeId),
    /// The program uses any object as this type, or as one of the references in this struct.
    As(TypeId),
    /// The program uses any object as a type that is not known.
    AsAnything,
    /// The runtime reaches this field of an object by its offset, through a byref.
    ByOffset(FieldId),
}

/// The regions that views make overlap others.
#[derive(Clone, Default)]
pub struct Overlaps {
    everything: bool,
    /// Fields are told apart by their offset alone.
    fields_end: u32,
    elements: FxHashSet<Region>,
    visited: FxHashSet<TypeId>,
}

/// A class that holds ever larger instantiations of itself would lead to no end of types.
const MAX_VISITED_TYPES: usize = 10_000;

impl Overlaps {
    pub fn add(&mut self, cx: &Context, view: View) {
        match view {
            View::SameLayout(_) | View::ByOffset(_) => {}
            View::As(ty) => self.add_type(cx, ty),
            View::AsAnything => self.everything = true,
        }
    }

    /// The types that a reference may be declared as without being one. `None` if that may be any.
    pub fn viewed_types(&self) -> Option<impl Iterator<Item = TypeId>> {
        (!self.everything).then(|| self.visited.iter().copied())
    }

    pub fn includes(&self, region: Region) -> bool {
        match region {
            Region::Field(offset) => self.everything || offset < self.fields_end,
            Region::Element(_) | Region::StructElement => self.everything || self.elements.contains(&region),
            Region::Any | Region::Static | Region::TypeWord | Region::Length | Region::Constant => false,
        }
    }

    /// What is read from a view is a view too: an element, a field, or the result of a generic interface's method.
    fn add_type(&mut self, cx: &Context, ty: TypeId) {
        let types = cx.types;
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop().filter(|_| !self.everything) {
            if !self.visited.insert(ty) {
                continue;
            }
            self.everything |= self.visited.len() > MAX_VISITED_TYPES;
            pending.extend(types.type_args(ty));
            if let Some(element) = types.element_type(ty) {
                self.elements
                    .extend(cx.repr(element).ok().filter(|_| types.is_array(ty)).map(|repr| repr.element_region()));
                pending.push(element);
                continue;
            }
            for field in types.ancestors(ty).flat_map(|owner| types.instance_fields(owner)) {
                pending.extend(types.field_type(field).ok());
            }
            if ty == TypeId::STRING {
                self.fields_end = self.fields_end.max(STRING_DATA_OFFSET + 1);
            } else if types.is_reference_type(ty) && !types.is_interface(ty) && ty != TypeId::OBJECT {
                self.fields_end = self.fields_end.max(types.object_layout(ty).map_or(0, |layout| layout.size));
            }
        }
    }
}
