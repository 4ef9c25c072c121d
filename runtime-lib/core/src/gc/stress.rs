//! `CILC_GC_STRESS=1`: a thread that collects after every millisecond, so that the program is stopped at arbitrary
//! instructions, and concurrent cycles start and end at them. Freed memory is poisoned, and the heap is verified. Faults
//! in roots and barriers are otherwise too rare to find.

use core::ffi::c_void;

use super::{lock, unlock_and_finalize};
use crate::heap::Collection;
use crate::os;

const INTERVAL_MICROSECONDS: u32 = 1000;
/// Full collections and verifying take long in a large heap, so each gets this share of the time at most.
const SHARE: u64 = 8;
const LEAST_NANOSECONDS_BETWEEN_FULL: u64 = 8_000_000;
/// One full collection in this many is a blocking one, which would hide a missing barrier.
const BLOCKING_PERIOD: usize = 4;

pub fn start_stress_if_asked() {
    if os::environment_variable(c"CILC_GC_STRESS") == Some(b"1") {
        start_stress();
    }
}

pub(super) fn start_stress() {
    lock().heap.is_stressed = true;
    if !os::spawn(0, stress_thread, core::ptr::null_mut()) {
        os::fatal("Fatal error. The thread for CILC_GC_STRESS could not be started.");
    }
}

/// It is not attached, and has no roots.
extern "C" fn stress_thread(_: *mut c_void) -> *mut c_void {
    let (mut next_verification, mut next_full, mut full_start) = (0, 0, None::<u64>);
    loop {
        // SAFETY: it only sleeps.
        unsafe { libc::usleep(INTERVAL_MICROSECONDS) };
        let mut world = lock();
        let start = os::now();
        if let Some(began) = full_start.take_if(|_| !world.heap.is_marking()) {
            next_full = start + ((start - began) * SHARE).max(LEAST_NANOSECONDS_BETWEEN_FULL);
        }
        let collection = match world.heap.statistics.full_collections % BLOCKING_PERIOD {
            _ if start < next_full || full_start.is_some() => Collection::Minor,
            0 => Collection::Blocking,
            _ => Collection::Concurrent,
        };
        if collection != Collection::Minor {
            full_start = Some(start);
        }
        let verifies = start >= next_verification;
        // A program that asks about the collection that it has just made must not hear of this one instead.
        let [minor, blocking, _] = world.heap.records;
        world.collect(collection, 0, verifies);
        world.heap.records[..2].copy_from_slice(&[minor, blocking]);
        if verifies {
            next_verification = start + (os::now() - start) * SHARE;
        }
        unlock_and_finalize(world);
    }
}
