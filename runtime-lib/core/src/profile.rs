//! Collects and writes the profile of a program built with `--profile-generate`. No other program links this.
//!
//! Counts are updated without locks, so threads that race lose a few. That only blurs the profile.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use cilc_abi::profile::{CountedFunction, Histogram, MAGIC, NamedTarget, ProfileRecord, VERSION};
use cilc_abi::program::Table;

use crate::os::{self, StartupCell};
use crate::program;

const DEFAULT_FILE: &[u8] = b"cilc.profile";

// SAFETY: it is set before the exit handler that reads it is registered.
static REQUEST: StartupCell<(&ProfileRecord, Vec<u8>)> = unsafe { StartupCell::new() };

/// # Safety
/// The record is the one that the compiler wrote.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_profile_start(record: &'static ProfileRecord) {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !STARTED.swap(true, Relaxed) {
        let path = os::environment_variable(c"CILC_PROFILE").filter(|path| !path.is_empty());
        // The program may have changed its directory by the time it exits.
        REQUEST.set((record, os::file::absolute(path.unwrap_or(DEFAULT_FILE))));
        // SAFETY: the handler may run at any time from now on.
        unsafe { libc::atexit(write_profile) };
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
    let (record, path) = REQUEST.get();
    // SAFETY: by the contract of `cilc_profile_start`.
    let text = unsafe { describe(record) };
    if let Err(cause) = os::file::replace(path, text.as_bytes()) {
        // SAFETY: the C library's messages end with a zero byte.
        let cause = unsafe { CStr::from_ptr(libc::strerror(cause)) }.to_bytes();
        let remedy = b". Set CILC_PROFILE to a file that can be written.\n";
        os::report(&[b"cilc: cannot write the profile '", &path[..], b"': ", cause, remedy].concat());
    }
}

/// # Safety
/// The record's tables and texts are as the ABI says.
unsafe fn describe(record: &ProfileRecord) -> String {
    // SAFETY: for each of the blocks here, by the contract.
    let name = |address| String::from_utf8_lossy(unsafe { program::text(address) });
    let mut targets: Vec<&NamedTarget> = unsafe { entries(&record.targets) }.iter().collect();
    targets.sort_unstable_by_key(|target| target.code);

    let mut text = format!("{MAGIC} {VERSION}\nprogram {:016x}\n", record.fingerprint);
    for function in unsafe { entries::<CountedFunction>(&record.functions) } {
        let (counters, histograms): (&[AtomicU64], &[Histogram]) =
            unsafe { (entries(&function.counters), entries(&function.histograms)) };
        if counters[0].load(Relaxed) == 0 {
            continue;
        }
        text += &format!("function {:016x} {}\ncounts", function.shape, name(function.name));
        text.extend(counters.iter().map(|counter| format!(" {}", counter.load(Relaxed))));
        text.push('\n');
        for histogram in histograms {
            text += &format!("call {}\n", histogram.calls.load(Relaxed));
            for bin in &histogram.bins {
                if let Ok(index) = targets.binary_search_by_key(&bin.code.load(Relaxed), |target| target.code) {
                    text += &format!("target {} {}\n", bin.count.load(Relaxed), name(targets[index].name));
                }
            }
        }
    }
    let checksum = xxhash_rust::xxh64::xxh64(text.as_bytes(), 0);
    text + &format!("end {checksum:016x}\n")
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
