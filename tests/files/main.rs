//! File tests: each file under this directory holds the input of one phase, and then what that phase must make of it.
//!
//! A `.ir` file names its pass in a comment. A `.cs` or `.il` file goes to the importer. `UPDATE_EXPECT=1` rewrites the
//! expected part of every file.

mod import;
mod passes;

use std::fs;
use std::path::Path;

use cilc_tests::dotnet::matches;
use libtest_mimic::{Arguments, Trial};

/// The expected part is written as a block comment, so that a `.cs` or `.il` file stays valid.
const START_OF_EXPECTED: &str = "/* Expected:";

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests/files");
    let paths = ["**/*.ir", "**/*.cs", "**/*.il"].into_iter().flat_map(|pattern| matches(&root, pattern));
    let trial = |path: std::path::PathBuf| {
        Trial::test(path.strip_prefix(&root).unwrap().display().to_string(), move || {
            check(&path);
            Ok(())
        })
    };
    let trials: Vec<Trial> = paths.map(trial).collect();
    assert!(!trials.is_empty(), "no files in {}", root.display());
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    let input = text.split(START_OF_EXPECTED).next().unwrap().trim_end();
    let output = match path.extension().unwrap().to_str().unwrap() {
        "ir" => passes::run(input),
        "cs" => import::csharp(input),
        _ => import::il(input),
    };
    expect_test::expect_file![path].assert_eq(&format!("{input}\n\n{START_OF_EXPECTED}\n{}\n*/\n", output.trim_end()));
}
