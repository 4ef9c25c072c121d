//! Finds the .NET 10 SDK, whose C# compiler builds the support assembly.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

const MAJOR_VERSION: u32 = 10;

pub struct Sdk {
    host: PathBuf,
    compiler: PathBuf,
    /// The directory of `Microsoft.NETCore.App`.
    pub framework: PathBuf,
}

impl Sdk {
    pub fn find() -> Result<Self> {
        println!("cargo::rerun-if-env-changed=DOTNET_ROOT");
        let roots = candidate_roots();
        roots.iter().find_map(|root| Self::at(root)).with_context(|| {
            let searched: String = roots.iter().map(|root| format!("\n  {}", root.display())).collect();
            format!(
                "building cilc needs the .NET {MAJOR_VERSION} SDK. Install it (https://dot.net/download, or `./dev` in \
                 a checkout), then put `dotnet` on PATH or set DOTNET_ROOT. Looked in:{searched}"
            )
        })
    }

    fn at(root: &Path) -> Option<Self> {
        let host = root.join("dotnet");
        let compiler = newest_version(&root.join("sdk"))?.join("Roslyn/bincore/csc.dll");
        let framework = newest_version(&root.join("shared/Microsoft.NETCore.App"))?;
        (host.is_file() && compiler.is_file()).then_some(Self { host, compiler, framework })
    }

    /// The command that runs a managed program.
    pub fn dotnet(&self) -> Command {
        let mut command = Command::new(&self.host);
        // The build must not depend on the locale, or on ICU being installed.
        command.arg("exec").env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command
    }

    /// The C# compiler, with no references.
    pub fn csc(&self) -> Command {
        let mut command = self.dotnet();
        command.arg(&self.compiler).args(["-nologo", "-noconfig"]);
        command
    }
}

/// Where an SDK may be, in order of preference.
fn candidate_roots() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let search_path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&search_path)
        .filter_map(|directory| Some(directory.join("dotnet").canonicalize().ok()?.parent()?.to_owned()));
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let installed_by_dev = cache.map(|cache| cache.join("cilc/toolchain/dotnet/lib/dotnet"));
    variable("DOTNET_ROOT").into_iter().chain(on_path).chain(installed_by_dev).collect()
}

/// The subdirectory named for the highest release of the supported major version.
fn newest_version(directory: &Path) -> Option<PathBuf> {
    let versions = fs::read_dir(directory).ok()?.flatten().filter_map(|entry| {
        let numbers: Vec<u32> =
            entry.file_name().to_str()?.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
        (numbers[0] == MAJOR_VERSION).then(|| (numbers, entry.path()))
    });
    versions.max().map(|(_, path)| path)
}
