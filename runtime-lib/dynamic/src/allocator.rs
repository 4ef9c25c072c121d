//! The allocator of this library's Rust code. Managed objects and the host's `malloc` have nothing to do with it.
//!
//! Importing a method makes and drops hundreds of small lists, and seldom many more at once. So blocks are cut from
//! large chunks and reused by size, and never merged or given back. What a growing table leaves behind is cut up for
//! small blocks. Threads share one set of lists, since they take turns at the type system and free what others made.
//! Huge pages spare a start-up thousands of faults.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::Range;

use spin::mutex::SpinMutex;

const GRAIN: usize = 16;
/// Sizes rise by a grain up to twice this many grains, and then in this many steps to each doubling.
const STEPS: usize = 4;
const LARGEST: usize = 2 << 20;
const CLASSES: usize = Class::of(LARGEST).index + 1;
/// A free block of this size or more is cut up for blocks of at most a sixteenth of it.
const WORTH_CUTTING: usize = 32 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Its pages cost nothing until they are touched.
const CHUNK_SIZE: usize = 16 << 20;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// It is held for a few instructions, so it is one that takes no atomic operation to release.
static POOLS: SpinMutex<Pools, spin::Yield> = SpinMutex::new(Pools::EMPTY);

struct Allocator;

struct Pools {
    /// The first free block of each class, or zero. A free block starts with the next.
    free: [usize; CLASSES],
    /// What is left of the newest chunk.
    chunk: Range<usize>,
    /// The same for the large block that is being cut up.
    remnant: Range<usize>,
    /// A bit for each class of large blocks whose list may have one.
    large: u64,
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

    fn at(index: usize) -> Class {
        let doublings = (index / STEPS).saturating_sub(1);
        Class { index, size: ((index - doublings * STEPS + 1) << doublings) * GRAIN }
    }

    /// `None` for what is left to the system.
    fn for_layout(layout: Layout) -> Option<Class> {
        (layout.size() <= LARGEST && layout.align() <= GRAIN).then(|| Class::of(layout.size()))
    }
}

// SAFETY: a block has its class's size, is aligned to a grain, and is either in use once or on one list of that class.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Class::for_layout(layout) {
            Some(class) => POOLS.lock().take(class),
            // SAFETY: the caller's promises carry over.
            None => unsafe { allocate_large(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the layout is the one that the block was made for.
        unsafe {
            match Class::for_layout(layout) {
                Some(class) => POOLS.lock().give(class, block),
                None => System.dealloc(block, widened(layout)),
            }
        }
    }
}

impl Pools {
    const EMPTY: Pools = Pools { free: [0; CLASSES], chunk: 0..0, remnant: 0..0, large: 0 };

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
        if class.size >= WORTH_CUTTING {
            self.large |= 1 << class.index;
        }
        // SAFETY: by the contract.
        unsafe { block.cast::<usize>().write(std::mem::replace(&mut self.free[class.index], block as usize)) }
    }

    #[inline(never)]
    fn cut(&mut self, class: Class) -> *mut u8 {
        let is_small = class.size <= WORTH_CUTTING / 16;
        while is_small && self.remnant.len() < class.size && self.large != 0 {
            let large = Class::at(self.large.ilog2() as usize);
            if self.free[large.index] == 0 {
                self.large &= !(1 << large.index);
            } else {
                let block = self.take(large) as usize;
                self.remnant = block..block + large.size;
            }
        }
        if self.remnant.len() >= class.size {
            return take_front(&mut self.remnant, class.size);
        }
        self.cut_from_chunk(class.size)
    }

    fn cut_from_chunk(&mut self, size: usize) -> *mut u8 {
        if self.chunk.len() < size {
            let Some(chunk) = new_chunk() else { return std::ptr::null_mut() };
            self.chunk = chunk..chunk + CHUNK_SIZE;
        }
        take_front(&mut self.chunk, size)
    }
}

/// A [`cilc_metadata::Keep`]. Pieces are most of this memory and are never freed, so they are not rounded up to a class.
pub fn keep(size: usize, scratch: usize, fill: &mut dyn FnMut(&mut [u8], &mut [u8])) -> &'static [u8] {
    let (kept, whole) = (size.next_multiple_of(GRAIN), size.next_multiple_of(GRAIN) + scratch.next_multiple_of(GRAIN));
    let start = if whole <= LARGEST { POOLS.lock().cut_from_chunk(whole) } else { std::ptr::null_mut() };
    if start.is_null() {
        return cilc_metadata::keep_on_heap(size, scratch, fill);
    }
    // SAFETY: the block is ours alone, and the system initialised all of a chunk.
    let (piece, rest) = unsafe { std::slice::from_raw_parts_mut(start, whole) }.split_at_mut(kept);
    fill(&mut piece[..size], &mut rest[..scratch]);
    let mut pools = POOLS.lock();
    if pools.chunk.start == start.addr() + whole {
        pools.chunk.start = start.addr() + kept;
    } else if let Some(below) = (whole > kept).then(|| Class::of(whole - kept).index.checked_sub(1)).flatten() {
        // SAFETY: another block has been cut meanwhile, so nothing else leads to the scratch, which is larger than that class.
        unsafe { pools.give(Class::at(below), rest.as_mut_ptr()) };
    }
    &piece[..size]
}

fn take_front(room: &mut Range<usize>, size: usize) -> *mut u8 {
    room.start += size;
    (room.start - size) as *mut u8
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
    let aligned = layout.align_to(HUGE_PAGE).ok().filter(|_| layout.size() > LARGEST);
    aligned.map_or(layout, |aligned| aligned.pad_to_align())
}

fn new_chunk() -> Option<usize> {
    let (writable, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new. Its unaligned ends are never touched.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), CHUNK_SIZE + HUGE_PAGE, writable, flags, -1, 0) };
    let chunk = (start != libc::MAP_FAILED).then(|| (start as usize).next_multiple_of(HUGE_PAGE));
    chunk.inspect(|&chunk| prefer_huge_pages(chunk, CHUNK_SIZE))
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
            assert!(Class::at(class.index) == class && class.index < u64::BITS as usize);
            previous = class;
        }
    }

    #[test]
    fn kept_pieces_outlast_the_scratch_of_later_ones() {
        let sizes = [1, 5000, 100_000, LARGEST, 7];
        let fill = |(size, byte)| {
            keep(size, size, &mut |piece, scratch| {
                piece.fill(byte);
                scratch.fill(0xFF);
            })
        };
        let pieces = Vec::from_iter(sizes.into_iter().zip(1..).map(fill));
        assert!(pieces.into_iter().zip(sizes).zip(1..).all(|((piece, size), byte)| piece == vec![byte; size]));
    }

    #[test]
    fn blocks_are_apart_across_chunks_and_are_reused() {
        let (mut pools, class) = (Pools::EMPTY, Class::of(1_000_000));
        let mut blocks: Vec<*mut u8> = (0..50).map(|_| pools.take(class)).collect();
        blocks.sort_unstable();
        assert!(blocks.windows(2).all(|pair| pair[0] as usize + class.size <= pair[1] as usize));
        // SAFETY: the block is not used.
        unsafe { pools.give(class, blocks[7]) };
        assert_eq!(pools.take(class), blocks[7]);
        // SAFETY: as above.
        unsafe { pools.give(class, blocks[7]) };
        let small = [(); 2].map(|()| pools.take(Class::of(GRAIN)) as usize);
        assert_eq!(small, [blocks[7] as usize, blocks[7] as usize + GRAIN]);
        assert!(!blocks.contains(&pools.take(class)));
    }
}
