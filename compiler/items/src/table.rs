//! Gives each item one symbol.

use cilc_ir::{PrimaryMap, SecondaryMap, SymbolId};
use cilc_types::{AssemblyId, MethodId, TypeId, TypeSystem};
use rustc_hash::FxHashMap;

use crate::{Code, DataItem, Item, Selector};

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
        use {Code::*, DataItem::*};
        let (ty, arguments) = match self.items[symbol] {
            Item::Code(Method(method) | Filter(method, _) | Unboxing(method) | StaticDelegate(method))
            | Item::Code(NativeEntry(method) | DynamicDispatch(method) | RuntimeEntry(method) | VirtualCall(method))
            | Item::Data(ImportCell(method) | MethodHandle(method))
            | Item::Selector(Selector::Method(method)) => (types.method_owner(method), types.method_args(method)),
            Item::Code(UnwrappedTest(ty) | OpenDelegate(ty) | Multicast(ty) | Initializer(ty) | Invoker(ty))
            | Item::Code(DefaultConstructor(ty) | DelegateEntry(ty) | NativeDelegate(ty))
            | Item::Data(Type(ty) | TypeObject(ty) | Frozen(ty, _) | InitializationState(ty))
            | Item::Data(Catch(crate::Catch::Class(ty))) => (ty, &[][..]),
            Item::Code(ThreadStatic(field)) | Item::Data(Static(field) | FieldHandle(field)) => (field.owner, &[][..]),
            Item::Code(UnmanagedCall(ty, assembly)) => {
                visit(assembly);
                (ty, &[][..])
            }
            Item::Data(Assembly(assembly)) => return visit(assembly),
            Item::Data(Catch(crate::Catch::Filter(filter))) => return self.visit_collectible(types, filter, visit),
            Item::Code(NativeEntryFilter | NativeCall(_))
            | Item::Data(Literal(_) | Catch(crate::Catch::Everything) | TypeTable(_) | ArrayTemplate { .. })
            | Item::Data(Program | OpenProgram | Literals)
            | Item::Selector(Selector::MulticastInvoker)
            | Item::External(_)
            | Item::ExternalThreadLocal(_) => return,
        };
        arguments.iter().chain([&ty]).for_each(|&ty| types.visit_collectible(ty, visit));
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
