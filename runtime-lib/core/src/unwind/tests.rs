//! Throws through functions written as LLVM would emit them, with tables made by the assembler.

use std::cell::RefCell;
use std::sync::LazyLock;

use super::*;
use crate::heap::testing;

#[derive(Debug, PartialEq)]
enum Event {
    Recorded { reason: u32, count: usize },
    Filtered { record: usize },
    Finally,
}

thread_local!(static EVENTS: RefCell<Vec<Event>> = const { RefCell::new(Vec::new()) });

fn note(event: Event) {
    EVENTS.with_borrow_mut(|events| events.push(event));
}

#[unsafe(export_name = "cilc_record_frames")]
extern "C" fn record_frames(_: usize, reason: u32, _: *const usize, count: usize) {
    note(Event::Recorded { reason, count });
}

/// A base class, one derived from it, and an unrelated one.
static CLASSES: LazyLock<[usize; 3]> = LazyLock::new(|| {
    let base = testing::class(0, 0);
    // SAFETY: nothing is thrown before the classes exist.
    unsafe { CATCH_BASE.class = base };
    [base, testing::class(base, 0), testing::class(0, 0)]
});

static mut CATCH_BASE: CatchDescriptor = CatchDescriptor { class: 0, filter: 0 };

/// An exception's one field is the filter's verdict, and a filter record's second word tells which it is.
extern "C" fn filter(exception: &[usize; 2], record: &[usize; 2]) -> i32 {
    note(Event::Filtered { record: record[1] });
    exception[1] as i32
}

extern "C" fn finally() {
    note(Event::Finally);
}

const REASON: u32 = 5;

// `test_catch(exception, depth, mark)` fills the preserved registers, links a filter record with the mark, and calls
// `test_finally` with pushed arguments. It catches the base class and has a filter. Its pad gives the exception if the
// registers and stack pointer are right.
//
// `test_finally(exception, depth)` has a frame pointer, clobbers the registers, and recurses until it throws.
core::arch::global_asm!(
    ".pushsection .text.unwind_tests,\"ax\",@progbits",
    ".globl test_catch",
    "test_catch:",
    ".cfi_startproc",
    ".cfi_personality 0x9B, .Ltest_personality",
    ".cfi_lsda 0x1B, .Ltest_catch_lsda",
    ".irp register, rbx, rbp, r12, r13, r14, r15",
    "push \\register",
    ".cfi_adjust_cfa_offset 8",
    ".cfi_rel_offset \\register, 0",
    "mov \\register, rdx",
    ".endr",
    "mov rax, qword ptr [rip + cilc_filter_frames@GOTTPOFF]",
    "push rdx; push rdx; push qword ptr fs:[rax]",
    "mov qword ptr fs:[rax], rsp",
    "push 0; push 0",
    ".cfi_adjust_cfa_offset 40",
    ".cfi_escape 0x2E, 16",
    ".Ltest_try: call .Ltest_finally",
    ".Ltest_try_end: ud2",
    ".cfi_adjust_cfa_offset -16",
    ".Ltest_handler:",
    "mov rcx, qword ptr [rip + cilc_filter_frames@GOTTPOFF]",
    "pop qword ptr fs:[rcx]; pop rdx; pop rdx",
    "xor ecx, ecx",
    ".irp register, r15, r14, r13, r12, rbp, rbx",
    "cmp \\register, rdx",
    "cmovne rax, rcx",
    "pop \\register",
    ".endr",
    "ret",
    ".cfi_endproc",
    //
    ".Ltest_finally:",
    ".cfi_startproc",
    ".cfi_personality 0x9B, .Ltest_personality",
    ".cfi_lsda 0x1B, .Ltest_finally_lsda",
    "push rbp",
    ".cfi_def_cfa_offset 16",
    ".cfi_offset rbp, -16",
    "mov rbp, rsp",
    ".cfi_def_cfa_register rbp",
    "push rbx; push r15",
    ".cfi_offset rbx, -24",
    ".cfi_offset r15, -32",
    "mov rbx, rsi; mov r15, rsi",
    "and rsp, -64",
    "sub rsi, 1",
    "jb .Ltest_throw",
    ".Ltest_recurse: call .Ltest_finally",
    ".Ltest_throw: mov esi, {reason}",
    "call cilc_throw",
    ".Ltest_cleanup: mov rbx, rax",
    "call {finally}",
    "mov rdi, rbx",
    "call cilc_resume",
    ".cfi_endproc",
    //
    ".section .gcc_except_table.unwind_tests,\"a\",@progbits",
    ".Ltest_catch_lsda: .byte 0xFF, 0x9B",
    ".uleb128 .Ltest_types_end - .Ltest_types_base",
    ".Ltest_types_base: .byte 0x01, 4",
    ".uleb128 .Ltest_try - test_catch, .Ltest_try_end - .Ltest_try, .Ltest_handler - test_catch, 5",
    // Read from the last: a clean-up, then type 1, then type 2.
    ".sleb128 2, 0, 1, -3, 0, -3",
    ".long .Ltest_filter_pointer - .",
    ".long .Ltest_base_pointer - .",
    ".Ltest_types_end:",
    ".Ltest_finally_lsda: .byte 0xFF, 0xFF, 0x03, 13",
    ".long .Ltest_recurse - .Ltest_finally, .Ltest_throw - .Ltest_recurse, .Ltest_cleanup - .Ltest_finally",
    ".byte 0",
    //
    ".section .data.unwind_tests,\"aw\",@progbits",
    ".balign 8",
    ".Ltest_personality: .quad cilc_personality",
    ".Ltest_base_pointer: .quad {catch_base}",
    ".Ltest_filter_pointer: .quad .Ltest_filter",
    ".Ltest_filter: .quad 0, {filter}",
    ".popsection",
    reason = const REASON,
    finally = sym finally,
    filter = sym filter,
    catch_base = sym CATCH_BASE,
);

unsafe extern "C" {
    fn test_catch(exception: &[usize; 2], depth: usize, mark: usize) -> usize;
}

fn throw_and_catch(class: usize, verdict: usize, depth: usize) -> Vec<Event> {
    let exception = [class, verdict];
    // SAFETY: every test throws something that is caught.
    assert_eq!(unsafe { test_catch(&exception, depth, 0x1234) }, exception.as_ptr() as usize);
    EVENTS.take()
}

#[test]
fn a_handler_takes_derived_classes_after_the_finally_blocks() {
    for class in &CLASSES[..2] {
        let expected = [Event::Recorded { reason: REASON, count: 4 }, Event::Finally, Event::Finally];
        assert_eq!(throw_and_catch(*class, 0, 2), expected);
    }
}

#[test]
fn a_filter_sees_its_record_and_the_trace_before_any_finally_block() {
    let expected = [Event::Recorded { reason: REASON, count: 3 }, Event::Filtered { record: 0x1234 }, Event::Finally];
    assert_eq!(throw_and_catch(CLASSES[2], 1, 1), expected);
}

#[test]
fn threads_record_deep_stacks_in_parts() {
    let throw = || {
        let events = throw_and_catch(CLASSES[1], 0, 100);
        assert_eq!(
            events[..2],
            [Event::Recorded { reason: REASON, count: 64 }, Event::Recorded { reason: 0, count: 38 }]
        );
        assert_eq!(events.len(), 102);
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..200).for_each(|_| throw()))));
}

#[test]
fn a_backtrace_counts_the_frames_of_optimised_code() {
    #[inline(never)]
    fn frames_below(depth: usize) -> usize {
        // SAFETY: with no room, it stores nothing.
        let count =
            if depth == 0 { unsafe { cilc_backtrace(core::ptr::null_mut(), 0) } } else { frames_below(depth - 1) };
        std::hint::black_box(count)
    }
    assert_eq!(frames_below(std::hint::black_box(7)), frames_below(std::hint::black_box(0)) + 7);
}

#[test]
fn a_damaged_table_is_read_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let table = [0xFF, 0xFF, 0x01, 8, 0, 5, 9, 0, 7, 2, 20, 1, 0, 0];
    // SAFETY: the table has no types, so no entry is followed.
    let pad = |table: &[u8], call| unsafe { lsda::find_landing(table, call) }.map(|landing| landing.pad);
    assert_eq!([0, 4, 5, 7, 8, 9].map(|call| pad(&table, call)), [9, 9, 0, 20, 20, 0].map(Ok));
    for _ in 0..1000 {
        let mut damaged = table;
        damaged[random.usize(2..12)] = random.u8(..);
        _ = pad(&damaged[..random.usize(..=table.len())], random.usize(..12));
    }
}
