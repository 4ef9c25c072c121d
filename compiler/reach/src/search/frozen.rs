//! Follows what static constructors made at compile time: from each field that is used, so that the others cost nothing.

use cilc_ir::Data;
use cilc_types::{FieldId, TypeId};

use super::Search;
use crate::Result;
use crate::reached::{Node, Reason};

impl Search<'_> {
    pub(super) fn visit_static(&mut self, node: Node, field: FieldId) {
        if let Some(data) = self.cx.frozen_field(field) {
            self.follow_pointers(node, &data);
        }
    }

    pub(super) fn visit_frozen_object(&mut self, node: Node, holder: TypeId, index: u32) {
        let frozen = self.cx.frozen_objects(holder);
        let object = &frozen.objects[index as usize];
        self.reach(Node::Constructed(object.ty), Reason::new(node, "is a"));
        self.follow_pointers(node, &object.data);
        self.note_frozen_state(object);
        frozen.views.iter().for_each(|&view| self.add_view(view));
    }

    pub(super) fn visit_lambda(&mut self, node: Node, cache: FieldId) -> Result<()> {
        self.reach(Node::Constructed(self.cx.types.field_type(cache)?), Reason::new(node, "is a"));
        for pointer in self.cx.lambda(cache).iter().flat_map(|data| &data.pointers) {
            self.reach(Node::Symbol(pointer.target), Reason::new(node, "uses"));
        }
        Ok(())
    }

    fn follow_pointers(&mut self, node: Node, data: &Data) {
        for pointer in &data.pointers {
            self.reach(Node::Symbol(pointer.target), Reason::new(node, "refers to"));
        }
    }
}
