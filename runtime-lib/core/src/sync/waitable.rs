//! Events, semaphores and mutexes, and waiting for any or all of several.
//!
//! One lock guards them all, which makes waiting for all of them atomic. Whoever signals an object acquires it on
//! behalf of the threads that wait, so an event that is set and at once reset still releases them.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::Cell;

use crate::os::futex::{Deadline, Guard, Mutex};
use crate::thread::{Mutator, ThreadControl, WaitEnd};

pub struct Waitable {
    kind: Kind,
    /// For an event, whether it is set; for a semaphore, its count; for a mutex, how deeply it is held.
    count: Cell<u32>,
    owner: Cell<u32>,
    abandoned: Cell<bool>,
}

// SAFETY: the cells are used only under the lock of `REGISTRY`.
unsafe impl Sync for Waitable {}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    ManualEvent,
    AutomaticEvent,
    Semaphore { maximum: u32 },
    Mutex,
}

/// Added to the index that a wait gives, as on Windows.
pub const ABANDONED: i32 = 0x80;

/// Flags of [`cilc_wait`].
pub const ALL: u32 = 1;
/// Go before the threads that already wait. The thread pool does, so that its idle workers stay idle and retire.
pub const FIRST: u32 = 2;
pub const UNINTERRUPTIBLE: u32 = 4;

/// The references last as long as their entries: a waiter removes its own, and closing a mutex removes it.
struct Registry {
    waiters: Vec<Waiter>,
    mutexes: Vec<&'static Waitable>,
}

struct Waiter {
    thread: Arc<ThreadControl>,
    objects: &'static [&'static Waitable],
    all: bool,
    result: Option<i32>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { waiters: Vec::new(), mutexes: Vec::new() });

impl Waitable {
    fn new(kind: Kind, count: u32) -> Waitable {
        Waitable { kind, count: Cell::new(count), owner: Cell::new(0), abandoned: Cell::new(false) }
    }

    pub fn event(manual: bool, set: bool) -> Waitable {
        Waitable::new(if manual { Kind::ManualEvent } else { Kind::AutomaticEvent }, set.into())
    }

    pub fn set_event(&self, set: bool) {
        let registry = REGISTRY.lock();
        self.count.set(set.into());
        self.release_waiters(registry);
    }

    /// Frees the mutexes of a thread that has ended.
    pub fn abandon_mutexes(owner: u32) {
        let registry = &mut *REGISTRY.lock();
        for mutex in registry.mutexes.iter().filter(|mutex| mutex.count.get() > 0 && mutex.owner.get() == owner) {
            mutex.count.set(0);
            mutex.abandoned.set(true);
            mutex.satisfy(&mut registry.waiters, |thread| thread.wake());
        }
    }

    fn is_available_to(&self, thread: u32) -> bool {
        match self.kind {
            Kind::Mutex => self.count.get() == 0 || self.owner.get() == thread,
            _ => self.count.get() > 0,
        }
    }

    /// Gives [`ABANDONED`] or zero.
    fn acquire(&self, thread: u32) -> i32 {
        match self.kind {
            Kind::ManualEvent => {}
            Kind::AutomaticEvent | Kind::Semaphore { .. } => self.count.set(self.count.get() - 1),
            Kind::Mutex => {
                self.count.set(self.count.get() + 1);
                self.owner.set(thread);
            }
        }
        if self.abandoned.take() { ABANDONED } else { 0 }
    }

    /// Wakes after unlocking, since the first thing that a woken thread does is take the lock.
    fn release_waiters(&self, mut registry: Guard<Registry>) {
        let mut last = None;
        self.satisfy(&mut registry.waiters, |thread| {
            if let Some(earlier) = last.replace(thread.clone()) {
                earlier.wake();
            }
        });
        drop(registry);
        if let Some(thread) = last {
            thread.wake();
        }
    }

    fn satisfy(&self, waiters: &mut [Waiter], mut wake: impl FnMut(&Arc<ThreadControl>)) {
        for waiter in waiters.iter_mut().take_while(|_| self.is_available_to(0)) {
            if waiter.result.is_none() && waiter.objects.iter().any(|&object| core::ptr::eq(object, self)) {
                waiter.result = try_acquire(waiter.objects, waiter.all, waiter.thread.id());
                if waiter.result.is_some() {
                    wake(&waiter.thread);
                }
            }
        }
    }
}

fn try_acquire(objects: &[&Waitable], all: bool, thread: u32) -> Option<i32> {
    if all {
        let are_available = objects.iter().all(|object| object.is_available_to(thread));
        are_available.then(|| objects.iter().fold(0, |result, object| result | object.acquire(thread)))
    } else {
        let index = objects.iter().position(|object| object.is_available_to(thread))?;
        Some(index as i32 + objects[index].acquire(thread))
    }
}

/// Gives the index of the object acquired, perhaps plus [`ABANDONED`], or else a [`WaitEnd`].
///
/// # Safety
/// `objects` points to `count` handles that stay open, and are distinct if it waits for [`ALL`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cilc_wait(objects: *const &'static Waitable, count: usize, flags: u32, timeout: i32) -> i32 {
    // SAFETY: by the contract, and the waiter is removed before this returns.
    let objects = unsafe { core::slice::from_raw_parts(objects, count) };
    let (thread, all, interruptible) = (Mutator::current().control(), flags & ALL != 0, flags & UNINTERRUPTIBLE == 0);
    if interruptible && let Err(end) = thread.check_interrupt() {
        return end as i32;
    }
    let deadline = Deadline::after_milliseconds(timeout);
    let mut registry = REGISTRY.lock();
    if let Some(result) = try_acquire(objects, all, thread.id()) {
        return result;
    } else if timeout == 0 {
        return WaitEnd::TimedOut as i32;
    }
    let place = if flags & FIRST != 0 { 0 } else { registry.waiters.len() };
    registry.waiters.insert(place, Waiter { thread: thread.share(), objects, all, result: None });
    drop(registry);
    loop {
        let woken = thread.park(deadline, interruptible);
        let waiters = &mut REGISTRY.lock().waiters;
        let own = waiters.iter().position(|waiter| core::ptr::eq(&*waiter.thread, thread));
        let own = own.expect("only a waiter removes its entry");
        if let Some(result) = waiters[own].result.or_else(|| woken.err().map(|end| thread.give_up(end) as i32)) {
            waiters.remove(own);
            return result;
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_event_new(manual: bool, set: bool) -> &'static Waitable {
    Box::leak(Box::new(Waitable::event(manual, set)))
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_semaphore_new(count: u32, maximum: u32) -> &'static Waitable {
    Box::leak(Box::new(Waitable::new(Kind::Semaphore { maximum }, count)))
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_mutex_new(owned: bool) -> &'static Waitable {
    let mutex = Box::leak(Box::new(Waitable::new(Kind::Mutex, owned.into())));
    mutex.owner.set(Mutator::current().id());
    REGISTRY.lock().mutexes.push(mutex);
    mutex
}

/// # Safety
/// The handle came from one of the functions above, and nothing is using it.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_waitable_close(handle: *mut Waitable) {
    // SAFETY: by the contract.
    unsafe {
        if (*handle).kind == Kind::Mutex {
            REGISTRY.lock().mutexes.retain(|&mutex| !core::ptr::eq(mutex, handle));
        }
        drop(Box::from_raw(handle));
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cilc_event_reset(event: &Waitable) {
    event.set_event(false);
}

/// Results of [`cilc_signal`].
pub const SEMAPHORE_FULL: i32 = -1;
pub const MUTEX_NOT_OWNED: i32 = -2;

/// Sets an event, releases a mutex, or adds `count` to a semaphore. Gives the earlier count, unless it fails.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_signal(object: &Waitable, count: u32) -> i32 {
    let registry = REGISTRY.lock();
    let before = object.count.get();
    object.count.set(match object.kind {
        Kind::ManualEvent | Kind::AutomaticEvent => 1,
        Kind::Semaphore { maximum } if count > maximum - before => return SEMAPHORE_FULL,
        Kind::Semaphore { .. } => before + count,
        Kind::Mutex if before == 0 || object.owner.get() != Mutator::current().id() => return MUTEX_NOT_OWNED,
        Kind::Mutex => before - 1,
    });
    object.release_waiters(registry);
    before as i32
}
