//! Whether a thread has been told to abort, and whether it may do so now. `Aborts.cs` throws the exception.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::{Mutator, ThreadControl, blocking};
use crate::os::futex::{self, Deadline};
use crate::unwind;

/// A request stays until it is withdrawn, so the exception is thrown again after each `catch`.
#[derive(Default)]
pub struct Abort(AtomicU32);

const NONE: u32 = 0;
const REQUESTED: u32 = 1;
const THROWN: u32 = 2;

impl Abort {
    pub fn is_requested(&self) -> bool {
        self.0.load(Acquire) != NONE
    }

    /// Lets the thread that asked go on, and gives the earlier state.
    fn answer(&self, state: u32) -> u32 {
        let before = self.0.swap(state, AcqRel);
        if before == REQUESTED {
            futex::wake_all(&self.0);
        }
        before
    }
}

/// Callbacks that are running now lie further up the stack than an abort will get.
#[unsafe(no_mangle)]
extern "C" fn cilc_begin_abortable() {
    Mutator::current().is_called_back.set(false);
}

/// As on `dotnet`, this returns only once the other thread has thrown the abort or withdrawn it.
#[unsafe(no_mangle)]
extern "C" fn cilc_thread_abort(thread: &ThreadControl) {
    let state = &thread.abort.0;
    state.store(REQUESTED, Release);
    blocking(|| {
        while state.load(Acquire) == REQUESTED {
            futex::wait(state, REQUESTED, Deadline::NEVER);
        }
    });
}

/// No handler or static constructor is cut short, and no exception can leave a callback.
#[unsafe(no_mangle)]
extern "C" fn cilc_is_abort_due() -> bool {
    let thread = Mutator::current();
    let must_wait = thread.defers_abort.get() || thread.is_called_back.get() || unwind::is_in_flight();
    thread.control().abort.is_requested() && !must_wait
}

/// For a thread that is about to throw its abort.
#[unsafe(no_mangle)]
extern "C" fn cilc_accept_abort() {
    Mutator::current().control().abort.answer(THROWN);
}

/// Says whether the calling thread had been told to abort.
#[unsafe(no_mangle)]
extern "C" fn cilc_withdraw_abort() -> bool {
    Mutator::current().control().abort.answer(NONE) != NONE
}

/// Sets whether the calling thread is in a `finally` block or a static constructor, and says whether it was.
#[unsafe(no_mangle)]
extern "C" fn cilc_defer_aborts(defers: bool) -> bool {
    Mutator::current().defers_abort.replace(defers)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_are_aborts_deferred() -> bool {
    Mutator::current().defers_abort.get()
}
