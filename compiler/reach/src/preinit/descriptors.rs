//! Answers reads of type descriptors, which have not been laid out yet. Only the fields that depend on the type alone,
//! and not on the rest of the program, have a value.

use std::mem::offset_of;

use cilc_abi::types::{AuxiliaryData, MethodTable, TYPE_DESC_TAG, TypeRecord};
use cilc_data::{Shape, element_type, has_method_table, type_flags};
use cilc_eval::Fault;
use cilc_items::{DataItem, Item};
use cilc_types::TypeId;

use super::memory::{Base, Word};
use super::sandbox::Sandbox;
use super::{Refusal, Result};

const FLAGS: usize = offset_of!(MethodTable, flags);
const BASE_SIZE: usize = offset_of!(MethodTable, base_size);
const PARENT: usize = offset_of!(MethodTable, parent);
const AUXILIARY: usize = offset_of!(MethodTable, auxiliary);
const RECORD: usize = offset_of!(MethodTable, record);
const ELEMENT: usize = offset_of!(MethodTable, element);
const RUNTIME_TYPE: usize = offset_of!(AuxiliaryData, runtime_type);
const ATTRIBUTES: usize = offset_of!(TypeRecord, attributes);
const ELEMENT_TYPE: usize = offset_of!(TypeRecord, element_type);
const VALUE_SIZE: usize = offset_of!(TypeRecord, value_size);

impl Sandbox<'_> {
    pub fn handle(&self, ty: TypeId) -> Word {
        let tag = if has_method_table(self.cx.types, ty) { 0 } else { TYPE_DESC_TAG };
        self.address_of(DataItem::Type(ty)).offset(tag.into())
    }

    pub fn type_of_handle(&self, handle: Word) -> Result<TypeId> {
        Ok(self.described_type(handle).ok_or(Fault::Undefined)?)
    }

    fn described_type(&self, address: Word) -> Option<TypeId> {
        let Base::Symbol(symbol) = address.base? else { return None };
        if let Item::Data(DataItem::Type(ty)) = self.cx.item(symbol) { Some(ty) } else { None }
    }

    /// `None` if the address is not in a descriptor.
    pub fn load_from_descriptor(&self, address: Word, size: u32) -> Option<Result<Word>> {
        let at = address.bits as usize;
        let (ty, value) = match address.base? {
            Base::Auxiliary(ty) => {
                (ty, ((at, size) == (RUNTIME_TYPE, 8)).then(|| self.address_of(DataItem::TypeObject(ty))))
            }
            Base::Record(ty) => (ty, self.record_field(ty, at, size).map(|number| Word::number(number.into()))),
            _ => self.described_type(address).map(|ty| (ty, self.method_table_field(ty, at, size)))?,
        };
        let refusal = || Refusal::Reads(format!("the runtime's description of {}", self.cx.types.type_display(ty)));
        Some(value.ok_or_else(refusal))
    }

    fn method_table_field(&self, ty: TypeId, at: usize, size: u32) -> Option<Word> {
        let types = self.cx.types;
        let shape = || Shape::of(types, ty).unwrap_or_default();
        let flags = || u64::from(type_flags(types, ty, &shape(), !types.is_open(ty)));
        Some(match (at, size) {
            _ if !has_method_table(types, ty) => return None,
            (FLAGS, 4) => Word::number(flags()),
            (FLAGS, 2) => Word::number(flags() & u64::from(u16::MAX)),
            (BASE_SIZE, 4) => Word::number(shape().base_size.into()),
            (PARENT, 8) => types.base(ty).map_or(Word::ZERO, |base| self.handle(base)),
            (AUXILIARY, 8) => Word::address(Base::Auxiliary(ty)),
            (RECORD, 8) if !types.is_array(ty) => Word::address(Base::Record(ty)),
            (ELEMENT, 8) => self.handle(types.element_type(ty)?),
            _ => return None,
        })
    }

    fn record_field(&self, ty: TypeId, at: usize, size: u32) -> Option<u32> {
        let types = self.cx.types;
        match (at, size) {
            (ATTRIBUTES, 4) => Some(types.type_flags(ty)),
            (ELEMENT_TYPE, 1) => Some(element_type(types, ty).into()),
            (VALUE_SIZE, 4) if types.is_value_type(ty) && !types.is_open(ty) => Some(types.layout(ty).ok()?.size),
            _ => None,
        }
    }
}
