//! Runs the marking protocol in every order that a model checker can find: the real worklist, between a worker and a
//! thread that stands for both the program and its pauses, over a heap of four objects with one reference each.

use loom::sync::atomic::Ordering::Relaxed;
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::sync::{Arc, Condvar, Mutex, MutexGuard};

use super::super::tracer::Tally;
use super::super::worklist::{Ledger, Task, Worklist};
use super::{AddressStack, Deadline};
use crate::os::futex::Monitor;

struct Checked<T>(Mutex<T>, Condvar);

impl<T> Monitor for Checked<T> {
    type Value = T;
    type Guard<'a>
        = MutexGuard<'a, T>
    where
        T: 'a;

    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    fn wait<'a>(&'a self, guard: MutexGuard<'a, T>, _: Deadline) -> (MutexGuard<'a, T>, bool) {
        (self.1.wait(guard).unwrap(), true)
    }

    fn notify_all(&self) {
        self.1.notify_all();
    }
}

/// The rules in the header of `cycle`, each of which a test leaves out in turn.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    RememberCards,
    MarkRootsInEveryPause,
    KeepMarkersOut,
}

const NULL: usize = 0;
const OBJECTS: usize = 5;

struct Model {
    list: Worklist<Checked<Ledger<()>>>,
    fields: [AtomicUsize; OBJECTS],
    old: [AtomicBool; OBJECTS],
    reached: [AtomicBool; OBJECTS],
}

/// What only the program and its pauses use.
struct Program {
    model: Arc<Model>,
    broken: Option<Rule>,
    dirty: Vec<usize>,
    remembered: Vec<usize>,
}

impl Model {
    fn reach(&self, object: usize, own: &mut AddressStack) {
        if object != NULL && self.old[object].load(Relaxed) && !self.reached[object].swap(true, Relaxed) {
            own.push(object);
        }
    }

    fn mark(&self, own: &mut AddressStack) {
        while let Some(object) = own.pop() {
            self.reach(self.fields[object].load(Relaxed), own);
            if !self.list.check_in(own) {
                break;
            }
        }
        self.list.leave(own, Tally::default());
    }

    fn chain(&self, first: usize) -> impl Iterator<Item = usize> {
        let next = |&object: &usize| Some(self.fields[object].load(Relaxed));
        core::iter::successors(Some(first), next).take_while(|&object| object != NULL)
    }
}

impl Program {
    fn store(&mut self, object: usize, value: usize) {
        self.model.fields[object].store(value, Relaxed);
        self.dirty.push(object);
    }

    fn pause(&mut self, roots: &[usize], is_last: bool) {
        let (model, mut own) = (&self.model, AddressStack::default());
        if self.broken != Some(Rule::KeepMarkersOut) {
            model.list.close();
        }
        for &start in roots.iter().chain(&self.dirty) {
            if model.old[start].load(Relaxed) && self.broken != Some(Rule::RememberCards) {
                self.remembered.extend(self.dirty.contains(&start).then_some(start));
            }
            model.chain(start).for_each(|object| model.old[object].store(true, Relaxed));
        }
        self.dirty.clear();
        if is_last || self.broken != Some(Rule::MarkRootsInEveryPause) {
            roots.iter().for_each(|&root| model.reach(root, &mut own));
        }
        if is_last {
            model.list.close();
            self.remembered.iter().filter(|&&it| model.reached[it].load(Relaxed)).for_each(|&it| own.push(it));
        }
        model.list.add(&mut own, Tally::default());
        model.list.open((), usize::MAX);
        while is_last && model.list.enter(&mut own, Deadline::NEVER).is_ok() {
            model.mark(&mut own);
        }
    }
}

/// A cycle has started with object 1 as its root. It refers to 2, which is old too. `run` gives the last roots.
fn check(broken: Option<Rule>, run: fn(&mut Program) -> Vec<usize>) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(3);
    checker.check(move || {
        let model = Arc::new(Model {
            list: Worklist::new(Checked(Mutex::new(Ledger::default()), Condvar::new())),
            fields: [NULL, 2, NULL, NULL, NULL].map(AtomicUsize::new),
            old: [false, true, true, false, false].map(AtomicBool::new),
            reached: [false; OBJECTS].map(AtomicBool::new),
        });
        let mut program = Program { model: model.clone(), broken: None, dirty: Vec::new(), remembered: Vec::new() };
        program.pause(&[1], false);
        program.broken = broken;
        let shared = model.clone();
        let worker = loom::thread::spawn(move || {
            let mut own = AddressStack::default();
            while let Task::Mark(()) = shared.list.next_task(&mut own) {
                shared.mark(&mut own);
            }
        });
        let roots = run(&mut program);
        program.pause(&roots, true);
        let is_lost = roots.iter().flat_map(|&root| model.chain(root)).any(|it| !model.reached[it].load(Relaxed));
        model.list.summon();
        worker.join().unwrap();
        assert!(!is_lost, "a live object was not reached");
    });
}

/// Takes 2 out of 1, and later puts it back.
fn move_with_barrier(program: &mut Program) -> Vec<usize> {
    program.store(1, NULL);
    program.store(1, 2);
    vec![1]
}

/// Takes 2 out of 1, and puts it with no barrier in a new object that a pause has made old meanwhile.
fn move_without_barrier(program: &mut Program) -> Vec<usize> {
    program.store(1, 3);
    program.pause(&[1, 2, 3], false);
    program.model.fields[3].store(2, Relaxed);
    vec![1]
}

/// Links two new objects to 1, which a pause then promotes one after the other.
fn promote_a_chain(program: &mut Program) -> Vec<usize> {
    program.model.fields[3].store(4, Relaxed);
    program.store(1, 3);
    program.pause(&[1], false);
    vec![1]
}

#[test]
fn no_order_loses_an_object_or_leaves_a_thread_waiting() {
    [move_with_barrier, move_without_barrier, promote_a_chain].into_iter().for_each(|run| check(None, run));
}

#[test]
#[should_panic = "a live object was not reached"]
fn cards_must_be_remembered() {
    check(Some(Rule::RememberCards), move_with_barrier);
}

#[test]
#[should_panic = "a live object was not reached"]
fn every_pause_must_mark_its_roots() {
    check(Some(Rule::MarkRootsInEveryPause), move_without_barrier);
}

#[test]
#[should_panic = "a live object was not reached"]
fn markers_must_keep_out_of_a_minor_collection() {
    check(Some(Rule::KeepMarkersOut), promote_a_chain);
}
