//! What is known of each return address that an exception has passed. Entries are only ever added, so readers need no
//! lock; their number is bounded by the calls in the program.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use cilc_abi::exception::CatchDescriptor;

use super::lsda::{self, Landing};
use super::rule::{Rule, Tables};
use crate::program;

pub struct CallSite {
    return_address: usize,
    next: *const CallSite,
    pub rule: Rule,
    /// Zero for none.
    pub landing_pad: usize,
    /// Innermost first.
    pub catches: Vec<CatchDescriptor>,
}

static BUCKETS: [AtomicPtr<CallSite>; 1024] = [const { AtomicPtr::new(core::ptr::null_mut()) }; _];

#[inline]
pub fn call_site(return_address: usize) -> Option<&'static CallSite> {
    let bucket = &BUCKETS[return_address % BUCKETS.len()];
    let mut next = bucket.load(Acquire).cast_const();
    // SAFETY: entries are complete before they are linked, and never freed.
    while let Some(site) = unsafe { next.as_ref() } {
        if site.return_address == return_address {
            return Some(site);
        }
        next = site.next;
    }
    add(bucket, return_address)
}

/// Two threads may add the same address, which does no harm.
#[cold]
#[inline(never)]
fn add(bucket: &AtomicPtr<CallSite>, return_address: usize) -> Option<&'static CallSite> {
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
    let site = Box::leak(Box::new(CallSite { return_address, next: core::ptr::null(), rule, landing_pad, catches }));
    bucket.update(Release, Relaxed, |first| {
        site.next = first;
        &raw mut *site
    });
    Some(site)
}
