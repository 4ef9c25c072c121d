//! After marking: frees the blocks with no survivor, and lists those worth allocating from again.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use super::bitmap::{BlockBits, GRANULE};
use super::space::{BLOCK_SIZE, BlockId, BlockKind};
use super::{Collection, Heap, SizeClass};

/// As a pointer, this is not canonical, so following it faults.
pub const POISON: u8 = 0xDD;

/// Each run of free cells costs a call of the allocator, which shorter runs than this do not repay.
const MIN_MEAN_RUN: usize = 256;

impl Heap {
    /// Gives the bytes that survive.
    pub(super) fn sweep(&mut self, collection: Collection) -> usize {
        self.reusable.fill(None);
        let (mut live, mut waste) = (0, self.policy.tolerated_waste(self.statistics.live));
        // Backwards, so that the lists start with the lowest address.
        for id in self.pool.blocks().rev() {
            let block = self.space.block(id);
            let may_have_changed = block.young.get() || collection == Collection::Full;
            live += match block.kind() {
                BlockKind::Small(class) => self.sweep_small(id, class, may_have_changed, &mut waste),
                BlockKind::Large { blocks } if may_have_changed => self.sweep_large(id, blocks),
                BlockKind::Large { blocks } => blocks * BLOCK_SIZE,
                BlockKind::Free | BlockKind::Continuation { .. } => 0,
            };
        }
        live
    }

    /// `waste` is how many more free bytes may be passed over.
    fn sweep_small(&mut self, id: BlockId, class: SizeClass, may_have_changed: bool, waste: &mut usize) -> usize {
        let (block, marks) = (self.space.block(id), self.space.marks.of_block(id.index()));
        if may_have_changed {
            let words = marks.iter().map(|word| word.load(Relaxed));
            let cells: u32 = words.filter(|&word| word != 0).map(u64::count_ones).sum();
            block.live.set(cells as usize * class.cell_size());
            if block.owned.get() {
                self.forget_dead_in_run(id, class);
                return block.live.get();
            }
            if self.poison {
                self.unmarked_cells(id, class, 0..class.capacity()).for_each(|cell| poison(cell, class.cell_size()));
            }
            let free = class.capacity() - block.live.get();
            block.fragmented.set(cells > 0 && free < MIN_MEAN_RUN * count_gaps(marks, class));
            block.young.set(false);
            block.fresh_start.set(0);
            block.fresh_end.set(0);
        }
        let live = block.live.get();
        if live == 0 {
            self.pool.give_back(id, 1);
        } else if live <= class.capacity() / 4 * 3 {
            match waste.checked_sub(class.capacity() - live).filter(|_| block.fragmented.get()) {
                Some(rest) => *waste = rest,
                None => block.set_next_reusable(self.reusable[class.index()].replace(id)),
            }
        }
        live
    }

    /// A thread stopped at an arbitrary instruction keeps its runs, and where it is in them is unknown. So the run
    /// stays fresh, and its dead objects lose their types, lest a stray word revive one whose fields dangle.
    #[cold]
    fn forget_dead_in_run(&mut self, id: BlockId, class: SizeClass) {
        let block = self.space.block(id);
        block.fresh_start.set(block.run_start.get().min(block.fresh_end.get()));
        for cell in self.unmarked_cells(id, class, block.fresh_start.get()..block.fresh_end.get()) {
            let type_word = cell as *mut usize;
            // SAFETY: the cell is in a run. If it has a type and no mark, it is dead.
            unsafe {
                if type_word.read() != 0 {
                    if self.poison {
                        poison(cell, class.cell_size());
                    }
                    type_word.write(0);
                }
            }
        }
    }

    fn sweep_large(&mut self, id: BlockId, blocks: usize) -> usize {
        self.space.block(id).young.set(false);
        if self.space.marks.get(id.offset()) {
            return blocks * BLOCK_SIZE;
        }
        if self.poison {
            poison(self.space.address_of(id), blocks * BLOCK_SIZE);
        }
        self.pool.give_back(id, blocks);
        0
    }

    fn unmarked_cells(&self, id: BlockId, class: SizeClass, offsets: Range<usize>) -> impl Iterator<Item = usize> {
        let cells = offsets.step_by(class.cell_size()).map(move |offset| self.space.address_of(id) + offset);
        cells.filter(|&cell| !self.space.is_marked(cell))
    }
}

/// About how many marked cells are followed by a free one.
fn count_gaps(marks: &BlockBits, class: SizeClass) -> usize {
    let steps = [class.cell_size() / GRANULE, class.cell_size().div_ceil(GRANULE)].map(|step| step as u32);
    let gaps = |word: u64| word & !word.unbounded_shr(steps[0]) & !word.unbounded_shr(steps[1]);
    marks.iter().map(|word| gaps(word.load(Relaxed)).count_ones() as usize).sum()
}

fn poison(dead: usize, size: usize) {
    // SAFETY: callers pass a dead cell or large object.
    unsafe { (dead as *mut u8).write_bytes(POISON, size) };
}
