//! A build in three steps, for an engine such as Ninja or Bazel to run: `split`, `compile-unit` and `link-units`.
//!
//! A unit's files are named by its content. One that an edit did not touch therefore stays as it is, and the link never
//! takes an object of an earlier version.

mod file;
mod ninja;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use cilc_llvm::{StandaloneUnit, Unit};
use clap::Args;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use serde::{Deserialize, Serialize};

use self::file::Kind;
use self::ninja::NinjaFile;
use crate::cli::{BuildArguments, Emit, reject};
use crate::companions::Companions;
use crate::diagnostics::{Code, Error, Result};
use crate::input::{NativeAssets, list};
use crate::link::{LinkArguments, Linker, Runtime};
use crate::lowered::Lowered;
use crate::output::{Mode, Output, directory_of};
use crate::strip::Stripper;
use crate::timings::Timings;
use crate::{codegen, commands, report};

const PLAN: &str = "link.plan";
const UNIT: &str = "unit";
const OBJECT: &str = "o";
const STEM_DIGITS: usize = 32;

#[derive(Args)]
pub struct SplitArguments {
    /// Where to write the units, link.plan and build.ninja
    #[arg(long = "dir", value_name = "DIR")]
    directory: PathBuf,

    #[command(flatten)]
    build: BuildArguments,
}

#[derive(Args)]
pub struct CompileUnitArguments {
    /// A unit that `cilc split` wrote
    unit: PathBuf,

    /// Where to write the object [default: beside the unit, with .o for .unit]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Args)]
pub struct LinkUnitsArguments {
    /// The link.plan that `cilc split` wrote
    plan: PathBuf,

    /// Where to write the executable or library
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// A directory that holds objects of the units; repeatable [default: that of the plan]
    #[arg(long = "objects", value_name = "DIR")]
    object_directories: Vec<PathBuf>,

    /// Move the symbols and debug information to a second file, FILE.dbg
    #[arg(long)]
    strip: bool,

    #[command(flatten)]
    link: LinkArguments,
}

/// What the link needs besides the objects.
#[derive(Serialize, Deserialize)]
struct Plan<'a> {
    emit: Emit,
    runtime: Runtime,
    /// The units' files without their extensions, in the order of the link.
    stems: Vec<String>,
    #[serde(borrow)]
    exports: Vec<&'a str>,
    separate_libraries: Vec<(&'a str, Vec<u8>)>,
    assets: NativeAssets,
}

pub fn split(SplitArguments { directory, build: arguments }: &SplitArguments) -> Result<()> {
    arguments.check();
    if !arguments.emit.is_made_of_units() || arguments.output.as_deref() == Some("-".as_ref()) {
        reject("split needs --emit exe, shared or static, and a file to write that to");
    }
    let mut timings = Timings::new(arguments.program.timings);
    let input = arguments.input()?;
    let path = arguments.output_path(&input);
    fs::create_dir_all(directory).map_err(|cause| Error::unwritable(directory, cause).help("choose another --dir"))?;
    Output::prepare(&path, input.path())?;
    arguments.link.words()?;
    let ninja = NinjaFile::prepare(directory, &path, arguments)?;
    let companions = Companions::prepare(arguments, &input, &path)?;

    let Lowered { mut program, exports, separate_libraries, assets, texts } =
        Lowered::of(&input, arguments, &companions, &mut timings)?;
    let options = arguments.program.options();
    commands::fold(&mut program, &options, &mut timings);
    let units = cilc_llvm::plan(&program, &options);
    let workers = codegen::workers(arguments.codegen.jobs)?;
    let write_units = || units.par_iter().map(|unit| write_unit(directory, unit)).collect::<Result<Vec<_>>>();
    let (stems, are_new): (Vec<_>, Vec<_>) =
        timings.phase("split", || workers.install(write_units))?.into_iter().unzip();
    timings.detail(format_args!("{} units, {} written", units.len(), are_new.iter().filter(|&&is_new| is_new).count()));

    let ninja = ninja.with_units(stems.iter().map(String::as_str).zip(units.iter().map(Unit::name)));
    let runtime = Runtime::of(&program, arguments.program.native_libraries);
    let plan = Plan { emit: arguments.emit, runtime, stems, exports, separate_libraries, assets };
    write_if_changed(&directory.join(PLAN), &Kind::Plan.encode(&plan)?)?;
    let ninja_path = directory.join(ninja::FILE_NAME);
    companions.write(&texts, &ninja_path)?;
    Output::File(ninja_path).write(&ninja, Mode::Plain)?;
    remove_other_units(directory, &plan.stems)?;
    timings.report();
    Ok(())
}

pub fn compile_unit(arguments: &CompileUnitArguments) -> Result<()> {
    let standalone: StandaloneUnit = Kind::Unit.read(&arguments.unit)?;
    let path = arguments.output.clone().unwrap_or_else(|| arguments.unit.with_extension(OBJECT));
    let output = Output::prepare(&path, &arguments.unit)?;
    let unit = standalone.unit().ok_or_else(|| {
        Error::about(Code::BadUnitFile, &arguments.unit, "is for --cpu native, on a processor that is not this one")
            .help("give `cilc split` a level, such as --cpu x86-64-v3")
    })?;
    output.write(&codegen::object(&unit)?, Mode::Plain)
}

pub fn link_units(arguments: &LinkUnitsArguments) -> Result<()> {
    let plan: Plan = Kind::Plan.read(&arguments.plan)?;
    if arguments.strip && plan.emit == Emit::Static {
        reject("--strip needs an executable or a shared library");
    }
    let output = Output::prepare(&arguments.output, &arguments.plan)?;
    let stripper = arguments.strip.then(|| Stripper::prepare(&output, &arguments.plan)).transpose()?;
    let linker = Linker::find()?.with(&arguments.link)?;

    let objects = plan.stems.iter().map(|stem| read_object(stem, arguments)).collect::<Result<Vec<_>>>()?;
    let product = plan.emit.product(&arguments.output, &plan.exports);
    let linked = linker.link(&objects, &plan.runtime.archives(), product)?;
    report::check_warnings()?;
    let bytes = if let Some(stripper) = stripper { stripper.strip(&linked)? } else { linked.whole()? };
    plan.assets.copy_beside(&output)?;
    output.write_libraries(&plan.separate_libraries)?;
    output.write(&bytes, plan.emit.mode())
}

/// Gives the stem of the file's name, and whether the file had to be written.
fn write_unit(directory: &Path, unit: &Unit) -> Result<(String, bool)> {
    let bytes = Kind::Unit.encode(&unit.standalone())?;
    let stem = blake3::hash(&bytes).to_hex()[..STEM_DIGITS].to_owned();
    let is_new = write_if_changed(&directory.join(&stem).with_extension(UNIT), &bytes)?;
    Ok((stem, is_new))
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<bool> {
    let is_changed = !fs::read(path).is_ok_and(|existing| existing == bytes);
    if is_changed {
        Output::File(path.to_owned()).write(bytes, Mode::Plain)?;
    }
    Ok(is_changed)
}

/// The directory may hold the user's files too, so only what is named like ours goes.
fn remove_other_units(directory: &Path, stems: &[String]) -> Result<()> {
    let current: BTreeSet<_> = stems.iter().map(String::as_str).collect();
    for path in list(directory)? {
        let Some((stem, UNIT | OBJECT)) = path.file_name().and_then(|name| name.to_str()?.split_once('.')) else {
            continue;
        };
        if stem.len() == STEM_DIGITS && stem.bytes().all(|digit| digit.is_ascii_hexdigit()) && !current.contains(stem) {
            fs::remove_file(&path).map_err(|cause| Error::unwritable(&path, cause))?;
        }
    }
    Ok(())
}

fn read_object(stem: &str, arguments: &LinkUnitsArguments) -> Result<Vec<u8>> {
    let (name, directories) = (format!("{stem}.{OBJECT}"), &arguments.object_directories);
    let found = directories.iter().map(|directory| directory.join(&name)).find(|path| path.exists());
    let path = found.unwrap_or_else(|| directory_of(&arguments.plan).join(&name));
    let remedy = format!("make it with `cilc compile-unit {stem}.{UNIT}`");
    let bytes = fs::read(&path).map_err(|cause| Error::unreadable(&path, cause).help(&remedy))?;
    match object::File::parse(&*bytes) {
        Ok(_) => Ok(bytes),
        Err(cause) => Err(Error::about(Code::BadUnitFile, &path, format!("is damaged: {cause}")).help(remedy)),
    }
}
