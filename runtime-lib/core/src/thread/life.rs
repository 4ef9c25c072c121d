//! How a thread comes to run managed code, and stops doing so.

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::ffi::{c_char, c_void};
use core::ops::Range;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::stop::{STOP_SIGNAL, state};
use super::transition::{Anchor, become_native, cilc_leave_native};
use super::{Mutator, ThreadControl, storage};
use crate::gc;
use crate::os::futex::Mutex;
use crate::os::{self, limits};

/// Where the stack's size is unlimited, this stands in for it.
const LARGEST_MAIN_STACK: usize = 1 << 32;
/// Enough for the framework's code and the C library's, whatever was asked for.
const SMALLEST_STACK: usize = 128 * 1024;

/// Asks the C library nothing about the stack, since that would read a file.
pub fn attach_main(stack_top: usize) {
    let size = limits::resource_limit(libc::RLIMIT_STACK).min(LARGEST_MAIN_STACK);
    let control = ThreadControl::new();
    control.note_start();
    attach(control, stack_top - size..stack_top);
}

/// Runs managed code on a thread that the runtime started, as a background thread unless it has a `control` already.
#[inline(never)]
pub fn run_attached<T>(control: Option<Arc<ThreadControl>>, work: impl FnOnce() -> T) -> T {
    attach(control.unwrap_or_else(ThreadControl::running_in_background), own_stack());
    let result = work();
    detach();
    result
}

/// Attaches a thread that native code started, until it ends. It is left in native code, with no roots.
pub fn attach_foreign() {
    let thread = Mutator::current();
    mark_attached(thread);
    attach(ThreadControl::running_in_background(), own_stack());
    thread.anchor.set(Anchor { registers: [0; 6], stack_pointer: thread.stack_top.get(), return_address: 0 });
    become_native(thread);
}

/// Set in foreign threads, to detach them as they end; and in all threads of a shared library, for [`is_known`].
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);
const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;

fn mark_attached(thread: &Mutator) {
    static CREATING: Mutex<()> = Mutex::new(());
    extern "C" fn at_thread_exit(_: *mut c_void) {
        if Mutator::current().state.load(Relaxed) != state::DETACHED {
            // The C library has cleared the mark, and a collection may yet signal this thread.
            mark_attached(Mutator::current());
            cilc_leave_native();
            detach();
        }
    }

    let _guard = CREATING.lock();
    let mut key = KEY.load(Relaxed);
    // SAFETY: the key is created before it is used, and its value is only a marker.
    unsafe {
        if key == NO_KEY && libc::pthread_key_create(&mut key, Some(at_thread_exit)) != 0 {
            os::fatal("Fatal error. No thread-specific key is left for attaching a native thread.");
        }
        KEY.store(key, Relaxed);
        libc::pthread_setspecific(key, (thread as *const Mutator).cast());
    }
}

/// Whether a signal handler may use the calling thread's mutator.
pub(super) fn is_known() -> bool {
    // SAFETY: the C library only reads the thread's own table, and gives null for a key that does not exist.
    !storage::is_allocated_lazily() || !unsafe { libc::pthread_getspecific(KEY.load(Relaxed)) }.is_null()
}

fn attach(control: Arc<ThreadControl>, stack: Range<usize>) {
    let thread = Mutator::current();
    thread.id.set(control.id());
    thread.control.set(Arc::into_raw(control));
    thread.stack_limit.set(stack.start);
    thread.stack_top.set(stack.end);
    // SAFETY: the signal set is initialised by zeroing.
    unsafe {
        let mut signals = core::mem::zeroed();
        libc::sigaddset(&mut signals, STOP_SIGNAL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, core::ptr::null_mut());
        thread.pthread.set(libc::pthread_self());
    }
    if storage::is_allocated_lazily() {
        mark_attached(thread);
    }
    thread.install_signal_stack();
    thread.state.store(state::MANAGED, Relaxed);
    gc::lock().threads.add(thread);
}

fn detach() {
    let thread = Mutator::current();
    {
        let world = &mut *gc::lock();
        // SAFETY: this is the calling thread, and the lock keeps collections out.
        unsafe { thread.with_allocator(|allocator| world.heap.take_back_blocks(allocator)) };
        world.threads.remove(thread);
        thread.state.store(state::DETACHED, Relaxed);
    }
    thread.remove_signal_stack();
    drop(thread.mark_stack.take());
    // SAFETY: `attach` put a count there.
    unsafe { Arc::from_raw(thread.control.replace(core::ptr::null())) }.note_end();
}

#[inline(never)]
fn own_stack() -> Range<usize> {
    let (mut lowest, mut size) = (core::ptr::null_mut(), 0);
    // SAFETY: the attributes are initialised by the first call, and destroyed after use.
    unsafe {
        let mut attributes = core::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
            return os::process::first_stack().unwrap_or_else(|| os::fatal("Out of memory."));
        }
        libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    // The C library keeps the thread's descriptor and thread-local blocks at the top, above the frames.
    let stack = lowest as usize..lowest as usize + size;
    let thread_locals = Mutator::current() as *const Mutator as usize;
    stack.start..if stack.contains(&thread_locals) { thread_locals } else { stack.end }
}

struct Start {
    control: Arc<ThreadControl>,
    body: extern "C" fn(usize),
    argument: usize,
}

/// Starts the thread, unless the system has no room for one. A `stack_size` of zero asks for the default.
#[unsafe(no_mangle)]
extern "C" fn cilc_thread_start(
    control: &ThreadControl,
    stack_size: usize,
    body: extern "C" fn(usize),
    argument: usize,
) -> bool {
    extern "C" fn run(start: *mut c_void) -> *mut c_void {
        // SAFETY: the box was handed to this thread.
        let Start { control, body, argument } = *unsafe { Box::from_raw(start.cast()) };
        run_attached(Some(control), || body(argument));
        core::ptr::null_mut()
    }

    control.note_start();
    let start = Box::into_raw(Box::new(Start { control: control.share(), body, argument }));
    let stack_size = if stack_size == 0 { 0 } else { stack_size.max(SMALLEST_STACK) };
    let started = os::spawn(stack_size, run, start.cast());
    if !started {
        // SAFETY: no thread took the box.
        unsafe { Box::from_raw(start) }.control.note_end();
    }
    started
}

/// Names the calling thread for debuggers and `top`, which keep 15 bytes. The main thread's name is the process's.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_thread_set_name(name: *const c_char) {
    if Mutator::current().id() != 1 {
        // SAFETY: the caller passes text that ends with a zero byte.
        unsafe { libc::prctl(libc::PR_SET_NAME, name) };
    }
}

/// Ends the process. Other threads go on, and may collect, while the C library runs its exit handlers.
#[unsafe(no_mangle)]
extern "C" fn cilc_exit(code: i32) {
    // SAFETY: the managed caller lets only one thread come here.
    super::blocking(|| unsafe { libc::exit(code) })
}
