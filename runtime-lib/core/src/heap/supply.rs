//! Supplies allocators with blocks, and large objects with pages.

use core::sync::atomic::Ordering::Relaxed;

use super::block::{BLOCK_SIZE, BlockId, Cells};
use super::pool::masked;
use super::shelves::Shelf;
use super::space::{Page, age};
use super::{Allocator, Header, Heap, SizeClass, Space};
use crate::os::memory::PAGE_SIZE;

/// How many steps of sweeping one block may cost, before the heap would rather grow.
const MOST_STEPS: usize = 8;
/// The same for looks at the sparse blocks of other classes.
const MOST_TRIES: usize = 32;

impl Heap {
    /// Takes the allocator's block of this class, and counts what it has allocated.
    pub fn take_back_block(&mut self, allocator: &mut Allocator, class: SizeClass) -> Option<BlockId> {
        let id = allocator.give_up(class).inspect(|&id| self.space.block(id).owned.set(false));
        let total = &mut self.statistics.allocated_since_collection;
        *total = total.saturating_add_signed(allocator.take_unreported());
        id
    }

    /// Takes all of an allocator's blocks, for others to finish. Its thread must not be in the middle of an allocation.
    pub fn take_back_blocks(&mut self, allocator: &mut Allocator) {
        for class in SizeClass::all() {
            if let Some(id) = self.take_back_block(allocator, class) {
                self.shelves.put(Shelf::Unfinished, class, id);
            }
        }
    }

    /// Gives the allocator, which has no block of this class, one that is likely to have a free cell. False if the heap
    /// is full.
    pub fn lend_block(&mut self, allocator: &mut Allocator, class: SizeClass) -> bool {
        let Some(id) = self.find_block(class).or_else(|| self.scrape_block(class)) else { return false };
        let block = self.space.block(id);
        if let Some(Cells { class: old, is_mixed: false }) = block.cells().filter(|cells| cells.class != class) {
            self.space.note_ends(id.offset()..id.offset() + old.capacity(), old);
        }
        let is_mixed = block.cells().is_some_and(|cells| cells.is_mixed || cells.class != class);
        block.set_cells(Some(Cells { class, is_mixed }));
        block.owned.set(true);
        self.policy.cells += (BLOCK_SIZE - block.live.get()) / class.cell_size();
        block.neglect.store(0, Relaxed);
        self.note_young(id);
        allocator.adopt(class, id);
        true
    }

    fn find_block(&mut self, class: SizeClass) -> Option<BlockId> {
        for _ in 0..MOST_STEPS {
            let has_more = self.tidy();
            let fragments = self.shelves.free_bytes(Shelf::Fragmented);
            let is_wasteful = self.policy.wants_fragments_filled(fragments, self.statistics.old.all);
            let shelves = [Shelf::Unfinished, Shelf::Roomy, Shelf::Sparse, Shelf::Fragmented];
            let mut shelves = shelves.into_iter().filter(|&shelf| shelf != Shelf::Fragmented || is_wasteful);
            if let Some(id) = shelves.find_map(|shelf| self.shelves.take(shelf, class)) {
                return Some(id);
            }
            // Survivors in every block under a limit would leave no pages for a large object.
            let is_tight = self.pool.used_bytes() > self.policy.settings.limit / 4;
            if !self.is_stressed && !is_tight && self.pool.has_idle_block() {
                break;
            }
            // A mixed block is slower to sweep and to allocate from, so none is made unless that saves much memory.
            let sparse = self.shelves.free_bytes(Shelf::Sparse) + self.shelves.free_bytes(Shelf::Spare);
            if (self.is_stressed || sparse > 4 * self.policy.tolerated_waste())
                && let Some(id) = self.shelves.take_foreign(class, MOST_TRIES)
            {
                return Some(id);
            }
            if !has_more {
                break;
            }
        }
        self.pool.take_block()
    }

    /// The last resort at the limit.
    #[cold]
    fn scrape_block(&mut self, class: SizeClass) -> Option<BlockId> {
        self.finish_sweep();
        let mut shelves = [Shelf::Roomy, Shelf::Sparse, Shelf::Fragmented].into_iter();
        let own = shelves.find_map(|shelf| self.shelves.take(shelf, class));
        own.or_else(|| self.pool.take_block()).or_else(|| self.shelves.take_foreign(class, usize::MAX))
    }

    /// Sets pages aside for an object too large for any class. Collections leave them alone until it has a type.
    pub fn reserve_large(&mut self, allocator: &mut Allocator, size: usize) -> Option<LargeObject> {
        let (space, count) = (self.space, size.div_ceil(PAGE_SIZE));
        let _ = (0..size.div_ceil(BLOCK_SIZE)).all(|_| self.tidy());
        let first = self.pool.take_pages(count).or_else(|| {
            self.finish_sweep();
            self.pool.take_pages(count)
        })?;
        let id = BlockId::at(first * PAGE_SIZE);
        if space.ages[id.index()].load(Relaxed) == age::OLD {
            // A dead neighbour that has yet to be swept would pass for a young one.
            self.sweep_large(id);
        }
        space.set_page(first, Page::First { count });
        (1..count).for_each(|distance| space.set_page(first + distance, Page::Later { distance }));
        self.note_young(id);
        allocator.count_large(size);
        self.statistics.allocated_since_collection += count * PAGE_SIZE;
        self.policy.note_large_object(size, self.statistics.allocated_since_collection);
        let large = LargeObject { space, first, size };
        large.zero(0, size_of::<usize>());
        Some(large)
    }

    pub(super) fn note_young(&mut self, id: BlockId) {
        let own = &self.space.ages[id.index()];
        if own.load(Relaxed) == age::OLD {
            self.young_blocks.push(id.index());
        }
        own.store(age::YOUNG, Relaxed);
    }
}

/// The pages of a large object, which can be zeroed without the heap's lock, and while collections go on.
pub struct LargeObject {
    space: Space,
    first: usize,
    size: usize,
}

impl LargeObject {
    pub fn clear(&self) {
        let count = self.size.div_ceil(PAGE_SIZE);
        let mut page = 0;
        while page < count {
            let same = (page..count).take_while(|&other| self.is_written(other) == self.is_written(page)).count();
            self.zero(page, (same * PAGE_SIZE).min(self.size - page * PAGE_SIZE));
            page += same;
        }
        masked(self.space.pages_written, self.first..self.first + count).for_each(|(word, mask)| {
            word.fetch_or(mask, Relaxed);
        });
    }

    /// It must have been cleared, and no collection may run meanwhile.
    pub fn initialize(self, header: Header) -> usize {
        // SAFETY: the object is zeroed and not yet shared.
        unsafe { header.write(self.space.base + self.first * PAGE_SIZE) }
    }

    fn is_written(&self, page: usize) -> bool {
        let page = self.first + page;
        self.space.pages_written[page / 64].load(Relaxed) >> (page % 64) & 1 != 0
    }

    /// Zeroes bytes from the start of one of its pages, unless that has never been written.
    fn zero(&self, page: usize, size: usize) {
        if self.is_written(page) {
            // SAFETY: the pages belong to this object.
            unsafe { ((self.space.base + (self.first + page) * PAGE_SIZE) as *mut u8).write_bytes(0, size) };
        }
    }
}
