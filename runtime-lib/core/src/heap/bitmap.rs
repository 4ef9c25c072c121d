//! A bit for every 16 bytes of the heap. No cell is smaller, so each has a bit of its own: that of its first byte.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use super::BLOCK_SIZE;

pub const GRANULE: usize = cilc_abi::heap::MIN_CELL_SIZE;
/// The heap bytes that one word of bits stands for.
pub const WORD_SPAN: usize = 64 * GRANULE;

pub type BlockBits = [AtomicU64; BLOCK_SIZE / WORD_SPAN];

/// Indexed by offset from the start of the heap.
#[derive(Clone, Copy)]
pub struct Bitmap(pub &'static [AtomicU64]);

impl Bitmap {
    #[inline]
    fn locate(self, offset: usize) -> (&'static AtomicU64, u64) {
        (&self.0[offset / WORD_SPAN], 1 << (offset / GRANULE % 64))
    }

    #[inline]
    pub fn get(self, offset: usize) -> bool {
        let (word, bit) = self.locate(offset);
        word.load(Relaxed) & bit != 0
    }

    /// Sets a bit, and says whether that changed it. Only for the collector, which has the bitmap to itself.
    #[inline]
    pub fn set_exclusive(self, offset: usize) -> bool {
        let (word, bit) = self.locate(offset);
        let bits = word.load(Relaxed);
        if bits & bit != 0 {
            return false;
        }
        word.store(bits | bit, Relaxed);
        true
    }

    pub fn set(self, offset: usize) {
        let (word, bit) = self.locate(offset);
        word.fetch_or(bit, Relaxed);
    }

    /// Clears a bit, and says whether it was set.
    pub fn clear(self, offset: usize) -> bool {
        let (word, bit) = self.locate(offset);
        word.load(Relaxed) & bit != 0 && word.fetch_and(!bit, Relaxed) & bit != 0
    }

    /// The start of the first granule whose bit is set, from that of `start` up to that of `last`.
    #[inline]
    pub fn next_set(self, start: usize, last: usize) -> Option<usize> {
        let mut index = start / WORD_SPAN;
        let mut bits = self.0[index].load(Relaxed) & u64::MAX << (start / GRANULE % 64);
        while bits == 0 && index < last / WORD_SPAN {
            index += 1;
            bits = self.0[index].load(Relaxed);
        }
        Some(index * WORD_SPAN + bits.trailing_zeros() as usize * GRANULE).filter(|&found| bits != 0 && found <= last)
    }

    pub fn of_block(self, index: usize) -> &'static BlockBits {
        &self.0.as_chunks().0[index]
    }
}
