//! `cilc size`: builds the executable, and says whom each of its bytes is there for.
//!
//! `ledger` divides the file among symbols and sections, `owners` finds the method or type behind each symbol, and
//! `summary` adds them up as a tree, which `render` writes.

mod ledger;
mod owners;
mod render;
mod summary;

use std::path::PathBuf;

use cilc_program::Roots;
use clap::{Args, ValueEnum};

use self::owners::Owners;
use self::summary::Summary;
use crate::cli::{CodegenArguments, ProgramArguments};
use crate::commands::linked;
use crate::diagnostics::{Error, Result};
use crate::frontend::{Application, analyze_from};
use crate::input::Input;
use crate::link::{LinkArguments, Product};
use crate::middle;
use crate::output::{Mode, Output};
use crate::strip;
use crate::timings::Timings;

#[derive(Args)]
pub struct SizeArguments {
    #[command(flatten)]
    program: ProgramArguments,

    /// The form of the report; html is a treemap
    #[arg(long, default_value = "text")]
    format: Format,

    /// Where to write the report
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// How many rows each table of the text has
    #[arg(long, value_name = "N", default_value = "15")]
    limit: std::num::NonZeroUsize,

    /// Measure the executable without its symbols
    #[arg(long)]
    strip: bool,

    #[command(flatten)]
    link: LinkArguments,

    #[command(flatten)]
    codegen: CodegenArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

pub fn run(arguments: &SizeArguments) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let input = Input::classify(&arguments.program.input)?;
    let output = Output::prepare(&arguments.output, input.path())?;
    let application = Application::open(&input, &arguments.program, &mut timings)?;
    let mut analysis = analyze_from(&application, Roots::EntryPoint, false, &mut timings)?;

    let SizeArguments { program, codegen, link, .. } = arguments;
    middle::run(&mut analysis.program, &analysis.layout, middle::Settings::of_build(program, codegen), &mut timings)?;
    let linked = linked(&mut analysis.program, program, codegen, link, Product::Executable, &mut timings)?;
    let stripped = arguments.strip.then(|| strip::split(&linked, input.name().as_ref())).transpose()?;
    let whole = linked.whole()?;
    let measured = stripped.as_ref().map_or(&whole, |parts| &parts.executable);
    let entries = ledger::divide(measured, &whole).map_err(Error::internal)?;
    let owners = Owners::new(&application.types, &analysis);
    let summary = Summary::new(input.name().to_string_lossy().into_owned(), &entries, &owners);
    timings.report();

    let text = match arguments.format {
        Format::Text => render::text(&summary, arguments.limit.get()),
        Format::Json => render::json(&summary),
        Format::Html => render::html(&summary),
    };
    output.write(text.as_bytes(), Mode::Plain)
}
