//! After marking: frees what has no survivor, and shelves the blocks that are worth allocating from again.
//!
//! The young blocks are swept in the pause. After a full collection the others are swept a few at a time, by whoever
//! allocates. Until then they only seem fuller than they are, since the marks already say what is free.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use super::bitmap::GRANULE;
use super::block::{BLOCK_SIZE, BlockId, Cells};
use super::object::type_word;
use super::pool::BLOCK_PAGES;
use super::shelves::{Shelf, Shelves};
use super::space::{Page, age};
use super::{Heap, SizeClass};
use crate::os::memory::{self, PAGE_SIZE};

/// As a pointer, this is not canonical, so following it faults.
pub const POISON: u8 = 0xDD;

/// Each run of free cells costs a call of the allocator, and a scan of its old neighbours at the next collection. Shorter
/// runs than this do not repay that.
const MIN_MEAN_RUN: usize = 256;
/// A small heap can afford to ask for more, though no other size can then use those gaps.
const AMPLE_MEAN_RUN: usize = 1024;
/// How many blocks one step sweeps, and how many bytes one returns to the system.
const SWEEP_STEP: usize = 32;
const TRIM_STEP: usize = 2 << 20;
/// A sparse block that no allocator wants for this many full collections gives up the pages in its gaps.
const MAX_NEGLECT: u8 = 2;

impl Heap {
    /// Does a small part of what a collection left to do. Says whether there may be more.
    pub fn tidy(&mut self) -> bool {
        if !self.unswept.is_empty() {
            self.sweep_more();
            self.is_trimming = true;
        } else if self.is_trimming {
            let (idle, wanted) = (self.pool.idle_bytes(), self.policy.memory_wanted());
            self.pool.trim(wanted.max(idle.saturating_sub(TRIM_STEP)));
            self.is_trimming = (wanted + 1..idle).contains(&self.pool.idle_bytes());
        }
        self.is_trimming
    }

    pub fn finish_sweep(&mut self) {
        while !self.unswept.is_empty() {
            self.sweep_more();
        }
    }

    /// Returns every free page to the system, those between objects too.
    pub fn release_free_memory(&mut self) {
        self.finish_sweep();
        for shelf in [Shelf::Sparse, Shelf::Spare, Shelf::Roomy] {
            self.shelves.all_on(shelf).for_each(|id| self.discard_gaps(id));
        }
        self.pool.trim(0);
    }

    /// Makes what the full collection has reached the old objects.
    pub(super) fn start_sweep(&mut self) {
        self.space.side.set(!self.space.side.get());
        self.shelves = Shelves::new(self.space);
        self.unswept = 0..self.pool.block_count();
    }

    pub(super) fn sweep_young(&mut self) {
        self.shelves.forget_unfinished();
        let mut young = core::mem::take(&mut self.young_blocks);
        young.retain(|index| {
            let id = BlockId::new(index);
            let has_probationers = self.has_probationers(index);
            let is_in_use = match self.space.block(id).cells() {
                Some(cells) => self.sweep_small(id, cells),
                None => self.sweep_large(id),
            };
            let stays_young = is_in_use || has_probationers;
            self.space.ages[index].store(if stays_young { age::YOUNG } else { age::OLD }, Relaxed);
            stays_young
        });
        self.young_blocks = young;
    }

    fn sweep_more(&mut self) {
        for _ in 0..SWEEP_STEP {
            let Some(id) = self.unswept.next().map(BlockId::new) else { return };
            self.space.reached().clear_block(id.offset());
            let block = self.space.block(id);
            match block.cells() {
                _ if self.space.ages[id.index()].load(Relaxed) != age::OLD => {}
                Some(_) if block.swept_side.get() == self.space.side.get() => {}
                Some(cells) => {
                    let (live, neglect) = (block.live.get(), block.neglect.load(Relaxed));
                    block.neglect.store((neglect + 1).min(MAX_NEGLECT), Relaxed);
                    self.sweep_small(id, cells);
                    let has_news = neglect + 1 == MAX_NEGLECT || neglect == MAX_NEGLECT && block.live.get() < live;
                    if has_news && block.gap.get() >= PAGE_SIZE / 2 && !self.policy.settings.retains_memory {
                        self.discard_gaps(id);
                    }
                }
                None => _ = self.sweep_large(id),
            }
        }
    }

    /// Says whether the block may still get young objects.
    fn sweep_small(&mut self, id: BlockId, mut cells: Cells) -> bool {
        let (space, block) = (self.space, self.space.block(id));
        let may_have_old = block.live.get() != 0 || space.ages[id.index()].load(Relaxed) == age::SURVIVING;
        let (live, gaps) = if may_have_old { self.count(id, cells) } else { (0, 1) };
        block.live.set(live);
        block.swept_side.set(space.side.get());
        if block.owned.get() {
            self.forget_dead_in_run(id, cells.class);
            return true;
        }
        if self.is_stressed {
            space.for_each_gap(id, cells, &mut |gap| poison(space.base + gap.start..space.base + gap.end));
        }
        block.fresh_start.set(0);
        block.fresh_end.set(0);
        if live == 0 {
            block.set_cells(None);
            self.pool.give_back(id.index() * BLOCK_PAGES..(id.index() + 1) * BLOCK_PAGES);
            return false;
        }
        let capacity = if cells.is_mixed { BLOCK_SIZE } else { cells.class.capacity() };
        let gap = (capacity - live) / gaps;
        block.gap.set(gap);
        if cells.is_mixed && gap < 2 * cells.class.cell_size() {
            cells.class = SizeClass::of(gap / 4).expect("it is smaller than a cell was");
            block.set_cells(Some(cells));
        }
        if live <= capacity / 4 * 3 {
            let least_run =
                if self.policy.has_room_to_spare(self.pool.used_bytes()) { AMPLE_MEAN_RUN } else { MIN_MEAN_RUN };
            let shelf = match (gap.max(cells.class.cell_size()) < least_run, self.has_probationers(id.index())) {
                (true, true) => return false,
                (true, false) => Shelf::Fragmented,
                (false, true) => Shelf::Unfinished,
                (false, false) if live <= capacity / 2 => Shelf::Sparse,
                (false, false) => Shelf::Roomy,
            };
            self.shelves.put(shelf, cells.class, id);
        }
        false
    }

    /// The bytes in a block's old objects, and at least as many as there are gaps between them.
    fn count(&self, id: BlockId, cells: Cells) -> (usize, usize) {
        let (mut live, mut gaps) = (0, 1);
        if cells.is_mixed {
            let (space, mut carry) = (self.space, false);
            for (starts, ends) in space.old().of_block(id.offset()).zip(space.ends.of_block(id.offset())) {
                // Adding an object's first bit flips all from there to its last, where the carry stops.
                let (others, was_inside) = (!ends.load(Relaxed), carry);
                let sum;
                (sum, carry) = others.carrying_add(starts.load(Relaxed), carry);
                let inside = sum ^ others;
                if inside != 0 {
                    live += inside.count_ones() as usize * GRANULE;
                    gaps += (inside & !(inside << 1 | u64::from(was_inside))).count_ones() as usize;
                }
            }
            return (live, gaps);
        }
        let (size, mut earlier) = (cells.class.cell_size(), 0);
        for word in self.space.old().of_block(id.offset()).map(|word| word.load(Relaxed)) {
            let pair = u128::from(word) << 64 | u128::from(core::mem::replace(&mut earlier, word));
            if word != 0 {
                let follows_another = (pair.unbounded_shl((size / GRANULE) as u32) >> 64) as u64;
                live += word.count_ones() as usize * size;
                gaps += (word & !follows_another).count_ones() as usize;
            }
        }
        (live, gaps)
    }

    /// A thread stopped at an arbitrary instruction keeps its runs, and where it is in them is unknown. So the run
    /// stays fresh, and its dead objects lose their types, lest a stray word revive one whose fields dangle.
    #[cold]
    fn forget_dead_in_run(&mut self, id: BlockId, class: SizeClass) {
        let (block, start) = (self.space.block(id), self.space.address_of(id));
        block.fresh_start.set(block.run_start.get().min(block.fresh_end.get()));
        for cell in (start + block.fresh_start.get()..start + block.fresh_end.get()).step_by(class.cell_size()) {
            // SAFETY: the cell is in a run. If it has a type and no mark, it is dead.
            unsafe {
                if !self.space.is_old(cell) && type_word(cell) != 0 {
                    if self.is_stressed {
                        poison(cell..cell + class.cell_size());
                    }
                    (cell as *mut usize).write(0);
                }
            }
        }
    }

    /// Frees the dead large objects that start in a block. Says whether one there has yet to be given its type.
    pub(super) fn sweep_large(&mut self, id: BlockId) -> bool {
        let (space, mut is_unfinished) = (self.space, false);
        for first in id.index() * BLOCK_PAGES..(id.index() + 1) * BLOCK_PAGES {
            let Page::First { count } = space.page(first) else { continue };
            let object = space.base + first * PAGE_SIZE;
            if space.is_old(object) {
                continue;
            }
            // SAFETY: the page is in use.
            if unsafe { type_word(object) } == 0 {
                is_unfinished = true;
                continue;
            }
            if self.is_stressed {
                poison(object..object + count * PAGE_SIZE);
            }
            (first..first + count).for_each(|page| space.set_page(page, Page::Other));
            self.pool.give_back(first..first + count);
        }
        is_unfinished
    }

    fn discard_gaps(&self, id: BlockId) {
        let Some(cells) = self.space.block(id).cells() else { return };
        self.space.for_each_gap(id, cells, &mut |gap| {
            let (start, end) = (gap.start.next_multiple_of(PAGE_SIZE), gap.end / PAGE_SIZE * PAGE_SIZE);
            if start < end {
                // SAFETY: no allocator has the block, so its gaps are free.
                unsafe { memory::discard(self.space.base + start..self.space.base + end) };
            }
        });
    }
}

fn poison(dead: Range<usize>) {
    // SAFETY: callers pass dead cells or a dead large object.
    unsafe { (dead.start as *mut u8).write_bytes(POISON, dead.len()) };
}
