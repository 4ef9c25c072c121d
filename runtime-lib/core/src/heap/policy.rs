//! When to collect, and how much memory to hold on to. Sizes are in bytes.

use super::{Collection, Statistics};

const MB: usize = 1 << 20;
/// A small nursery stays in the cache; a large one gives objects time to die.
const MIN_BUDGET: usize = 4 * MB;
const MAX_BUDGET: usize = 32 * MB;
/// Stopping a thread has a price, so each further one earns a larger nursery, up to [`MAX_BUDGET`] more.
const BUDGET_PER_THREAD: usize = 2 * MB;
/// The old generation may grow by half, or by this, between full collections.
const MIN_OLD_GROWTH: usize = 24 * MB;

pub struct Policy {
    /// What may be allocated between collections.
    budget: usize,
    /// The size of the old generation that calls for a full collection.
    full_threshold: usize,
    /// Added to the budget until the next collection.
    postponement: usize,
    limit: usize,
}

impl Policy {
    pub fn new() -> Policy {
        Policy { budget: MIN_BUDGET, full_threshold: MIN_OLD_GROWTH, postponement: 0, limit: usize::MAX }
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    pub fn postpone(&mut self, size: usize) {
        self.postponement = size;
    }

    pub fn due(&self, statistics: &Statistics, size: usize, threads: usize) -> Option<Collection> {
        let budget = self.budget + (threads.saturating_sub(1) * BUDGET_PER_THREAD).min(MAX_BUDGET);
        let allocated = statistics.allocated_since_collection;
        // Collecting before a huge object is pointless if there is next to nothing to free.
        let is_due = allocated + size.min(allocated) > budget.min(self.limit / 4) + self.postponement;
        is_due.then_some(if statistics.live > self.full_threshold { Collection::Full } else { Collection::Minor })
    }

    /// Learns from a collection that left `live`. The statistics are still those from before it.
    pub fn adapt(&mut self, collection: Collection, before: &Statistics, live: usize) {
        self.postponement = 0;
        match collection {
            Collection::Full => self.full_threshold = live + (live / 2).max(MIN_OLD_GROWTH),
            Collection::Minor => {
                let promoted = live.saturating_sub(before.live);
                if promoted > before.allocated_since_collection / 16 {
                    self.budget *= 2;
                } else if promoted < before.allocated_since_collection / 128 {
                    self.budget -= self.budget / 8;
                }
            }
        }
        // Every minor collection reads the cards of the whole heap, so a large heap must have them less often.
        self.budget = self.budget.clamp(MIN_BUDGET, MAX_BUDGET).max(live / 16);
    }

    /// How much may lie unused in fragmented blocks. A limit, which is for tight memory, leaves next to nothing.
    pub fn tolerated_waste(&self, live: usize) -> usize {
        MIN_BUDGET.max(live / 16).min(self.limit / 256)
    }

    /// How much free memory will be needed again before the next full collection.
    pub fn memory_wanted(&self, live: usize, last_allocated: usize) -> usize {
        self.full_threshold.saturating_sub(live) + self.budget.max(last_allocated)
    }
}
