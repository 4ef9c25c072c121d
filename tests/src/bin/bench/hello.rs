//! The size, start-up and build time of a new console project.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use cilc_tests::{Sandbox, dotnet};

use crate::measure::{CommandLine, alternate, median, seconds, with_peak_memory};
use crate::table;

/// Starting is quick and noisy, so each pair that is asked for stands for this many.
const STARTS_PER_PAIR: usize = 20;

const PROJECT: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <InvariantGlobalization>true</InvariantGlobalization>
    <UseAppHost>false</UseAppHost>
  </PropertyGroup>
</Project>"#;
const ASSEMBLY: &str = "project/bin/Release/net10.0/hello.dll";

/// The figures, as a table.
pub fn measure(sandbox: &Sandbox, pairs: usize) -> String {
    let builds = medians(alternate(3, pairs, |contender| match contender {
        0 => build_with_sdk(sandbox),
        1 => seconds(&mut sandbox.cilc(&format!("build {ASSEMBLY} --no-cache --strip -o hello"))),
        _ => seconds(&mut sandbox.cilc(&format!("build {ASSEMBLY} --no-cache -O0 -o quick"))),
    }));

    let lines = [vec![dotnet::host().into(), sandbox.path(ASSEMBLY).into()], vec![sandbox.path("hello").into()]];
    let starts = medians(alternate(2, pairs * STARTS_PER_PAIR, |contender| milliseconds(&lines[contender])));
    let peaks = medians(alternate(2, pairs, |contender| {
        let (outcome, peak) = with_peak_memory(sandbox, &lines[contender]);
        outcome.prints("Hello, World!\n");
        peak
    }));

    let compare = |what: &str, unit: &str, ours: f64, theirs: f64| {
        let ratio = format!("{:.2}", ours / theirs);
        vec![what.to_owned(), format!("{ours:.1} {unit}"), format!("{theirs:.1} {unit}"), ratio]
    };
    let size = format!("{} KB", sandbox.read("hello").len().div_ceil(1000));
    table::markdown(&[
        ["Hello world", "cilc", "`dotnet`", "Ratio"].map(String::from).into(),
        vec!["Size, with `--strip`".to_owned(), size, String::new(), String::new()],
        compare("Wall time", "ms", starts[1], starts[0]),
        compare("Peak memory", "MiB", peaks[1], peaks[0]),
        compare("Build, with no cache", "s", builds[1], builds[0]),
        compare("Build at `-O0`, with no cache", "s", builds[2], builds[0]),
    ])
}

fn medians(samples: Vec<Vec<f64>>) -> Vec<f64> {
    samples.into_iter().map(median).collect()
}

fn build_with_sdk(sandbox: &Sandbox) -> f64 {
    if sandbox.path("project").exists() {
        fs::remove_dir_all(sandbox.path("project")).unwrap();
    }
    sandbox.write("project/hello.csproj", PROJECT);
    sandbox.write("project/Program.cs", r#"Console.WriteLine("Hello, World!");"#);
    seconds(sandbox.dotnet().args(["build", "project", "-c", "Release", "--disable-build-servers"]))
}

/// Not through the sandbox, whose pipes and threads would take as long as the program does.
fn milliseconds(line: &CommandLine) -> f64 {
    let started = Instant::now();
    let status = Command::new(&line[0]).args(&line[1..]).stdout(Stdio::null()).status().unwrap();
    assert!(status.success(), "{line:?}: {status}");
    started.elapsed().as_secs_f64() * 1e3
}
