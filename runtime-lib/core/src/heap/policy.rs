//! When to collect, and how much memory to hold on to. Sizes are in bytes, and times in nanoseconds.

use core::ops::Range;

use super::block::BLOCK_SIZE;
use super::{Collection, Statistics};

const MB: usize = 1 << 20;
/// A small nursery stays in the cache; a large one gives objects time to die.
const MIN_BUDGET: usize = 4 * MB;
/// Beyond this the nursery takes its room from the old objects', up to half of what the two have together. That split
/// gives the fewest full collections, if as much survives each minor one.
const AMPLE_BUDGET: usize = 32 * MB;
const MAX_BUDGET: usize = 128 * MB;
/// A start-up, a batch of new connections or a preempted thread shows in this many collections. The least nursery does not
/// grow for those, since its pages would count towards the peak for nothing.
const BURST: usize = 2;
/// Filling an object of this size is a stall of its own, as when a table grows.
const HUGE_OBJECT: usize = 4 * MB;
/// Stopping a thread has a price, so each further one may earn a larger nursery, up to [`AMPLE_BUDGET`] more.
const BUDGET_PER_THREAD: usize = 2 * MB;
/// Only the threads that are running allocate, so no more than this is earned for each processor.
const BUDGET_PER_PROCESSOR: usize = 4 * MB;
/// They earn it while the program runs for less than this many times as long as it is stopped.
const RUNNING_PER_PAUSE: u64 = 16;
/// Collections that take a smaller part of the time than one in this many are not worth any memory to avoid.
const RUNNING_PER_NEGLIGIBLE_PAUSE: u64 = 256;
/// About how long a small heap takes to mark, for each byte.
const TIME_TO_MARK: u64 = 1;
/// The nursery shrinks while its collections take longer than this.
const PAUSE_TARGET: u64 = 8_000_000;
/// The least that the old objects may grow by between full collections.
const MIN_OLD_GROWTH: usize = 24 * MB;
/// The part of a heap beyond this misses the caches as it is marked, and so earns twice the room.
const LARGE_HEAP: usize = 384 * MB;
/// One thread marks a heap in a few milliseconds if it last had less than this alive, and is under four times that now.
const SMALL_HEAP: usize = 16 * MB;
/// How long a pause tries to finish a cycle, at first.
const TIME_TO_FINISH: u64 = 2_000_000;
/// What a block costs a thread that must help the markers, at first, and the least and most that it pays at once.
const PRICE_OF_BLOCK: u64 = 15_000;
const PAYMENT: Range<u64> = 100_000..1_000_000;

/// What the program and its host have asked for.
#[derive(Clone, Copy)]
pub struct Settings {
    /// The most that the pages in use may come to.
    pub limit: usize,
    pub nursery: Option<usize>,
    /// From 0 to 9, as for `System.GC.ConserveMemory`.
    pub thrift: usize,
    pub retains_memory: bool,
    pub latency: Latency,
    /// How many threads can mark at once.
    pub markers: usize,
}

/// The values of `GCLatencyMode`.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Latency {
    /// Full collections block.
    Batch,
    Interactive,
    /// Full collections are put off.
    Low,
    /// Even a small heap is collected concurrently.
    #[expect(dead_code, reason = "only managed code asks for it")]
    SustainedLow,
}

pub struct Policy {
    pub settings: Settings,
    /// What may be allocated between collections.
    budget: usize,
    /// How many cells have been lent since the last collection, and how many may be. A pause follows the number of
    /// objects, which the budget in bytes would let leap when they turn small.
    pub cells: usize,
    cell_budget: usize,
    /// What the threads have earned beyond that, if there are enough of them.
    for_threads: usize,
    /// How many pauses in a row have taken much of the time.
    costly_run: usize,
    /// When the last pause ended.
    last_resumed: u64,
    running_since_full: u64,
    /// What the last full collection left.
    live: usize,
    /// The most that a recent one has left.
    recent_peak: usize,
    /// How much the old objects grew during the last concurrent one.
    growth_in_cycle: usize,
    /// What was last allocated between two collections.
    last_allocated: usize,
    last_cells: usize,
    /// Next to nothing survived the last minor collection.
    is_barren: bool,
    /// How many have passed since that was so.
    fertile_run: usize,
    /// What may be allocated before the next collection, if that is more than the budget.
    pub postponement: usize,
    /// The same, after a huge object.
    respite: usize,
}

impl Default for Settings {
    fn default() -> Settings {
        let latency = Latency::Interactive;
        Settings { limit: usize::MAX, nursery: None, thrift: 0, retains_memory: false, latency, markers: 1 }
    }
}

impl Policy {
    pub fn new() -> Policy {
        let settings = Settings::default();
        Policy {
            settings,
            budget: MIN_BUDGET,
            cells: 0,
            cell_budget: usize::MAX,
            for_threads: 0,
            costly_run: 0,
            last_resumed: 0,
            running_since_full: 0,
            live: 0,
            recent_peak: 0,
            growth_in_cycle: 0,
            last_allocated: 0,
            last_cells: 0,
            is_barren: false,
            fertile_run: 0,
            postponement: 0,
            respite: 0,
        }
    }

    pub fn due(&self, statistics: &Statistics, size: usize, threads: usize) -> Option<Collection> {
        let for_threads = (threads.saturating_sub(1) * BUDGET_PER_THREAD).min(self.for_threads);
        let own = if self.cells > self.cell_budget { self.least_budget().min(self.budget) } else { self.budget };
        // A pause should not come just before a huge object, if the heap is large enough not to feel it.
        let for_huge_object = if size >= HUGE_OBJECT { self.live / 4 } else { 0 };
        let budget =
            (self.settings.nursery.unwrap_or(own + for_threads) + for_huge_object).min(self.settings.limit / 4);
        let (allocated, old) = (statistics.allocated_since_collection, statistics.old.all);
        // Collecting before a huge object is pointless if there is next to nothing to free.
        let is_due = allocated + size.min(allocated) > budget.max(self.postponement).max(self.respite);
        let is_full = || self.blocks(old) && (self.is_past_goal(old) || self.can_afford_to_tidy(old));
        is_due.then(|| if is_full() { Collection::Blocking } else { Collection::Minor })
    }

    /// Every minor collection reads the cards of the whole heap, so a large heap must have them less often.
    fn least_budget(&self) -> usize {
        (self.live / 32).clamp(MIN_BUDGET, AMPLE_BUDGET)
    }

    /// A small heap that grows slowly, as a service's does, need not reach its goal.
    fn can_afford_to_tidy(&self, old: usize) -> bool {
        self.is_small(old)
            && old > self.live + (self.live / 2).max(MB)
            && self.running_since_full > RUNNING_PER_NEGLIGIBLE_PAUSE * TIME_TO_MARK * old as u64
    }

    /// What the young objects and the old ones may each grow by.
    pub fn budgets(&self) -> [usize; 2] {
        [self.settings.nursery.unwrap_or(self.budget), self.headroom()]
    }

    pub fn is_small(&self, old: usize) -> bool {
        self.live < SMALL_HEAP && old < 4 * SMALL_HEAP
    }

    pub fn has_room_to_spare(&self, used: usize) -> bool {
        used < (2 * SMALL_HEAP).min(self.settings.limit / 16)
    }

    /// Whether a full collection would stop the program throughout.
    pub fn blocks(&self, old: usize) -> bool {
        match self.settings.latency {
            Latency::Batch => true,
            Latency::Interactive => self.is_small(old),
            Latency::Low | Latency::SustainedLow => false,
        }
    }

    /// A cycle starts early enough to end at the goal, if it goes as the last did.
    pub fn wants_cycle(&self, statistics: &Statistics, used: usize) -> bool {
        let (old, headroom, limit) = (statistics.old.all, self.headroom(), self.settings.limit);
        let lead = (self.growth_in_cycle + self.growth_in_cycle / 8).clamp(headroom / 3, headroom / 4 * 3);
        let is_near_limit = used > limit / 3 * 2 && old > self.live + limit / 16;
        !self.blocks(old) && (old + lead > self.live + headroom || is_near_limit)
    }

    pub fn is_past_goal(&self, old: usize) -> bool {
        old > self.live + self.headroom()
    }

    fn usual_growth(&self) -> usize {
        (self.live / 2).clamp(MIN_OLD_GROWTH, MIN_OLD_GROWTH + (self.live + self.live.saturating_sub(LARGE_HEAP)) / 4)
    }

    /// How much the old objects may grow between the ends of two full collections.
    fn headroom(&self) -> usize {
        let Settings { thrift, latency, limit, .. } = self.settings;
        // A heap that swings between two sizes need not be marked again and again on each way up.
        let swing = (self.recent_peak - self.live).min(3 * self.usual_growth());
        let shared = (self.usual_growth() + swing).saturating_sub(self.budget.saturating_sub(AMPLE_BUDGET));
        let usual = shared.max(MIN_OLD_GROWTH) / 10 * (10 - thrift);
        let wanted = if latency == Latency::Low { 4 * usual } else { usual };
        wanted.min((limit.saturating_sub(self.live) / 2).max(MIN_BUDGET))
    }

    /// Adds the price of an allocation to a debt, and gives how much of that is to be paid now. The price rises as the
    /// heap nears its goal, and as attempts to finish fail, so every cycle ends.
    pub fn charge(&self, debt: &mut u64, old: usize, size: usize, attempts: u32) -> Option<u64> {
        let excess = old.saturating_sub(self.live + self.headroom() / 3 * 2);
        let urgency = excess.div_ceil(self.headroom() / 12) + attempts as usize / 2;
        *debt += (PRICE_OF_BLOCK << urgency.checked_sub(1)?.min(6)) * (size / BLOCK_SIZE).max(1) as u64;
        (*debt >= PAYMENT.start).then(|| core::mem::take(debt).min(PAYMENT.end))
    }

    /// It grows only if the program keeps storing faster than the markers scan, and memory is running out.
    pub fn time_to_finish(&self, late_attempts: u32) -> u64 {
        TIME_TO_FINISH << (late_attempts / 4).min(20)
    }

    /// A pause should not follow a huge object at once. The respite is too short for a second one.
    pub fn note_large_object(&mut self, size: usize, allocated: usize) {
        if size >= HUGE_OBJECT {
            self.respite = allocated + MIN_BUDGET / 8;
        }
    }

    pub fn note_collection(&mut self, allocated: usize) {
        (self.postponement, self.respite, self.last_allocated) = (0, 0, allocated);
        self.last_cells = core::mem::take(&mut self.cells);
    }

    /// Learns from any pause.
    pub fn adapt_to_pause(&mut self, start: u64, end: u64) {
        let last_resumed = core::mem::replace(&mut self.last_resumed, end);
        if last_resumed == 0 {
            return;
        }
        let running = start - last_resumed;
        self.running_since_full += running;
        self.costly_run = if running < RUNNING_PER_PAUSE * (end - start) { self.costly_run + 1 } else { 0 };
        if self.costly_run > BURST || self.costly_run > 0 && self.for_threads >= BUDGET_PER_THREAD {
            let most = (self.settings.markers * BUDGET_PER_PROCESSOR).min(AMPLE_BUDGET);
            self.for_threads = (self.for_threads + BUDGET_PER_THREAD / 2).min(most);
        } else {
            self.for_threads -= self.for_threads / 8;
        }
    }

    /// Learns from a minor collection.
    pub fn adapt_nursery(&mut self, allocated: usize, promoted: usize, time: Range<u64>, may_stay_young: bool) {
        self.is_barren = promoted < allocated / 256;
        self.fertile_run = if self.is_barren { 0 } else { self.fertile_run + 1 };
        let is_fertile = promoted > allocated / 16 && (self.fertile_run > BURST || self.budget > MIN_BUDGET);
        let pause = time.end - time.start;
        let is_negligible = time.start - self.last_resumed > RUNNING_PER_NEGLIGIBLE_PAUSE * pause;
        let (is_frequent, cells) = (self.budget < self.least_budget(), self.last_cells as u64);
        self.cell_budget = (cells * (PAUSE_TARGET + PAUSE_TARGET / 4) / pause.max(1)) as usize;
        if pause > PAUSE_TARGET {
            self.budget = self.budget / 256 * (256 * PAUSE_TARGET / pause).max(128) as usize;
        } else if allocated < self.budget / 2 {
            // Something other than the budget brought it on.
        } else if (is_fertile || is_frequent) && !is_negligible {
            self.budget += if pause < PAUSE_TARGET / 2 { self.budget } else { self.budget / 16 };
        } else if promoted < allocated / 128 {
            self.budget -= self.budget / 8;
        }
        let most = self.usual_growth().midpoint(AMPLE_BUDGET).clamp(AMPLE_BUDGET, MAX_BUDGET);
        // Survivors that stay young bring no full collection nearer.
        self.budget = self.budget.clamp(MIN_BUDGET, if may_stay_young { AMPLE_BUDGET } else { most });
    }

    /// Learns from a full collection. A blocking one has no growth, and is mostly asked for when a phase is over.
    pub fn adapt_goal(&mut self, live: usize, growth_in_cycle: Option<usize>) {
        (self.live, self.growth_in_cycle) = (live, growth_in_cycle.unwrap_or(0));
        self.running_since_full = 0;
        self.recent_peak = live.max(growth_in_cycle.map_or(0, |_| self.recent_peak / 16 * 15));
    }

    /// How much may lie unused in fragmented blocks. A limit, which is for tight memory, leaves next to nothing.
    pub fn tolerated_waste(&self) -> usize {
        MIN_BUDGET.max(self.live / 16).min(self.settings.limit / 256)
    }

    /// Whether to allocate in the short gaps between old objects. That is slow, and worth it only if survivors fill them.
    pub fn wants_fragments_filled(&self, fragments: usize, old: usize) -> bool {
        let futile = if self.is_barren { old.min(AMPLE_BUDGET).min(self.settings.limit / 256) } else { 0 };
        fragments > self.tolerated_waste() + futile
    }

    /// How much free memory will be needed again before the next full collection.
    pub fn memory_wanted(&self) -> usize {
        let nursery = self.settings.nursery.unwrap_or(self.budget).max(self.last_allocated);
        if self.settings.retains_memory { usize::MAX / 2 } else { self.headroom() + nursery }
    }

    /// The margin saves a system call after every collection.
    pub fn is_excess(&self, idle: usize) -> bool {
        idle / 5 * 4 > self.memory_wanted()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_earn_a_larger_nursery_only_while_pauses_take_much_of_the_time() {
        let (mut policy, mut now) = (Policy::new(), 0);
        let statistics = Statistics { allocated_since_collection: 2 * MIN_BUDGET, ..Statistics::default() };
        let mut is_due_after = |running: u64, threads: usize| {
            for _ in 0..30 {
                policy.adapt_to_pause(now + running, now + running + 1000);
                now += running + 1000;
            }
            policy.due(&statistics, 0, threads).is_some()
        };
        assert!(is_due_after(1_000_000, 20));
        assert!(!is_due_after(10_000, 20));
        assert!(is_due_after(10_000, 1));
        assert!(is_due_after(1_000_000, 20));
    }

    #[test]
    fn one_long_pause_earns_the_threads_nothing() {
        let mut policy = Policy::new();
        [(1, 2), (1000, 5000), (1_000_000, 1_000_001)]
            .into_iter()
            .for_each(|(start, end)| policy.adapt_to_pause(start, end));
        assert_eq!(policy.for_threads, 0);
    }

    #[test]
    fn a_large_nursery_is_collected_early_when_its_objects_turn_small() {
        let mut policy = Policy::new();
        (policy.budget, policy.cells) = (AMPLE_BUDGET, 1000);
        policy.note_collection(AMPLE_BUDGET);
        policy.adapt_nursery(AMPLE_BUDGET, AMPLE_BUDGET / 32, 0..PAUSE_TARGET / 8, false);
        let statistics = Statistics { allocated_since_collection: 2 * MIN_BUDGET, ..Statistics::default() };
        policy.cells = 5000;
        assert!(policy.due(&statistics, 0, 1).is_none());
        policy.cells = 50_000;
        assert!(policy.due(&statistics, 0, 1) == Some(Collection::Minor));
    }

    #[test]
    fn the_nursery_grows_for_steady_survival_but_not_for_a_burst() {
        let budget_after = |survivors: &[usize]| {
            let mut policy = Policy::new();
            survivors.iter().for_each(|&promoted| policy.adapt_nursery(MIN_BUDGET, promoted, 0..1, false));
            policy.budget
        };
        assert_eq!(budget_after(&[MB, MB, 0, MB, MB]), MIN_BUDGET);
        assert_eq!(budget_after(&[MB, MB, MB]), 2 * MIN_BUDGET);
    }

    #[test]
    fn short_gaps_are_left_alone_while_nothing_survives_to_fill_them() {
        let mut policy = Policy::new();
        policy.adapt_nursery(MIN_BUDGET, MIN_BUDGET / 32, 0..1, false);
        assert!(policy.wants_fragments_filled(10 * MB, 20 * MB));
        policy.adapt_nursery(MIN_BUDGET, 100, 0..1, false);
        assert!(!policy.wants_fragments_filled(10 * MB, 20 * MB));
        assert!(policy.wants_fragments_filled(30 * MB, 20 * MB));
        policy.settings.limit = 200 * MB;
        assert!(policy.wants_fragments_filled(10 * MB, 20 * MB));
    }

    #[test]
    fn a_huge_object_puts_off_the_collection_but_a_second_one_does_not() {
        let mut policy = Policy::new();
        let mut statistics = Statistics { allocated_since_collection: 2 * MIN_BUDGET, ..Statistics::default() };
        policy.note_large_object(MIN_BUDGET, statistics.allocated_since_collection);
        assert!(policy.due(&statistics, 100, 1).is_none());
        assert!(policy.due(&statistics, MIN_BUDGET, 1).is_some());
        statistics.allocated_since_collection += MB;
        assert!(policy.due(&statistics, 100, 1).is_some());
    }

    #[test]
    fn a_small_heap_is_collected_short_of_its_goal_once_that_costs_next_to_nothing() {
        let mut policy = Policy::new();
        let mut statistics = Statistics { allocated_since_collection: 2 * MIN_BUDGET, ..Statistics::default() };
        statistics.old.all = 5 * MB;
        policy.adapt_to_pause(1, 2);
        policy.adapt_to_pause(100_000_000, 100_000_001);
        assert!(policy.due(&statistics, 0, 1) == Some(Collection::Minor));
        policy.adapt_to_pause(2_000_000_000, 2_000_000_001);
        assert!(policy.due(&statistics, 0, 1) == Some(Collection::Blocking));
        policy.adapt_goal(MB, None);
        assert!(policy.due(&statistics, 0, 1) == Some(Collection::Minor));
    }
}
