//! The Unix sockets of .NET's diagnostics protocol. `corelib/Tracing` speaks the protocol itself.
//!
//! A failure gives -1 or false. Whatever may block lets collections go on meanwhile.

use alloc::vec::Vec;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::process::above_standard_streams;
use super::{StartupCell, environment_variable, lines, parse_number};
use crate::thread::blocking;

/// How long a client may take over each part of its request.
const REQUEST_TIMEOUT: libc::timeval = libc::timeval { tv_sec: 30, tv_usec: 0 };

// SAFETY: it is read only while `OWNER` is set.
static ADDRESS: StartupCell<libc::sockaddr_un> = unsafe { StartupCell::new() };
/// The process that has yet to delete the socket. A child of `fork` is not it.
static OWNER: AtomicI32 = AtomicI32::new(0);

/// Opens the socket that tools look for, `$TMPDIR/dotnet-diagnostic-PID-KEY-socket`. Call it once.
#[unsafe(no_mangle)]
extern "C" fn cilc_port_listen() -> c_int {
    const BACKLOG: c_int = 255;
    // SAFETY: the address is whole, and the descriptor is ours.
    unsafe {
        let process = libc::getpid();
        let directory = environment_variable(c"TMPDIR").filter(|path| !path.is_empty()).unwrap_or(b"/tmp");
        let name = alloc::format!("/dotnet-diagnostic-{process}-{}-socket", start_time());
        let path: Vec<u8> = [directory.strip_suffix(b"/").unwrap_or(directory), name.as_bytes()].concat();
        let Some(address) = address_of(&path) else { return -1 };
        let socket = new_socket();
        // The file takes its mode from the socket, so there is no moment at which others could open it.
        if libc::fchmod(socket, libc::S_IRUSR | libc::S_IWUSR) != 0
            || libc::bind(socket, (&raw const address).cast(), size_of_val(&address) as _) != 0
        {
            return failed(socket);
        }
        ADDRESS.set(address);
        OWNER.store(process, Release);
        delete_at_end(process);
        if libc::listen(socket, BACKLOG) == 0 { socket } else { failed(socket) }
    }
}

/// In ticks since boot, which tells a process from an earlier one with its id. Without `/proc` the present serves.
fn start_time() -> u64 {
    const FIELDS_AFTER_NAME: usize = 20;
    let recorded = lines::find_map(&[b"/proc/self/stat"], |line| {
        let after_name = line.rsplit(|&byte| byte == b')').next()?;
        parse_number(after_name.split(|&byte| byte == b' ').nth(FIELDS_AFTER_NAME)?, 10)
    });
    recorded.map_or_else(|| super::now() / 10_000_000, |ticks| ticks as u64)
}

fn delete_at_end(process: libc::pid_t) {
    /// The framework passes one of these signals on to here if no handler of the program's has cancelled it.
    unsafe extern "C" fn on_signal(signal: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
        delete();
        // SAFETY: both may be called in a handler.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    super::before_abort(delete);
    // SAFETY: all zeroes is a valid `sigaction`, which the call fills in.
    unsafe {
        libc::atexit(delete);
        // The first process of a container is not ended by a signal that it does not handle.
        for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].into_iter().filter(|_| process != 1) {
            let mut action: libc::sigaction = core::mem::zeroed();
            if libc::sigaction(signal, core::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_DFL {
                super::handle_signal(signal, on_signal, libc::SA_RESTART, signal);
            }
        }
    }
}

extern "C" fn delete() {
    // SAFETY: both may be called in a signal handler, and the path ends with a zero byte.
    unsafe {
        if OWNER.compare_exchange(libc::getpid(), 0, AcqRel, Acquire).is_ok() {
            libc::unlink(ADDRESS.get().sun_path.as_ptr());
        }
    }
}

/// Waits for a client. Fails only if the listener has been closed.
#[unsafe(no_mangle)]
extern "C" fn cilc_port_accept(listener: c_int) -> c_int {
    blocking(|| {
        loop {
            // SAFETY: the client's address is not asked for.
            let socket =
                unsafe { libc::accept4(listener, core::ptr::null_mut(), core::ptr::null_mut(), libc::SOCK_CLOEXEC) };
            match errno() {
                _ if socket >= 0 => break with_timeout(above_standard_streams(socket)),
                libc::EBADF | libc::EINVAL | libc::ENOTSOCK => break -1,
                // The process may be out of descriptors for a while.
                // SAFETY: it takes any number.
                _ => unsafe { libc::usleep(50_000) },
            };
        }
    })
}

/// # Safety
/// The path ends with a zero byte.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_port_connect(path: *const c_char) -> c_int {
    // SAFETY: by the contract.
    let Some(address) = address_of(unsafe { CStr::from_ptr(path) }.to_bytes()) else { return -1 };
    let socket = new_socket();
    // SAFETY: the address is whole.
    let result = blocking(|| unsafe { libc::connect(socket, (&raw const address).cast(), size_of_val(&address) as _) });
    if result == 0 { with_timeout(socket) } else { failed(socket) }
}

/// # Safety
/// The bytes can be read.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_port_send(socket: c_int, bytes: *const u8, size: usize) -> bool {
    // SAFETY: by the contract.
    transfer(size, |done| unsafe { libc::send(socket, bytes.add(done).cast(), size - done, libc::MSG_NOSIGNAL) })
}

/// Fills the whole buffer.
///
/// # Safety
/// The bytes can be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_port_receive(socket: c_int, bytes: *mut u8, size: usize) -> bool {
    // SAFETY: by the contract.
    transfer(size, |done| unsafe { libc::recv(socket, bytes.add(done).cast(), size - done, 0) })
}

/// Says whether the other end has hung up, or has sent something if that counts. It may give up early.
#[unsafe(no_mangle)]
extern "C" fn cilc_port_wait(socket: c_int, or_input: bool, milliseconds: c_int) -> bool {
    let mut watched = libc::pollfd { fd: socket, events: if or_input { libc::POLLIN } else { 0 }, revents: 0 };
    // SAFETY: there is one record.
    blocking(|| unsafe { libc::poll(&mut watched, 1, milliseconds) > 0 })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_port_close(socket: c_int) {
    // SAFETY: the caller gives the descriptor up.
    unsafe { libc::close(socket) };
}

fn transfer(size: usize, mut step: impl FnMut(usize) -> isize) -> bool {
    blocking(|| {
        let mut done = 0;
        while done < size {
            match step(done) {
                count @ 1.. => done += count as usize,
                -1 if errno() == libc::EINTR => {}
                _ => return false,
            }
        }
        true
    })
}

/// `None` if the path is too long.
fn address_of(path: &[u8]) -> Option<libc::sockaddr_un> {
    let mut address = libc::sockaddr_un { sun_family: libc::AF_UNIX as _, sun_path: [0; _] };
    let (_terminator, room) = address.sun_path.split_last_mut()?;
    room.get_mut(..path.len())?.iter_mut().zip(path).for_each(|(place, &byte)| *place = byte as c_char);
    Some(address)
}

fn new_socket() -> c_int {
    // SAFETY: it takes plain values.
    above_standard_streams(unsafe { libc::socket(libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_CLOEXEC, 0) })
}

fn with_timeout(socket: c_int) -> c_int {
    let (timeout, size) = (core::ptr::from_ref(&REQUEST_TIMEOUT), size_of::<libc::timeval>());
    // SAFETY: the option takes a `timeval`.
    unsafe { libc::setsockopt(socket, libc::SOL_SOCKET, libc::SO_RCVTIMEO, timeout.cast(), size as _) };
    socket
}

fn failed(socket: c_int) -> c_int {
    cilc_port_close(socket);
    -1
}

fn errno() -> c_int {
    // SAFETY: every thread has one.
    unsafe { *libc::__errno_location() }
}
