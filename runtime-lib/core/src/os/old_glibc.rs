//! Lets a program that is linked with a new glibc run on 2.28. The driver's `link/portable.rs` does the other half.
//!
//! Each piece has a section of its own, so the linker drops those that nothing asks for.

use core::ffi::{c_int, c_void};

/// Defines a function that only the program's own code binds to, and that a definition of the user's outranks.
macro_rules! private_function {
    ($name:literal: [$($line:literal),* $(,)?] $($operands:tt)*) => {
        core::arch::global_asm!(
            concat!(".pushsection .text.", $name, ",\"ax\",@progbits"),
            concat!(".weak ", $name),
            concat!(".hidden ", $name),
            concat!(".type ", $name, ", @function"),
            concat!($name, ":"),
            ".cfi_startproc",
            $($line,)*
            ".cfi_endproc",
            concat!(".size ", $name, ", . - ", $name),
            ".popsection"
            $($operands)*
        );
    };
}

// The entry point. That of glibc 2.34 leaves the initialisers to the C library, but an older one runs only what its
// fourth argument does.
private_function!("cilc_entry": [
    ".cfi_undefined rip",
    "xor ebp, ebp",
    "mov r9, rdx",
    "pop rsi",
    "mov rdx, rsp",
    "and rsp, -16",
    "push rax",
    "push rsp",
    "xor r8d, r8d",
    "lea rcx, [rip + {initialize}]",
    "lea rdi, [rip + main]",
    "call qword ptr [rip + __libc_start_main@GOTPCREL]",
    "ud2",
], initialize = sym run_initializers);

type Initializer = unsafe extern "C" fn(c_int, *const c_void, *const c_void);

unsafe extern "C" fn run_initializers(count: c_int, arguments: *const c_void, environment: *const c_void) {
    let (mut next, end): (*const Initializer, *const Initializer);
    // SAFETY: the linker puts these symbols round the executable's table of initialisers.
    unsafe {
        core::arch::asm!(
            "lea {0}, [rip + __init_array_start]",
            "lea {1}, [rip + __init_array_end]",
            out(reg) next,
            out(reg) end,
            options(pure, nomem, nostack, preserves_flags),
        );
        while next < end {
            (*next)(count, arguments, environment);
            next = next.add(1);
        }
    }
}

// Applies the packed relocations, which only loaders from 2.36 on can read. It poses as the resolver of an indirect
// function, since the loader calls those before it makes constants read-only or runs an initialiser. Nothing may use a
// pointer in data until then, hence the assembly.
//
// An even word of the table is the offset of a pointer. An odd one has a bit for each of the 63 words that follow.
core::arch::global_asm!(
    ".pushsection .text.cilc_relocate,\"ax\",@progbits",
    ".type cilc_relocate, @gnu_indirect_function",
    "cilc_relocate:",
    "    lea r8, [rip + __ehdr_start]",
    "    lea rax, [rip + _DYNAMIC]",
    "    xor esi, esi",
    "    xor r9d, r9d",
    ".Lnext_tag:",
    "    mov rcx, [rax]",
    "    cmp rcx, {table}",
    "    cmove rsi, [rax + 8]",
    "    cmp rcx, {size}",
    "    cmove r9, [rax + 8]",
    "    add rax, 16",
    "    test rcx, rcx",
    "    jnz .Lnext_tag",
    "    add rsi, r8",
    "    add r9, rsi",
    "    cmp rsi, r9",
    "    jae .Lrelocated",
    // One call copies the pages of the constants for far less than a fault each. An older kernel refuses it.
    "    mov r10, rsi",
    "    mov rdi, [rsi]",
    "    add rdi, r8",
    "    and rdi, -4096",
    "    mov rsi, rax",
    "    sub rsi, rdi",
    "    mov edx, {populate}",
    "    mov eax, {madvise}",
    "    syscall",
    "    mov rsi, r10",
    ".Lnext_word:",
    "    cmp rsi, r9",
    "    jae .Lrelocated",
    "    mov rax, [rsi]",
    "    add rsi, 8",
    "    btr rax, 0",
    "    jc .Lnext_bit",
    "    lea rdi, [r8 + rax]",
    "    add [rdi], r8",
    "    jmp .Lnext_word",
    ".Lnext_bit:",
    "    bsf rcx, rax",
    "    jz .Lend_of_bits",
    "    add [rdi + 8 * rcx], r8",
    "    lea rcx, [rax - 1]",
    "    and rax, rcx",
    "    jmp .Lnext_bit",
    ".Lend_of_bits:",
    "    add rdi, 8 * 63",
    "    jmp .Lnext_word",
    ".Lrelocated:",
    "    ret",
    ".popsection",
    ".pushsection .data.rel.ro.cilc_relocated,\"aw\",@progbits",
    ".globl cilc_relocated",
    ".hidden cilc_relocated",
    ".balign 8",
    "cilc_relocated: .quad cilc_relocate",
    ".popsection",
    populate = const libc::MADV_POPULATE_WRITE,
    madvise = const libc::SYS_madvise,
    table = const cilc_abi::program::PACKED_RELOCATIONS_TAG,
    size = const cilc_abi::program::PACKED_RELOCATIONS_SIZE_TAG,
);

/// Stands in for a wrapper of a system call that glibc 2.28 does not export.
macro_rules! system_call {
    ($number:ident: $($name:literal),*) => {$(
        private_function!($name: [
            "mov rdx, rsi",
            "mov rsi, rdi",
            "mov edi, {number}",
            "jmp qword ptr [rip + syscall@GOTPCREL]",
        ], number = const libc::$number);
    )*};
}

system_call!(SYS_gettid: "gettid");
system_call!(SYS_stat: "stat", "stat64");
system_call!(SYS_fstat: "fstat", "fstat64");
system_call!(SYS_lstat: "lstat", "lstat64");

// GCC's unwinder, which open programs have, calls this if it was built for glibc 2.35.
private_function!("_dl_find_object": ["jmp {find}"], find = sym find_object);

/// The start of glibc's `struct dl_find_object`.
#[repr(C)]
struct FoundObject {
    flags: u64,
    start: usize,
    end: usize,
    link_map: usize,
    unwind_index: usize,
}

/// Gives the segment that has the address, and its module's `.eh_frame_hdr`, which is all that the unwinder reads.
extern "C" fn find_object(address: usize, found: *mut FoundObject) -> c_int {
    unsafe extern "C" fn visit(module: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes a module, and `search` is the pair below.
        unsafe {
            let ((address, found), module) = (*search.cast::<(usize, *mut FoundObject)>(), &*module);
            let extents = |kind| {
                let segments = core::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into());
                segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
                    let start = (module.dlpi_addr + segment.p_vaddr) as usize;
                    start..start + segment.p_memsz as usize
                })
            };
            let Some(code) = extents(libc::PT_LOAD).find(|extent| extent.contains(&address)) else { return 0 };
            let unwind_index = extents(libc::PT_GNU_EH_FRAME).next().map_or(0, |extent| extent.start);
            found.write(FoundObject { flags: 0, start: code.start, end: code.end, link_map: 0, unwind_index });
            1
        }
    }
    let mut search = (address, found);
    // SAFETY: `search` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) - 1 }
}
