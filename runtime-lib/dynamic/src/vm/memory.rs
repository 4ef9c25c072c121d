//! Memory for what the compiler would have emitted as data, had it foreseen the need. None of it is ever freed.

use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use cilc_ir::{Data, Storage};

const CHUNK_SIZE: usize = 16 << 10;
const WORD: usize = size_of::<usize>();

unsafe extern "C" {
    fn cilc_add_roots(start: usize, size: usize);
}

/// What is left of the newest chunk of each kind.
static PLAIN: Mutex<Range<usize>> = Mutex::new(0..0);
static SCANNED: Mutex<Range<usize>> = Mutex::new(0..0);

/// A place for the data, with its bytes but not yet its pointers.
pub fn place(data: &Data) -> usize {
    let address = allocate(data.size as usize, data.align as usize, data.storage == Storage::Root);
    // SAFETY: the place is new, and has room for the data.
    unsafe { (address as *mut u8).copy_from_nonoverlapping(data.bytes.as_ptr(), data.bytes.len()) };
    address
}

/// Keeps an object alive for good.
pub fn keep_alive(object: usize) {
    // SAFETY: the word is new.
    unsafe { (allocate(WORD, WORD, true) as *mut usize).write_volatile(object) }
}

fn allocate(size: usize, align: usize, is_scanned: bool) -> usize {
    let (size, align) = (size.max(1).next_multiple_of(WORD), align.max(WORD));
    let mut free = if is_scanned { &SCANNED } else { &PLAIN }.lock().unwrap_or_else(PoisonError::into_inner);
    if free.start.next_multiple_of(align) + size > free.end {
        let layout = Layout::from_size_align(size.max(CHUNK_SIZE), align).expect("sizes of data fit in 32 bits");
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) } as usize;
        if start == 0 {
            handle_alloc_error(layout);
        }
        if is_scanned {
            // SAFETY: the chunk is never freed.
            unsafe { cilc_add_roots(start, layout.size()) };
        }
        *free = start..start + layout.size();
    }
    let address = free.start.next_multiple_of(align);
    free.start = address + size;
    address
}
