//! Runs the back end: unit by unit on all processors and through the cache, or once for the whole program.

use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use cilc_ir::Program;
use cilc_llvm::{Format, Options, Unit};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::iter::{IntoParallelRefIterator, ParallelBridge, ParallelIterator};

use crate::cache::{Cache, RemoteCache, unit_key};
use crate::cli::CodegenArguments;
use crate::diagnostics::{Code, Error, Result};
use crate::{crash, identity};

/// Some of LLVM's passes recurse along the blocks of a function.
const WORKER_STACK_SIZE: usize = 64 << 20;

pub struct Units {
    /// In the order of the plan, whichever finished first.
    pub objects: Vec<Vec<u8>>,
    /// How many of them a cache can hold.
    pub cacheable: usize,
    /// How many of those came from one.
    pub cached: usize,
    /// How many of those came from the remote one.
    pub fetched: usize,
}

pub fn units(program: &Program, options: &Options, arguments: &CodegenArguments) -> Result<Units> {
    let workers = workers(arguments.jobs)?;
    let plan = workers.install(|| cilc_llvm::plan(program, options));
    let compiler = identity::compiler().ok().filter(|_| !arguments.no_cache);
    let local = compiler.and_then(|_| Cache::locate().ok());
    let remote = compiler.and(arguments.remote_cache.clone().flatten()).map(RemoteCache::new);

    let look_up = |unit: &Unit| {
        let key = compiler.and_then(|compiler| unit_key(unit, compiler));
        (key, local.as_ref().zip(key).and_then(|(local, key)| local.get(key)))
    };
    let (keys, mut found): (Vec<_>, Vec<_>) = workers.install(|| plan.par_iter().map(look_up).unzip());
    let keep =
        |index: usize, compiled: &[u8]| local.iter().zip(keys[index]).for_each(|(it, key)| it.put(key, compiled));
    let kept = found.iter().flatten().count();
    if let Some(remote) = &remote {
        let missing = (0..plan.len()).filter(|&index| found[index].is_none());
        for (index, compiled) in remote.fetch(&Vec::from_iter(missing.filter_map(|index| Some((index, keys[index]?)))))
        {
            keep(index, &compiled);
            found[index] = Some(compiled);
        }
    }
    let cached = found.iter().flatten().count();

    let uploads = Mutex::new(Vec::new());
    let objects = complete(&plan, found, workers, |index, compiled| {
        keep(index, compiled);
        let upload = remote.as_ref().and(keys[index]).map(|key| (key, compiled.to_vec()));
        uploads.lock().unwrap_or_else(PoisonError::into_inner).extend(upload);
    })?;
    if let Some(remote) = remote {
        remote.store(&uploads.into_inner().unwrap_or_else(PoisonError::into_inner));
        remote.report();
    }
    let cacheable = plan.iter().filter(|unit| unit.is_cacheable()).count();
    Ok(Units { objects, cacheable, cached, fetched: cached - kept })
}

/// The objects of all the units. Those that were not `found` are compiled, and shown to `on_compiled`.
fn complete(
    plan: &[Unit],
    found: Vec<Option<Vec<u8>>>,
    workers: &rayon::ThreadPool,
    on_compiled: impl Fn(usize, &[u8]) + Sync,
) -> Result<Vec<Vec<u8>>> {
    let progress = progress_bar(plan.iter().map(Unit::cost).sum());
    // The bridge hands units out in the plan's order, dearest first, so no worker is left alone with a long one.
    let mut objects = workers.install(|| {
        let numbered = plan.iter().zip(found).enumerate().par_bridge().map(|(index, (unit, found))| {
            progress.set_message(unit.name().to_owned());
            let compiled = found.map_or_else(|| compile(unit).inspect(|compiled| on_compiled(index, compiled)), Ok)?;
            let object = finish(unit, compiled)?;
            progress.inc(unit.cost());
            Ok((index, object))
        });
        numbered.collect::<Result<Vec<_>>>()
    })?;
    objects.sort_unstable_by_key(|(index, _)| *index);
    Ok(objects.into_iter().map(|(_, object)| object).collect())
}

/// The threads that the optimiser and the backends run on. The first call decides how many there are.
pub fn workers(jobs: Option<NonZeroUsize>) -> Result<&'static rayon::ThreadPool> {
    static WORKERS: OnceLock<Result<rayon::ThreadPool>> = OnceLock::new();
    let start = || {
        rayon::ThreadPoolBuilder::new()
            .num_threads(jobs.map_or(0, NonZeroUsize::get))
            .thread_name(|index| format!("worker-{index}"))
            .stack_size(WORKER_STACK_SIZE)
            .build()
            .map_err(|cause| Error::new(Code::System, format!("cannot start threads: {cause}")).help("lower -j"))
    };
    WORKERS.get_or_init(start).as_ref().map_err(Error::clone)
}

pub fn single_file(program: &Program, options: &Options, format: Format) -> Result<Vec<u8>> {
    crash::guard("the whole program", &cilc_llvm::method_names(program), || cilc_llvm::emit(program, options, format))
}

/// The object of one unit, without the cache.
pub fn object(unit: &Unit) -> Result<Vec<u8>> {
    workers(Some(NonZeroUsize::MIN))?.install(|| finish(unit, compile(unit)?))
}

fn compile(unit: &Unit) -> Result<Vec<u8>> {
    let start = Instant::now();
    let compiled = guarded(unit, || unit.compile())?;
    tracing::debug!(cost = unit.cost(), bytes = compiled.len(), "compiled {} in {:.1?}", unit.name(), start.elapsed());
    Ok(compiled)
}

fn finish(unit: &Unit, compiled: Vec<u8>) -> Result<Vec<u8>> {
    unit.finish(compiled).map_err(|cause| Error::internal(format!("in unit {}: {cause}", unit.name())))
}

/// Runs LLVM on a unit, so that any failure names the unit's methods.
pub fn guarded<T>(unit: &Unit, work: impl FnOnce() -> std::result::Result<T, cilc_llvm::Error>) -> Result<T> {
    crash::guard(&format!("unit {}", unit.name()), &unit.method_names(), work)
}

/// Draws only on a terminal, and not between lines of the log.
fn progress_bar(total_cost: u64) -> ProgressBar {
    if tracing::enabled!(tracing::Level::INFO) {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("Compiling [{bar:30}] {percent:>3}% {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    ProgressBar::new(total_cost).with_style(style).with_finish(ProgressFinish::AndClear)
}
