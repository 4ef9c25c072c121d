//! Finds Microsoft.NETCore.App 10.0, and refuses every other version by name.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use cilc_sdk::{Version, installations, is_supported, newest_supported, version_of, versions_in};

use super::INSTALL_HELP;
use crate::diagnostics::{Code, Error, Result};
use crate::input::{Assembly, FrameworkReference};

const NAME: &str = "Microsoft.NETCore.App";
const CORE_LIBRARY: &str = "System.Private.CoreLib.dll";

pub struct Framework {
    /// Holds the assemblies and native libraries.
    directory: PathBuf,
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
        let Ok(place) = place.canonicalize() else { return Ok(None) };
        let directory = if place.join(CORE_LIBRARY).exists() || place.parent().is_some_and(|up| up.ends_with(NAME)) {
            place
        } else {
            let versions = if place.ends_with(NAME) { place } else { place.join("shared").join(NAME) };
            let newest = newest_supported(&versions).or_else(|| Some(versions_in(&versions).pop()?.1));
            let Some(directory) = newest else { return Ok(None) };
            directory
        };
        if let Some(version) = version_of(&directory).filter(|version| !is_supported(version)) {
            return Err(unsupported(&directory, version));
        }
        if !directory.join(CORE_LIBRARY).exists() {
            return Ok(None);
        }
        // A copy of the framework may be in a directory of any name.
        let [major, minor, ..] = Assembly::open(&directory.join(CORE_LIBRARY))?.identity.version;
        if !is_supported(&Version::new(major.into(), minor.into(), 0)) {
            return Err(unsupported(&directory, format!("{major}.{minor}")));
        }
        tracing::info!("the framework is {}", directory.display());
        Ok(Some(Self { directory }))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The installation that this framework is part of, if it is part of one.
    pub fn installation(&self) -> Option<&Path> {
        self.directory.ancestors().nth(3)
    }

    /// This framework's directory, then those of the others that an application asks for, such as ASP.NET Core.
    /// An application built for an older .NET rolls forward; one built for a newer cannot.
    pub fn directories_for(&self, wanted: &[FrameworkReference], application: &Path) -> Result<Vec<PathBuf>> {
        let mut directories = vec![self.directory.clone()];
        for FrameworkReference { name, version } in wanted {
            let needs = format!("needs the framework {name} {version}");
            if Version::parse(version).is_ok_and(|version| version.major >= 10 && !is_supported(&version)) {
                return Err(Error::about(Code::UnsupportedFramework, application, needs)
                    .help("cilc supports .NET 10.0.x; build the project for net10.0"));
            }
            if name != NAME {
                let found = self.installation().and_then(|root| newest_supported(&root.join("shared").join(name)));
                directories.push(found.ok_or_else(|| {
                    Error::about(Code::NoFramework, application, needs).help("install version 10.0 of that framework")
                })?);
            }
        }
        Ok(directories)
    }

    /// The contents of one of the framework's own shared libraries, by the name that its P/Invokes use.
    pub fn native_library(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.directory.join(format!("{name}.so"));
        crate::depfile::note(&path);
        fs::read(path).ok()
    }

    /// The error for a framework that lacks something the runtime was written against.
    pub fn mismatch(&self, cause: &str) -> Error {
        Error::about(Code::UnsupportedFramework, &self.directory, format!("does not fit cilc's runtime: {cause}"))
            .help("use an unmodified .NET 10.0.x for linux-x64")
    }
}

fn unsupported(directory: &Path, version: impl Display) -> Error {
    Error::about(Code::UnsupportedFramework, directory, format!("is .NET {version}, and cilc supports only 10.0.x"))
        .help(INSTALL_HELP)
}
