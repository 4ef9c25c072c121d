//! What other threads know of a thread: its id and state, and how to wake, interrupt or join it.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::abort::Abort;
use super::{Mutator, blocking};
use crate::os::futex::{self, Deadline, Mutex};
use crate::sync::{Waitable, abandon_named_mutexes};

/// Always inside an `Arc`, of which the `Thread` object and the running thread each hold a count.
pub struct ThreadControl {
    id: u32,
    /// Bits of `System.Threading.ThreadState`.
    state: AtomicU32,
    /// [`WOKEN`] and [`INTERRUPTED`].
    signals: AtomicU32,
    pub(super) abort: Abort,
    ended: Waitable,
}

const BACKGROUND: u32 = 4;
const UNSTARTED: u32 = 8;
const STOPPED: u32 = 16;
const WAIT_SLEEP_JOIN: u32 = 32;
const ABORT_REQUESTED: u32 = 128;

const WOKEN: u32 = 1;
const INTERRUPTED: u32 = 2;

/// Why a wait ended without what it waited for. The numbers are known to the managed code.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitEnd {
    TimedOut = -1,
    Interrupted = -2,
}

/// Ids are reused, so that they stay small.
struct Ids {
    highest: u32,
    free: Vec<u32>,
}

static IDS: Mutex<Ids> = Mutex::new(Ids { highest: 0, free: Vec::new() });

/// How many threads keep the process alive. The lock makes a thread's state and this count change together.
static FOREGROUND_THREADS: AtomicU32 = AtomicU32::new(0);
static STATE_CHANGES: Mutex<()> = Mutex::new(());

impl ThreadControl {
    pub fn new() -> Arc<ThreadControl> {
        let ids = &mut *IDS.lock();
        let id = ids.free.pop().unwrap_or_else(|| {
            ids.highest += 1;
            ids.highest
        });
        let ended = Waitable::event(true, false);
        let (state, signals) = (AtomicU32::new(UNSTARTED), AtomicU32::new(0));
        Arc::new(ThreadControl { id, state, signals, abort: Abort::default(), ended })
    }

    pub(super) fn running_in_background() -> Arc<ThreadControl> {
        let control = ThreadControl::new();
        control.state.store(BACKGROUND, Relaxed);
        control
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn share(&self) -> Arc<ThreadControl> {
        // SAFETY: every control is inside an `Arc`, which is alive since `self` is.
        unsafe {
            Arc::increment_strong_count(self);
            Arc::from_raw(self)
        }
    }

    pub(super) fn note_start(&self) {
        self.change_state(0, UNSTARTED);
    }

    pub(super) fn note_end(&self) {
        Waitable::abandon_mutexes(self.id);
        abandon_named_mutexes(self.id);
        self.change_state(STOPPED, BACKGROUND);
        self.ended.set_event(true);
    }

    #[inline(never)]
    fn change_state(&self, set: u32, clear: u32) {
        let is_foreground = |state: u32| state & (BACKGROUND | UNSTARTED | STOPPED) == 0;
        let _guard = STATE_CHANGES.lock();
        let before = self.state.update(Release, Relaxed, |state| state & !clear | set);
        match (is_foreground(before), is_foreground(before & !clear | set)) {
            (false, true) => _ = FOREGROUND_THREADS.fetch_add(1, Relaxed),
            (true, false) if FOREGROUND_THREADS.fetch_sub(1, Release) == 1 => futex::wake_all(&FOREGROUND_THREADS),
            _ => {}
        }
    }

    /// Ends the thread's [`Self::park`], or its next one.
    pub fn wake(&self) {
        self.signal(WOKEN);
    }

    fn signal(&self, bit: u32) {
        self.signals.fetch_or(bit, Release);
        futex::wake_one(&self.signals);
    }

    /// Puts the calling thread, whose control this is, to sleep. It may be woken for the sake of an earlier wait.
    ///
    /// An interrupt stays pending until [`Self::give_up`], since the wait may turn out to have succeeded.
    pub fn park(&self, deadline: Deadline, interruptible: bool) -> Result<(), WaitEnd> {
        self.waiting(|| {
            loop {
                let signals = self.signals.fetch_and(!WOKEN, AcqRel);
                if signals & WOKEN != 0 {
                    return Ok(());
                } else if interruptible && signals & INTERRUPTED != 0 {
                    return Err(WaitEnd::Interrupted);
                } else if deadline == Deadline::PAST || !futex::wait(&self.signals, signals, deadline) {
                    return Err(WaitEnd::TimedOut);
                }
            }
        })
    }

    /// Runs `wait`, which touches no object, while others see the calling thread as waiting.
    pub fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.state.fetch_or(WAIT_SLEEP_JOIN, Release);
        let result = blocking(wait);
        self.state.fetch_and(!WAIT_SLEEP_JOIN, Release);
        result
    }

    /// Notes that the caller is about to be told why its wait failed.
    pub fn give_up(&self, end: WaitEnd) -> WaitEnd {
        if end == WaitEnd::Interrupted {
            self.signals.fetch_and(!INTERRUPTED, Relaxed);
        }
        end
    }

    /// Delivers an interrupt that is already pending.
    pub fn check_interrupt(&self) -> Result<(), WaitEnd> {
        if self.signals.load(Acquire) & INTERRUPTED == 0 { Ok(()) } else { Err(self.give_up(WaitEnd::Interrupted)) }
    }
}

impl Drop for ThreadControl {
    fn drop(&mut self) {
        IDS.lock().free.push(self.id);
    }
}

/// Gives a count of a new, unstarted thread.
#[unsafe(no_mangle)]
extern "C" fn cilc_thread_new() -> *const ThreadControl {
    Arc::into_raw(ThreadControl::new())
}

/// Gives a count of the calling thread.
#[unsafe(no_mangle)]
extern "C" fn cilc_thread_current() -> *const ThreadControl {
    Arc::into_raw(Mutator::current().control().share())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_thread_release(thread: *const ThreadControl) {
    // SAFETY: the caller gives up its count.
    unsafe { Arc::decrement_strong_count(thread) }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_thread_id(thread: &ThreadControl) -> u32 {
    thread.id
}

#[unsafe(no_mangle)]
extern "C" fn cilc_thread_state(thread: &ThreadControl) -> u32 {
    thread.state.load(Acquire) | if thread.abort.is_requested() { ABORT_REQUESTED } else { 0 }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_thread_set_background(thread: &ThreadControl, background: bool) {
    thread.change_state(if background { BACKGROUND } else { 0 }, BACKGROUND);
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_thread_interrupt(thread: &ThreadControl) {
    thread.signal(INTERRUPTED);
}

/// A wait handle that is set when the thread has ended.
#[unsafe(no_mangle)]
extern "C" fn cilc_thread_ended(thread: &ThreadControl) -> &Waitable {
    &thread.ended
}

#[unsafe(no_mangle)]
extern "C" fn cilc_sleep(timeout: i32) -> WaitEnd {
    let (control, deadline) = (Mutator::current().control(), Deadline::after_milliseconds(timeout));
    if timeout == 0 {
        // SAFETY: it takes nothing, and never fails on Linux.
        unsafe { libc::sched_yield() };
    }
    loop {
        if let Err(end) = control.park(deadline, true) {
            return control.give_up(end);
        }
    }
}

/// For the main thread once `Main` has returned. To others it then looks as if it has ended, so they can join it.
#[unsafe(no_mangle)]
extern "C" fn cilc_wait_for_foreground_threads() {
    Mutator::current().control().note_end();
    blocking(|| {
        while let count @ 1.. = FOREGROUND_THREADS.load(Acquire) {
            futex::wait(&FOREGROUND_THREADS, count, Deadline::NEVER);
        }
    });
}
