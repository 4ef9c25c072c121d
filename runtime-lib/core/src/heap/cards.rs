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

/// A bit for each card of one block.
#[derive(Clone, Copy)]
pub struct CardSet(pub u128);

impl Cards {
    /// Addresses this far apart share a card.
    pub const PERIOD: usize = CARD_COUNT * CARD_SIZE;

    pub const fn new() -> Cards {
        // SAFETY: zero is a clean card.
        unsafe { core::mem::zeroed() }
    }

    /// The write barrier, for a range that is not empty.
    #[inline(always)]
    pub fn dirty(&self, slots: Range<usize>) {
        for card in slots.start >> CARD_SHIFT..((slots.end - 1) >> CARD_SHIFT) + 1 {
            // SAFETY: the mask keeps the index within the table.
            let card = unsafe { &*self.0.as_ptr().cast::<AtomicU8>().add(card & CARD_MASK) };
            card.store(CARD_DIRTY, Relaxed);
        }
    }

    /// Cleans the cards of the block at this address, and gives those that were dirty, if any.
    #[inline(always)]
    pub fn take(&self, block: usize) -> Option<CardSet> {
        let words = &self.0[block % Self::PERIOD / BLOCK_SIZE];
        if words.iter().fold(0, |any, word| any | word.load(Relaxed)) == 0 {
            return None;
        }
        // The multiplication gathers the low bit of each byte into the top byte.
        let gather = |word: &AtomicU64| word.load(Relaxed).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let dirty = words.iter().rev().fold(0u128, |bits, word| bits << 8 | gather(word) as u128);
        words.iter().for_each(|word| word.store(0, Relaxed));
        Some(CardSet(dirty))
    }
}

impl Iterator for CardSet {
    /// A stretch of neighbouring cards, as offsets in the block.
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let first = core::num::NonZeroU128::new(self.0)?.trailing_zeros();
        let end = first + (self.0 >> first).trailing_ones();
        self.0 &= u128::MAX.unbounded_shl(end);
        Some(first as usize * CARD_SIZE..end as usize * CARD_SIZE)
    }
}
