//! The installed .NET 10 SDK.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cilc_sdk::Sdk;

static SDK: LazyLock<Sdk> = LazyLock::new(|| Sdk::find().expect("no .NET 10 SDK; ./dev test installs one"));

/// The directory that holds `dotnet`.
pub static ROOT: LazyLock<PathBuf> = LazyLock::new(|| SDK.root.clone());

pub fn host() -> PathBuf {
    SDK.host.clone()
}

pub fn sdk() -> PathBuf {
    SDK.tools.clone()
}

pub fn framework() -> PathBuf {
    SDK.framework.clone()
}

pub fn reference_assemblies() -> PathBuf {
    SDK.reference_assemblies()
}

/// The paths under `directory` that match `pattern`, sorted.
pub fn matches(directory: &Path, pattern: &str) -> Vec<PathBuf> {
    let directory = glob::Pattern::escape(directory.to_str().unwrap());
    glob::glob(&format!("{directory}/{pattern}")).unwrap().map(Result::unwrap).collect()
}
