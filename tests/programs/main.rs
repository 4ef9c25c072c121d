//! Runs each program under this directory on `dotnet` and compiled by cilc, and requires the same standard output and
//! exit code, with no warning from the compiler.
//!
//! Optimising is slow, so a program runs at `-O0` unless it asks for more with `also: optimized` or `also: stress`.
//! CILC_TEST_ALL=1 gives every program both, and `-Os`, and adds the benchmarks.

use std::fs;
use std::path::Path;

use cilc_tests::{Outcome, Program, sandbox};
use libtest_mimic::{Arguments, Trial};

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
        let unknown = also.iter().find(|mode| !["optimized", "stress"].contains(mode));
        assert_eq!(unknown, None, "an unknown mode in {}", program.source.display());
        let wants = |mode| everything || also.contains(&mode);
        for (level, wanted) in [("O0", true), ("O2", wants("optimized")), ("Os", everything)] {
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

    Outcome::of(sandbox.cilc(&format!("build -{level} -o native")).arg(&assembly)).succeeds_quietly();
    // The executable must stand alone.
    fs::remove_dir_all(sandbox.path("managed")).unwrap();

    let native = || sandbox.command(sandbox.path("native"));
    program.run(&mut native()).matches(&expected, "compiled");
    if stress {
        program.run(native().env("CILC_GC_STRESS", "1")).matches(&expected, "under CILC_GC_STRESS=1");
    }
}
