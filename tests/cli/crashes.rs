//! A crash inside LLVM ends in an error that names the unit's methods.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use cilc_tests::dotnet;

use crate::with_hello;

/// The id of the process's first worker, and the ticks that it has worked for.
fn first_worker(process: u32) -> Option<(i32, u32)> {
    const USER_TICKS: usize = 13;
    fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten().find_map(|task| {
        let status = fs::read_to_string(task.path().join("stat")).ok()?;
        let fields: Vec<_> = status.split(' ').collect();
        (fields[1] == "(worker-0)").then(|| fields[0].parse().ok().zip(fields[USER_TICKS].parse().ok()))?
    })
}

#[test]
fn a_fault_on_a_compile_thread_is_reported_and_leaves_the_output_alone() {
    let sandbox = with_hello();
    sandbox.write("hello", "earlier output");
    let before = sandbox.files(".");
    let mut command = Command::new(env!("CARGO_BIN_EXE_cilc"));
    command.args(["build", "hello.dll", "-j1", "--no-cache", "--message-format", "json", "-v"]);
    command.current_dir(sandbox.path(".")).env("DOTNET_ROOT", &*dotnet::ROOT).stderr(Stdio::piped());
    let mut compiler = command.spawn().unwrap();
    let mut log = BufReader::new(compiler.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.any(|line| line.contains("identical functions")), "the backend comes after folding");
    let (_, ticks_before) = first_worker(compiler.id()).unwrap();
    // By then it has worked for long enough to be inside LLVM.
    let thread = loop {
        assert_eq!(compiler.try_wait().unwrap(), None, "the build ended first");
        match first_worker(compiler.id()) {
            Some((thread, ticks)) if ticks >= ticks_before + 5 => break thread,
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    };
    // SAFETY: this only sends a signal, to a child that has not been waited for.
    assert_eq!(unsafe { libc::syscall(libc::SYS_tgkill, compiler.id(), thread, libc::SIGSEGV) }, 0);

    let error: serde_json::Value = serde_json::from_str(&log.last().unwrap()).unwrap();
    let status = compiler.wait().unwrap();
    let message = error["message"].as_str().unwrap();
    assert_eq!((status.code(), error["code"].as_str()), (Some(1), Some("CILC1901")));
    assert!(
        message.contains("LLVM crashed (SIGSEGV) in unit ") && message.contains("these methods:\n    "),
        "{message}"
    );
    assert_eq!((sandbox.read("hello"), sandbox.files(".")), (b"earlier output".to_vec(), before));
}
