//! Finds the file for an assembly's name.
//!
//! The application's own assemblies come from `-r`, then from `deps.json`, then from beside the input. Where the
//! framework has one of the same name the higher assembly version wins, then the higher file version, and the
//! framework wins a tie, as under `dotnet`. A package's security patch changes only its file version.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cilc_metadata::{AssemblyRefRow, Image};
use cilc_types::{AssemblyLoader, LoadedAssembly};

use super::{Assembly, assemblies_in, assembly_attribute, deps};
use crate::diagnostics::{Code, Error, Result};
use crate::dotnet::Frameworks;
use crate::observed;
use crate::output::directory_of;

pub struct Resolver {
    application: Index,
    framework: Index,
    /// What `deps.json` says of the application's files.
    file_versions: HashMap<PathBuf, String>,
    first_failure: Arc<OnceLock<Error>>,
}

impl Resolver {
    pub fn new(input: &Path, references: &[impl AsRef<Path>], frameworks: &Frameworks) -> Result<Self> {
        let mut application = Index::default();
        for path in references.iter().map(AsRef::as_ref) {
            if observed::is_dir(path) {
                application.add_files(assemblies_in(path)?);
            } else {
                application.add(Assembly::open(path)?.identity.name, path.to_owned());
            }
        }
        let packages = deps::package_cache();
        let mut files =
            [deps::listed_assemblies(input, packages.as_deref())?, assemblies_in(directory_of(input))?].concat();
        files.retain(|path| !frameworks.bundled.contains(path));
        application.add_files(files);

        let mut framework = Index::default();
        framework.add_files(frameworks.assemblies.clone());
        let file_versions = deps::listed_file_versions(input, packages.as_deref())?;
        Ok(Self { application, framework, file_versions, first_failure: Arc::default() })
    }

    /// The input's own references must all be there, with their code. Those of its libraries are often optional, so one
    /// that is missing matters only if reachable code uses it, and is then a warning.
    pub fn require_references_of(&self, assembly: &Assembly, origin: &Path) -> Result<()> {
        let mut missing = Vec::new();
        for name in assembly.references().filter(|name| *name != assembly.identity.name) {
            if self.framework.get(name).is_none()
                && self.application.open(name, Assembly::open)?.map(Assembly::require_code).transpose()?.is_none()
            {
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

    pub fn framework_names(&self) -> Vec<String> {
        Vec::from_iter(BTreeSet::from_iter(self.framework.0.keys().cloned()))
    }

    /// The application's assemblies that its code could come to: those `declared`, and all that they or `input` refer
    /// to. One that cannot be opened is left out, since its code cannot run either.
    pub fn closure(&self, input: &Image, declared: &[String]) -> Vec<Image> {
        let references = |image: &Image| {
            let metadata = image.metadata();
            Vec::from_iter(metadata.rows::<AssemblyRefRow>().map(|row| metadata.assembly_ref(row).name.to_owned()))
        };
        let mut pending = [references(input), declared.to_vec()].concat();
        let mut seen = BTreeSet::from_iter(input.identity().map(|identity| identity.name.to_lowercase()));
        let mut images = Vec::new();
        while let Some(name) = pending.pop() {
            if seen.insert(name.to_lowercase())
                && let Ok(Some(assembly)) = self.application.open(&name, Assembly::open)
            {
                pending.extend(references(&assembly.image));
                images.push(assembly.image);
            }
        }
        images
    }

    /// The assembly version, then the numbers of the file version.
    fn version_of(&self, assembly: &Assembly) -> ([u16; 4], [u32; 4]) {
        let stated = self.file_versions.get(&assembly.path).map(String::as_str);
        let text = stated.or_else(|| assembly_attribute(&assembly.image, "AssemblyFileVersionAttribute"));
        let mut numbers = text.unwrap_or_default().split('.').map_while(|number| number.parse().ok()).fuse();
        (assembly.identity.version, std::array::from_fn(|_| numbers.next().unwrap_or(0)))
    }

    fn resolve(&self, name: &str) -> Result<Option<LoadedAssembly>> {
        let (assembly, is_framework) = match (
            self.application.open(name, Assembly::open)?,
            self.framework.open(name, Assembly::open_of_framework)?,
        ) {
            (Some(own), Some(shared)) if self.version_of(&own) > self.version_of(&shared) => (own, false),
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
            // Packages do ship reference assemblies, which on `dotnet` fail only the code that uses them.
            if error.code != Code::ReferenceAssembly {
                self.first_failure.set(error.clone()).ok();
            }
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
        self.expected(name).filter(|path| observed::is_file(path))
    }

    fn open(&self, name: &str, open: fn(&Path) -> Result<Assembly>) -> Result<Option<Assembly>> {
        let Some(path) = self.get(name) else { return Ok(None) };
        let assembly = open(path)?;
        if assembly.identity.name.to_lowercase() != name.to_lowercase() {
            let problem = format!("holds the assembly '{}', not '{name}'", assembly.identity.name);
            return Err(Error::about(Code::MissingReference, path, problem).help("name the right file with -r PATH"));
        }
        Ok(Some(assembly))
    }
}
