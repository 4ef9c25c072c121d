//! The one string for each text that is a literal or has been interned. Objects never move, so an address names one.

use std::sync::{LazyLock, Mutex, PoisonError};

use cilc_abi::object::{LENGTH_OFFSET, STRING_DATA_OFFSET};
use rustc_hash::FxHashMap;

use crate::{program, vm};

/// The keys are the strings' own characters.
static STRINGS: LazyLock<Mutex<FxHashMap<&'static [u16], usize>>> = LazyLock::new(|| {
    // SAFETY: literals are strings, and part of the executable.
    Mutex::new(program::literals().iter().map(|&string| (unsafe { characters(string) }, string)).collect())
});

/// `make` gives a string of that text which lives for ever.
pub fn find_or_add(text: &[u16], make: impl FnOnce() -> usize) -> usize {
    let mut strings = STRINGS.lock().unwrap_or_else(PoisonError::into_inner);
    strings.get(text).copied().unwrap_or_else(|| {
        let string = make();
        // SAFETY: by the contract of `make`.
        strings.insert(unsafe { characters(string) }, string);
        string
    })
}

/// `String.Intern`, or without `add` `String.IsInterned`.
///
/// # Safety
/// `string` is a string.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_intern(string: usize, add: bool) -> usize {
    // SAFETY: the caller holds the string during the call, and the text is only kept if the string is.
    let text = unsafe { characters(string) };
    if !add {
        return STRINGS.lock().unwrap_or_else(PoisonError::into_inner).get(text).copied().unwrap_or(0);
    }
    find_or_add(text, || {
        vm::keep_alive(string);
        string
    })
}

/// # Safety
/// `string` is a string that outlives the result.
unsafe fn characters(string: usize) -> &'static [u16] {
    // SAFETY: by the contract.
    unsafe {
        let length = ((string + LENGTH_OFFSET as usize) as *const u32).read();
        std::slice::from_raw_parts((string + STRING_DATA_OFFSET as usize) as *const u16, length as usize)
    }
}
