//! Generates random C# methods, and requires that each gives what it does on `dotnet` in every mode of `run::MODES`.
//!
//! A seed gives one program: a `Library` of types and functions, and methods that use it. A method that differs is
//! shrunk, and written out as a program of its own. CILC_RANDOM_METHODS says how many methods to try,
//! CILC_RANDOM_STATEMENTS how many outermost statements each may have, and CILC_RANDOM_SEED the first program's seed.

mod expressions;
mod method;
mod run;
mod statements;
mod tree;
mod types;

use std::collections::HashSet;
use std::path::Path;

use fastrand::Rng;

use crate::method::Method;
use crate::run::{MODES, Program};
use crate::types::Library;

const DEFAULT_METHODS: usize = 150;
const DEFAULT_STATEMENTS: usize = 4;
const METHODS_PER_PROGRAM: usize = 1250;
/// How many smaller forms of a method are compiled together.
const CANDIDATES_PER_PROGRAM: usize = 150;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn random_methods_match_dotnet() {
    let total = setting("CILC_RANDOM_METHODS", DEFAULT_METHODS);
    let statements = setting("CILC_RANDOM_STATEMENTS", DEFAULT_STATEMENTS);
    for (seed, done) in (setting("CILC_RANDOM_SEED", 0)..).zip((0..total).step_by(METHODS_PER_PROGRAM)) {
        let mut random = Rng::with_seed(seed as u64);
        let library = Library::new(&mut random);
        let count = METHODS_PER_PROGRAM.min(total - done);
        let methods: Vec<Method> = (0..count).map(|_| Method::new(&mut random, &library, statements)).collect();
        let optimize = seed % 4 != 3;
        let program = Program::new(&library, &methods, optimize);
        let distinct = program.expected.iter().collect::<HashSet<_>>().len();
        assert_eq!(distinct, count, "the hashes do not tell the methods apart");

        for mode in MODES {
            let Some(position) = program.first_difference(mode) else { continue };
            let first_difference =
                |methods: &[Method]| Program::new(&library, methods, optimize).first_difference(mode);
            let smallest = shrink(methods[position].clone(), first_difference);
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.cs"));
            let shown = smallest.source("M0", &library);
            std::fs::write(&path, run::source(&library, &[smallest])).unwrap();
            panic!("method {position} of seed {seed} differs under {mode}. It shrinks to {}:\n{shown}", path.display());
        }
        println!("seed {seed}: {count} methods agree");
    }
}

/// Takes the smallest reduction that still fails, until none does.
fn shrink(mut method: Method, first_failure: impl Fn(&[Method]) -> Option<usize>) -> Method {
    loop {
        let mut candidates: Vec<Method> =
            method.body.reductions().into_iter().map(|body| Method { body, seed: method.seed }).collect();
        candidates.sort_by_key(|candidate| candidate.body.size());
        match candidates.chunks(CANDIDATES_PER_PROGRAM).find_map(|chunk| Some(&chunk[first_failure(chunk)?])) {
            Some(smaller) => method = smaller.clone(),
            None => return method,
        }
    }
}

#[test]
fn shrinking_keeps_the_fault_and_little_else() {
    let mut random = Rng::with_seed(1);
    let library = Library::new(&mut random);
    let is_faulty = |method: &Method| method.body.to_string().contains("PopCount");
    let mut methods = std::iter::repeat_with(|| Method::new(&mut random, &library, DEFAULT_STATEMENTS));
    let large = methods.find(|method| is_faulty(method) && method.body.size() > 1000).unwrap();
    let small = shrink(large, |candidates| candidates.iter().position(is_faulty));
    assert!(is_faulty(&small) && small.body.size() < 150, "{}", small.body);
}
