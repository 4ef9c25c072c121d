//! How long a rebuild takes, and how a build grows with the program.

use std::fs;
use std::path::Path;

use cilc_tests::{Outcome, Sandbox, dotnet};

use crate::measure::median;
use crate::{generated, table};

const CONFIG: &str = r#"{ "runtimeOptions": {
    "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" },
    "configProperties": { "System.Globalization.Invariant": true } } }"#;

/// Changes to the main method of the LINQ program: a title, the text that is replaced, and what replaces it.
const EDITS: [(&str, &str, &str); 4] = [
    ("Nothing changed", "var calls = 0;", "var calls = 0;"),
    ("A constant changed", "var calls = 0;", "var calls = 1;"),
    (
        "A lambda added ahead of the others",
        "var revenue =",
        r#"Show("new", orders.Count(o => o.Id > 3)); var revenue ="#,
    ),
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

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    mebibytes: f64,
}

impl Cost {
    fn median(costs: &[Cost]) -> Cost {
        let of = |figure: fn(&Cost) -> f64| median(costs.iter().map(figure));
        Cost { seconds: of(|it| it.seconds), cpu_seconds: of(|it| it.cpu_seconds), mebibytes: of(|it| it.mebibytes) }
    }
}

/// Each edit is made to the original, and built with the cache as the original's build left it.
pub fn rebuilds(sandbox: &Sandbox, cilc: &Path, program: &Path, rounds: usize) -> String {
    let original = fs::read_to_string(program).unwrap();
    let mut samples = vec![Vec::new(); 1 + EDITS.len()];
    for _ in 0..rounds {
        samples[0].push(build(sandbox, cilc, &original, "original"));
        for ((_, old, new), samples) in EDITS.iter().zip(&mut samples[1..]) {
            assert!(original.contains(old), "{} no longer has {old:?}", program.display());
            Outcome::of(sandbox.command("cp").args(["-r", "original", "edited"])).succeeds();
            samples.push(build(sandbox, cilc, &original.replace(old, new), "edited"));
            fs::remove_dir_all(sandbox.path("edited")).unwrap();
        }
        fs::remove_dir_all(sandbox.path("original")).unwrap();
    }
    let costs: Vec<Cost> = samples.iter().map(|samples| Cost::median(samples)).collect();
    let titles = ["Empty cache"].into_iter().chain(EDITS.map(|(title, ..)| title));
    let mut rows = vec![["Build", "Wall time", "Of the first", "CPU time"].map(String::from).to_vec()];
    for (title, cost) in titles.zip(&costs) {
        rows.push(vec![
            title.to_owned(),
            format!("{:.1} s", cost.seconds),
            format!("{:.2}", cost.seconds / costs[0].seconds),
            format!("{:.1} s", cost.cpu_seconds),
        ]);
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
        Cost::median(&Vec::from_iter((0..rounds).map(cold)))
    };
    let mut rows = vec![["Program", "CPU time", "Growth", "Peak memory", "Growth"].map(String::from).to_vec()];
    for (what, generate, sizes) in SERIES {
        let costs = sizes.map(|size| cost_of(&generate(size)));
        for (size, cost) in sizes.iter().zip(&costs) {
            rows.push(vec![
                format!("{size} {what}"),
                format!("{:.1} s", cost.cpu_seconds),
                format!("{:.1}", cost.cpu_seconds / costs[0].cpu_seconds),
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
    let mut time = sandbox.command("time");
    time.args(["--format=%e %U %S %M", "--output=cost"]).arg(cilc).args(["build", "app.dll"]);
    Outcome::of(time.env("CILC_CACHE_DIR", cache).env("DOTNET_ROOT", &*dotnet::ROOT)).succeeds();
    let report = String::from_utf8(sandbox.read("cost")).unwrap();
    let figures: Vec<f64> = report.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let [seconds, user, system, kibibytes] = figures[..] else { panic!("time printed {report:?}") };

    let expected = Outcome::of(sandbox.dotnet().arg("app.dll")).succeeds();
    Outcome::of(&mut sandbox.command(sandbox.path("app"))).matches(&expected, "the program that was built");
    Cost { seconds, cpu_seconds: user + system, mebibytes: kibibytes / 1024.0 }
}
