//! Compiles `runtime-lib/corelib` into `Cilc.Runtime.dll`.
//!
//! That code works with the internals of `System.Private.CoreLib` and `System.Linq`, so it refers to copies in which
//! everything is public. The output names the real assemblies' members, and the copies are not shipped.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::sdk::Sdk;
use crate::{run, watch};

const CORELIB: &str = "System.Private.CoreLib.dll";
/// LINQ names the core library's types through these.
const FACADES: [&str; 2] = ["System.Runtime.dll", "System.Collections.dll"];
const PUBLICIZER: &str = include_str!("Publicize.cs");
const PUBLICIZER_REFERENCES: [&str; 4] =
    [CORELIB, "System.Runtime.dll", "System.Collections.Immutable.dll", "System.Reflection.Metadata.dll"];
const PUBLICIZER_CONFIG: &str =
    r#"{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"10.0.0"}}}"#;

pub fn build(sdk: &Sdk, workspace: &Path, out_dir: &Path) -> Result<PathBuf> {
    let sources = workspace.join("runtime-lib/corelib");
    watch(&sources);
    let mut references = Vec::from(FACADES.map(|name| path_option("reference", &sdk.framework.join(name))));
    references.push(path_option("reference", &publicized(sdk, CORELIB, out_dir)?));
    // Under an alias, since it has internal types of the same names as the core library's.
    references.push(format!("-reference:linq=\"{}\"", publicized(sdk, "System.Linq.dll", out_dir)?.display()));

    let mut files = Vec::new();
    collect_sources(&sources, &mut files).with_context(|| format!("cannot list {}", sources.display()))?;
    // The order of the files decides the order of the metadata.
    files.sort();

    let assembly = out_dir.join("Cilc.Runtime.dll");
    let mut csc = sdk.csc();
    csc.current_dir(&sources).args(["@csc.rsp", &path_option("out", &assembly)]).args(references);
    for file in &files {
        csc.arg(file.strip_prefix(&sources)?);
    }
    run(&mut csc, "compile the support assembly")?;
    Ok(assembly)
}

fn publicized(sdk: &Sdk, name: &str, out_dir: &Path) -> Result<PathBuf> {
    let original = sdk.framework.join(name);
    watch(&original);

    let copy = out_dir.join(name);
    let stamp = copy.with_extension("stamp");
    let inputs = format!("{}\n{:?}\n{PUBLICIZER}", original.display(), fs::metadata(&original)?.modified()?);
    if copy.is_file() && fs::read_to_string(&stamp).is_ok_and(|previous| previous == inputs) {
        return Ok(copy);
    }

    let tool = build_publicizer(sdk, &out_dir.join("publicizer"))?;
    run(sdk.dotnet().args([&tool, &original, &copy]), &format!("publicize {name}"))?;
    fs::write(stamp, inputs)?;
    Ok(copy)
}

fn build_publicizer(sdk: &Sdk, directory: &Path) -> Result<PathBuf> {
    fs::create_dir_all(directory)?;
    fs::write(directory.join("Publicize.cs"), PUBLICIZER)?;
    fs::write(directory.join("Publicize.runtimeconfig.json"), PUBLICIZER_CONFIG)?;

    let mut csc = sdk.csc();
    csc.current_dir(directory)
        .args(["-nostdlib", "-nullable:enable", "-warnaserror", "-out:Publicize.dll", "Publicize.cs"])
        .args(PUBLICIZER_REFERENCES.map(|name| path_option("reference", &sdk.framework.join(name))));
    run(&mut csc, "compile the publicizer")?;
    Ok(directory.join("Publicize.dll"))
}

/// The compiler splits an option's value at commas and semicolons, unless it is in quotes.
fn path_option(name: &str, path: &Path) -> String {
    format!("-{name}:\"{}\"", path.display())
}

fn collect_sources(directory: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            collect_sources(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "cs") {
            files.push(path);
        }
    }
    Ok(())
}
