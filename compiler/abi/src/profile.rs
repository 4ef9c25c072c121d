//! What code counts in, if it was built with `--profile-generate` or is about to be optimised at run time.
//! `docs/profiles.md` describes the file that the former writes.

use core::sync::atomic::{AtomicU64, AtomicUsize};

use crate::program::Table;

/// The first word of a profile, which its version follows.
pub const MAGIC: &str = "cilc-profile";
pub const VERSION: u32 = 2;

/// `fn(&'static ProfileRecord)`: has the profile written at exit. Calls after the first do nothing.
pub const START: &str = "cilc_profile_start";
/// `fn(&Histogram, target)`: counts one indirect call.
pub const NOTE_TARGET: &str = "cilc_profile_note_target";

/// Text is UTF-8 that ends with a zero byte.
#[repr(C)]
pub struct ProfileRecord {
    /// A hash of the keys of the application's methods.
    pub fingerprint: u64,
    /// [`CountedFunction`]s.
    pub functions: Table,
    /// A [`NamedTarget`] for each function whose address is taken.
    pub targets: Table,
}

#[repr(C)]
pub struct CountedFunction {
    /// The text of the lines that come before its counts.
    pub heading: usize,
    /// [`Site`]s: its branches, and then its indirect calls.
    pub sites: Table,
    /// An `AtomicU64` for the entry and one for each edge, and then a [`Histogram`] for each call.
    pub counters: usize,
}

/// A conditional branch or a switch of a method's IL, or an indirect call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Site {
    pub offset: u32,
    /// Zero for a call.
    pub edges: u32,
}

/// What has been counted at a site.
pub enum Tally<'a> {
    Branch(&'a [AtomicU64]),
    Call(&'a Histogram),
}

#[repr(C)]
pub struct NamedTarget {
    pub code: usize,
    /// The text of its key and its name.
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

impl Site {
    /// The bytes of its counters.
    pub fn size(self) -> usize {
        if self.edges == 0 { size_of::<Histogram>() } else { self.edges as usize * size_of::<AtomicU64>() }
    }

    /// Each site's offset and counts.
    ///
    /// # Safety
    /// `counters` is as in a [`CountedFunction`] with these sites, and outlives them.
    pub unsafe fn tallies(sites: &[Site], counters: usize) -> impl Iterator<Item = (u32, Tally<'_>)> {
        sites.iter().scan(counters + size_of::<AtomicU64>(), |next, site| {
            let start = core::mem::replace(next, *next + site.size());
            // SAFETY: by the contract.
            let tally = unsafe {
                match site.edges {
                    0 => Tally::Call(&*(start as *const Histogram)),
                    edges => Tally::Branch(core::slice::from_raw_parts(start as *const AtomicU64, edges as usize)),
                }
            };
            Some((site.offset, tally))
        })
    }
}
