//! Builds `runtime-lib/core` with a Cargo of its own, since stable Cargo cannot depend on a static library.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{run, watch};

const TARGET: &str = "x86_64-unknown-linux-gnu";
const PROFILE: &str = "runtime";

pub fn build(workspace: &Path, out_dir: &Path) -> Result<PathBuf> {
    for input in ["Cargo.toml", "compiler/abi", "runtime-lib/core"] {
        watch(&workspace.join(input));
    }

    // The outer Cargo holds the lock on its own target directory.
    let target_dir = out_dir.join("target");
    let mut cargo = Command::new(env::var_os("CARGO").context("CARGO is not set")?);
    cargo
        .current_dir(workspace)
        .args(["rustc", "--quiet", "--package", "cilc-runtime", "--lib", "--crate-type", "staticlib"])
        .args(["--features", "program", "--profile", PROFILE, "--target", TARGET, "--target-dir"])
        .arg(&target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        // This outranks every other source of flags, so that those meant for the compiler do not reach its output.
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-cpu=x86-64")
        // Clippy runs as this wrapper.
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    run(&mut cargo, "build the runtime's static library")?;
    Ok(target_dir.join(TARGET).join(PROFILE).join("libcilc_runtime.a"))
}
