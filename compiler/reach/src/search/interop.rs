//! What interop needs of types that it only learns of at run time.

use cilc_data::is_dynamic_implementation;
use cilc_items::{DataItem, TypeTable};

use super::Search;
use super::type_facts::is_internal;
use crate::Result;
use crate::reached::{Node, Reason, Receiver};

impl Search<'_> {
    /// Runs whenever the queue is empty.
    pub(super) fn add_interop_facts(&mut self) -> Result<()> {
        let known = self.reached.types.len();
        for index in std::mem::replace(&mut self.examined_types, known)..known {
            let ty = self.reached.types[index];
            if is_dynamic_implementation(self.cx.types, ty) {
                self.add_receiver(Receiver::Type(ty))?;
            }
        }
        [TypeTable::Structures, TypeTable::Callbacks].into_iter().try_for_each(|table| self.fill_table(table))
    }

    /// A program can hand `Marshal` a type that it names in a `typeof`, or an instance of one.
    fn fill_table(&mut self, table: TypeTable) -> Result<()> {
        let cx = self.cx;
        let Some(symbol) = self.reached.symbol(cx, DataItem::TypeTable(table)) else { return Ok(()) };
        for ty in self.reached.types.clone() {
            let has_typeof = self.reached.symbol(cx, DataItem::TypeObject(ty)).is_some();
            // The framework's generic structs are too many, and could lead to ever more.
            let is_stock_generic = cx.is_platform(cx.types.type_assembly(ty)) && !cx.types.type_args(ty).is_empty();
            if (has_typeof || self.reached.is_constructed(ty))
                && !is_internal(cx, ty)
                && !is_stock_generic
                && let Some(code) = cx.type_table_entry(table, ty)?
            {
                self.need(code, Reason::new(Node::Symbol(symbol), "may marshal with"));
            }
        }
        Ok(())
    }
}
