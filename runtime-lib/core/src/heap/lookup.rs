//! Finds objects and free cells from the side tables. All offsets are from the start of the heap.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use super::SizeClass;
use super::bitmap::{GRANULE, Marks};
use super::block::{BLOCK_SIZE, BlockId, Cells};
use super::cards::CardSet;
use super::classes::MAX_SIZE;
use super::object::type_word;
use super::space::{Page, Space, age};
use crate::os::memory::PAGE_SIZE;

impl Space {
    /// The object that an arbitrary word points into, if any.
    pub(super) fn find_object(&self, address: usize) -> Option<usize> {
        let offset = self.offset_of(address)?;
        let id = BlockId::at(offset);
        let block = self.block(id);
        // SAFETY: the large objects and the fresh cells are committed.
        let has_type = |offset| unsafe { type_word(self.base + offset) } != 0;
        let Some(Cells { class, is_mixed }) = block.cells() else {
            let object = self.large_object_at(offset)?;
            let is_young = self.ages[object / BLOCK_SIZE].load(Relaxed) != age::OLD && has_type(object);
            return (is_young || self.old().get(object)).then_some(self.base + object);
        };
        let within = class.round_down(offset % BLOCK_SIZE);
        let cell = id.offset() + within;
        let is_young = || (block.fresh_start.get()..block.fresh_end.get()).contains(&within) && has_type(cell);
        let found = if is_mixed {
            let word = offset / GRANULE * GRANULE;
            let is_free = || self.old_object_in(cell..cell + class.cell_size()).is_none();
            let old = self.old_object_in(word..word + GRANULE).map(|object| object.start);
            old.or_else(|| (is_young() && is_free()).then_some(cell))
        } else {
            (is_young() || self.old().get(cell)).then_some(cell)
        };
        found.map(|object| self.base + object)
    }

    /// It may have no type yet.
    pub(super) fn large_object_at(&self, offset: usize) -> Option<usize> {
        let page = offset / PAGE_SIZE;
        match self.page(page) {
            Page::Other => None,
            Page::First { .. } => Some(page * PAGE_SIZE),
            Page::Later { distance } => Some((page - distance) * PAGE_SIZE),
        }
    }

    /// The last old object that overlaps a part of a mixed block.
    fn old_object_in(&self, part: Range<usize>) -> Option<Range<usize>> {
        let earliest = BlockId::at(part.start).offset().max(part.start.saturating_sub(MAX_SIZE));
        let start = self.old().last_in(earliest..part.end)?;
        Some(start..self.end_of(start)).filter(|object| object.end > part.start)
    }

    #[inline(always)]
    fn end_of(&self, object: usize) -> usize {
        self.ends.first_in(object..object + MAX_SIZE).expect("each object in a mixed block has an end") + GRANULE
    }

    /// Notes where the cells end in a part of a mixed block. No other thread may be using the block.
    pub(super) fn note_ends(&self, cells: Range<usize>, class: SizeClass) {
        self.ends.clear_exclusive(cells.clone());
        cells
            .step_by(class.cell_size())
            .for_each(|cell| _ = self.ends.set_exclusive(cell + class.cell_size() - GRANULE));
    }

    /// The first free cells of a block at or after a cell, about `most` bytes of them at most. Offsets are in the block.
    #[inline(always)]
    pub(super) fn free_cells(&self, id: BlockId, from: usize, most: usize) -> Option<Range<usize>> {
        let (block, base, old) = (self.block(id), id.offset(), self.old());
        let Cells { class, is_mixed } = block.cells()?;
        let (size, capacity, has_old) = (class.cell_size(), class.capacity(), block.live.get() != 0);
        let mut start = from;
        if is_mixed {
            while start < capacity
                && let Some(object) = self.old_object_in(base + start..base + start + size)
            {
                start = class.round_down(object.end - base - 1) + size;
            }
        } else if has_old {
            while start < capacity && old.get(base + start) {
                start += size;
            }
        }
        let longest = capacity.min(start + class.round_down(most).max(size));
        let next_old = has_old.then(|| old.first_in(base + start..base + longest)).flatten();
        (start < capacity).then(|| start..next_old.map_or(longest, |object| class.round_down(object - base)))
    }

    /// Visits the stretches of a block of small objects that are not in old ones. The last may be empty.
    pub(super) fn for_each_gap(&self, id: BlockId, cells: Cells, visit: &mut dyn FnMut(Range<usize>)) {
        let (mut start, end) = (id.offset(), id.offset() + BLOCK_SIZE);
        while let Some(object) = self.old().first_in(start..end) {
            if start < object {
                visit(start..object);
            }
            start = if cells.is_mixed { self.end_of(object) } else { object + cells.class.cell_size() };
        }
        visit(start..end);
    }

    /// Visits the address of each marked object that may lie under a block's cards, with the addresses of those cards.
    #[inline(always)]
    pub(super) fn for_each_under(
        &self,
        id: BlockId,
        cards: CardSet,
        marks: Marks,
        mut visit: impl FnMut(usize, Range<usize>),
    ) {
        let (base, cells) = (id.offset(), self.block(id).cells());
        for within in cards {
            let Range { mut start, end } = base + within.start..base + within.end;
            let addresses = self.base + start..self.base + end;
            match cells {
                Some(Cells { class, is_mixed: false }) => start = base + class.round_down(within.start),
                Some(_) => start = marks.last_in(base.max(start.saturating_sub(MAX_SIZE))..start).unwrap_or(start),
                None => {
                    let earlier = self.large_object_at(start).filter(|&object| object < start && marks.get(object));
                    earlier.into_iter().for_each(|object| visit(self.base + object, addresses.clone()));
                    start = start.next_multiple_of(PAGE_SIZE);
                }
            }
            marks.all_in(start..end).for_each(|object| visit(self.base + object, addresses.clone()));
        }
    }
}
