//! The collector: generational, concurrent and non-moving, with sticky mark bits.
//!
//! The heap is an array of pages. A large object has its own, and the others lie in blocks of 32 KB that are cut into
//! cells of one size. A marked object is old; everything else is young or free. A minor collection therefore traces only
//! from the roots and from the dirty cards of old objects, and promotes all that it reaches. A full one fills a second
//! set of marks, which then takes the place of the first. Sweeping only counts marks: an [`Allocator`] finds and zeroes
//! the free cells when it needs them.
//!
//! | Modules | Job |
//! |---|---|
//! | `space`, `block`, `bitmap`, `cards`, `lookup` | The side tables, and finding objects in them |
//! | `pool`, `shelves`, `supply`, `allocator`, `classes` | From free pages to objects |
//! | `collect`, `cycle` | The phases of a pause, and of a concurrent collection |
//! | `probation` | Putting off the promotion of survivors that will soon die |
//! | `roots`, `minor`, `full`, `worklist`, `tracer` | Marking |
//! | `handles`, `frozen`, `keepers` | What else keeps objects alive |
//! | `sweep`, `policy`, `record`, `verify` | Freeing, deciding, reporting and checking |
//!
//! Nothing here starts or stops a thread. The caller holds a lock round the [`Heap`], and sees to it that during a
//! collection no thread is using an [`Allocator`] or storing to a handle. [`Marking`] needs no lock.

mod allocator;
mod bitmap;
mod block;
mod cards;
mod classes;
mod collect;
mod cycle;
mod frozen;
mod full;
mod handles;
mod keepers;
mod lookup;
mod minor;
mod object;
mod policy;
mod pool;
mod probation;
mod record;
mod roots;
mod shelves;
mod space;
mod supply;
mod sweep;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod tracer;
mod verify;
mod worklist;

use core::ops::Range;

pub use allocator::Allocator;
pub use block::BLOCK_SIZE;
pub use cards::Cards;
pub use classes::SizeClass;
pub use frozen::FrozenObjects;
pub use full::Marking;
pub use handles::{Handle, HandleKind, Handles};
pub use keepers::Keepers;
pub use object::Header;
pub use policy::{Latency, Settings};
pub use record::{Record, Statistics};
pub use roots::Roots;
pub use space::Space;

use crate::os::memory::AddressStack;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// It also takes a concurrent collection further, and starts one if that is due.
    Minor,
    /// A minor one that starts a concurrent one, unless that is under way.
    Concurrent,
    /// A full one, all in one pause.
    Blocking,
}

pub struct Heap {
    space: Space,
    pool: pool::PagePool,
    shelves: shelves::Shelves,
    policy: policy::Policy,
    marking: &'static Marking,
    cycle: Option<cycle::Cycle>,
    probation: probation::Probation,
    /// How long the first pause of the latest cycle took.
    first_pause: u64,
    /// The indices of the blocks in which young objects may start.
    young_blocks: AddressStack,
    /// The indices of the blocks that have not been swept since the last full collection.
    unswept: Range<usize>,
    /// Idle pages are on their way back to the system.
    is_trimming: bool,
    roots: AddressStack,
    mark_stack: AddressStack,
    /// Unreachable objects that are kept for their finalizers.
    finalization_queue: AddressStack,
    pub frozen: FrozenObjects,
    pub keepers: Keepers,
    pub statistics: Statistics,
    /// By [`record::Kind`].
    pub records: [Record; 3],
    /// Overwrites what is freed, mixes blocks whenever it can, and verifies each full collection.
    pub is_stressed: bool,
}

impl Heap {
    pub fn new(space: Space, marking: &'static Marking) -> Heap {
        Heap {
            space,
            pool: pool::PagePool::new(space),
            shelves: shelves::Shelves::new(space),
            policy: policy::Policy::new(),
            marking,
            cycle: None,
            probation: probation::Probation::default(),
            first_pause: 0,
            young_blocks: AddressStack::default(),
            unswept: 0..0,
            is_trimming: false,
            roots: AddressStack::default(),
            mark_stack: AddressStack::default(),
            finalization_queue: AddressStack::default(),
            frozen: FrozenObjects::default(),
            keepers: Keepers::default(),
            statistics: Statistics::default(),
            records: Default::default(),
            is_stressed: false,
        }
    }

    pub fn settings(&self) -> Settings {
        self.policy.settings
    }

    pub fn configure(&mut self, settings: Settings) {
        self.pool.set_limit(settings.limit);
        self.policy.settings = settings;
    }

    pub fn budgets(&self) -> [usize; 2] {
        self.policy.budgets()
    }

    /// The memory that the heap has touched and not given back.
    pub fn committed(&self) -> usize {
        self.pool.used_bytes() + self.pool.idle_bytes()
    }

    /// The collection to run before allocating `size` more bytes, if any. Each thread adds to the budget.
    pub fn due_collection(&self, size: usize, threads: usize) -> Option<Collection> {
        self.policy.due(&self.statistics, size, threads)
    }

    /// The full collection to run when nobody needs its result at once.
    pub fn gentlest_full_collection(&self) -> Collection {
        if self.policy.blocks(self.statistics.old.all) { Collection::Blocking } else { Collection::Concurrent }
    }

    /// Whether other threads should be there to mark, for a cycle that is under way or for this collection.
    pub fn wants_workers(&self, collection: Collection) -> bool {
        let is_long = collection == Collection::Blocking && !self.policy.is_small(self.statistics.old.all);
        self.is_marking() || self.policy.settings.markers > 1 && (is_long || self.is_stressed)
    }

    /// Lets this much be allocated in all before the next collection. Zero ends that.
    pub fn postpone_collection(&mut self, size: usize) {
        self.policy.postponement = size;
    }

    pub fn is_postponed(&self) -> bool {
        self.policy.postponement != 0
    }

    /// Has the finalizer of a registered object run, though it is alive.
    pub fn finalize_early(&mut self, object: usize) {
        self.finalization_queue.push(object);
    }

    /// The next object whose finalizer should run.
    pub fn next_finalizable(&mut self) -> Option<usize> {
        // One that was suppressed while it waited is no longer registered.
        core::iter::from_fn(|| self.finalization_queue.pop()).find(|&object| self.space.unregister_finalizer(object))
    }

    pub fn pending_finalizers(&self) -> usize {
        self.finalization_queue.len()
    }
}
