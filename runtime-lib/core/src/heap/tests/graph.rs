//! Random graphs, changed and collected in every way, against a model.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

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
    cycles: usize,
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
            (testing::class_of_size(0, map, 8 + 8 * words), 8, 1)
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
        let kinds = [Collection::Blocking, Collection::Concurrent, Collection::Concurrent];
        let collection = kinds.get(self.random.usize(..10)).copied().unwrap_or(Collection::Minor);
        let was_marking = self.fixture.heap.is_marking();
        let mut pending: Vec<usize> = (0..30).filter_map(|_| self.pick()).collect();
        let roots: Vec<usize> =
            pending.iter().map(|object| object + self.random.usize(..self.objects[object].size)).collect();
        if self.random.bool() {
            self.fixture.collect(collection, &roots);
        } else {
            self.fixture.collect_keeping_runs(collection, &roots);
        }

        let has_ended_cycle = was_marking && !self.fixture.heap.is_marking() && collection != Collection::Blocking;
        self.cycles += usize::from(has_ended_cycle);
        if has_ended_cycle {
            // What died during the cycle may survive it, and then so must all that it refers to.
            pending.extend(self.objects.keys().filter(|&&object| self.fixture.is_alive(object)));
        } else if collection != Collection::Blocking {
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
            model.is_old |= !self.fixture.heap.probation.is_running();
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
        let mut graph = Graph { fixture, random, objects: BTreeMap::new(), addresses: Vec::new(), cycles: 0 };
        for _ in 0..30_000 {
            match graph.random.usize(..500) {
                0..2 => graph.collect(),
                2..30 => graph.fixture.mark(Deadline::PAST),
                30..200 => graph.add_object(),
                _ => graph.link(),
            }
        }
        assert!(graph.cycles > 0);
    }
}
