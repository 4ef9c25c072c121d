//! Real threads on the process's heap, under the stress mode, so that they are stopped at arbitrary instructions.

use std::sync::Once;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use cilc_abi::heap::{CARD_MASK, CARD_SHIFT, Run, cell_size, size_class};

use super::api::{cilc_collect, cilc_move_references};
use super::finalizer::{cilc_next_finalizable, cilc_register_finalizer, cilc_wait_for_finalizers};
use super::*;
use crate::heap::testing::{self, field, read, write};
use crate::thread::{blocking, run_attached};

const FULL: usize = 1;

#[unsafe(export_name = "cilc_throw_out_of_memory")]
extern "C" fn out_of_memory() -> ! {
    os::fatal("A test ran out of memory.")
}

/// Runs `work` as managed code.
pub fn managed<T>(work: impl FnOnce() -> T) -> T {
    static START: Once = Once::new();
    START.call_once(|| {
        initialize();
        crate::library::note_started();
        stress::start_stress();
    });
    run_attached(None, work)
}

/// Runs `work` on several new managed threads at once.
pub fn race<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..threads).map(|index| scope.spawn(move || managed(|| work(index)))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Allocates a list node as compiled code does: inline, and with no barrier for a value that is older.
fn node(class: usize, next: usize, value: usize) -> usize {
    const SIZE: usize = 24;
    let run = Mutator::current() as *const Mutator as usize + size_class(SIZE) * size_of::<Run>();
    let mut cell = read(run);
    if cell + cell_size(size_class(SIZE)) > read(run + 8) {
        cell = cilc_allocate_object(class, SIZE);
    } else {
        write(run, cell + cell_size(size_class(SIZE)));
        write(cell, class);
    }
    write(field(cell, 0), next);
    write(field(cell, 1), value);
    cell
}

fn store_reference(slot: usize, value: usize) {
    write(slot, value);
    let card = &raw const CARDS as usize + (slot >> CARD_SHIFT & CARD_MASK);
    // SAFETY: the mask keeps the card within the table.
    unsafe { std::arch::asm!("mov byte ptr [{}], 1 /* {} */", in(reg) card, in(reg) value) };
}

fn node_class() -> usize {
    testing::class(0, testing::reference_map(&[0]))
}

fn references(length: usize) -> usize {
    cilc_allocate_array(testing::array(8, testing::reference_map(&[0]), 0), 17 + 8 * length, length as u32)
}

fn element(array: usize, index: usize) -> usize {
    std::hint::black_box(array) + 16 + 8 * index
}

fn values(list: usize) -> Vec<usize> {
    let non_null = |node| Some(node).filter(|&node| node != 0);
    let nodes = std::iter::successors(non_null(list), |&node| non_null(read(field(node, 0))));
    nodes.map(|node| read(field(node, 1))).collect()
}

#[test]
fn threads_keep_their_objects_through_collections_at_any_instruction() {
    race(3, |seed| {
        let (class, mut random) = (node_class(), fastrand::Rng::with_seed(seed as u64));
        let mut expected = vec![Vec::new(); 3000];
        let table = references(expected.len());
        let first = lock().heap.statistics.collections;
        while lock().heap.statistics.collections < first + 150 {
            for _ in 0..1000 {
                let (index, start) = (random.usize(..expected.len()), random.usize(..1000));
                assert_eq!(values(read(element(table, index))), expected[index]);
                let list = (start..start + 20).fold(0, |next, value| node(class, next, value));
                store_reference(element(table, index), list);
                expected[index] = (start..start + 20).rev().collect();
            }
        }
        assert_eq!(testing::length(table), expected.len());
    });
}

#[test]
fn a_thread_in_native_code_keeps_its_objects_and_holds_nothing_up() {
    let (asleep, collected) = (AtomicBool::new(false), AtomicBool::new(false));
    let wait_for = |flag: &AtomicBool| {
        blocking(|| {
            while !flag.load(SeqCst) {
                std::thread::yield_now();
            }
        })
    };
    race(2, |index| {
        if index == 0 {
            let list = node(node_class(), node(node_class(), 0, 2), 1);
            asleep.store(true, SeqCst);
            wait_for(&collected);
            assert_eq!(values(list), [1, 2]);
        } else {
            wait_for(&asleep);
            (0..3).for_each(|_| cilc_collect(FULL));
            collected.store(true, SeqCst);
        }
    });
}

#[test]
fn a_bulk_move_is_memmove_with_a_barrier() {
    managed(|| {
        let (class, mut random) = (node_class(), fastrand::Rng::with_seed(1));
        let (old, mut expected) = (references(100), [0; 100]);
        let fill = |array, value| {
            (0..100).for_each(|index| store_reference(element(array, index), node(class, 0, value + index)))
        };
        fill(old, 0);
        expected.iter_mut().enumerate().for_each(|(index, value)| *value = index);
        for round in 1..200 {
            let count = random.usize(..70);
            let (to, from) = (random.usize(..=100 - count), random.usize(..=100 - count));
            let mut source = old;
            if random.bool() {
                expected.copy_within(from..from + count, to);
            } else {
                source = references(100);
                fill(source, 100 * round);
                (0..count).for_each(|index| expected[to + index] = 100 * round + from + index);
            }
            // SAFETY: both ranges lie within the arrays.
            unsafe { cilc_move_references(element(old, to), element(source, from), 8 * count) };
            cilc_collect(api::MINOR);
            assert!((0..100).all(|index| values(read(element(old, index))) == [expected[index]]));
        }
    });
}

#[test]
fn finalizers_run_on_their_own_thread() {
    static FINALIZED: AtomicUsize = AtomicUsize::new(0);
    static THREAD: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn run_finalizers() {
        THREAD.store(Mutator::current().id() as usize, Relaxed);
        while let object @ 1.. = cilc_next_finalizable() {
            FINALIZED.fetch_add(usize::from(values(object) == [1, 2]), Relaxed);
        }
    }
    let class = node_class();
    race(1, |_| (0..1000).for_each(|_| cilc_register_finalizer(node(class, node(class, 0, 2), 1), run_finalizers)));
    managed(|| {
        cilc_collect(FULL);
        cilc_wait_for_finalizers();
        // Stale words on the stacks of other tests may keep a few alive.
        assert!((900..=1000).contains(&FINALIZED.load(Relaxed)));
        assert_ne!(THREAD.load(Relaxed), Mutator::current().id() as usize);
    });
}

#[test]
fn a_foreign_thread_attaches_on_its_first_call_and_detaches_at_its_end() {
    unsafe extern "C" {
        fn cilc_enter_managed(saved: *mut [usize; 16]);
        fn cilc_leave_managed(saved: *mut [usize; 16]);
    }
    let call_back = |work: &dyn Fn() -> usize| {
        let mut saved = [0; 16];
        // SAFETY: the two calls are paired, with the same 128 bytes.
        unsafe {
            cilc_enter_managed(&mut saved);
            let result = work();
            cilc_leave_managed(&mut saved);
            result
        }
    };
    managed(|| ());
    let thread = std::thread::spawn(move || {
        call_back(&|| {
            let outer = node(node_class(), 0, 7);
            let inner_id = blocking(|| call_back(&|| (cilc_collect(FULL), Mutator::current().id() as usize).1));
            assert_eq!((values(outer), inner_id), (vec![7], Mutator::current().id() as usize));
            inner_id
        })
    });
    assert_ne!(thread.join().unwrap(), 0);
    // It would signal, or scan the stack of, a thread that is gone.
    managed(|| cilc_collect(FULL));
}
