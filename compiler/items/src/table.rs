//! Gives each item one symbol.

use cilc_ir::{PrimaryMap, SecondaryMap, SymbolId};
use cilc_types::{MethodId, TypeId};
use rustc_hash::FxHashMap;

use crate::{Code, DataItem, Item};

#[derive(Default)]
pub struct SymbolTable {
    items: PrimaryMap<SymbolId, Item>,
    /// Methods and types are most of all items, and are found without hashing.
    methods: SecondaryMap<MethodId, Option<SymbolId>>,
    types: SecondaryMap<TypeId, Option<SymbolId>>,
    others: FxHashMap<Item, SymbolId>,
}

impl SymbolTable {
    pub fn intern(&mut self, item: Item) -> SymbolId {
        match item {
            Item::Code(Code::Method(method)) => *self.methods[method].get_or_insert_with(|| self.items.push(item)),
            Item::Data(DataItem::Type(ty)) => *self.types[ty].get_or_insert_with(|| self.items.push(item)),
            _ => *self.others.entry(item).or_insert_with_key(|item| self.items.push(item.clone())),
        }
    }

    pub fn find(&self, item: &Item) -> Option<SymbolId> {
        match *item {
            Item::Code(Code::Method(method)) => self.methods[method],
            Item::Data(DataItem::Type(ty)) => self.types[ty],
            _ => self.others.get(item).copied(),
        }
    }

    pub fn get(&self, symbol: SymbolId) -> &Item {
        &self.items[symbol]
    }

    pub fn count(&self) -> usize {
        self.items.len()
    }
}
