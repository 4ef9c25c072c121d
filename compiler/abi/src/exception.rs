//! What the two passes of a throw read.
//!
//! The first pass walks the stack and tries the [`CatchDescriptor`]s of each frame's landing pad, until one accepts.
//! The second pass enters every landing pad in turn with the exception object in `rax`. The pad's own code repeats the
//! type tests, runs `finally` blocks, and calls [`RESUME`] if the exception is not for it.

/// `fn(exception) -> !`: goes on with the second pass from the calling frame.
pub const RESUME: &str = "cilc_resume";
/// `extern "C" fn(address)`: the frame that holds this address has left the last of its running handlers.
pub const END_CATCH: &str = "cilc_end_catch";
/// The personality routine of every function whose landing pads are ours.
pub const PERSONALITY: &str = "cilc_personality";
/// The thread-local pointer to the innermost [`FilterFrame`].
pub const FILTER_FRAMES: &str = "cilc_filter_frames";
/// `extern "C" fn(return_address, &mut RunTimeCall) -> bool`, which is false outside the code that was compiled at run
/// time. Only an open program defines it. A signal handler may call it.
pub const FIND_RUN_TIME_CALL: &str = "cilc_find_run_time_call";

/// An entry in the type table of a function's exception table.
#[repr(C)]
pub struct CatchDescriptor {
    /// The method table of the class caught. Null for a filter.
    pub class: usize,
    /// For a filter, `extern "C" fn(exception, *mut FilterFrame) -> i32`, which is not zero if it accepts and lets no
    /// exception out. With both fields null, the handler takes everything.
    pub filter: usize,
}

/// Starts the record that a method shares with its filters, and is linked while the method runs.
///
/// A method has one such record and is never inlined, so its frame's record is the first in the list that lies at or
/// above the frame's stack pointer. The filters keep their verdicts in the rest of the record.
#[repr(C)]
pub struct FilterFrame {
    pub outer: usize,
}

/// What the tables would say of a call, had its function been compiled ahead of time. The frame has a frame pointer.
#[repr(C)]
pub struct RunTimeCall {
    /// What stands for the return address in a trace: see [`crate::trace::RUN_TIME`].
    pub trace_address: usize,
    /// Zero for none.
    pub landing_pad: usize,
    /// Innermost first. They last as long as the frame.
    pub catches: *const CatchDescriptor,
    pub catch_count: usize,
    /// Where `rbx`, `rbp` and `r12` to `r15` are kept, from the caller's stack pointer. Zero for one left alone.
    pub saved_at: [i32; 6],
}
