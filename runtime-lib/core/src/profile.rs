//! Collects and writes the profile of a program built with `--profile-generate`. No other closed program links this.
//!
//! Counts are updated without locks, so threads that race lose a few. That only blurs the profile.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::{CStr, c_int, c_void};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use cilc_abi::profile::{CountedFunction, Histogram, MAGIC, NamedTarget, ProfileRecord, Site, Tally, VERSION};
use cilc_abi::program::Table;

use crate::os::futex::{self, Deadline, Mutex};
use crate::os::{self, StartupCell};
use crate::program;

const DEFAULT_FILE: &[u8] = b"cilc.profile";

// SAFETY: it is set before the handlers that read it are registered.
static REQUEST: StartupCell<(&ProfileRecord, Vec<u8>)> = unsafe { StartupCell::new() };
static STARTED: AtomicBool = AtomicBool::new(false);
static IS_TERMINATING: AtomicU32 = AtomicU32::new(0);

/// What the run-time compiler has added. `None` once the profile has been written.
static ADDED: Mutex<Option<Added>> =
    Mutex::new(Some(Added { functions: Vec::new(), targets: Vec::new(), lines: Vec::new() }));

struct Added {
    functions: Vec<CountedFunction>,
    targets: Vec<NamedTarget>,
    lines: Vec<usize>,
}

/// # Safety
/// The record is the one that the compiler wrote.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_profile_start(record: &'static ProfileRecord) {
    if !STARTED.swap(true, Relaxed) {
        let path = os::environment_variable(c"CILC_PROFILE").filter(|path| !path.is_empty());
        // The program may have changed its directory by the time it exits.
        REQUEST.set((record, os::file::absolute(path.unwrap_or(DEFAULT_FILE))));
        // SAFETY: the handler may run at any time from now on.
        unsafe { libc::atexit(write_profile) };
        write_on_termination();
    }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_profile_is_started() -> bool {
    STARTED.load(Relaxed)
}

/// # Safety
/// All that the record points to lasts for good. The same holds for the next two functions.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_profile_add_function(function: CountedFunction) {
    if let Some(added) = &mut *ADDED.lock() {
        added.functions.push(function);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_profile_add_target(target: NamedTarget) {
    ADDED.lock().iter_mut().for_each(|added| added.targets.push(NamedTarget { ..target }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_profile_add_line(text: usize) {
    ADDED.lock().iter_mut().for_each(|added| added.lines.push(text));
}

/// A program that handles `SIGTERM` itself gets to its exit. One that declines to is sent the signal again, and gets here.
fn write_on_termination() {
    unsafe extern "C" fn note(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
        IS_TERMINATING.store(1, Release);
        futex::wake_one(&IS_TERMINATING);
    }
    extern "C" fn wait(_: *mut c_void) -> *mut c_void {
        while IS_TERMINATING.load(Acquire) == 0 {
            futex::wait(&IS_TERMINATING, 0, Deadline::NEVER);
        }
        write_profile();
        // SAFETY: these end the process as the signal would have.
        unsafe {
            libc::signal(libc::SIGTERM, libc::SIG_DFL);
            libc::kill(libc::getpid(), libc::SIGTERM);
        }
        core::ptr::null_mut()
    }
    let previous = os::handle_signal(libc::SIGTERM, note, libc::SA_RESTART, libc::SIGTERM);
    if previous.sa_sigaction != libc::SIG_DFL || !os::spawn(0, wait, core::ptr::null_mut()) {
        // SAFETY: it is the action that was there.
        unsafe { libc::sigaction(libc::SIGTERM, &previous, core::ptr::null_mut()) };
    }
}

/// A target that has no bin wears down the rarest one until it can take it over, so early targets cannot keep out
/// common ones, and no count is ever too high.
#[unsafe(no_mangle)]
extern "C" fn cilc_profile_note_target(histogram: &Histogram, code: usize) {
    let add = |counter: &AtomicU64, step| counter.store(counter.load(Relaxed).saturating_add_signed(step), Relaxed);
    add(&histogram.calls, 1);
    if let Some(bin) = histogram.bins.iter().find(|bin| bin.code.load(Relaxed) == code) {
        add(&bin.count, 1);
    } else if let Some(rarest) = histogram.bins.iter().min_by_key(|bin| bin.count.load(Relaxed)) {
        if rarest.count.load(Relaxed) > 1 {
            add(&rarest.count, -1);
        } else {
            rarest.code.store(code, Relaxed);
            rarest.count.store(1, Relaxed);
        }
    }
}

extern "C" fn write_profile() {
    let ((record, path), mut added) = (REQUEST.get(), ADDED.lock());
    let Some(added) = added.take() else { return };
    let header = format!("{MAGIC} {VERSION}\nprogram {:016x}\n", record.fingerprint);
    // SAFETY: by the contracts of `cilc_profile_start` and `cilc_profile_add_function`.
    let text = header.clone() + &unsafe { describe(record, &added) };
    let run = format!("{text}end {:016x}\n", xxhash_rust::xxh64::xxh64(text.as_bytes(), 0));
    let with_earlier_runs =
        |old: &[u8]| [if old.starts_with(header.as_bytes()) { old } else { &[] }, run.as_bytes()].concat();
    if let Err(cause) = os::file::update(path, with_earlier_runs) {
        // SAFETY: the C library's messages end with a zero byte.
        let cause = unsafe { CStr::from_ptr(libc::strerror(cause)) }.to_bytes();
        let remedy = b". Set CILC_PROFILE to a file that can be written.\n";
        os::report(&[b"cilc: cannot write the profile '", &path[..], b"': ", cause, remedy].concat());
    }
}

/// # Safety
/// The tables and texts are as the ABI says.
unsafe fn describe(record: &ProfileRecord, added: &Added) -> String {
    // SAFETY: for each of the blocks here, by the contract.
    let text_at = |address| String::from_utf8_lossy(unsafe { program::text(address) });
    let mut targets: Vec<&NamedTarget> = unsafe { entries(&record.targets) }.iter().chain(&added.targets).collect();
    targets.sort_unstable_by_key(|target| target.code);

    let mut text: String = added.lines.iter().map(|&line| format!("{}\n", text_at(line))).collect();
    for function in unsafe { entries::<CountedFunction>(&record.functions) }.iter().chain(&added.functions) {
        let entered @ 1.. = unsafe { &*(function.counters as *const AtomicU64) }.load(Relaxed) else { continue };
        text += &format!("{}\nentries {entered}\n", text_at(function.heading));
        for (offset, tally) in unsafe { Site::tallies(entries(&function.sites), function.counters) } {
            match tally {
                Tally::Branch(edges) if edges.iter().any(|edge| edge.load(Relaxed) != 0) => {
                    let counts: String = edges.iter().map(|edge| format!(" {}", edge.load(Relaxed))).collect();
                    text += &format!("branch {offset}{counts}\n");
                }
                Tally::Call(histogram) if histogram.calls.load(Relaxed) != 0 => {
                    text += &format!("call {offset} {}\n", histogram.calls.load(Relaxed));
                    for bin in &histogram.bins {
                        if let Ok(index) = targets.binary_search_by_key(&bin.code.load(Relaxed), |target| target.code) {
                            text += &format!("target {} {}\n", bin.count.load(Relaxed), text_at(targets[index].name));
                        }
                    }
                }
                _ => {}
            }
        }
    }
    text
}

/// # Safety
/// The table holds `T`s.
unsafe fn entries<T>(table: &Table) -> &[T] {
    // SAFETY: by the contract.
    if table.count == 0 { &[] } else { unsafe { core::slice::from_raw_parts(table.entries as *const T, table.count) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_target_displaces_those_that_came_first() {
        let histogram = Histogram::default();
        let early = (1..=20).flat_map(|code| [code; 3]);
        early.chain([99; 1000]).for_each(|code| cilc_profile_note_target(&histogram, code));

        let bin = histogram.bins.iter().find(|bin| bin.code.load(Relaxed) == 99).unwrap();
        assert!((997..=1000).contains(&bin.count.load(Relaxed)));
        assert_eq!(histogram.calls.load(Relaxed), 1060);
    }
}
