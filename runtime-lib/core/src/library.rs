//! The runtime as part of a library, in a process that is someone else's.
//!
//! It starts in the first call of an export. The host keeps its handlers for faults and its resource limits.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

use crate::os::futex::Mutex;
use crate::{cpu, gc, thread};

static STARTED: AtomicBool = AtomicBool::new(false);
static IS_GUEST: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    /// The managed start-up of a library.
    safe fn cilc_start_library();
}

/// An executable starts the runtime in its own way.
pub fn note_started() {
    STARTED.store(true, Release);
}

/// Whether this is a library's runtime, of which a process may have several.
pub fn is_guest() -> bool {
    IS_GUEST.load(Acquire)
}

/// Attaches a thread that native code started. The first starts the runtime, and any that come meanwhile wait for it.
#[cold]
pub fn admit_thread() {
    static STARTING: Mutex<()> = Mutex::new(());
    if !STARTED.load(Acquire) {
        let _guard = STARTING.lock();
        if !STARTED.load(Acquire) {
            IS_GUEST.store(true, Release);
            cpu::check();
            gc::initialize();
            thread::attach_foreign();
            gc::start_stress_if_asked();
            thread::as_managed(|| cilc_start_library());
            return note_started();
        }
    }
    thread::attach_foreign();
}

#[cfg(test)]
#[unsafe(export_name = "cilc_start_library")]
extern "C" fn start_in_tests() {
    unreachable!("tests start the runtime as an executable does");
}
