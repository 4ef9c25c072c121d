//! The signal that stops threads, which the program may use as well.
//!
//! The collector tags the signals that it sends, and passes any other to the handler that it displaced. The program can
//! install a handler at any time, so the collector looks before each stop, and if need be puts its own on top again.
//! Each time it uses another entry point, which remembers what lay under it. A handler that calls or restores the one
//! that it displaced then reaches the layer below it, and never itself:
//!
//! ```text
//! entry point 1 -> the program's handler -> entry point 0 -> SIG_DFL
//! ```

use core::ffi::{c_int, c_void};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::stop::STOP_SIGNAL;
use crate::os::{self, SignalHandler};

const ENTRY_POINTS: [SignalHandler; 8] =
    [enter::<0>, enter::<1>, enter::<2>, enter::<3>, enter::<4>, enter::<5>, enter::<6>, enter::<7>];
/// The handler under each entry point. Its address is also the tag, which differs from that of any other runtime.
static DISPLACED: [AtomicUsize; ENTRY_POINTS.len()] = [const { AtomicUsize::new(libc::SIG_DFL) }; _];
static LAYERS_MADE: AtomicUsize = AtomicUsize::new(0);

/// Makes sure that the signal reaches the collector. Only the thread that stops the world calls it.
pub fn claim() {
    // SAFETY: all zeroes is a valid `sigaction`, which the call only fills in.
    let current = unsafe {
        let mut action: libc::sigaction = core::mem::zeroed();
        libc::sigaction(STOP_SIGNAL, core::ptr::null(), &mut action);
        action.sa_sigaction
    };
    let made = LAYERS_MADE.load(Relaxed);
    // A library trusts a later handler to pass signals on, or two runtimes would displace each other without end.
    let is_trusted = made != 0 && crate::library::is_guest() && is_handler(current);
    if is_trusted || ENTRY_POINTS.iter().any(|&entry| entry as usize == current) {
        return;
    }
    let layer = DISPLACED.iter().take(made).position(|handler| handler.load(Relaxed) == current).unwrap_or_else(|| {
        LAYERS_MADE.store(made + 1, Relaxed);
        made % ENTRY_POINTS.len()
    });
    DISPLACED[layer].store(current, Release);
    let displaced = os::handle_signal(STOP_SIGNAL, ENTRY_POINTS[layer], libc::SA_RESTART, STOP_SIGNAL);
    // Another thread may have changed it since it was read.
    DISPLACED[layer].store(displaced.sa_sigaction, Release);
}

/// # Safety
/// The thread has not ended.
pub unsafe fn send(thread: libc::pthread_t) {
    // SAFETY: by the contract.
    unsafe {
        if libc::pthread_sigqueue(thread, STOP_SIGNAL, libc::sigval { sival_ptr: tag() }) != 0 {
            libc::pthread_kill(thread, STOP_SIGNAL);
        }
    }
}

fn tag() -> *mut c_void {
    DISPLACED.as_ptr().cast_mut().cast()
}

fn is_handler(action: usize) -> bool {
    action != libc::SIG_DFL && action != libc::SIG_IGN
}

unsafe extern "C" fn enter<const LAYER: usize>(signal: c_int, information: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the arguments are the kernel's.
    unsafe { handle(signal, information, context, DISPLACED[LAYER].load(Acquire)) }
}

/// Any signal serves to stop, since the kernel merges the collector's with one that is pending for the thread.
#[inline(never)]
unsafe fn handle(signal: c_int, information: *mut libc::siginfo_t, context: *mut c_void, displaced: usize) {
    // SAFETY: the pointers are the kernel's. A handler that takes only the signal ignores the other registers.
    unsafe {
        let is_own =
            information.as_ref().is_some_and(|it| it.si_code == libc::SI_QUEUE && it.si_value().sival_ptr == tag());
        if let Some(context) = context.cast::<libc::ucontext_t>().as_ref() {
            super::stop::stop_if_asked(context);
        }
        if !is_own && is_handler(displaced) {
            core::mem::transmute::<usize, SignalHandler>(displaced)(signal, information, context);
        }
    }
}
