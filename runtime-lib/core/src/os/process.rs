//! The process as a whole: its set-up, its environment, and the libraries that it carries.

use alloc::boxed::Box;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ops::Range;
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use cilc_abi::program::EmbeddedLibrary;

use super::limits;
use super::loader::Image;
use crate::inflate::inflate;

/// Set in the handle of a library that our own loader has mapped.
const OWN_HANDLE: usize = 1;

/// Does what the framework expects its host to have done.
pub fn prepare() {
    let mut files = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `files` is writable, and the rest takes plain values.
    unsafe {
        // Writing to a closed pipe or socket must be an error, not the end of the process.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut files) == 0 && files.rlim_cur < files.rlim_max {
            files.rlim_cur = files.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &files);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_environment() -> *const *const c_char {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: the C library has set it.
    unsafe { environ }
}

/// The name that the kernel was given for the executable, which it put at the very top of the first stack.
fn name_at_start() -> *const c_char {
    // SAFETY: it takes any number.
    unsafe { libc::getauxval(libc::AT_EXECFN) as _ }
}

/// Bounds the first thread's stack, if that is the caller. The C library would need `/proc` for it.
pub fn first_stack() -> Option<Range<usize>> {
    let top = name_at_start() as usize & !(align_of::<usize>() - 1);
    let stack = top.saturating_sub(limits::resource_limit(libc::RLIMIT_STACK).min(1 << 32))..top;
    stack.contains(&(&raw const top as usize)).then_some(stack)
}

/// The executable's path, or null. Without `/proc` it is worked out from the working directory, and so remembered.
#[unsafe(no_mangle)]
extern "C" fn cilc_executable_path() -> *const c_char {
    static PATH: AtomicPtr<c_char> = AtomicPtr::new(null_mut());
    const SIZE: usize = libc::PATH_MAX as usize;
    if PATH.load(Acquire).is_null() {
        // SAFETY: the buffer is zeroed, and has room for any path and a zero byte. A race only wastes one.
        unsafe {
            let path = libc::calloc(1, SIZE + 1).cast::<c_char>();
            if !path.is_null()
                && (libc::readlink(c"/proc/self/exe".as_ptr(), path, SIZE) > 0
                    || !libc::realpath(name_at_start(), path).is_null())
            {
                PATH.store(path, Release);
            } else {
                libc::free(path.cast());
            }
        }
    }
    PATH.load(Acquire)
}

/// Loads a library from memory, and gives a handle for [`cilc_find_symbol`], or null.
///
/// # Safety
/// The record is one of the program's.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_open_embedded(library: &EmbeddedLibrary) -> *mut c_void {
    // SAFETY: the record names its text, and the bytes of a library of the framework.
    unsafe {
        let packed = core::slice::from_raw_parts(library.bytes as _, library.size);
        let mut contents = alloc::vec![0; library.file_size as usize];
        if library.is_deflated != 0 {
            inflate(&mut Box::default(), packed, &mut contents);
        } else if lz4_flex::decompress_into(packed, &mut contents).is_err() {
            return null_mut();
        }
        let handle = open_through_proc(library.name as _, &contents);
        if !handle.is_null() {
            return handle;
        }
        // The program cannot have changed its directory yet, since that takes a library.
        cilc_executable_path();
        Image::load(&contents).map_or(0, |image| core::ptr::from_ref(image) as usize | OWN_HANDLE) as _
    }
}

/// As `dlsym`, for the handles of [`cilc_open_embedded`] too.
///
/// # Safety
/// The handle is valid, and the name ends with a zero byte.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_find_symbol(handle: usize, name: *const c_char) -> *mut c_void {
    // SAFETY: by the contract.
    unsafe {
        if handle & OWN_HANDLE == 0 || handle == libc::RTLD_NEXT as usize {
            libc::dlsym(handle as _, name)
        } else {
            (*((handle - OWN_HANDLE) as *const Image)).find(CStr::from_ptr(name))
        }
    }
}

/// The system's loader comes first, since debuggers and profilers know only what that has loaded.
unsafe fn open_through_proc(name: *const c_char, contents: &[u8]) -> *mut c_void {
    let (mut process, mut path) = ([0; 16], [0; 48]);
    // SAFETY: the caller passes a text, and neither buffer is overrun.
    unsafe {
        // A debugger opens the library by the same path, and would hang reading its own `/proc/self/fd`.
        if libc::readlink(c"/proc/self".as_ptr(), process.as_mut_ptr(), process.len() - 1) <= 0 {
            return null_mut();
        }
        let Some(file) = memory_file(name, contents) else { return null_mut() };
        libc::snprintf(path.as_mut_ptr(), path.len(), c"/proc/%s/fd/%d".as_ptr(), process.as_ptr(), file);
        // The file stays open. Otherwise the next library would get its path, and be taken for this one.
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        if handle.is_null() {
            libc::close(file);
        }
        handle
    }
}

/// Moves a new descriptor out of the place of a closed standard stream, where it would get the program's output.
pub(super) fn above_standard_streams(file: c_int) -> c_int {
    if !(0..=libc::STDERR_FILENO).contains(&file) {
        return file;
    }
    // SAFETY: the caller gives the descriptor up.
    unsafe {
        let moved = libc::fcntl(file, libc::F_DUPFD_CLOEXEC, libc::STDERR_FILENO + 1);
        libc::close(file);
        moved
    }
}

unsafe fn memory_file(name: *const c_char, contents: &[u8]) -> Option<c_int> {
    // SAFETY: the caller passes a text.
    unsafe {
        let file = above_standard_streams(libc::memfd_create(name, libc::MFD_CLOEXEC));
        let mut rest = contents;
        while !rest.is_empty() {
            let count @ 1.. = libc::write(file, rest.as_ptr().cast(), rest.len()) else {
                libc::close(file);
                return None;
            };
            rest = &rest[count as usize..];
        }
        Some(file)
    }
}
