//! The phases of a collection, in order.

use core::sync::atomic::Ordering::Relaxed;

use super::bitmap::{GRANULE, WORD_SPAN};
use super::mark::{Marker, Roots};
use super::space::{BlockId, BlockKind};
use super::{Cards, Collection, HandleKind, Handles, Heap};

impl Heap {
    /// Frees what neither the handles nor the conservative roots reach.
    pub fn collect(&mut self, collection: Collection, handles: &Handles, add_roots: impl FnOnce(&mut Roots)) {
        let space = self.space;
        let (frozen, keepers) = (self.frozen, self.keepers);
        let mut roots = Roots { space: &space, frozen, keepers, objects: core::mem::take(&mut self.mark_stack) };
        add_roots(&mut roots);
        if collection == Collection::Full {
            self.clear_marks();
            keepers.clear_cache();
        }
        let mut marker = Marker::new(space, frozen, keepers, roots.objects);
        if collection == Collection::Minor {
            marker.scan_frozen();
        }
        self.process_cards(collection, &mut marker);
        self.finalization_queue.as_slice().iter().for_each(|&object| _ = marker.mark(object));
        handles.mark_strong(collection, &mut marker);
        handles.trace_with_dependents(collection, &mut marker);

        handles.clear_dead(collection, &marker, &[HandleKind::Weak]);
        if self.queue_finalizable(collection, &mut marker) {
            handles.trace_with_dependents(collection, &mut marker);
        }
        let long_lived =
            [HandleKind::WeakTrackResurrection, HandleKind::Dependent, HandleKind::Counted, HandleKind::Keeper];
        handles.clear_dead(collection, &marker, &long_lived);
        handles.promote();
        self.mark_stack = marker.into_stack();

        self.frozen.sweep();
        let live = self.sweep(collection);
        self.account(collection, live);
    }

    fn clear_marks(&mut self) {
        self.frozen.clear_marks();
        for id in self.pool.blocks() {
            if matches!(self.space.block(id).kind(), BlockKind::Small(_) | BlockKind::Large { .. }) {
                self.space.marks.of_block(id.index()).iter().for_each(|word| word.store(0, Relaxed));
            }
        }
    }

    /// Cleans every card, since all survivors are about to be old. A minor collection scans them first.
    fn process_cards(&mut self, collection: Collection, marker: &mut Marker) {
        let (cards, frontier) = (self.space.cards, self.pool.frontier_address());
        for id in self.pool.blocks() {
            let address = self.space.address_of(id);
            if !cards.any_dirty(address) {
                continue;
            }
            if collection == Collection::Minor {
                marker.scan_cards(id);
            }
            let is_shared_with_later_block = address + Cards::PERIOD < frontier;
            if !is_shared_with_later_block {
                cards.clean(address);
            }
        }
    }

    /// Queues and marks the unreachable objects that have finalizers. Says whether there were any.
    fn queue_finalizable(&mut self, collection: Collection, marker: &mut Marker) -> bool {
        let before = self.pending_finalizers();
        for id in self.pool.blocks() {
            let block = self.space.block(id);
            if block.has_finalizable.get() && (block.young.get() || collection == Collection::Full) {
                self.queue_finalizable_in(id, marker);
            }
        }
        self.pending_finalizers() > before
    }

    fn queue_finalizable_in(&mut self, id: BlockId, marker: &mut Marker) {
        let space = self.space;
        let words = space.finalizable.of_block(id.index()).iter().zip(space.marks.of_block(id.index()));
        let mut any_registered = false;
        for (index, (registered, marked)) in words.enumerate() {
            any_registered |= registered.load(Relaxed) != 0;
            let mut dead = registered.load(Relaxed) & !marked.load(Relaxed);
            while dead != 0 {
                let granule = index * WORD_SPAN + dead.trailing_zeros() as usize * GRANULE;
                let cell = match space.block(id).kind() {
                    BlockKind::Small(class) => class.round_down(granule + GRANULE - 1),
                    _ => 0,
                };
                self.finalization_queue.push(space.address_of(id) + cell);
                marker.mark(space.address_of(id) + cell);
                dead &= dead - 1;
            }
        }
        space.block(id).has_finalizable.set(any_registered);
    }

    fn account(&mut self, collection: Collection, live: usize) {
        self.policy.adapt(collection, &self.statistics, live);
        let statistics = &mut self.statistics;
        let allocated = core::mem::take(&mut statistics.allocated_since_collection);
        statistics.allocated_before_collection += allocated;
        statistics.collections += 1;
        statistics.full_collections += usize::from(collection == Collection::Full);
        statistics.live = live;
        // The margin saves a system call after every collection.
        let wanted = self.policy.memory_wanted(live, allocated);
        if self.pool.idle_bytes() > wanted + wanted / 4 {
            self.pool.trim(wanted);
        }
    }
}
