//! Turns a crash of the compiler into error CILC1901.
//!
//! LLVM fails by a fault, by overflowing its stack, by `abort` or by `exit`, and none of those can be unwound. So each
//! thread writes its report before it calls LLVM, and the handlers only print that and end the process. Outputs are
//! written after all units are done, and then in one step, so a crash leaves none half-written.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};

use crate::diagnostics::Error;

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];

/// Enough for most units, and few enough to read when the whole program is one.
const MAX_METHODS_NAMED: usize = 200;

/// Stands in a report for the cause, which is not known until the crash.
const CAUSE: &str = "<cause>";

/// A rendered error, in the parts before and after its cause.
struct Report(String, String);

thread_local! {
    /// Null, or the report of the [`guard`] that the thread is inside. It has no destructor, so a handler may read it.
    static CURRENT: Cell<*const Report> = const { Cell::new(std::ptr::null()) };
}

/// For a crash outside LLVM.
static GENERAL: OnceLock<Report> = OnceLock::new();

/// Call it once the form of messages is known.
pub fn install_handlers() {
    GENERAL.get_or_init(|| Report::of(Error::internal(format!("the compiler crashed ({CAUSE})"))));
    for (signal, _) in SIGNALS {
        // SAFETY: all zeroes is a valid `sigaction`, and the handler calls only what is async-signal-safe. The standard
        // library gives every thread an alternate stack, on which the handler survives an overflow.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Runs LLVM on `subject`, which holds these methods. They are named whether it crashes, panics or returns an error.
pub fn guard<T>(
    subject: &str,
    methods: &[&str],
    work: impl FnOnce() -> Result<T, cilc_llvm::Error>,
) -> Result<T, Error> {
    // The latest exit handler runs first, and this one must come before the destructors of LLVM's globals.
    static WATCH_EXIT: Once = Once::new();
    // SAFETY: the handler is a plain function, which may run at any time.
    WATCH_EXIT.call_once(|| _ = unsafe { libc::atexit(on_exit) });

    let failure = |problem: &str| Error::internal(format!("{problem} in {subject}{}", list(methods)));
    let report = Report::of(failure(&format!("LLVM crashed ({CAUSE})")));
    CURRENT.set(&report);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    CURRENT.set(std::ptr::null());
    let result = outcome.map_err(|_| failure("the compiler stopped, for the reason above,"))?;
    result.map_err(|cause| failure(&format!("{cause},")))
}

fn list(methods: &[&str]) -> String {
    let (named, others) = methods.split_at(methods.len().min(MAX_METHODS_NAMED));
    let heading = (!named.is_empty()).then(|| ", which holds these methods:".to_owned());
    let rest = (!others.is_empty()).then(|| format!("\n    and {} more", others.len()));
    heading.into_iter().chain(named.iter().map(|name| format!("\n    {name}"))).chain(rest).collect()
}

impl Report {
    fn of(error: Error) -> Self {
        let text = error.into_message().rendered();
        let (before, after) = text.split_once(CAUSE).expect("the error has a place for its cause");
        Self(before.to_owned(), format!("{after}\n"))
    }

    fn print_and_exit(&self, cause: &str) -> ! {
        static IS_PRINTING: AtomicBool = AtomicBool::new(false);
        // SAFETY: these calls are async-signal-safe, and each slice is readable.
        unsafe {
            // Of threads that crash together, the first speaks and ends them all.
            while IS_PRINTING.swap(true, Ordering::Relaxed) {
                libc::pause();
            }
            for mut bytes in [&self.0, cause, &self.1].map(str::as_bytes) {
                while let written @ 1.. = libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) {
                    bytes = &bytes[written as usize..];
                }
            }
            libc::_exit(1)
        }
    }
}

/// Ends the process with the thread's own report, or else with `fallback`. Returns if there is neither.
fn report_crash(cause: &str, fallback: Option<&Report>) {
    // SAFETY: `guard` clears the pointer before its report is dropped, and only this thread reads it.
    if let Some(report) = unsafe { CURRENT.get().as_ref() }.or(fallback) {
        report.print_and_exit(cause);
    }
}

extern "C" fn on_signal(signal: c_int) {
    let name = SIGNALS.iter().find(|&&(number, _)| number == signal).map_or("a signal", |&(_, name)| name);
    report_crash(name, GENERAL.get());
}

/// LLVM has printed its own reason by now.
extern "C" fn on_exit() {
    report_crash("a fatal error", None);
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn overflow(depth: usize) -> usize {
        let frame = std::hint::black_box([depth; 64]);
        if frame[0] == usize::MAX { 0 } else { overflow(depth + 1) + std::hint::black_box(&frame)[1] }
    }

    /// The test starts itself again for each way of dying, since that ends the process.
    #[test]
    fn each_way_of_dying_names_the_methods() {
        const VARIABLE: &str = "CILC_TEST_DEATH";
        if let Ok(death) = std::env::var(VARIABLE) {
            install_handlers();
            let die = || match death.as_str() {
                "overflow" => Ok(overflow(0)),
                "abort" => std::process::abort(),
                _ => std::process::exit(0),
            };
            let worker = crate::codegen::workers(None).unwrap();
            worker.install(|| guard("unit Shop", &["Shop.Buy()", "Shop.Sell()"], die)).unwrap();
        }
        for (death, cause) in [("overflow", "SIGSEGV"), ("abort", "SIGABRT"), ("exit", "a fatal error")] {
            let mut child = Command::new(std::env::current_exe().unwrap());
            let output = child.arg("each_way_of_dying_names_the_methods").env(VARIABLE, death).output().unwrap();
            let expected = format!(
                "cilc: error CILC1901: internal error: LLVM crashed ({cause}) in unit Shop, which holds these methods:\n    \
                 Shop.Buy()\n    Shop.Sell()\n  help: "
            );
            let stderr = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(1) && stderr.starts_with(&expected), "{}: {stderr}", output.status);
        }
    }
}
