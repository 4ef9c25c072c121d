//! What is known of the whole program while one function is being optimised.

use cilc_ir::{ClassSet, Hierarchy, Operand, OtherInstances, Program, Region, Storage, SymbolId, Ty};
use rustc_hash::FxHashMap;

pub struct Facts<'p> {
    /// Without its functions.
    pub program: &'p Program,
    /// The classes of the reference that a function returns.
    pub results: FxHashMap<SymbolId, ClassSet>,
    /// A type test may hand the object to a method of its own.
    pub has_dynamic_casts: bool,
}

impl<'p> Facts<'p> {
    pub fn new(program: &'p Program, results: FxHashMap<SymbolId, ClassSet>) -> Facts<'p> {
        let has_dynamic_casts =
            program.hierarchy.type_tests.values().any(|test| test.others == OtherInstances::Dynamic);
        Facts { program, results, has_dynamic_casts }
    }

    pub fn hierarchy(&self) -> &Hierarchy {
        &self.program.hierarchy
    }

    /// What a load from the program's data gives, if that never changes.
    pub fn constant_at(&self, symbol: SymbolId, offset: i64, ty: Ty, region: Region) -> Option<Operand> {
        let data = self.program.data(symbol)?;
        let value = data.read(offset.try_into().ok()?, ty)?;
        // A delegate never changes a target or code that it has.
        let is_delegate =
            || class_of_data(self.program, symbol).is_some_and(|it| self.hierarchy().delegates.contains_key(&it));
        let is_fixed = data.storage == Storage::Constant || region.is_fixed();
        (is_fixed || value.as_symbol().is_some() && region != Region::Static && is_delegate()).then_some(value)
    }
}

/// The class of an object that is data of the program.
pub fn class_of_data(program: &Program, object: SymbolId) -> Option<SymbolId> {
    let class = program.data(object)?.read(0, Ty::Ptr)?.as_symbol()?;
    program.hierarchy.classes.contains_key(&class).then_some(class)
}
