//! Memory for what the compiler would have emitted as data, had it foreseen the need.

use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

use cilc_ir::{Data, Storage};
use rustc_hash::FxHashMap;

use crate::region::{self, PART_SIZE};

const PAGE_SIZE: usize = 4 << 10;
const CHUNK_SIZE: usize = 16 << 10;
const WORD: usize = size_of::<usize>();

unsafe extern "C" {
    fn cilc_add_roots(start: usize, size: usize);
}

static CHUNKS: LazyLock<Mutex<Chunks>> = LazyLock::new(Mutex::default);
static PLAIN: Mutex<Pool> = Mutex::new(Pool::new(Owner::Program));
static SCANNED: Mutex<Pool> = Mutex::new(Pool::new(Owner::Roots));

#[derive(Default)]
struct Chunks {
    used: usize,
    /// Zeroed, by size.
    free: FxHashMap<usize, Vec<usize>>,
}

#[derive(Clone, Copy)]
pub enum Owner {
    Program,
    /// As `Program`, but the collector scans it.
    Roots,
    Keeper(usize),
}

/// Dropping it frees all that it has given out.
pub struct Pool {
    owner: Owner,
    chunks: Vec<Range<usize>>,
    /// What is left of the newest.
    rest: Range<usize>,
}

/// A place that is never freed, with the bytes of the data but not yet its pointers.
pub fn place(data: &Data) -> usize {
    if data.storage == Storage::Root { &SCANNED } else { &PLAIN }
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .place(data)
}

/// Keeps an object alive for good.
pub fn keep_alive(object: usize) {
    let word = SCANNED.lock().unwrap_or_else(PoisonError::into_inner).allocate(WORD, WORD);
    // SAFETY: the word is new.
    unsafe { (word as *mut usize).write_volatile(object) }
}

impl Pool {
    pub const fn new(owner: Owner) -> Pool {
        Pool { owner, chunks: Vec::new(), rest: 0..0 }
    }

    pub fn place(&mut self, data: &Data) -> usize {
        let address = self.allocate(data.size as usize, data.align as usize);
        // SAFETY: the place is new, and has room for the data.
        unsafe { (address as *mut u8).copy_from_nonoverlapping(data.bytes.as_ptr(), data.bytes.len()) };
        address
    }

    pub fn store<T>(&mut self, value: T) -> *const T {
        let address = self.allocate(size_of::<T>(), align_of::<T>()) as *mut T;
        // SAFETY: the place is new, and suits the value.
        unsafe { address.write(value) };
        address
    }

    /// Zeroed.
    pub fn allocate(&mut self, size: usize, align: usize) -> usize {
        let (size, align) = (size.max(1).next_multiple_of(WORD), align.max(WORD));
        if self.rest.start.next_multiple_of(align) + size > self.rest.end {
            // An arena may need next to nothing.
            let least = (PAGE_SIZE << self.chunks.len().min(8)).min(CHUNK_SIZE);
            self.rest = take_chunk(size.max(least).next_multiple_of(PAGE_SIZE));
            self.chunks.push(self.rest.clone());
            match self.owner {
                Owner::Program => {}
                // SAFETY: such a pool is never dropped.
                Owner::Roots => unsafe { cilc_add_roots(self.rest.start, self.rest.len()) },
                Owner::Keeper(keeper) => region::set_keeper(self.rest.clone(), keeper),
            }
        }
        let address = self.rest.start.next_multiple_of(align);
        self.rest.start = address + size;
        address
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for chunk in self.chunks.drain(..) {
            region::set_keeper(chunk.clone(), 0);
            // SAFETY: nothing uses these pages, which this zeroes.
            unsafe { libc::madvise(chunk.start as _, chunk.len(), libc::MADV_DONTNEED) };
            CHUNKS
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .free
                .entry(chunk.len())
                .or_default()
                .push(chunk.start);
        }
    }
}

fn take_chunk(size: usize) -> Range<usize> {
    let chunks = &mut *CHUNKS.lock().unwrap_or_else(PoisonError::into_inner);
    let start = chunks.free.get_mut(&size).and_then(Vec::pop).unwrap_or_else(|| {
        assert!(chunks.used + size <= PART_SIZE, "the program has made more than {} MB of types", PART_SIZE >> 20);
        chunks.used += size;
        region::data_start() + chunks.used - size
    });
    start..start + size
}
