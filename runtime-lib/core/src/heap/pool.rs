//! Hands out free pages, lowest address first so that the heap stays dense, and returns idle ones to the system.

use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use super::bitmap::masks;
use super::block::{BLOCK_SIZE, BlockId};
use super::space::Space;
use crate::os::memory::{self, PAGE_SIZE};

pub const BLOCK_PAGES: usize = BLOCK_SIZE / PAGE_SIZE;
/// Address space is made accessible this many pages at a time.
const COMMIT_STEP: usize = 2048;
const SMALL_HEAP: usize = 2 << 20;
/// Runs of up to this many pages each have a place to search from.
const HINTED_COUNTS: usize = 32;

/// All counts and positions are in pages.
pub struct PagePool {
    space: Space,
    /// No run of that many free pages starts below each of these. The first is for a whole block.
    search_from: [usize; HINTED_COUNTS + 1],
    /// No page from this one on has ever been used.
    frontier: usize,
    accessible: usize,
    used: usize,
    /// Free, but still occupying memory.
    idle: usize,
    limit: usize,
}

/// The words of a table of bits that a range touches, each with the mask of its part of the range.
pub fn masked(table: &[AtomicU64], range: Range<usize>) -> impl Iterator<Item = (&AtomicU64, u64)> {
    masks(range).map(|(index, mask)| (&table[index], mask))
}

impl PagePool {
    pub fn new(space: Space) -> PagePool {
        PagePool { space, search_from: [0; _], frontier: 0, accessible: 0, used: 0, idle: 0, limit: usize::MAX }
    }

    pub fn set_limit(&mut self, bytes: usize) {
        self.limit = bytes / PAGE_SIZE;
    }

    pub fn used_bytes(&self) -> usize {
        self.used * PAGE_SIZE
    }

    pub fn idle_bytes(&self) -> usize {
        self.idle * PAGE_SIZE
    }

    /// How many blocks have ever been used.
    pub fn block_count(&self) -> usize {
        self.frontier.div_ceil(BLOCK_PAGES)
    }

    /// Whether taking a block would cost no more memory.
    pub fn has_idle_block(&mut self) -> bool {
        let first = self.first_free_block();
        first < self.frontier && self.space.pages_written[first / 64].load(Relaxed) >> (first % 64) & 1 != 0
    }

    pub fn take_block(&mut self) -> Option<BlockId> {
        let first = self.first_free_block();
        self.claim(first..first + BLOCK_PAGES)?;
        masked(self.space.pages_written, first..first + BLOCK_PAGES).for_each(|(word, mask)| {
            word.fetch_or(mask, Relaxed);
        });
        Some(BlockId::new(first / BLOCK_PAGES))
    }

    /// The first of `count` adjacent pages. The caller notes that they are written.
    pub fn take_pages(&mut self, count: usize) -> Option<usize> {
        let mut first = self.search_from[count.min(HINTED_COUNTS)];
        loop {
            first = self.next_with(false, first, self.frontier.max(first));
            let wanted = (first + count).min(self.frontier).max(first);
            match self.next_with(true, first, wanted) {
                end if end == wanted => break,
                end => first = end,
            }
        }
        self.search_from.iter_mut().skip(count).for_each(|from| *from = first.max(*from));
        self.claim(first..first + count).map(|()| first)
    }

    pub fn give_back(&mut self, pages: Range<usize>) {
        self.toggle(pages.clone());
        self.used -= pages.len();
        self.idle += pages.len();
        // The pages may lengthen a run that was too short.
        let earliest = pages.start.saturating_sub(HINTED_COUNTS) / BLOCK_PAGES * BLOCK_PAGES;
        self.search_from.iter_mut().for_each(|from| *from = earliest.min(*from));
    }

    /// Discards idle pages, highest first, until at most `keep` bytes of them are left.
    pub fn trim(&mut self, keep: usize) {
        let (space, keep) = (self.space, keep / PAGE_SIZE);
        let idle_in =
            |index: usize| space.pages_written[index].load(Relaxed) & !space.pages_in_use[index].load(Relaxed);
        let mut end = self.frontier;
        while self.idle > keep && end > 0 {
            if idle_in((end - 1) / 64) == 0 {
                end = (end - 1) / 64 * 64;
                continue;
            }
            let is_idle = |page: &usize| idle_in(page / 64) >> (page % 64) & 1 != 0;
            let start = end - (0..end).rev().take_while(is_idle).take(self.idle - keep).count();
            // SAFETY: the pages are free.
            if start < end && unsafe { memory::discard(space.base + start * PAGE_SIZE..space.base + end * PAGE_SIZE) } {
                masked(space.pages_written, start..end).for_each(|(word, mask)| _ = word.fetch_and(!mask, Relaxed));
                self.idle -= end - start;
            }
            end = start.min(end - 1);
        }
    }

    fn first_free_block(&mut self) -> usize {
        let in_use = |page: usize| self.space.pages_in_use[page / 64].load(Relaxed) >> (page % 64);
        let mut first = self.search_from[0];
        while first < self.frontier && in_use(first) as u8 != 0 {
            first += if in_use(first) == u64::MAX { 64 } else { BLOCK_PAGES };
        }
        self.search_from[0] = first;
        first
    }

    fn claim(&mut self, pages: Range<usize>) -> Option<()> {
        if self.used + pages.len() > self.limit {
            return None;
        }
        self.extend_to(pages.end)?;
        self.used += pages.len();
        let written = masked(self.space.pages_written, pages.clone());
        self.idle -= written.map(|(word, mask)| (word.load(Relaxed) & mask).count_ones() as usize).sum::<usize>();
        self.toggle(pages);
        if self.used + self.idle > self.limit {
            self.trim((self.limit - self.used) / 2 * PAGE_SIZE);
        }
        Some(())
    }

    /// The first page in `index..end` that is used, or that is not; otherwise `end`.
    fn next_with(&self, used: bool, mut index: usize, end: usize) -> usize {
        while index < end {
            let word = self.space.pages_in_use[index / 64].load(Relaxed);
            let matches = (if used { word } else { !word }) >> (index % 64);
            if matches != 0 {
                return end.min(index + matches.trailing_zeros() as usize);
            }
            index = (index | 63) + 1;
        }
        end
    }

    fn extend_to(&mut self, end: usize) -> Option<()> {
        if end > self.accessible {
            let accessible = end.next_multiple_of(COMMIT_STEP).min(self.space.size / PAGE_SIZE);
            let pages = self.space.base + self.accessible * PAGE_SIZE..self.space.base + accessible * PAGE_SIZE;
            // SAFETY: the pages lie within the reservation.
            if end > accessible || !unsafe { memory::commit(pages.clone()) } {
                return None;
            }
            // A small program should not pay for zeroing a huge page; a large one saves most of its page faults.
            memory::prefer_huge_pages(pages.start.max(self.space.base + SMALL_HEAP).min(pages.end)..pages.end);
            self.accessible = accessible;
        }
        self.frontier = self.frontier.max(end);
        Some(())
    }

    fn toggle(&mut self, pages: Range<usize>) {
        masked(self.space.pages_in_use, pages).for_each(|(word, mask)| word.store(word.load(Relaxed) ^ mask, Relaxed));
    }
}
