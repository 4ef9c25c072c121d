//! The threads that mark beside the program, and then sweep. A program whose heap stays small never has any.

use core::ffi::c_void;

use super::{MARKING, World, lock, unlock_and_finalize};
use crate::heap::Collection;
use crate::os;
use crate::os::memory::AddressStack;

const STACK_SIZE: usize = 256 * 1024;
/// Between two steps of sweeping, so that the threads which allocate can have the lock.
const REST_MICROSECONDS: u32 = 100;

impl World {
    /// A collection ends without them too, should the system refuse: the threads that allocate then do the work.
    pub(super) fn start_workers(&mut self, collection: Collection) {
        // The thread that stops the world is the last marker.
        let wanted = if self.heap.wants_workers(collection) { (self.heap.settings().markers - 1).max(1) } else { 0 };
        while self.workers < wanted && os::spawn(STACK_SIZE, work, core::ptr::null_mut()) {
            self.workers += 1;
        }
    }
}

/// It is not attached, and has no roots.
extern "C" fn work(_: *mut c_void) -> *mut c_void {
    os::name_thread(c".NET BGC");
    let mut stack = AddressStack::default();
    loop {
        MARKING.get().work(&mut stack);
        let mut world = lock();
        if world.heap.is_marking() && !world.heap.is_postponed() {
            world.collect(Collection::Minor, 0, false);
            unlock_and_finalize(world);
            continue;
        }
        while !world.heap.is_marking() && world.heap.tidy() {
            drop(world);
            // SAFETY: it only sleeps.
            unsafe { libc::usleep(REST_MICROSECONDS) };
            world = lock();
        }
    }
}
