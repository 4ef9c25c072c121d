//! The assembly between native code and the interpreter.
//!
//! Each call of an interpreted function is one frame of [`activate`], which has unwind tables and keeps its
//! [`Activation`] in `rbx`. It calls [`run`] until that has a [`Request`]: to call, to return, or to move the stack.
//!
//! ```text
//!            stack arguments, return address     the caller's
//!   rbp  ->  rbp, rbx
//!   rbx  ->  Activation
//!            the frame's cells
//!   floor -> what StackAlloc has reserved
//!            outgoing stack arguments
//!   rsp  ->  Registers                           popped for the length of a call
//! ```

use std::arch::naked_asm;
use std::mem::offset_of;

use super::activation::{Activation, Event, Request, run};
use super::convention::{Link, Registers, WIDEST_REGISTER};
use super::entry::Entry;
use super::routine::Routine;

/// No guard page is smaller, so a stack that grows by no more than this between accesses cannot skip one.
const PROBE_INTERVAL: usize = 4096;

unsafe extern "C" {
    /// See [`cilc_abi::exception::INTERPRETER_RETURN`].
    safe static cilc_interpreter_return: [u8; 0];
    safe static cilc_interpreter_landing: [u8; 0];
}

/// Where the calls that interpreted code makes return to.
pub fn return_address() -> usize {
    &raw const cilc_interpreter_return as usize
}

pub fn landing_pad() -> usize {
    &raw const cilc_interpreter_landing as usize
}

/// Moves the eight vector registers to or from the record, as wide as `r10d` says. Zero skips them.
macro_rules! move_vectors {
    ($before:literal, $after:literal, $after_wide:literal) => {
        concat!(
            "cmp r10d, 16; jb 79f; je 72f; cmp r10d, 32; je 71f\n",
            ".irp n, 0,1,2,3,4,5,6,7\n vmovups ",
            $before,
            "zmm\\n",
            $after,
            "\n.endr\n",
            $after_wide,
            "; jmp 79f\n",
            "71:\n.irp n, 0,1,2,3,4,5,6,7\n vmovups ",
            $before,
            "ymm\\n",
            $after,
            "\n.endr\n",
            $after_wide,
            "; jmp 79f\n",
            "72:\n.irp n, 0,1,2,3,4,5,6,7\n movups ",
            $before,
            "xmm\\n",
            $after,
            "\n.endr\n",
            "79:\n"
        )
    };
}

/// The Rust code that follows uses SSE, which is slow while the upper halves of the registers are in use.
macro_rules! save_vectors {
    () => {
        move_vectors!("[rsp + {vector} * \\n], ", "", "vzeroupper")
    };
}

macro_rules! load_vectors {
    () => {
        move_vectors!("", ", [rsp + {vector} * \\n]", "")
    };
}

macro_rules! save_integers {
    () => {
        "mov [rsp + {integers}], rdi; mov [rsp + {integers} + 8], rsi; mov [rsp + {integers} + 16], rdx
         mov [rsp + {integers} + 24], rcx; mov [rsp + {integers} + 32], r8; mov [rsp + {integers} + 40], r9"
    };
}

macro_rules! load_integers {
    () => {
        "mov rdi, [rsp + {integers}]; mov rsi, [rsp + {integers} + 8]; mov rdx, [rsp + {integers} + 16]
         mov rcx, [rsp + {integers} + 24]; mov r8, [rsp + {integers} + 32]; mov r9, [rsp + {integers} + 40]"
    };
}

/// Lowers the stack pointer to `rax`, touching each page, so that an overflow faults next to the stack pointer.
macro_rules! grow_stack {
    () => {
        "61: lea r10, [rsp - {probe}]; cmp r10, rax; jbe 62f; mov rsp, r10; test [rsp], eax; jmp 61b
         62: mov rsp, rax; test [rsp], eax"
    };
}

/// Has the [`Entry`] in `r11` prepared, and passes the call on.
#[unsafe(naked)]
pub unsafe extern "C" fn first_call() {
    naked_asm!(
        ".cfi_startproc",
        "push r11",
        ".cfi_adjust_cfa_offset 8",
        "sub rsp, {record}",
        ".cfi_adjust_cfa_offset {record}",
        save_integers!(),
        "mov r10d, [r11 + {vector_size}]",
        save_vectors!(),
        "mov rdi, r11",
        "call [r11 + {prepare}]",
        "mov r11, [rsp + {record}]",
        "mov r10d, [r11 + {vector_size}]",
        load_vectors!(),
        load_integers!(),
        "add rsp, {record} + 8",
        ".cfi_def_cfa_offset 8",
        "jmp {activate}",
        ".cfi_endproc",
        record = const size_of::<Registers>(),
        integers = const offset_of!(Registers, integers),
        vector = const WIDEST_REGISTER,
        vector_size = const offset_of!(Entry, vector_size),
        prepare = const offset_of!(Entry, prepare),
        activate = sym activate,
    )
}

/// Runs the routine of the [`Entry`] in `r11`, by that routine's own convention.
#[unsafe(naked)]
pub unsafe extern "C" fn activate() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx",
        ".cfi_offset rbx, -24",
        "sub rsp, {activation}",
        "mov rbx, rsp",
        "mov r11, [r11 + {entry_routine}]",
        "mov [rbx + {routine}], r11",
        "mov rax, rsp",
        "sub rax, [r11 + {stack_size}]",
        "and rax, -{vector}",
        "sub rax, {record}",
        grow_stack!(),
        "mov [rbx + {registers}], rsp",
        save_integers!(),
        "mov r10d, [r11 + {parameter_width}]",
        save_vectors!(),
        "mov esi, {entered}",

        "2: mov rdi, rbx",
        "call {run}",
        "mov r11, rdx",
        "mov r10d, [rbx + {width}]",
        load_vectors!(),
        "cmp eax, {call}",
        "jne 3f",

        load_integers!(),
        "add rsp, {record}",
        "call r11",
        ".globl cilc_interpreter_return",
        ".hidden cilc_interpreter_return",
        "cilc_interpreter_return:",
        "mov rsp, [rbx + {registers}]",
        "mov [rsp + {integers}], rax; mov [rsp + {integers} + 8], rdx; mov [rsp + {integers} + 16], rcx",
        "mov r10d, [rbx + {width}]",
        save_vectors!(),
        "mov esi, {returned}",
        "jmp 2b",

        ".globl cilc_interpreter_landing",
        ".hidden cilc_interpreter_landing",
        "cilc_interpreter_landing:",
        "mov rsp, [rbx + {registers}]",
        "mov [rsp + {integers}], rax",
        "mov esi, {landed}",
        "jmp 2b",

        "3: cmp eax, {leave}",
        "jne 4f",
        "mov rax, [rsp + {integers}]; mov rdx, [rsp + {integers} + 8]; mov rcx, [rsp + {integers} + 16]",
        "mov rbx, [rbp - 8]",
        ".cfi_remember_state",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbx",
        ".cfi_restore rbp",
        "mov r10, [rsp]",
        "mov [rsp + r11], r10",
        "add rsp, r11",
        "ret",
        ".cfi_restore_state",

        "4: cmp eax, {grow}",
        "jne 5f",
        "mov rax, [rbx + {registers}]",
        grow_stack!(),
        "mov esi, {grown}",
        "jmp 2b",

        // A tail call. The link and the arguments move up, perhaps over the activation, so they go from the last.
        "5:",
        load_integers!(),
        "mov r10, [rbx + {moved_to}]",
        "mov rbx, [rbx + {moved_size}]",
        "6: mov rax, [rsp + rbx + {link} - 8]",
        "mov [r10 + rbx - 8], rax",
        "sub rbx, 8",
        "jnz 6b",
        "mov rsp, r10",
        ".cfi_def_cfa rsp, {link_size}",
        "pop rbx",
        ".cfi_adjust_cfa_offset -8",
        "pop rbp",
        ".cfi_adjust_cfa_offset -8",
        "jmp r11",
        ".cfi_endproc",
        activation = const size_of::<Activation>(),
        routine = const offset_of!(Activation, routine),
        registers = const offset_of!(Activation, registers),
        width = const offset_of!(Activation, width),
        moved_to = const offset_of!(Activation, moved_to),
        moved_size = const offset_of!(Activation, moved_size),
        entry_routine = const offset_of!(Entry, routine),
        stack_size = const offset_of!(Routine, stack_size),
        parameter_width = const offset_of!(Routine, parameter_width),
        record = const size_of::<Registers>(),
        integers = const offset_of!(Registers, integers),
        link = const offset_of!(Registers, link),
        link_size = const size_of::<Link>(),
        vector = const WIDEST_REGISTER,
        probe = const PROBE_INTERVAL,
        entered = const Event::Entered as u32,
        returned = const Event::Returned as u32,
        landed = const Event::Landed as u32,
        grown = const Event::Grown as u32,
        call = const Request::Call as u32,
        leave = const Request::Return as u32,
        grow = const Request::Grow as u32,
        run = sym run,
    )
}
