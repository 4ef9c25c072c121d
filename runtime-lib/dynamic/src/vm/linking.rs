//! Gives every item one address: the compiled one if the directory has it, else one that is made now. So all code
//! agrees on the identity of types, statics and methods.

use std::ffi::CString;
use std::hash::BuildHasher;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use cilc_abi::open::DISPATCH;
use cilc_abi::types::{AuxiliaryData, MethodTable, TYPE_DESC_TAG, TypeDesc, origin};
use cilc_data::directory::NameId;
use cilc_data::{DataWriter, Surroundings, Writer, handle_tag, has_method_table, reference_offsets};
use cilc_emitter::Linked;
use cilc_ir::{Data, EntityRef, Pointer, SecondaryMap, Storage, SymbolId};
use cilc_items::{DataItem, Item};
use cilc_types::TypeId;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::binding::Unbound;
use super::{ArenaId, Vm, give_up, memory};
use crate::{code, dispatch, literals, program};

/// The ids of the data that only other data refers to lie beyond those of any item.
const FIRST_EXTRA: usize = 1 << 31;

#[derive(Default)]
pub struct Links {
    /// Zero for a symbol that has none yet.
    addresses: SecondaryMap<SymbolId, usize>,
    symbols: FxHashMap<usize, SymbolId>,
    /// The directory's names by their addresses, once one has been asked about.
    compiled: HashTable<NameId>,
    /// The pointers of data that has just been placed. Types refer to each other in chains too long to recurse on.
    unfinished: Vec<Unfinished>,
}

#[derive(Clone, Copy)]
struct Unfinished {
    holder: SymbolId,
    field: usize,
    target: SymbolId,
    addend: i32,
}

impl Links {
    /// Gives the addresses that the symbols had.
    pub fn unload(&mut self, symbols: &FxHashSet<SymbolId>) -> FxHashSet<usize> {
        self.unfinished.retain(|pointer| !symbols.contains(&pointer.holder));
        let addresses = symbols.iter().map(|&symbol| std::mem::take(&mut self.addresses[symbol]));
        addresses.filter(|address| self.symbols.remove(address).is_some()).collect()
    }
}

impl Unfinished {
    fn fill(self, target: usize) {
        // SAFETY: the data has room for its pointers, and no other thread has its address yet.
        unsafe { (self.field as *mut usize).write(target.wrapping_add_signed(self.addend as isize)) };
    }
}

impl Vm {
    pub fn address(&self, item: impl Into<Item>) -> usize {
        self.address_of(self.cx.symbol(item))
    }

    pub fn resolve(&self, symbol: SymbolId) -> Linked {
        unsafe extern "C" {
            fn cilc_find_filter_frames() -> *mut usize;
        }
        match self.cx.item(symbol) {
            Item::ExternalThreadLocal(_) => Linked::FilterFrames(cilc_find_filter_frames as *const () as usize),
            _ if self.cx.is_canonical(symbol) => Linked::Later,
            _ => Linked::Address(self.address_of(symbol)),
        }
    }

    /// Whether code that is compiled now may name this symbol of the runtime or the C library.
    pub fn can_link(&self, name: &Rc<str>) -> bool {
        self.compiled_address(&Item::External(name.clone())).or_else(|| external(name)).is_some()
    }

    pub fn handle(&self, ty: TypeId) -> usize {
        self.address(DataItem::Type(ty)) + handle_tag(self.types, ty) as usize
    }

    pub fn type_of(&self, handle: usize) -> TypeId {
        self.find_type(handle).unwrap_or_else(|| panic!("{handle:#x} is not a type handle"))
    }

    pub fn find_type(&self, handle: usize) -> Option<TypeId> {
        let item = self.item_at(handle & !(TYPE_DESC_TAG as usize))?;
        if let Item::Data(DataItem::Type(ty)) = item { Some(ty) } else { None }
    }

    /// What has this address, if it has a name in the directory or was made at run time.
    pub fn item_at(&self, address: usize) -> Option<Item> {
        if let Some(&symbol) = self.links.borrow().symbols.get(&address) {
            return Some(self.cx.item(symbol));
        }
        let item = self.directory.borrow().item(self.compiled_name(address)?).ok()?;
        self.link(self.cx.symbol(item.clone()), address);
        Some(item)
    }

    fn compiled_name(&self, address: usize) -> Option<NameId> {
        let (compiled, addresses) = (&mut self.links.borrow_mut().compiled, program::addresses());
        if compiled.is_empty() {
            let hash = |name: &NameId| FxBuildHasher.hash_one(addresses[name.index()]);
            let placed = || (0..addresses.len()).filter(|&index| addresses[index] != 0).map(NameId::new);
            compiled.reserve(placed().count(), hash);
            placed().for_each(|name| _ = compiled.insert_unique(hash(&name), name, hash));
        }
        compiled.find(FxBuildHasher.hash_one(address), |name| addresses[name.index()] == address).copied()
    }

    pub fn compiled_address(&self, item: &Item) -> Option<usize> {
        let name = self.directory.borrow_mut().find(item)?;
        Some(program::addresses()[name.index()]).filter(|&address| address != 0)
    }

    fn link(&self, symbol: SymbolId, address: usize) {
        let mut links = self.links.borrow_mut();
        links.addresses[symbol] = address;
        links.symbols.insert(address, symbol);
    }

    pub fn address_of(&self, symbol: SymbolId) -> usize {
        let address = self.place(symbol);
        self.finish_data();
        address
    }

    /// The address of a symbol, whose data may be unfinished.
    fn place(&self, symbol: SymbolId) -> usize {
        let known = self.links.borrow().addresses[symbol];
        if known != 0 {
            return known;
        }
        let item = self.cx.item(symbol);
        let address = self.compiled_address(&item).unwrap_or_else(|| match item {
            Item::Code(_) => {
                self.keeper_of(symbol).inspect(|&keeper| self.compiler.adopt(symbol, keeper));
                self.compiler.entry(symbol)
            }
            Item::Data(DataItem::Program) => std::ptr::from_ref(program::record()) as usize,
            Item::Data(DataItem::Literals) => program::literals().as_ptr() as usize,
            Item::Data(DataItem::Literal(ref text)) => literals::find_or_add(text, || self.finished_data(symbol)),
            Item::Data(DataItem::TypeObject(ty)) => self.type_object(symbol, ty),
            Item::Data(_) => self.new_data(symbol),
            Item::Selector(_) => self.place_data(self.arena_for(&[symbol]), &Writer::identity().finish()),
            Item::External(ref name) => external(name).unwrap_or_else(|| panic!("the C library has no {name}")),
            Item::ExternalThreadLocal(name) => unreachable!("{name} has no one address"),
        });
        self.link(symbol, address);
        if let (Item::Code(code), true) = (&item, self.is_training) {
            code::name_target(self, symbol, code, address);
        }
        address
    }

    fn new_data(&self, symbol: SymbolId) -> usize {
        let Item::Data(item) = self.cx.item(symbol) else { unreachable!("only data is written") };
        let mut writer = DataWriter::new(&self.cx, self, SymbolId::new(FIRST_EXTRA));
        let written = writer.write(symbol, &item).unwrap_or_else(|error| give_up(error));
        // A table of what the whole program has is one that compiled code does not read, so it starts and stays empty.
        let own = written.unwrap_or_else(|| Writer::identity().finish());
        let extras: Vec<Data> = writer.into_extras().into_iter().map(|(_, data)| data).collect();
        let arena = self.arena_for(&[symbol]);
        let address = self.place_data(arena, &own);
        let places = Vec::from_iter(extras.iter().map(|extra| self.place_data(arena, extra)));
        if let Some(arena) = arena.filter(|_| own.storage == Storage::Root) {
            for &offset in reference_offsets(self.types, &item).unwrap_or_else(|error| give_up(error)) {
                self.arenas.borrow_mut().get(arena).add_slot(address + offset as usize);
            }
        }
        let all = [(address, own)].into_iter().chain(places.iter().copied().zip(extras));
        for (start, data) in all {
            for &Pointer { offset, target, addend } in &data.pointers {
                let pointer = Unfinished { holder: symbol, field: start + offset as usize, target, addend };
                match target.index().checked_sub(FIRST_EXTRA) {
                    Some(extra) => pointer.fill(places[extra]),
                    None => self.links.borrow_mut().unfinished.push(pointer),
                }
            }
        }
        address
    }

    fn place_data(&self, arena: Option<ArenaId>, data: &Data) -> usize {
        arena.map_or_else(|| memory::place(data), |arena| self.arenas.borrow_mut().get(arena).memory.place(data))
    }

    /// For an object that other threads may see at once. It does not point to itself.
    fn finished_data(&self, symbol: SymbolId) -> usize {
        let address = self.new_data(symbol);
        self.finish_data();
        address
    }

    fn finish_data(&self) {
        let next = || self.links.borrow_mut().unfinished.pop();
        while let Some(pointer) = next() {
            pointer.fill(catch_unwind(AssertUnwindSafe(|| self.place(pointer.target))).unwrap_or_else(|payload| {
                self.links.borrow_mut().unfinished.extend(payload.is::<Unbound>().then_some(pointer));
                resume_unwind(payload)
            }));
        }
    }

    /// Managed code also makes these, with no lock, so the first that the descriptor gets is the one.
    fn type_object(&self, symbol: SymbolId, ty: TypeId) -> usize {
        let descriptor = self.address(DataItem::Type(ty));
        // SAFETY: the descriptor is finished, and the field is only ever changed atomically.
        let field = unsafe {
            AtomicUsize::from_ptr(if has_method_table(self.types, ty) {
                &raw mut (*((*(descriptor as *const MethodTable)).auxiliary as *mut AuxiliaryData)).runtime_type
            } else {
                &raw mut (*(descriptor as *mut TypeDesc)).runtime_type
            })
        };
        if field.load(Acquire) == 0 {
            field.compare_exchange(0, self.finished_data(symbol), AcqRel, Acquire).ok();
        }
        field.load(Acquire)
    }
}

impl Surroundings for Vm {
    /// Reflection asks for a type's object and constructors when it wants them.
    fn symbol(&self, item: Item) -> Option<SymbolId> {
        matches!(item, Item::Data(DataItem::Type(_) | DataItem::Assembly(_))).then(|| self.cx.symbol(item))
    }

    fn origin(&self, _: TypeId) -> u16 {
        origin::RUN_TIME
    }

    fn is_constructed(&self, _: TypeId) -> bool {
        true
    }

    fn dispatch_entries(&self, _: TypeId) -> &[(u32, SymbolId)] {
        &[]
    }

    /// Compiled code can only test for the interfaces that it has.
    fn listed_interfaces(&self, ty: TypeId) -> Vec<TypeId> {
        let is_compiled = |&interface: &TypeId| self.compiled_address(&DataItem::Type(interface).into()).is_some();
        self.types.interfaces(ty).iter().copied().filter(is_compiled).collect()
    }

    fn records_constructors(&self) -> bool {
        false
    }

    fn can_unload(&self) -> bool {
        true
    }
}

/// A function that the importer calls by name: one of the runtime's transitions, or one of the C library's.
fn external(name: &str) -> Option<usize> {
    unsafe extern "C" {
        fn cilc_enter_native();
        fn cilc_enter_throwing_native();
        fn cilc_leave_native();
        fn cilc_can_throw_from_entry();
        fn cilc_throw_from_entry();
        fn cilc_enter_managed();
        fn cilc_leave_managed();
        fn cilc_wipe_dead_stack();
        fn cilc_end_catch();
    }
    let function: unsafe extern "C" fn() = match name {
        DISPATCH => return Some(dispatch::cilc_dispatch as *const () as usize),
        "cilc_enter_native" => cilc_enter_native,
        "cilc_enter_throwing_native" => cilc_enter_throwing_native,
        "cilc_can_throw_from_entry" => cilc_can_throw_from_entry,
        "cilc_throw_from_entry" => cilc_throw_from_entry,
        "cilc_leave_native" => cilc_leave_native,
        "cilc_enter_managed" => cilc_enter_managed,
        "cilc_leave_managed" => cilc_leave_managed,
        "cilc_wipe_dead_stack" => cilc_wipe_dead_stack,
        cilc_abi::exception::END_CATCH => cilc_end_catch,
        _ => {
            let symbol = CString::new(name).expect("the importer's names are plain");
            // SAFETY: both strings end with a zero. The search takes in libc, on which libm depends.
            let address = unsafe { libc::dlsym(libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY), symbol.as_ptr()) };
            return (!address.is_null()).then_some(address as usize);
        }
    };
    Some(function as usize)
}
