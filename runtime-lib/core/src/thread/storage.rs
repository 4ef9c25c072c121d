//! The runtime's thread-local variables, and the block that they share with the program's thread statics.
//!
//! They are reached through TLS descriptors, which work in a library that is loaded late, and which the linker turns
//! into constants in an executable.

use core::ops::Range;

use super::Mutator;
use crate::program;

// Stable Rust has no thread-locals without `std`.
core::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".globl cilc_allocation_context, cilc_filter_frames, cilc_in_flight",
    ".type cilc_allocation_context, @tls_object",
    ".type cilc_filter_frames, @tls_object",
    ".type cilc_in_flight, @tls_object",
    ".balign 16",
    "cilc_allocation_context: .zero {size}",
    "cilc_filter_frames: .zero 8",
    "cilc_in_flight: .zero 16",
    ".popsection",
    size = const size_of::<Mutator>(),
);

/// The address of the calling thread's copy of a thread-local symbol.
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let address: usize;
        // SAFETY: a descriptor's function changes only `rax` and the flags, and always gives a thread the same answer.
        unsafe {
            core::arch::asm!(
                concat!("lea ", $symbol, "@TLSDESC(%rip), %rax"),
                concat!("call *", $symbol, "@TLSCALL(%rax)"),
                "add %fs:0, %rax",
                out("rax") address,
                options(att_syntax, pure, nomem),
            );
        }
        address
    }};
}

#[inline]
pub(super) fn mutator() -> *const Mutator {
    thread_local_address!("cilc_allocation_context") as *const Mutator
}

/// See [`cilc_abi::exception::FILTER_FRAMES`].
pub fn filter_frames() -> *mut usize {
    thread_local_address!("cilc_filter_frames") as *mut usize
}

/// Two words for the unwinder, which the collector scans.
pub fn in_flight() -> *mut [usize; 2] {
    thread_local_address!("cilc_in_flight") as *mut _
}

/// The linker counts from the start of the block in a shared library, and from its end in an executable.
fn mutator_offset() -> isize {
    let offset;
    // SAFETY: this only computes a constant.
    unsafe {
        core::arch::asm!(
            "lea cilc_allocation_context@DTPOFF({0}), {0}",
            inout(reg) 0isize => offset,
            options(att_syntax, pure, nomem, nostack),
        );
    }
    offset
}

/// If so, a thread's first use of these variables allocates them, which a signal handler must not do.
pub(super) fn is_allocated_lazily() -> bool {
    mutator_offset() >= 0
}

/// The distance from the thread pointer to the allocation context, or zero if that differs between threads.
#[unsafe(no_mangle)]
extern "C" fn cilc_allocation_context_offset() -> isize {
    if is_allocated_lazily() { 0 } else { mutator_offset() }
}

impl Mutator {
    /// The thread-local block that this is in.
    pub(super) fn thread_local_block(&self) -> Range<usize> {
        let origin = (self as *const Mutator as usize).wrapping_add_signed(-mutator_offset());
        if is_allocated_lazily() {
            origin..origin + program::thread_local_size()
        } else {
            origin - program::padded_thread_local_size()..origin
        }
    }
}
