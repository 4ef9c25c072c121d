//! What a collectible load context or dynamic assembly owns, for `Arena.cs`.
//!
//! An item belongs to the newest arena whose assemblies it mentions, and that arena keeps the others alive. All of an
//! arena's code and data have its managed object for their [keeper](cilc_abi::heap::KEEPER_GRANULE), so the collector
//! decides when it is dead.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use cilc_abi::heap::KeptSlot;
use cilc_ir::SymbolId;
use cilc_metadata::Image;
use cilc_types::{AssemblyId, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::memory::{self, Owner, Pool};
use super::{Vm, with};
use crate::failure::Out;

/// They count up from one, and are never used again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ArenaId(usize);

#[derive(Default)]
pub struct Arenas {
    live: FxHashMap<ArenaId, Arena>,
    of_assembly: FxHashMap<AssemblyId, ArenaId>,
    /// Those that an assembly which is not collectible refers to.
    pinned: FxHashSet<ArenaId>,
    count: usize,
}

pub struct Arena {
    pub keeper: usize,
    pub memory: Pool,
    /// The head of its list of [`KeptSlot`]s.
    slots: Box<AtomicUsize>,
    dependencies: FxHashSet<ArenaId>,
}

impl Arena {
    /// Has the collector trace the reference at this address, which lies in the arena.
    pub fn add_slot(&mut self, address: usize) {
        let slot = self.memory.store(KeptSlot { address, next: self.slots.load(Relaxed) });
        self.slots.store(slot as usize, Release);
    }
}

impl Arenas {
    pub fn get(&mut self, id: ArenaId) -> &mut Arena {
        self.live.get_mut(&id).expect("an arena is freed with all that names it")
    }

    /// `None` stands for the rest of the program.
    fn depend(&mut self, dependent: Option<ArenaId>, on: ArenaId) {
        let keeper = self.get(on).keeper;
        match dependent {
            None if self.pinned.insert(on) => memory::keep_alive(keeper),
            Some(dependent) if dependent != on && self.get(dependent).dependencies.insert(on) => {
                let arena = self.get(dependent);
                let word = arena.memory.store(keeper);
                arena.add_slot(word as usize);
            }
            _ => {}
        }
    }
}

impl Vm {
    /// Adds an assembly that was loaded or is being built. An id of zero stands for no arena.
    pub fn add_assembly(&self, image: Image, arena: ArenaId) -> Result<AssemblyId> {
        let assembly = self.types.add_unlisted_assembly(image, arena != ArenaId::NONE)?;
        self.arenas.borrow_mut().of_assembly.extend((arena != ArenaId::NONE).then_some((assembly, arena)));
        Ok(assembly)
    }

    /// Keeps what an assembly's references are bound to alive for as long as it is.
    pub fn keep_references(&self, assembly: AssemblyId) {
        let arenas = &mut *self.arenas.borrow_mut();
        let dependent = arenas.of_assembly.get(&assembly).copied();
        for target in self.types.bound_references(assembly) {
            if let Some(&arena) = arenas.of_assembly.get(&target) {
                arenas.depend(dependent, arena);
            }
        }
    }

    /// The arena for something that is made of these items, if any of them is collectible.
    pub fn arena_for(&self, symbols: &[SymbolId]) -> Option<ArenaId> {
        let arenas = &mut *self.arenas.borrow_mut();
        let mut mentioned = SmallVec::<[ArenaId; 4]>::new();
        for &symbol in symbols.iter().filter(|_| !arenas.live.is_empty()) {
            self.cx.visit_collectible(symbol, &mut |assembly| {
                mentioned.extend(arenas.of_assembly.get(&assembly).copied())
            });
        }
        let newest = mentioned.iter().copied().max()?;
        mentioned.into_iter().for_each(|other| arenas.depend(Some(newest), other));
        Some(newest)
    }

    pub fn keeper_of(&self, symbol: SymbolId) -> Option<usize> {
        self.arena_for(&[symbol]).map(|arena| self.arenas.borrow_mut().get(arena).keeper)
    }

    /// Zeroed words that last as long as an item does, which must be collectible.
    pub fn allocate_beside(&self, symbol: SymbolId, size: usize) -> usize {
        let arena = self.arena_for(&[symbol]).expect("only what is in an arena has a keeper");
        self.arenas.borrow_mut().get(arena).memory.allocate(size, 2 * size_of::<usize>())
    }

    fn free_arenas(&self, dead: &[ArenaId]) {
        let arenas = &mut *self.arenas.borrow_mut();
        let assemblies = arenas.of_assembly.extract_if(|_, arena| dead.contains(arena)).map(|(assembly, _)| assembly);
        let unloaded = self.types.unloaded_with(assemblies.collect());
        let symbols = self.cx.unload(&unloaded);
        self.compiler.unload(&symbols);
        let addresses = self.links.borrow_mut().unload(&symbols);
        self.late_tables.borrow_mut().unload(&addresses);
        self.directory.borrow_mut().unload(&unloaded);
        // SAFETY: the collector has found that nothing leads to these arenas, and every cache has just been emptied of
        // them. An arena that refers to one of them is dead too.
        unsafe { self.types.unload(&unloaded) };
        dead.iter().for_each(|arena| _ = arenas.live.remove(arena));
    }
}

impl ArenaId {
    pub const NONE: ArenaId = ArenaId(0);
}

/// `slots` is for the keeper's handle.
#[unsafe(no_mangle)]
extern "C" fn cilc_arena_new(keeper: usize, slots: Out<usize>) -> ArenaId {
    with(|vm| {
        let arenas = &mut *vm.arenas.borrow_mut();
        let (memory, (head, dependencies)) = (Pool::new(Owner::Keeper(keeper)), Default::default());
        let arena = Arena { keeper, memory, slots: head, dependencies };
        slots.write(arena.slots.as_ptr() as usize);
        arenas.count += 1;
        arenas.live.insert(ArenaId(arenas.count), arena);
        ArenaId(arenas.count)
    })
}

/// `handle` is that of a collectible type, method or field.
#[unsafe(no_mangle)]
extern "C" fn cilc_arena_allocate(handle: usize, size: usize) -> usize {
    let address = handle & !(cilc_abi::types::TYPE_DESC_TAG as usize);
    with(|vm| vm.allocate_beside(vm.cx.symbol(vm.item_at(address).expect("it is a handle")), size))
}

/// # Safety
/// There are that many ids, of arenas whose keepers are dead.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_arenas_free(start: *const ArenaId, count: usize) {
    // SAFETY: by the contract.
    let dead = unsafe { std::slice::from_raw_parts(start, count) };
    with(|vm| vm.free_arenas(dead));
}
