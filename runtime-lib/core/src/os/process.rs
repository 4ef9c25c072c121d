//! The process as a whole: its set-up, its environment, and the libraries that it carries.

use core::ffi::{c_char, c_int, c_void};

use cilc_abi::program::EmbeddedLibrary;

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

/// Loads a library from memory. Gives null where the system forbids that, or has no `/proc`.
///
/// # Safety
/// The record is one of the program's.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_open_embedded(library: &EmbeddedLibrary) -> *mut c_void {
    let mut path = [0; 48];
    // SAFETY: the record names its text and bytes, and the path's buffer is not overrun.
    unsafe {
        let contents =
            lz4_flex::decompress_size_prepended(core::slice::from_raw_parts(library.bytes as _, library.size));
        let Some(file) = contents.ok().and_then(|contents| memory_file(library.name as _, &contents)) else {
            return core::ptr::null_mut();
        };
        // A debugger opens the library by the same path, and would hang reading its own `/proc/self/fd`.
        let mut process = [0; 16];
        libc::readlink(c"/proc/self".as_ptr(), process.as_mut_ptr(), process.len() - 1);
        libc::snprintf(path.as_mut_ptr(), path.len(), c"/proc/%s/fd/%d".as_ptr(), process.as_ptr(), file);
        // The file stays open. Otherwise the next library would get its path, and be taken for this one.
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        if handle.is_null() {
            libc::close(file);
        }
        handle
    }
}

unsafe fn memory_file(name: *const c_char, contents: &[u8]) -> Option<c_int> {
    // SAFETY: the caller passes a text.
    unsafe {
        let mut file = libc::memfd_create(name, libc::MFD_CLOEXEC);
        // In the place of a closed standard stream, it would get the program's output.
        if (0..=libc::STDERR_FILENO).contains(&file) {
            let low = file;
            file = libc::fcntl(low, libc::F_DUPFD_CLOEXEC, libc::STDERR_FILENO + 1);
            libc::close(low);
        }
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
