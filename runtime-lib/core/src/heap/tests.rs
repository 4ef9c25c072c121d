//! Runs heaps of their own against a model of the object graph.

use std::collections::{BTreeMap, BTreeSet};

use super::testing::{self, field, read, write};
use super::*;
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
        let mut heap = Heap::new(space);
        heap.poison = true;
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
            return Some(self.heap.reserve_large(&mut self.allocator, size)?.initialize(header));
        };
        self.allocator.allocate(&self.space, class, header).or_else(|| {
            self.heap.take_back_block(&mut self.allocator, class);
            self.heap
                .lend_block(&mut self.allocator, class)
                .then(|| self.allocator.allocate(&self.space, class, header))?
        })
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
        self.heap.collect(collection, &self.handles, |found| roots.iter().for_each(|&word| found.add_word(word)));
    }

    fn is_alive(&self, object: usize) -> bool {
        self.space.find_object(object) == Some(object)
    }
}

/// What an object should hold: each word after its header, and which of them are references.
struct Model {
    size: usize,
    words: BTreeMap<usize, usize>,
    slots: Vec<usize>,
    is_old: bool,
}

struct Graph {
    fixture: Fixture,
    random: fastrand::Rng,
    objects: BTreeMap<usize, Model>,
    addresses: Vec<usize>,
}

impl Graph {
    fn add_object(&mut self) {
        let random = &mut self.random;
        let is_array = random.bool();
        let words = if is_array { random.usize(1..4) } else { *random.choice(&[1, 2, 3, 4, 9, 70, 300]).unwrap() };
        let references: Vec<usize> = (0..words).filter(|_| random.bool()).collect();
        let map = testing::reference_map(&references);
        let (table, start, count) = if is_array {
            let (dimensions, longest) =
                (16 * random.usize(..2), *random.choice(&[4, 4, 4, 40, 40, 400, 4000]).unwrap());
            (testing::array(8 * words, map, dimensions as u32), 16 + dimensions, random.usize(..longest))
        } else {
            (testing::class(0, map), 8, 1)
        };
        let end = start + 8 * words * count;
        let size = end + usize::from(is_array);
        let object = self.fixture.try_allocate(table, size, if is_array { count } else { 0 }).unwrap();

        let before = self.objects.range(..object + size).next_back();
        assert!(before.is_none_or(|(&other, model)| other + model.size <= object), "overlaps a live object");
        assert!((object + start..object + end).step_by(8).all(|address| read(address) == 0), "is not zeroed");
        let element_slots = |element| references.iter().map(move |word| object + start + 8 * (element * words + word));
        let slots: Vec<usize> = (0..count).flat_map(element_slots).collect();
        // A word that is not a reference holds what looks like one, which must keep nothing alive.
        let plain = (object + start..object + end).step_by(8).filter(|address| slots.binary_search(address).is_err());
        let decoy = self.pick().unwrap_or(1);
        let words = plain.take(3).inspect(|&address| write(address, decoy)).map(|address| (address, decoy)).collect();
        self.objects.insert(object, Model { size, words, slots, is_old: false });
        self.addresses.push(object);
    }

    fn pick(&mut self) -> Option<usize> {
        self.random.choice(&self.addresses).copied()
    }

    fn link(&mut self) {
        let (Some(holder), Some(value)) = (self.pick(), self.pick()) else { return };
        let model = self.objects.get_mut(&holder).unwrap();
        if let Some(&slot) = self.random.choice(&model.slots) {
            self.fixture.store(slot, value);
            model.words.insert(slot, value);
        }
    }

    fn collect(&mut self) {
        let collection = if self.random.usize(..4) == 0 { Collection::Full } else { Collection::Minor };
        let mut pending: Vec<usize> = (0..30).filter_map(|_| self.pick()).collect();
        let roots: Vec<usize> =
            pending.iter().map(|object| object + self.random.usize(..self.objects[object].size)).collect();
        if self.random.bool() {
            self.fixture.collect(collection, &roots);
        } else {
            self.fixture.collect_keeping_runs(collection, &roots);
        }

        if collection == Collection::Minor {
            pending.extend(self.objects.iter().filter(|(_, model)| model.is_old).map(|(object, _)| object));
        }
        let mut reachable = BTreeSet::new();
        while let Some(object) = pending.pop() {
            if reachable.insert(object) {
                let model = &self.objects[&object];
                pending.extend(
                    model
                        .words
                        .iter()
                        .filter(|(slot, _)| model.slots.binary_search(slot).is_ok())
                        .map(|(_, value)| value),
                );
            }
        }
        for (object, model) in &mut self.objects {
            assert_eq!(self.fixture.is_alive(*object), reachable.contains(object), "after a {collection:?} collection");
            model.is_old = true;
        }
        self.objects.retain(|object, _| reachable.contains(object));
        self.addresses.retain(|object| reachable.contains(object));
        assert!(self.objects.values().flat_map(|model| &model.words).all(|(&address, &value)| read(address) == value));
    }
}

#[test]
fn exactly_the_reachable_objects_survive_intact() {
    for seed in 0..6 {
        let (fixture, random) = (Fixture::new(256 * MB), fastrand::Rng::with_seed(seed));
        let mut graph = Graph { fixture, random, objects: BTreeMap::new(), addresses: Vec::new() };
        for _ in 0..20_000 {
            match graph.random.usize(..500) {
                0 => graph.collect(),
                1..200 => graph.add_object(),
                _ => graph.link(),
            }
        }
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
        fixture.collect_keeping_runs(Collection::Full, &[kept, dead, dead + 8]);
        assert!(fixture.is_alive(kept) && !fixture.is_alive(dead));
        assert_eq!(fixture.heap.statistics.live, 24);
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
    fixture.collect(Collection::Full, &[first + 16]);
    assert!(fixture.is_alive(node) && weak.target() == second);
    fixture.collect(Collection::Full, &[first + 32]);
    assert!(!fixture.is_alive(node) && weak.target() == 0);
    fixture.collect(Collection::Full, &[second]);
    assert!(!fixture.is_alive(node), "a stale word brought a dead object back");
}

#[test]
fn blocks_that_share_cards_are_both_scanned() {
    let mut fixture = Fixture::new(Cards::PERIOD + 16 * MB);
    fixture.heap.poison = false;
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
    assert!(!fixture.space.cards.any_dirty(low));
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
    fixture.collect(Collection::Full, &[]);
    assert_eq!((short.target(), long.target(), fixture.is_alive(suppressed)), (0, child, false));
    fixture.space.unregister_finalizer(late);
    assert_eq!([fixture.heap.next_finalizable(), fixture.heap.next_finalizable()], [Some(mortal), None]);

    fixture.space.register_finalizer(mortal);
    fixture.collect(Collection::Full, &[]);
    assert_eq!(fixture.heap.next_finalizable(), Some(mortal));
    fixture.collect(Collection::Full, &[]);
    assert_eq!((long.target(), fixture.heap.pending_finalizers(), fixture.heap.statistics.live), (0, 0, 0));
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
    fixture.collect(Collection::Full, &[]);
    assert!(handles.iter().all(|handle| handle.target() == 0));
}

#[test]
fn the_limit_refuses_allocations_until_memory_is_freed() {
    let mut fixture = Fixture::new(64 * MB);
    fixture.heap.set_limit(8 * MB);
    let arrays: Vec<usize> = std::iter::from_fn(|| fixture.bytes(MB)).collect();
    assert_eq!((arrays.len(), fixture.bytes(100)), (8, None));
    fixture.collect(Collection::Full, &[arrays[1], arrays[3]]);
    assert!(fixture.bytes(6 * MB).is_some());
    assert!(fixture.heap.committed() <= 8 * MB);
    assert_eq!(Fixture::new(4 * MB).bytes(5 * MB), None);
}

#[test]
fn short_gaps_between_survivors_are_reused_only_when_memory_is_tight() {
    let reuses_gap = |survivors_per_gap: usize, limit: usize| {
        let mut fixture = Fixture::new(64 * MB);
        fixture.heap.set_limit(limit);
        let nodes: Vec<usize> = (0..1200).map(|_| fixture.node(0)).collect();
        let survivors = Vec::from_iter(nodes.chunks(survivors_per_gap).step_by(2).flatten().copied());
        fixture.collect(Collection::Full, &survivors);
        nodes.contains(&fixture.node(0))
    };
    assert_eq!([reuses_gap(1, 64 * MB), reuses_gap(1, MB), reuses_gap(100, 64 * MB)], [false, true, true]);
}

#[test]
fn memory_that_is_no_longer_needed_is_returned() {
    let mut fixture = Fixture::new(256 * MB);
    let arrays: Vec<usize> = (0..100).map(|_| fixture.bytes(MB).unwrap()).collect();
    fixture.collect(Collection::Minor, &arrays);
    fixture.collect(Collection::Full, &arrays[99..]);
    assert!((2 * MB..50 * MB).contains(&fixture.heap.committed()));
    fixture.heap.release_free_memory();
    assert_eq!((fixture.heap.committed(), read(arrays[0] + 64)), (MB, 0));
}
