//! Stopping the world, with no polls in compiled code.
//!
//! A thread in managed code gets a signal, and waits in the handler, where the kernel has saved its registers on its
//! stack. A thread in native code is left running, but held: it waits if it tries to come back.
//!
//! ```text
//! MANAGED -> SIGNALLED -> (DEFERRED ->) STOPPED -> MANAGED        NATIVE -> HELD -> (HELD_WAITING ->) NATIVE
//! ```

use core::ffi::c_int;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::compiler_fence;

use super::{Mutator, signal};
use crate::heap::{Heap, Roots};
use crate::os::futex::{self, Deadline};

/// Debuggers pass this one on silently, and its default action is nothing.
pub const STOP_SIGNAL: c_int = libc::SIGURG;

const RESEND_MILLISECONDS: i32 = 100;

pub mod state {
    pub const DETACHED: u32 = 0;
    pub const MANAGED: u32 = 1;
    pub const SIGNALLED: u32 = 2;
    /// The signal came during [`super::without_stopping`], at whose end the thread stops itself.
    pub const DEFERRED: u32 = 3;
    pub const STOPPED: u32 = 4;
    pub const NATIVE: u32 = 5;
    pub const HELD: u32 = 6;
    pub const HELD_WAITING: u32 = 7;
}
use state::*;

/// The attached threads. The heap's lock guards it, so none comes or goes during a collection.
#[derive(Default)]
pub struct Threads {
    first: Option<&'static Mutator>,
    count: usize,
}

// SAFETY: a thread takes itself off the list before it ends, and `Mutator` says which fields others may use.
unsafe impl Send for Threads {}

impl Threads {
    pub fn count(&self) -> usize {
        self.count
    }

    pub(super) fn add(&mut self, thread: &'static Mutator) {
        thread.next.set(self.first.replace(thread));
        self.count += 1;
    }

    pub(super) fn remove(&mut self, thread: &Mutator) {
        match self.all().find(|other| other.next.get().is_some_and(|next| core::ptr::eq(next, thread))) {
            Some(previous) => previous.next.set(thread.next.get()),
            None => self.first = thread.next.get(),
        }
        self.count -= 1;
    }

    fn all(&self) -> impl Iterator<Item = &'static Mutator> + use<> {
        core::iter::successors(self.first, |thread| thread.next.get())
    }

    fn others(&self) -> impl Iterator<Item = &'static Mutator> + use<> {
        self.all().filter(|&thread| !core::ptr::eq(thread, Mutator::current()))
    }

    /// Stops all other threads. `stack_pointer` is the caller's, with its registers saved above.
    pub fn stop(&mut self, stack_pointer: usize) -> StoppedWorld<'_> {
        if self.others().next().is_some() {
            signal::claim();
        }
        Mutator::current().stopped_at.set(stack_pointer);
        self.others().for_each(Mutator::request_stop);
        self.others().for_each(Mutator::await_stop);
        StoppedWorld(self)
    }
}

/// Dropping it lets the threads go on.
pub struct StoppedWorld<'a>(&'a Threads);

impl StoppedWorld<'_> {
    /// Takes the blocks of all threads but those stopped by signal, which may be halfway through an allocation.
    pub fn take_back_blocks(&self, heap: &mut Heap) {
        for thread in self.0.all().filter(|thread| thread.state.load(Relaxed) != STOPPED) {
            // SAFETY: the caller is the collector.
            unsafe { thread.with_allocator(|allocator| heap.take_back_blocks(allocator)) };
        }
    }

    /// Adds every thread's registers, stack and thread statics.
    pub fn add_roots(&self, roots: &mut Roots) {
        for thread in self.0.all() {
            let mut stack_pointer = thread.stopped_at.get();
            if matches!(thread.state.load(Relaxed), HELD | HELD_WAITING) {
                let anchor = thread.anchor.get();
                anchor.registers.into_iter().for_each(|word| roots.add_word(word));
                stack_pointer = anchor.stack_pointer;
            }
            let (own, block) = (thread as *const Mutator as usize, thread.thread_local_block());
            // SAFETY: the thread is attached, so its stack and thread-local block exist.
            unsafe {
                roots.add_range(stack_pointer..thread.stack_top.get());
                // The mutator itself is left out, since the limit of a run points at the object after it.
                roots.add_range(block.start..own);
                roots.add_range(own + size_of::<Mutator>()..block.end);
            }
        }
    }
}

impl Drop for StoppedWorld<'_> {
    fn drop(&mut self) {
        for thread in self.0.others() {
            let resumed = if thread.state.load(Relaxed) == STOPPED { MANAGED } else { NATIVE };
            if thread.state.swap(resumed, Release) != HELD {
                futex::wake_all(&thread.state);
            }
        }
    }
}

impl Mutator {
    #[inline]
    pub(super) fn change_state(&self, from: u32, to: u32) -> bool {
        self.state.compare_exchange(from, to, AcqRel, Acquire).is_ok()
    }

    fn request_stop(&self) {
        while !self.change_state(NATIVE, HELD) {
            if self.change_state(MANAGED, SIGNALLED) {
                // SAFETY: the thread is attached, so it has not ended.
                unsafe { signal::send(self.pthread.get()) };
                return;
            }
        }
    }

    fn await_stop(&self) {
        loop {
            match self.state.load(Acquire) {
                // A handler that was installed just now may have swallowed the signal.
                SIGNALLED => {
                    if !futex::wait(&self.state, SIGNALLED, Deadline::after_milliseconds(RESEND_MILLISECONDS)) {
                        signal::claim();
                        // SAFETY: the thread is attached, so it has not ended.
                        unsafe { signal::send(self.pthread.get()) };
                    }
                }
                DEFERRED => _ = futex::wait(&self.state, DEFERRED, Deadline::NEVER),
                MANAGED | NATIVE => self.request_stop(),
                _ => return,
            }
        }
    }
}

/// Runs in the signal's handler.
pub(super) fn stop_if_asked(context: &libc::ucontext_t) {
    if !super::life::is_known() || Mutator::current().state.load(Acquire) != SIGNALLED {
        return;
    }
    let (thread, signal_stack) = (Mutator::current(), super::fault::signal_stack(context));
    if thread.defers_stop.load(Relaxed) {
        thread.state.store(DEFERRED, Relaxed);
    } else if signal_stack.contains(&(core::ptr::from_ref(context) as usize)) {
        // Some other handler is running, and the real stack pointer is unknown. The collector will ask again.
        thread.state.store(MANAGED, Release);
        futex::wake_all(&thread.state);
    } else {
        with_registers_on_stack(0, wait_stopped);
    }
}

extern "C" fn wait_stopped(_: usize, stack_pointer: usize) {
    let thread = Mutator::current();
    thread.stopped_at.set(stack_pointer);
    thread.state.store(STOPPED, Release);
    futex::wake_all(&thread.state);
    while thread.state.load(Acquire) == STOPPED {
        futex::wait(&thread.state, STOPPED, Deadline::NEVER);
    }
}

/// Runs `work` with no collection in the middle of it. It must not nest, or wait for anything.
#[inline(always)]
pub fn without_stopping<T>(work: impl FnOnce() -> T) -> T {
    let thread = Mutator::current();
    thread.defers_stop.store(true, Relaxed);
    compiler_fence(SeqCst);
    let result = work();
    compiler_fence(SeqCst);
    thread.defers_stop.store(false, Relaxed);
    compiler_fence(SeqCst);
    if thread.state.load(Relaxed) == DEFERRED {
        with_registers_on_stack(0, wait_stopped);
    }
    result
}

/// Pushes the registers that calls preserve, and calls `work` with the argument and the stack pointer.
#[unsafe(naked)]
pub extern "C" fn with_registers_on_stack(argument: usize, work: extern "C" fn(usize, usize)) {
    core::arch::naked_asm!(
        ".cfi_startproc",
        ".irp register, rbx, rbp, r12, r13, r14, r15, 0",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rax, rsi",
        "mov rsi, rsp",
        "call rax",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_endproc",
    )
}
