//! The objects that static constructors made at compile time, and that the program may drop.
//!
//! They lie in the executable and are never freed, but once unreachable they must stop keeping other objects alive.
//! Stores to them may skip the write barrier, so a minor collection scans all that are alive. A full one traces them
//! like any other object.

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::object::size_of_object;
use crate::os::memory::AddressStack;

const WORD: usize = size_of::<usize>();

// The states of an object, in the low bits of its entry.
const ALIVE: usize = 0;
/// The full collection under way has found it.
const REACHED: usize = 1;
/// Its references dangle, so a stale word that points to it must not bring it back.
const DEAD: usize = 2;

#[derive(Clone, Copy, Default)]
pub struct FrozenObjects {
    start: usize,
    size: usize,
    /// The address and state of each object, by rising address.
    entries: &'static [AtomicUsize],
}

impl FrozenObjects {
    /// # Safety
    /// The range holds whole objects with only zeroes between them, and lasts for good.
    pub unsafe fn in_section(section: Range<usize>) -> FrozenObjects {
        let mut objects = AddressStack::default();
        let mut address = section.start;
        while address + WORD <= section.end {
            // SAFETY: by the contract, a word that follows an object is zero or starts the next.
            unsafe {
                if (address as *const usize).read() == 0 {
                    address += WORD;
                } else {
                    objects.push(address | ALIVE);
                    address += size_of_object(address).next_multiple_of(WORD);
                }
            }
        }
        let list = objects.as_slice();
        // SAFETY: the list is forgotten below, so it is never freed and nothing else refers to it.
        let entries = unsafe { core::slice::from_raw_parts(list.as_ptr().cast(), list.len()) };
        core::mem::forget(objects);
        FrozenObjects { start: section.start, size: section.len(), entries }
    }

    #[inline(always)]
    pub(super) fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    /// The entry of the object that an address points into.
    fn entry(&self, address: usize) -> Option<&AtomicUsize> {
        let after =
            self.contains(address).then(|| self.entries.partition_point(|entry| address_in(entry) <= address))?;
        self.entries.get(after.checked_sub(1)?)
    }

    pub(super) fn find_object(&self, address: usize) -> Option<usize> {
        self.entry(address).map(address_in)
    }

    /// Gives the object if that is news.
    pub(super) fn reach(&self, address: usize) -> Option<usize> {
        self.entry(address).filter(|entry| change_state(entry, ALIVE, REACHED)).map(address_in)
    }

    /// True of every address that is not one of these objects.
    pub(super) fn is_reached(&self, object: usize) -> bool {
        self.entry(object).is_none_or(|entry| state_of(entry) == REACHED)
    }

    pub(super) fn is_dead(&self, object: usize) -> bool {
        self.entry(object).is_some_and(|entry| state_of(entry) == DEAD)
    }

    pub(super) fn alive(&self) -> impl Iterator<Item = usize> + use<> {
        self.entries.iter().filter(|entry| state_of(entry) != DEAD).map(address_in)
    }

    pub(super) fn reached(&self) -> impl Iterator<Item = usize> + use<> {
        self.entries.iter().filter(|entry| state_of(entry) == REACHED).map(address_in)
    }

    pub(super) fn forget_reached(&self) {
        self.entries.iter().for_each(|entry| _ = change_state(entry, REACHED, ALIVE));
    }

    pub(super) fn sweep(&self) {
        self.entries.iter().for_each(|entry| _ = change_state(entry, ALIVE, DEAD));
        self.forget_reached();
    }
}

fn state_of(entry: &AtomicUsize) -> usize {
    entry.load(Relaxed) % WORD
}

fn address_in(entry: &AtomicUsize) -> usize {
    entry.load(Relaxed) & !(WORD - 1)
}

/// Says whether the entry was in that state.
fn change_state(entry: &AtomicUsize, from: usize, to: usize) -> bool {
    let address = address_in(entry);
    state_of(entry) == from && entry.compare_exchange(address | from, address | to, Relaxed, Relaxed).is_ok()
}
