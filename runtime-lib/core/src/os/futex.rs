//! Sleeping on a word, and a mutex and a condition variable built on that. `errno` is left alone, since callers run between a native call and
//! the reading of its error.

use core::cell::UnsafeCell;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A time on the monotonic clock, in nanoseconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Deadline(u64);

impl Deadline {
    pub const NEVER: Deadline = Deadline(u64::MAX);
    pub const PAST: Deadline = Deadline(0);

    /// A negative timeout is infinite.
    pub fn after_milliseconds(timeout: i32) -> Deadline {
        match timeout {
            ..0 => Deadline::NEVER,
            0 => Deadline::PAST,
            _ => Deadline::after(timeout as u64 * 1_000_000),
        }
    }

    pub fn after(nanoseconds: u64) -> Deadline {
        Deadline(super::now() + nanoseconds)
    }

    pub fn has_passed(self) -> bool {
        self != Deadline::NEVER && super::now() >= self.0
    }
}

/// Sleeps if the word has this value, and may wake for no reason. Gives false once the deadline has passed.
pub fn wait(word: &AtomicU32, value: u32, deadline: Deadline) -> bool {
    let time = libc::timespec { tv_sec: (deadline.0 / 1_000_000_000) as _, tv_nsec: (deadline.0 % 1_000_000_000) as _ };
    let time = if deadline == Deadline::NEVER { core::ptr::null() } else { &raw const time };
    futex(word, libc::FUTEX_WAIT_BITSET, value, time) != -(libc::ETIMEDOUT as isize)
}

pub fn wake_one(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1, core::ptr::null());
}

pub fn wake_all(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32, core::ptr::null());
}

fn futex(word: &AtomicU32, operation: i32, value: u32, time: *const libc::timespec) -> isize {
    let result;
    // SAFETY: the kernel only reads the word and the time.
    unsafe {
        core::arch::asm!(
            "syscall",
            inlateout("rax") libc::SYS_futex as isize => result,
            in("rdi") word.as_ptr(),
            in("rsi") operation | libc::FUTEX_PRIVATE_FLAG,
            in("rdx") value,
            in("r10") time,
            in("r9") libc::FUTEX_BITSET_MATCH_ANY,
            out("rcx") _,
            out("r11") _,
            options(nostack),
        );
    }
    result
}

/// For short sections. A thread that waits for it still counts as running, and is stopped by signal like any other.
pub struct Mutex<T> {
    state: AtomicU32,
    value: UnsafeCell<T>,
}

const FREE: u32 = 0;
const HELD: u32 = 1;
const CONTENDED: u32 = 2;
const SPINS: u32 = 100;

// SAFETY: the value is reached only through the one guard.
unsafe impl<T: Send> Sync for Mutex<T> {}

pub struct Guard<'a, T>(&'a Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Mutex<T> {
        Mutex { state: AtomicU32::new(FREE), value: UnsafeCell::new(value) }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        if self.state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_err() {
            lock_contended(&self.state);
        }
        Guard(self)
    }
}

#[cold]
#[inline(never)]
fn lock_contended(state: &AtomicU32) {
    for _ in 0..SPINS {
        if state.load(Relaxed) == FREE && state.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok() {
            return;
        }
        core::hint::spin_loop();
    }
    while state.swap(CONTENDED, Acquire) != FREE {
        wait(state, CONTENDED, Deadline::NEVER);
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        if self.0.state.swap(FREE, Release) == CONTENDED {
            wake_one(&self.0.state);
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the lock is held.
        unsafe { &mut *self.0.value.get() }
    }
}

/// A value behind a lock, for whose changes threads can wait.
pub trait Monitor {
    type Value;
    type Guard<'a>: DerefMut<Target = Self::Value>
    where
        Self: 'a;

    fn lock(&self) -> Self::Guard<'_>;
    /// It may wake for no reason. Also gives false once the deadline has passed.
    fn wait<'a>(&'a self, guard: Self::Guard<'a>, deadline: Deadline) -> (Self::Guard<'a>, bool);
    /// Call it after the change, with the lock or without.
    fn notify_all(&self);
}

pub struct Condition<T> {
    mutex: Mutex<T>,
    /// Twice the count of notifications, plus one if a thread has waited since the last.
    epoch: AtomicU32,
}

impl<T> Condition<T> {
    pub fn new(value: T) -> Condition<T> {
        Condition { mutex: Mutex::new(value), epoch: AtomicU32::new(0) }
    }
}

impl<T> Monitor for Condition<T> {
    type Value = T;
    type Guard<'a>
        = Guard<'a, T>
    where
        T: 'a;

    fn lock(&self) -> Guard<'_, T> {
        self.mutex.lock()
    }

    fn wait<'a>(&'a self, guard: Guard<'a, T>, deadline: Deadline) -> (Guard<'a, T>, bool) {
        let epoch = self.epoch.fetch_or(1, Relaxed) | 1;
        drop(guard);
        let has_time = wait(&self.epoch, epoch, deadline);
        (self.mutex.lock(), has_time)
    }

    fn notify_all(&self) {
        if self.epoch.try_update(Relaxed, Relaxed, |epoch| (epoch & 1 != 0).then(|| epoch.wrapping_add(1))).is_ok() {
            wake_all(&self.epoch);
        }
    }
}
