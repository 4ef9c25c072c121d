//! The blocks that have both objects and free cells, listed by size class and by how good they are to allocate from.

use super::SizeClass;
use super::block::{BLOCK_SIZE, BlockId};
use super::space::Space;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    /// They are young: a thread ended before it had used them up, or they have objects on probation.
    Unfinished,
    Roomy,
    /// They have so few objects, so far apart, that another class can use the gaps.
    Sparse,
    /// Sparse ones that some class could not use. They are listed under the largest class that can.
    Spare,
    /// Their free cells lie in runs so short that allocating from them is slow.
    Fragmented,
}

pub struct Shelves {
    space: Space,
    first: [[Option<BlockId>; SizeClass::COUNT]; 5],
    free_bytes: [usize; 5],
}

impl Shelves {
    pub fn new(space: Space) -> Shelves {
        Shelves { space, first: [[None; _]; _], free_bytes: [0; _] }
    }

    pub fn free_bytes(&self, shelf: Shelf) -> usize {
        self.free_bytes[shelf as usize]
    }

    pub fn put(&mut self, shelf: Shelf, class: SizeClass, id: BlockId) {
        let block = self.space.block(id);
        block.set_next(self.first[shelf as usize][class.index()].replace(id));
        self.free_bytes[shelf as usize] += BLOCK_SIZE - block.live.get();
    }

    pub fn take(&mut self, shelf: Shelf, class: SizeClass) -> Option<BlockId> {
        let first = &mut self.first[shelf as usize][class.index()];
        let id = (*first)?;
        let block = self.space.block(id);
        *first = block.next();
        self.free_bytes[shelf as usize] -= BLOCK_SIZE - block.live.get();
        Some(id)
    }

    /// A sparse block of any class, with a gap that a cell of this one fits in wherever the cells fall.
    pub fn take_foreign(&mut self, wanted: SizeClass, most_tries: usize) -> Option<BlockId> {
        if let Some(id) =
            SizeClass::all().skip_while(|&class| class != wanted).find_map(|it| self.take(Shelf::Spare, it))
        {
            return Some(id);
        }
        let mut tries = 0..most_tries;
        for class in SizeClass::all() {
            while let Some(id) = self.take(Shelf::Sparse, class) {
                let gap = self.space.block(id).gap.get();
                match SizeClass::all().take_while(|fitting| 2 * fitting.cell_size() <= gap).last() {
                    Some(largest) if largest.index() >= wanted.index() => return Some(id),
                    Some(largest) if largest.index() >= class.index() => self.put(Shelf::Spare, largest, id),
                    _ => self.put(Shelf::Roomy, class, id),
                }
                tries.next()?;
            }
        }
        None
    }

    pub fn all_on(&self, shelf: Shelf) -> impl Iterator<Item = BlockId> {
        let list = |&first| core::iter::successors(first, |&id| self.space.block(id).next());
        self.first[shelf as usize].iter().flat_map(list)
    }

    pub fn forget_unfinished(&mut self) {
        self.first[Shelf::Unfinished as usize].fill(None);
        self.free_bytes[Shelf::Unfinished as usize] = 0;
    }
}
