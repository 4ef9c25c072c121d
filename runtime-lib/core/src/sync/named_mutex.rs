//! Mutexes that processes share by name. Each is a robust `pthread_mutex_t` in a [`SharedFile`], so the kernel tells the
//! next owner when a process has died holding one.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::{Cell, UnsafeCell};
use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::shared_file::{Location, Result, SharedFile};
use super::waitable::{ABANDONED, MUTEX_NOT_OWNED};
use crate::os::futex::Mutex;
use crate::thread::{Mutator, WaitEnd};

/// The kind of object, and the version of its layout.
const HEADER: [u8; 2] = [0, 1];
const NO_PROCESS: u32 = u32::MAX;
const NO_THREAD: u64 = u64::MAX;
const NO_OWNER: u32 = 0;

/// What the framework expects from creating a mutex that was there already.
const ALREADY_EXISTS: i32 = 183;
/// A result of [`cilc_named_mutex_wait`], besides those of any wait.
const FAILED: i32 = -4;

/// The file's contents, as `dotnet` has them.
#[repr(C)]
struct Shared {
    header: [u8; 8],
    lock: UnsafeCell<libc::pthread_mutex_t>,
    owner_process: AtomicU32,
    owner_thread: AtomicU64,
    /// Set by an owner that gives the mutex up without releasing it, while its process lives on.
    is_abandoned: AtomicBool,
}

/// A process has one for each name, whatever the number of handles.
pub struct NamedMutex {
    file: SharedFile,
    /// Guarded by the lock of [`OPEN`].
    handles: Cell<usize>,
    /// The managed id of the thread of this process that owns it. Only that thread uses `depth`.
    owner: AtomicU32,
    depth: Cell<u64>,
}

// SAFETY: the fields say who may use the cells.
unsafe impl Sync for NamedMutex {}

struct Open {
    /// Those that have a handle or an owner. The kernel needs an owned one to stay mapped.
    mutexes: Vec<&'static NamedMutex>,
    /// It is set on first use, so that other programs are linked without the rest of this file.
    abandon: Option<fn(&mut Open, u32)>,
}

static OPEN: Mutex<Open> = Mutex::new(Open { mutexes: Vec::new(), abandon: None });

/// Frees the mutexes of the calling thread, which is ending. The kernel would, but only after a `Join` had returned.
pub fn abandon_named_mutexes(owner: u32) {
    let open = &mut *OPEN.lock();
    if let Some(abandon) = open.abandon {
        abandon(open, owner);
    }
}

impl Open {
    fn open(&mut self, location: Location, creates: bool, owned: bool) -> Result<(&'static NamedMutex, bool)> {
        if let Some(&mutex) = self.mutexes.iter().find(|mutex| mutex.file.location == location) {
            mutex.handles.set(mutex.handles.get() + 1);
            return Ok((mutex, false));
        }
        // SAFETY: it is called with the page of a new file.
        let initialize = |address| unsafe { Shared::at(address) }.initialize(owned);
        let (file, is_new) = SharedFile::open(location, &HEADER, size_of::<Shared>(), creates.then_some(&initialize))?;
        let owner = AtomicU32::new(if is_new && owned { Mutator::current().id() } else { NO_OWNER });
        let mutex = Box::leak(Box::new(NamedMutex { file, handles: Cell::new(1), owner, depth: Cell::new(1) }));
        self.mutexes.push(mutex);
        if self.abandon.replace(Open::abandon).is_none() {
            // SAFETY: the function may run at any time.
            unsafe { libc::atexit(leave_all) };
        }
        Ok((mutex, is_new))
    }

    fn abandon(&mut self, owner: u32) {
        self.mutexes.iter().for_each(|mutex| mutex.abandon_if_owned_by(owner));
        self.close_unused();
    }

    fn close_unused(&mut self) {
        for mutex in
            self.mutexes.extract_if(.., |mutex| mutex.handles.get() == 0 && mutex.owner.load(Relaxed) == NO_OWNER)
        {
            mutex.file.leave();
            // SAFETY: it came from a box, and with no handle nothing else refers to it.
            drop(unsafe { Box::from_raw(core::ptr::from_ref(mutex).cast_mut()) });
        }
    }
}

/// Deletes the files that only this process uses. Other threads may still be running, so nothing is freed.
extern "C" fn leave_all() {
    OPEN.lock().mutexes.drain(..).for_each(|mutex| mutex.file.leave());
}

impl Shared {
    /// # Safety
    /// The address is that of a mutex's file, which stays mapped while the result is in use.
    unsafe fn at<'a>(address: usize) -> &'a Shared {
        // SAFETY: by the contract.
        unsafe { &*(address as *const Shared) }
    }

    fn initialize(&self, owned: bool) {
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: the attributes are initialised first, and nothing else can see the mutex yet.
        unsafe {
            libc::pthread_mutexattr_init(attributes.as_mut_ptr());
            libc::pthread_mutexattr_setpshared(attributes.as_mut_ptr(), libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(attributes.as_mut_ptr(), libc::PTHREAD_MUTEX_ROBUST);
            libc::pthread_mutexattr_settype(attributes.as_mut_ptr(), libc::PTHREAD_MUTEX_RECURSIVE);
            libc::pthread_mutex_init(self.lock.get(), attributes.as_ptr());
            libc::pthread_mutexattr_destroy(attributes.as_mut_ptr());
        }
        self.set_owned(owned && self.lock_within(0) == 0);
    }

    /// Gives the C library's error number. A negative timeout is infinite.
    fn lock_within(&self, timeout: i32) -> i32 {
        const BILLION: i64 = 1_000_000_000;
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the mutex is initialised, and the times are on the stack.
        unsafe {
            match timeout {
                ..0 => libc::pthread_mutex_lock(self.lock.get()),
                0 => libc::pthread_mutex_trylock(self.lock.get()),
                _ => {
                    libc::clock_gettime(libc::CLOCK_REALTIME, &mut now);
                    let nanoseconds = now.tv_nsec + i64::from(timeout) * 1_000_000;
                    let deadline =
                        libc::timespec { tv_sec: now.tv_sec + nanoseconds / BILLION, tv_nsec: nanoseconds % BILLION };
                    libc::pthread_mutex_timedlock(self.lock.get(), &deadline)
                }
            }
        }
    }

    /// `dotnet` tells by these fields whether one of its threads is the owner.
    fn set_owned(&self, is_owned: bool) {
        // SAFETY: these only read the caller's identity.
        let own = || unsafe { (libc::getpid() as u32, libc::gettid() as u64) };
        let (process, thread) = if is_owned { own() } else { (NO_PROCESS, NO_THREAD) };
        self.owner_process.store(process, Relaxed);
        self.owner_thread.store(thread, Relaxed);
    }
}

impl NamedMutex {
    fn shared(&self) -> &Shared {
        // SAFETY: the file stays mapped as long as `self` lives.
        unsafe { Shared::at(self.file.address) }
    }

    /// The calling thread must be the owner.
    fn unlock(&self) {
        self.owner.store(NO_OWNER, Relaxed);
        self.shared().set_owned(false);
        // SAFETY: the mutex is initialised.
        unsafe { libc::pthread_mutex_unlock(self.shared().lock.get()) };
    }

    fn abandon_if_owned_by(&self, caller: u32) {
        if self.owner.load(Relaxed) == caller {
            self.shared().is_abandoned.store(true, Relaxed);
            self.unlock();
        }
    }
}

/// Gives a handle, unless it fails. `status` gets a Windows error code, and `details` any text that explains it.
///
/// # Safety
/// `name` ends with a zero byte, and `details` has room for `capacity` bytes, which is not zero.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_named_mutex_open(
    name: *const c_char,
    current_user_only: bool,
    creates: bool,
    owned: bool,
    status: &mut i32,
    details: *mut u8,
    capacity: usize,
) -> Option<&'static NamedMutex> {
    // SAFETY: by the contract.
    let (name, details) = unsafe { (CStr::from_ptr(name), core::slice::from_raw_parts_mut(details, capacity)) };
    let location = Location::of(name.to_str().unwrap_or_default(), current_user_only);
    details.fill(0);
    match location.and_then(|location| OPEN.lock().open(location, creates, owned)) {
        Ok((mutex, is_new)) => {
            *status = if creates && !is_new { ALREADY_EXISTS } else { 0 };
            Some(mutex)
        }
        Err(error) => {
            *status = error.code;
            details[..capacity - 1].iter_mut().zip(error.details.bytes()).for_each(|(to, byte)| *to = byte);
            None
        }
    }
}

/// Gives zero, [`ABANDONED`], [`WaitEnd::TimedOut`] or [`FAILED`]. As on `dotnet`, an interrupt does not end the wait.
#[unsafe(no_mangle)]
extern "C" fn cilc_named_mutex_wait(mutex: &NamedMutex, timeout: i32) -> i32 {
    let (thread, shared) = (Mutator::current().control(), mutex.shared());
    if mutex.owner.load(Relaxed) == thread.id() {
        mutex.depth.set(mutex.depth.get() + 1);
        return 0;
    }
    let owner_died = match thread.waiting(|| shared.lock_within(timeout)) {
        0 => false,
        // SAFETY: the caller now holds the mutex.
        libc::EOWNERDEAD => unsafe { libc::pthread_mutex_consistent(shared.lock.get()) == 0 },
        libc::EBUSY | libc::ETIMEDOUT => return WaitEnd::TimedOut as i32,
        _ => return FAILED,
    };
    shared.set_owned(true);
    mutex.owner.store(thread.id(), Relaxed);
    mutex.depth.set(1);
    if shared.is_abandoned.swap(false, Relaxed) || owner_died { ABANDONED } else { 0 }
}

/// Gives zero or [`MUTEX_NOT_OWNED`].
#[unsafe(no_mangle)]
extern "C" fn cilc_named_mutex_release(mutex: &NamedMutex) -> i32 {
    if mutex.owner.load(Relaxed) != Mutator::current().id() {
        return MUTEX_NOT_OWNED;
    }
    if mutex.depth.replace(mutex.depth.get() - 1) == 1 {
        mutex.unlock();
    }
    0
}

/// An owner that closes the last handle abandons the mutex.
///
/// # Safety
/// The handle is open, and nothing is using it.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_named_mutex_close(handle: *const NamedMutex) {
    let open = &mut *OPEN.lock();
    // SAFETY: by the contract.
    let mutex = unsafe { &*handle };
    if mutex.handles.replace(mutex.handles.get() - 1) == 1 {
        mutex.abandon_if_owned_by(Mutator::current().id());
        open.close_unused();
    }
}
