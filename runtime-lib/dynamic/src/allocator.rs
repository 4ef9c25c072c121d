//! The allocator of this library's Rust code. Managed objects and the host's `malloc` have nothing to do with it.
//!
//! Importing a method makes and drops hundreds of small lists, and types are never unloaded. So blocks are cut from
//! large chunks and reused by size, and never merged or given back. Huge pages spare a start-up thousands of faults.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::{Mutex, MutexGuard, PoisonError};

const GRAIN: usize = 16;
/// Sizes rise by a grain up to twice this many grains, and then in this many steps to each doubling.
const STEPS: usize = 4;
const LARGEST: usize = 512 << 10;
const CLASSES: usize = Class::of(LARGEST).index + 1;
/// That of a huge page.
const CHUNK_SIZE: usize = 2 << 20;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator::new();

struct Allocator(Mutex<Pools>);

struct Pools {
    /// The first free block of each class, or zero. A free block starts with the next.
    free: [usize; CLASSES],
    /// What is left of the newest chunk.
    next: usize,
    end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Class {
    index: usize,
    size: usize,
}

impl Class {
    const fn of(size: usize) -> Class {
        let last_grain = (size - 1) / GRAIN;
        let doublings = (last_grain | STEPS).ilog2() - STEPS.ilog2();
        let step = last_grain >> doublings;
        Class { index: doublings as usize * STEPS + step, size: ((step + 1) << doublings) * GRAIN }
    }

    /// `None` for what is left to the system.
    fn for_layout(size: usize, align: usize) -> Option<Class> {
        (size <= LARGEST && align <= GRAIN).then(|| Class::of(size))
    }
}

impl Allocator {
    const fn new() -> Allocator {
        Allocator(Mutex::new(Pools { free: [0; CLASSES], next: 0, end: 0 }))
    }

    fn pools(&self) -> MutexGuard<'_, Pools> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

// SAFETY: a block has its class's size, is aligned to a grain, and is either in use once or on that class's list.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises carry over, and a free block holds its link.
        unsafe {
            let Some(class) = Class::for_layout(layout.size(), layout.align()) else { return System.alloc(layout) };
            let mut pools = self.pools();
            match pools.free[class.index] {
                0 => pools.cut(class.size),
                block => {
                    pools.free[class.index] = (block as *const usize).read();
                    block as *mut u8
                }
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the layout is the one that the block was made for.
        unsafe {
            match Class::for_layout(layout.size(), layout.align()) {
                Some(class) => {
                    block.cast::<usize>().write(std::mem::replace(&mut self.pools().free[class.index], block as usize))
                }
                None => System.dealloc(block, layout),
            }
        }
    }
}

impl Pools {
    /// Null if there is no memory.
    fn cut(&mut self, size: usize) -> *mut u8 {
        if self.end - self.next < size {
            // A program that needs only one chunk pays only for the pages that it touches.
            let Some(chunk) = new_chunk(self.end != 0) else { return std::ptr::null_mut() };
            (self.next, self.end) = (chunk, chunk + CHUNK_SIZE);
        }
        self.next += size;
        (self.next - size) as *mut u8
    }
}

#[cold]
fn new_chunk(prefers_huge_page: bool) -> Option<usize> {
    let (writable, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and the advice changes no contents. Its unaligned ends are never touched.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), 2 * CHUNK_SIZE, writable, flags, -1, 0);
        let chunk = (start != libc::MAP_FAILED).then(|| (start as usize).next_multiple_of(CHUNK_SIZE))?;
        if prefers_huge_page {
            libc::madvise(chunk as *mut _, CHUNK_SIZE, libc::MADV_HUGEPAGE);
        }
        Some(chunk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_rise_one_at_a_time_and_waste_at_most_a_quarter() {
        let mut previous = Class { index: 0, size: GRAIN };
        for size in 1..=LARGEST {
            let class = Class::of(size);
            assert!((size..size + GRAIN.max(size / 4 + 1)).contains(&class.size) && class.size.is_multiple_of(GRAIN));
            assert!(class == previous || (class.index, size) == (previous.index + 1, previous.size + 1));
            previous = class;
        }
    }

    #[test]
    fn blocks_are_apart_across_chunks_and_are_reused() {
        let (allocator, layout) = (Allocator::new(), Layout::new::<[u8; 100_000]>());
        // SAFETY: the blocks are only used with their layout.
        unsafe {
            let mut blocks: Vec<*mut u8> = (0..50).map(|_| allocator.alloc(layout)).collect();
            blocks.sort_unstable();
            assert!(blocks.windows(2).all(|pair| pair[0].add(layout.size()) <= pair[1]));
            allocator.dealloc(blocks[7], layout);
            assert_eq!(allocator.alloc(layout), blocks[7]);
        }
    }
}
