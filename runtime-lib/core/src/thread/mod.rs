//! The threads that run managed code.
//!
//! A [`Mutator`] is what the collector knows of a thread, and lives in its thread-local storage. A [`ThreadControl`] is
//! what other threads know of it, and lasts as long as its `Thread` object.

mod control;
mod fault;
mod life;
mod stop;
mod transition;

use core::cell::{Cell, UnsafeCell};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, AtomicU32};

#[cfg(test)]
pub use control::cilc_thread_interrupt;
pub use control::{ThreadControl, WaitEnd};
pub use fault::install_fault_handler;
pub use life::{attach_main, run_attached};
pub use stop::{Threads, with_registers_on_stack, without_stopping};
pub use transition::blocking;

use crate::heap::Allocator;

/// All zeroes describes a thread that is not attached. Other threads touch only `state`, unless this one is stopped or
/// they hold the heap's lock.
#[repr(C)]
pub struct Mutator {
    /// First, because its start is `cilc_allocation_context`.
    allocator: UnsafeCell<Allocator>,
    state: AtomicU32,
    /// Set during code that a collection must not interrupt.
    defers_stop: AtomicBool,
    /// While in native code, what was live on leaving managed code.
    anchor: Cell<transition::Anchor>,
    /// While stopped, the stack pointer, with all registers saved above it.
    stopped_at: Cell<usize>,
    stack_limit: Cell<usize>,
    stack_top: Cell<usize>,
    signal_stack: Cell<usize>,
    thread_pointer: Cell<usize>,
    pthread: Cell<libc::pthread_t>,
    next: Cell<Option<&'static Mutator>>,
    /// Owns one count of an `Arc`.
    control: Cell<*const ThreadControl>,
    id: Cell<u32>,
}

// Stable Rust has no thread-locals without `std`.
core::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".globl cilc_allocation_context, cilc_filter_frames",
    ".type cilc_allocation_context, @tls_object",
    ".type cilc_filter_frames, @tls_object",
    ".balign 16",
    "cilc_allocation_context: .zero {size}",
    "cilc_filter_frames: .zero 8",
    ".popsection",
    size = const size_of::<Mutator>(),
);

/// The address of the calling thread's copy of a thread-local symbol.
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let address: usize;
        // SAFETY: this reads only the thread pointer and the global offset table, which never change.
        unsafe {
            core::arch::asm!(
                "mov {0}, qword ptr fs:[0]",
                concat!("add {0}, qword ptr [rip + ", $symbol, "@GOTTPOFF]"),
                out(reg) address,
                options(pure, nomem, nostack),
            );
        }
        address
    }};
}

/// See [`cilc_abi::exception::FILTER_FRAMES`].
pub fn filter_frames() -> *mut usize {
    thread_local_address!("cilc_filter_frames") as *mut usize
}

impl Mutator {
    /// It is not `Sync`, so the reference cannot outlive the thread.
    #[inline]
    pub fn current() -> &'static Mutator {
        let address = thread_local_address!("cilc_allocation_context");
        // SAFETY: the symbol has a mutator's size and alignment, and starts as zeroes.
        unsafe { &*(address as *const Mutator) }
    }

    /// # Safety
    /// Either this is the calling thread and no collection can start, or the caller is the collector.
    #[inline]
    pub unsafe fn with_allocator<T>(&self, work: impl FnOnce(&mut Allocator) -> T) -> T {
        // SAFETY: by the contract, nothing else is using it.
        work(unsafe { &mut *self.allocator.get() })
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
