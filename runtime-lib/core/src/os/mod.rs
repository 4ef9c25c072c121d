//! Thin layers over Linux. Except for starting threads, loading libraries and writing files, none calls `malloc`, so
//! the collector and signal handlers may use them.

mod cgroup;
pub mod file;
pub mod futex;
pub mod knobs;
pub mod limits;
mod lines;
mod loader;
pub mod memory;
#[cfg(all(feature = "program", not(test)))]
mod old_glibc;
mod port;
pub mod process;

use core::ffi::{CStr, c_int, c_void};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

/// Writes to standard error.
pub fn report(text: &[u8]) {
    // SAFETY: the slice is readable. Nothing could be done about a failure.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

pub fn report_number(number: usize) {
    if number >= 10 {
        report_number(number / 10);
    }
    report(&[b'0' + (number % 10) as u8]);
}

#[cold]
pub fn fatal(message: &str) -> ! {
    report(message.as_bytes());
    report(b"\n");
    cilc_abort()
}

static BEFORE_ABORT: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// Sets the one function that [`cilc_abort`] calls first, perhaps in a signal handler.
fn before_abort(clean_up: extern "C" fn()) {
    BEFORE_ABORT.store(clean_up as _, Release);
}

/// Dies by `SIGABRT`, whatever handler the framework has installed for it.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_abort() -> ! {
    // SAFETY: the pointer is null or such a function, and all three may be called at any time.
    unsafe {
        core::mem::transmute::<*mut (), Option<extern "C" fn()>>(BEFORE_ABORT.load(Acquire))
            .inspect(|clean_up| clean_up());
        libc::signal(libc::SIGABRT, libc::SIG_DFL);
        libc::abort()
    }
}

/// Nanoseconds on the monotonic clock.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn environment_variable(name: &CStr) -> Option<&'static [u8]> {
    // SAFETY: the C library never frees the strings of the environment.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value).to_bytes())
    }
}

/// Reads a whole number, which is hexadecimal whatever the radix if it starts with `0x`.
pub fn parse_number(text: &[u8], radix: u32) -> Option<usize> {
    let text = core::str::from_utf8(text.trim_ascii()).ok()?;
    let (digits, radix) = text.strip_prefix("0x").map_or((text, radix), |digits| (digits, 16));
    usize::from_str_radix(digits, radix).ok()
}

pub type SignalHandler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Installs a handler during which `blocked` is blocked, and gives the action that it replaces.
pub fn handle_signal(signal: c_int, handler: SignalHandler, flags: c_int, blocked: c_int) -> libc::sigaction {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` implies.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = core::mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | flags;
        libc::sigaddset(&mut action.sa_mask, blocked);
        libc::sigaction(signal, &action, &mut previous);
        previous
    }
}

/// Starts a detached thread, with the default stack if `stack_size` is zero.
pub fn spawn(stack_size: usize, body: extern "C" fn(*mut c_void) -> *mut c_void, argument: *mut c_void) -> bool {
    // SAFETY: the attributes are initialised before use and destroyed after.
    unsafe {
        let (mut attributes, mut thread) = core::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        if let Some(stack_size) = (stack_size != 0).then_some(stack_size).or_else(knobs::default_stack_size) {
            libc::pthread_attr_setstacksize(&mut attributes, stack_size);
        }
        let error = libc::pthread_create(&mut thread, &attributes, body, argument);
        libc::pthread_attr_destroy(&mut attributes);
        error == 0
    }
}

pub fn name_thread(name: &CStr) {
    // SAFETY: the name ends with a zero byte.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// A global that is written once, before any other thread can look at it.
pub struct StartupCell<T>(core::cell::UnsafeCell<core::mem::MaybeUninit<T>>);

// SAFETY: after `set`, it is only read.
unsafe impl<T: Sync> Sync for StartupCell<T> {}

impl<T> StartupCell<T> {
    /// # Safety
    /// [`Self::set`] is called before [`Self::get`], and not concurrently with it.
    pub const unsafe fn new() -> Self {
        StartupCell(core::cell::UnsafeCell::new(core::mem::MaybeUninit::uninit()))
    }

    pub fn set(&self, value: T) {
        // SAFETY: by the contract of `new`.
        unsafe { (*self.0.get()).write(value) };
    }

    pub fn get(&self) -> &T {
        // SAFETY: by the contract of `new`.
        unsafe { (*self.0.get()).assume_init_ref() }
    }
}
