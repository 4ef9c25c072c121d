//! Hands out free blocks, lowest address first so that the heap stays dense, and returns idle ones to the system.

use core::sync::atomic::Ordering::Relaxed;

use super::space::{BLOCK_SIZE, BlockId, BlockKind, Space};
use crate::os::memory;

/// Address space is made accessible this many blocks at a time.
const COMMIT_STEP: usize = 256;
const SMALL_HEAP: usize = 2 << 20;

/// All counts are in blocks.
pub struct BlockPool {
    space: Space,
    /// No block below this is free.
    lowest_free: usize,
    /// No block from this one on has ever been used.
    frontier: usize,
    accessible: usize,
    used: usize,
    /// Free, but still occupying memory.
    idle: usize,
    limit: usize,
}

impl BlockPool {
    pub fn new(space: Space) -> BlockPool {
        BlockPool { space, lowest_free: 0, frontier: 0, accessible: 0, used: 0, idle: 0, limit: usize::MAX }
    }

    pub fn set_limit(&mut self, bytes: usize) {
        self.limit = bytes / BLOCK_SIZE;
    }

    pub fn used_bytes(&self) -> usize {
        self.used * BLOCK_SIZE
    }

    pub fn idle_bytes(&self) -> usize {
        self.idle * BLOCK_SIZE
    }

    /// Every block that has ever been used.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.frontier).map(BlockId::new)
    }

    pub fn frontier_address(&self) -> usize {
        self.space.base + self.frontier * BLOCK_SIZE
    }

    /// The first of `count` adjacent blocks.
    pub fn take(&mut self, count: usize) -> Option<BlockId> {
        if self.used + count > self.limit {
            return None;
        }
        let first = self.first_fit(count);
        self.extend_to(first + count)?;
        for index in first..first + count {
            self.toggle(index);
            self.idle -= usize::from(self.space.block(BlockId::new(index)).written.get());
        }
        self.used += count;
        if self.used + self.idle > self.limit {
            self.trim((self.limit - self.used) / 2 * BLOCK_SIZE);
        }
        Some(BlockId::new(first))
    }

    pub fn give_back(&mut self, first: BlockId, count: usize) {
        for index in first.index()..first.index() + count {
            self.toggle(index);
            self.space.block(BlockId::new(index)).set_kind(BlockKind::Free);
        }
        self.used -= count;
        self.idle += count;
        self.lowest_free = self.lowest_free.min(first.index());
    }

    /// Discards idle blocks, highest first, until at most `keep` bytes of them are left.
    pub fn trim(&mut self, keep: usize) {
        let (space, keep) = (self.space, keep / BLOCK_SIZE);
        let mut end = self.frontier;
        while self.idle > keep && end > 0 {
            let is_idle = |&index: &usize| !self.is_used(index) && space.block(BlockId::new(index)).written.get();
            let count = (0..end).rev().take_while(is_idle).take(self.idle - keep).count();
            let start = end - count;
            // SAFETY: the blocks are free.
            if count > 0 && unsafe { memory::discard(space.base + start * BLOCK_SIZE..space.base + end * BLOCK_SIZE) } {
                (start..end).for_each(|index| space.block(BlockId::new(index)).written.set(false));
                self.idle -= count;
            }
            end = start.saturating_sub(1);
        }
    }

    fn first_fit(&mut self, count: usize) -> usize {
        self.lowest_free = self.next_with(false, self.lowest_free, self.frontier);
        let mut first = self.lowest_free;
        loop {
            let wanted = (first + count).min(self.frontier);
            let end = self.next_with(true, first, wanted);
            if end == wanted {
                return first;
            }
            first = self.next_with(false, end, self.frontier);
        }
    }

    /// The first block in `index..end` that is used, or that is not; otherwise `end`.
    fn next_with(&self, used: bool, mut index: usize, end: usize) -> usize {
        while index < end {
            let word = self.space.blocks_in_use[index / 64].load(Relaxed);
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
            let accessible = end.next_multiple_of(COMMIT_STEP).min(self.space.size / BLOCK_SIZE);
            let pages = self.space.base + self.accessible * BLOCK_SIZE..self.space.base + accessible * BLOCK_SIZE;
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

    fn is_used(&self, index: usize) -> bool {
        self.space.blocks_in_use[index / 64].load(Relaxed) >> (index % 64) & 1 != 0
    }

    fn toggle(&mut self, index: usize) {
        let word = &self.space.blocks_in_use[index / 64];
        word.store(word.load(Relaxed) ^ 1 << (index % 64), Relaxed);
    }
}
