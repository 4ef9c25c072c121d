//! Each command, as a list of phases.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::Command;

use cilc_analysis::{Analysis, Step};
use cilc_ir::Program;
use cilc_llvm::{Format, Options};

use crate::cache::Cache;
use crate::cli::{BuildArguments, CodegenArguments, Emit, RunArguments, WhyArguments};
use crate::diagnostics::{Code, Error, Result};
use crate::input::Input;
use crate::link::{self, Linker};
use crate::output::{Mode, Output};
use crate::strip::Stripper;
use crate::timings::Timings;
use crate::{codegen, frontend};

pub fn build(arguments: &BuildArguments) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let options = arguments.program.options();
    let input = Input::classify(&arguments.program.input)?;
    let default_name = [input.name(), arguments.emit.file_suffix().as_ref()].join(OsStr::new(""));
    let output = Output::prepare(arguments.output.as_deref().unwrap_or(default_name.as_ref()), input.path())?;
    let stripper = arguments.strip.then(|| Stripper::prepare(&output, input.path())).transpose()?;

    let Analysis { program, separate_libraries, .. } =
        frontend::analyze(&input, &arguments.program, arguments.debug, &mut timings)?;
    let mut one_file = |format| timings.phase("codegen", || codegen::single_file(&program, &options, format));
    let (bytes, mode) = match arguments.emit {
        Emit::Obj => (one_file(Format::Object)?, Mode::Plain),
        Emit::Asm => (one_file(Format::Assembly)?, Mode::Plain),
        Emit::LlvmIr => (one_file(Format::LlvmIr)?, Mode::Plain),
        Emit::Ir => (program.display().to_string().into_bytes(), Mode::Plain),
        Emit::Exe => (executable(&program, &options, &arguments.codegen, &mut timings)?, Mode::Executable),
    };
    let bytes = match stripper {
        Some(stripper) => timings.phase("strip", || stripper.strip(&bytes))?,
        None => bytes,
    };
    output.write_libraries(&separate_libraries)?;
    output.write(&bytes, mode)?;
    timings.report();
    Ok(())
}

/// Returns only on failure: the program replaces this process, so that its signals, streams and status are its own.
pub fn run(arguments: &RunArguments) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let input = Input::classify(&arguments.program.input)?;

    let analysis = frontend::analyze(&input, &arguments.program, arguments.debug, &mut timings)?;
    let bytes = executable(&analysis.program, &arguments.program.options(), &arguments.codegen, &mut timings)?;
    let path = Cache::locate()?.keep_file(input.name(), &bytes, Mode::Executable)?;
    Output::File(path.clone()).write_libraries(&analysis.separate_libraries)?;
    timings.report();

    let cause = Command::new(&path).args(&arguments.arguments).exec();
    Err(Error::about(Code::System, &path, format!("cannot be run: {cause}"))
        .help("set CILC_CACHE_DIR to a directory where programs may run"))
}

pub fn why(arguments: &WhyArguments) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let input = Input::classify(&arguments.program.input)?;

    let analysis = frontend::analyze(&input, &arguments.program, false, &mut timings)?;
    let chains = analysis.why(&arguments.name);
    timings.report();
    if chains.is_empty() {
        return Err(not_reachable(&arguments.name, analysis.names()));
    }
    Output::Standard.write(describe_chains(&chains, arguments.limit.get()).as_bytes(), Mode::Plain)
}

pub fn link_flags() -> Result<()> {
    let runtime = Cache::locate()?.keep_file(link::RUNTIME_NAME.as_ref(), link::RUNTIME, Mode::Plain)?;
    Output::Standard.write(&link::flags(&runtime), Mode::Plain)
}

fn executable(
    program: &Program,
    options: &Options,
    arguments: &CodegenArguments,
    timings: &mut Timings,
) -> Result<Vec<u8>> {
    let linker = Linker::find()?;
    let units = timings.phase("codegen", || codegen::units(program, options, arguments))?;
    timings.detail(format_args!("{} units, {} from the cache", units.objects.len(), units.cached));
    let bytes = timings.phase("link", || linker.link(&units.objects))?;
    timings.detail(format_args!("{} bytes", bytes.len()));
    Ok(bytes)
}

fn describe_chains(chains: &[Vec<Step>], limit: usize) -> String {
    let describe = |chain: &Vec<Step>| {
        let heading = chain.last().map(|target| format!("{} is reachable:\n", target.name));
        let steps = chain.iter().enumerate().map(|(index, step)| {
            format!("  {} {}  ({})\n", if index == 0 { "  " } else { "->" }, step.name, step.reason)
        });
        heading.into_iter().chain(steps).collect::<String>()
    };
    let mut paragraphs: Vec<_> = chains.iter().take(limit).map(describe).collect();
    if chains.len() > limit {
        paragraphs.push(format!("{} more match; give a longer name, or raise --limit.\n", chains.len() - limit));
    }
    paragraphs.join("\n")
}

fn not_reachable<'a>(name: &str, reachable: impl Iterator<Item = &'a str>) -> Error {
    let error = Error::new(Code::NotReachable, format!("no reachable method or type is called '{name}'"));
    match similar_names(name, reachable).as_slice() {
        [] => error,
        similar => error.help(format!("these are reachable: {}", similar.join(", "))),
    }
}

/// The few names whose end is nearest to `wanted`, which may lack its namespace and parameters.
pub fn similar_names<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let without_parameters = |name: &'a str| name.split_once('(').map_or(name, |(name, _)| name);
    let wanted = wanted.to_lowercase();
    let parts = wanted.split('.').count();
    let ranked: BTreeSet<_> = names
        .map(without_parameters)
        .map(|name| {
            let start = name.rmatch_indices('.').nth(parts - 1).map_or(0, |(dot, _)| dot + 1);
            (strsim::levenshtein(&wanted, &name[start..].to_lowercase()), name)
        })
        .filter(|(distance, _)| *distance <= wanted.len() / 4)
        .collect();
    ranked.into_iter().take(3).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_name_suggests_each_near_one_once() {
        let names = ["System.Console.WriteLine(string)", "System.Console.WriteLine(int)", "System.Math.Abs(int)"];
        assert_eq!(similar_names("console.WritLine", names.into_iter()), ["System.Console.WriteLine"]);
        assert!(similar_names("Frobnicate", names.into_iter()).is_empty());
    }
}
