//! Runs heaps of their own, on one thread that also does the work of the markers.

mod cycles;
mod graph;
mod memory_use;
mod protocol;

use super::testing::{self, field, read, write};
use super::*;
use crate::os::futex::Deadline;
use crate::os::memory;

const MB: usize = 1 << 20;

struct Fixture {
    heap: Heap,
    space: Space,
    handles: Handles,
    allocator: Allocator,
    /// Of objects with one reference and one other word.
    node: usize,
}

impl Fixture {
    fn new(size: usize) -> Fixture {
        // SAFETY: zeroed memory is a clean card table, and all zeroes is an empty allocator.
        let (cards, allocator) =
            unsafe { (&*(memory::map(size_of::<Cards>()).unwrap() as *const Cards), core::mem::zeroed()) };
        let space = Space::reserve(size, cards).unwrap();
        let mut heap = Heap::new(space, Box::leak(Box::new(Marking::new())));
        heap.is_stressed = true;
        Fixture {
            heap,
            space,
            handles: Handles::new(),
            allocator,
            node: testing::class(0, testing::reference_map(&[0])),
        }
    }

    fn try_allocate(&mut self, method_table: usize, size: usize, length: usize) -> Option<usize> {
        let header = Header { method_table, length: length as u32 };
        let Some(class) = SizeClass::of(size) else {
            let large = self.heap.reserve_large(&mut self.allocator, size)?;
            large.clear();
            return Some(large.initialize(header));
        };
        loop {
            if let Some(object) = self.allocator.allocate(&self.space, class, header) {
                return Some(object);
            }
            self.heap.take_back_block(&mut self.allocator, class);
            self.heap.lend_block(&mut self.allocator, class).then_some(())?;
        }
    }

    fn set_limit(&mut self, limit: usize) {
        self.heap.configure(Settings { limit, ..self.heap.settings() });
    }

    /// Does all the marking that there is, or one turn of it.
    fn mark(&self, deadline: Deadline) {
        self.heap.marking.help(&mut AddressStack::default(), deadline);
    }

    fn finish_cycle(&mut self, roots: &[usize]) {
        while self.heap.is_marking() {
            self.mark(Deadline::NEVER);
            self.collect(Collection::Minor, roots);
        }
    }

    fn node(&mut self, next: usize) -> usize {
        let node = self.try_allocate(self.node, 24, 0).unwrap();
        write(field(node, 0), next);
        node
    }

    fn bytes(&mut self, size: usize) -> Option<usize> {
        self.try_allocate(testing::array(1, 0, 0), size, size - 17)
    }

    fn store(&self, slot: usize, value: usize) {
        write(slot, value);
        self.space.cards.dirty(slot..slot + 8);
    }

    fn handle(&self, kind: HandleKind, target: usize, dependent: usize) -> &'static Handle {
        let handle = self.handles.allocate(kind).unwrap();
        handle.set_target(target);
        handle.set_dependent(dependent);
        handle
    }

    fn collect(&mut self, collection: Collection, roots: &[usize]) {
        self.heap.take_back_blocks(&mut self.allocator);
        self.collect_keeping_runs(collection, roots);
    }

    fn collect_keeping_runs(&mut self, collection: Collection, roots: &[usize]) {
        self.heap.prepare(collection);
        self.heap.collect(collection, &self.handles, |found| roots.iter().for_each(|&word| found.add_word(word)));
    }

    fn is_alive(&self, object: usize) -> bool {
        self.space.find_object(object) == Some(object)
    }
}

#[test]
fn a_stray_word_does_not_revive_a_dead_cell() {
    for keep_runs in [false, true] {
        let mut fixture = Fixture::new(16 * MB);
        let (kept, dead) = (fixture.node(0), fixture.node(0));
        if !keep_runs {
            fixture.heap.take_back_blocks(&mut fixture.allocator);
        }
        fixture.collect_keeping_runs(Collection::Minor, &[kept]);
        fixture.collect_keeping_runs(Collection::Blocking, &[kept, dead, dead + 8]);
        assert!(fixture.is_alive(kept) && !fixture.is_alive(dead));
        assert_eq!(fixture.heap.statistics.old.all, 24);
    }
}

#[test]
fn a_frozen_object_keeps_others_alive_only_while_it_is_reachable() {
    let mut fixture = Fixture::new(8 * MB);
    let (array, empty) = (testing::array(8, testing::reference_map(&[0]), 0), testing::array(1, 0, 0));
    // An array of one reference, a gap, an empty array, and another of one reference.
    let section = vec![array, 1, 0, 0, empty, 0, array, 1, 0].leak().as_mut_ptr_range();
    let (first, second) = (section.start as usize, section.start as usize + 48);
    // SAFETY: the words above are whole objects.
    fixture.heap.frozen = unsafe { FrozenObjects::in_section(first..section.end as usize) };
    let node = fixture.node(0);
    write(first + 16, second);
    write(second + 16, node);
    let weak = fixture.handle(HandleKind::Weak, second, 0);

    fixture.collect(Collection::Minor, &[]);
    assert!(fixture.is_alive(node));
    fixture.collect(Collection::Blocking, &[first + 16]);
    assert!(fixture.is_alive(node) && weak.target() == second);
    fixture.collect(Collection::Blocking, &[first + 32]);
    assert!(!fixture.is_alive(node) && weak.target() == 0);
    fixture.collect(Collection::Blocking, &[second]);
    assert!(!fixture.is_alive(node), "a stale word brought a dead object back");
}

#[test]
fn blocks_that_share_cards_are_both_scanned() {
    let mut fixture = Fixture::new(Cards::PERIOD + 16 * MB);
    fixture.heap.is_stressed = false;
    let low = fixture.node(0);
    let filler = fixture.bytes(Cards::PERIOD - BLOCK_SIZE).unwrap();
    let high = fixture.try_allocate(fixture.node, 32, 0).unwrap();
    assert_eq!(high - low, Cards::PERIOD);
    fixture.collect(Collection::Minor, &[low, filler, high]);
    let young = [low, high].map(|old| {
        let young = fixture.node(0);
        fixture.store(field(old, 0), young);
        young
    });
    fixture.collect(Collection::Minor, &[]);
    assert!(young.iter().all(|&young| fixture.is_alive(young)));
    assert!(fixture.space.cards.take(low).is_none());
}

#[test]
fn finalization_comes_between_short_and_long_weak_handles() {
    let mut fixture = Fixture::new(16 * MB);
    let child = fixture.node(0);
    let (mortal, suppressed, late) = (fixture.node(child), fixture.node(0), fixture.node(0));
    [mortal, suppressed, late].into_iter().for_each(|object| fixture.space.register_finalizer(object));
    fixture.space.unregister_finalizer(suppressed);
    let short = fixture.handle(HandleKind::Weak, child, 0);
    let long = fixture.handle(HandleKind::WeakTrackResurrection, child, 0);

    fixture.collect(Collection::Minor, &[]);
    fixture.collect(Collection::Blocking, &[]);
    assert_eq!((short.target(), long.target(), fixture.is_alive(suppressed)), (0, child, false));
    fixture.space.unregister_finalizer(late);
    assert_eq!([fixture.heap.next_finalizable(), fixture.heap.next_finalizable()], [Some(mortal), None]);

    fixture.space.register_finalizer(mortal);
    fixture.collect(Collection::Blocking, &[]);
    assert_eq!(fixture.heap.next_finalizable(), Some(mortal));
    fixture.collect(Collection::Blocking, &[]);
    assert_eq!((long.target(), fixture.heap.pending_finalizers(), fixture.heap.statistics.old.all), (0, 0, 0));
}

#[test]
fn dependents_live_exactly_as_long_as_their_targets() {
    let mut fixture = Fixture::new(16 * MB);
    let chain: Vec<usize> = (0..400).map(|_| fixture.node(0)).collect();
    let handles: Vec<_> =
        chain.windows(2).rev().map(|pair| fixture.handle(HandleKind::Dependent, pair[0], pair[1])).collect();
    let key = fixture.node(0);
    let value_holding_key = fixture.node(key);
    let cycle = fixture.handle(HandleKind::Dependent, key, value_holding_key);
    let strong = fixture.handle(HandleKind::Strong, chain[0], 0);

    fixture.collect(Collection::Minor, &[]);
    assert!(chain.iter().all(|&object| fixture.is_alive(object)));
    assert_eq!((cycle.target(), cycle.dependent()), (0, 0));

    let young = fixture.node(0);
    handles[0].set_dependent(young);
    fixture.collect(Collection::Minor, &[]);
    assert!(fixture.is_alive(young));

    fixture.handles.free(strong);
    fixture.collect(Collection::Blocking, &[]);
    assert!(handles.iter().all(|handle| handle.target() == 0));
}

#[test]
fn handles_follow_a_survivor_that_stays_young() {
    let mut fixture = Fixture::new(16 * MB);
    let key = fixture.node(0);
    fixture.collect(Collection::Blocking, &[key]);
    for kind in [HandleKind::Strong, HandleKind::Dependent, HandleKind::Weak] {
        fixture.collect(Collection::Blocking, &[key]);
        let young = fixture.node(0);
        let handle = if kind == HandleKind::Dependent {
            fixture.handle(kind, key, young)
        } else {
            fixture.handle(kind, young, 0)
        };
        fixture.collect(Collection::Minor, &[young]);
        assert!(fixture.heap.probation.is_running());
        fixture.collect(Collection::Minor, &[]);
        assert_eq!([fixture.is_alive(young), handle.target() != 0], [kind != HandleKind::Weak; 2]);
        fixture.handles.free(handle);
    }
}
