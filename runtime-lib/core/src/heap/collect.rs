//! The phases of a pause, in order.

use core::sync::atomic::Ordering::Relaxed;

use super::block::{BLOCK_SIZE, BlockId};
use super::cards::CardSet;
use super::full::{Leader, Marker, Scope};
use super::minor::Promoter;
use super::record::Kind;
use super::space::age;
use super::tracer::{Tally, Territory, Tracer};
use super::{Cards, Collection, HandleKind, Handles, Heap, Roots};
use crate::os;
use crate::os::futex::Deadline;
use crate::os::memory::AddressStack;

impl Heap {
    /// Does what a collection needs done first, and does not need the world stopped for.
    pub fn prepare(&mut self, collection: Collection) {
        if collection != Collection::Minor {
            self.finish_sweep();
        }
        if collection == Collection::Blocking {
            self.abandon_cycle();
        }
    }

    /// Frees what neither the handles nor the conservative roots reach, or some of that. It must have been prepared for.
    pub fn collect(&mut self, collection: Collection, handles: &Handles, add_roots: impl FnOnce(&mut Roots)) {
        let start = os::now();
        let was_marked = self.cycle.is_some() && self.marking.0.close();
        let mut roots = Roots { territory: self.territory(), objects: core::mem::take(&mut self.roots) };
        add_roots(&mut roots);
        self.roots = roots.objects;
        self.revoke_probation();
        let before = self.statistics;
        let allocated = before.allocated_since_collection;

        self.policy.note_collection(allocated);
        self.statistics.collections += 1;
        self.statistics.allocated_before_collection += core::mem::take(&mut self.statistics.allocated_since_collection);
        let has_finished_cycle = if collection == Collection::Blocking {
            self.probation.end();
            self.mark_all(handles);
            self.record(Kind::Blocking, &before);
            false
        } else {
            let lists = self.considers_probation(collection, allocated);
            let survived = self.promote(handles, lists);
            let is_on_probation = self.decide_probation(lists, survived, allocated);
            self.policy.adapt_nursery(allocated, survived.all, start..os::now(), self.probation.is_promising());
            self.record(Kind::Minor, &before);
            !is_on_probation && self.advance_cycle(collection, was_marked, handles, &before)
        };
        self.roots.clear();
        handles.promote(&|object| self.probation.is_running() && self.space.is_in_young_block(object));
        self.sweep_young();
        self.is_trimming |= self.policy.is_excess(self.pool.idle_bytes());
        if self.is_stressed && (has_finished_cycle || collection == Collection::Blocking) {
            self.verify();
        }
        self.resume_cycle(has_finished_cycle);
    }

    pub(super) fn territory(&self) -> Territory {
        Territory { space: self.space, frozen: self.frozen, keepers: self.keepers }
    }

    /// The marking of a minor collection. Gives the bytes that became old, which with `lists` may yet be put on probation.
    fn promote(&mut self, handles: &Handles, lists: bool) -> Tally {
        let survivors = lists.then(|| core::mem::take(&mut self.probation.survivors));
        let mut promoter = Promoter::new(self.territory(), core::mem::take(&mut self.mark_stack), survivors);
        self.clean_cards(&mut |heap, id, cards| {
            promoter.scan_cards(id, cards);
            heap.remember(id, cards);
        });
        promoter.scan_frozen();
        self.mark_roots(handles, &mut promoter);
        handles.trace_with_dependents(&mut promoter);
        self.bury_dead(handles, &mut promoter);
        self.keep_stack(promoter.pending);
        self.statistics.old.add(promoter.promoted);
        if let Some(survivors) = promoter.survivors {
            self.probation.survivors = survivors;
        }
        promoter.promoted
    }

    /// The marking of a blocking collection.
    fn mark_all(&mut self, handles: &Handles) {
        self.clean_cards(&mut |_, _, _| {});
        self.statistics.full_collections += 1;
        let scope = Scope { territory: self.territory(), is_blocking: true };
        let marking = self.wants_workers(Collection::Blocking).then_some(self.marking);
        let marker = Marker::new(scope, core::mem::take(&mut self.mark_stack), marking.is_none());
        let mut leader = Leader { marker, marking, deadline: Deadline::NEVER };
        marking.inspect(|marking| marking.0.open(scope, usize::MAX));
        self.mark_roots(handles, &mut leader);
        handles.trace_with_dependents(&mut leader);
        // The sweep reads the marks of just the young blocks that it is told have some.
        for &index in self.young_blocks.as_slice() {
            self.space.ages[index].store(age::SURVIVING, Relaxed);
        }
        self.conclude(handles, leader, None);
    }

    /// Ends a full collection that has traced all that is reachable. A concurrent one says how much was promoted meanwhile.
    pub(super) fn conclude(&mut self, handles: &Handles, mut leader: Leader, growth: Option<usize>) {
        leader.deadline = Deadline::NEVER;
        self.bury_dead(handles, &mut leader);
        let mut live: Tally = leader.marker.marked;
        if let Some(marking) = leader.marking {
            marking.0.close();
            live.add(marking.0.reset());
        }
        self.keep_stack(leader.marker.pending);
        self.frozen.sweep();
        self.start_sweep();
        self.statistics.old = live;
        self.policy.adapt_goal(live.all, growth);
    }

    pub(super) fn mark_roots(&self, handles: &Handles, tracer: &mut dyn Tracer) {
        for &object in self.roots.as_slice().iter().chain(self.finalization_queue.as_slice()) {
            tracer.mark(object);
        }
        handles.mark_strong(tracer);
    }

    /// Clears the handles of what tracing did not reach, and revives what has yet to be finalized.
    fn bury_dead(&mut self, handles: &Handles, tracer: &mut dyn Tracer) {
        handles.clear_dead(tracer, &[HandleKind::Weak]);
        let before = self.pending_finalizers();
        if tracer.is_minor() {
            let young = core::mem::take(&mut self.young_blocks);
            young.as_slice().iter().for_each(|&index| self.queue_finalizable(BlockId::new(index), tracer));
            self.young_blocks = young;
        } else {
            (0..self.pool.block_count()).for_each(|index| self.queue_finalizable(BlockId::new(index), tracer));
        }
        if self.pending_finalizers() > before {
            self.finalization_queue.as_slice()[before..].iter().for_each(|&object| _ = tracer.mark(object));
            handles.trace_with_dependents(tracer);
        }
        let long_lived =
            [HandleKind::WeakTrackResurrection, HandleKind::Dependent, HandleKind::Counted, HandleKind::Keeper];
        handles.clear_dead(tracer, &long_lived);
    }

    #[inline]
    fn queue_finalizable(&mut self, id: BlockId, tracer: &dyn Tracer) {
        let space = self.space;
        let has_any = &space.has_finalizable[id.index()];
        if has_any.get() {
            has_any.set(false);
            for object in space.finalizable.all_in(id.offset()..id.offset() + BLOCK_SIZE).map(|it| space.base + it) {
                has_any.set(true);
                if !tracer.is_marked(object) {
                    self.finalization_queue.push(object);
                }
            }
        }
    }

    /// Cleans every card, since all survivors are about to be old. Visits those that may lie over old objects.
    fn clean_cards(&mut self, visit: &mut dyn FnMut(&mut Heap, BlockId, CardSet)) {
        const PERIOD: usize = Cards::PERIOD / BLOCK_SIZE;
        let (space, count) = (self.space, self.pool.block_count());
        for first in 0..count.min(PERIOD) {
            let Some(cards) = space.cards.take(space.address_of(BlockId::new(first))) else { continue };
            for id in (first..count).step_by(PERIOD).map(BlockId::new) {
                if space.block(id).cells().is_none() || space.block(id).live.get() != 0 {
                    visit(self, id, cards);
                }
            }
        }
    }

    pub(super) fn keep_stack(&mut self, mut stack: AddressStack) {
        stack.shrink();
        self.mark_stack = stack;
    }
}
