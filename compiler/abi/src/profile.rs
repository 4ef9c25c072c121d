//! What a program built with `--profile-generate` counts in. `docs/profiles.md` describes the file that it writes.

use core::sync::atomic::{AtomicU64, AtomicUsize};

use crate::program::Table;

/// The first word of a profile, which its version follows.
pub const MAGIC: &str = "cilc-profile";
pub const VERSION: u32 = 1;

/// `fn(&'static ProfileRecord)`: has the profile written at exit. Calls after the first do nothing.
pub const START: &str = "cilc_profile_start";
/// `fn(&Histogram, code)`: counts one indirect call.
pub const NOTE_TARGET: &str = "cilc_profile_note_target";

/// Text is UTF-8 that ends with a zero byte.
#[repr(C)]
pub struct ProfileRecord {
    /// A hash of every function's name and shape.
    pub fingerprint: u64,
    /// [`CountedFunction`]s.
    pub functions: Table,
    /// A [`NamedTarget`] for each function whose address is taken.
    pub targets: Table,
}

#[repr(C)]
pub struct CountedFunction {
    pub name: usize,
    /// A hash of the control flow, which says what each counter means.
    pub shape: u64,
    /// `AtomicU64`s: one for the entry, then one for each edge of each branch and switch.
    pub counters: Table,
    /// A [`Histogram`] for each indirect call.
    pub histograms: Table,
}

#[repr(C)]
pub struct NamedTarget {
    pub code: usize,
    pub name: usize,
}

/// The commonest targets of one indirect call.
#[derive(Default)]
#[repr(C)]
pub struct Histogram {
    pub calls: AtomicU64,
    pub bins: [Bin; 8],
}

#[derive(Default)]
#[repr(C)]
pub struct Bin {
    pub code: AtomicUsize,
    pub count: AtomicU64,
}
