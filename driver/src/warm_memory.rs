//! Keeps memory ready: what has been freed, and some more for a phase that runs on one thread.
//!
//! The analysis of a large program grows by hundreds of megabytes. In a virtual machine, the first touch of those pages can
//! take a third of its time, while the other processors have nothing to do.

use std::ffi::c_long;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

const PAGE_SIZE: usize = 4096;
/// More than the analysis takes between two rounds.
const RESERVE: usize = 32 << 20;
const PERIOD: Duration = Duration::from_millis(20);
/// A small program is done before this, and would never use the reserve.
const FIRST_WAIT: Duration = Duration::from_millis(100);

/// mimalloc's `purge_delay`, which its bindings do not name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
/// In milliseconds. By default each phase would give back the pages that the next one is about to ask for.
const TIME_TO_KEEP_FREE_PAGES: c_long = 2000;

/// To be called before there is a second thread.
pub fn keep_free_pages() {
    // SAFETY: the option exists, and no other thread reads it meanwhile.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, TIME_TO_KEEP_FREE_PAGES) }
}

pub fn during<T>(work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let keep_ready = move || {
            let mut wait = FIRST_WAIT;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                touch_reserve();
                wait = PERIOD;
            }
        };
        // Without the thread the work is only slower.
        thread::Builder::new().spawn_scoped(scope, keep_ready).ok();
        let _running = running;
        work()
    })
}

/// The allocator hands out what was freed before it asks the system for more.
fn touch_reserve() {
    let mut reserve = Vec::<u8>::with_capacity(RESERVE);
    reserve.spare_capacity_mut().iter_mut().step_by(PAGE_SIZE).for_each(|byte| _ = byte.write(0));
    std::hint::black_box(&reserve);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_option_is_the_one_that_defaults_to_a_second() {
        // SAFETY: nothing in the tests sets an option.
        assert_eq!(unsafe { libmimalloc_sys::mi_option_get(PURGE_DELAY) }, 1000);
    }
}
