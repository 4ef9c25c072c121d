//! A bit for every word of the heap. That of an object is the bit of its first word.

use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use super::BLOCK_SIZE;

pub const GRANULE: usize = cilc_abi::heap::CELL_ALIGNMENT;
/// The heap bytes that one word of bits stands for.
pub const WORD_SPAN: usize = 64 * GRANULE;

/// Indexed by offset from the start of the heap. It has every `STRIDE`th word of the slice.
#[derive(Clone, Copy)]
pub struct Bitmap<const STRIDE: usize>(pub &'static [AtomicU64]);

/// The two sets of marks are interleaved, since a concurrent marker reads both bits of each object.
pub type Marks = Bitmap<2>;

impl<const STRIDE: usize> Bitmap<STRIDE> {
    #[inline(always)]
    fn word(self, index: usize) -> &'static AtomicU64 {
        &self.0[index * STRIDE]
    }

    #[inline(always)]
    fn locate(self, offset: usize) -> (&'static AtomicU64, u64) {
        (self.word(offset / WORD_SPAN), 1 << (offset / GRANULE % 64))
    }

    #[inline(always)]
    pub fn get(self, offset: usize) -> bool {
        let (word, bit) = self.locate(offset);
        word.load(Relaxed) & bit != 0
    }

    /// Sets a bit, and says whether that changed it. No other thread may be writing the bitmap.
    #[inline(always)]
    pub fn set_exclusive(self, offset: usize) -> bool {
        let (word, bit) = self.locate(offset);
        let bits = word.load(Relaxed);
        if bits & bit != 0 {
            return false;
        }
        word.store(bits | bit, Relaxed);
        true
    }

    /// The same among other writers, of whom only one hears that it changed.
    #[inline(always)]
    pub fn set(self, offset: usize) -> bool {
        let (word, bit) = self.locate(offset);
        word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0
    }

    /// Clears a bit, and says whether it was set.
    pub fn clear(self, offset: usize) -> bool {
        let (word, bit) = self.locate(offset);
        word.load(Relaxed) & bit != 0 && word.fetch_and(!bit, Relaxed) & bit != 0
    }

    /// No other thread may be writing the bitmap.
    #[inline(always)]
    pub fn clear_one_exclusive(self, offset: usize) {
        let (word, bit) = self.locate(offset);
        word.store(word.load(Relaxed) & !bit, Relaxed);
    }

    /// No other thread may be writing those words.
    pub fn clear_exclusive(self, Range { start, end }: Range<usize>) {
        for (index, mask) in masks(start / GRANULE..end / GRANULE) {
            self.word(index).store(self.word(index).load(Relaxed) & !mask, Relaxed);
        }
    }

    /// The lowest offset in a range whose bit is set. The ends are multiples of the granule.
    #[inline(always)]
    pub fn first_in(self, Range { start, end }: Range<usize>) -> Option<usize> {
        if start >= end {
            return None;
        }
        let mut index = start / WORD_SPAN;
        let mut bits = self.word(index).load(Relaxed) & u64::MAX << (start / GRANULE % 64);
        while bits == 0 && index < (end - 1) / WORD_SPAN {
            index += 1;
            bits = self.word(index).load(Relaxed);
        }
        Some(index * WORD_SPAN + bits.trailing_zeros() as usize * GRANULE).filter(|&found| bits != 0 && found < end)
    }

    /// The same for the highest.
    #[inline(always)]
    pub fn last_in(self, Range { start, end }: Range<usize>) -> Option<usize> {
        let last = end.checked_sub(1).filter(|&last| last >= start)?;
        let mut index = last / WORD_SPAN;
        let mut bits = self.word(index).load(Relaxed) & u64::MAX >> (63 - last / GRANULE % 64);
        while bits == 0 && index > start / WORD_SPAN {
            index -= 1;
            bits = self.word(index).load(Relaxed);
        }
        Some(index * WORD_SPAN + bits.checked_ilog2()? as usize * GRANULE).filter(|&found| found >= start)
    }

    #[inline(always)]
    pub fn all_in(self, mut range: Range<usize>) -> impl Iterator<Item = usize> {
        core::iter::from_fn(move || self.first_in(range.clone()).inspect(|found| range.start = found + GRANULE))
    }

    /// The words of the block at an offset.
    #[inline(always)]
    pub fn of_block(self, offset: usize) -> impl Iterator<Item = &'static AtomicU64> {
        (offset / WORD_SPAN..(offset + BLOCK_SIZE) / WORD_SPAN).map(move |index| self.word(index))
    }

    /// It writes only what is set, so that untouched pages of the bitmap stay so.
    pub fn clear_block(self, offset: usize) {
        self.of_block(offset).filter(|word| word.load(Relaxed) != 0).for_each(|word| word.store(0, Relaxed));
    }
}

/// The index of each word that a range of bits touches, with the mask of its part of the range.
pub fn masks(bits: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (bits.start / 64..bits.end.div_ceil(64)).map(move |index| {
        let below = |end: usize| !u64::MAX.unbounded_shl(end.saturating_sub(64 * index).min(64) as u32);
        (index, below(bits.end) & !below(bits.start))
    })
}
