//! Finds Microsoft.NETCore.App 10.0, and refuses every other version by name.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use cilc_sdk::{Version, installations, is_supported, version_of};
use object::{Architecture, Object};

use super::INSTALL_HELP;
use crate::diagnostics::{Code, Error, Result};
use crate::input::{Assembly, Selection, assembly_attribute, target_runtime};
use crate::observed;
use crate::output::directory_of;

pub(super) const NAME: &str = "Microsoft.NETCore.App";
const CORE_LIBRARY: &str = "System.Private.CoreLib.dll";

pub struct Framework {
    /// Holds the assemblies and native libraries.
    directory: PathBuf,
    version: Version,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// One of the patches in an installation, any of which may be used.
    Installation,
    /// The one version that the user named.
    Named,
    /// The directory of a self-contained application.
    Bundled,
}

impl Framework {
    /// `chosen` is an installation, its `shared/Microsoft.NETCore.App`, or one version in that.
    pub fn find(chosen: Option<&Path>) -> Result<Self> {
        let places = chosen.map_or_else(installations, |chosen| vec![chosen.to_owned()]);
        let mut refusal = None;
        for place in &places {
            match Self::at(place) {
                Ok(Some(framework)) => return Ok(framework),
                Ok(None) => {}
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        Err(refusal.unwrap_or_else(|| {
            let tried: String = places.iter().map(|place| format!("; looked in '{}'", place.display())).collect();
            let help =
                if chosen.is_some() { "--framework takes the directory that holds `dotnet`" } else { INSTALL_HELP };
            Error::new(Code::NoFramework, format!("cannot find the .NET 10 framework{tried}")).help(help)
        }))
    }

    fn at(place: &Path) -> Result<Option<Self>> {
        let Ok(place) = observed::canonicalize(place) else { return Ok(None) };
        let is_one_version = has_core_library(&place) || place.parent().is_some_and(|up| up.ends_with(NAME));
        let directory = if is_one_version {
            place
        } else {
            let versions = if place.ends_with(NAME) { place } else { place.join("shared").join(NAME) };
            let installed = versions_in(&versions);
            let newest = installed.iter().rfind(|(version, _)| is_supported(version)).or(installed.last());
            let Some((_, directory)) = newest.cloned() else { return Ok(None) };
            directory
        };
        if let Some(version) = version_of(&directory).filter(|version| !is_supported(version)) {
            return Err(unsupported(&directory, version));
        }
        if !has_core_library(&directory) {
            return Ok(None);
        }
        // A copy of the framework may be in a directory of any name.
        let core_library = Assembly::open_of_framework(&directory.join(CORE_LIBRARY))?;
        let [major, minor, ..] = core_library.identity.version;
        if !is_supported(&Version::new(major.into(), minor.into(), 0)) {
            return Err(unsupported(&directory, format!("{major}.{minor}")));
        }
        let stated = assembly_attribute(&core_library.image, "AssemblyInformationalVersionAttribute");
        let patch = stated.and_then(|text| Version::parse(text).ok()).map_or(0, |version| version.patch);
        let version = version_of(&directory).unwrap_or(Version::new(major.into(), minor.into(), patch));
        Ok(Some(Self { directory, version, origin: if is_one_version { Origin::Named } else { Origin::Installation } }))
    }

    /// The copy in a self-contained application's directory, unless that is for another release or platform.
    pub(super) fn bundled_in(directory: &Path) -> Option<Self> {
        let native = observed::read(&directory.join("libSystem.Native.so")).ok()?;
        let file = object::File::parse(&*native).ok()?;
        let needs_glibc = file.imports().ok()?.iter().any(|import| import.library() == b"libc.so.6");
        let fits = file.architecture() == Architecture::X86_64 && needs_glibc && has_core_library(directory);
        let framework = fits.then(|| Self::at(directory).ok().flatten())??;
        Some(Self { origin: Origin::Bundled, ..framework })
    }

    pub fn is_bundled(&self) -> bool {
        self.origin == Origin::Bundled
    }

    /// The versions that may take this one's place, oldest first.
    pub(super) fn patches(&self) -> Vec<(Version, PathBuf)> {
        if self.origin != Origin::Installation {
            return vec![(self.version.clone(), self.directory.clone())];
        }
        let mut versions = versions_in(directory_of(&self.directory));
        versions.retain(|(_, directory)| has_core_library(directory));
        versions
    }

    /// One of the [`patches`](Self::patches).
    pub(super) fn with_directory(&self, directory: PathBuf) -> Self {
        Self { version: version_of(&directory).unwrap_or_else(|| self.version.clone()), directory, origin: self.origin }
    }

    pub fn version(&self) -> &Version {
        &self.version
    }

    /// What `RuntimeInformation.RuntimeIdentifier` gives. A distribution's own build of .NET has one of its own.
    pub fn runtime_identifier(&self) -> String {
        target_runtime(&self.directory.join(format!("{NAME}.deps.json"))).unwrap_or_else(|| "linux-x64".to_owned())
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The installation that this framework is part of, if it is part of one.
    pub fn installation(&self) -> Option<&Path> {
        self.directory.ancestors().nth(3).filter(|_| !self.is_bundled())
    }

    /// The contents of one of the framework's own shared libraries, by the name that its P/Invokes use.
    pub fn native_library(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.directory.join(format!("{name}.so"));
        crate::depfile::note(&path);
        observed::read(&path).ok().map(super::search_path::without_relative_search_path)
    }

    /// The error for a framework that lacks something the runtime was written against.
    pub fn mismatch(&self, cause: &str) -> Error {
        let help = if self.is_bundled() {
            "publish the application without trimming, or name an installed .NET with --framework"
        } else {
            "use a newer cilc, or name an earlier, unmodified .NET 10.0.x for linux-x64 with --framework"
        };
        Error::about(Code::UnsupportedFramework, &self.directory, format!("does not fit cilc's runtime: {cause}"))
            .help(help)
    }
}

/// The subdirectories that are named by a version, oldest first.
pub(super) fn versions_in(directory: &Path) -> Vec<(Version, PathBuf)> {
    observed::note_names(directory, Selection::All);
    cilc_sdk::versions_in(directory)
}

fn has_core_library(directory: &Path) -> bool {
    observed::exists(&directory.join(CORE_LIBRARY))
}

fn unsupported(directory: &Path, version: impl Display) -> Error {
    Error::about(Code::UnsupportedFramework, directory, format!("is .NET {version}, and cilc supports only 10.0.x"))
        .help(INSTALL_HELP)
}
