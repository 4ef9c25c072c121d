//! Puts together, as one program of high IR, all that the search reaches.
//!
//! `profile` counts or applies counts, `aliasing` corrects what the importer assumed of memory, `hierarchy` lists the
//! classes for the optimiser, `data` lays out the type descriptors, statics and literals, and `assemble` names it all.
//!
//! A program is first taken to be closed. If that search comes to reflection that needs metadata, it is dropped, and
//! all starts again for an open program, in which the framework's reflection is compiled instead of being cut off.

mod aliasing;
mod assemble;
mod catalog;
mod data;
mod hierarchy;
mod linkage;
mod ownership;
mod profile;
mod store;
mod survey;

use std::sync::Arc;

use cilc_framework::{Bindings, ProgramKind};
use cilc_import::{Context, Environment, Options};
use cilc_ir::Program;
use cilc_lower::Layout;
use cilc_profile::Profile;
use cilc_reach::{Constructors, Functions, Imports, Reached, Reasons, Result, Shelf};
pub use cilc_reach::{
    Error, FindSatellites, Opened, Openness, Overwritten, Reflection, Roots, Step, Warning, WarningKind,
};
use cilc_target::Features;
use cilc_types::{AssemblyId, TypeSystem};

pub use crate::catalog::{Catalog, Subject};
use crate::data::Packing;
use crate::profile::Instrumentation;
pub use crate::profile::{Profiling, Staleness};
use crate::store::KeptImports;
pub use crate::store::Store;
use crate::survey::Survey;

pub struct Request<'a> {
    pub input: AssemblyId,
    /// The runtime's C#.
    pub support: AssemblyId,
    pub roots: Roots<'a>,
    /// From the runtimeconfig.
    pub properties: Vec<(String, String)>,
    /// The feature switches that no code of the program can set.
    pub constant_switches: &'a [&'static str],
    pub overwritten: &'a Overwritten,
    pub cpu_name: String,
    /// All that the backend may use, for the executable to check when it starts.
    pub cpu_features: Vec<String>,
    /// Keeps the user's variables where a debugger can read them.
    pub keep_variables: bool,
    /// The P/Invokes that the linker binds, each as `LIBRARY` or `LIBRARY!FUNCTION`.
    pub direct_imports: &'a [String],
    pub profiling: Profiling<'a>,
    /// What the framework does in most programs.
    pub framework_profile: &'a Profile,
    pub reflection: Reflection<'a>,
    /// The bytes of one of the framework's native libraries, by the name that P/Invokes use.
    pub native_library: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    pub embeds_libraries: bool,
    /// How hard to compress the files that the executable carries, as a level of zstd.
    pub compression: i32,
    pub store: Option<Arc<dyn Store>>,
    /// Stands for the names of the input and its projects, and for every other assembly's file. With it, imports are
    /// [kept](Imports) in the store.
    pub files_digest: Option<&'a [u8]>,
    /// See [`cilc_reach::Request::is_depth_first`].
    pub is_depth_first: bool,
}

pub struct Analysis {
    /// In high IR.
    pub program: Program,
    /// What lowering needs to know of its dispatch tables.
    pub layout: Layout,
    pub warnings: Vec<Warning>,
    /// The names and bytes of the framework's native libraries that the program needs but does not embed.
    pub separate_libraries: Vec<(&'static str, Vec<u8>)>,
    pub catalog: Catalog,
    /// Set if the profile that was used does not match the program.
    pub stale_profile: Option<Staleness>,
    /// `None` for a closed program.
    pub opened: Option<Opened>,
    pub reasons: Reasons,
    /// How many functions an earlier build had imported.
    pub recalled_imports: usize,
}

pub fn analyze(types: &TypeSystem, request: &Request) -> Result<Analysis> {
    if request.roots == Roots::EntryPoint {
        types.entry_point(request.input).ok_or(Error::NoEntryPoint)?;
    }
    let (other_cause, mut properties) = (request.reflection.cause_to_open(), request.properties.clone());
    if request.reflection.openness == Openness::Closed {
        let need_metadata = [cilc_framework::DYNAMIC_CODE, cilc_framework::EVENT_SOURCES];
        properties.extend(need_metadata.map(|name| (name.to_owned(), "false".to_owned())));
    }
    let mut cause = Vec::new();
    let edited = [&[request.input], request.reflection.projects].concat();
    for kind in [ProgramKind::Closed, ProgramKind::Open].into_iter().skip(other_cause.iter().count()) {
        let bindings = Bindings::new(types, request.support, &properties, kind)?;
        let bindings = bindings.with_constant_switches(request.constant_switches);
        let shelf = KeptImports::of(request, &properties, kind);
        let imports = Imports::new(shelf.as_ref().map(|it| it as &dyn Shelf), &edited);
        let core_library =
            (kind == ProgramKind::Open).then(|| data::Batch::of_core_library(types, &Packing::of(request)));
        let (cx, mut reached, functions) = search(types, &bindings, request, &imports, kind)?;
        if let Some(demand) = reached.opened_by {
            cause = Reasons::new(&cx, &reached).chain_into_runtime(&cx, demand);
            continue;
        }
        if reached.is_open {
            reached.carried = cilc_reach::load_carried_assemblies(&cx, &reached, &request.reflection)?;
        }
        let opened = reached.is_open.then(|| Opened { cause, other_cause, stale_roots: reached.stale_roots.clone() });
        let images = core_library.map(|batch| data::Images::start(&cx, &reached, batch, &Packing::of(request)));
        let analysis = complete(&cx, request, &reached, functions, images, opened)?;
        imports.check_recalled(&cx);
        return Ok(Analysis { recalled_imports: imports.recalled_count(), ..analysis });
    }
    unreachable!("nothing opens a program that is open")
}

fn search<'t>(
    types: &'t TypeSystem,
    bindings: &'t Bindings,
    request: &Request,
    imports: &Imports,
    kind: ProgramKind,
) -> Result<(Context<'t>, Reached, Functions)> {
    let Request { input, support, keep_variables, roots, direct_imports, reflection, is_depth_first, .. } = *request;
    let options = Options { input, support, features: Features::from_names(&request.cpu_features), keep_variables };
    let is_open = kind == ProgramKind::Open;
    let environment: Box<dyn Environment> =
        if is_open { Box::new(cilc_lower::Open) } else { Box::new(cilc_lower::Closed) };
    let mut cx = Context::new(types, bindings, options, environment);
    cx.preinitializer = Some(Box::new(Constructors::new(request.overwritten.clone())));
    let own_profile = if let Profiling::Use(profile) = request.profiling { Some(profile) } else { None };
    let framework_profile = request.framework_profile;
    let request = cilc_reach::Request {
        roots,
        imports,
        is_open,
        direct_imports,
        reflection,
        framework_profile,
        own_profile,
        is_depth_first,
    };
    let (reached, functions) = tracing::info_span!("reach").in_scope(|| cilc_reach::run(&cx, &request))?;
    Ok((cx, reached, functions))
}

fn complete(
    cx: &Context,
    request: &Request,
    reached: &Reached,
    mut functions: Functions,
    images: Option<data::Images>,
    opened: Option<Opened>,
) -> Result<Analysis> {
    let reasons = Reasons::new(cx, reached);
    let warnings = reasons.warnings(cx, reached, &functions, request.reflection.projects);
    let (instrumentation, stale_profile) = match request.profiling {
        Profiling::Generate => {
            (Some(Instrumentation::insert(cx, reached, &mut functions, request.reflection.projects)), None)
        }
        Profiling::Off | Profiling::Use(_) => (None, profile::apply(cx, request, reached, &mut functions)),
    };
    let overlaps = aliasing::overlaps(cx, reached);
    let survey = Survey::take(&mut functions, &overlaps);
    let hierarchy = hierarchy::of(cx, reached, &survey, &overlaps)?;
    let layout = hierarchy::lay_out(cx, reached, &hierarchy)?;
    let separate_libraries =
        if request.embeds_libraries { Vec::new() } else { data::native_libraries(cx, request, reached) };
    let mut program = tracing::info_span!("data").in_scope(|| {
        assemble::program(cx, request, reached, (functions, &survey), hierarchy, &layout, images.as_ref())
    })?;
    instrumentation.inspect(|counting| counting.define_symbols(&mut program));
    linkage::complete(cx, request, &mut program);
    cilc_reach::mark_collectable(cx, &mut program, &survey.mentioned);
    cilc_ir::debug_verify(&program, "import");
    debug_assert_eq!(cilc_ir::verify_direct_calls(&program), Ok(()));
    Ok(Analysis {
        catalog: Catalog::new(cx, reached, &program),
        program,
        layout,
        warnings,
        separate_libraries,
        stale_profile,
        opened,
        reasons,
        recalled_imports: 0,
    })
}
