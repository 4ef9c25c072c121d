//! `cilc run` and `cilc test`: compile a program into the cache, unless that has been done, and become it.

mod content;
mod record;
mod test_runner;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use cilc_program::Roots;

use self::record::Record;
use crate::cache::{Cache, KeptFile};
use crate::cli::RunArguments;
use crate::diagnostics::{Code, Error, Result};
use crate::dotnet::sdk;
use crate::frontend::{self, Application, InputAssembly};
use crate::input::{Input, NativeAssets, Role};
use crate::link::Product;
use crate::output::Mode;
use crate::timings::Timings;
use crate::{commands, middle, observed, report};

/// Returns only on failure: the program replaces this process, so that its signals, streams and status are its own.
/// `words` are the whole command line.
pub fn run(arguments: &RunArguments, role: Role, words: &[OsString]) -> Result<()> {
    let mut timings = Timings::new(arguments.program.timings);
    let path = executable(arguments, role, words, &mut timings)?;
    timings.report();

    let cause = Command::new(&path).args(&arguments.arguments).exec();
    Err(Error::about(Code::System, &path, format!("cannot be run: {cause}"))
        .help("set CILC_CACHE_DIR to a directory where programs may run"))
}

fn executable(arguments: &RunArguments, role: Role, words: &[OsString], timings: &mut Timings) -> Result<PathBuf> {
    let RunArguments { program, codegen, link, .. } = arguments;
    let input = Input::classify(&program.input)?.with_role(role);
    let cache = Cache::locate()?;

    // Nothing says all that MSBuild reads, so it always runs, and its output is what is compared.
    let needs_msbuild = sdk::needs_msbuild(&input)?;
    let prebuilt = needs_msbuild.then(|| InputAssembly::of(&input, program, timings)).transpose()?;
    let key = record::key(arguments, words, &input, needs_msbuild);
    if let Some(key) = key {
        let scratch = prebuilt.as_ref().and_then(InputAssembly::scratch);
        if let Some(executable) = timings.phase("reuse", || Record::reuse(&cache, key, scratch)) {
            timings.detail("nothing has changed");
            return Ok(executable);
        }
        observed::start();
    }

    let assembly = prebuilt.map_or_else(|| InputAssembly::of(&input, program, timings), Ok)?;
    if role == Role::Tests {
        test_runner::require(&assembly.path, input.path())?;
    }
    let application = Application::around(&assembly, &input, program, timings)?;
    let mut analysis = frontend::analyze_from(&application, Roots::EntryPoint, arguments.debug, timings)?;
    let mut files = if needs_msbuild { content::files(&assembly)? } else { Vec::new() };
    let assets = NativeAssets::of(&assembly.path)?.into_files();
    drop(application);
    let facts = match assembly.scratch() {
        Some(scratch) if needs_msbuild => observed::stop().relative_to(scratch),
        Some(scratch) => observed::stop().without(scratch),
        None => observed::stop(),
    };
    // If a file was edited meanwhile, nobody knows which version the SDK read.
    let key = key.filter(|_| facts.hold(assembly.scratch()));
    drop(assembly);

    middle::run(&mut analysis.program, &analysis.layout, middle::Settings::of_build(program, codegen), timings)?;
    let bytes =
        commands::linked(&mut analysis.program, program, codegen, link, Product::Executable, timings)?.whole()?;

    let libraries = analysis.separate_libraries.into_iter().map(|(name, bytes)| (format!("{name}.so").into(), bytes));
    let native = libraries.chain(assets).chain([(input.name().to_owned(), bytes)]);
    for (name, bytes) in native {
        // The launcher that the SDK made for `dotnet` has the executable's name.
        files.retain(|file| !file.name.starts_with(&name));
        files.push(KeptFile { name: name.into(), bytes: bytes.into(), mode: Mode::Executable });
    }
    let directory = cache.keep_files(&files)?;
    let executable = directory.join(input.name());
    if let Some(key) = key {
        let mut record = Record { facts, messages: report::transcript(), executable: executable.clone().into() };
        files.iter().for_each(|file| record.facts.add_file(&directory.join(&file.name), &file.bytes));
        record.store(&cache, key);
    }
    Ok(executable)
}
