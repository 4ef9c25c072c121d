//! The threads that run managed code.
//!
//! A [`Mutator`] is what the collector knows of a thread, and lives in its thread-local storage. A [`ThreadControl`] is
//! what other threads know of it, and lasts as long as its `Thread` object.

mod abort;
mod control;
mod fault;
mod life;
mod signal;
mod stop;
mod storage;
mod transition;

use core::cell::{Cell, UnsafeCell};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, AtomicU32};

#[cfg(test)]
pub use control::cilc_thread_interrupt;
pub use control::{ThreadControl, WaitEnd};
pub use fault::install_fault_handler;
pub use life::{attach_foreign, attach_main, run_attached};
pub use stop::{Threads, with_registers_on_stack, without_stopping};
pub use storage::{filter_frames, in_flight};
pub use transition::{as_managed, blocking};

use crate::heap::Allocator;
use crate::os::memory::AddressStack;

/// All zeroes describes a thread that is not attached. Other threads touch only `state`, unless this one is stopped or
/// they hold the heap's lock.
#[repr(C)]
pub struct Mutator {
    /// First, because its start is `cilc_allocation_context`.
    allocator: UnsafeCell<Allocator>,
    /// For when it helps a concurrent collection.
    mark_stack: Cell<AddressStack>,
    state: AtomicU32,
    /// Set during code that a collection must not interrupt.
    defers_stop: AtomicBool,
    /// Set in a `finally` block or a static constructor.
    defers_abort: Cell<bool>,
    /// Set if native code lies between the running code and the start of what can be aborted.
    is_called_back: Cell<bool>,
    /// While in native code, what was live on leaving managed code.
    anchor: Cell<transition::Anchor>,
    /// While stopped, the stack pointer, with all registers saved above it.
    stopped_at: Cell<usize>,
    stack_limit: Cell<usize>,
    stack_top: Cell<usize>,
    signal_stack: Cell<usize>,
    pthread: Cell<libc::pthread_t>,
    next: Cell<Option<&'static Mutator>>,
    /// Owns one count of an `Arc`.
    control: Cell<*const ThreadControl>,
    id: Cell<u32>,
}

impl Mutator {
    /// It is not `Sync`, so the reference cannot outlive the thread.
    #[inline]
    pub fn current() -> &'static Mutator {
        // SAFETY: the symbol has a mutator's size and alignment, and starts as zeroes.
        unsafe { &*storage::mutator() }
    }

    /// # Safety
    /// Either this is the calling thread and no collection can start, or the caller is the collector.
    #[inline]
    pub unsafe fn with_allocator<T>(&self, work: impl FnOnce(&mut Allocator) -> T) -> T {
        // SAFETY: by the contract, nothing else is using it.
        work(unsafe { &mut *self.allocator.get() })
    }

    pub fn with_mark_stack<T>(&self, work: impl FnOnce(&mut AddressStack) -> T) -> T {
        let mut stack = self.mark_stack.take();
        let result = work(&mut stack);
        self.mark_stack.set(stack);
        result
    }

    /// The managed thread id.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id.get()
    }

    pub fn control(&self) -> &ThreadControl {
        // SAFETY: only attached threads run code that asks, and they hold a count.
        unsafe { &*self.control.get() }
    }

    pub fn stack(&self) -> Range<usize> {
        self.stack_limit.get()..self.stack_top.get()
    }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_current_thread_id() -> u32 {
    Mutator::current().id()
}

#[unsafe(no_mangle)]
extern "C" fn cilc_spin(iterations: i32) {
    (0..iterations).for_each(|_| core::hint::spin_loop());
}

/// How many more bytes the stack can grow by.
#[unsafe(no_mangle)]
extern "C" fn cilc_stack_room() -> usize {
    let marker = 0u8;
    (&raw const marker as usize).saturating_sub(Mutator::current().stack().start)
}
