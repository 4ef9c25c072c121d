//! The collector on large heaps: time, the longest stall and peak memory, each as the program itself reports it.

use std::path::Path;

use cilc_tests::{Outcome, Program, Sandbox, dotnet};

use crate::measure::{alternate, median};
use crate::{suite, table};

const FIGURES: [(&str, &str); 3] =
    [("time_ms", "Time, ms"), ("stall_ms", "Longest stall, ms"), ("peak_mb", "Peak, MB")];

/// The figures, as a table.
pub fn measure(sandbox: &Sandbox, directory: &Path, pairs: usize) -> String {
    let titles = FIGURES.iter().flat_map(|(_, title)| [title, "`dotnet`"]);
    let mut rows = vec![Vec::from_iter(["Workload"].into_iter().chain(titles).map(String::from))];
    for program in Program::all_in(directory) {
        let assembly = program.assemble(sandbox, "managed");
        Outcome::of(sandbox.cilc("build -o native").arg(&assembly)).succeeds();
        let runs = alternate(2, pairs, |contender| match contender {
            0 => program.run(&mut sandbox.command(sandbox.path("native"))).succeeds(),
            _ => program.run(sandbox.command(dotnet::host()).arg(&assembly)).succeeds(),
        });
        runs[0].iter().for_each(|run| run.matches(&runs[1][0], "compiled"));
        let cell = |name, side: &Vec<Outcome>| format!("{:.0}", median(side.iter().map(|run| reported(run, name))));
        let cells = FIGURES.iter().flat_map(|(name, _)| runs.iter().map(move |side| cell(name, side)));
        rows.push([suite::name(&program).to_string()].into_iter().chain(cells).collect());
    }
    table::markdown(&rows)
}

fn reported(run: &Outcome, name: &str) -> f64 {
    let value = run.stderr.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')?.parse().ok());
    value.unwrap_or_else(|| panic!("the program reports no {name}"))
}
