//! Whether a thread is between a throw and the end of its handler, which `Marshal.GetExceptionCode` tells.
//!
//! It is enough to know the outermost such exception, and the stack pointer of the frame that it has reached.

use crate::thread;

/// An exception that gets as far as an earlier one's frame replaces that.
#[inline]
pub fn note(exception: usize, stack_pointer: usize) {
    // SAFETY: the words are this thread's.
    unsafe {
        if stack_pointer >= thread::in_flight().read()[0] {
            thread::in_flight().write([stack_pointer, exception]);
        }
    }
}

/// See [`cilc_abi::exception::END_CATCH`].
#[unsafe(no_mangle)]
extern "C" fn cilc_end_catch(within_frame: usize) {
    // SAFETY: the words are this thread's.
    unsafe {
        if within_frame >= thread::in_flight().read()[0] {
            thread::in_flight().write([0; 2]);
        }
    }
}

pub fn is_in_flight() -> bool {
    cilc_exception_in_flight() != 0
}

/// Null if there is none.
#[unsafe(no_mangle)]
extern "C" fn cilc_exception_in_flight() -> usize {
    // SAFETY: the words are this thread's.
    unsafe { thread::in_flight().read()[1] }
}
