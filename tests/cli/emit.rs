//! Each `--emit` form is one file that links into the same program, and the flags that choose the code.

use std::path::PathBuf;

use cilc_llvm::{Format, OptLevel, Options};
use cilc_tests::{Outcome, Sandbox};

use crate::{GREETING, cilc, execute, with_hello};

#[track_caller]
fn emit(kind: &str, expected_name: &str) -> Sandbox {
    let sandbox = with_hello();
    let mut expected = sandbox.files(".");
    expected.push(sandbox.path(expected_name));
    expected.sort();
    cilc(&sandbox, &format!("build hello.dll -O0 --emit {kind}")).succeeds_quietly();
    assert_eq!(sandbox.files("."), expected);
    sandbox
}

#[track_caller]
fn link_and_run(sandbox: &Sandbox, file: &str) {
    let flags = Outcome::of(sandbox.cilc("link-flags").env("CILC_CACHE_DIR", "cache")).succeeds_quietly();
    sandbox.write("flags", flags.stdout);
    Outcome::of(sandbox.command("cc").args([file, "@flags", "-o", "linked"])).succeeds_quietly();
    execute(sandbox, "linked").prints(GREETING);
}

#[test]
fn an_object_links() {
    link_and_run(&emit("obj", "hello.o"), "hello.o");
}

#[test]
fn assembly_assembles_and_links() {
    link_and_run(&emit("asm", "hello.s"), "hello.s");
}

#[test]
fn llvm_ir_compiles_and_links() {
    let sandbox = emit("llvm-ir", "hello.ll");
    let llc =
        option_env!("LLVM_SYS_221_PREFIX").map_or("llc-22".into(), |prefix| PathBuf::from(prefix).join("bin/llc"));
    Outcome::of(sandbox.command(llc).args(["-O0", "-relocation-model=pic", "-filetype=obj", "hello.ll"])).succeeds();
    link_and_run(&sandbox, "hello.o");
}

#[test]
fn our_own_ir_parses_compiles_and_links() {
    let sandbox = with_hello();
    let text = cilc(&sandbox, "build hello.dll -O0 --emit ir -o -").succeeds_quietly().text();
    let program = cilc_ir::parse(&text).unwrap();
    assert_eq!(cilc_ir::verify_program(&program), Ok(()));
    let options = Options { opt_level: OptLevel::O0, ..Options::default() };
    sandbox.write("hello.o", cilc_llvm::emit(&program, &options, Format::Object).unwrap());
    link_and_run(&sandbox, "hello.o");
}

#[test]
fn the_cpu_decides_the_instructions() {
    let sandbox = with_hello();
    let uses_avx = |cpu| {
        let outcome = cilc(&sandbox, &format!("build hello.dll -O0 --cpu {cpu} --emit asm -o -"));
        outcome.succeeds_quietly().text().contains("\tvmov")
    };
    assert!(!uses_avx("x86-64-v2"));
    assert!(uses_avx("x86-64-v4"));
    cilc(&sandbox, "run hello.dll -O0 --cpu native").prints(GREETING);
}

#[test]
fn optimising_for_size_gives_a_smaller_program() {
    let sandbox = with_hello();
    for level in ["O0", "Os"] {
        cilc(&sandbox, &format!("build hello.dll -{level} -o {level}")).succeeds_quietly();
        execute(&sandbox, level).prints(GREETING);
    }
    assert!(sandbox.read("Os").len() < sandbox.read("O0").len());
}

#[test]
fn the_ir_can_be_shown_after_each_pass() {
    let sandbox = with_hello();
    let shown = |pass: &str| {
        let ir = cilc(&sandbox, &format!("build hello.dll --emit ir --after {pass} -o -")).succeeds_quietly().stdout;
        let ir = String::from_utf8(ir).unwrap();
        cilc_ir::parse(&ir).unwrap();
        [" = dispatch ", " one_of [@", " in inlined0"]
            .map(|text| ir.lines().any(|line| line.starts_with("    v") && line.contains(text)))
    };
    let expected = [[true, false, false], [true, true, false], [true, true, true], [false, false, true]];
    assert_eq!(["import", "classes", "inline", "lower"].map(shown), expected);
}
