//! What the user gives us: assemblies, the files that the SDK writes beside them, and sources.

mod assembly;
mod deps;
mod facades;
mod native_assets;
mod pdbs;
mod resolver;
mod runtime_config;
mod satellites;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::assembly::{Assembly, assembly_attribute, reference_assembly};
pub use self::deps::{
    Declared, Package, RuntimePack, declared_assemblies, listed_packages, runtime_packs, target_runtime,
};
pub use self::facades::facades;
pub use self::native_assets::NativeAssets;
pub use self::pdbs::Pdbs;
pub use self::resolver::Resolver;
pub use self::runtime_config::RuntimeConfig;
pub use self::satellites::Satellites;
use crate::diagnostics::{Code, Error, Result};
use crate::observed;

pub enum Input {
    Assembly(PathBuf),
    /// The SDK turns this into an assembly first.
    Source(Source),
}

pub struct Source {
    pub path: PathBuf,
    pub kind: SourceKind,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Program,
    /// A lone file is compiled without a `Main`.
    Library,
    Tests,
}

/// The entries of a directory that matter to a build. Others may come and go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Selection {
    All,
    Assemblies,
    SharedLibraries,
    Directories,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    File(Language),
    Project,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    CSharp,
    VisualBasic,
    FSharp,
}

impl Input {
    pub fn classify(path: &Path) -> Result<Self> {
        let is_directory = fs::metadata(path).map_err(|cause| Error::unreadable(path, cause))?.is_dir();
        let path = if is_directory { only_project_in(path)? } else { path.to_owned() };
        Ok(match source_kind(&path) {
            Some(kind) => Self::Source(Source { path, kind, role: Role::Program }),
            None => Self::Assembly(path),
        })
    }

    pub fn with_role(self, role: Role) -> Self {
        match self {
            Self::Source(source) => Self::Source(Source { role, ..source }),
            assembly => assembly,
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Assembly(path) | Self::Source(Source { path, .. }) => path,
        }
    }

    /// What the executable is called unless the user says otherwise.
    pub fn name(&self) -> &OsStr {
        self.path().file_stem().unwrap_or_default()
    }
}

fn source_kind(path: &Path) -> Option<SourceKind> {
    match extension_of(path).as_str() {
        "cs" => Some(SourceKind::File(Language::CSharp)),
        "vb" => Some(SourceKind::File(Language::VisualBasic)),
        "fs" => Some(SourceKind::File(Language::FSharp)),
        "csproj" | "vbproj" | "fsproj" => Some(SourceKind::Project),
        _ => None,
    }
}

fn only_project_in(directory: &Path) -> Result<PathBuf> {
    let mut projects = list(directory)?;
    projects.retain(|path| source_kind(path) == Some(SourceKind::Project));
    if projects.len() == 1 {
        return Ok(projects.remove(0));
    }
    Err(Error::about(Code::NoSingleProject, directory, format!("is a directory with {} project files", projects.len()))
        .help("name the project, source file or assembly to compile"))
}

/// In lower case, and empty if there is none.
fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Selection {
    /// Sorted, so that nothing depends on the file system's order.
    pub fn list(self, directory: &Path) -> Result<Vec<PathBuf>> {
        observed::note_names(directory, self);
        self.unobserved(directory).map_err(|cause| Error::unreadable(directory, cause))
    }

    pub fn unobserved(self, directory: &Path) -> io::Result<Vec<PathBuf>> {
        let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| match self {
            Self::All => true,
            Self::Assemblies => matches!(extension_of(path).as_str(), "dll" | "exe") && path.is_file(),
            Self::SharedLibraries => native_assets::is_shared_library(path),
            Self::Directories => path.is_dir(),
        });
        paths.sort();
        Ok(paths)
    }
}

pub fn list(directory: &Path) -> Result<Vec<PathBuf>> {
    Selection::All.list(directory)
}

/// The files of a directory that are named like assemblies, the `.dll` files first.
pub fn assemblies_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Selection::Assemblies.list(directory)?;
    paths.sort_by_key(|path| extension_of(path));
    Ok(paths)
}

/// UTF-8, or whatever a byte order mark says.
pub fn read_text(path: &Path) -> io::Result<String> {
    crate::depfile::note(path);
    Ok(encoding_rs::UTF_8.decode(&observed::read(path)?).0.into_owned())
}

/// Reads JSON as leniently as `dotnet` does, comments included. A file that is not there gives the default.
fn read_optional_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    match read_text(path) {
        Ok(text) => jsonc_parser::parse_to_serde_value(&text, &Default::default()).map_err(|cause| {
            Error::about(Code::BadJson, path, format!("is not valid: {cause}"))
                .help("correct it, or build the project again")
        }),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        Err(cause) => Err(Error::unreadable(path, cause)),
    }
}
