//! The shared libraries that an application brings with it, which its executable will look for beside itself.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Selection, deps};
use crate::diagnostics::{Error, Result};
use crate::observed;
use crate::output::{Mode, Output, directory_of};

#[derive(Default, Serialize, Deserialize)]
pub struct NativeAssets {
    /// By file name. They are read at once, since the SDK's output does not outlive the analysis.
    files: BTreeMap<OsString, Asset>,
}

#[derive(Serialize, Deserialize)]
struct Asset {
    bytes: Vec<u8>,
    /// `None` in a package, whose dates mean nothing.
    modified: Option<SystemTime>,
}

impl NativeAssets {
    /// Those of the packages in `App.deps.json`, then the project's own. Without that file the assembly's directory is
    /// not a build's output, and what else is there has nothing to do with the application.
    pub fn of(application: &Path) -> Result<Self> {
        let mut assets = Self::default();
        let Some(listed) = deps::listed_native_files(application, deps::package_cache().as_deref())? else {
            return Ok(assets);
        };
        let is_own = |path: &PathBuf| !listed.of_framework.contains(path);
        let own = Selection::SharedLibraries.list(directory_of(application))?.into_iter().filter(is_own);
        let packaged = listed.of_packages.into_iter().map(|path| (None, path));
        for (modified, path) in packaged.chain(own.map(|path| (modified(&path), path))) {
            if let Some(name) =
                path.file_name().filter(|&name| observed::is_file(&path) && !assets.files.contains_key(name))
            {
                crate::depfile::note(&path);
                let bytes = observed::read(&path).map_err(|cause| Error::unreadable(&path, cause))?;
                assets.files.insert(name.to_owned(), Asset { bytes, modified });
            }
        }
        Ok(assets)
    }

    /// The names of the files that `dotnet`'s host would offer to every P/Invoke, whatever its search path: those of
    /// the packages. `None` if it offers the application's whole directory, as it does when a listed file is there.
    pub fn offered_by_host(application: &Path) -> Result<Option<Vec<String>>> {
        let listed = deps::listed_native_files(application, deps::package_cache().as_deref())?;
        let Some(files) = listed.map(|listed| [listed.of_packages, listed.of_framework].concat()) else {
            return Ok(None);
        };
        let names = files.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        Ok(files.iter().all(|path| directory_of(path) != directory_of(application)).then(|| names.collect()))
    }

    /// Each with its file name.
    pub fn into_files(self) -> impl Iterator<Item = (OsString, Vec<u8>)> {
        self.files.into_iter().map(|(name, asset)| (name, asset.bytes))
    }

    /// A stream has nothing beside it.
    pub fn copy_beside(&self, output: &Output) -> Result<()> {
        let Output::File(executable) = output else { return Ok(()) };
        self.files.iter().try_for_each(|(name, asset)| asset.copy_to(executable.with_file_name(name)))
    }
}

impl Asset {
    /// The destination may be the project's original, so a newer file there stays.
    fn copy_to(&self, destination: PathBuf) -> Result<()> {
        let is_newer = self.modified.is_some() && modified(&destination) > self.modified;
        if is_newer || fs::read(&destination).is_ok_and(|existing| existing == self.bytes) {
            return Ok(());
        }
        Output::File(destination).write(&self.bytes, Mode::Executable)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// `libz.so`, or `libz.so.1.3`.
pub(super) fn is_shared_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(|letter: char| letter == '.' || letter.is_ascii_digit()).ends_with(".so")
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEPS: &str = r#"{
        "runtimeTarget": { "name": "net" },
        "targets": { "net": {
            "Portable/1": { "runtimeTargets": {
                "runtimes/linux-arm64/native/libp.so": { "rid": "linux-arm64", "assetType": "native" },
                "runtimes/linux-x64/native/libp.so": { "rid": "linux-x64", "assetType": "native" },
                "runtimes/win-x64/native/p.dll": { "rid": "win-x64", "assetType": "native" } } },
            "Specific/1": { "native": { "runtimes/linux-x64/native/libs.so": {} } },
            "Framework/1": { "native": { "libcoreclr.so": {} } } } },
        "libraries": { "Framework/1": { "type": "runtimepack" } } }"#;

    #[test]
    fn only_this_platforms_libraries_are_taken_and_only_from_a_build() {
        let root = tempfile::tempdir().unwrap();
        let wanted = ["libown.so.1", "runtimes/linux-x64/native/libp.so", "libs.so"];
        let others = ["runtimes/linux-arm64/native/libp.so", "runtimes/win-x64/native/p.dll", "libcoreclr.so", "a.sol"];
        for name in wanted.iter().chain(&others) {
            fs::create_dir_all(directory_of(&root.path().join(name))).unwrap();
            fs::write(root.path().join(name), name).unwrap();
        }
        let assets = || NativeAssets::of(&root.path().join("App.dll")).unwrap().files.into_values();
        let contents = || Vec::from_iter(assets().map(|asset| asset.bytes));
        assert!(contents().is_empty());
        fs::write(root.path().join("App.deps.json"), DEPS).unwrap();
        assert_eq!(contents(), wanted.map(str::as_bytes));
    }
}
