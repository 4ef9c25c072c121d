//! Unpacks a layer of this library: see [`cilc_abi::packed_runtime`].
//!
//! All that this code can call stays unpacked in the executable, so it avoids the allocator and has no way to panic.

use std::arch::naked_asm;
use std::mem::{MaybeUninit, offset_of};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::{Acquire, Release};

use cilc_abi::packed_runtime::{Layer, NO_IMPORT, PAGE_SIZE};
use zstd::zstd_safe::zstd_sys::ZSTD_decompress;

use crate::code::keeping_errno;
use crate::region::WRITING;

/// See [`cilc_abi::packed_runtime::UNPACK`]. A stub calls it on entry, so the stack is aligned as if for a call.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_unpack() {
    naked_asm!(
        "push rdi; push rsi; push rdx; push rcx; push r8; push r9",
        "sub rsp, 8 * 16",
        ".irp n, 0,1,2,3,4,5,6,7\n movups [rsp + 16 * \\n], xmm\\n\n .endr",
        "mov rdi, r11",
        "call {unpack_once}",
        ".irp n, 0,1,2,3,4,5,6,7\n movups xmm\\n, [rsp + 16 * \\n]\n .endr",
        "add rsp, 8 * 16",
        "pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
        "ret",
        unpack_once = sym unpack_once,
    )
}

/// # Safety
/// The build of the runtime made the record.
unsafe extern "C" fn unpack_once(layer: &Layer) {
    let lock = layer.lock.get().cast();
    const { assert!(size_of::<Layer>() - offset_of!(Layer, lock) >= size_of::<libc::pthread_mutex_t>()) };
    // SAFETY: no thread enters a layer before it is marked, and the lock lets one thread fill it.
    keeping_errno(|| unsafe {
        libc::pthread_mutex_lock(lock);
        if !layer.is_unpacked.load(Acquire) {
            if layer.next != 0 {
                unpack_meanwhile(layer.next);
            }
            unpack(layer);
            layer.is_unpacked.store(true, Release);
        }
        libc::pthread_mutex_unlock(lock);
    });
}

/// Unpacks a layer on a thread of its own. If there can be none, the first caller will do it.
///
/// # Safety
/// `layer` is the address of a record.
unsafe fn unpack_meanwhile(layer: usize) {
    extern "C" fn run(layer: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: by the contract above.
        unsafe { unpack_once(&*layer.cast()) };
        null_mut()
    }
    let mut thread = MaybeUninit::uninit();
    // SAFETY: the record lasts for good.
    unsafe {
        if libc::pthread_create(thread.as_mut_ptr(), null(), run, layer as _) == 0 {
            libc::pthread_detach(thread.assume_init());
        }
    }
}

/// # Safety
/// Nothing else uses the layer's place.
unsafe fn unpack(layer: &Layer) {
    let whole = layer.size + layer.fixup_count * 2 * size_of::<u16>();
    let (start, kept) = (layer.start as *mut libc::c_void, layer.size.next_multiple_of(PAGE_SIZE));
    // One call costs far less than a fault for each page.
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED | libc::MAP_POPULATE;
    // SAFETY: the place has room for the whole, and the fix-ups are not read again.
    unsafe {
        require(libc::mmap(start, whole, WRITING, flags, -1, 0) == start);
        require(ZSTD_decompress(start, whole, layer.stream as _, layer.stream_size) == whole);
        fix_up(layer);
        require(libc::mprotect(start, kept, libc::PROT_READ | libc::PROT_EXEC) == 0);
        libc::madvise(start.add(kept), whole.saturating_sub(kept), libc::MADV_DONTNEED);
    }
    release(layer.stream, layer.stream + layer.stream_size);
}

/// # Safety
/// The layer's stream has just been unpacked.
unsafe fn fix_up(layer: &Layer) {
    let (distances, mut field) = ((layer.start + layer.size) as *const u16, layer.start as *mut u32);
    for row in 0..layer.fixup_count {
        // SAFETY: by the format.
        unsafe {
            field = field.byte_add(distances.add(row).read().into());
            let index = distances.add(layer.fixup_count + row).read();
            if index != NO_IMPORT {
                let import = (layer.imports as *const u32).add(index.into());
                let distance = import.read().wrapping_add(import.addr().wrapping_sub(field.addr()) as u32);
                field.write_unaligned(field.read_unaligned().wrapping_add(distance));
            }
        }
    }
}

/// Gives back the whole pages between two addresses.
fn release(start: usize, end: usize) {
    let (start, end) = (start.next_multiple_of(PAGE_SIZE), end / PAGE_SIZE * PAGE_SIZE);
    // SAFETY: nothing reads a stream twice.
    unsafe { libc::madvise(start as _, end.saturating_sub(start), libc::MADV_DONTNEED) };
}

fn require(has_worked: bool) {
    const MESSAGE: &[u8] = b"Fatal error. The system gave no executable memory for the code of reflection. \
        If it allows none, build the program with --native-libraries beside.\n";
    if !has_worked {
        // SAFETY: the message has that size.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::abort();
        }
    }
}
