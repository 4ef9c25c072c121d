//! Lets whatever uses the code and data that a program has made as it runs keep them alive: see [`KEEPER_GRANULE`].

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use cilc_abi::heap::KEEPER_GRANULE;

static CURRENT: AtomicPtr<Keepers> = AtomicPtr::new(core::ptr::null_mut());

/// The addresses that may have keepers.
#[derive(Clone, Copy, Default)]
pub struct Keepers {
    start: usize,
    size: usize,
    /// By granule.
    table: &'static [AtomicUsize],
}

/// # Safety
/// `table` has a word for each granule of the range, and lasts for good.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_set_keepers(start: usize, size: usize, table: *const AtomicUsize) {
    // SAFETY: by the contract.
    let table = unsafe { core::slice::from_raw_parts(table, size / KEEPER_GRANULE) };
    CURRENT.store(alloc::boxed::Box::leak(Keepers { start, size, table }.into()), Release);
}

impl Keepers {
    pub fn current() -> Keepers {
        // SAFETY: it is never freed.
        unsafe { CURRENT.load(Acquire).as_ref() }.copied().unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    /// The keeper, or zero, of an address in the range. Any other address stands for itself.
    pub(super) fn resolve(&self, address: usize) -> usize {
        self.table.get(address.wrapping_sub(self.start) / KEEPER_GRANULE).map_or(address, |keeper| keeper.load(Relaxed))
    }
}
