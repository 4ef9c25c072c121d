//! `Monitor`. Objects have no room for a lock, so locks live in a table, in buckets chosen by address.
//!
//! A bucket's word is zero, or a *thin* lock that names one object, its owner and a small depth; taking and releasing
//! that costs one atomic instruction each. Anything more (a thread that must sleep, `Wait`, deep recursion, a second
//! object in the bucket) *inflates* the bucket: its state moves to lists under a mutex, until those are empty again.
//!
//! A thread whose `SynchronizationContext` wants to be told of waits does not sleep here. It *enlists* an event, on
//! which the context then waits.
//!
//! A locked object is kept alive. Otherwise a new one at its address would be born locked.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Waitable;
use crate::heap::{Handle, HandleKind};
use crate::os::futex::{Deadline, Guard, Mutex};
use crate::thread::{Mutator, ThreadControl, WaitEnd, without_stopping};
use crate::{gc, os};

const BUCKET_BITS: u32 = 9;
static WORDS: [AtomicUsize; 1 << BUCKET_BITS] = [const { AtomicUsize::new(0) }; _];
static LISTS: [Mutex<Option<Box<Lists>>>; 1 << BUCKET_BITS] = [const { Mutex::new(None) }; _];

static CONTENTIONS: AtomicUsize = AtomicUsize::new(0);

/// A thin lock is `owner << OWNER_SHIFT | object | depth - 1`.
const OWNER_SHIFT: u32 = 47;
const DEPTH_MASK: usize = 7;
const OBJECT_MASK: usize = (1 << OWNER_SHIFT) - 1 - DEPTH_MASK;
const INFLATED: usize = 1;

/// How many times to look at a thin lock before sleeping. The pause between looks doubles.
const SPIN_ROUNDS: u32 = 7;

/// Results for the managed code, besides those of [`WaitEnd`].
pub const DONE: i32 = 0;
pub const NOT_OWNER: i32 = -3;

/// An infinite timeout, as -1 is, that an interrupt does not end either. For the support assembly's own locks.
pub const UNINTERRUPTIBLE: i32 = -2;

#[derive(Default)]
struct Lists {
    /// Entries with no owner are spares.
    locks: Vec<Lock>,
    /// In order of arrival.
    sleepers: Vec<Sleeper>,
}

struct Lock {
    object: &'static Handle,
    owner: u32,
    depth: usize,
}

struct Sleeper {
    object: usize,
    waker: Waker,
    awaits_pulse: bool,
}

enum Waker {
    Thread(Arc<ThreadControl>),
    Event(&'static Waitable),
}

/// The roots among the thin locks, and some words that are no objects.
pub fn thinly_locked_objects() -> impl Iterator<Item = usize> {
    WORDS.iter().map(|word| word.load(Relaxed) & OBJECT_MASK).filter(|&object| object != 0)
}

#[inline]
fn bucket_of(object: usize) -> usize {
    object.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - BUCKET_BITS)
}

/// The word for the calling thread holding this object once, if its id fits.
#[inline]
fn thin_lock(object: usize) -> Option<usize> {
    (Mutator::current().id() as usize).checked_mul(1 << OWNER_SHIFT).map(|owner| owner | object)
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_enter(object: usize, timeout: i32) -> i32 {
    let word = &WORDS[bucket_of(object)];
    if thin_lock(object).is_some_and(|lock| word.compare_exchange(0, lock, Acquire, Relaxed).is_ok()) {
        return DONE;
    }
    enter_contended(object, timeout)
}

#[inline(never)]
fn enter_contended(object: usize, timeout: i32) -> i32 {
    if spin_for_thin_lock(object, if timeout == 0 { 1 } else { SPIN_ROUNDS }) {
        return DONE;
    }
    let entered = enter_inflated(object, 1, Deadline::after_milliseconds(timeout), timeout != UNINTERRUPTIBLE);
    entered.map_or_else(|end| end as i32, |()| DONE)
}

fn spin_for_thin_lock(object: usize, rounds: u32) -> bool {
    let Some(lock) = thin_lock(object) else { return false };
    let word = &WORDS[bucket_of(object)];
    for round in 0..rounds {
        let seen = word.load(Relaxed);
        let can_deepen = seen & !DEPTH_MASK == lock && seen & DEPTH_MASK != DEPTH_MASK;
        if seen == 0 || can_deepen {
            if word.compare_exchange(seen, if can_deepen { seen + 1 } else { lock }, Acquire, Relaxed).is_ok() {
                return true;
            }
        } else if seen == INFLATED || seen >> OWNER_SHIFT == lock >> OWNER_SHIFT {
            return false;
        }
        (0..2 << round).for_each(|_| core::hint::spin_loop());
    }
    false
}

fn enter_inflated(object: usize, depth: usize, deadline: Deadline, interruptible: bool) -> Result<(), WaitEnd> {
    let thread = Mutator::current().control();
    let mut woken = if deadline == Deadline::PAST { Err(WaitEnd::TimedOut) } else { Ok(()) };
    loop {
        let mut bucket = Inflated::new(object);
        bucket.lists().remove_sleeper(thread);
        // Trying even after a timeout means that a wake-up is never swallowed.
        if bucket.lists().try_take(object, thread.id(), depth) {
            return Ok(());
        }
        woken.map_err(|end| thread.give_up(end))?;
        bucket.lists().sleepers.push(Sleeper { object, waker: Waker::Thread(thread.share()), awaits_pulse: false });
        drop(bucket);
        CONTENTIONS.fetch_add(1, Relaxed);
        woken = thread.park(deadline, interruptible);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_exit(object: usize) -> i32 {
    let word = &WORDS[bucket_of(object)];
    let seen = word.load(Relaxed);
    let rest = if seen & DEPTH_MASK == 0 { 0 } else { seen - 1 };
    if thin_lock(object) == Some(seen & !DEPTH_MASK) && word.compare_exchange(seen, rest, Release, Relaxed).is_ok() {
        return DONE;
    }
    exit_inflated(object)
}

#[inline(never)]
fn exit_inflated(object: usize) -> i32 {
    let mut bucket = Inflated::new(object);
    let Some(lock) = bucket.lists().held_by_caller(object) else { return NOT_OWNER };
    lock.depth -= 1;
    if lock.depth == 0 {
        bucket.release(object);
    }
    DONE
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_is_entered(object: usize) -> bool {
    match WORDS[bucket_of(object)].load(Relaxed) {
        INFLATED => Inflated::new(object).lists().held_by_caller(object).is_some(),
        word => thin_lock(object) == Some(word & !DEPTH_MASK),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_wait(object: usize, timeout: i32) -> i32 {
    let (thread, deadline) = (Mutator::current().control(), Deadline::after_milliseconds(timeout));
    let mut bucket = Inflated::new(object);
    let Some(&mut Lock { depth, .. }) = bucket.lists().held_by_caller(object) else { return NOT_OWNER };
    bucket.lists().sleepers.push(Sleeper { object, waker: Waker::Thread(thread.share()), awaits_pulse: true });
    bucket.release(object);
    let result = loop {
        let woken = thread.park(deadline, timeout != UNINTERRUPTIBLE);
        let mut bucket = Inflated::new(object);
        let lists = bucket.lists();
        if !lists.sleepers.iter().any(|sleeper| sleeper.is(thread) && sleeper.awaits_pulse) {
            break DONE;
        }
        if let Err(end) = woken {
            lists.remove_sleeper(thread);
            break thread.give_up(end) as i32;
        }
    };
    // With no deadline and no interrupts, this cannot fail.
    _ = enter_inflated(object, depth, Deadline::NEVER, false);
    result
}

/// A pulsed thread only joins those that wait to enter, since it could not run before the caller leaves.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_pulse(object: usize, all: bool) -> i32 {
    if thin_lock(object) == Some(WORDS[bucket_of(object)].load(Relaxed) & !DEPTH_MASK) {
        return DONE;
    }
    let mut bucket = Inflated::new(object);
    if bucket.lists().held_by_caller(object).is_none() {
        return NOT_OWNER;
    }
    let waiting = bucket.lists().sleepers.iter_mut().filter(|sleeper| sleeper.object == object && sleeper.awaits_pulse);
    waiting.take(if all { usize::MAX } else { 1 }).for_each(|sleeper| sleeper.awaits_pulse = false);
    DONE
}

/// Takes the lock, or else has the event set when it is next free. [`cilc_monitor_delist`] must then follow.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_enter_or_enlist(object: usize, event: &'static Waitable) -> bool {
    let mut bucket = Inflated::new(object);
    let entered = bucket.lists().try_take(object, Mutator::current().id(), 1);
    if !entered {
        CONTENTIONS.fetch_add(1, Relaxed);
        bucket.lists().sleepers.push(Sleeper { object, waker: Waker::Event(event), awaits_pulse: false });
    }
    entered
}

/// Gives up the lock, and has the event set after a pulse. Gives the depth to pass to [`cilc_monitor_delist`], or zero
/// if the caller is not the owner.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_enlist_for_pulse(object: usize, event: &'static Waitable) -> usize {
    let mut bucket = Inflated::new(object);
    let Some(&mut Lock { depth, .. }) = bucket.lists().held_by_caller(object) else { return 0 };
    bucket.lists().sleepers.push(Sleeper { object, waker: Waker::Event(event), awaits_pulse: true });
    bucket.release(object);
    depth
}

/// Withdraws an event, and takes the lock to this depth unless that is zero. Says whether the event had been pulsed.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_monitor_delist(object: usize, event: &Waitable, depth: usize) -> bool {
    let mut bucket = Inflated::new(object);
    let sleepers = &mut bucket.lists().sleepers;
    let own = sleepers.iter().position(|sleeper| matches!(sleeper.waker, Waker::Event(it) if core::ptr::eq(it, event)));
    let was_pulsed = own.is_none_or(|index| !sleepers.remove(index).awaits_pulse);
    drop(bucket);
    if depth != 0 {
        _ = enter_inflated(object, depth, Deadline::NEVER, false);
    }
    was_pulsed
}

/// How often a thread has gone to sleep for a lock.
#[unsafe(no_mangle)]
extern "C" fn cilc_monitor_contentions() -> usize {
    CONTENTIONS.load(Relaxed)
}

/// A bucket that is inflated and locked.
struct Inflated {
    word: &'static AtomicUsize,
    lists: Guard<'static, Option<Box<Lists>>>,
}

impl Inflated {
    #[inline(never)]
    fn new(object: usize) -> Inflated {
        let word = &WORDS[bucket_of(object)];
        let mut bucket = Inflated { word, lists: LISTS[bucket_of(object)].lock() };
        if word.load(Relaxed) != INFLATED {
            let spare = bucket.lists().spare();
            // The object passes from one kind of root to another.
            without_stopping(|| {
                let thin = word.swap(INFLATED, Acquire);
                spare.object.set_target(thin & OBJECT_MASK);
                (spare.owner, spare.depth) = ((thin >> OWNER_SHIFT) as u32, (thin & DEPTH_MASK) + 1);
            });
        }
        bucket
    }

    fn lists(&mut self) -> &mut Lists {
        self.lists.get_or_insert_default()
    }

    /// Frees the caller's lock, and wakes the first thread that wants it. A context may be slow to notice its event, so
    /// setting one does not count as that.
    fn release(mut self, object: usize) {
        let lists = self.lists();
        if let Some(lock) = lists.held_by_caller(object) {
            lock.owner = 0;
            without_stopping(|| lock.object.set_target(0));
        }
        let mut next = None;
        while next.is_none()
            && let Some(index) = lists.sleepers.iter().position(|it| it.object == object && !it.awaits_pulse)
        {
            match lists.sleepers.remove(index).waker {
                Waker::Thread(thread) => next = Some(thread),
                // Under the bucket's lock, so that the event cannot be withdrawn and closed meanwhile.
                Waker::Event(event) => event.set_event(true),
            }
        }
        drop(self);
        if let Some(thread) = next {
            thread.wake();
        }
    }
}

impl Drop for Inflated {
    fn drop(&mut self) {
        let lists = self.lists();
        if lists.sleepers.is_empty() && lists.locks.iter().all(|lock| lock.owner == 0) {
            self.word.store(0, Release);
        }
    }
}

impl Lists {
    fn held_by_caller(&mut self, object: usize) -> Option<&mut Lock> {
        self.locks.iter_mut().find(|lock| lock.object.target() == object && lock.owner == Mutator::current().id())
    }

    fn try_take(&mut self, object: usize, owner: u32, depth: usize) -> bool {
        match self.locks.iter_mut().find(|lock| lock.object.target() == object) {
            Some(lock) if lock.owner == owner => lock.depth += depth,
            Some(_) => return false,
            None => {
                let lock = self.spare();
                without_stopping(|| lock.object.set_target(object));
                (lock.owner, lock.depth) = (owner, depth);
            }
        }
        true
    }

    fn spare(&mut self) -> &mut Lock {
        let index = self.locks.iter().position(|lock| lock.owner == 0).unwrap_or_else(|| {
            let object = gc::HANDLES.allocate(HandleKind::Strong).unwrap_or_else(|| os::fatal("Out of memory."));
            self.locks.push(Lock { object, owner: 0, depth: 0 });
            self.locks.len() - 1
        });
        &mut self.locks[index]
    }

    fn remove_sleeper(&mut self, thread: &ThreadControl) {
        self.sleepers.retain(|sleeper| !sleeper.is(thread));
    }
}

impl Sleeper {
    fn is(&self, thread: &ThreadControl) -> bool {
        matches!(&self.waker, Waker::Thread(own) if core::ptr::eq(&**own, thread))
    }
}
