//! Runs the back end: unit by unit on all processors and through the cache, or once for the whole program.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use cilc_ir::Program;
use cilc_llvm::{Format, Options, Parts, Reuse, Unit};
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
    /// How many parts of the other units came from the local one.
    pub reused_parts: usize,
}

pub fn units(program: &Program, input: &Path, options: &Options, arguments: &CodegenArguments) -> Result<Units> {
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

    let present = Vec::from_iter(keys.iter().flatten().copied());
    let lists = local.as_ref().map(|it| it.displace_units(input, options.opt_level, &present)).unwrap_or_default();
    let mut parts = Parts::default();
    lists.iter().for_each(|list| parts.add(list));

    let (uploads, reused_parts) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
    let objects = complete(&plan, found, workers, |index| {
        let mut reuse = local.as_ref().map(|_| Reuse::of(&parts));
        let compiled = compile(&plan[index], reuse.as_mut())?;
        keep(index, &compiled);
        if let (Some(local), Some(key), Some(reuse)) = (&local, keys[index], reuse) {
            reused_parts.fetch_add(reuse.count, Relaxed);
            local.put_parts(key, &reuse.into_list());
        }
        let upload = remote.as_ref().and(keys[index]).map(|key| (key, compiled.clone()));
        uploads.lock().unwrap_or_else(PoisonError::into_inner).extend(upload);
        Ok(compiled)
    })?;
    if let Some(remote) = remote {
        remote.store(&uploads.into_inner().unwrap_or_else(PoisonError::into_inner));
        remote.report();
    }
    let cacheable = plan.iter().filter(|unit| unit.is_cacheable()).count();
    Ok(Units { objects, cacheable, cached, fetched: cached - kept, reused_parts: reused_parts.into_inner() })
}

/// The objects of all the units. `compile` is given the position of each that was not `found`.
fn complete(
    plan: &[Unit],
    found: Vec<Option<Vec<u8>>>,
    workers: &rayon::ThreadPool,
    compile: impl Fn(usize) -> Result<Vec<u8>> + Sync,
) -> Result<Vec<Vec<u8>>> {
    let progress = progress_bar(plan.iter().map(Unit::cost).sum());
    // The bridge hands units out in the plan's order, dearest first, so no worker is left alone with a long one.
    let mut objects = workers.install(|| {
        let numbered = plan.iter().zip(found).enumerate().par_bridge().map(|(index, (unit, found))| {
            progress.set_message(unit.name().to_owned());
            let compiled = found.map_or_else(|| compile(index), Ok)?;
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
    workers(Some(NonZeroUsize::MIN))?.install(|| finish(unit, compile(unit, None)?))
}

fn compile(unit: &Unit, reuse: Option<&mut Reuse>) -> Result<Vec<u8>> {
    let start = Instant::now();
    let compiled = guarded(unit, || unit.compile(reuse))?;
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
