//! Passing between managed and native code. None of these changes `errno`.

use core::mem::{MaybeUninit, offset_of};
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use super::Mutator;
use super::stop::state::*;
use crate::os::futex::{self, Deadline};
use crate::unwind::{self, Frame};

/// The roots of a thread that is in native code: these registers, and the stack above this point.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Anchor {
    pub registers: [usize; 6],
    pub stack_pointer: usize,
    /// An address in the frame that called native code, if that is ready for an exception. Otherwise zero.
    pub return_address: usize,
}

/// What a call from native code keeps in its frame, which also keeps the outer anchor's registers alive.
pub struct Outer {
    anchor: Anchor,
    /// Not so under a P/Invoke that suppresses its transition.
    was_native: bool,
    was_called_back: bool,
}

impl Outer {
    /// The managed frame that called native code, if an exception can be thrown from it.
    fn caller(&self) -> Option<Frame> {
        let Anchor { registers, stack_pointer, return_address } = self.anchor;
        let frame = Frame { preserved: registers, stack_pointer: stack_pointer + 8, return_address };
        (self.was_native && return_address != 0).then_some(frame)
    }
}

const _: () = assert!(size_of::<Outer>() <= 128, "compiled stubs reserve this much");

/// The caller must stay in its frame, and touch no object that is not pinned, until it calls [`cilc_leave_native`].
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn cilc_enter_native() {
    core::arch::naked_asm!(".cfi_startproc", "xor esi, esi", "jmp {}", ".cfi_endproc", sym set_anchor)
}

/// The same for a caller that has no handlers of its own, and whose callers expect that it may throw.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn cilc_enter_throwing_native() {
    core::arch::naked_asm!(".cfi_startproc", "mov rsi, [rsp]", "jmp {}", ".cfi_endproc", sym set_anchor)
}

/// Takes the anchor's return address in `rsi`.
#[unsafe(naked)]
extern "C" fn set_anchor() {
    core::arch::naked_asm!(
        ".cfi_startproc",
        // The thread is attached, so the descriptor's function takes its short path, which needs no aligned stack.
        "lea rax, [rip + cilc_allocation_context@TLSDESC]",
        "call qword ptr [rax + cilc_allocation_context@TLSCALL]",
        "add rax, qword ptr fs:[0]",
        "mov rdi, rax",
        "mov [rdi + {anchor}], rbx",
        "mov [rdi + {anchor} + 8], rbp",
        "mov [rdi + {anchor} + 16], r12",
        "mov [rdi + {anchor} + 24], r13",
        "mov [rdi + {anchor} + 32], r14",
        "mov [rdi + {anchor} + 40], r15",
        "mov [rdi + {anchor} + 48], rsp",
        "mov [rdi + {anchor} + 56], rsi",
        "jmp {become_native}",
        ".cfi_endproc",
        anchor = const offset_of!(Mutator, anchor),
        become_native = sym become_native,
    )
}

pub(super) extern "C" fn become_native(thread: &Mutator) {
    // A signal that is on its way must arrive first, or it would interrupt a system call.
    while !thread.change_state(MANAGED, NATIVE) {
        // SAFETY: it takes nothing, and never fails on Linux.
        unsafe { libc::sched_yield() };
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn cilc_leave_native() {
    let thread = Mutator::current();
    while !thread.change_state(NATIVE, MANAGED) {
        if thread.change_state(HELD, HELD_WAITING) || thread.state.load(Acquire) == HELD_WAITING {
            futex::wait(&thread.state, HELD_WAITING, Deadline::NEVER);
        }
    }
}

/// Runs `work`, which touches no object, while collections go on without this thread.
#[inline(never)]
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    cilc_enter_native();
    let result = work();
    cilc_leave_native();
    result
}

/// Runs managed code on an attached thread that is in native code.
pub fn as_managed(work: impl FnOnce()) {
    let thread = Mutator::current();
    let outer =
        Outer { anchor: thread.anchor.get(), was_native: true, was_called_back: thread.is_called_back.replace(true) };
    cilc_leave_native();
    work();
    cilc_leave_managed(&outer);
}

/// Starts a call from native code, on a thread that may never have run managed code.
#[unsafe(no_mangle)]
extern "C" fn cilc_enter_managed(outer: &mut MaybeUninit<Outer>) {
    let thread = Mutator::current();
    if thread.state.load(Relaxed) == DETACHED {
        crate::library::admit_thread();
    }
    let was_native = matches!(thread.state.load(Relaxed), NATIVE | HELD);
    outer.write(Outer {
        anchor: thread.anchor.get(),
        was_native,
        was_called_back: thread.is_called_back.replace(true),
    });
    if was_native {
        cilc_leave_native();
    }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_leave_managed(outer: &Outer) {
    let thread = Mutator::current();
    thread.is_called_back.set(outer.was_called_back);
    if outer.was_native {
        thread.anchor.set(outer.anchor);
        become_native(thread);
    }
}

/// Whether an exception that leaves a call from native code goes on in managed code. Unless it `skips_native_frames`,
/// managed code must have made that call itself. It is for a filter, so `outer` is in a frame further up the stack.
#[unsafe(no_mangle)]
extern "C" fn cilc_can_throw_from_entry(outer: &Outer, skips_native_frames: u32) -> u32 {
    let is_direct = |caller| unwind::is_called_by(core::ptr::from_ref(outer) as usize, caller);
    outer.caller().is_some_and(|caller| skips_native_frames != 0 || is_direct(caller)).into()
}

/// Abandons any native frames, and throws from the managed one that called them. The thread stays in managed code.
///
/// # Safety
/// The exception is an object, and [`cilc_can_throw_from_entry`] has agreed.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_throw_from_entry(exception: usize, outer: &Outer) -> ! {
    let caller = outer.caller().expect("the filter has found it");
    Mutator::current().is_called_back.set(outer.was_called_back);
    // SAFETY: that frame is still waiting for native code to return.
    unsafe { unwind::throw(exception, 0, &caller) }
}
