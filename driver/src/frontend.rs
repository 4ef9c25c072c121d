//! The phases that lead from the user's input to the IR of the whole program.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cilc_debuginfo::MethodSymbols;
use cilc_framework::{ABORT_POLLS, EVENT_SOURCES};
use cilc_llvm::OptLevel;
use cilc_metadata::{AssemblyIdentity, Image};
use cilc_program::{Analysis, Overwritten, Request, Roots, Store, Warning};
use cilc_target::Features;
use cilc_types::{AssemblyId, LoadedAssembly, TypeSystem};
use tempfile::TempDir;

use crate::cli::{LibraryPlace, ProgramArguments};
use crate::diagnostics::{Code, Error, Result, warn_of_method};
use crate::dotnet::{Framework, Frameworks, fit, sdk};
use crate::input::{
    Assembly, Declared, Input, NativeAssets, Pdbs, Resolver, RuntimeConfig, Satellites, declared_assemblies, facades,
    reference_assembly,
};
use crate::output::scratch_directory;
use crate::reflection::ReflectionInputs;
use crate::report::{self, Location};
use crate::timings::Timings;
use crate::{cache, observed, profile, warm_memory};

/// Finds all that is reachable from the roots, and prints the warnings about it.
/// With `debug`, the program also says where its source is.
pub fn analyze_from(application: &Application, roots: Roots, debug: bool, timings: &mut Timings) -> Result<Analysis> {
    let with_variables = debug && !application.is_optimized();
    let mut analysis = application.analyze(roots, debug, timings)?;
    if debug {
        let Application { types, pdbs, input, .. } = application;
        pdbs.require(types, *input, application.origin);
        let bodies = analysis.catalog.bodies.iter().copied();
        analysis.program.debug =
            timings.phase("symbols", || cilc_debuginfo::describe(types, pdbs, bodies, with_variables));
    }
    report::check_warnings()?;
    Ok(analysis)
}

/// An assembly, and all that `dotnet` would gather round it before starting it.
pub struct Application<'a> {
    /// What the user named, which is not the assembly if the SDK built that.
    pub origin: &'a Path,
    pub types: TypeSystem,
    pub input: AssemblyId,
    pub pdbs: Pdbs,
    /// The names of all the assemblies that could be loaded.
    pub available: Vec<String>,
    /// The assembly's file.
    pub path: PathBuf,
    /// The files of the application's other assemblies, by their names in lower case.
    pub files: HashMap<String, PathBuf>,
    pub frameworks: Frameworks,
    /// Where the analysis keeps what it imports and compresses. It starts with none.
    pub store: Option<Arc<dyn Store>>,
    framework_names: Vec<String>,
    arguments: &'a ProgramArguments,
    reflection: ReflectionInputs<'a>,
    satellites: Satellites,
    pub support: AssemblyId,
    /// What `AppContext` starts with.
    properties: Vec<(String, String)>,
    constant_switches: Vec<&'static str>,
    overwritten: Overwritten,
    first_failure: Arc<OnceLock<Error>>,
    /// References are opened as they are needed, so the SDK's output must stay.
    _scratch: Option<TempDir>,
}

/// The input, or what the SDK has built of it.
pub struct InputAssembly {
    pub path: PathBuf,
    scratch: Option<TempDir>,
}

impl InputAssembly {
    pub fn of(input: &Input, arguments: &ProgramArguments, timings: &mut Timings) -> Result<Self> {
        let Input::Source(source) = input else { return Ok(Self { path: input.path().to_owned(), scratch: None }) };
        let framework = Framework::find(arguments.framework.as_deref())?;
        let scratch = scratch_directory()?;
        let path = timings.phase("sdk", || sdk::build(source, &arguments.references, &framework, scratch.path()))?;
        Ok(Self { path, scratch: Some(scratch) })
    }

    /// Where the SDK wrote.
    pub fn scratch(&self) -> Option<&Path> {
        self.scratch.as_ref().map(TempDir::path)
    }
}

impl<'a> Application<'a> {
    pub fn open(input: &'a Input, arguments: &'a ProgramArguments, timings: &mut Timings) -> Result<Self> {
        let assembly = InputAssembly::of(input, arguments, timings)?;
        let application = Self::around(&assembly, input, arguments, timings)?;
        Ok(Self { _scratch: assembly.scratch, ..application })
    }

    /// The assembly must outlive the analysis.
    pub fn around(
        assembly: &InputAssembly,
        input: &'a Input,
        arguments: &'a ProgramArguments,
        timings: &mut Timings,
    ) -> Result<Self> {
        timings.phase("load", || Self::load(&assembly.path, input.path(), arguments))
    }

    fn load(path: &Path, origin: &'a Path, arguments: &'a ProgramArguments) -> Result<Self> {
        let assembly = Assembly::open(path)?.require_code()?;
        let config = RuntimeConfig::beside(path)?;
        let frameworks = Frameworks::resolve(arguments.framework.as_deref(), path, &config, origin)?;
        tracing::info!("the framework is {}", frameworks.base.directory().display());
        let resolver = Resolver::new(path, &arguments.references, &frameworks)?;
        resolver.require_references_of(&assembly, origin)?;
        let support = Assembly::parse(Path::new("Cilc.Runtime.dll"), cilc_runtime_bundle::SUPPORT_ASSEMBLY)?.image;

        let mut declared = declared_assemblies(path)?;
        for file in arguments.references.iter().filter(|path| observed::is_file(path)) {
            declared.assemblies.push(Assembly::open(file)?.identity.name.to_owned());
        }
        let libraries = resolver
            .closure(&assembly.image, &[&declared.assemblies[..], &arguments.reflection.root_assemblies].concat());
        let mut properties = properties(path, config, &frameworks)?;
        properties.extend(crate::manifests::properties(path, &frameworks, libraries.iter().chain([&assembly.image]))?);
        settle_event_sources(&assembly.image, &libraries, &mut declared, &mut properties);
        let is_decided = properties.iter().any(|(name, _)| name == ABORT_POLLS);
        if !is_decided && libraries.iter().chain([&assembly.image]).any(cilc_framework::can_abort) {
            properties.push((ABORT_POLLS.to_owned(), "true".to_owned()));
        }
        let constant_switches = cilc_framework::constant_switches(libraries.iter().chain([&assembly.image]));
        let overwritten = Overwritten::by(&Vec::from_iter(libraries.iter().chain([&assembly.image])));

        let (files, framework_names) = (resolver.application_files(), resolver.framework_names());
        let pdbs = Pdbs::new(&assembly, files.clone());
        let satellites = Satellites::new(path, files.clone());
        let (first_failure, available) = (resolver.first_failure(), resolver.names());
        let features = Features::from_names(arguments.options().cpu.features());
        let options = cilc_types::Options { vector_size: features.vector_size() };
        let loaded = TypeSystem::new(Box::new(resolver), options).and_then(|types| {
            let input = types.add_assembly(LoadedAssembly { image: assembly.image, is_framework: false })?;
            let support = types.add_assembly(LoadedAssembly { image: support, is_framework: true })?;
            Ok((types, input, support))
        });
        let (types, input, support) =
            loaded.map_err(|cause| first_failure.get().cloned().unwrap_or_else(|| unloadable(origin, cause)))?;
        // The runtime's `Globalization` reads this.
        if arguments.direct_imports.iter().any(|import| import.contains("System.Globalization.Native")) {
            properties.push(("Cilc.LinksGlobalization".to_owned(), "true".to_owned()));
        }
        let reflection = ReflectionInputs::read(&arguments.reflection, declared, &types, &framework_names)?;
        Ok(Self {
            origin,
            types,
            input,
            pdbs,
            available,
            path: path.to_owned(),
            arguments,
            reflection,
            satellites,
            support,
            properties,
            constant_switches,
            overwritten,
            files,
            frameworks,
            framework_names,
            first_failure,
            store: None,
            _scratch: None,
        })
    }

    /// Whether an assembly was built from the application's own source.
    pub fn is_own(&self, assembly: AssemblyId) -> bool {
        assembly == self.input || self.reflection.projects.contains(&assembly)
    }

    pub fn is_optimized(&self) -> bool {
        self.arguments.options().opt_level != OptLevel::O0
    }

    /// Also prints the warnings.
    pub fn analyze(&self, roots: Roots, debug: bool, timings: &mut Timings) -> Result<Analysis> {
        let cpu = self.arguments.options().cpu;
        let profile = profile::open(&self.arguments.profile_use)?;
        let find_satellites =
            |name: &str| self.satellites.of(name).map_err(|error| self.first_failure.set(error)).unwrap_or_default();
        let find_facades = || facades(&self.frameworks.assemblies);
        let find_reference_assemblies = || self.reference_assemblies();
        let compression = match self.arguments.options().opt_level {
            OptLevel::O0 => 1,
            OptLevel::O2 => 16,
            OptLevel::Os => 19,
        };
        let files_digest = self.store.as_ref().and_then(|_| self.files_digest());
        let request = Request {
            input: self.input,
            support: self.support,
            roots,
            properties: self.properties.clone(),
            constant_switches: &self.constant_switches,
            overwritten: &self.overwritten,
            cpu_name: cpu.name().to_owned(),
            cpu_features: cpu.features(),
            keep_variables: debug && !self.is_optimized(),
            direct_imports: &self.arguments.direct_imports,
            profiling: profile::mode(self.arguments, profile.as_ref()),
            framework_profile: &profile::FRAMEWORK,
            reflection: self.reflection.request(
                &find_satellites,
                &self.framework_names,
                &find_facades,
                &find_reference_assemblies,
                &self.properties,
                debug,
            ),
            native_library: &|name| self.frameworks.base.native_library(name),
            embeds_libraries: self.arguments.native_libraries == LibraryPlace::Embedded,
            files_digest: files_digest.as_ref().map(|digest| &digest.as_bytes()[..]),
            compression,
            store: self.store.clone(),
            // The tests check that this changes nothing.
            is_depth_first: cfg!(debug_assertions) && std::env::var_os("CILC_TEST_DEPTH_FIRST").is_some(),
        };
        let mismatch = |cause: String| self.frameworks.base.mismatch(&cause);
        let check_fit = || fit::check_replacements(&self.types, self.support, &self.framework_names).map_err(mismatch);
        // The core library is checked before the analysis relies on it, and the others once that has loaded them.
        timings.phase("check", || {
            fit::check_uses(&self.types, self.support).map_err(mismatch).and_then(|()| check_fit())
        })?;
        let analysis =
            timings.phase("analyse", || warm_memory::during(|| cilc_program::analyze(&self.types, &request)));

        // A damaged reference is the cause of whatever else went wrong.
        if let Some(error) = self.first_failure.get() {
            return Err(error.clone());
        }
        let analysis = analysis.map_err(|error| match error {
            cilc_program::Error::NoEntryPoint => no_entry_point(self.origin),
            cilc_program::Error::Load(cause) => unloadable(self.origin, cause),
            cause @ cilc_program::Error::Exploded(_) => {
                Error::about(Code::TooManyInstantiations, self.origin, format!("cannot be compiled: {cause}"))
                    .help("it calls itself with ever larger type arguments; pass them as objects or interfaces instead")
            }
            cilc_program::Error::Support(cause) => mismatch(cause),
        })?;
        check_fit()?;
        let (count, recalled) = (analysis.reasons.count(), analysis.recalled_imports);
        timings.detail(format_args!("{count} methods and types; {recalled} imports recalled"));
        profile::warn_if_stale(self.arguments, &analysis);
        analysis.opened.iter().for_each(|opened| self.reflection.warn_of_stale_roots(opened));
        for warning in &analysis.warnings {
            warn_of_method(warning, self.locate(warning));
        }
        Ok(analysis)
    }

    /// See [`Request::files_digest`].
    fn files_digest(&self) -> Option<blake3::Hash> {
        let own = self.types.loaded_assemblies().filter(|&assembly| self.is_own(assembly));
        let edited = Vec::from_iter(own.map(|assembly| self.types.assembly_name(assembly).to_lowercase()));
        let packages = self.files.iter().filter(|&(name, path)| !edited.contains(name) && *path != self.path);
        cache::files_digest(&edited, &self.frameworks.assemblies, packages.collect()).ok()
    }

    /// Those that `deps.json` lists. Without that file, the program looks for itself among its neighbours.
    fn reference_assemblies(&self) -> Vec<AssemblyIdentity> {
        let is_listed = |name: &str| self.reflection.carried_assemblies.iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_loaded = |name: &str| {
            self.types.loaded_assemblies().any(|it| self.types.assembly_name(it).eq_ignore_ascii_case(name))
        };
        let unused = self.files.iter().filter(|(name, _)| is_listed(name) && !is_loaded(name));
        let mut found = Vec::from_iter(unused.filter_map(|(_, path)| reference_assembly(path)));
        found.sort_by_key(|identity| identity.name);
        found
    }

    /// The statement at fault if its source is known, else the start of the nearest method on the way to it.
    fn locate(&self, warning: &Warning) -> Option<Location> {
        warning.methods.iter().enumerate().find_map(|(index, &method)| {
            let MethodSymbols { pdb, points, .. } = MethodSymbols::find(&self.types, &self.pdbs, method)?;
            let offset = warning.at.filter(|_| index == 0).map_or(0, |at| at.0);
            let visible = || points.iter().filter(|point| point.line != 0);
            let point = visible().rfind(|point| point.offset <= offset).or_else(|| visible().next())?;
            Some(Location { file: pdb.document_name(point.document).ok()?, line: point.line, column: point.column })
        })
    }
}

/// The frameworks' properties, then the application's, then those that `dotnet`'s host would add.
fn properties(application: &Path, config: RuntimeConfig, frameworks: &Frameworks) -> Result<Vec<(String, String)>> {
    let mut properties = BTreeMap::new();
    properties.extend(frameworks.properties.iter().rev().cloned().chain(config.properties));
    properties.insert("RUNTIME_IDENTIFIER".to_owned(), frameworks.base.runtime_identifier());
    // The runtime's `NativeLibraries` reads this.
    if let Some(names) = NativeAssets::offered_by_host(application)? {
        properties.insert("Cilc.PackagedNativeLibraries".to_owned(), format!("/{}/", names.join("/")));
    }
    Ok(properties.into_iter().collect())
}

/// Turns them on in a program that has something to observe, unless its project has decided.
fn settle_event_sources(
    input: &Image,
    libraries: &[Image],
    declared: &mut Declared,
    properties: &mut Vec<(String, String)>,
) {
    let is_project =
        |image: &Image| image.identity().is_some_and(|it| declared.projects.iter().any(|name| name == it.name));
    let assemblies = libraries.iter().map(|image| (image, is_project(image))).chain([(input, true)]);
    let chosen = properties.iter().find(|(name, _)| name == EVENT_SOURCES);
    if chosen.map_or_else(|| cilc_framework::is_observable(assemblies), |(_, on)| on.eq_ignore_ascii_case("true")) {
        properties.push((EVENT_SOURCES.to_owned(), "true".to_owned()));
        declared.assemblies.push(cilc_framework::METRICS_ASSEMBLY.to_owned());
    }
}

fn unloadable(origin: &Path, cause: cilc_types::Error) -> Error {
    Error::about(Code::Unloadable, origin, format!("cannot be loaded: {cause}"))
}

fn no_entry_point(origin: &Path) -> Error {
    Error::about(Code::NoEntryPoint, origin, "has no entry point")
        .help("it is a library; compile the application that uses it, or give it a Main method and OutputType Exe")
}
