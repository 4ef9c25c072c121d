//! Compares every SIMD method with `dotnet`, on seeded random and edge inputs.
//!
//! `Generator.cs` lists the methods of the installed core library by reflection, so a method that cilc does not lower
//! fails here rather than going unnoticed. `Runner.cs` prints a hash of each one's results. CILC_TEST_ALL=1 adds every
//! type of lane at every width, optimised code, and the oldest processor. The run-time compiler has a table of
//! x86 instructions of its own, so those cases always run through that too.

use std::collections::BTreeSet;
use std::io::Write;

use cilc_tests::{Outcome, Sandbox, sandbox};

const RUNTIME_CONFIG: &str = r#"{"runtimeOptions": {
    "framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"},
    "configProperties": {"System.Globalization.Invariant": true, "System.Runtime.TieredCompilation": false}
}}"#;

const V2_SETS: [&str; 8] = ["X86Base", "Sse", "Sse2", "Sse3", "Ssse3", "Sse41", "Sse42", "Popcnt"];
const V3_SETS: [&str; 6] = ["Avx", "Avx2", "Fma", "Bmi1", "Bmi2", "Lzcnt"];
const V4_SETS: [&str; 8] =
    ["Avx512F", "Avx512F.VL", "Avx512BW", "Avx512BW.VL", "Avx512CD", "Avx512CD.VL", "Avx512DQ", "Avx512DQ.VL"];

/// The JIT's optimised code is wrong for some immediates of AVX-512 that are not constants.
const UNOPTIMIZED: [(&str, &str); 2] = [("DOTNET_TieredCompilation", "1"), ("DOTNET_TC_CallCounting", "0")];

fn has_avx512() -> bool {
    let has = is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("avx512bw");
    if !has {
        // Straight to the stream, past the test harness's capture.
        std::io::stderr().write_all(b"skipping the cases of AVX-512, which this processor lacks\n").unwrap();
    }
    has
}

fn tests_everything() -> bool {
    std::env::var_os("CILC_TEST_ALL").is_some()
}

const RUN_TIME: &str = "O0 --interpret-app";

fn levels() -> &'static [&'static str] {
    if tests_everything() { &["O0", "O2"] } else { &["O0"] }
}

#[test]
fn every_method_of_a_supported_instruction_set_matches_dotnet() {
    let sandbox = sandbox!();
    generate(&sandbox, &["x86"]);
    let on_dotnet = run_on_dotnet(&sandbox, &UNOPTIMIZED);
    // The JIT cannot compile a few fused operations that name a way of rounding. For those the backends check each other.
    let refused = Vec::from_iter(on_dotnet.lines().filter_map(|line| line.strip_suffix("refused")));
    let is_refused = |line: &&str| refused.contains(&line.trim_end_matches(|letter| letter != ' '));
    let mut unchecked = BTreeSet::new();

    let v3 = [&V2_SETS[..], &V3_SETS, &["Aes", "Pclmulqdq"]].concat();
    let all = [&v3[..], if has_avx512() { &V4_SETS[..] } else { &[] }].concat();
    let native = levels().iter().chain([&RUN_TIME]).map(|&level| (level, "native", &all[..]));
    let oldest = tests_everything().then_some(("O2", "x86-64-v2", &V2_SETS[..]));
    for (level, cpu, required) in native.chain([("O0", "x86-64-v3", &v3[..])]).chain(oldest) {
        let compiled = run_compiled(&sandbox, level, cpu);
        let supported: BTreeSet<&str> = compiled.lines().map(class_of).collect();
        let is_expected = |class: &str| supported.contains(class) || required.contains(&class.trim_end_matches(".X64"));
        assert!(required.iter().all(|class| supported.contains(class)), "only {supported:?} are supported");
        let expected = on_dotnet.lines().filter(|line| is_expected(class_of(line)) && !is_refused(line));
        assert_same(expected, compiled.lines().filter(|line| !is_refused(line)), level, cpu);
        unchecked.extend(compiled.lines().filter(is_refused).map(str::to_owned));
    }
    assert!(unchecked.len() <= refused.len(), "the backends disagree: {unchecked:#?}");
}

#[test]
fn every_portable_method_matches_dotnet() {
    let sandbox = sandbox!();
    generate(&sandbox, &["portable", if tests_everything() { "all" } else { "some" }]);
    let oldest = tests_everything().then_some(("x86-64-v2", "DOTNET_EnableAVX"));
    let newest = has_avx512().then_some(("x86-64-v4", "DOTNET_EnableAVX10v1"));
    for (cpu, next_set) in [("x86-64-v3", "DOTNET_EnableAVX512")].into_iter().chain(oldest).chain(newest) {
        let on_dotnet = run_on_dotnet(&sandbox, &[(next_set, "0")]);
        for level in levels().iter().chain(tests_everything().then_some(&RUN_TIME)) {
            assert_same(on_dotnet.lines(), run_compiled(&sandbox, level, cpu).lines(), level, cpu);
        }
    }
}

#[test]
fn what_is_supported_follows_the_cpu_option() {
    let sandbox = sandbox!();
    assemble(&sandbox, "cases", include_str!("Capabilities.cs"), &[]);
    // AES is asked of the processor.
    let v2 = "Vector<byte>.Count 16\naccelerated: Vector Vector128\nsupported: Sse42 Popcnt.X64 Aes\n\
              Avx2.Add: PlatformNotSupportedException\nAvx512F.Add: PlatformNotSupportedException\n";
    let v3 = "Vector<byte>.Count 32\naccelerated: Vector Vector128 Vector256\n\
              supported: Sse42 Popcnt.X64 Avx2 Fma Bmi2.X64 Aes\nAvx2.Add: 5\nAvx512F.Add: PlatformNotSupportedException\n";
    let v4 = "Vector<byte>.Count 32\naccelerated: Vector Vector128 Vector256 Vector512\n\
              supported: Sse42 Popcnt.X64 Avx2 Fma Bmi2.X64 Aes Avx512F\nAvx2.Add: 5\nAvx512F.Add: 5\n";
    assert_eq!(run_compiled(&sandbox, "O0", "x86-64-v2"), v2);
    assert_eq!(run_compiled(&sandbox, "O0", "x86-64-v3"), v3);
    if has_avx512() {
        assert_eq!(run_compiled(&sandbox, "O0", "x86-64-v4"), v4);
    }
}

/// Builds `cases.dll`.
fn generate(sandbox: &Sandbox, arguments: &[&str]) {
    assemble(sandbox, "generator", include_str!("Generator.cs"), &[]);
    let cases = Outcome::of(sandbox.dotnet().arg("generator.dll").args(arguments)).succeeds().text();
    sandbox.write("Runner.cs", include_str!("Runner.cs"));
    assemble(sandbox, "cases", &cases, &["Runner.cs"]);
}

fn assemble(sandbox: &Sandbox, name: &str, source: &str, other_sources: &[&str]) {
    sandbox.csharp(&format!("{name}.dll"), &[&["-unsafe", "-optimize"], other_sources].concat(), source);
    sandbox.write(format!("{name}.runtimeconfig.json"), RUNTIME_CONFIG);
}

fn run_on_dotnet(sandbox: &Sandbox, variables: &[(&str, &str)]) -> String {
    Outcome::of(sandbox.dotnet().arg("cases.dll").envs(variables.iter().copied())).succeeds().text()
}

fn run_compiled(sandbox: &Sandbox, level: &str, cpu: &str) -> String {
    Outcome::of(&mut sandbox.cilc(&format!("build cases.dll -{level} --cpu {cpu} -o native"))).succeeds_quietly();
    Outcome::of(&mut sandbox.command(sandbox.path("native"))).succeeds().text()
}

fn class_of(line: &str) -> &str {
    line.split("::").next().unwrap()
}

fn assert_same<'a>(
    expected: impl Iterator<Item = &'a str>,
    found: impl Iterator<Item = &'a str>,
    level: &str,
    cpu: &str,
) {
    let (expected, found): (BTreeSet<&str>, BTreeSet<&str>) = (expected.collect(), found.collect());
    let wrong: Vec<_> = expected.difference(&found).collect();
    assert!(wrong.is_empty(), "at -{level} for {cpu}, {} of {} cases differ: {wrong:#?}", wrong.len(), expected.len());
    assert_eq!(found.len(), expected.len());
    assert!(found.len() > 500, "only {} cases were generated", found.len());
}
