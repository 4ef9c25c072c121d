//! Lets a thread that is running generated code keep that code alive: see [`CODE_GRANULE`].

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use cilc_abi::heap::CODE_GRANULE;

static START: AtomicUsize = AtomicUsize::new(0);
static SIZE: AtomicUsize = AtomicUsize::new(0);
static KEEPERS: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// `keepers` has a word for each granule of the code, and lasts for good. This is called once.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_set_code_keepers(start: usize, size: usize, keepers: usize) {
    START.store(start, Relaxed);
    KEEPERS.store(keepers, Relaxed);
    SIZE.store(size, Release);
}

/// The keeper, or zero, if the word points into such code.
#[inline]
pub fn keeper_of(word: usize) -> Option<usize> {
    let (size, offset) = (SIZE.load(Acquire), word.wrapping_sub(START.load(Relaxed)));
    // SAFETY: by the contract above.
    (offset < size)
        .then(|| unsafe { (KEEPERS.load(Relaxed) as *const usize).add(offset / CODE_GRANULE).read_volatile() })
}
