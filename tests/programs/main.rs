//! Runs each program under this directory on `dotnet` and compiled by cilc, and requires the same standard output and
//! exit code, with no warning from the compiler.
//!
//! Each runs at the default level, which is what users get, and at `-O0`. With `also: stress`, both run again under the
//! collector's stress mode. With `also: run-time`, it is built again with its own methods left to the run-time
//! compiler, and with `also: closed`, with `--closed`. CILC_TEST_ALL=1 gives every program the first two of these and
//! `-Os`, and adds the benchmarks.

use std::fs;
use std::path::Path;

use cilc_tests::{Outcome, Program, sandbox};
use libtest_mimic::{Arguments, Trial};

// These stand beside the optimisation levels.
const CLOSED: &str = "closed";
const RUN_TIME: &str = "run-time";

fn main() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests");
    let everything = std::env::var_os("CILC_TEST_ALL").is_some();
    let mut trials = Vec::new();
    let mut add = |program: &Program, root: &Path, level: &'static str, stress: bool| {
        let name = format!("{}::{level}", program.source.strip_prefix(root).unwrap().display());
        let program = program.clone();
        trials.push(Trial::test(name, move || {
            compare(&program, level, stress);
            Ok(())
        }));
    };

    let root = tests.join("programs");
    for program in Program::all_in(&root) {
        let also = program.directives("also");
        let unknown = also.iter().find(|mode| !["stress", RUN_TIME, CLOSED].contains(mode));
        assert_eq!(unknown, None, "an unknown mode in {}", program.source.display());
        let wants = |mode| everything || also.contains(&mode);
        let levels = [("O0", true), ("O2", true), ("Os", everything), (RUN_TIME, wants(RUN_TIME))];
        for (level, wanted) in levels.into_iter().chain([(CLOSED, also.contains(&CLOSED))]) {
            if wanted {
                add(&program, &root, level, wants("stress"));
            }
        }
    }
    if everything {
        Program::all_in(&tests.join("bench")).iter().for_each(|program| add(program, &tests, "O2", false));
    }
    assert!(!trials.is_empty(), "no programs in {}", root.display());
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn compare(program: &Program, level: &str, stress: bool) {
    let sandbox = sandbox!();
    let assembly = program.assemble(&sandbox, "managed");
    let expected = program.run(sandbox.command(cilc_tests::dotnet::host()).arg(&assembly));
    assert!(!expected.stdout.is_empty(), "the program prints nothing on dotnet\n{}", expected.stderr);

    let flags = match level {
        RUN_TIME => "-O0 --interpret-app".to_owned(),
        CLOSED => "-O0 --closed".to_owned(),
        _ => format!("-{level}"),
    };
    Outcome::of(sandbox.cilc(&format!("build {flags} -o native")).arg(&assembly)).succeeds_quietly();
    // The executable must stand alone.
    fs::remove_dir_all(sandbox.path("managed")).unwrap();

    let native = || sandbox.command(sandbox.path("native"));
    let roots = sandbox.path("roots.txt");
    program.run(native().env("CILC_TRACE_INTERPRETED", &roots)).matches(&expected, "compiled");
    if level == RUN_TIME {
        assert!(fs::read_to_string(&roots).unwrap().contains("Main"), "the entry point was compiled ahead of time");
    }
    if stress {
        program.run(native().env("CILC_GC_STRESS", "1")).matches(&expected, "under CILC_GC_STRESS=1");
    }
}
