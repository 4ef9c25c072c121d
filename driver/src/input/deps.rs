//! `App.deps.json`: which file stands for each assembly and native library of the application's packages and projects.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::diagnostics::Result;
use crate::observed;
use crate::output::directory_of;

/// The runtime identifiers that fit x86-64 Linux, best first.
const RUNTIME_IDENTIFIERS: [&str; 5] = ["linux-x64", "linux", "unix-x64", "unix", "any"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    runtime_target: RuntimeTarget,
    /// By target, then by `name/version` of the library.
    targets: BTreeMap<String, BTreeMap<String, Assets>>,
    libraries: BTreeMap<String, Library>,
}

#[derive(Default, Deserialize)]
struct RuntimeTarget {
    name: String,
}

#[derive(Deserialize)]
struct Library {
    /// Its directory in NuGet's cache.
    path: Option<String>,
    /// `project` or `package`, among others.
    #[serde(default, rename = "type")]
    kind: String,
}

/// A library's files, by their paths within its package.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Assets {
    runtime: BTreeMap<String, Asset>,
    native: BTreeMap<String, Asset>,
    runtime_targets: BTreeMap<String, Asset>,
    resources: BTreeMap<String, Asset>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Asset {
    rid: String,
    asset_type: String,
    /// The culture of a satellite.
    locale: String,
    /// Where the build put it, if not in the usual place.
    local_path: Option<String>,
    file_version: Option<String>,
}

/// NuGet's cache of unpacked packages.
pub fn package_cache() -> Option<PathBuf> {
    let chosen = std::env::var_os("NUGET_PACKAGES").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(dirs::home_dir()?.join(".nuget/packages")))
}

/// The files of the assemblies listed for `application`: its own copy of each, else the one among the `packages`.
/// An assembly in neither place is given its local path, so that no file for another platform is taken for it.
pub fn listed_assemblies(application: &Path, packages: Option<&Path>) -> Result<Vec<PathBuf>> {
    let file: File = super::read_optional_json(&application.with_extension("deps.json"))?;
    Ok(file.paths(application, packages, |assets, _| assets.best("runtime", &assets.runtime)))
}

/// The same for satellite assemblies.
pub fn listed_satellites(application: &Path, packages: Option<&Path>) -> Result<Vec<PathBuf>> {
    let file: File = super::read_optional_json(&application.with_extension("deps.json"))?;
    Ok(file.paths(application, packages, |assets, _| assets.resources.iter().collect()))
}

/// The file versions that are stated for the listed assemblies.
pub fn listed_file_versions(application: &Path, packages: Option<&Path>) -> Result<HashMap<PathBuf, String>> {
    let file: File = super::read_optional_json(&application.with_extension("deps.json"))?;
    let assets = file.locate(application, packages, |assets, _| assets.best("runtime", &assets.runtime));
    Ok(assets.into_iter().filter_map(|(path, asset)| Some((path, asset.file_version.clone()?))).collect())
}

/// The runtime identifier that a framework's `deps.json` was written for.
pub fn target_runtime(path: &Path) -> Option<String> {
    let file: File = super::read_optional_json(path).ok()?;
    Some(file.runtime_target.name.split_once('/')?.1.to_owned())
}

pub struct NativeFiles {
    pub of_packages: Vec<PathBuf>,
    /// Those of the copy of .NET in a self-contained application.
    pub of_framework: Vec<PathBuf>,
}

/// Found as the assemblies are. `None` if the application has no `deps.json`.
pub fn listed_native_files(application: &Path, packages: Option<&Path>) -> Result<Option<NativeFiles>> {
    let file: Option<File> = super::read_optional_json(&application.with_extension("deps.json"))?;
    Ok(file.map(|file| {
        let [of_packages, of_framework] = [false, true].map(|wants_framework| {
            file.paths(application, packages, |assets, library| {
                let is_framework = library.is_some_and(|library| library.kind == "runtimepack");
                if is_framework == wants_framework { assets.best("native", &assets.native) } else { Vec::new() }
            })
        });
        NativeFiles { of_packages, of_framework }
    }))
}

/// Assets with their paths within their package.
type Chosen<'a> = Vec<(&'a String, &'a Asset)>;

impl File {
    fn paths<'a>(
        &'a self,
        application: &Path,
        packages: Option<&Path>,
        choose: impl Fn(&'a Assets, Option<&Library>) -> Chosen<'a>,
    ) -> Vec<PathBuf> {
        self.locate(application, packages, choose).into_iter().map(|(path, _)| path).collect()
    }

    fn locate<'a>(
        &'a self,
        application: &Path,
        packages: Option<&Path>,
        choose: impl Fn(&'a Assets, Option<&Library>) -> Chosen<'a>,
    ) -> Vec<(PathBuf, &'a Asset)> {
        let mut found = Vec::new();
        for (name, assets) in self.targets.get(&self.runtime_target.name).into_iter().flatten() {
            let library = self.libraries.get(name);
            let package = library.and_then(|library| Some(packages?.join(library.path.as_ref()?)));
            for (path, asset) in choose(assets, library) {
                let local = directory_of(application).join(asset.local_path(path));
                let packaged = package.as_ref().map(|package| package.join(path));
                found.push((
                    packaged
                        .filter(|packaged| !observed::is_file(&local) && observed::is_file(packaged))
                        .unwrap_or(local),
                    asset,
                ));
            }
        }
        found
    }

    /// Each library of a type, as its name, its version and its assets.
    fn libraries_of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, &str, &Library, &Assets)> {
        self.targets.get(&self.runtime_target.name).into_iter().flatten().filter_map(move |(key, assets)| {
            let (name, version) = key.split_once('/')?;
            Some((name, version, self.libraries.get(key).filter(|library| library.kind == kind)?, assets))
        })
    }
}

/// The names of the assemblies that `application` is known to come with, whether or not its code refers to them.
#[derive(Default)]
pub struct Declared {
    pub assemblies: Vec<String>,
    /// Those that were built from its own projects.
    pub projects: Vec<String>,
}

pub fn declared_assemblies(application: &Path) -> Result<Declared> {
    let file: File = super::read_optional_json(&application.with_extension("deps.json"))?;
    let mut declared = Declared::default();
    for (library, assets) in file.targets.get(&file.runtime_target.name).into_iter().flatten() {
        let kind = file.libraries.get(library).map_or("", |library| &library.kind);
        // A self-contained application lists the whole framework.
        for name in assets.assembly_names().filter(|_| kind != "runtimepack") {
            declared.assemblies.push(name.to_owned());
            declared.projects.extend((kind == "project").then(|| name.to_owned()));
        }
    }
    Ok(declared)
}

/// A framework that a self-contained application carries.
pub struct RuntimePack {
    /// Such as `Microsoft.NETCore.App.Runtime.linux-x64`.
    pub name: String,
    pub version: String,
    /// Where its package would be in NuGet's cache.
    pub directory: Option<PathBuf>,
    pub assemblies: Vec<PathBuf>,
}

pub fn runtime_packs(application: &Path) -> Result<Vec<RuntimePack>> {
    let file: File = super::read_optional_json(&application.with_extension("deps.json"))?;
    let packs = file.libraries_of_kind("runtimepack").map(|(name, version, _, assets)| {
        let name = name.strip_prefix("runtimepack.").unwrap_or(name);
        // Older SDKs list the core library among the native files.
        let listed = assets.runtime.iter().chain(&assets.native).filter(|(path, _)| path.ends_with(".dll"));
        RuntimePack {
            name: name.to_owned(),
            version: version.to_owned(),
            directory: package_cache().map(|cache| cache.join(name.to_lowercase()).join(version)),
            assemblies: listed.map(|(path, asset)| directory_of(application).join(asset.local_path(path))).collect(),
        }
    });
    Ok(packs.collect())
}

pub struct Package {
    pub name: String,
    pub version: String,
    /// Where it would be in NuGet's cache.
    pub directory: Option<PathBuf>,
    /// Their names.
    pub assemblies: Vec<String>,
    pub has_native_files: bool,
}

pub fn listed_packages(application: &Path) -> Result<Vec<Package>> {
    let file: File = super::read_optional_json(&application.with_extension("deps.json"))?;
    let packages = file.libraries_of_kind("package").map(|(name, version, library, assets)| Package {
        name: name.to_owned(),
        version: version.to_owned(),
        directory: package_cache().zip(library.path.as_ref()).map(|(cache, path)| cache.join(path)),
        assemblies: assets.assembly_names().map(str::to_owned).collect(),
        has_native_files: !assets.best("native", &assets.native).is_empty(),
    });
    Ok(packages.collect())
}

impl Assets {
    fn assembly_names(&self) -> impl Iterator<Item = &str> {
        self.best("runtime", &self.runtime).into_iter().filter_map(|(path, _)| Path::new(path).file_stem()?.to_str())
    }

    /// The assets of a type for the best runtime identifier replace all of the library's portable ones.
    fn best<'a>(&'a self, asset_type: &str, portable: &'a BTreeMap<String, Asset>) -> Chosen<'a> {
        let specific = |rid: &str| -> Vec<_> {
            self.runtime_targets
                .iter()
                .filter(|(_, asset)| asset.rid == rid && asset.asset_type == asset_type)
                .collect()
        };
        let best = RUNTIME_IDENTIFIERS.into_iter().map(specific).find(|assets| !assets.is_empty());
        best.unwrap_or_else(|| portable.iter().collect())
    }
}

impl Asset {
    /// A build flattens the portable assets into the application's directory, with a directory for each culture, and
    /// keeps the paths of the others.
    fn local_path(&self, package_path: &str) -> PathBuf {
        match (&self.local_path, package_path.rsplit_once('/')) {
            (Some(path), _) => path.into(),
            (None, Some((_, file_name))) if self.rid.is_empty() => Path::new(&self.locale).join(file_name),
            (None, _) => package_path.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const DEPS: &str = r#"{
        "runtimeTarget": { "name": "net" },
        "targets": { "other": { "Z/1": { "runtime": { "Z.dll": {} } } }, "net": {
            "A/1": { "runtime": { "lib/net8.0/A.dll": {} }, "resources": {
                "lib/net8.0/de/A.resources.dll": { "locale": "de" },
                "lib/net8.0/fr/A.resources.dll": { "locale": "fr" } } },
            "B/1": { "runtime": { "lib/net8.0/B.dll": {} } },
            "C/1": { "runtime": { "lib/net8.0/C.dll": {} }, "runtimeTargets": {
                "runtimes/linux-x64/native/libc.so": { "rid": "linux-x64", "assetType": "native" },
                "runtimes/linux/lib/C.dll": { "rid": "linux", "assetType": "runtime" },
                "runtimes/unix/lib/C.dll": { "rid": "unix", "assetType": "runtime" },
                "runtimes/win/lib/C.dll": { "rid": "win", "assetType": "runtime" } } },
            "D/1": { "runtime": { "lib/net8.0/D.dll": { "localPath": "plugins/D.dll" } } } } },
        "libraries": { "A/1": { "path": "a/1" }, "B/1": { "path": "b/1" }, "C/1": {} } }"#;

    #[test]
    fn each_library_gives_its_best_file() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        let assemblies = ["app/A.dll", "nuget/a/1/lib/net8.0/A.dll", "nuget/b/1/lib/net8.0/B.dll"];
        let satellites = ["app/de/A.resources.dll", "nuget/a/1/lib/net8.0/fr/A.resources.dll"];
        for path in assemblies.into_iter().chain(satellites).map(at) {
            fs::create_dir_all(directory_of(&path)).unwrap();
            fs::write(path, "").unwrap();
        }
        fs::write(at("app/App.deps.json"), DEPS).unwrap();

        assert_eq!(
            listed_assemblies(&at("app/App.dll"), Some(&at("nuget"))).unwrap(),
            ["app/A.dll", "nuget/b/1/lib/net8.0/B.dll", "app/runtimes/linux/lib/C.dll", "app/plugins/D.dll"].map(at)
        );
        assert_eq!(listed_satellites(&at("app/App.dll"), Some(&at("nuget"))).unwrap(), satellites.map(at));
    }
}
