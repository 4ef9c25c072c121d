//! Finds the file for an assembly's name.
//!
//! The application's own assemblies come from `-r`, then from `deps.json`, then from beside the input. Where the
//! framework has one of the same name the higher version wins, and the framework wins a tie, as under `dotnet`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cilc_types::{AssemblyLoader, LoadedAssembly};

use super::{Assembly, assemblies_in, deps};
use crate::diagnostics::{Code, Error, Result};
use crate::output::directory_of;

pub struct Resolver {
    application: Index,
    framework: Index,
    first_failure: Arc<OnceLock<Error>>,
}

impl Resolver {
    pub fn new(input: &Path, references: &[impl AsRef<Path>], frameworks: &[PathBuf]) -> Result<Self> {
        let mut application = Index::default();
        for path in references.iter().map(AsRef::as_ref) {
            if path.is_dir() {
                application.add_files(assemblies_in(path)?);
            } else {
                application.add(Assembly::open(path)?.identity.name, path.to_owned());
            }
        }
        application.add_files(deps::listed_assemblies(input, deps::package_cache().as_deref())?);
        application.add_files(assemblies_in(directory_of(input))?);

        let mut framework = Index::default();
        for directory in frameworks {
            framework.add_files(assemblies_in(directory)?);
        }
        Ok(Self { application, framework, first_failure: Arc::default() })
    }

    /// The input's own references must all be there. Those of its libraries are often optional, so one that is missing
    /// matters only if reachable code uses it, and is then a warning.
    pub fn require_references_of(&self, assembly: &Assembly, origin: &Path) -> Result<()> {
        let mut missing = Vec::new();
        for name in assembly.references().filter(|name| *name != assembly.identity.name) {
            if self.framework.get(name).is_none() && self.application.open(name)?.is_none() {
                missing.push(name);
            }
        }
        let Some(first) = missing.first() else { return Ok(()) };
        let place = self.application.expected(first).cloned();
        let place = place.unwrap_or_else(|| origin.with_file_name(format!("{first}.dll")));
        let problem = format!("refers to '{}', which cannot be found", missing.join("' and '"));
        Err(Error::about(Code::MissingReference, origin, problem)
            .help(format!("put the assembly at '{}', or name it with -r PATH", place.display())))
    }

    /// Where the error will be, with its code, if an assembly that the type system asks for cannot be opened.
    pub fn first_failure(&self) -> Arc<OnceLock<Error>> {
        Arc::clone(&self.first_failure)
    }

    /// The files of the application's own assemblies, by their names in lower case.
    pub fn application_files(&self) -> HashMap<String, PathBuf> {
        self.application.0.clone()
    }

    /// The names of all the assemblies that may be there, sorted.
    pub fn names(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.application.0.keys().chain(self.framework.0.keys()).cloned().collect();
        Vec::from_iter(names)
    }

    fn resolve(&self, name: &str) -> Result<Option<LoadedAssembly>> {
        let (assembly, is_framework) = match (self.application.open(name)?, self.framework.open(name)?) {
            (Some(own), Some(shared)) if own.identity.version > shared.identity.version => (own, false),
            (_, Some(shared)) => (shared, true),
            (Some(own), None) => (own, false),
            (None, None) => return Ok(None),
        };
        tracing::info!("{name} is {}", assembly.path.display());
        Ok(Some(LoadedAssembly { image: assembly.require_code()?.image, is_framework }))
    }
}

impl AssemblyLoader for Resolver {
    fn load(&self, name: &str) -> std::result::Result<Option<LoadedAssembly>, String> {
        self.resolve(name).map_err(|error| {
            self.first_failure.set(error.clone()).ok();
            error.message
        })
    }
}

/// Files by the name of their assembly, in which case does not matter. The first file added for a name stays.
#[derive(Default)]
struct Index(HashMap<String, PathBuf>);

impl Index {
    fn add(&mut self, name: &str, path: PathBuf) {
        self.0.entry(name.to_lowercase()).or_insert(path);
    }

    fn add_files(&mut self, paths: Vec<PathBuf>) {
        for path in paths {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            self.add(&name, path);
        }
    }

    fn expected(&self, name: &str) -> Option<&PathBuf> {
        self.0.get(&name.to_lowercase())
    }

    fn get(&self, name: &str) -> Option<&PathBuf> {
        self.expected(name).filter(|path| path.is_file())
    }

    fn open(&self, name: &str) -> Result<Option<Assembly>> {
        let Some(path) = self.get(name) else { return Ok(None) };
        let assembly = Assembly::open(path)?;
        if assembly.identity.name.to_lowercase() != name.to_lowercase() {
            let problem = format!("holds the assembly '{}', not '{name}'", assembly.identity.name);
            return Err(Error::about(Code::MissingReference, path, problem).help("name the right file with -r PATH"));
        }
        Ok(Some(assembly))
    }
}
