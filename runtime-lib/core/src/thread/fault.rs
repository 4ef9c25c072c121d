//! Reports a stack overflow or other hardware fault, and aborts. Compiled code checks for null and for division by
//! zero itself, so no fault ever becomes an exception.

use core::ffi::{c_int, c_void};
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use super::Mutator;
use super::stop::{STOP_SIGNAL, state};
use crate::os::memory::{self, AddressStack};
use crate::unwind::Frame;
use crate::{os, trace};

/// The handler needs a stack of its own when the thread's is full.
const SIGNAL_STACK_SIZE: usize = 64 * 1024;
/// A fault this near the stack pointer is an overflow: no frame touches memory further from it unprobed.
const OVERFLOW_REACH: usize = 64 * 1024;

pub fn install_fault_handler() {
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
        os::handle_signal(signal, on_fault, libc::SA_ONSTACK, STOP_SIGNAL);
    }
}

impl Mutator {
    /// Leaves alone a signal stack that native code has set up. With none, an overflow just kills the process.
    pub(super) fn install_signal_stack(&self) {
        // SAFETY: all zeroes is a valid `stack_t`, and the new stack stays mapped until it is removed.
        unsafe {
            let mut existing: libc::stack_t = core::mem::zeroed();
            libc::sigaltstack(core::ptr::null(), &mut existing);
            if existing.ss_flags & libc::SS_DISABLE != 0
                && let Some(start) = memory::map(SIGNAL_STACK_SIZE)
            {
                let stack = libc::stack_t { ss_sp: start as _, ss_flags: 0, ss_size: SIGNAL_STACK_SIZE };
                libc::sigaltstack(&stack, core::ptr::null_mut());
                self.signal_stack.set(start);
            }
        }
    }

    pub(super) fn remove_signal_stack(&self) {
        let start = self.signal_stack.replace(0);
        if start != 0 {
            let none = libc::stack_t { ss_sp: core::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
            // SAFETY: once it is disabled, nothing uses the stack.
            unsafe {
                libc::sigaltstack(&none, core::ptr::null_mut());
                memory::unmap(start..start + SIGNAL_STACK_SIZE);
            }
        }
    }
}

/// The signal stack of the thread that a handler interrupted; empty if it has none.
pub(super) fn signal_stack(context: &libc::ucontext_t) -> Range<usize> {
    let start = context.uc_stack.ss_sp as usize;
    start..start + context.uc_stack.ss_size
}

unsafe extern "C" fn on_fault(signal: c_int, information: *mut libc::siginfo_t, context: *mut c_void) {
    static REPORTING: AtomicBool = AtomicBool::new(false);
    if REPORTING.swap(true, Relaxed) {
        // Let the first thread finish its report, unless that report is what faulted.
        // SAFETY: it may be called in a handler.
        unsafe { libc::sleep(5) };
        os::cilc_abort();
    }
    // SAFETY: the arguments are the kernel's.
    let (address, frame) = unsafe { ((*information).si_addr() as usize, Frame::interrupted(&*context.cast())) };
    // The second test is for a signal whose own frame did not fit, which comes with no address.
    let is_overflow = signal == libc::SIGSEGV
        && (address.abs_diff(frame.stack_pointer) < OVERFLOW_REACH
            || frame.stack_pointer.abs_diff(Mutator::current().stack().start) < OVERFLOW_REACH / 4);
    os::report(match signal {
        _ if is_overflow => b"Stack overflow.\n",
        libc::SIGILL => b"Fatal error. The processor refused an instruction.\n",
        libc::SIGFPE => b"Fatal error. Native code divided by zero or overflowed a division.\n",
        _ => {
            b"Fatal error.\nSystem.AccessViolationException: Attempted to read or write protected memory. \
            This is often an indication that other memory is corrupt.\n"
        }
    });
    let mut addresses = AddressStack::default();
    frame.walk_uncached(Mutator::current().stack(), &mut |address| addresses.push(address));
    // An overflow happens in a prologue, which the trace table does not describe.
    let skipped = usize::from(is_overflow && !addresses.as_slice().is_empty());
    if addresses.as_slice().is_empty() {
        walk_from_foreign_code(&frame, &mut addresses);
    }
    trace::report_stack(addresses.as_slice().get(skipped..).unwrap_or_default());
    os::cilc_abort()
}

/// Only the program's own frames can be unwound, so this starts from the call that left them. A P/Invoke's return
/// address is at its anchor, or below any arguments that it pushed. Any other call is to a leaf such as `memmove`.
fn walk_from_foreign_code(interrupted: &Frame, addresses: &mut AddressStack) {
    const MOST_PUSHED_WORDS: usize = 32;
    let thread = Mutator::current();
    let (first, preserved, pushed) = match thread.state.load(Relaxed) {
        state::NATIVE | state::HELD => {
            let anchor = thread.anchor.get();
            (anchor.stack_pointer, anchor.registers, MOST_PUSHED_WORDS)
        }
        _ => (interrupted.stack_pointer, interrupted.preserved, 0),
    };
    let live = interrupted.stack_pointer.max(thread.stack().start)..thread.stack().end;
    for place in (0..=pushed).map(|words| first.wrapping_sub(8 * words)) {
        if live.contains(&place) && addresses.as_slice().is_empty() {
            // SAFETY: the place is in the part of the stack that is in use.
            unsafe { Frame::calling(place, preserved) }
                .walk_uncached(thread.stack(), &mut |address| addresses.push(address));
        }
    }
}
