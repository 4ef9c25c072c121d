//! Gives each item one symbol.

use cilc_ir::{PrimaryMap, SecondaryMap, SymbolId};
use cilc_types::{AssemblyId, MethodId, TypeId, TypeSystem};
use rustc_hash::FxHashMap;

use crate::{Catch, Code, DataItem, Item};

#[derive(Default)]
pub struct SymbolTable {
    items: PrimaryMap<SymbolId, Item>,
    /// Methods and types are most of all items, and are found without hashing.
    methods: SecondaryMap<MethodId, Option<SymbolId>>,
    types: SecondaryMap<TypeId, Option<SymbolId>>,
    others: FxHashMap<Item, SymbolId>,
    vacant: Vec<SymbolId>,
}

impl SymbolTable {
    pub fn intern(&mut self, item: Item) -> SymbolId {
        let mut add = |item| match self.vacant.pop() {
            Some(symbol) => {
                self.items[symbol] = item;
                symbol
            }
            None => self.items.push(item),
        };
        match item {
            Item::Code(Code::Method(method)) => *self.methods[method].get_or_insert_with(|| add(item)),
            Item::Data(DataItem::Type(ty)) => *self.types[ty].get_or_insert_with(|| add(item)),
            _ => *self.others.entry(item).or_insert_with_key(|item| add(item.clone())),
        }
    }

    /// The symbol will serve another item.
    pub fn remove(&mut self, symbol: SymbolId) {
        match std::mem::replace(&mut self.items[symbol], DataItem::Program.into()) {
            Item::Code(Code::Method(method)) => self.methods[method] = None,
            Item::Data(DataItem::Type(ty)) => self.types[ty] = None,
            item => _ = self.others.remove(&item),
        }
        self.vacant.push(symbol);
    }

    /// Visits the assemblies that an item cannot outlast. Those that are not collectible may be left out.
    pub fn visit_collectible(&self, types: &TypeSystem, symbol: SymbolId, visit: &mut dyn FnMut(AssemblyId)) {
        match self.items[symbol] {
            Item::Code(Code::UnmanagedCall(_, assembly)) | Item::Data(DataItem::Assembly(assembly)) => visit(assembly),
            Item::Data(DataItem::Catch(Catch::Filter(filter))) => self.visit_collectible(types, filter, visit),
            _ => {}
        }
        self.items[symbol].types(types).for_each(|ty| types.visit_collectible(ty, visit));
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
