//! Fills in the dispatch tables that [`LateEntry`] describes.
//!
//! Selectors get their offsets by colouring, as those of the build do, but one call at a time. A selector takes the first
//! entry that is free in the class that first answers it. If a later class has that entry in use, the selector moves to
//! one that is free in all its classes. Readers take no lock, so nothing that one may have seen is changed or freed.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use cilc_abi::open::LateEntry;
use cilc_abi::types::{AuxiliaryData, MethodTable};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

const ENTRY_SIZE: usize = size_of::<LateEntry>();
const LEAST_ENTRIES: usize = 8;

/// That of a method table which is in use. Only compiled code makes one, by passing it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ClassAddress(usize);

/// The same for a selector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct SelectorAddress(usize);

#[derive(Default)]
pub struct LateTables {
    /// The last is the class's table, and the others are those that it has outgrown.
    tables: FxHashMap<ClassAddress, SmallVec<[Box<[LateEntry]>; 1]>>,
    classes: FxHashMap<SelectorAddress, SmallVec<[ClassAddress; 2]>>,
}

impl ClassAddress {
    pub fn get(self) -> usize {
        self.0
    }

    pub fn method_table(&self) -> &MethodTable {
        // SAFETY: by the contract of the type.
        unsafe { &*(self.0 as *const MethodTable) }
    }

    fn late_table(&self) -> &AtomicPtr<LateEntry> {
        let auxiliary = self.method_table().auxiliary as *mut AuxiliaryData;
        // SAFETY: every method table has such data, and this word is only ever changed here.
        unsafe { AtomicPtr::from_ptr((&raw mut (*auxiliary).late_table).cast()) }
    }

    /// What lowered code does inline.
    #[inline(always)]
    pub fn code_for(self, selector: SelectorAddress) -> Option<usize> {
        let (table, offset) = (self.late_table().load(Acquire), selector.offset().load(Acquire));
        // SAFETY: a table lasts as long as its class, and starts with its size.
        let entry = unsafe { (offset < table.as_ref()?.selector.load(Relaxed)).then(|| &*table.byte_add(offset))? };
        (entry.selector.load(Acquire) == selector.0).then(|| entry.code.load(Relaxed))
    }
}

impl SelectorAddress {
    pub fn get(self) -> usize {
        self.0
    }

    fn offset(&self) -> &AtomicUsize {
        // SAFETY: a selector is a writable word, which is only ever changed here.
        unsafe { AtomicUsize::from_ptr(self.0 as *mut usize) }
    }

    fn position(self) -> usize {
        self.offset().load(Relaxed) / ENTRY_SIZE
    }
}

impl LateTables {
    /// The class must not have an entry for the selector yet.
    pub fn add(&mut self, class: ClassAddress, selector: SelectorAddress, code: usize) {
        let mut position = selector.position();
        if position == 0 || !self.is_free(class, position) {
            let others = self.classes.get(&selector).cloned().unwrap_or_default();
            let suits = |position| others.iter().chain([&class]).all(|&class| self.is_free(class, position));
            position = (1..).find(|&position| suits(position)).expect("all beyond the tables is free");
            for other in others {
                self.set(other, position, selector, other.code_for(selector).expect("it was added"));
            }
        }
        self.set(class, position, selector, code);
        selector.offset().store(position * ENTRY_SIZE, Release);
        self.classes.entry(selector).or_default().push(class);
    }

    /// Drops the classes and selectors at these addresses, which nothing uses any more.
    pub fn unload(&mut self, dead: &FxHashSet<usize>) {
        for &address in dead {
            let table = self.tables.remove(&ClassAddress(address)).and_then(|mut tables| tables.pop());
            for entry in table.iter().flatten().skip(1) {
                let classes = self.classes.get_mut(&SelectorAddress(entry.selector.load(Relaxed)));
                classes.into_iter().for_each(|classes| classes.retain(|class| class.0 != address));
            }
            let classes = self.classes.remove(&SelectorAddress(address)).into_iter().flatten();
            for entry in classes.filter_map(|class| self.tables.get(&class)).flatten().flatten() {
                if entry.selector.compare_exchange(address, 0, Relaxed, Relaxed).is_ok() {
                    entry.code.store(0, Relaxed);
                }
            }
        }
    }

    fn table(&self, class: ClassAddress) -> &[LateEntry] {
        self.tables.get(&class).and_then(|tables| tables.last()).map_or(&[], |table| table)
    }

    fn is_free(&self, class: ClassAddress, position: usize) -> bool {
        self.table(class).get(position).is_none_or(|entry| entry.selector.load(Relaxed) == 0)
    }

    fn set(&mut self, class: ClassAddress, position: usize, selector: SelectorAddress, code: usize) {
        if position >= self.table(class).len() {
            self.grow(class, (position + 1).max(LEAST_ENTRIES).next_power_of_two());
        }
        let entry = &self.table(class)[position];
        entry.code.store(code, Relaxed);
        entry.selector.store(selector.0, Release);
    }

    /// Leaves behind the entries of selectors that have moved on.
    fn grow(&mut self, class: ClassAddress, length: usize) {
        let table: Box<[LateEntry]> = std::iter::repeat_with(LateEntry::default).take(length).collect();
        table[0].selector.store(length * ENTRY_SIZE, Relaxed);
        for (position, entry) in self.table(class).iter().enumerate().skip(1) {
            let selector = SelectorAddress(entry.selector.load(Relaxed));
            if selector.0 != 0 && selector.position() == position {
                table[position].selector.store(selector.0, Relaxed);
                table[position].code.store(entry.code.load(Relaxed), Relaxed);
            }
        }
        self.tables.entry(class).or_default().push(table);
        class.late_table().store(self.table(class).as_ptr().cast_mut(), Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_class() -> ClassAddress {
        let auxiliary = Box::leak(Box::new([0_usize; size_of::<AuxiliaryData>() / 8]));
        let table = Box::leak(Box::new([0_usize; size_of::<MethodTable>() / 8]));
        table[std::mem::offset_of!(MethodTable, auxiliary) / 8] = auxiliary.as_mut_ptr() as usize;
        ClassAddress(table.as_ptr() as usize)
    }

    fn new_selector() -> SelectorAddress {
        SelectorAddress(Box::into_raw(Box::new(0_usize)) as usize)
    }

    #[test]
    fn answers_survive_moves_growth_and_the_unloading_of_others() {
        let (mut tables, mut model) = (LateTables::default(), FxHashMap::default());
        let (mut classes, mut selectors) = ([(); 12].map(|()| new_class()), [(); 40].map(|()| new_selector()));
        let mut random = fastrand::Rng::with_seed(1);
        for step in 1..2000 {
            let (class, selector) = (&mut classes[random.usize(..12)], &mut selectors[random.usize(..40)]);
            if step % 20 == 0 {
                tables.unload(&[class.0, selector.0].into_iter().collect());
                model.retain(|&(c, s), _| c != *class && s != *selector);
                // The selector's address serves again.
                selector.offset().store(0, Relaxed);
                *class = new_class();
            } else if *model.entry((*class, *selector)).or_insert(step) == step {
                tables.add(*class, *selector, step);
            }
            for pair in classes.iter().flat_map(|&class| selectors.map(|selector| (class, selector))) {
                assert_eq!(pair.0.code_for(pair.1), model.get(&pair).copied());
            }
        }
    }
}
