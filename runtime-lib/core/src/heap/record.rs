//! What the heap can say of itself, and of its latest collection of each kind. Sizes are in bytes, times in nanoseconds.

use super::Heap;
use super::tracer::Tally;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub collections: usize,
    /// A concurrent one counts from its start.
    pub full_collections: usize,
    /// What the last full collection found alive, and what has been promoted since.
    pub old: Tally,
    pub allocated_since_collection: usize,
    pub allocated_before_collection: usize,
    pub paused: u64,
}

/// In the order of `GCKind`, after `Any`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Minor,
    Blocking,
    Concurrent,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Record {
    /// The count of collections as it started. Zero if there has been none of its kind.
    pub index: usize,
    /// The same as it ended.
    pub last_index: usize,
    pub young_before: usize,
    pub old_before: Tally,
    pub old_after: Tally,
    /// Of the pages that are in use, and of those and the idle ones.
    pub used: usize,
    pub committed: usize,
    pub pending_finalizers: usize,
    /// A concurrent collection has two: its first and its last.
    pub pauses: [u64; 2],
    /// The sum of all pauses so far, and the clock, as it ended.
    pub paused: u64,
    pub end: u64,
}

impl Heap {
    pub(super) fn record(&mut self, kind: Kind, before: &Statistics) {
        self.records[kind as usize] = Record {
            index: before.collections + 1,
            last_index: self.statistics.collections,
            young_before: before.allocated_since_collection,
            old_before: before.old,
            old_after: self.statistics.old,
            ..Record::default()
        };
    }

    /// Completes the records of the pause that has just ended.
    pub fn note_pause(&mut self, start: u64, end: u64) {
        let (pause, index) = (end - start, self.statistics.collections);
        self.statistics.paused += pause;
        self.policy.adapt_to_pause(start, end);
        if self.cycle.as_ref().is_some_and(|cycle| cycle.before.collections + 1 == index) {
            self.first_pause = pause;
        }
        let (used, committed, pending_finalizers) =
            (self.pool.used_bytes(), self.committed(), self.pending_finalizers());
        for record in self.records.iter_mut().filter(|record| record.last_index == index) {
            let pauses = if record.index == index { [pause, 0] } else { [self.first_pause, pause] };
            *record =
                Record { used, committed, pending_finalizers, pauses, paused: self.statistics.paused, end, ..*record };
        }
    }

    /// The same for what the sweep of a blocking collection has freed.
    pub fn note_sweep(&mut self) {
        let (used, committed) = (self.pool.used_bytes(), self.committed());
        let record = &mut self.records[Kind::Blocking as usize];
        (record.used, record.committed) = (used, committed);
    }
}
