//! Lists of handles or tokens for C#, whose `Words.Take` copies and frees them.

#[repr(C)]
pub struct Words {
    start: usize,
    count: usize,
}

impl FromIterator<usize> for Words {
    fn from_iter<I: IntoIterator<Item = usize>>(words: I) -> Self {
        let words = Box::into_raw(words.into_iter().collect::<Box<[usize]>>());
        Self { start: words.cast::<usize>() as usize, count: words.len() }
    }
}

/// # Safety
/// The arguments are the fields of a [`Words`] that has not been freed.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_words_free(start: *mut usize, count: usize) {
    // SAFETY: they came from `Box::into_raw`.
    drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(start, count)) });
}
