//! Reports a stack overflow or other hardware fault, and aborts. Compiled code checks for null and for division by
//! zero itself, so no fault ever becomes an exception.

use core::ffi::{c_int, c_void};
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use super::Mutator;
use super::stop::STOP_SIGNAL;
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
    frame.walk_uncached(Mutator::current().stack(), |address| addresses.push(address));
    // An overflow happens in a prologue, which the trace table does not describe.
    trace::report_stack(addresses.as_slice().get(usize::from(is_overflow)..).unwrap_or_default());
    os::cilc_abort()
}
