//! Builds one benchmark in every way, and runs the builds against each other.

use std::path::Path;

use cilc_tests::{Outcome, Program, Sandbox, dotnet};

use crate::measure::{CommandLine, alternate, median, with_peak_memory};

const C_FLAGS: [&str; 3] = ["-O3", "-march=x86-64-v3", "-ffp-contract=off"];
/// Training uses other data than is measured, as a user's would.
const TRAINING_SEED: &str = "2";

/// The medians of one contender's runs.
#[derive(Clone, Copy)]
pub struct Score {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

pub struct Row {
    pub name: String,
    pub jit: Score,
    pub cilc: Score,
    pub profiled: Option<Score>,
    pub c: Option<Score>,
}

struct Run {
    checksum: String,
    score: Score,
}

pub fn name(program: &Program) -> String {
    program.source.file_stem().unwrap().display().to_string()
}

pub fn measure(sandbox: &Sandbox, program: &Program, pairs: usize, profile: bool) -> Result<Row, String> {
    let name = name(program);
    eprintln!("bench: {name}");
    let assembly = program.assemble(sandbox, &name);
    let port = program.source.with_file_name(format!("c/{name}.c"));
    let contenders = [
        ("dotnet", Some(vec![dotnet::host().into(), assembly.clone().into()])),
        ("cilc", Some(compile(sandbox, &assembly, "", "plain"))),
        ("cilc with a profile", profile.then(|| compile_with_profile(sandbox, &assembly))),
        ("C", port.exists().then(|| compile_c(sandbox, &port))),
    ];
    let runs = alternate(contenders.len(), pairs, |index| contenders[index].1.as_ref().map(|line| run(sandbox, line)));

    let expected = &runs[0][0].as_ref().expect("dotnet always runs").checksum;
    for ((label, _), runs) in contenders.iter().zip(&runs) {
        if let Some(wrong) = runs.iter().flatten().find(|run| run.checksum != *expected) {
            return Err(format!("{name}: the checksum is {} from {label}, but {expected} from dotnet", wrong.checksum));
        }
    }
    let score = |index: usize| {
        let of = |part: fn(Score) -> f64| median(runs[index].iter().flatten().map(|run| part(run.score)));
        Score { milliseconds: of(|score| score.milliseconds), mebibytes: of(|score| score.mebibytes) }
    };
    let optional = |index: usize| contenders[index].1.is_some().then(|| score(index));
    Ok(Row { name, jit: score(0), cilc: score(1), profiled: optional(2), c: optional(3) })
}

fn compile(sandbox: &Sandbox, assembly: &Path, flags: &str, output: &str) -> CommandLine {
    Outcome::of(sandbox.cilc(&format!("build {flags} -o {output}")).arg(assembly)).succeeds_quietly();
    vec![sandbox.path(output).into()]
}

fn compile_with_profile(sandbox: &Sandbox, assembly: &Path) -> CommandLine {
    let trainer = compile(sandbox, assembly, "--profile-generate", "trainer");
    Outcome::of(sandbox.command(&trainer[0]).arg(TRAINING_SEED).env("CILC_PROFILE", "profile")).succeeds();
    compile(sandbox, assembly, "--profile-use profile", "profiled")
}

fn compile_c(sandbox: &Sandbox, source: &Path) -> CommandLine {
    let clang = which::which("clang-22").or_else(|_| which::which("clang")).expect("./dev bench installs clang");
    Outcome::of(sandbox.command(clang).args(C_FLAGS).arg(source).args(["-lm", "-o", "port"])).succeeds();
    vec![sandbox.path("port").into()]
}

fn run(sandbox: &Sandbox, line: &CommandLine) -> Run {
    let (outcome, mebibytes) = with_peak_memory(sandbox, line);
    let steady = outcome.stderr.lines().find_map(|line| line.strip_prefix("steady_ns=")?.parse::<f64>().ok());
    let nanoseconds = steady.unwrap_or_else(|| panic!("{line:?} reports no time:\n{}", outcome.stderr));
    Run { checksum: outcome.text().trim().to_owned(), score: Score { milliseconds: nanoseconds / 1e6, mebibytes } }
}
