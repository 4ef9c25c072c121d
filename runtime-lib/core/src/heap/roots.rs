//! The objects that conservative roots point into.

use core::ops::Range;

use super::tracer::Territory;
use crate::os::memory::AddressStack;

/// Finding them needs the old marks, so it comes before any marking.
pub struct Roots {
    pub(super) territory: Territory,
    pub(super) objects: AddressStack,
}

impl Roots {
    pub fn add_word(&mut self, word: usize) {
        let Territory { space, frozen, keepers } = &self.territory;
        let word = keepers.resolve(word);
        if let Some(object) = space.find_object(word).or_else(|| frozen.find_object(word)) {
            self.objects.push(object);
        }
    }

    /// # Safety
    /// The range is readable.
    #[inline(never)]
    pub unsafe fn add_range(&mut self, range: Range<usize>) {
        for address in (range.start.next_multiple_of(8)..range.end & !7).step_by(8) {
            // SAFETY: by the contract. It is volatile because native code may be writing to its own variables.
            self.add_word(unsafe { (address as *const usize).read_volatile() });
        }
    }
}
