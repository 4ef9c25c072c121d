//! What is known of each return address that an exception has passed. Entries are only ever added, so readers need no
//! lock; their number is bounded by the calls in the program.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use cilc_abi::exception::CatchDescriptor;

use super::lsda::{self, Landing};
use super::rule::{Rule, Tables};
use super::run_time;
use crate::program;

#[derive(Clone, Copy)]
pub struct CallSite {
    /// What stands for the frame in a stack trace.
    pub trace_address: usize,
    pub rule: Rule,
    /// Zero for none.
    pub landing_pad: usize,
    /// Innermost first.
    pub catches: &'static [CatchDescriptor],
}

/// Its site's `trace_address` is the return address.
struct Entry {
    site: CallSite,
    next: *const Entry,
}

static BUCKETS: [AtomicPtr<Entry>; 1024] = [const { AtomicPtr::new(core::ptr::null_mut()) }; _];

#[inline(never)]
pub fn call_site(return_address: usize) -> Option<CallSite> {
    let bucket = &BUCKETS[return_address % BUCKETS.len()];
    let mut next = bucket.load(Acquire).cast_const();
    // SAFETY: entries are complete before they are linked, and never freed.
    while let Some(entry) = unsafe { next.as_ref() } {
        if entry.site.trace_address == return_address {
            return Some(entry.site);
        }
        next = entry.next;
    }
    run_time::call_site(return_address).or_else(|| add(bucket, return_address).copied())
}

/// Two threads may add the same address, which does no harm.
#[cold]
#[inline(never)]
fn add(bucket: &AtomicPtr<Entry>, return_address: usize) -> Option<&'static CallSite> {
    let (rule, handlers) = Tables::of_program()?.describe(return_address)?;
    let (mut landing_pad, mut catches) = (0, Vec::new());
    if let Some(handlers) = handlers {
        let (bytes, call) = (program::constants_from(handlers.lsda)?, return_address - 1 - handlers.function);
        // SAFETY: the function has our personality, so its types are descriptors.
        let Landing { pad, catches: found } = unsafe { lsda::find_landing(bytes, call) }.ok()?;
        if pad != 0 {
            (landing_pad, catches) = (handlers.function + pad, found);
        }
    }
    let site = CallSite { trace_address: return_address, rule, landing_pad, catches: catches.leak() };
    let entry = Box::leak(Box::new(Entry { site, next: core::ptr::null() }));
    bucket.update(Release, Relaxed, |first| {
        entry.next = first;
        &raw mut *entry
    });
    Some(&entry.site)
}
