//! The runtime linked into every executable: what compiled code and the C# support assembly cannot do themselves.
//!
//! | Module | Job |
//! |---|---|
//! | `heap` | The collector as a data structure, with no globals and no knowledge of threads |
//! | `gc` | The process's one heap: allocation, collection, finalization and the stress mode |
//! | `thread` | Each thread's state, stopping the world, transitions to native code, and faults |
//! | `sync` | Monitors and wait handles |
//! | `unwind`, `trace` | Throwing exceptions, and naming the frames of a stack |
//! | `library` | Starting inside a process that has another `main` |
//! | `profile` | Writing the counts of a `--profile-generate` build |
//! | `program`, `tables`, `inflate`, `cpu`, `os` | The executable and its packed data, the processor and the system |
//!
//! Functions named `cilc_*` are the interface; the linker drops those that a program does not use. Object references
//! are plain addresses, which is safe because objects never move and stacks are scanned conservatively. A managed
//! exception passes through a Rust frame without running its destructors, so no such frame holds any.

#![cfg_attr(not(test), no_std)]

extern crate alloc;

mod cpu;
#[cfg(all(feature = "program", not(test)))]
mod freestanding;
mod gc;
mod heap;
mod inflate;
mod library;
mod os;
mod profile;
mod program;
mod sync;
mod tables;
mod thread;
mod trace;
mod unwind;

use core::ffi::{c_char, c_int};

unsafe extern "C" {
    /// The managed start-up, which runs `Main` and exits.
    fn cilc_start(argument_count: c_int, arguments: *const *const c_char) -> !;
}

/// Runs the program.
///
/// # Safety
/// Call it once, on the main thread, with the arguments of C's `main`.
pub unsafe fn run(argument_count: c_int, arguments: *const *const c_char) -> ! {
    // SAFETY: nothing has run yet.
    unsafe { tables::unpack() };
    cpu::check();
    os::process::prepare();
    gc::initialize();
    library::note_started();
    thread::install_fault_handler();
    // The kernel put the arguments above every frame.
    thread::attach_main(arguments as usize);
    gc::start_stress_if_asked();
    // SAFETY: the heap exists and this thread is attached.
    unsafe { cilc_start(argument_count, arguments) }
}
