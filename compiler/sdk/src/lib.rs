//! Finds the installed .NET, by one rule for the driver, the runtime's build script and the tests.

use std::fs;
use std::path::{Path, PathBuf};

pub use semver::Version;

/// An installation that can compile sources.
pub struct Sdk {
    pub root: PathBuf,
    /// The `dotnet` command.
    pub host: PathBuf,
    /// Holds the compilers.
    pub tools: PathBuf,
    /// Holds the assemblies of `Microsoft.NETCore.App`.
    pub framework: PathBuf,
    /// Holds the framework's reference assemblies and source generators.
    pub reference_pack: PathBuf,
}

impl Sdk {
    /// The first among the [`installations`].
    pub fn find() -> Option<Self> {
        installations().iter().find_map(|root| Self::at(root))
    }

    pub fn at(root: &Path) -> Option<Self> {
        Some(Self {
            root: root.to_owned(),
            host: root.join("dotnet").canonicalize().ok()?,
            tools: newest_supported(&root.join("sdk"))?,
            framework: newest_supported(&root.join("shared/Microsoft.NETCore.App"))?,
            reference_pack: newest_supported(&root.join("packs/Microsoft.NETCore.App.Ref"))?,
        })
    }

    /// The assembly of `csc` or `vbc`.
    pub fn roslyn(&self, compiler: &str) -> PathBuf {
        self.tools.join(format!("Roslyn/bincore/{compiler}.dll"))
    }

    pub fn reference_assemblies(&self) -> PathBuf {
        self.reference_pack.join("ref/net10.0")
    }
}

/// The installations to try, in order. DOTNET_ROOT is a choice, so nothing stands in for it.
pub fn installations() -> Vec<PathBuf> {
    if let Some(root) = std::env::var_os("DOTNET_ROOT").filter(|root| !root.is_empty()) {
        return vec![root.into()];
    }
    let on_path = which::which_all("dotnet").into_iter().flatten();
    let on_path = on_path.filter_map(|dotnet| Some(dotnet.canonicalize().ok()?.parent()?.to_owned()));
    let installed_by_dev = dirs::cache_dir().map(|caches| caches.join("cilc/toolchain/dotnet/lib/dotnet"));
    let mut roots: Vec<_> = on_path.chain(installed_by_dev).collect();
    roots.dedup();
    roots
}

/// The runtime is written against the private layouts and calls of one release of the framework.
pub fn is_supported(version: &Version) -> bool {
    (version.major, version.minor) == (10, 0)
}

pub fn version_of(directory: &Path) -> Option<Version> {
    Version::parse(directory.file_name()?.to_str()?).ok()
}

/// The subdirectories that are named by a version, oldest first.
pub fn versions_in(directory: &Path) -> Vec<(Version, PathBuf)> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut versions: Vec<_> = paths.filter_map(|path| Some((version_of(&path)?, path))).collect();
    versions.sort();
    versions
}

pub fn newest_supported(directory: &Path) -> Option<PathBuf> {
    versions_in(directory).into_iter().rfind(|(version, _)| is_supported(version)).map(|(_, path)| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_patch_is_chosen_by_number() {
        let directory = tempfile::tempdir().unwrap();
        for name in ["9.0.4", "10.0.0-rc.2.1", "10.0.9", "10.0.12", "10.1.0", "11.0.0", "notes"] {
            fs::create_dir(directory.path().join(name)).unwrap();
        }
        assert_eq!(newest_supported(directory.path()), Some(directory.path().join("10.0.12")));
    }
}
