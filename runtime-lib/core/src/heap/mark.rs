//! Finding what is reachable.

use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use core::ops::Range;

use super::object::for_each_reference;
use super::space::{BLOCK_SIZE, BlockId, BlockKind, Space};
use super::{FrozenObjects, Keepers};
use crate::os::memory::AddressStack;

/// How many objects are being fetched into the cache while an earlier one is scanned.
const PREFETCH_DEPTH: usize = 8;

/// Gathers the objects that conservative roots point into. That needs the old marks, so it comes before marking.
pub struct Roots<'a> {
    pub(super) space: &'a Space,
    pub(super) frozen: FrozenObjects,
    pub(super) keepers: Keepers,
    pub(super) objects: AddressStack,
}

impl Roots<'_> {
    pub fn add_word(&mut self, word: usize) {
        let word = self.keepers.resolve(word);
        if let Some(object) = self.space.find_object(word).or_else(|| self.frozen.find_object(word)) {
            self.objects.push(object);
        }
    }

    /// # Safety
    /// The range is readable.
    #[inline(never)]
    pub unsafe fn add_range(&mut self, range: Range<usize>) {
        for address in (range.start.next_multiple_of(8)..range.end & !7).step_by(8) {
            // SAFETY: by the contract. It is volatile because native code may be writing to its own variables.
            self.add_word(unsafe { (address as *const usize).read_volatile() });
        }
    }
}

pub struct Marker {
    space: Space,
    frozen: FrozenObjects,
    keepers: Keepers,
    /// Objects that are marked but not yet scanned.
    pending: AddressStack,
}

impl Marker {
    /// Marks the roots, in whose place it keeps its own stack.
    pub fn new(space: Space, frozen: FrozenObjects, keepers: Keepers, mut roots: AddressStack) -> Marker {
        let mut marker = Marker { space, frozen, keepers, pending: AddressStack::default() };
        roots.retain(|object| marker.set_mark(object));
        marker.pending = roots;
        marker
    }

    pub fn into_stack(mut self) -> AddressStack {
        self.pending.shrink();
        self.pending
    }

    /// Marks what an exact reference points to, and says whether that is news.
    #[inline(always)]
    pub fn mark(&mut self, object: usize) -> bool {
        let is_kept = self.space.offset_of(object).is_none() && self.keepers.contains(object);
        let object = if is_kept { self.keepers.resolve(object) } else { object };
        let is_new = self.set_mark(object);
        if is_new {
            self.pending.push(object);
        }
        is_new
    }

    #[inline(always)]
    fn set_mark(&self, object: usize) -> bool {
        match self.space.offset_of(object) {
            Some(offset) => self.space.marks.set_exclusive(offset),
            None => self.frozen.contains(object) && self.frozen.mark(object),
        }
    }

    /// Once tracing is over, whether the object survives.
    pub fn is_marked(&self, object: usize) -> bool {
        let object = self.keepers.resolve(object);
        self.space.is_marked(object) && self.frozen.is_marked(object)
    }

    /// Marks what the frozen objects that are still alive refer to.
    pub fn scan_frozen(&mut self) {
        self.frozen.marked().for_each(|object| self.scan_part(object, 0..usize::MAX));
    }

    /// Marks everything that the marked objects reach.
    #[inline(never)]
    pub fn trace(&mut self) {
        // A local copy stays in registers.
        let mut marker = Marker { pending: core::mem::take(&mut self.pending), ..*self };
        let mut fetching = [0; PREFETCH_DEPTH];
        let (mut oldest, mut next) = (0, 0);
        loop {
            while next - oldest < PREFETCH_DEPTH
                && let Some(object) = marker.pending.pop()
            {
                // SAFETY: a prefetch has no effect on the program.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(object as *const i8) };
                fetching[next % PREFETCH_DEPTH] = object;
                next += 1;
            }
            if oldest == next {
                break;
            }
            marker.scan(fetching[oldest % PREFETCH_DEPTH], 0..usize::MAX);
            oldest += 1;
        }
        self.pending = marker.pending;
    }

    /// Marks what the old objects under a block's dirty cards refer to.
    #[inline(never)]
    pub fn scan_cards(&mut self, id: BlockId) {
        let space = self.space;
        let start = space.address_of(id);
        let large = match space.block(id).kind() {
            BlockKind::Free => return,
            BlockKind::Small(_) if space.block(id).live.get() == 0 => return,
            BlockKind::Small(class) => {
                return space.cards.for_each_dirty(start, |cards| {
                    let mut from = class.round_down(cards.start - start);
                    while let Some(cell) = space.next_marked(id, class, from, cards.end - start) {
                        self.scan_part(start + cell, cards.clone());
                        from = cell + class.cell_size();
                    }
                });
            }
            BlockKind::Large { .. } => start,
            BlockKind::Continuation { distance } => start - distance * BLOCK_SIZE,
        };
        if space.is_marked(large) {
            space.cards.for_each_dirty(start, |cards| self.scan_part(large, cards));
        }
    }

    #[inline(never)]
    fn scan_part(&mut self, object: usize, within: Range<usize>) {
        self.scan(object, within);
    }

    #[inline(always)]
    fn scan(&mut self, object: usize, within: Range<usize>) {
        // SAFETY: only objects get marked, and the world is stopped.
        unsafe {
            let method_table = (object as *const usize).read();
            if self.keepers.contains(method_table) {
                self.mark(method_table);
            }
            for_each_reference(object, within, |reference| _ = self.mark(reference));
        }
    }
}
