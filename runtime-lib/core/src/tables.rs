//! Unpacks the executable's tables, from the form that [`cilc_abi::tables`] describes.

use cilc_abi::tables::{STEP_BITS, Step};

use crate::os::memory::PAGE_SIZE;
use crate::{os, program};

/// # Safety
/// Call it once, before anything reads the program's data.
pub unsafe fn unpack() {
    let (tables, packed) = (program::tables(), program::packed_tables());
    [tables.clone(), program::writable_tables()].into_iter().for_each(os::memory::populate);
    let (mut steps, mut word) = (Steps(packed.start as *const u8), core::ptr::null_mut::<usize>());
    // SAFETY: the compiler wrote the steps, which stay within the tables. Nothing writes to the constant ones again.
    unsafe {
        while (steps.0 as usize) < packed.end {
            word = steps.take(word);
        }
        os::memory::protect(tables);
        os::memory::discard(packed.start.next_multiple_of(PAGE_SIZE)..packed.end / PAGE_SIZE * PAGE_SIZE);
    }
}

struct Steps(*const u8);

impl Steps {
    /// Does one step at `word`, and gives the word that comes next.
    #[inline(always)]
    unsafe fn take(&mut self, word: *mut usize) -> *mut usize {
        // SAFETY: as above.
        unsafe {
            let head = self.number();
            let count = head >> STEP_BITS;
            *word = match Step::ALL[head % Step::ALL.len()] {
                Step::Zeroes => return word.add(count),
                Step::Start => return self.place() as *mut usize,
                Step::Repeat => {
                    let earlier = word.sub(self.number());
                    (0..count).for_each(|index| *word.add(index) = *earlier.add(index));
                    return word.add(count);
                }
                Step::Number => (0..count).fold(0, |bits, index| bits | usize::from(self.byte()) << (8 * index)),
                Step::Ahead => word as usize + count,
                Step::Behind => word as usize - count,
                Step::Narrow => {
                    (0..4 * count).for_each(|index| *word.cast::<u16>().add(index) = (*self.0.add(index)).into());
                    self.0 = self.0.add(4 * count);
                    return word.add(count);
                }
                Step::Near if count == 0 => self.place(),
                Step::Near => *(self.place() as *const usize),
            };
            word.add(1)
        }
    }

    #[inline(always)]
    unsafe fn byte(&mut self) -> u8 {
        // SAFETY: as above.
        unsafe {
            self.0 = self.0.add(1);
            *self.0.sub(1)
        }
    }

    #[inline(always)]
    unsafe fn number(&mut self) -> usize {
        let (mut number, mut shift) = (0, 0);
        loop {
            // SAFETY: as above.
            let byte = unsafe { self.byte() };
            (number, shift) = (number | usize::from(byte & 0x7F) << shift, shift + 7);
            if byte < 0x80 {
                return number;
            }
        }
    }

    #[inline(always)]
    unsafe fn place(&mut self) -> usize {
        let field = self.0.cast::<i32>();
        // SAFETY: as above.
        unsafe {
            self.0 = field.add(1).cast();
            (field as usize).wrapping_add_signed(field.read_unaligned() as isize)
        }
    }
}
