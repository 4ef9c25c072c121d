//! `cilc notices` and `--notices`: the licence notices of all that is compiled or linked into a program.
//!
//! Every text is read from where its component is installed. One that cannot be found is reported, never made up.

mod dotnet;
mod native;
mod notice;
mod package;

use std::collections::BTreeMap;
use std::path::PathBuf;

use cilc_program::{Analysis, Roots};
use clap::Args;
use serde::Deserialize;

use self::notice::Notice;
use crate::cli::ProgramArguments;
use crate::diagnostics::Result;
use crate::frontend::{Application, analyze_from};
use crate::input::Input;
use crate::library;
use crate::link::LinkArguments;
use crate::output::{Mode, Output};
use crate::timings::Timings;

#[derive(Args)]
pub struct NoticesArguments {
    #[command(flatten)]
    program: ProgramArguments,

    /// Where to write the notices
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    #[command(flatten)]
    link: LinkArguments,
}

/// What was gathered when the runtime was built.
#[derive(Deserialize)]
struct RuntimeNotices {
    closed: Vec<Notice>,
    open: Vec<Notice>,
    /// The standard texts of licences, by their SPDX identifiers.
    licences: BTreeMap<String, String>,
}

pub fn run(arguments: &NoticesArguments) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let input = Input::classify(&arguments.program.input)?;
    let output = Output::prepare(&arguments.output, input.path())?;
    let application = Application::open(&input, &arguments.program, &mut timings)?;
    let Application { types, input: assembly, .. } = &application;
    let is_library = types.entry_point(*assembly).is_none();
    let exports = is_library.then(|| library::exports(types, *assembly, input.path())).transpose()?;
    let roots = exports.as_deref().map_or(Roots::EntryPoint, Roots::Exports);
    let analysis = analyze_from(&application, roots, false, &mut timings)?;
    timings.report();
    output.write(text(&application, &analysis, &arguments.link)?.as_bytes(), Mode::Plain)
}

pub fn text(application: &Application, analysis: &Analysis, link: &LinkArguments) -> Result<String> {
    let runtime: RuntimeNotices =
        serde_json::from_str(cilc_runtime_bundle::NOTICES).expect("the runtime's build wrote these");
    let mut notices = dotnet::notices(application)?;
    notices.extend(package::notices(application)?);
    notices.extend(native::notices(link)?);
    notices.extend(if analysis.opened.is_some() { runtime.open } else { runtime.closed });
    notices.iter_mut().for_each(|notice| notice.add_standard_texts(&runtime.licences));
    Ok(notice::render(application.types.assembly_name(application.input), &notices))
}
