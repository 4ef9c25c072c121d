//! Keeps the code of a [canonical](cilc_types::TypeSystem::canonical_form) method right for all its instantiations.
//!
//! They differ only in the symbols that mention a canonical class. What would fold for one of them is either left to
//! run time, or ends the import.

use cilc_ir::Operand;
use cilc_items::{DataItem, Item};
use cilc_types::TypeId;

use super::Emitter;
use crate::error::{Problem, Result};

impl Emitter<'_> {
    /// For code that has to know exactly which types these are.
    pub fn require_exact(&self, types: &[TypeId]) -> Result<()> {
        if types.iter().any(|&ty| self.types.is_canonical(ty)) { Err(Problem::NotShareable) } else { Ok(()) }
    }

    /// Whether two different symbols are the same one in some instantiation.
    pub(super) fn may_coincide(&self, a: Operand, b: Operand) -> bool {
        let (Operand::Symbol(a), Operand::Symbol(b)) = (a, b) else { return false };
        match (self.cx.item(a), self.cx.item(b)) {
            _ if a == b => false,
            (Item::Data(DataItem::TypeObject(a)), Item::Data(DataItem::TypeObject(b))) => self.types.may_be_same(a, b),
            _ => self.cx.is_canonical(a) || self.cx.is_canonical(b),
        }
    }
}
