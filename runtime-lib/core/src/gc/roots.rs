//! The roots that an open program adds as it runs: the statics of types that were not compiled.

use alloc::boxed::Box;
use core::ops::Range;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

struct Added {
    range: Range<usize>,
    next: *const Added,
}

static NEWEST: AtomicPtr<Added> = AtomicPtr::new(core::ptr::null_mut());

/// Has the collector scan these words from now on. They must never be freed.
#[unsafe(no_mangle)]
extern "C" fn cilc_add_roots(start: usize, size: usize) {
    let added = Box::leak(Box::new(Added { range: start..start + size, next: core::ptr::null() }));
    NEWEST.update(Release, Relaxed, |newest| {
        added.next = newest;
        &raw mut *added
    });
}

pub fn added() -> impl Iterator<Item = Range<usize>> {
    // SAFETY: entries are complete before they are linked, and never freed.
    let entry = |pointer: *const Added| unsafe { pointer.as_ref() };
    core::iter::successors(entry(NEWEST.load(Acquire)), move |added| entry(added.next)).map(|added| added.range.clone())
}
