//! One thread's supply of cells: a block per size class, and in each a zeroed run that compiled code bumps through.

use core::ops::Range;

use cilc_abi::heap::Run;

use super::block::BlockId;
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
    blocks: [Option<BlockId>; SizeClass::COUNT],
    /// The bytes in all runs and large objects so far, and how many of them the heap has counted.
    handed_out: usize,
    reported: usize,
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

    fn start_run(&mut self, space: &Space, class: SizeClass) -> Option<()> {
        let id = self.blocks[class.index()]?;
        let block = space.block(id);
        let Range { start, end } = space.free_cells(id, block.fresh_end.get(), MAX_RUN)?;
        let run = Run { cursor: space.address_of(id) + start, limit: space.address_of(id) + end };
        // SAFETY: the cells are unmarked and were not handed out since the last collection, so they are free.
        unsafe { (run.cursor as *mut u8).write_bytes(0, end - start) };
        (run.limit..run.limit + MAX_RUN.min(end - start)).step_by(CACHE_LINE).for_each(prefetch);
        if block.cells().is_some_and(|cells| cells.is_mixed) {
            space.note_ends(id.offset() + start..id.offset() + end, class);
        }
        block.run_start.set(start);
        block.fresh_end.set(end);
        self.runs[class.index()] = run;
        self.handed_out += end - start;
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
        self.blocks[class.index()] = Some(block);
    }

    pub(super) fn give_up(&mut self, class: SizeClass) -> Option<BlockId> {
        let run = core::mem::replace(&mut self.runs[class.index()], Run { cursor: 0, limit: 0 });
        self.handed_out -= run.limit - run.cursor;
        self.blocks[class.index()].take()
    }
}
