//! Throws exceptions, in the two passes that [`cilc_abi::exception`] describes.
//!
//! The tables are the ordinary ones, `.eh_frame` and LLVM's LSDA. What they say of a return address is worked out once
//! and cached, so a frame then costs a hash look-up and a few loads. Neither pass needs state between calls, so
//! exceptions nest freely. Only the executable's own frames are unwound: every call from foreign code has a filter
//! that ends the search.
//!
//! Code that was compiled at run time has no such tables, and `run_time` asks its compiler instead.

mod cache;
mod frame;
mod in_flight;
mod lsda;
mod rule;
mod run_time;
#[cfg(test)]
mod tests;

use cilc_abi::exception::{CatchDescriptor, FilterFrame};
use cilc_abi::types::MethodTable;
pub use frame::Frame;
pub use in_flight::is_in_flight;

use crate::{os, thread};

unsafe extern "C" {
    /// Appends return addresses to the exception's stack trace. The first of a throw come with its `reason`, and the
    /// rest with zero.
    fn cilc_record_frames(exception: usize, reason: u32, addresses: *const usize, count: usize);
}

/// Defines a function that calls `$body` with its own first two arguments and the [`Frame`] of its caller.
macro_rules! with_callers_frame {
    ($(#[$attribute:meta])* fn $name:ident($($parameters:tt)*) -> $result:ty = $body:ident) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameters)*) -> $result {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "lea rax, [rsp + 8]",
                ".irp register, rax, r15, r14, r13, r12, rbp, rbx",
                "push \\register",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                "mov rdx, rsp",
                "call {body}",
                "add rsp, 56",
                ".cfi_adjust_cfa_offset -56",
                "ret",
                ".cfi_endproc",
                body = sym $body,
            )
        }
    };
}

with_callers_frame! {
    /// Finds the exception's handler, adding the frames up to it to the trace, and unwinds to it.
    fn cilc_throw(exception: usize, reason: u32) -> ! = throw
}
with_callers_frame! {
    /// See [`cilc_abi::exception::RESUME`].
    fn cilc_resume(exception: usize) -> ! = resume
}
with_callers_frame! {
    /// Stores as many of the stack's return addresses as fit, and gives the number of all.
    fn cilc_backtrace(addresses: *mut usize, capacity: usize) -> usize = backtrace
}
with_callers_frame! {
    /// Gives [`identity_of`] the caller of the frame that holds `address`, or zero if that is foreign code.
    fn cilc_identify_caller(address: usize) -> usize = identify_caller
}

/// The calling thread's [`cilc_abi::exception::FILTER_FRAMES`], for code that was compiled at run time.
#[unsafe(no_mangle)]
extern "C" fn cilc_find_filter_frames() -> *mut usize {
    thread::filter_frames()
}

/// Marks the functions whose landing pads are ours. A foreign unwinder that calls it is told to go on.
#[unsafe(no_mangle)]
extern "C" fn cilc_personality() -> i32 {
    const URC_CONTINUE_UNWIND: i32 = 8;
    URC_CONTINUE_UNWIND
}

/// # Safety
/// The exception is an object, and the frame is live.
pub unsafe extern "C" fn throw(exception: usize, reason: u32, thrower: &Frame) -> ! {
    // SAFETY: by the contract.
    unsafe {
        in_flight::note(exception, thrower.stack_pointer);
        search(exception, reason, *thrower);
        resume(exception, 0, thrower)
    }
}

/// The first pass.
unsafe fn search(exception: usize, reason: u32, mut frame: Frame) {
    let mut trace =
        PendingTrace { exception, reason, addresses: [const { core::mem::MaybeUninit::uninit() }; _], count: 0 };
    loop {
        let site = cache::call_site(frame.return_address).unwrap_or_else(|| no_handler());
        trace.add(site.trace_address);
        for catch in site.catches {
            // SAFETY: the descriptor is that of a handler in this frame.
            if unsafe { accepts(catch, exception, &frame, &mut trace) } {
                return trace.flush();
            }
        }
        // SAFETY: the rule is that of this frame.
        unsafe { frame.step(&site.rule) };
    }
}

unsafe fn accepts(catch: &CatchDescriptor, exception: usize, frame: &Frame, trace: &mut PendingTrace) -> bool {
    // SAFETY: method tables lead to method tables, and a frame with a filter has linked its record.
    unsafe {
        if catch.filter == 0 {
            let mut class = (exception as *const usize).read();
            while class != 0 && class != catch.class {
                class = (*(class as *const MethodTable)).parent;
            }
            return class == catch.class;
        }
        let mut record = thread::filter_frames().read();
        while record != 0 && record < frame.stack_pointer {
            record = (*(record as *const FilterFrame)).outer;
        }
        // A filter may look at the trace so far.
        trace.flush();
        core::mem::transmute::<usize, extern "C" fn(usize, usize) -> i32>(catch.filter)(exception, record) != 0
    }
}

/// The second pass, as far as the next landing pad.
unsafe extern "C" fn resume(exception: usize, _: usize, start: &Frame) -> ! {
    let mut frame = *start;
    loop {
        let site = cache::call_site(frame.return_address).unwrap_or_else(|| no_handler());
        // SAFETY: the landing pad and the rule are those of this frame, and no Rust frame below it has a destructor.
        unsafe {
            if site.landing_pad != 0 {
                in_flight::note(exception, frame.stack_pointer);
                frame.land(site.landing_pad, &site.rule, exception);
            }
            frame.step(&site.rule);
        }
    }
}

unsafe extern "C" fn backtrace(addresses: *mut usize, capacity: usize, start: &Frame) -> usize {
    let (mut frame, mut count) = (*start, 0);
    while let Some(site) = cache::call_site(frame.return_address) {
        // SAFETY: the caller has room for `capacity` addresses, and the rule is that of this frame.
        unsafe {
            if count < capacity {
                addresses.add(count).write(site.trace_address);
            }
            frame.step(&site.rule);
        }
        count += 1;
    }
    count
}

/// Whether the frame that holds `address` was called by `caller`, which is as it was at some other call. Both are live.
pub fn is_called_by(address: usize, caller: Frame) -> bool {
    // SAFETY: it only reads the calling thread's own frames.
    identity_of(&caller) == Some(unsafe { cilc_identify_caller(address) })
}

unsafe extern "C" fn identify_caller(address: usize, _: usize, start: &Frame) -> usize {
    let mut frame = *start;
    while frame.stack_pointer <= address {
        let Some(site) = cache::call_site(frame.return_address) else { return 0 };
        // SAFETY: the rule is that of this frame.
        unsafe { frame.step(&site.rule) };
    }
    identity_of(&frame).unwrap_or(0)
}

/// A frame's own stack pointer differs from call to call, but its caller's does not.
fn identity_of(frame: &Frame) -> Option<usize> {
    Some(frame.frame_address(&cache::call_site(frame.return_address)?.rule))
}

fn no_handler() -> ! {
    os::fatal("Fatal error. An exception reached a frame that cannot be unwound.")
}

/// Return addresses that are not yet in the exception.
struct PendingTrace {
    exception: usize,
    reason: u32,
    addresses: [core::mem::MaybeUninit<usize>; 64],
    count: usize,
}

impl PendingTrace {
    fn add(&mut self, address: usize) {
        if self.count == self.addresses.len() {
            self.flush();
        }
        self.addresses[self.count].write(address);
        self.count += 1;
    }

    fn flush(&mut self) {
        if self.count != 0 {
            // SAFETY: that many addresses have been written.
            unsafe { cilc_record_frames(self.exception, self.reason, self.addresses.as_ptr().cast(), self.count) };
            (self.reason, self.count) = (0, 0);
        }
    }
}
