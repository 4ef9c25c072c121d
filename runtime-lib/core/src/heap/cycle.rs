//! A full collection that marks while the program runs, and while minor collections go on.
//!
//! Markers trace only old objects, and keep out of each minor collection. Three rules make up for what they miss:
//!
//! 1. Every pause remembers the dirty cards, so that a reached object which has been stored to is scanned again.
//! 2. Every pause marks the conservative roots. Compiled code leaves out the barrier when it stores to a new object a
//!    value that it had before the allocation. If a pause makes that object old, the value is among its roots.
//! 3. The cycle ends in a pause that has no young objects left, and that finds nothing more to trace from the cards, the
//!    roots and the handles. An attempt that runs out of time lets the program go on, and the markers take over its work.

use super::block::BlockId;
use super::cards::CardSet;
use super::full::{Leader, Marker, Scope};
use super::record::Kind;
use super::tracer::Tracer;
use super::{Collection, Handles, Heap, Statistics};
use crate::os::futex::Deadline;
use crate::os::memory::AddressStack;

/// After this many attempts to finish, the next waits until allocation brings a pause anyway. A program that stores
/// faster than the markers scan, and does not allocate, has no need of the cycle.
const EAGER_ATTEMPTS: u32 = 8;

pub struct Cycle {
    /// The indices of the blocks whose remembered cards no marker has been given yet.
    remembered: AddressStack,
    attempts: u32,
    /// How many of those came with the heap past its goal.
    late_attempts: u32,
    /// Those from before its first pause.
    pub(super) before: Statistics,
    /// Nanoseconds of marking that the allocating threads owe.
    debt: u64,
}

impl Heap {
    pub fn is_marking(&self) -> bool {
        self.cycle.is_some()
    }

    /// For how long a thread that allocates `size` bytes must help the markers first, so that they keep up.
    pub fn assistance(&mut self, size: usize) -> Option<Deadline> {
        let cycle = self.cycle.as_mut()?;
        self.policy.charge(&mut cycle.debt, self.statistics.old.all, size, cycle.attempts).map(Deadline::after)
    }

    pub(super) fn remember(&mut self, id: BlockId, cards: CardSet) {
        if let Some(cycle) = &mut self.cycle
            && self.space.block(id).remember(cards)
        {
            cycle.remembered.push(id.index());
        }
    }

    /// Comes after the marking of a minor collection. Says whether it finished a cycle.
    pub(super) fn advance_cycle(
        &mut self,
        collection: Collection,
        was_marked: bool,
        handles: &Handles,
        before: &Statistics,
    ) -> bool {
        let is_due = self.unswept.is_empty() && self.policy.wants_cycle(&self.statistics, self.pool.used_bytes());
        let is_new = self.cycle.is_none() && (is_due || collection == Collection::Concurrent);
        if is_new {
            self.statistics.full_collections += 1;
            self.space.prefer_huge_pages_for_marks();
            let remembered = AddressStack::default();
            self.cycle = Some(Cycle { remembered, attempts: 0, late_attempts: 0, before: *before, debt: 0 });
        }
        let scope = self.scope();
        let Some(cycle) = &mut self.cycle else { return false };
        let marker = Marker::new(scope, core::mem::take(&mut self.mark_stack), false);
        let mut leader = Leader { marker, marking: Some(self.marking), deadline: Deadline::NEVER };
        if was_marked {
            cycle.attempts += 1;
            cycle.late_attempts += u32::from(self.policy.is_past_goal(self.statistics.old.all));
            leader.deadline = Deadline::after(self.policy.time_to_finish(cycle.late_attempts));
            core::iter::from_fn(|| cycle.remembered.pop())
                .for_each(|it| leader.marker.add_remembered(BlockId::new(it)));
            let started_with = cycle.before;
            leader.marker.rescan_frozen();
            self.mark_roots(handles, &mut leader);
            self.marking.0.open(scope, usize::MAX);
            if handles.trace_with_dependents(&mut leader) {
                self.conclude(handles, leader, Some(self.statistics.old.all - started_with.old.all));
                self.record(Kind::Concurrent, &started_with);
                self.cycle = None;
                return true;
            }
        } else if is_new {
            self.mark_roots(handles, &mut leader);
        } else {
            self.roots.as_slice().iter().for_each(|&object| _ = leader.mark(object));
        }
        self.marking.0.add(&mut leader.marker.pending, leader.marker.marked);
        self.keep_stack(leader.marker.pending);
        false
    }

    /// Ends a pause: the markers go on, or a worker starts on the sweep.
    pub(super) fn resume_cycle(&mut self, has_finished: bool) {
        if self.cycle.is_some() {
            // The other half of the processors is left to the program.
            self.marking.0.open(self.scope(), self.policy.settings.markers.div_ceil(2));
        }
        if has_finished || self.cycle.as_ref().is_some_and(|cycle| cycle.attempts < EAGER_ATTEMPTS) {
            self.marking.0.summon();
        }
    }

    /// A blocking collection must find dead what has died since the cycle reached it.
    pub(super) fn abandon_cycle(&mut self) {
        if self.cycle.take().is_some() {
            self.marking.0.close();
            self.marking.0.reset();
            self.frozen.forget_reached();
            for id in (0..self.pool.block_count()).map(BlockId::new) {
                self.space.reached().clear_block(id.offset());
                self.space.block(id).take_remembered();
            }
        }
    }

    fn scope(&self) -> Scope {
        Scope { territory: self.territory(), is_blocking: false }
    }
}
