//! The user's .NET installation: the framework that we compile, and the SDK that turns sources into assemblies.

mod framework;
pub mod sdk;

use std::path::{Path, PathBuf};

use semver::Version;

pub use self::framework::Framework;
use crate::{cache, input};

const INSTALL_HELP: &str = "install the .NET 10 SDK, then put `dotnet` on PATH or set DOTNET_ROOT to its directory";

/// The installations to try, in order. DOTNET_ROOT is a choice, so nothing stands in for it.
fn installations() -> Vec<PathBuf> {
    if let Some(root) = std::env::var_os("DOTNET_ROOT").filter(|root| !root.is_empty()) {
        return vec![root.into()];
    }
    let on_path = which::which_all("dotnet").into_iter().flatten();
    let on_path = on_path.filter_map(|dotnet| Some(dotnet.canonicalize().ok()?.parent()?.to_owned()));
    let installed_by_dev = cache::default_directory().map(|cache| cache.join("toolchain/dotnet/lib/dotnet"));
    let mut roots: Vec<_> = on_path.chain(installed_by_dev).collect();
    roots.dedup();
    roots
}

/// The runtime is written against the private layouts and calls of one release of the framework.
fn is_supported(version: &Version) -> bool {
    (version.major, version.minor) == (10, 0)
}

fn version_of(directory: &Path) -> Option<Version> {
    Version::parse(directory.file_name()?.to_str()?).ok()
}

/// The subdirectories that are named by a version, oldest first.
fn versions_in(directory: &Path) -> Vec<(Version, PathBuf)> {
    let paths = input::list(directory).unwrap_or_default();
    let mut versions: Vec<_> = paths.into_iter().filter_map(|path| Some((version_of(&path)?, path))).collect();
    versions.sort();
    versions
}

fn newest_supported(directory: &Path) -> Option<PathBuf> {
    versions_in(directory).into_iter().rfind(|(version, _)| is_supported(version)).map(|(_, path)| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_patch_is_chosen_by_number() {
        let directory = tempfile::tempdir().unwrap();
        for name in ["9.0.4", "10.0.0-rc.2.1", "10.0.9", "10.0.12", "10.1.0", "11.0.0", "notes"] {
            std::fs::create_dir(directory.path().join(name)).unwrap();
        }
        assert_eq!(newest_supported(directory.path()), Some(directory.path().join("10.0.12")));
    }
}
