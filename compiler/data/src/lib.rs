//! The data of a program, in the formats of `cilc_abi`. The compiler emits it, and an open program makes more of it as
//! it runs, so nothing here knows what else a program holds: that is asked of its [`Surroundings`].
//!
//! - `descriptors` and `records` describe types, and `items` lays out the other data that code can name.
//! - `directory` is how an open program finds what was compiled.
//! - `root_list` and `generated` are how it tells the next build what was not.

mod descriptors;
pub mod directory;
pub mod generated;
mod items;
mod records;
pub mod root_list;
mod writer;

use cilc_abi::types::TYPE_DESC_TAG;
use cilc_import::Context;
use cilc_ir::{Data, EntityRef, Storage, SymbolId};
use cilc_items::{DataItem, Item};
use cilc_types::{TypeId, TypeKind, TypeSystem};
use rustc_hash::FxHashMap;

pub use crate::descriptors::{Shape, is_dynamic_implementation, is_dynamically_castable, type_flags};
pub use crate::items::reference_offsets;
pub use crate::records::{compared_fields, element_type, overrides_equality};
pub use crate::writer::{Address, Writer};

/// What the data depends on besides the type system.
pub trait Surroundings {
    /// The symbol of an item that the program has. It has every type and assembly that a descriptor refers to.
    fn symbol(&self, item: Item) -> Option<SymbolId>;
    /// One of [`cilc_abi::types::origin`].
    fn origin(&self, ty: TypeId) -> u16;
    /// Whether there can be instances.
    fn is_constructed(&self, ty: TypeId) -> bool;
    /// The dispatch table of a type, by position.
    fn dispatch_entries(&self, ty: TypeId) -> &[(u32, SymbolId)];
    /// The interfaces that the method table lists.
    fn listed_interfaces(&self, ty: TypeId) -> Vec<TypeId>;
    /// Whether type records point to their default constructors.
    fn records_constructors(&self) -> bool;
    /// Whether the program can have code that is freed.
    fn can_unload(&self) -> bool;
}

/// Data that only other data refers to.
pub enum Extra {
    Text(String),
    Auxiliary(TypeId),
    Record(TypeId),
    /// With the name of its symbol.
    Other(String),
}

pub struct DataWriter<'w> {
    cx: &'w Context<'w>,
    types: &'w TypeSystem,
    surroundings: &'w dyn Surroundings,
    /// Their ids count up from `first_extra`.
    extras: Vec<(Extra, Data)>,
    first_extra: SymbolId,
    texts: FxHashMap<String, Address>,
}

impl<'w> DataWriter<'w> {
    pub fn new(cx: &'w Context<'w>, surroundings: &'w dyn Surroundings, first_extra: SymbolId) -> Self {
        DataWriter { cx, types: cx.types, surroundings, extras: Vec::new(), first_extra, texts: FxHashMap::default() }
    }

    pub fn into_extras(self) -> Vec<(Extra, Data)> {
        self.extras
    }

    pub fn address(&self, item: impl Into<Item>) -> Option<Address> {
        self.surroundings.symbol(item.into()).map(|symbol| Address(symbol, 0))
    }

    /// The handle of a type that has a descriptor.
    pub fn handle(&self, ty: TypeId) -> Address {
        let Address(symbol, _) = self.address(DataItem::Type(ty)).expect("what descriptors refer to has descriptors");
        Address(symbol, handle_tag(self.types, ty))
    }

    /// The id that the next extra symbol will have.
    fn next_extra(&self) -> SymbolId {
        SymbolId::new(self.first_extra.index() + self.extras.len())
    }

    pub fn extra(&mut self, extra: Extra, data: Data) -> Address {
        let address = Address(self.next_extra(), 0);
        self.extras.push((extra, data));
        address
    }

    /// Text that ends with a zero byte, shared by all who need it.
    fn text(&mut self, text: &str) -> Address {
        if let Some(&address) = self.texts.get(text) {
            return address;
        }
        let mut writer = Writer::new(Storage::Constant, 0);
        writer.append_text(text);
        let address = self.extra(Extra::Text(text.to_owned()), Data { align: 1, ..writer.finish() });
        self.texts.insert(text.to_owned(), address);
        address
    }
}

pub fn has_method_table(types: &TypeSystem, ty: TypeId) -> bool {
    matches!(types.kind(ty), TypeKind::Primitive(_) | TypeKind::Named(..) | TypeKind::Vector(_) | TypeKind::Array(..))
}

/// What a type's handle adds to the address of its descriptor.
pub fn handle_tag(types: &TypeSystem, ty: TypeId) -> u32 {
    if has_method_table(types, ty) { 0 } else { TYPE_DESC_TAG }
}
