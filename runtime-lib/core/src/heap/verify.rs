//! Checks the heap at the end of a pause, for the stress mode: every survivor refers only to survivors.

use super::Heap;
use super::block::BLOCK_SIZE;
use super::object::{for_each_reference, type_word};
use super::sweep::POISON;
use crate::os;

impl Heap {
    /// The world must be stopped, with no object allocated since the collection.
    #[cold]
    pub fn verify(&self) {
        let space = self.space;
        let old = space.old().all_in(0..self.pool.block_count() * BLOCK_SIZE).map(|offset| space.base + offset);
        for object in old.chain(self.frozen.alive()) {
            // SAFETY: a marked address is committed. If it has a type it is an object, or else the program is lost.
            unsafe {
                let has_type = ![0, usize::from_ne_bytes([POISON; _])].contains(&type_word(object));
                if !has_type || space.contains(object) && space.find_object(object) != Some(object) {
                    fail(b"there is no object at the mark for ", object, object);
                }
                for_each_reference(object, 0..usize::MAX, |reference| {
                    if !space.is_old(reference) || self.frozen.is_dead(reference) {
                        fail(b"a survivor refers to the dead object at ", reference, object);
                    }
                });
            }
        }
    }
}

fn fail(problem: &[u8], address: usize, holder: usize) -> ! {
    os::report(b"Fatal error. The heap is damaged: ");
    os::report(problem);
    os::report_number(address);
    os::report(b", found at ");
    os::report_number(holder);
    os::fatal(".")
}
