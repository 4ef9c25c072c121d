//! The frameworks that `dotnet` would run an application on: its own copy, or the installed versions that it admits.

use std::path::{Path, PathBuf};

use cilc_sdk::{Version, is_supported};

use super::Framework;
use super::framework::{NAME, versions_in};
use super::roll_forward::{self, Requirement};
use crate::diagnostics::{Code, Error, Result};
use crate::input::{RuntimeConfig, RuntimePack, assemblies_in, runtime_packs};
use crate::output::directory_of;

pub struct Frameworks {
    /// Microsoft.NETCore.App.
    pub base: Framework,
    /// The directories of the other installed ones, such as ASP.NET Core.
    pub others: Vec<PathBuf>,
    /// The assemblies of them all.
    pub assemblies: Vec<PathBuf>,
    /// The files in the application's directory that are a framework's, and not its own.
    pub bundled: Vec<PathBuf>,
    /// From the frameworks' runtimeconfig files. The application's outrank them.
    pub properties: Vec<(String, String)>,
}

impl Frameworks {
    /// `chosen` is the directory of `--framework`, and `origin` what the user called the `application`.
    pub fn resolve(chosen: Option<&Path>, application: &Path, config: &RuntimeConfig, origin: &Path) -> Result<Self> {
        let mut packs = runtime_packs(application)?;
        let files = |packs: Vec<RuntimePack>| Vec::from_iter(packs.into_iter().flat_map(|pack| pack.assemblies));
        if let Some(base) =
            Framework::bundled_in(directory_of(application)).filter(|_| chosen.is_none() && !packs.is_empty())
        {
            let assemblies = files(packs);
            return Ok(Self {
                base,
                others: Vec::new(),
                bundled: assemblies.clone(),
                assemblies,
                properties: Vec::new(),
            });
        }
        // The installed framework stands in for a bundled one that cilc cannot use. Any other stays the application's.
        packs.retain(|pack| pack.name.starts_with(NAME));

        let newest = Framework::find(chosen)?;
        let mut requirements = config.frameworks.clone();
        let (mut others, mut properties) = (Vec::<PathBuf>::new(), Vec::new());
        let is_resolved = |others: &[PathBuf], name: &str| others.iter().any(|path| directory_of(path).ends_with(name));
        while let Some(next) = requirements.iter().find(|it| it.name != NAME && !is_resolved(&others, &it.name)) {
            let name = next.name.clone();
            let installed = newest.installation().map(|root| versions_in(&root.join("shared").join(&name)));
            let directory = choose(&name, &requirements, installed.unwrap_or_default(), origin)?;
            let config = RuntimeConfig::beside(&directory.join(format!("{name}.dll")))?;
            requirements.extend(config.frameworks);
            properties.extend(config.properties);
            others.push(directory);
        }
        let base = newest.with_directory(choose(NAME, &requirements, newest.patches(), origin)?);

        let mut assemblies = assemblies_in(base.directory())?;
        for directory in &others {
            assemblies.extend(assemblies_in(directory)?);
        }
        Ok(Self { base, others, assemblies, bundled: files(packs), properties })
    }
}

/// The directory of the version of `name` that meets its requirements.
fn choose(name: &str, all: &[Requirement], mut installed: Vec<(Version, PathBuf)>, origin: &Path) -> Result<PathBuf> {
    let requirements: Vec<_> = all.iter().filter(|requirement| requirement.name == name).collect();
    installed.retain(|(version, _)| is_supported(version));
    let versions: Vec<_> = installed.iter().map(|(version, _)| version.clone()).collect();
    let to_prerelease = std::env::var_os("DOTNET_ROLL_FORWARD_TO_PRERELEASE").is_some_and(|value| value == "1");
    let chosen = roll_forward::choose(&requirements, &versions, to_prerelease);
    let directory = installed.into_iter().find(|(version, _)| Some(version) == chosen);
    directory.map(|(_, directory)| directory).ok_or_else(|| unmet(&requirements, &versions, origin))
}

fn unmet(requirements: &[&Requirement], installed: &[Version], origin: &Path) -> Error {
    let wanted = Vec::from_iter(requirements.iter().map(ToString::to_string)).join(" and ");
    let needs = format!("needs the framework {wanted}");
    let is_beyond_support = |requirement: &&&Requirement| {
        requirement.minimum.as_ref().is_some_and(|minimum| !is_supported(minimum))
            && !requirement.admits(&Version::new(10, 0, 0))
    };
    if let Some(requirement) = requirements.iter().find(is_beyond_support) {
        let is_older = requirement.minimum.as_ref().is_some_and(|minimum| minimum.major < 10);
        let or_roll = if is_older { ", or set DOTNET_ROLL_FORWARD=Major" } else { "" };
        return Error::about(Code::UnsupportedFramework, origin, needs)
            .help(format!("cilc supports .NET 10.0.x; build the project for net10.0{or_roll}"));
    }
    if installed.is_empty() {
        return Error::about(Code::NoFramework, origin, needs).help("install version 10.0 of that framework");
    }
    let found = Vec::from_iter(installed.iter().map(Version::to_string)).join(", ");
    Error::about(Code::NoFramework, origin, format!("{needs}, and cilc found only {found}"))
        .help("install that version, or change RuntimeFrameworkVersion or RollForward in the project")
}
