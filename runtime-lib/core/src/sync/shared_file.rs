//! The files through which processes share a named object, by the protocol of `dotnet`, so that its processes can too.
//!
//! An object is the file `/tmp/.dotnet[-uidN]/shm/{global,sessionN}/NAME`, mapped by all who use it. Each of them holds
//! a shared `flock` on it, so a file that can be locked exclusively is a leftover. Files are made, judged and deleted
//! only under an exclusive `flock` of the `shm` directory.

use alloc::ffi::CString;
use alloc::format;
use alloc::string::String;
use core::ffi::{CStr, c_int};
use core::mem::MaybeUninit;

use crate::os::memory::{self, PAGE_SIZE};

/// The Windows error codes that the framework turns into exceptions.
pub mod code {
    pub const NOT_FOUND: i32 = 2;
    pub const WRONG_KIND: i32 = 6;
    pub const EMPTY_NAME: i32 = 87;
    pub const OPEN_FAILED: i32 = 110;
    pub const INVALID_NAME: i32 = 123;
    pub const NAME_TOO_LONG: i32 = 206;
}

const MAX_NAME: usize = 255;

pub struct Error {
    pub code: i32,
    pub details: String,
}

pub type Result<T> = core::result::Result<T, Error>;

impl From<i32> for Error {
    fn from(code: i32) -> Error {
        Error { code, details: String::new() }
    }
}

impl Error {
    fn about(path: &CStr, problem: &str) -> Error {
        Error { code: code::OPEN_FAILED, details: format!("\"{}\" {problem};", path.to_str().unwrap_or_default()) }
    }

    fn of_call(call: &str, path: &CStr) -> Error {
        Error::about(path, &format!("in {call}(), with errno == {}", errno()))
    }
}

fn errno() -> c_int {
    // SAFETY: every thread has one.
    unsafe { *libc::__errno_location() }
}

/// Where an object's file is.
#[derive(PartialEq, Eq)]
pub struct Location {
    /// The runtime's directory, `shm` in it, and the scope's in that.
    directories: [CString; 3],
    file: CString,
    /// The only user who may have access, if it is not everyone.
    user: Option<libc::uid_t>,
}

impl Location {
    pub fn of(name: &str, current_user_only: bool) -> Result<Location> {
        // SAFETY: these only read the process's own identity.
        let (user, session) = unsafe { (current_user_only.then(|| libc::geteuid()), libc::getsid(0)) };
        let (scope, name) = match name.strip_prefix("Global\\") {
            Some(rest) => ("global".into(), rest),
            None => (format!("session{session}"), name.strip_prefix("Local\\").unwrap_or(name)),
        };
        match name.len() {
            0 => return Err(code::EMPTY_NAME.into()),
            1..=MAX_NAME if name.contains(['/', '\\']) => return Err(code::INVALID_NAME.into()),
            1..=MAX_NAME => {}
            _ => return Err(code::NAME_TOO_LONG.into()),
        }
        let root = user.map_or("/tmp/.dotnet".into(), |user| format!("/tmp/.dotnet-uid{user}"));
        let path = |rest: &str| CString::new(format!("{root}{rest}")).map_err(|_| Error::from(code::INVALID_NAME));
        let directories = [path("")?, path("/shm")?, path(&format!("/shm/{scope}"))?];
        Ok(Location { directories, file: path(&format!("/shm/{scope}/{name}"))?, user })
    }

    fn mode(&self, for_everyone: libc::mode_t) -> libc::mode_t {
        if self.user.is_some() { for_everyone & 0o700 } else { for_everyone }
    }

    /// Holds off other processes until the result is dropped.
    fn lock(&self) -> Result<Descriptor> {
        self.ensure_directory(&self.directories[0])?;
        let directory = self.ensure_directory(&self.directories[1])?;
        if directory.lock(libc::LOCK_EX) { Ok(directory) } else { Err(Error::of_call("flock", &self.directories[1])) }
    }

    fn ensure_directory(&self, path: &CStr) -> Result<Descriptor> {
        let mode = self.mode(0o777);
        let open = || Descriptor::open(path, libc::O_RDONLY | libc::O_DIRECTORY, 0);
        let directory = open().or_else(|| {
            make_directory(path, mode);
            open()
        });
        let directory = directory.ok_or_else(|| Error::of_call("open", path))?;
        let status = self.status_if_trusted(&directory, path)?;
        // Another user's directory cannot be mended, and serves if this one has access to it.
        if status.st_mode & 0o777 != mode && !directory.set_mode(mode) && self.user.is_some() {
            return Err(Error::of_call("fchmod", path));
        }
        Ok(directory)
    }

    fn status_if_trusted(&self, descriptor: &Descriptor, path: &CStr) -> Result<libc::stat> {
        let status = descriptor.status().ok_or_else(|| Error::of_call("fstat", path))?;
        match self.user {
            Some(user) if status.st_uid != user => Err(Error::about(path, "belongs to another user")),
            _ => Ok(status),
        }
    }

    fn delete(&self) {
        // SAFETY: the paths end with a zero byte. The directory stays if it holds anything else.
        unsafe {
            libc::unlink(self.file.as_ptr());
            libc::rmdir(self.directories[2].as_ptr());
        }
    }
}

/// The directory gets its name last, so that no process sees it with the permissions that the umask left.
fn make_directory(path: &CStr, mode: libc::mode_t) {
    let mut template = [path.to_bytes(), b".XXXXXX\0"].concat();
    // SAFETY: both paths end with a zero byte, and `mkdtemp` only replaces the last six characters.
    unsafe {
        let temporary = libc::mkdtemp(template.as_mut_ptr().cast());
        let rename = || {
            let here = libc::AT_FDCWD;
            // Replacing an empty directory would leave another process with a lock on the old one.
            libc::syscall(libc::SYS_renameat2, here, temporary, here, path.as_ptr(), libc::RENAME_NOREPLACE) == 0
                || (errno() != libc::EEXIST && libc::rename(temporary, path.as_ptr()) == 0)
        };
        if !temporary.is_null() && (libc::chmod(temporary, mode) != 0 || !rename()) {
            libc::rmdir(temporary);
        }
    }
}

/// One page of memory that other processes have mapped too.
pub struct SharedFile {
    pub location: Location,
    pub address: usize,
    descriptor: Descriptor,
}

impl SharedFile {
    /// Also says whether the file is new. In that case `initialize` has been given its zeroes, before any other process
    /// could see them. An existing file must start with `header`, and hold at least `size` bytes.
    pub fn open(
        location: Location,
        header: &[u8],
        size: usize,
        initialize: Option<&dyn Fn(usize)>,
    ) -> Result<(SharedFile, bool)> {
        let (_lock, path, mode) = (location.lock()?, &location.file, location.mode(0o666));
        if initialize.is_some() {
            location.ensure_directory(&location.directories[2])?;
        }
        let descriptor = match Descriptor::open(path, libc::O_RDWR, 0) {
            Some(existing) => existing,
            None if errno() != libc::ENOENT => return Err(Error::of_call("open", path)),
            None if initialize.is_none() => return Err(code::NOT_FOUND.into()),
            None => Descriptor::open(path, libc::O_RDWR | libc::O_CREAT | libc::O_EXCL, mode)
                .filter(|new| new.set_mode(mode))
                .ok_or_else(|| Error::of_call("open", path))?,
        };
        let status = location.status_if_trusted(&descriptor, path)?;
        if location.user.is_some() && status.st_mode & 0o777 != mode {
            return Err(Error::about(path, "has the wrong permissions"));
        }
        let is_new = descriptor.lock(libc::LOCK_EX | libc::LOCK_NB);
        if is_new && initialize.is_none() {
            location.delete();
            return Err(code::NOT_FOUND.into());
        } else if !is_new && (status.st_size as usize) < size {
            return Err(code::WRONG_KIND.into());
        } else if is_new && !(descriptor.resize(0) && descriptor.resize(PAGE_SIZE)) {
            return Err(Error::of_call("ftruncate", path));
        } else if !descriptor.lock(libc::LOCK_SH | libc::LOCK_NB) {
            return Err(Error::of_call("flock", path));
        }
        let address = descriptor.map().ok_or_else(|| Error::of_call("mmap", path))?;
        let file = SharedFile { location, address, descriptor };
        // SAFETY: the page is mapped. Its header is written only by its maker, under the lock that is held here.
        let start = unsafe { core::slice::from_raw_parts_mut(address as *mut u8, header.len()) };
        match initialize.filter(|_| is_new) {
            Some(initialize) => {
                start.copy_from_slice(header);
                initialize(address);
            }
            None if start != header => return Err(code::WRONG_KIND.into()),
            None => {}
        }
        Ok((file, is_new))
    }

    /// Stops counting as a user, and deletes the file if no other process is one. The memory stays mapped.
    pub fn leave(&self) {
        if let Ok(_lock) = self.location.lock() {
            if self.descriptor.lock(libc::LOCK_EX | libc::LOCK_NB) {
                self.location.delete();
            }
            self.descriptor.lock(libc::LOCK_UN);
        }
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { memory::unmap(self.address..self.address + PAGE_SIZE) };
    }
}

/// An open file or directory. A call that fails leaves the reason in `errno`.
struct Descriptor(c_int);

impl Descriptor {
    /// Anyone can write to these directories, so a link in them is not followed.
    fn open(path: &CStr, flags: c_int, mode: libc::mode_t) -> Option<Descriptor> {
        let follow = if flags & libc::O_DIRECTORY == 0 { libc::O_NOFOLLOW } else { 0 };
        // SAFETY: the path ends with a zero byte.
        let number = retried(|| unsafe { libc::open(path.as_ptr(), flags | follow | libc::O_CLOEXEC, mode) });
        (number >= 0).then(|| Descriptor(number))
    }

    fn lock(&self, operation: c_int) -> bool {
        // SAFETY: the descriptor is open.
        retried(|| unsafe { libc::flock(self.0, operation) }) == 0
    }

    fn set_mode(&self, mode: libc::mode_t) -> bool {
        // SAFETY: the descriptor is open.
        retried(|| unsafe { libc::fchmod(self.0, mode) }) == 0
    }

    fn resize(&self, size: usize) -> bool {
        // SAFETY: the descriptor is open.
        retried(|| unsafe { libc::ftruncate(self.0, size as libc::off_t) }) == 0
    }

    fn status(&self) -> Option<libc::stat> {
        let mut status = MaybeUninit::uninit();
        // SAFETY: a call that succeeds has filled it in. Older C libraries have no symbol for this one.
        unsafe { (libc::syscall(libc::SYS_fstat, self.0, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
    }

    fn map(&self) -> Option<usize> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks addresses that are not in use.
        let address = unsafe { libc::mmap(core::ptr::null_mut(), PAGE_SIZE, protection, libc::MAP_SHARED, self.0, 0) };
        (address != libc::MAP_FAILED).then_some(address as usize)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // A child that is between `fork` and `exec` has a copy, which would keep the lock.
        self.lock(libc::LOCK_UN);
        // SAFETY: the descriptor is this value's own.
        unsafe { libc::close(self.0) };
    }
}

fn retried(mut call: impl FnMut() -> c_int) -> c_int {
    loop {
        match call() {
            -1 if errno() == libc::EINTR => {}
            result => return result,
        }
    }
}
