//! From a name to its item. The words are the compiler's own, so only loading can fail.

use cilc_items::{DataItem, Item, Selector};
use cilc_metadata::Row;
use cilc_types::{
    AssemblyId, CallKind, FieldId, MethodDefId, MethodId, Primitive, Result, Signature, TypeDefId, TypeId, TypeSystem,
};

use super::{FIELD_ROLES, METHOD_ROLES, NameId, Stored, TYPE_ROLES, form};

pub struct Decoder<'d> {
    pub types: &'d TypeSystem,
    pub stored: &'d Stored<'d>,
}

impl Decoder<'_> {
    pub fn item(&self, name: NameId) -> Result<Item> {
        match split(&self.stored.words_of(name)) {
            (form::ROLE, role, &[subject]) => self.in_role(NameId(subject), role as usize),
            _ => self.in_role(name, 0),
        }
    }

    fn in_role(&self, name: NameId, role: usize) -> Result<Item> {
        Ok(match split(&self.stored.words_of(name)) {
            (form::METHOD, assembly, &[row, owner, ref args @ ..]) => {
                let definition = self.method_definition(assembly, row)?;
                let method: MethodId = self.types.method_with_args(self.ty(owner)?, definition, self.list(args)?);
                METHOD_ROLES[role](method)
            }
            (form::FIELD, assembly, &[row, owner]) => {
                let (owner, assembly) = (self.ty(owner)?, self.assembly(assembly)?);
                FIELD_ROLES[role](FieldId { owner, assembly, row: Row::from_number(row) })
            }
            (form::ASSEMBLY, assembly, _) => DataItem::Assembly(self.assembly(assembly)?).into(),
            (form::MULTICAST_SELECTOR, ..) => Selector::MulticastInvoker.into(),
            _ => TYPE_ROLES[role](self.ty(name.0)?),
        })
    }

    fn ty(&self, name: u32) -> Result<TypeId> {
        let types = self.types;
        Ok(match split(&self.stored.words_of(NameId(name))) {
            (form::PRIMITIVE, position, _) => TypeId::primitive(Primitive::ALL[position as usize]),
            (form::NAMED, assembly, &[row, ref args @ ..]) => {
                types.named_type(self.type_definition(assembly, row)?, self.list(args)?)?
            }
            (form::ARRAY, 0, &[element]) => types.vector_of(self.ty(element)?),
            (form::ARRAY, rank, &[element]) => types.array_of(self.ty(element)?, rank),
            (form::POINTER, 0, &[target]) => types.pointer_to(self.ty(target)?),
            (form::POINTER, _, &[target]) => types.byref_to(self.ty(target)?),
            (form::FUNCTION_POINTER, flavor, &[result, ref params @ ..]) => {
                let mut kinds = [CallKind::Managed, CallKind::VarArgs].into_iter();
                let call_kind = kinds.find(|&kind| kind as u32 == flavor >> 1).unwrap_or(CallKind::Unmanaged);
                let (params, return_type, has_this) = (self.list(params)?, self.ty(result)?, flavor & 1 != 0);
                let signature = Signature { call_kind, has_this, params, return_type, suppresses_gc_transition: false };
                types.function_pointer(signature)
            }
            (form::TYPE_PARAMETER, assembly, &[row, position]) => {
                types.type_args(types.open_type(self.type_definition(assembly, row)?)?)[position as usize]
            }
            (form::METHOD_PARAMETER, assembly, &[row, position]) => {
                types.method_args(types.open_method(self.method_definition(assembly, row)?)?)[position as usize]
            }
            _ => unreachable!("the parts of a name are types"),
        })
    }

    fn list(&self, names: &[u32]) -> Result<&'static [TypeId]> {
        Ok(self.types.type_list(&names.iter().map(|&name| self.ty(name)).collect::<Result<Vec<_>>>()?))
    }

    fn type_definition(&self, assembly: u32, row: u32) -> Result<TypeDefId> {
        Ok(TypeDefId { assembly: self.assembly(assembly)?, row: Row::from_number(row) })
    }

    fn method_definition(&self, assembly: u32, row: u32) -> Result<MethodDefId> {
        Ok(MethodDefId { assembly: self.assembly(assembly)?, row: Row::from_number(row) })
    }

    fn assembly(&self, position: u32) -> Result<AssemblyId> {
        self.types.load_assembly(self.stored.assemblies[position as usize])
    }
}

/// The form, its operand, and the other words.
fn split(words: &[u32]) -> (u32, u32, &[u32]) {
    (words[0] & 0xff, words[0] >> 8, &words[1..])
}
