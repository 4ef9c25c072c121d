//! One thread's supply of cells: a block per size class, and in each a zeroed run that compiled code bumps through.

use core::ops::Range;

use cilc_abi::heap::Run;

use super::block::{BLOCK_SIZE, BlockId};
use super::{Header, SizeClass, Space};
use crate::cpu::{CACHE_LINE, prefetch};

/// The nursery does not fit in the nearer caches, so each run is fetched while the one before is in use. The processor can
/// have about this much on its way without stalling.
const MAX_RUN: usize = 1024;

/// All zeroes is an allocator with nothing in it.
#[repr(C)]
pub struct Allocator {
    /// First, because this is the allocation context that compiled code sees.
    runs: [Run; SizeClass::COUNT],
    sources: [Source; SizeClass::COUNT],
    /// The bytes in all runs and large objects so far, and how many of them the heap has counted.
    handed_out: usize,
    reported: usize,
}

/// Where the next run of a class comes from. With this at hand, most runs need nothing that may have left the cache.
#[derive(Clone, Copy, Default)]
struct Source {
    block: Option<BlockId>,
    /// The bytes of free cells that follow the current run.
    rest_of_gap: u16,
    run_length: u16,
}

impl Allocator {
    /// Allocates from the block that it has, if there is room. No collection may run meanwhile.
    #[inline(always)]
    pub fn allocate(&mut self, space: &Space, class: SizeClass, header: Header) -> Option<usize> {
        let run = self.runs[class.index()];
        if run.cursor == run.limit {
            self.start_run(space, class)?;
        }
        let run = &mut self.runs[class.index()];
        let cell = run.cursor;
        run.cursor += class.cell_size();
        // SAFETY: the cell is zeroed, and this thread's alone.
        Some(unsafe { header.write(cell) })
    }

    #[inline(never)]
    fn start_run(&mut self, space: &Space, class: SizeClass) -> Option<()> {
        let (source, run) = (&mut self.sources[class.index()], &mut self.runs[class.index()]);
        let id = source.block?;
        let start =
            if source.rest_of_gap > 0 { run.limit - space.address_of(id) } else { source.find_gap(space, class)? };
        let length = source.rest_of_gap.min(source.run_length);
        source.rest_of_gap -= length;

        let (cursor, length) = (space.address_of(id) + start, usize::from(length));
        // SAFETY: the cells are unmarked and were not handed out since the last collection, so they are free.
        unsafe { (cursor as *mut u8).write_bytes(0, length) };
        *run = Run { cursor, limit: cursor + length };
        (run.limit..run.limit + length.min(MAX_RUN)).step_by(CACHE_LINE).for_each(prefetch);
        space.block(id).run_start.set(start);
        space.block(id).fresh_end.set(start + length);
        self.handed_out += length;
        Some(())
    }

    /// The bytes in all the cells that this allocator has given to objects.
    pub fn allocated(&self) -> usize {
        self.handed_out - self.runs.iter().map(|run| run.limit - run.cursor).sum::<usize>()
    }

    /// The part of [`Self::allocated`] that the heap's statistics lack.
    pub fn unreported(&self) -> isize {
        self.allocated().wrapping_sub(self.reported) as isize
    }

    /// What to add to the heap's count of bytes. That includes runs still in use, so it may have to be taken back.
    pub(super) fn take_unreported(&mut self) -> isize {
        self.handed_out.wrapping_sub(core::mem::replace(&mut self.reported, self.handed_out)) as isize
    }

    pub(super) fn count_large(&mut self, size: usize) {
        self.handed_out += size;
        self.reported += size;
    }

    pub(super) fn adopt(&mut self, class: SizeClass, block: BlockId) {
        let run_length = class.round_down(MAX_RUN).max(class.cell_size()) as u16;
        self.sources[class.index()] = Source { block: Some(block), rest_of_gap: 0, run_length };
    }

    pub(super) fn give_up(&mut self, class: SizeClass) -> Option<BlockId> {
        let run = core::mem::replace(&mut self.runs[class.index()], Run { cursor: 0, limit: 0 });
        self.handed_out -= run.limit - run.cursor;
        core::mem::take(&mut self.sources[class.index()]).block
    }
}

impl Source {
    /// Goes on to the block's next free cells, and gives their offset in it.
    #[inline(never)]
    fn find_gap(&mut self, space: &Space, class: SizeClass) -> Option<usize> {
        let id = self.block?;
        let is_mixed = space.block(id).cells()?.is_mixed;
        // Only the cells that are handed out may have their ends noted.
        let most = if is_mixed { MAX_RUN } else { BLOCK_SIZE };
        let Range { start, end } = space.free_cells(id, space.block(id).fresh_end.get(), most)?;
        if is_mixed {
            space.note_ends(id.offset() + start..id.offset() + end, class);
        }
        self.rest_of_gap = (end - start) as u16;
        Some(start)
    }
}
