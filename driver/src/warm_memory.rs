//! Keeps some memory ready for a phase that runs on one thread.
//!
//! The analysis of a large program grows by hundreds of megabytes. In a virtual machine, the first touch of those pages can
//! take a third of its time, while the other processors have nothing to do.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

const PAGE_SIZE: usize = 4096;
/// More than the analysis takes between two rounds.
const RESERVE: usize = 32 << 20;
const PERIOD: Duration = Duration::from_millis(20);
/// A small program is done before this, and would never use the reserve.
const FIRST_WAIT: Duration = Duration::from_millis(100);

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
