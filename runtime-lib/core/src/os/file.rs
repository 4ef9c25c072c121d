//! Writes whole files. Paths are bytes with no zero among them, and errors are `errno` values.

use alloc::format;
use alloc::vec::Vec;
use core::ffi::{CStr, c_int};

/// The path, joined to the current directory if it is relative and that has a name.
pub fn absolute(path: &[u8]) -> Vec<u8> {
    let mut buffer = alloc::vec![0u8; libc::PATH_MAX as usize];
    // SAFETY: the buffer is as long as is claimed.
    let found = !unsafe { libc::getcwd(buffer.as_mut_ptr().cast(), buffer.len()) }.is_null();
    match CStr::from_bytes_until_nul(&buffer) {
        Ok(directory) if found && !path.starts_with(b"/") => [directory.to_bytes(), b"/", path].concat(),
        _ => path.to_vec(),
    }
}

/// Replaces a file by what `change` makes of its contents. Other processes that do the same wait their turn.
pub fn update(path: &[u8], change: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<(), c_int> {
    let folder = path.iter().rposition(|&byte| byte == b'/').map_or(&b"."[..], |last| &path[..=last]);
    let open = |path: &[u8]| {
        // SAFETY: the path ends with a zero byte.
        unsafe {
            libc::open([path, b"\0"].concat().as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC | libc::O_NONBLOCK)
        }
    };
    let mut old = Vec::new();
    // SAFETY: the buffer is as long as is claimed, and the descriptors are ours. A bad one only makes a call fail.
    unsafe {
        // The file itself cannot hold the lock, since it is about to be another.
        let (folder, mut status) = (open(folder), core::mem::zeroed::<libc::stat>());
        libc::flock(folder, libc::LOCK_EX);
        let is_regular = libc::stat([path, b"\0"].concat().as_ptr().cast(), &mut status) == 0
            && status.st_mode & libc::S_IFMT == libc::S_IFREG;
        if is_regular {
            let file = open(path);
            old.resize(status.st_size as usize, 0);
            let count = libc::read(file, old.as_mut_ptr().cast(), old.len());
            old.truncate(if count as usize == old.len() { old.len() } else { 0 });
            libc::close(file);
        }
        let outcome = replace(path, &change(&old));
        libc::close(folder);
        outcome
    }
}

/// Gives a file new contents, all at once or not at all. A link, pipe or device is written through instead.
fn replace(path: &[u8], contents: &[u8]) -> Result<(), c_int> {
    let target = [path, b"\0"].concat();
    // SAFETY: both paths end with a zero byte, and all zeroes is a valid `stat`.
    unsafe {
        let mut status: libc::stat = core::mem::zeroed();
        if libc::lstat(target.as_ptr().cast(), &mut status) == 0 && status.st_mode & libc::S_IFMT != libc::S_IFREG {
            return write(&target, libc::O_TRUNC, contents);
        }
        let temporary = [path, format!(".{}-{}.tmp\0", libc::getpid(), super::now()).as_bytes()].concat();
        write(&temporary, libc::O_EXCL, contents)
            .and_then(|()| checked(libc::rename(temporary.as_ptr().cast(), target.as_ptr().cast()) as isize).map(drop))
            .inspect_err(|_| _ = libc::unlink(temporary.as_ptr().cast()))
    }
}

/// # Safety
/// `path` ends with a zero byte.
unsafe fn write(path: &[u8], flags: c_int, mut contents: &[u8]) -> Result<(), c_int> {
    let flags = flags | libc::O_WRONLY | libc::O_CREAT | libc::O_CLOEXEC;
    // SAFETY: by the contract; the contents are readable, and the file is ours to close.
    unsafe {
        let file = checked(libc::open(path.as_ptr().cast(), flags, 0o666) as isize)? as c_int;
        let mut outcome = Ok(());
        while outcome.is_ok() && !contents.is_empty() {
            match checked(libc::write(file, contents.as_ptr().cast(), contents.len())) {
                Ok(count) => contents = &contents[count..],
                Err(libc::EINTR) => {}
                Err(cause) => outcome = Err(cause),
            }
        }
        outcome.and(checked(libc::close(file) as isize).map(drop))
    }
}

fn checked(result: isize) -> Result<usize, c_int> {
    // SAFETY: every thread has an `errno`.
    usize::try_from(result).map_err(|_| unsafe { *libc::__errno_location() })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_file_is_replaced_and_a_link_is_kept() {
        let directory = tempfile::tempdir().unwrap();
        let [file, link, lost] = ["file", "link", "missing/file"].map(|name| directory.path().join(name));
        fs::write(&file, "a longer text").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        for (path, text) in [(&file, "second"), (&link, "third")] {
            assert_eq!(replace(path.as_os_str().as_bytes(), text.as_bytes()), Ok(()));
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
        }
        assert!(link.is_symlink());
        assert_eq!(replace(lost.as_os_str().as_bytes(), b""), Err(libc::ENOENT));
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    }
}
