//! Most of an open program's runtime is compressed, in two layers that are unpacked when it is first called.
//!
//! A layer's place is zeroed memory, to which the linker has given addresses like any other. Its stream unpacks to its
//! code and constants, and then to two columns of `u16`s with a row for each fix-up: the distance from the one before,
//! and an index into the imports. A fix-up adds that import's address to a 32-bit field, and subtracts the field's own.

use core::cell::UnsafeCell;
use core::sync::atomic::AtomicBool;

/// Takes a [`Layer`] in `r11`, and keeps the registers in which C passes arguments.
pub const UNPACK: &str = "cilc_unpack";

/// In the place of an import, for a row that only covers a part of a long distance.
pub const NO_IMPORT: u16 = u16::MAX;

pub const PAGE_SIZE: usize = 4096;

#[repr(C)]
pub struct Layer {
    pub is_unpacked: AtomicBool,
    /// That of a page. The layer has the whole of its last one.
    pub start: usize,
    /// Without the fix-ups. It is even.
    pub size: usize,
    pub fixup_count: usize,
    /// One frame of zstd.
    pub stream: usize,
    pub stream_size: usize,
    /// The address of an array of `i32`s, each the distance from itself to what it stands for.
    pub imports: usize,
    /// The address of the layer that is likely to be needed soon after this one, or zero.
    pub next: usize,
    /// Zeroed room for the lock under which it is unpacked.
    pub lock: UnsafeCell<[u64; 5]>,
}
