//! What the static library must define because it has no `std`.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{c_char, c_int};

use crate::os;

#[link(name = "c")]
unsafe extern "C" {}

#[unsafe(no_mangle)]
unsafe extern "C" fn main(argument_count: c_int, arguments: *const *const c_char) -> c_int {
    // SAFETY: the C library calls `main` once.
    unsafe { crate::run(argument_count, arguments) }
}

/// Leaves out the panic's message, since formatting it would add to every executable.
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    os::report(b"Fatal error. The cilc runtime failed");
    if let Some(location) = info.location() {
        os::report(b" at ");
        os::report(location.file().as_bytes());
        os::report(b":");
        os::report_number(location.line() as usize);
    }
    os::fatal(".")
}

// The precompiled `core` and `alloc` name this, though nothing here unwinds the Rust way.
core::arch::global_asm!(
    ".pushsection .text.rust_eh_personality,\"ax\",@progbits",
    ".weak rust_eh_personality",
    ".hidden rust_eh_personality",
    "rust_eh_personality: ud2",
    ".popsection",
);

struct Malloc;

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

// SAFETY: `malloc` aligns for any of C's types, and stricter layouts are refused.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        assert!(layout.align() <= align_of::<libc::max_align_t>());
        // SAFETY: any size may be asked for.
        let memory = unsafe { libc::malloc(layout.size()) };
        if memory.is_null() {
            os::fatal("Out of memory.");
        }
        memory.cast()
    }

    unsafe fn dealloc(&self, memory: *mut u8, _: Layout) {
        // SAFETY: it came from `alloc`.
        unsafe { libc::free(memory.cast()) }
    }
}
