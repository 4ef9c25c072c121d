//! The heap's address range and its side tables: the part that any thread may look at without the lock.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use super::Cards;
use super::bitmap::{Bitmap, Marks, WORD_SPAN};
use super::block::{BLOCK_SIZE, Block, BlockId, Flag};
use crate::os::memory::{self, PAGE_SIZE};

/// The heap's address and size are multiples of this, which is a huge page.
const UNIT: usize = 64 * BLOCK_SIZE;

#[derive(Clone, Copy)]
pub struct Space {
    pub(super) base: usize,
    pub(super) size: usize,
    marks: &'static [AtomicU64],
    /// Which of the two sets of marks says what is old. The other is that of the full collection to come.
    pub(super) side: &'static Flag,
    /// The objects whose finalizers are still to run.
    pub(super) finalizable: Bitmap<1>,
    /// In a mixed block, the last word of each object's cell. The bits between objects are stale.
    pub(super) ends: Bitmap<1>,
    /// A bit per page, for the pool.
    pub(super) pages_in_use: &'static [AtomicU64],
    /// A bit per page that may be resident and not zero.
    pub(super) pages_written: &'static [AtomicU64],
    blocks: &'static [Block],
    /// See [`Page`].
    pages: &'static [AtomicU32],
    /// By block: see [`age`]. It is apart from the blocks so that it stays in the cache, however large the heap.
    pub(super) ages: &'static [AtomicU8],
    /// By block.
    pub(super) has_finalizable: &'static [Flag],
    pub(super) cards: &'static Cards,
}

/// Whether young objects start in a block.
pub mod age {
    pub const OLD: u8 = 0;
    pub const YOUNG: u8 = 1;
    /// The collection under way has promoted some.
    pub const SURVIVING: u8 = 2;
}

/// What a page is to the large objects.
#[derive(Clone, Copy)]
pub enum Page {
    Other,
    First { count: usize },
    Later { distance: usize },
}

/// Lays tables end to end.
struct Tables {
    next: usize,
}

impl Tables {
    /// # Safety
    /// The memory lasts for good, and zero is a valid `T`.
    unsafe fn next<T>(&mut self, count: usize) -> &'static [T] {
        let start = self.next;
        self.next = (start + count * size_of::<T>()).next_multiple_of(size_of::<u64>());
        // SAFETY: by the contract.
        unsafe { core::slice::from_raw_parts(start as *const T, count) }
    }
}

impl Space {
    /// Reserves about `size` bytes, or fewer if the system refuses.
    pub fn reserve(mut size: usize, cards: &'static Cards) -> Option<Space> {
        while size >= UNIT {
            if let Some(space) = Space::reserve_exactly(size / UNIT * UNIT, cards) {
                return Some(space);
            }
            size /= 2;
        }
        None
    }

    fn reserve_exactly(size: usize, cards: &'static Cards) -> Option<Space> {
        let (blocks, pages, words) = (size / BLOCK_SIZE, size / PAGE_SIZE, size / WORD_SPAN);
        let tables_size = 8 * (4 * words + 2 * pages / 64 + 1) + 4 * pages + blocks * (size_of::<Block>() + 2);
        let total = tables_size + 2 * UNIT + size;
        let reserved = memory::reserve(total)?;
        let start = reserved.next_multiple_of(UNIT);
        let mut tables = Tables { next: start };
        // SAFETY: the mapping is new and lasts for good, it has room for the tables, and zero is valid in each.
        unsafe {
            if !memory::commit(start..start + tables_size) {
                memory::unmap(reserved..reserved + total);
                return None;
            }
            Some(Space {
                base: (start + tables_size).next_multiple_of(UNIT),
                size,
                marks: tables.next(2 * words),
                finalizable: Bitmap(tables.next(words)),
                ends: Bitmap(tables.next(words)),
                pages_in_use: tables.next(pages / 64),
                pages_written: tables.next(pages / 64),
                side: &tables.next(1)[0],
                blocks: tables.next(blocks),
                pages: tables.next(pages),
                ages: tables.next(blocks),
                has_finalizable: tables.next(blocks),
                cards,
            })
        }
    }

    /// Marking a large heap would otherwise miss the TLB for nearly every object.
    pub(super) fn prefer_huge_pages_for_marks(&self) {
        let marks = self.marks.as_ptr_range();
        memory::prefer_huge_pages(marks.start as usize + UNIT..(marks.end as usize).max(marks.start as usize + UNIT));
    }

    /// The objects that have survived a collection.
    #[inline(always)]
    pub(super) fn old(&self) -> Marks {
        Bitmap(&self.marks[usize::from(self.side.get())..])
    }

    /// The objects that the full collection under way has found.
    #[inline(always)]
    pub(super) fn reached(&self) -> Marks {
        Bitmap(&self.marks[usize::from(!self.side.get())..])
    }

    /// `None` for null, a frozen object, or anything else outside the heap.
    #[inline(always)]
    pub(super) fn offset_of(&self, address: usize) -> Option<usize> {
        Some(address.wrapping_sub(self.base)).filter(|&offset| offset < self.size)
    }

    #[inline(always)]
    pub(super) fn block(&self, id: BlockId) -> &'static Block {
        &self.blocks[id.index()]
    }

    #[inline(always)]
    pub(super) fn address_of(&self, id: BlockId) -> usize {
        self.base + id.offset()
    }

    pub(super) fn page(&self, index: usize) -> Page {
        match self.pages[index].load(Relaxed) as usize {
            0 => Page::Other,
            entry if entry & 1 != 0 => Page::First { count: entry >> 1 },
            entry => Page::Later { distance: entry >> 1 },
        }
    }

    pub(super) fn set_page(&self, index: usize, page: Page) {
        let entry = match page {
            Page::Other => 0,
            Page::First { count } => count << 1 | 1,
            Page::Later { distance } => distance << 1,
        };
        self.pages[index].store(entry as u32, Relaxed);
    }

    /// Whether the object is old, or outside the heap.
    #[inline(always)]
    pub fn is_old(&self, object: usize) -> bool {
        self.offset_of(object).is_none_or(|offset| self.old().get(offset))
    }

    #[inline(always)]
    pub(super) fn is_in_young_block(&self, object: usize) -> bool {
        self.offset_of(object).is_some_and(|offset| self.ages[offset / BLOCK_SIZE].load(Relaxed) != age::OLD)
    }

    #[inline(always)]
    pub fn contains(&self, address: usize) -> bool {
        self.offset_of(address).is_some()
    }

    /// No collection may come between the two steps of this.
    pub fn register_finalizer(&self, object: usize) {
        if let Some(offset) = self.offset_of(object) {
            self.finalizable.set(offset);
            self.has_finalizable[offset / BLOCK_SIZE].set(true);
        }
    }

    /// Says whether the object was registered.
    pub fn unregister_finalizer(&self, object: usize) -> bool {
        self.offset_of(object).is_some_and(|offset| self.finalizable.clear(offset))
    }
}
