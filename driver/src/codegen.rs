//! Runs the back end: unit by unit on all processors and through the cache, or once for the whole program.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use cilc_ir::Program;
use cilc_llvm::{Format, Options, Unit};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::cache::Cache;
use crate::cli::CodegenArguments;
use crate::crash;
use crate::diagnostics::{Code, Error, Result};

/// Some of LLVM's passes recurse along the blocks of a function.
const WORKER_STACK_SIZE: usize = 64 << 20;

pub struct Units {
    /// In the order of the plan, whichever finished first.
    pub objects: Vec<Vec<u8>>,
    /// How many of them came from the cache.
    pub cached: usize,
}

pub fn units(program: &Program, options: &Options, arguments: &CodegenArguments) -> Result<Units> {
    let plan = cilc_llvm::plan(program, options);
    let cache = if arguments.no_cache { None } else { Cache::locate().ok().and_then(Cache::for_units) };
    let workers = workers("llvm", arguments.jobs, plan.len())?;
    let progress = progress_bar(plan.iter().map(Unit::cost).sum());
    let cached = AtomicUsize::new(0);

    let look_up_or_compile = |unit: &Unit| {
        let Some(cache) = &cache else { return compile(unit) };
        let key = unit.key();
        if let Some(compiled) = cache.get(&key) {
            cached.fetch_add(1, Ordering::Relaxed);
            return Ok(compiled);
        }
        compile(unit).inspect(|compiled| cache.put(&key, compiled))
    };
    // The bridge hands units out in the plan's order, dearest first, so no worker is left alone with a long one.
    let mut objects = workers.install(|| {
        let numbered = plan.iter().enumerate().par_bridge().map(|(index, unit)| {
            progress.set_message(unit.name().to_owned());
            let compiled = look_up_or_compile(unit)?;
            let object =
                unit.finish(compiled).map_err(|cause| Error::internal(format!("in unit {}: {cause}", unit.name())))?;
            progress.inc(unit.cost());
            Ok((index, object))
        });
        numbered.collect::<Result<Vec<_>>>()
    })?;
    objects.sort_unstable_by_key(|(index, _)| *index);

    let cached = cached.into_inner();
    if let Some(cache) = cache.filter(|_| cached < plan.len()) {
        cache.trim();
    }
    Ok(Units { objects: objects.into_iter().map(|(_, object)| object).collect(), cached })
}

/// Threads that the optimiser and LLVM can run on, no more than there are units of work.
pub fn workers(name: &'static str, jobs: Option<NonZeroUsize>, units: usize) -> Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(0, NonZeroUsize::get).min(units))
        .thread_name(move |index| format!("{name}-{index}"))
        .stack_size(WORKER_STACK_SIZE)
        .build()
        .map_err(|cause| Error::new(Code::System, format!("cannot start threads: {cause}")).help("lower -j"))
}

pub fn single_file(program: &Program, options: &Options, format: Format) -> Result<Vec<u8>> {
    crash::guard("the whole program", &cilc_llvm::method_names(program), || cilc_llvm::emit(program, options, format))
}

fn compile(unit: &Unit) -> Result<Vec<u8>> {
    let start = Instant::now();
    let compiled = guarded(unit, || unit.compile())?;
    tracing::debug!(cost = unit.cost(), bytes = compiled.len(), "compiled {} in {:.1?}", unit.name(), start.elapsed());
    Ok(compiled)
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
