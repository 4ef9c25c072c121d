//! What the heap knows of each block.

use core::num::NonZeroU32;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::SizeClass;
use super::cards::CardSet;

pub const BLOCK_SIZE: usize = 32 * 1024;

/// One more than the block's index, so that zeroed memory holds `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct BlockId(NonZeroU32);

/// How a block of small objects is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cells {
    /// That of its young objects.
    pub class: SizeClass,
    /// It has had another class, so its old objects may have any size and place. A cell that one overlaps is not free.
    pub is_mixed: bool,
}

/// All zeroes describes a block that was never touched. Fields are written by the block's owner or under the lock.
pub struct Block {
    cells: AtomicU16,
    next: AtomicU32,
    /// The bytes in old objects at the last sweep. Some may have died since, but none have been added.
    pub live: Offset,
    /// At the last sweep, at least one gap between those was this long.
    pub gap: Offset,
    /// In this range, a free cell is a young object or has a zero type word. Elsewhere it is stale garbage.
    pub fresh_start: Offset,
    pub fresh_end: Offset,
    /// The start of the owner's current run, which ends at `fresh_end`.
    pub run_start: Offset,
    /// An allocator is taking cells from it.
    pub owned: Flag,
    /// See [`super::Space::side`].
    pub swept_side: Flag,
    /// How many full collections have passed since an allocator had it.
    pub neglect: AtomicU8,
    /// The cards that a concurrent cycle has yet to scan again.
    remembered: [AtomicU64; 2],
}

pub struct Offset(AtomicU16);
pub struct Flag(AtomicBool);

impl BlockId {
    #[inline(always)]
    pub fn new(index: usize) -> BlockId {
        BlockId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// That which holds an offset in the heap.
    #[inline(always)]
    pub fn at(offset: usize) -> BlockId {
        BlockId::new(offset / BLOCK_SIZE)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        self.index() * BLOCK_SIZE
    }
}

impl Block {
    /// `None` if each of its pages is free or part of a large object.
    #[inline(always)]
    pub fn cells(&self) -> Option<Cells> {
        let bits = self.cells.load(Relaxed) as usize;
        (bits != 0).then(|| Cells { class: SizeClass::from_index(bits >> 1), is_mixed: bits & 1 != 0 })
    }

    pub fn set_cells(&self, cells: Option<Cells>) {
        self.cells.store(cells.map_or(0, |it| (it.class.index() << 1) as u16 | u16::from(it.is_mixed)), Relaxed);
    }

    /// On the same shelf.
    pub fn next(&self) -> Option<BlockId> {
        NonZeroU32::new(self.next.load(Relaxed)).map(BlockId)
    }

    pub fn set_next(&self, next: Option<BlockId>) {
        self.next.store(next.map_or(0, |id| id.0.get()), Relaxed);
    }

    /// Says whether these are its first.
    pub fn remember(&self, cards: CardSet) -> bool {
        let before = self.take_remembered().0;
        let all = before | cards.0;
        self.remembered[0].store(all as u64, Relaxed);
        self.remembered[1].store((all >> 64) as u64, Relaxed);
        before == 0
    }

    /// Only one thread at a time may use them.
    pub fn take_remembered(&self) -> CardSet {
        let [low, high] = self.remembered.each_ref().map(|half| u128::from(half.load(Relaxed)));
        self.remembered.iter().for_each(|half| half.store(0, Relaxed));
        CardSet(high << 64 | low)
    }
}

impl Offset {
    pub fn get(&self) -> usize {
        self.0.load(Relaxed).into()
    }

    pub fn set(&self, offset: usize) {
        self.0.store(offset as u16, Relaxed);
    }
}

impl Flag {
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: bool) {
        self.0.store(value, Relaxed);
    }
}
