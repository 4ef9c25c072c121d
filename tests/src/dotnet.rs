//! The installed .NET 10 SDK.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The directory that holds `dotnet`.
pub static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let on_path = which::which("dotnet").ok().and_then(|path| Some(path.canonicalize().ok()?.parent()?.to_owned()));
    let installed_by_dev = dirs::cache_dir().map(|cache| cache.join("cilc/toolchain/dotnet/lib/dotnet"));
    let mut roots = [env::var_os("DOTNET_ROOT").map(PathBuf::from), on_path, installed_by_dev].into_iter().flatten();
    roots.find(|root| !matches(root, "sdk/10.0.*").is_empty()).expect("no .NET 10 SDK; ./dev test installs one")
});

pub fn host() -> PathBuf {
    ROOT.join("dotnet")
}

pub fn sdk() -> PathBuf {
    part("sdk/10.0.*")
}

pub fn framework() -> PathBuf {
    part("shared/Microsoft.NETCore.App/10.0.*")
}

pub fn reference_assemblies() -> PathBuf {
    part("packs/Microsoft.NETCore.App.Ref/10.0.*/ref/net10.0")
}

fn part(pattern: &str) -> PathBuf {
    matches(&ROOT, pattern).pop().unwrap_or_else(|| panic!("{} has no {pattern}", ROOT.display()))
}

/// The paths under `directory` that match `pattern`, sorted.
pub fn matches(directory: &Path, pattern: &str) -> Vec<PathBuf> {
    let directory = glob::Pattern::escape(directory.to_str().unwrap());
    glob::glob(&format!("{directory}/{pattern}")).unwrap().map(Result::unwrap).collect()
}
