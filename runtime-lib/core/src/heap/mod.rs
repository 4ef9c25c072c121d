//! The collector: generational, non-moving, with sticky mark bits.
//!
//! The heap is an array of 32 KB blocks. A block holds cells of one size class, or is part of one large object. A
//! marked object is old, and stays marked until the next full collection; everything else is young or free. A minor
//! collection therefore traces only from the roots and from the dirty cards of old objects, and promotes all that it
//! reaches. Sweeping only counts marks: an [`Allocator`] finds and zeroes the free cells when it needs them.
//!
//! Nothing here knows of threads. The caller holds a lock round the [`Heap`], and sees to it that during a collection
//! no thread is using an [`Allocator`] or storing to a handle.

mod allocator;
mod bitmap;
mod cards;
mod classes;
mod collect;
mod frozen;
mod handles;
mod keepers;
mod mark;
mod object;
mod policy;
mod pool;
mod space;
mod sweep;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

pub use allocator::Allocator;
pub use cards::Cards;
pub use classes::SizeClass;
pub use frozen::FrozenObjects;
pub use handles::{Handle, HandleKind, Handles};
pub use keepers::Keepers;
pub use mark::Roots;
pub use object::Header;
pub use space::{BLOCK_SIZE, Space};

use crate::os::memory::AddressStack;
use policy::Policy;
use pool::BlockPool;
use space::{BlockId, BlockKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Minor,
    Full,
}

pub struct Heap {
    space: Space,
    pool: BlockPool,
    /// Per size class, a list of the blocks with enough free cells to be worth reusing.
    reusable: [Option<BlockId>; SizeClass::COUNT],
    policy: Policy,
    mark_stack: AddressStack,
    /// Unreachable objects that are kept for their finalizers.
    finalization_queue: AddressStack,
    pub frozen: FrozenObjects,
    pub keepers: Keepers,
    pub statistics: Statistics,
    /// Overwrites what is freed, so that a lost object shows at once.
    pub poison: bool,
}

/// Sizes are in bytes.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub collections: usize,
    pub full_collections: usize,
    /// What the last collection left.
    pub live: usize,
    pub allocated_since_collection: usize,
    pub allocated_before_collection: usize,
}

impl Heap {
    pub fn new(space: Space) -> Heap {
        Heap {
            space,
            pool: BlockPool::new(space),
            reusable: [None; SizeClass::COUNT],
            policy: Policy::new(),
            mark_stack: AddressStack::default(),
            finalization_queue: AddressStack::default(),
            frozen: FrozenObjects::default(),
            keepers: Keepers::default(),
            statistics: Statistics::default(),
            poison: false,
        }
    }

    /// Caps the bytes in blocks that are in use.
    pub fn set_limit(&mut self, limit: usize) {
        self.pool.set_limit(limit);
        self.policy.set_limit(limit);
    }

    /// The memory that the heap has touched and not given back.
    pub fn committed(&self) -> usize {
        self.pool.used_bytes() + self.pool.idle_bytes()
    }

    /// The collection to run before allocating `size` more bytes, if any. Each thread adds to the budget.
    pub fn due_collection(&self, size: usize, threads: usize) -> Option<Collection> {
        self.policy.due(&self.statistics, size, threads)
    }

    pub fn postpone_collection(&mut self, size: usize) {
        self.policy.postpone(size);
    }

    /// Takes the allocator's exhausted block of this class, and counts what it has allocated.
    pub fn take_back_block(&mut self, allocator: &mut Allocator, class: SizeClass) {
        if let Some(id) = allocator.give_up(class) {
            self.space.block(id).owned.set(false);
        }
        let total = &mut self.statistics.allocated_since_collection;
        *total = total.saturating_add_signed(allocator.take_unreported());
    }

    /// Takes all of an allocator's blocks. Its thread must not be in the middle of an inline allocation.
    pub fn take_back_blocks(&mut self, allocator: &mut Allocator) {
        SizeClass::all().for_each(|class| self.take_back_block(allocator, class));
    }

    /// Gives the allocator, which has no block of this class, one with a free cell. False if the heap is full.
    pub fn lend_block(&mut self, allocator: &mut Allocator, class: SizeClass) -> bool {
        let id = if let Some(id) = self.reusable[class.index()] {
            self.reusable[class.index()] = self.space.block(id).next_reusable();
            id
        } else {
            let Some(id) = self.pool.take(1) else { return false };
            self.space.block(id).set_kind(BlockKind::Small(class));
            self.space.block(id).written.set(true);
            id
        };
        let block = self.space.block(id);
        block.owned.set(true);
        block.young.set(true);
        allocator.adopt(class, id);
        true
    }

    /// Sets blocks aside for an object too large for any class. No collection may run until it is initialised.
    pub fn reserve_large(&mut self, allocator: &mut Allocator, size: usize) -> Option<LargeObject> {
        let count = size.div_ceil(BLOCK_SIZE);
        let first = self.pool.take(count)?;
        self.space.block(first).set_kind(BlockKind::Large { blocks: count });
        self.space.block(first).young.set(true);
        for distance in 1..count {
            self.space.block(first.plus(distance)).set_kind(BlockKind::Continuation { distance });
        }
        allocator.count_large(size);
        self.statistics.allocated_since_collection += count * BLOCK_SIZE;
        Some(LargeObject { space: self.space, first, size })
    }

    /// The next object whose finalizer should run.
    pub fn next_finalizable(&mut self) -> Option<usize> {
        // One that was suppressed while it waited is no longer registered.
        core::iter::from_fn(|| self.finalization_queue.pop()).find(|&object| self.space.unregister_finalizer(object))
    }

    pub fn pending_finalizers(&self) -> usize {
        self.finalization_queue.as_slice().len()
    }

    /// Returns every free block to the system.
    pub fn release_free_memory(&mut self) {
        self.pool.trim(0);
    }
}

/// The blocks of a large object, which can be zeroed without the heap's lock.
pub struct LargeObject {
    space: Space,
    first: BlockId,
    size: usize,
}

impl LargeObject {
    pub fn initialize(self, header: Header) -> usize {
        let object = self.space.address_of(self.first);
        for offset in (0..self.size).step_by(BLOCK_SIZE) {
            let block = self.space.block(self.first.plus(offset / BLOCK_SIZE));
            if block.written.get() {
                // SAFETY: the block belongs to this object.
                unsafe { ((object + offset) as *mut u8).write_bytes(0, BLOCK_SIZE.min(self.size - offset)) };
            }
            block.written.set(true);
        }
        // SAFETY: the object is zeroed and not yet shared.
        unsafe { header.write(object) }
    }
}
