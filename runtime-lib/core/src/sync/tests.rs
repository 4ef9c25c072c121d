use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::monitor::*;
use super::waitable::*;
use crate::gc::tests::{managed, race};
use crate::thread::{Mutator, WaitEnd, cilc_thread_interrupt};

const FOREVER: i32 = -1;
const TIMED_OUT: i32 = WaitEnd::TimedOut as i32;
const INTERRUPTED: i32 = WaitEnd::Interrupted as i32;

/// Any aligned address can be locked, as frozen objects are.
fn new_object() -> usize {
    Box::leak(Box::new(0u64)) as *mut u64 as usize
}

fn locked<T>(object: usize, work: impl FnOnce() -> T) -> T {
    assert_eq!(cilc_monitor_enter(object, FOREVER), DONE);
    let result = work();
    assert_eq!(cilc_monitor_exit(object), DONE);
    result
}

fn wait(objects: &[&'static Waitable], flags: u32, timeout: i32) -> i32 {
    // SAFETY: tests never close their handles.
    unsafe { cilc_wait(objects.as_ptr(), objects.len(), flags, timeout) }
}

#[test]
fn a_monitor_admits_one_thread_at_a_time() {
    let (object, count) = (new_object(), AtomicUsize::new(0));
    race(4, |_| {
        for round in 0..20_000 {
            locked(object, || {
                let seen = count.load(Relaxed);
                if round % 1000 == 0 {
                    std::thread::yield_now();
                }
                locked(object, || count.store(seen + 1, Relaxed));
            });
        }
    });
    assert_eq!(count.load(Relaxed), 80_000);
}

#[test]
fn locks_stay_apart_at_any_depth_and_in_shared_buckets() {
    let objects: Vec<usize> = (0..2000).map(|_| new_object()).collect();
    let depth = |index: usize| index % 20;
    managed(|| {
        for (index, &object) in objects.iter().enumerate() {
            (0..depth(index)).for_each(|_| assert_eq!(cilc_monitor_enter(object, 0), DONE));
        }
        race(1, |_| {
            for (index, &object) in objects.iter().enumerate() {
                assert_eq!((cilc_monitor_is_entered(object), cilc_monitor_exit(object)), (false, NOT_OWNER));
                match depth(index) {
                    0 => locked(object, || ()),
                    _ => assert_eq!(cilc_monitor_enter(object, i32::from(index == 1)), TIMED_OUT),
                }
            }
        });
        for (index, &object) in objects.iter().enumerate() {
            (0..depth(index))
                .for_each(|_| assert!(cilc_monitor_is_entered(object) && cilc_monitor_exit(object) == DONE));
            assert_eq!((cilc_monitor_exit(object), cilc_monitor_pulse(object, true)), (NOT_OWNER, NOT_OWNER));
        }
    });
}

#[test]
fn waiting_gives_up_every_level_and_gets_them_back() {
    let (object, turn) = (new_object(), AtomicUsize::new(0));
    race(3, |thread| {
        for _ in 0..300 {
            locked(object, || {
                locked(object, || {
                    while turn.load(Relaxed) % 3 != thread {
                        assert_eq!(cilc_monitor_wait(object, FOREVER), DONE);
                    }
                    turn.fetch_add(1, Relaxed);
                    cilc_monitor_pulse(object, true);
                })
            });
        }
    });
    assert_eq!(turn.load(Relaxed), 900);
    managed(|| assert_eq!(locked(object, || cilc_monitor_wait(object, 1)), TIMED_OUT));
}

#[test]
fn an_interrupt_ends_one_wait_that_allows_it() {
    managed(|| {
        let (object, never) = (new_object(), cilc_event_new(true, false));
        cilc_thread_interrupt(Mutator::current().control());
        assert_eq!(wait(&[never], super::waitable::UNINTERRUPTIBLE, 1), TIMED_OUT);
        assert_eq!(locked(object, || cilc_monitor_wait(object, FOREVER)), INTERRUPTED);
        assert_eq!(wait(&[never], 0, 1), TIMED_OUT);

        let sleeper = Mutator::current().control().share();
        std::thread::spawn(move || cilc_thread_interrupt(&sleeper));
        assert_eq!(wait(&[never], 0, FOREVER), INTERRUPTED);
    });
}

#[test]
fn waiting_for_all_takes_all_or_nothing() {
    managed(|| {
        let (event, semaphore) = (cilc_event_new(false, true), cilc_semaphore_new(0, 2));
        assert_eq!(wait(&[event, semaphore], ALL, 1), TIMED_OUT);
        assert_eq!([2, 1].map(|count| cilc_signal(semaphore, count)), [0, SEMAPHORE_FULL]);
        assert_eq!(wait(&[event, semaphore], ALL, 0), 0);
        assert_eq!([0, 0].map(|_| wait(&[event, semaphore], 0, 0)), [1, TIMED_OUT]);
    });
}

#[test]
fn every_signal_releases_exactly_one_waiter() {
    let (work, done) = (cilc_semaphore_new(0, 3), cilc_event_new(false, false));
    race(4, |thread| {
        for _ in 0..if thread == 0 { 3000 } else { 1000 } {
            if thread == 0 {
                assert_eq!((cilc_signal(work, 1), wait(&[done], 0, FOREVER)), (0, 0));
            } else {
                assert_eq!((wait(&[work], FIRST, FOREVER), cilc_signal(done, 1)), (0, 0));
            }
        }
    });
}

#[test]
fn a_mutex_is_recursive_and_abandoned_when_its_owner_ends() {
    let mutex = race(1, |_| cilc_mutex_new(true))[0];
    managed(|| {
        assert_eq!(cilc_signal(mutex, 1), MUTEX_NOT_OWNED);
        assert_eq!([0, 0].map(|_| wait(&[mutex], 0, 0)), [ABANDONED, 0]);
        assert_eq!(race(1, |_| wait(&[mutex], 0, 0)), [TIMED_OUT]);
        assert_eq!([0, 0, 0].map(|_| cilc_signal(mutex, 1)), [2, 1, MUTEX_NOT_OWNED]);
    });
}
