//! `CILC_GC_STRESS=1`: a thread that collects after every millisecond, so that the program is stopped at arbitrary
//! instructions, and freed memory is poisoned. Faults in roots and barriers are otherwise too rare to find.

use core::ffi::c_void;

use super::{finalizer, lock};
use crate::heap::Collection;
use crate::os;

const INTERVAL_MICROSECONDS: u32 = 1000;
/// Full collections hide a missing barrier, and take long in a large heap; so they get this share of the time at most.
const FULL_SHARE: u64 = 8;
const LEAST_NANOSECONDS_BETWEEN_FULL: u64 = 8_000_000;

pub fn start_stress_if_asked() {
    if os::environment_variable(c"CILC_GC_STRESS") == Some(b"1") {
        start_stress();
    }
}

pub(super) fn start_stress() {
    lock().heap.poison = true;
    if !os::spawn(0, stress_thread, core::ptr::null_mut()) {
        os::fatal("Fatal error. The thread for CILC_GC_STRESS could not be started.");
    }
}

/// It is not attached, and has no roots.
extern "C" fn stress_thread(_: *mut c_void) -> *mut c_void {
    let mut next_full = 0;
    loop {
        // SAFETY: it only sleeps.
        unsafe { libc::usleep(INTERVAL_MICROSECONDS) };
        let mut world = lock();
        let start = os::now();
        if start < next_full {
            world.collect(Collection::Minor, 0);
        } else {
            world.collect(Collection::Full, 0);
            let end = os::now();
            next_full = end + ((end - start) * FULL_SHARE).max(LEAST_NANOSECONDS_BETWEEN_FULL);
        }
        let has_finalizers = world.heap.pending_finalizers() > 0;
        drop(world);
        if has_finalizers {
            finalizer::request();
        }
    }
}
