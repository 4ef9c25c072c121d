//! The card table, where the write barrier notes which 256 bytes it has stored a reference to.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU64};

use cilc_abi::heap::{CARD_COUNT, CARD_DIRTY, CARD_MASK, CARD_SHIFT};

use super::BLOCK_SIZE;

const CARD_SIZE: usize = 1 << CARD_SHIFT;
const WORDS_PER_BLOCK: usize = BLOCK_SIZE / CARD_SIZE / 8;

/// Written a byte at a time, and read eight cards at a time while the writers are stopped.
#[repr(C, align(128))]
pub struct Cards([[AtomicU64; WORDS_PER_BLOCK]; CARD_COUNT / 8 / WORDS_PER_BLOCK]);

impl Cards {
    /// Addresses this far apart share a card.
    pub const PERIOD: usize = CARD_COUNT * CARD_SIZE;

    pub const fn new() -> Cards {
        // SAFETY: zero is a clean card.
        unsafe { core::mem::zeroed() }
    }

    /// The write barrier, for a range that is not empty.
    #[inline]
    pub fn dirty(&self, slots: Range<usize>) {
        for card in slots.start >> CARD_SHIFT..((slots.end - 1) >> CARD_SHIFT) + 1 {
            // SAFETY: the mask keeps the index within the table.
            let card = unsafe { &*self.0.as_ptr().cast::<AtomicU8>().add(card & CARD_MASK) };
            card.store(CARD_DIRTY, Relaxed);
        }
    }

    fn of_block(&self, block: usize) -> &[AtomicU64; WORDS_PER_BLOCK] {
        &self.0[block % Self::PERIOD / BLOCK_SIZE]
    }

    #[inline]
    pub fn any_dirty(&self, block: usize) -> bool {
        self.of_block(block).iter().fold(0, |any, word| any | word.load(Relaxed)) != 0
    }

    /// Visits each stretch of dirty cards in the block at this address.
    #[inline]
    pub fn for_each_dirty(&self, block: usize, mut visit: impl FnMut(Range<usize>)) {
        // The multiplication gathers the low bit of each byte into the top byte.
        let gather = |word: &AtomicU64| word.load(Relaxed).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let mut dirty = self.of_block(block).iter().rev().fold(0u128, |bits, word| bits << 8 | gather(word) as u128);
        while dirty != 0 {
            let first = dirty.trailing_zeros();
            let end = first + (dirty >> first).trailing_ones();
            visit(block + first as usize * CARD_SIZE..block + end as usize * CARD_SIZE);
            dirty &= u128::MAX.unbounded_shl(end);
        }
    }

    pub fn clean(&self, block: usize) {
        self.of_block(block).iter().for_each(|word| word.store(0, Relaxed));
    }
}
