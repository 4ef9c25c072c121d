//! The `cilc` command.
//!
//! The driver is the only part of the compiler that touches files or starts programs, and it knows nothing of what IL
//! means. `commands` lists the phases of each command; every other module does one of them.

mod asm;
mod cache;
mod cli;
mod codegen;
mod commands;
mod companions;
mod crash;
mod depfile;
mod diagnostics;
mod doctor;
mod dotnet;
mod frontend;
mod identity;
mod init;
mod input;
mod library;
mod link;
mod lowered;
mod manifests;
mod middle;
mod notices;
mod observed;
mod output;
mod profile;
mod reflection;
mod report;
mod resources;
mod response;
mod run;
mod size;
mod split;
mod strip;
mod timings;
mod warm_memory;

use std::ffi::OsString;
use std::process::ExitCode;
use std::thread;

use clap::Parser;
use tracing::level_filters::LevelFilter;

use crate::cli::{Cli, Command};
use crate::diagnostics::{Code, Error, Result};
use crate::input::Role;

/// The importer and the type system recurse as deeply as the input nests. Untouched pages cost nothing.
const STACK_SIZE: usize = 1 << 30;

/// It also takes the place of `malloc`, in which LLVM would spend much of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    warm_memory::keep_free_pages();
    let result = response::expand(std::env::args_os()).and_then(|words| {
        let cli = Cli::parse_from(&words);
        start_tracing(cli.verbose);
        report::configure(&cli.report);
        crash::install_handlers();
        on_large_stack(move || execute(cli.command, &words))
    });
    cache::trim_if_grown();
    match result.and_then(|()| report::check_warnings()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error.print();
            ExitCode::FAILURE
        }
    }
}

fn execute(command: Command, words: &[OsString]) -> Result<()> {
    match command {
        Command::Build(arguments) => commands::build(&arguments),
        Command::Run(arguments) => run::run(&arguments, Role::Program, words),
        Command::Test(arguments) => run::run(&arguments, Role::Tests, words),
        Command::Split(arguments) => split::split(&arguments),
        Command::CompileUnit(arguments) => split::compile_unit(&arguments),
        Command::LinkUnits(arguments) => split::link_units(&arguments),
        Command::Asm(arguments) => asm::run(&arguments),
        Command::Why(arguments) => commands::why(&arguments),
        Command::Size(arguments) => size::run(&arguments),
        Command::Notices(arguments) => notices::run(&arguments),
        Command::Clean => commands::clean(),
        Command::LinkFlags => commands::link_flags(),
        Command::Init(arguments) => init::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Completions { shell } => resources::completions(shell),
        Command::Man => resources::man_page(),
        Command::CmakeModule => resources::cmake_module(),
        Command::Distill { profiles } => profile::distill(&profiles),
    }
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("cilc".into()).stack_size(STACK_SIZE).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::new(Code::System, format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|_| Err(Error::internal("the compiler stopped, for the reason above")))
    })
}

fn start_tracing(verbosity: u8) {
    let level = match verbosity {
        0 => LevelFilter::OFF,
        1 => LevelFilter::INFO,
        2 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .with_writer(std::io::stderr)
        .init();
}
