//! `./dev bench`: measures what cilc makes against `dotnet` and C.
//!
//! The page that each table goes into gives its method.

mod builds;
mod chart;
mod generated;
mod heap;
mod hello;
mod measure;
mod page;
mod service;
mod suite;
mod table;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cilc_tests::{Program, Sandbox};
use clap::Parser;

/// Runs the programs of tests/bench compiled by cilc, on dotnet and as C, and prints the ratios
#[derive(Parser)]
#[command(bin_name = "./dev bench")]
struct Arguments {
    /// Run only the benchmarks whose names contain one of these
    #[arg(conflicts_with_all = ["write", "instead"])]
    filters: Vec<String>,

    /// How many times to run each contender, in turn with the others
    #[arg(long, value_name = "N", default_value = "3")]
    pairs: NonZeroUsize,

    /// Also measure a build that uses a profile
    #[arg(long, conflicts_with_all = ["hello", "rebuilds", "scaling", "heap"])]
    profile: bool,

    /// Measure the size, start-up and build time of hello world instead
    #[arg(long, group = "instead")]
    hello: bool,

    /// Measure rebuilds after an edit instead
    #[arg(long, group = "instead")]
    rebuilds: bool,

    /// Measure how builds grow with the program instead
    #[arg(long, group = "instead")]
    scaling: bool,

    /// Measure the collector on large heaps instead
    #[arg(long, group = "instead")]
    heap: bool,

    /// Measure an ASP.NET Core service under load instead
    #[arg(long, group = "instead")]
    service: bool,

    /// Put the results into their page under docs
    #[arg(long)]
    write: bool,

    /// The compiler to measure
    #[arg(long, env = "CILC", value_name = "FILE")]
    cilc: PathBuf,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("bench: {problem}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), String> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let cilc = which::which(&arguments.cilc).map_err(|cause| format!("{}: {cause}", arguments.cilc.display()))?;
    let cache = repository.join("target/tmp/cache");
    let sandbox = Sandbox::new(cilc.display().to_string().leak(), cache.display().to_string().leak());
    let docs = repository.join("docs");

    let (section, results) = if arguments.hello {
        ("hello", hello::measure(&sandbox, arguments.pairs.get()))
    } else if arguments.rebuilds {
        let program = repository.join("tests/programs/library/linq.cs");
        ("rebuilds", builds::rebuilds(&sandbox, &cilc, &program, arguments.pairs.get()))
    } else if arguments.heap {
        ("heap", heap::measure(&sandbox, &repository.join("tests/bench-heap"), arguments.pairs.get()))
    } else if arguments.service {
        ("service", service::measure(&sandbox, arguments.pairs.get(), arguments.profile))
    } else if arguments.scaling {
        ("scaling", builds::scaling(&sandbox, &cilc, arguments.pairs.get()))
    } else {
        let mut rows = Vec::new();
        for program in select(&repository.join("tests/bench"), &arguments.filters)? {
            rows.push(suite::measure(&sandbox, &program, arguments.pairs.get(), arguments.profile)?);
        }
        if arguments.write {
            page::write(&docs.join("performance.svg"), &chart::draw(&rows))?;
        }
        ("suite", table::of_suite(&rows))
    };
    print!("{results}");
    if arguments.write {
        let command = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
        let text = format!("{results}\nFrom `./dev bench {command}` on {}.\n", page::machine());
        let page = match section {
            "suite" => "performance.md",
            "heap" => "runtime.md",
            "service" => "services.md",
            _ => "builds.md",
        };
        page::replace_section(&docs.join(page), section, &text)?;
    }
    Ok(())
}

fn select(directory: &Path, filters: &[String]) -> Result<Vec<Program>, String> {
    let mut programs = Program::all_in(directory);
    let matches = |program: &Program, filter: &String| suite::name(program).contains(filter.as_str());
    if let Some(unmatched) = filters.iter().find(|filter| !programs.iter().any(|program| matches(program, filter))) {
        let names: Vec<_> = programs.iter().map(suite::name).collect();
        return Err(format!("no benchmark's name contains '{unmatched}'; there are {}", names.join(", ")));
    }
    programs.retain(|program| filters.is_empty() || filters.iter().any(|filter| matches(program, filter)));
    Ok(programs)
}
