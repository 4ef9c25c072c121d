//! Gives back the pages of packed images. Each piece is read once, but the system maps its neighbours too, and all would
//! count towards the process's memory for good.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{allocator, program};

const PAGE: usize = 4096;
/// Doing it after each piece would slow a start-up.
const PIECES_PER_RELEASE: usize = 12;

/// The pages from the first image to the last, unless they could not be read again.
static PAGES: LazyLock<Option<Range<usize>>> = LazyLock::new(|| {
    let places = || program::assemblies().map(|assembly| assembly.packed().as_ptr_range());
    let (start, end) = (places().map(|it| it.start.addr()).min()?, places().map(|it| it.end.addr()).max()?);
    Some(start.next_multiple_of(PAGE)..end / PAGE * PAGE).filter(|pages| !pages.is_empty() && is_of_file(pages.start))
});

/// See [`cilc_metadata::Keep`].
pub fn keep(size: usize, scratch: usize, fill: &mut dyn FnMut(&mut [u8], &mut [u8])) -> &'static [u8] {
    let piece = allocator::keep(size, scratch, fill);
    note_unpacked();
    piece
}

fn note_unpacked() {
    static UNPACKED: AtomicUsize = AtomicUsize::new(1);
    if UNPACKED.fetch_add(1, Ordering::Relaxed).is_multiple_of(PIECES_PER_RELEASE)
        && let Some(pages) = &*PAGES
    {
        // SAFETY: the pages are of one read-only section, so the file gives the same bytes when they are next read.
        unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) };
    }
}

/// A packer may have copied the executable to anonymous memory, which would come back as zeros. Only such memory takes
/// `MADV_WIPEONFORK`, and the call with no length tells a refusal from a system that lacks that advice.
fn is_of_file(page: usize) -> bool {
    // SAFETY: the advice changes no contents in this process, and is taken back.
    let takes = |advice, size| unsafe { libc::madvise(page as *mut _, size, advice) == 0 };
    if takes(libc::MADV_WIPEONFORK, PAGE) {
        takes(libc::MADV_KEEPONFORK, PAGE);
        return false;
    }
    takes(libc::MADV_WIPEONFORK, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_executable_from_anonymous_memory() {
        static CONSTANT: [u8; 2 * PAGE] = [1; 2 * PAGE];
        let copy = CONSTANT.to_vec();
        assert!(is_of_file(CONSTANT.as_ptr().addr().next_multiple_of(PAGE)));
        assert!(!is_of_file(copy.as_ptr().addr().next_multiple_of(PAGE)));
    }
}
