//! Reachability, and the whole program that follows from it.
//!
//! `reach` runs a rapid type analysis from the runtime's entry points, importing each function as it is found and
//! noting why. `dispatch` then turns virtual calls into direct ones or table loads, `data` lays out the type
//! descriptors, statics and literals, `aliasing` corrects what the importer assumed of memory, and `assemble` names
//! everything. Whenever the importer meets a type with a static
//! constructor, `preinit` tries to run that at once.
//!
//! A program is first taken to be closed. If that search comes to reflection that needs metadata, it is dropped, and
//! all starts again for an open program, in which the framework's reflection is compiled instead of being cut off.

mod aliasing;
mod assemble;
mod assembly_location;
mod catalog;
mod data;
mod dispatch;
mod endings;
mod explain;
mod linkage;
mod openness;
mod ownership;
mod preinit;
mod profile;
mod reach;
mod unavailable;

use cilc_framework::{Bindings, ProgramKind};
use cilc_import::{Context, Options, World};
use cilc_ir::Program;
use cilc_target::Features;
use cilc_types::{AssemblyId, MethodId, TypeSystem};

pub use crate::catalog::{Catalog, Subject};
use crate::explain::Reasons;
pub use crate::explain::{Step, Warning, WarningKind};
pub use crate::openness::{FindSatellites, Opened, Openness, Reflection};
pub use crate::profile::{Damage, Profile, Profiling, Staleness};
use crate::profile::{Guidance, Instrumentation};

pub struct Request<'a> {
    pub input: AssemblyId,
    /// The runtime's C#.
    pub support: AssemblyId,
    pub roots: Roots<'a>,
    /// From the runtimeconfig.
    pub properties: Vec<(String, String)>,
    /// The feature switches that no code of the program can set.
    pub constant_switches: &'a [&'static str],
    pub cpu_name: String,
    /// All that the backend may use, for the executable to check when it starts.
    pub cpu_features: Vec<String>,
    pub optimize: bool,
    /// Keeps the user's variables where a debugger can read them.
    pub keep_variables: bool,
    /// The P/Invokes that the linker binds, each as `LIBRARY` or `LIBRARY!FUNCTION`.
    pub direct_imports: &'a [String],
    pub profiling: Profiling<'a>,
    pub reflection: Reflection<'a>,
    /// The bytes of one of the framework's native libraries, by the name that P/Invokes use.
    pub native_library: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    pub embeds_libraries: bool,
}

/// Where the search starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Roots<'a> {
    EntryPoint,
    /// The `UnmanagedCallersOnly` methods of a library, each with the name that its host calls it by.
    Exports(&'a [(MethodId, &'static str)]),
    /// Unknown code may call these, with objects of any class. The result is for listings, and cannot be linked.
    Methods(&'a [MethodId]),
}

pub struct Analysis {
    pub program: Program,
    pub warnings: Vec<Warning>,
    /// The names and bytes of the framework's native libraries that the program needs but does not embed.
    pub separate_libraries: Vec<(&'static str, Vec<u8>)>,
    pub catalog: Catalog,
    /// Set if the profile that was used does not match the program.
    pub stale_profile: Option<Staleness>,
    /// `None` for a closed program.
    pub opened: Option<Opened>,
    reasons: Reasons,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the assembly has no entry point")]
    NoEntryPoint,
    #[error(transparent)]
    Load(#[from] cilc_types::Error),
    #[error("a generic method has more than {limit} instantiations, such as {0}", limit = cilc_import::MAX_NESTED_INSTANTIATIONS)]
    Exploded(String),
    /// The runtime's C# does not fit the framework.
    #[error("{0}")]
    Support(String),
}

type Result<T> = std::result::Result<T, Error>;

pub fn analyze(types: &TypeSystem, request: &Request) -> Result<Analysis> {
    if request.roots == Roots::EntryPoint {
        types.entry_point(request.input).ok_or(Error::NoEntryPoint)?;
    }
    let mut cause = Vec::new();
    if request.reflection.openness != Openness::Open {
        let bindings = Bindings::new(types, request.support, &request.properties, ProgramKind::Closed)?
            .with_constant_switches(request.constant_switches);
        let (cx, reached) = search(types, &bindings, request, World::Closed)?;
        let Some(demand) = reached.opened_by else { return complete(&cx, request, reached, None) };
        cause = Reasons::new(&cx, &reached).chain_into_runtime(&cx, demand);
    }
    let bindings = Bindings::new(types, request.support, &request.properties, ProgramKind::Open)?
        .with_constant_switches(request.constant_switches);
    let (cx, mut reached) = search(types, &bindings, request, World::Open)?;
    openness::load_carried_assemblies(types, request.support, &request.reflection)?;
    let stale_roots = std::mem::take(&mut reached.stale_roots);
    complete(&cx, request, reached, Some(Opened { cause, stale_roots }))
}

fn search<'t>(
    types: &'t TypeSystem,
    bindings: &'t Bindings,
    request: &Request,
    world: World,
) -> Result<(Context<'t>, reach::Reached)> {
    let options = Options {
        world,
        input: request.input,
        support: request.support,
        features: Features::from_names(&request.cpu_features),
        keep_variables: request.keep_variables,
    };
    let mut cx = Context::new(types, bindings, options);
    cx.preinitializer = Some(Box::new(preinit::Constructors::default()));
    let reached = tracing::info_span!("reach").in_scope(|| reach::run(&cx, request))?;
    Ok((cx, reached))
}

fn complete(cx: &Context, request: &Request, mut reached: reach::Reached, opened: Option<Opened>) -> Result<Analysis> {
    reached.verify_after(cx, "import");
    let (instrumentation, guidance) = match request.profiling {
        Profiling::Off => (None, Guidance::default()),
        Profiling::Generate => (Some(Instrumentation::insert(cx, &mut reached)), Guidance::default()),
        Profiling::Use(profile) => (None, profile::apply(cx, &mut reached, profile)),
    };
    reached.verify_after(cx, "profiling");
    let tables = tracing::info_span!("dispatch")
        .in_scope(|| dispatch::resolve(cx, &mut reached, request.optimize, &guidance))?;
    aliasing::widen_regions(cx, &mut reached);
    reached.verify_after(cx, "dispatch");
    let reasons = Reasons::new(cx, &reached);
    let warnings = reasons.warnings(cx, &reached, request.reflection.projects);
    let catalog = Catalog::new(cx, &reached);
    let separate_libraries =
        if request.embeds_libraries { Vec::new() } else { data::native_libraries(cx, request, &reached) };
    let mut program = tracing::info_span!("data").in_scope(|| assemble::program(cx, request, reached, &tables))?;
    instrumentation.inspect(|counting| counting.define_symbols(&mut program));
    linkage::complete(cx, request, &mut program);
    preinit::mark_collectable(cx, &mut program);
    cilc_ir::debug_verify(&program, "layout");
    Ok(Analysis { program, warnings, separate_libraries, catalog, stale_profile: guidance.staleness, opened, reasons })
}

impl Analysis {
    /// For each reachable method or type with this name, the chain that makes it reachable, root first.
    pub fn why(&self, name: &str) -> Vec<Vec<Step>> {
        self.reasons.chains_to(name)
    }

    /// The names of all reachable methods and constructed types.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.reasons.names()
    }
}

impl From<cilc_import::Problem> for Error {
    fn from(problem: cilc_import::Problem) -> Error {
        Error::Support(problem.to_string())
    }
}
