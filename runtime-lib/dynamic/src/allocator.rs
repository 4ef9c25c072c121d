//! The allocator of this library's Rust code. Managed objects and the host's `malloc` have nothing to do with it.
//!
//! Importing a method makes and drops hundreds of small lists, and seldom many more at once. So blocks are cut from
//! large chunks and reused by size, and never merged or given back. Each thread has its own lists, which need no lock,
//! and leaves them to a later thread. Huge pages spare a start-up thousands of faults.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

const GRAIN: usize = 16;
/// Sizes rise by a grain up to twice this many grains, and then in this many steps to each doubling.
const STEPS: usize = 4;
const LARGEST: usize = 1 << 20;
const CLASSES: usize = Class::of(LARGEST).index + 1;
/// That of a huge page.
const CHUNK_SIZE: usize = 2 << 20;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The address of the pools that the last thread to end left, or zero.
static ORPHANS: Mutex<usize> = Mutex::new(0);
static HAS_CHUNK: AtomicBool = AtomicBool::new(false);

thread_local! {
    static OWN: OwnPools = const { OwnPools(RefCell::new(Pools::EMPTY)) };
}

struct Allocator;

struct OwnPools(RefCell<Pools>);

struct Pools {
    /// The first free block of each class, or zero. A free block starts with the next.
    free: [usize; CLASSES],
    /// What is left of the newest chunk.
    next: usize,
    end: usize,
    /// For an orphan, the next one.
    older: usize,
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
    fn for_layout(layout: Layout) -> Option<Class> {
        (layout.size() <= LARGEST && layout.align() <= GRAIN).then(|| Class::of(layout.size()))
    }
}

impl Allocator {
    /// `None` once the thread has begun to end.
    fn with_pools<T>(work: impl FnOnce(&mut Pools) -> T) -> Option<T> {
        OWN.try_with(|own| work(&mut own.0.borrow_mut())).ok()
    }
}

// SAFETY: a block has its class's size, is aligned to a grain, and is either in use once or on one list of that class.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises carry over. A block from the system is as good as a cut one.
        unsafe {
            let Some(class) = Class::for_layout(layout) else { return allocate_large(layout) };
            Allocator::with_pools(|pools| pools.take(class))
                .unwrap_or_else(|| System.alloc(Layout::from_size_align_unchecked(class.size, GRAIN)))
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the layout is the one that the block was made for.
        unsafe {
            match Class::for_layout(layout) {
                Some(class) => _ = Allocator::with_pools(|pools| pools.give(class, block)),
                None => System.dealloc(block, widened(layout)),
            }
        }
    }
}

impl Pools {
    const EMPTY: Pools = Pools { free: [0; CLASSES], next: 0, end: 0, older: 0 };

    /// Null if there is no memory.
    fn take(&mut self, class: Class) -> *mut u8 {
        match self.free[class.index] {
            0 => self.cut(class),
            block => {
                // SAFETY: a free block holds its link.
                self.free[class.index] = unsafe { (block as *const usize).read() };
                block as *mut u8
            }
        }
    }

    /// # Safety
    /// The block is of this class, and no longer in use.
    unsafe fn give(&mut self, class: Class, block: *mut u8) {
        // SAFETY: by the contract.
        unsafe { block.cast::<usize>().write(std::mem::replace(&mut self.free[class.index], block as usize)) }
    }

    #[inline(never)]
    fn cut(&mut self, class: Class) -> *mut u8 {
        if self.end == 0 && self.adopt_orphan() {
            return self.take(class);
        }
        if self.end - self.next < class.size {
            let Some(chunk) = new_chunk() else { return std::ptr::null_mut() };
            // Starting the type system fills much of a chunk. Other threads may need next to nothing.
            if self.end != 0 || !HAS_CHUNK.swap(true, Relaxed) {
                prefer_huge_pages(chunk, CHUNK_SIZE);
            }
            (self.next, self.end) = (chunk, chunk + CHUNK_SIZE);
        }
        self.next += class.size;
        (self.next - class.size) as *mut u8
    }

    /// Takes over what an ended thread left. The few blocks that this one has freed without ever cutting are lost.
    fn adopt_orphan(&mut self) -> bool {
        let mut newest = ORPHANS.lock().unwrap_or_else(PoisonError::into_inner);
        let block = *newest as *mut Pools;
        if !block.is_null() {
            // SAFETY: the list holds pools, each in a block of their class.
            unsafe {
                *self = block.read();
                self.give(Class::of(size_of::<Pools>()), block.cast());
            }
            *newest = self.older;
        }
        !block.is_null()
    }
}

impl Drop for OwnPools {
    fn drop(&mut self) {
        let pools = self.0.get_mut();
        let block = pools.take(Class::of(size_of::<Pools>())).cast::<Pools>();
        if !block.is_null() {
            let mut newest = ORPHANS.lock().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: the block is new and has room.
            unsafe { block.write(Pools { older: *newest, ..*pools }) };
            *newest = block as usize;
        }
    }
}

/// # Safety
/// The size is not zero.
#[cold]
unsafe fn allocate_large(layout: Layout) -> *mut u8 {
    // SAFETY: by the contract.
    let block = unsafe { System.alloc(widened(layout)) };
    if !block.is_null() && layout.size() > LARGEST {
        prefer_huge_pages(block as usize, widened(layout).size());
    }
    block
}

/// A large block takes whole huge pages.
fn widened(layout: Layout) -> Layout {
    let aligned = layout.align_to(CHUNK_SIZE).ok().filter(|_| layout.size() > LARGEST);
    aligned.map_or(layout, |aligned| aligned.pad_to_align())
}

fn new_chunk() -> Option<usize> {
    let (writable, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new. Its unaligned ends are never touched.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), 2 * CHUNK_SIZE, writable, flags, -1, 0) };
    (start != libc::MAP_FAILED).then(|| (start as usize).next_multiple_of(CHUNK_SIZE))
}

fn prefer_huge_pages(start: usize, size: usize) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(start as *mut _, size, libc::MADV_HUGEPAGE) };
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
        let (mut pools, class) = (Pools::EMPTY, Class::of(100_000));
        let mut blocks: Vec<*mut u8> = (0..50).map(|_| pools.take(class)).collect();
        blocks.sort_unstable();
        assert!(blocks.windows(2).all(|pair| pair[0] as usize + class.size <= pair[1] as usize));
        // SAFETY: the block is not used.
        unsafe { pools.give(class, blocks[7]) };
        assert_eq!(pools.take(class), blocks[7]);
    }

    #[test]
    fn threads_that_come_and_go_reuse_their_blocks() {
        let allocate = || {
            let block = Vec::<u8>::with_capacity(300_000);
            std::hint::black_box(&block).as_ptr() as usize
        };
        let blocks: std::collections::HashSet<_> =
            (0..200).map(|_| std::thread::spawn(allocate).join().unwrap()).collect();
        // The threads of other tests leave and take pools too.
        assert!(blocks.len() < 100, "{}", blocks.len());
    }
}
