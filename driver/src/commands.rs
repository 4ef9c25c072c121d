//! Each command, as a list of phases.

use std::collections::BTreeSet;

use cilc_ir::Program;
use cilc_llvm::{Format, OptLevel, Options};
use cilc_program::{Opened, Roots, Step};
use indicatif::HumanBytes;

use crate::cache::{Cache, KeptFile};
use crate::cli::{BuildArguments, CodegenArguments, Emit, ProgramArguments, WhyArguments};
use crate::companions::Companions;
use crate::diagnostics::{Code, Error, Result};
use crate::frontend::Application;
use crate::input::Input;
use crate::link::{self, LinkArguments, Linked, Linker, Product, Runtime};
use crate::lowered::Lowered;
use crate::output::{Mode, Output};
use crate::strip::Stripper;
use crate::timings::Timings;
use crate::{codegen, frontend, report};

pub fn build(arguments: &BuildArguments) -> Result<()> {
    arguments.check();
    let mut timings = Timings::new(arguments.program.timings);
    let input = arguments.input()?;
    let path = arguments.output_path(&input);
    let output = Output::prepare(&path, input.path())?;
    let companions = Companions::prepare(arguments, &input, &path)?;
    let stripper = arguments.strip.then(|| Stripper::prepare(&output, input.path())).transpose()?;

    let Lowered { mut program, exports, separate_libraries, assets, texts } =
        Lowered::of(&input, arguments, &companions, &mut timings)?;
    let options = arguments.program.options();
    let mut single_file = |format| timings.phase("codegen", || codegen::single_file(&program, &options, format));
    let bytes = match arguments.emit {
        Emit::Obj => single_file(Format::Object)?,
        Emit::Asm => single_file(Format::Assembly)?,
        Emit::LlvmIr => single_file(Format::LlvmIr)?,
        Emit::Ir => program.display().to_string().into_bytes(),
        Emit::Exe | Emit::Shared | Emit::Static => {
            let product = arguments.emit.product(&path, &exports);
            let linked =
                linked(&mut program, &arguments.program, &arguments.codegen, &arguments.link, product, &mut timings)?;
            assets.copy_beside(&output)?;
            match stripper {
                Some(stripper) => timings.phase("strip", || stripper.strip(&linked))?,
                None => linked.whole()?,
            }
        }
    };
    output.write_libraries(&separate_libraries)?;
    companions.write(&texts, &path)?;
    output.write(&bytes, arguments.emit.mode())?;
    // Freeing it would take a hundredth of the build, and the process is about to end.
    std::mem::forget(program);
    timings.report();
    Ok(())
}

pub fn why(arguments: &WhyArguments) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let input = Input::classify(&arguments.program.input)?;

    let application = Application::open(&input, &arguments.program, &mut timings)?;
    let analysis = frontend::analyze_from(&application, Roots::EntryPoint, false, &mut timings)?;
    timings.report();
    let Some(name) = &arguments.name else {
        return Output::Standard.write(describe_openness(analysis.opened.as_ref()).as_bytes(), Mode::Plain);
    };
    let chains = analysis.reasons.chains_to(&application.types, name);
    if chains.is_empty() {
        return Err(not_reachable(name, analysis.reasons.names(&application.types).iter().map(String::as_str)));
    }
    Output::Standard.write(describe_chains(&chains, arguments.limit.get()).as_bytes(), Mode::Plain)
}

pub fn clean() -> Result<()> {
    let (directory, freed) = Cache::locate()?.clear()?;
    eprintln!("Removed {} from {}", HumanBytes(freed), directory.display());
    Ok(())
}

pub fn link_flags() -> Result<()> {
    let cache = Cache::locate()?;
    let keep = |&(name, bytes): &link::Archive| {
        Ok(cache.keep_files(&[KeptFile { name: name.into(), bytes: bytes.into(), mode: Mode::Plain }])?.join(name))
    };
    let archives = Runtime::OpenAndPlain.archives().iter().map(keep).collect::<Result<Vec<_>>>()?;
    Output::Standard.write(&link::flags(&archives), Mode::Plain)
}

pub fn linked(
    program: &mut Program,
    settings: &ProgramArguments,
    arguments: &CodegenArguments,
    link: &LinkArguments,
    product: Product,
    timings: &mut Timings,
) -> Result<Linked> {
    let (linker, options) = (Linker::find()?.with(link)?, &settings.options());
    let runtime = Runtime::of(program, settings.native_libraries);
    fold(program, options, timings);
    let units = timings.phase("codegen", || codegen::units(program, &settings.input, options, arguments))?;
    let fetched = if units.fetched > 0 { format!(", {} of them remote", units.fetched) } else { String::new() };
    let parts =
        if units.reused_parts > 0 { format!("; {} parts of the rest", units.reused_parts) } else { String::new() };
    timings.detail(format_args!("{} units, {} from the cache{fetched}{parts}", units.cacheable, units.cached));
    let linked = timings.phase("link", || linker.link(&units.objects, &runtime.archives(), product))?;
    report::check_warnings()?;
    Ok(linked)
}

pub fn fold(program: &mut Program, options: &Options, timings: &mut Timings) {
    if options.opt_level != OptLevel::O0 {
        let (identical, shared) =
            timings.phase("fold", || (cilc_opt::merge_identical(program), cilc_opt::share_generics(program)));
        timings.detail(format_args!("{identical} identical functions, {shared} that share a body"));
    }
}

fn describe_openness(opened: Option<&Opened>) -> String {
    match opened {
        None => "The program is closed: it carries no metadata and no run-time compiler.\n".to_owned(),
        Some(Opened { other_cause: Some(cause), .. }) => format!("The program is open because {cause}.\n"),
        Some(Opened { cause, .. }) => {
            format!("The program is open because {}", describe_chains(std::slice::from_ref(cause), 1))
        }
    }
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
