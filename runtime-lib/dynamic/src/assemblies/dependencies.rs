//! Reads the `deps.json` of a plug-in, for `ComponentDependencies.cs`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Name;
use crate::failure::{Class, Failure, Out, Outcome};
use crate::words::Words;

/// The runtime identifiers that fit x86-64 Linux, best first.
const RUNTIME_IDENTIFIERS: [&str; 5] = ["linux-x64", "linux", "unix-x64", "unix", "any"];

/// Gives the UTF-8 bytes of the paths of one kind of asset, each followed by a zero. The kind is `runtime` or `native`.
#[unsafe(no_mangle)]
extern "C" fn cilc_component_assets(manifest: Name, kind: Name, paths: Out<Words>) -> Outcome {
    let (manifest, kind) = (Path::new(manifest.text()), kind.text());
    let parse = |text: String| serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(std::io::Error::from);
    let file: Value = match std::fs::read_to_string(manifest).and_then(parse) {
        Ok(file) => file,
        Err(error) => return Some(Box::new(Failure::new(Class::Argument, format!("{}: {error}", manifest.display())))),
    };
    let libraries = file["targets"][file["runtimeTarget"]["name"].as_str().unwrap_or_default()].as_object();
    let assets = libraries.into_iter().flatten().flat_map(|(_, library)| assets_of(library, kind));
    let present = assets.map(|asset| manifest.with_file_name(asset)).filter(|path| path.is_file());
    paths.write(
        present
            .flat_map(|path| path.into_os_string().into_encoded_bytes().into_iter().chain([0]))
            .map(usize::from)
            .collect(),
    );
    None
}

/// Relative to the manifest. The assets for one platform keep their folders, and replace the portable ones.
fn assets_of(library: &Value, kind: &str) -> Vec<PathBuf> {
    let listed = |group: &str| library[group].as_object().into_iter().flatten();
    let for_platform = |rid| {
        let suitable = listed("runtimeTargets").filter(|(_, asset)| asset["assetType"] == kind && asset["rid"] == rid);
        Some(Vec::from_iter(suitable.map(|(path, _)| PathBuf::from(path)))).filter(|paths| !paths.is_empty())
    };
    let portable = || listed(kind).filter_map(|(path, _)| Path::new(path).file_name().map(PathBuf::from)).collect();
    RUNTIME_IDENTIFIERS.into_iter().find_map(for_platform).unwrap_or_else(portable)
}
