//! The phases that lead from the user's input to the IR of the whole program.

use std::path::Path;

use cilc_analysis::{Analysis, Request};
use cilc_llvm::OptLevel;
use cilc_metadata::Image;
use cilc_types::{LoadedAssembly, TypeSystem};

use crate::cli::{LibraryPlace, ProgramArguments};
use crate::diagnostics::{Code, Error, Result, describe_warning};
use crate::dotnet::{Framework, sdk};
use crate::input::{Assembly, Input, Resolver, RuntimeConfig};
use crate::output::scratch_directory;
use crate::timings::Timings;

/// Finds all that is reachable from the input's entry point, and prints the warnings about it.
pub fn analyze(input: &Input, arguments: &ProgramArguments, timings: &mut Timings) -> Result<Analysis> {
    let framework = Framework::find(arguments.framework.as_deref())?;

    // References are opened as the analysis needs them, so the SDK's output must outlive it.
    let scratch;
    let path = match input {
        Input::Assembly(path) => path.clone(),
        Input::Source(source) => {
            scratch = scratch_directory()?;
            timings.phase("sdk", || sdk::build(source, &arguments.references, &framework, scratch.path()))?
        }
    };

    let application = timings.phase("load", || Application::load(&path, input, &arguments.references, framework))?;
    let analysis = timings.phase("analyse", || application.analyze(arguments))?;
    timings.detail(format_args!("{} methods and types", analysis.names().count()));
    for warning in &analysis.warnings {
        eprintln!("{}", describe_warning(warning));
    }
    Ok(analysis)
}

/// An assembly with an entry point, and all that `dotnet` would gather round it before starting it.
struct Application<'a> {
    /// What the user named, which is not the assembly if the SDK built that.
    origin: &'a Path,
    image: Image,
    config: RuntimeConfig,
    framework: Framework,
    resolver: Resolver,
}

impl<'a> Application<'a> {
    fn load(path: &Path, input: &'a Input, references: &[impl AsRef<Path>], framework: Framework) -> Result<Self> {
        let origin = input.path();
        let assembly = Assembly::open(path)?.require_code()?;
        if assembly.image.entry_point().is_none() {
            return Err(no_entry_point(origin));
        }
        let config = RuntimeConfig::beside(path)?;
        let resolver = Resolver::new(path, references, &framework.directories_for(&config.frameworks, origin)?)?;
        resolver.require_references_of(&assembly, origin)?;
        Ok(Self { origin, image: assembly.image, config, framework, resolver })
    }

    fn analyze(self, arguments: &ProgramArguments) -> Result<Analysis> {
        let options = arguments.options();
        let Self { origin, image, config, framework, resolver } = self;
        let unloadable = |cause| Error::about(Code::Unloadable, origin, format!("cannot be loaded: {cause}"));
        let support = Assembly::parse(Path::new("Cilc.Runtime.dll"), cilc_runtime_bundle::SUPPORT_ASSEMBLY)?.image;
        let cpu_features = options.cpu.features();
        let vector_size = if cpu_features.iter().any(|feature| feature == "avx2") { 32 } else { 16 };

        let failure = resolver.first_failure();
        let analysis = (|| {
            let types = TypeSystem::new(Box::new(resolver), cilc_types::Options { vector_size })?;
            let request = Request {
                input: types.add_assembly(LoadedAssembly { image, is_framework: false })?,
                support: types.add_assembly(LoadedAssembly { image: support, is_framework: true })?,
                properties: config.properties,
                cpu_name: options.cpu.name().to_owned(),
                cpu_features,
                optimize: !matches!(options.opt_level, OptLevel::O0),
                native_library: &|name| framework.native_library(name),
                embeds_libraries: arguments.native_libraries == LibraryPlace::Embedded,
            };
            Ok(cilc_analysis::analyze(&types, &request))
        })();

        // A damaged reference is the cause of whatever else went wrong.
        if let Some(error) = failure.get() {
            return Err(error.clone());
        }
        analysis.map_err(unloadable)?.map_err(|error| match error {
            cilc_analysis::Error::NoEntryPoint => no_entry_point(origin),
            cilc_analysis::Error::Load(cause) => unloadable(cause),
            cilc_analysis::Error::Support(cause) => framework.mismatch(&cause),
        })
    }
}

fn no_entry_point(origin: &Path) -> Error {
    Error::about(Code::NoEntryPoint, origin, "has no entry point")
        .help("it is a library; compile the application that uses it, or give it a Main method and OutputType Exe")
}
