//! Builds the three parts of the runtime, and tells `src/lib.rs` where they are.

mod archive;
mod notices;
mod packing;
mod sdk;
mod support_assembly;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

fn main() {
    if let Err(error) = build() {
        for line in format!("{error:#}").lines() {
            println!("cargo::error={line}");
        }
    }
}

fn build() -> Result<()> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").context("CARGO_MANIFEST_DIR is not set")?);
    let workspace = package.ancestors().nth(2).context("the bundle is not inside the cilc workspace")?;

    let assembly = support_assembly::build(&sdk::Sdk::find()?, workspace, &out_dir)?;
    println!("cargo::rustc-env=CILC_SUPPORT_ASSEMBLY={}", assembly.display());
    let core = archive::build_core(workspace, &out_dir)?;
    let (dynamic, packed) = archive::build_dynamic(workspace, &out_dir)?;
    println!("cargo::rustc-env=CILC_PACKED_DYNAMIC_ARCHIVE={}", packed.display());
    println!("cargo::rustc-env=CILC_RUNTIME_ARCHIVE={}", core.path.display());
    println!("cargo::rustc-env=CILC_DYNAMIC_ARCHIVE={}", dynamic.path.display());
    println!("cargo::rustc-env=CILC_RUNTIME_NOTICES={}", notices::write(&core, &dynamic, &out_dir)?.display());
    Ok(())
}

/// Has Cargo run this script again when the file, or anything in the directory, changes.
fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

/// Runs a tool, and gives its standard output. All that it printed becomes the error if it fails.
fn run(command: &mut Command, task: &str) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    ensure!(
        output.status.success(),
        "cannot {task} ({}):\n{}{}",
        output.status,
        // Cargo's records are for us, and would bury its errors.
        String::from_iter(stdout.split_inclusive('\n').filter(|line| !line.starts_with('{'))),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(stdout.into_owned())
}
