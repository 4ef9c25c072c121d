//! What the two kinds of marking have in common.

use super::{FrozenObjects, Keepers, Space};
use crate::cpu::prefetch;
use crate::os::memory::AddressStack;

/// `dotnet` counts objects from this size up apart from the generations.
const HUGE_SIZE: usize = 85_000;
/// How many objects are being fetched into the cache while an earlier one is scanned.
const PREFETCH_DEPTH: usize = 16;

/// All the places where a reference can lead.
#[derive(Clone, Copy)]
pub struct Territory {
    pub space: Space,
    pub frozen: FrozenObjects,
    pub keepers: Keepers,
}

/// Marking, as handles and finalization see it. The world is stopped.
pub trait Tracer {
    /// Whether only young objects can die.
    fn is_minor(&self) -> bool;
    /// Marks what an exact reference points to, and says whether that is news.
    fn mark(&mut self, object: usize) -> bool;
    /// Once tracing is over, whether the object survives.
    fn is_marked(&self, object: usize) -> bool;
    /// Marks everything that the marked objects reach. False if its time ran out first.
    fn trace(&mut self) -> bool;
}

/// Bytes of objects.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub all: usize,
    /// Those of the objects that `dotnet` would have in its large object heap.
    pub huge: usize,
}

impl Tally {
    #[inline(always)]
    pub fn count(&mut self, size: usize) {
        self.all += size;
        if size >= HUGE_SIZE {
            self.huge += size;
        }
    }

    pub fn add(&mut self, other: Tally) {
        self.all += other.all;
        self.huge += other.huge;
    }

    pub fn subtract(&mut self, other: Tally) {
        self.all -= other.all;
        self.huge -= other.huge;
    }
}

/// A queue between a mark stack and the scan, long enough for an object to arrive from memory.
#[derive(Default)]
pub struct Prefetcher {
    items: [usize; PREFETCH_DEPTH],
    oldest: usize,
    next: usize,
}

impl Prefetcher {
    #[inline(always)]
    pub fn next(&mut self, pending: &mut AddressStack) -> Option<usize> {
        while self.next - self.oldest < PREFETCH_DEPTH
            && let Some(item) = pending.pop()
        {
            prefetch(item);
            self.items[self.next % PREFETCH_DEPTH] = item;
            self.next += 1;
        }
        (self.oldest != self.next).then(|| {
            self.oldest += 1;
            self.items[(self.oldest - 1) % PREFETCH_DEPTH]
        })
    }

    #[inline(always)]
    pub fn put_back(self, pending: &mut AddressStack) {
        (self.oldest..self.next).for_each(|index| pending.push(self.items[index % PREFETCH_DEPTH]));
    }
}
