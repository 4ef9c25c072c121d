//! Which static fields an assembly may store to outside its static constructors.

use std::cell::RefCell;

use cilc_metadata::{Instruction, MethodDefRow, Token};
use cilc_types::{AssemblyId, FieldId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

/// Fields are told apart by name alone, which errs on the safe side and needs no generic context.
#[derive(Default)]
pub struct Reassigned {
    names: RefCell<FxHashMap<AssemblyId, FxHashSet<&'static str>>>,
}

impl Reassigned {
    pub fn may_include(&self, types: &TypeSystem, field: FieldId) -> bool {
        let assembly = types.type_assembly(field.owner);
        let mut names = self.names.borrow_mut();
        names.entry(assembly).or_insert_with(|| scan(types, assembly)).contains(types.field_name(field))
    }
}

fn scan(types: &TypeSystem, assembly: AssemblyId) -> FxHashSet<&'static str> {
    let (image, metadata) = (types.image(assembly), types.metadata(assembly));
    let name = |token: Token| match metadata.row(token) {
        Some(field) => Some(metadata.field(field).name),
        None => metadata.row(token).map(|reference| metadata.member_ref(reference).name),
    };
    let methods = metadata.rows::<MethodDefRow>().filter(|&method| metadata.method_def(method).name != ".cctor");
    methods
        .filter_map(|method| cilc_metadata::decode(image.method_body(method).ok()??.code).ok())
        .flatten()
        .filter_map(|(_, instruction)| match instruction {
            Instruction::StoreStatic(token) | Instruction::LoadStaticAddress(token) => name(token),
            _ => None,
        })
        .collect()
}
