//! The heap's address range and its side tables: the part that any thread may look at without the lock.

use core::num::NonZeroU32;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64};

use super::bitmap::{Bitmap, GRANULE, WORD_SPAN};
use super::{Cards, SizeClass};
use crate::os::memory;

pub const BLOCK_SIZE: usize = 32 * 1024;
/// The heap's address and size are multiples of this: a huge page, and a whole word of `blocks_in_use`.
const UNIT: usize = 64 * BLOCK_SIZE;

#[derive(Clone, Copy)]
pub struct Space {
    pub(super) base: usize,
    pub(super) size: usize,
    blocks: &'static [Block],
    pub(super) marks: Bitmap,
    /// The objects whose finalizers are still to run.
    pub(super) finalizable: Bitmap,
    /// A bit per block, for the pool.
    pub(super) blocks_in_use: &'static [AtomicU64],
    pub(super) cards: &'static Cards,
}

/// One more than the block's index, so that zeroed memory holds `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct BlockId(NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Free,
    Small(SizeClass),
    /// The start of a large object.
    Large {
        blocks: usize,
    },
    /// The rest of one, this many blocks after its start.
    Continuation {
        distance: usize,
    },
}

/// All zeroes describes a free block that was never touched. Fields are written by the block's owner or under the lock.
pub struct Block {
    kind: AtomicU32,
    next_reusable: AtomicU32,
    /// The bytes in marked cells at the last sweep.
    pub live: Offset,
    /// In this range, an unmarked cell is a young object or has a zero type word. Elsewhere it is stale garbage.
    pub fresh_start: Offset,
    pub fresh_end: Offset,
    /// The start of the owner's current run, which ends at `fresh_end`.
    pub run_start: Offset,
    /// An allocator is taking cells from it.
    pub owned: Flag,
    /// It may hold young objects.
    pub young: Flag,
    /// Its memory may be resident and not zero.
    pub written: Flag,
    pub has_finalizable: Flag,
    /// At the last sweep its free cells lay in runs so short that allocating from them is slow.
    pub fragmented: Flag,
}

pub struct Offset(AtomicU16);
pub struct Flag(AtomicBool);

impl Space {
    /// Reserves about `size` bytes, or fewer if the system refuses.
    pub fn reserve(mut size: usize, cards: &'static Cards) -> Option<Space> {
        while size >= UNIT {
            if let Some(space) = Space::reserve_exactly(size / UNIT * UNIT, cards) {
                return Some(space);
            }
            size /= 2;
        }
        None
    }

    fn reserve_exactly(size: usize, cards: &'static Cards) -> Option<Space> {
        let (blocks, words) = (size / BLOCK_SIZE, size / WORD_SPAN);
        let tables_size = 8 * (2 * words + blocks / 64) + blocks * size_of::<Block>();
        let total = tables_size + UNIT + size;
        let start = memory::reserve(total)?;
        // SAFETY: the mapping is new and lasts for good, the tables lie end to end in it, and zero is valid in each.
        unsafe {
            if !memory::commit(start..start + tables_size) {
                memory::unmap(start..start + total);
                return None;
            }
            let bits = core::slice::from_raw_parts(start as *const AtomicU64, 2 * words + blocks / 64);
            Some(Space {
                base: (start + tables_size).next_multiple_of(UNIT),
                size,
                blocks: core::slice::from_raw_parts(bits.as_ptr_range().end.cast(), blocks),
                marks: Bitmap(&bits[..words]),
                finalizable: Bitmap(&bits[words..2 * words]),
                blocks_in_use: &bits[2 * words..],
                cards,
            })
        }
    }

    /// `None` for null, a frozen object, or anything else outside the heap.
    #[inline]
    pub(super) fn offset_of(&self, address: usize) -> Option<usize> {
        Some(address.wrapping_sub(self.base)).filter(|&offset| offset < self.size)
    }

    pub(super) fn block(&self, id: BlockId) -> &'static Block {
        &self.blocks[id.index()]
    }

    pub(super) fn address_of(&self, id: BlockId) -> usize {
        self.base + id.offset()
    }

    /// Whether the object is old, or outside the heap. After marking, whether it survives.
    #[inline]
    pub fn is_marked(&self, object: usize) -> bool {
        self.offset_of(object).is_none_or(|offset| self.marks.get(offset))
    }

    pub fn contains(&self, address: usize) -> bool {
        self.offset_of(address).is_some()
    }

    /// The object that an arbitrary word points into, if any.
    pub(super) fn find_object(&self, address: usize) -> Option<usize> {
        let offset = self.offset_of(address)?;
        let id = BlockId::new(offset / BLOCK_SIZE);
        let block = self.block(id);
        match block.kind() {
            BlockKind::Free => None,
            BlockKind::Large { .. } => Some(self.address_of(id)),
            BlockKind::Continuation { distance } => Some(self.address_of(id) - distance * BLOCK_SIZE),
            BlockKind::Small(class) => {
                let cell = class.round_down(offset % BLOCK_SIZE);
                let object = self.address_of(id) + cell;
                let is_fresh = (block.fresh_start.get()..block.fresh_end.get()).contains(&cell);
                // SAFETY: a fresh cell is committed.
                let is_young = is_fresh && unsafe { (object as *const usize).read() } != 0;
                (is_young || self.marks.get(id.offset() + cell)).then_some(object)
            }
        }
    }

    /// The offset in its block of the first marked cell that starts in `start..end`, where `start` is a cell's.
    #[inline]
    pub(super) fn next_marked(&self, id: BlockId, class: SizeClass, start: usize, end: usize) -> Option<usize> {
        if start >= end {
            return None;
        }
        let granule = self.marks.next_set(id.offset() + start, id.offset() + end - 1)? - id.offset();
        Some(class.round_down(granule + GRANULE - 1)).filter(|&cell| cell < end)
    }

    /// No collection may come between the two steps of this.
    pub fn register_finalizer(&self, object: usize) {
        if let Some(offset) = self.offset_of(object) {
            self.finalizable.set(offset);
            self.blocks[offset / BLOCK_SIZE].has_finalizable.set(true);
        }
    }

    /// Says whether the object was registered.
    pub fn unregister_finalizer(&self, object: usize) -> bool {
        self.offset_of(object).is_some_and(|offset| self.finalizable.clear(offset))
    }
}

impl BlockId {
    pub fn new(index: usize) -> BlockId {
        BlockId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    pub fn offset(self) -> usize {
        self.index() * BLOCK_SIZE
    }

    pub fn plus(self, count: usize) -> BlockId {
        BlockId::new(self.index() + count)
    }
}

impl Block {
    #[inline]
    pub fn kind(&self) -> BlockKind {
        let kind = self.kind.load(Relaxed) as usize;
        match kind & 3 {
            0 => BlockKind::Free,
            1 => BlockKind::Small(SizeClass::from_index(kind >> 2)),
            2 => BlockKind::Large { blocks: kind >> 2 },
            _ => BlockKind::Continuation { distance: kind >> 2 },
        }
    }

    pub fn set_kind(&self, kind: BlockKind) {
        let kind = match kind {
            BlockKind::Free => 0,
            BlockKind::Small(class) => class.index() << 2 | 1,
            BlockKind::Large { blocks } => blocks << 2 | 2,
            BlockKind::Continuation { distance } => distance << 2 | 3,
        };
        self.kind.store(kind as u32, Relaxed);
    }

    pub fn next_reusable(&self) -> Option<BlockId> {
        NonZeroU32::new(self.next_reusable.load(Relaxed)).map(BlockId)
    }

    pub fn set_next_reusable(&self, next: Option<BlockId>) {
        self.next_reusable.store(next.map_or(0, |id| id.0.get()), Relaxed);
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
