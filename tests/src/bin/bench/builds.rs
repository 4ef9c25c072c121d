//! How long a rebuild takes, and how a build grows with the program.

use std::fs;
use std::path::Path;
use std::time::Instant;

use cilc_tests::{Outcome, Sandbox};

use crate::measure::{CommandLine, median, with_peak_memory};
use crate::{generated, table};

const CONFIG: &str = r#"{ "runtimeOptions": {
    "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" },
    "configProperties": { "System.Globalization.Invariant": true } } }"#;

/// Changes to the main method of the LINQ program: a title, the text that is replaced, and what replaces it.
const EDITS: [(&str, &str, &str); 3] = [
    ("Nothing changed", "var calls = 0;", "var calls = 0;"),
    ("A constant changed", "var calls = 0;", "var calls = 1;"),
    (
        "A query added, with new instantiations",
        "var calls = 0;",
        r#"var calls = 0; Items("new", customers.Where(c => c.Id > 1).Select(c => (c.Name, c.Id * 0.5)).Reverse());"#,
    ),
];

type Generator = fn(usize) -> String;

const SERIES: [(&str, Generator, [usize; 2]); 3] = [
    ("methods", generated::methods, [2_000, 20_000]),
    ("instructions in one method", generated::long_method, [10_000, 100_000]),
    ("record types through `Select`", generated::records, [10, 100]),
];

struct Cost {
    seconds: f64,
    mebibytes: f64,
}

/// Each edit is made to the original, and built with the cache as the original's build left it.
pub fn rebuilds(sandbox: &Sandbox, cilc: &Path, program: &Path, rounds: usize) -> String {
    let original = fs::read_to_string(program).unwrap();
    let mut samples = vec![Vec::new(); 1 + EDITS.len()];
    for _ in 0..rounds {
        samples[0].push(build(sandbox, cilc, &original, "original").seconds);
        for ((_, old, new), samples) in EDITS.iter().zip(&mut samples[1..]) {
            assert!(original.contains(old), "{} no longer has {old:?}", program.display());
            Outcome::of(sandbox.command("cp").args(["-r", "original", "edited"])).succeeds();
            samples.push(build(sandbox, cilc, &original.replace(old, new), "edited").seconds);
            fs::remove_dir_all(sandbox.path("edited")).unwrap();
        }
        fs::remove_dir_all(sandbox.path("original")).unwrap();
    }
    let times: Vec<f64> = samples.into_iter().map(median).collect();
    let titles = ["Empty cache"].into_iter().chain(EDITS.map(|(title, ..)| title));
    let mut rows = vec![["Build", "Time", "Of the first"].map(String::from).to_vec()];
    for (title, time) in titles.zip(&times) {
        rows.push(vec![title.to_owned(), format!("{time:.1} s"), format!("{:.2}", time / times[0])]);
    }
    table::markdown(&rows)
}

/// Each series has a program, and one ten times its size.
pub fn scaling(sandbox: &Sandbox, cilc: &Path, rounds: usize) -> String {
    let cost_of = |source: &str| {
        let cold = |_| {
            let cost = build(sandbox, cilc, source, "cache");
            fs::remove_dir_all(sandbox.path("cache")).unwrap();
            cost
        };
        let costs: Vec<Cost> = (0..rounds).map(cold).collect();
        let median_of = |figure: fn(&Cost) -> f64| median(costs.iter().map(figure));
        Cost { seconds: median_of(|cost| cost.seconds), mebibytes: median_of(|cost| cost.mebibytes) }
    };
    let mut rows = vec![["Program", "Time", "Growth", "Peak memory", "Growth"].map(String::from).to_vec()];
    for (what, generate, sizes) in SERIES {
        let costs = sizes.map(|size| cost_of(&generate(size)));
        for (size, cost) in sizes.iter().zip(&costs) {
            rows.push(vec![
                format!("{size} {what}"),
                format!("{:.1} s", cost.seconds),
                format!("{:.1}", cost.seconds / costs[0].seconds),
                format!("{:.0} MiB", cost.mebibytes),
                format!("{:.1}", cost.mebibytes / costs[0].mebibytes),
            ]);
        }
    }
    table::markdown(&rows)
}

/// The cost from the assembly on. The executable must then do what the assembly does on `dotnet`.
fn build(sandbox: &Sandbox, cilc: &Path, source: &str, cache: &str) -> Cost {
    sandbox.csharp("app.dll", &["-optimize", "-deterministic"], source);
    sandbox.write("app.runtimeconfig.json", CONFIG);
    let mut line: CommandLine = vec!["env".into(), format!("CILC_CACHE_DIR={cache}").into(), cilc.into()];
    line.extend(["build".into(), "app.dll".into(), "--framework".into(), cilc_tests::dotnet::framework().into()]);

    let started = Instant::now();
    let (_, mebibytes) = with_peak_memory(sandbox, &line);
    let seconds = started.elapsed().as_secs_f64();

    let expected = Outcome::of(sandbox.dotnet().arg("app.dll")).succeeds();
    Outcome::of(&mut sandbox.command(sandbox.path("app"))).matches(&expected, "the program that was built");
    Cost { seconds, mebibytes }
}
