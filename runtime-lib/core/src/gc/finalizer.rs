//! The finalizer thread, which starts when a collection first finds work for it.

use core::ffi::c_void;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use super::{SPACE, lock, wipe_dead_stack};
use crate::os;
use crate::os::futex::{self, Deadline};
use crate::thread::{Mutator, blocking, run_attached, without_stopping};

/// Managed code that runs finalizers until [`cilc_next_finalizable`] has no more. It is handed over with each object
/// that is registered, so that a program without finalizers contains neither it nor the thread.
static RUN_FINALIZERS: AtomicUsize = AtomicUsize::new(0);
static THREAD_BODY: AtomicUsize = AtomicUsize::new(0);
static STARTED: AtomicBool = AtomicBool::new(false);
static THREAD_ID: AtomicU32 = AtomicU32::new(0);
/// Counts of the times that the queue should be, and has been, emptied.
static REQUESTED: AtomicU32 = AtomicU32::new(0);
static FINISHED: AtomicU32 = AtomicU32::new(0);

type ThreadBody = extern "C" fn(*mut c_void) -> *mut c_void;

#[unsafe(no_mangle)]
pub(super) extern "C" fn cilc_register_finalizer(object: usize, run_finalizers: extern "C" fn()) {
    prepare_thread(run_finalizers);
    without_stopping(|| SPACE.get().register_finalizer(object));
}

#[inline(always)]
fn prepare_thread(run_finalizers: extern "C" fn()) {
    if THREAD_BODY.load(Acquire) == 0 {
        RUN_FINALIZERS.store(run_finalizers as usize, Relaxed);
        THREAD_BODY.store(finalizer_thread as ThreadBody as usize, Release);
    }
}

/// Has the thread call `run_finalizers` even if the queue is empty, and waits for that. False if it cannot be started.
#[unsafe(no_mangle)]
extern "C" fn cilc_run_finalizer_thread(run_finalizers: extern "C" fn()) -> bool {
    prepare_thread(run_finalizers);
    request().map(wait_until).is_some()
}

/// Unregisters the object, and says whether its finalizer was still to run.
#[unsafe(no_mangle)]
extern "C" fn cilc_claim_finalizer(object: usize) -> bool {
    without_stopping(|| SPACE.get().unregister_finalizer(object))
}

/// Null if there is none.
#[unsafe(no_mangle)]
pub(super) extern "C" fn cilc_next_finalizable() -> usize {
    lock().heap.next_finalizable().unwrap_or(0)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn cilc_wait_for_finalizers() {
    let has_work = lock().heap.pending_finalizers() > 0 || STARTED.load(Relaxed);
    if !has_work || THREAD_ID.load(Relaxed) == Mutator::current().id() {
        return;
    }
    request().into_iter().for_each(wait_until);
}

fn wait_until(ticket: u32) {
    blocking(|| {
        loop {
            let finished = FINISHED.load(Acquire);
            if finished.wrapping_sub(ticket) as i32 >= 0 {
                break;
            }
            futex::wait(&FINISHED, finished, Deadline::NEVER);
        }
    });
}

/// Asks for the queue to be emptied, once `prepare_thread` has run. Gives the count at which that is done, unless the
/// thread cannot be started just now. The heap's lock must not be held.
pub fn request() -> Option<u32> {
    if !STARTED.swap(true, Relaxed) {
        // SAFETY: `prepare_thread` has stored the address.
        let body = unsafe { core::mem::transmute::<usize, ThreadBody>(THREAD_BODY.load(Acquire)) };
        if !os::spawn(0, body, core::ptr::null_mut()) {
            STARTED.store(false, Relaxed);
            return None;
        }
    }
    let ticket = REQUESTED.fetch_add(1, AcqRel).wrapping_add(1);
    futex::wake_one(&REQUESTED);
    Some(ticket)
}

extern "C" fn finalizer_thread(_: *mut c_void) -> *mut c_void {
    // SAFETY: the address was stored before that of this function.
    let run_finalizers = unsafe { core::mem::transmute::<usize, extern "C" fn()>(RUN_FINALIZERS.load(Relaxed)) };
    run_attached(None, || {
        THREAD_ID.store(Mutator::current().id(), Relaxed);
        loop {
            blocking(|| futex::wait(&REQUESTED, FINISHED.load(Relaxed), Deadline::NEVER));
            let requested = REQUESTED.load(Acquire);
            run_finalizers();
            wipe_dead_stack();
            FINISHED.store(requested, Release);
            futex::wake_all(&FINISHED);
        }
    })
}
