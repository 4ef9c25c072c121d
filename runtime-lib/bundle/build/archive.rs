//! Builds the runtime's static libraries with a Cargo of their own, since stable Cargo cannot depend on one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{packing, run, watch};

pub const TARGET: &str = "x86_64-unknown-linux-gnu";

pub struct Archive {
    pub path: PathBuf,
    /// The source directories of the other people's crates in it.
    pub crates: BTreeSet<PathBuf>,
}

pub fn build_core(workspace: &Path, out_dir: &Path) -> Result<Archive> {
    build(workspace, out_dir, "cilc-runtime", "runtime", &["--features", "program"])
}

/// It holds half of the compiler, so a development build does without the slow optimisations. Also gives its packed form.
pub fn build_dynamic(workspace: &Path, out_dir: &Path) -> Result<(Archive, PathBuf)> {
    let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let built = build(workspace, out_dir, "cilc-dynamic", if is_release { "dynamic" } else { "dynamic-dev" }, &[])?;

    let merged = merge(&built.path, &out_dir.join("merged.o"))?;
    let write = |name: &str, level| {
        let (object, archive) = (out_dir.join(format!("{name}.o")), out_dir.join(format!("lib{name}.a")));
        fs::write(&object, packing::pack(&merged, level).context("cannot pack the runtime")?)?;
        fs::write(&archive, "!<arch>\n")?;
        run(Command::new("ar").arg("rsD").arg(&archive).arg(&object), "make the runtime's static library")
            .and(Ok(archive))
    };
    let packed = write("packed", Some(if is_release { 19 } else { 1 }))?;
    Ok((Archive { path: write("plain", None)?, ..built }, packed))
}

/// Makes one object of all that the archive's interface leads to.
fn merge(archive: &Path, object: &Path) -> Result<Vec<u8>> {
    let mut nm = Command::new("nm");
    // Its plug-ins would read the bitcode that the precompiled `std` also has, and fail.
    nm.args(["--target=elf64-x86-64", "--extern-only", "--defined-only", "--format=just-symbols"]);
    let symbols = run(nm.arg(archive), "list the symbols")?;
    let exports = symbols.lines().filter(|name| name.starts_with(packing::EXPORT_PREFIX));
    let mut linker = Command::new("ld");
    linker.args(["--relocatable", "--gc-sections", "--force-group-allocation", "--strip-debug"]);
    linker.args(exports.map(|name| format!("--undefined={name}"))).arg(archive).arg("-o").arg(object);
    run(&mut linker, "merge the runtime's objects")?;
    Ok(fs::read(object)?)
}

fn build(workspace: &Path, out_dir: &Path, package: &str, profile: &str, flags: &[&str]) -> Result<Archive> {
    // The outer Cargo holds the lock on its own target directory. This one is beside `OUT_DIR`'s parent, where runs
    // for clippy and for the build share it.
    let target_dir = out_dir.ancestors().nth(2).context("OUT_DIR is not in a target directory")?.join("cilc-runtime");
    let mut cargo = Command::new(env::var_os("CARGO").context("CARGO is not set")?);
    cargo
        .current_dir(workspace)
        .args(["rustc", "--quiet", "--package", package, "--lib", "--crate-type", "staticlib"])
        .args(flags)
        .arg("--message-format=json-render-diagnostics")
        .args(["--profile", profile, "--target", TARGET, "--target-dir"])
        .arg(&target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        // This outranks every other source of flags, so that those meant for the compiler do not reach its output.
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-cpu=x86-64")
        // This leaves one of each of zstd's several decoders, for which every open program waits as it starts.
        .env("CFLAGS", "-O2 -DHUF_FORCE_DECOMPRESS_X1 -DZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT")
        // Clippy runs as this wrapper.
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    let messages = run(&mut cargo, &format!("build {package} as a static library"))?;
    let archive = target_dir.join(TARGET).join(profile).join(format!("lib{}.a", package.replace('-', "_")));
    watch_inputs(&archive.with_extension("d"))?;
    let crates = messages.lines().filter_map(|line| linked_crate(&serde_json::from_str(line).ok()?, &target_dir));
    Ok(Archive { path: archive, crates: crates.collect() })
}

/// The directory of the crate that Cargo reports on, unless that is ours, or runs only during the build.
fn linked_crate(message: &Value, target_dir: &Path) -> Option<PathBuf> {
    let is_linked = Path::new(message["filenames"][0].as_str()?).starts_with(target_dir.join(TARGET));
    let is_ours = message["package_id"].as_str()?.starts_with("path+");
    let directory = Path::new(message["manifest_path"].as_str()?).parent()?;
    (is_linked && !is_ours).then(|| directory.to_owned())
}

/// Watches the sources that Cargo says it read, and the manifests and lock file above them.
fn watch_inputs(depfile: &Path) -> Result<()> {
    let rule = fs::read_to_string(depfile).with_context(|| format!("cannot read {}", depfile.display()))?;
    // Cargo escapes nothing but spaces.
    let words = rule.trim_end().replace("\\ ", "\0");
    let mut inputs = BTreeSet::new();
    for source in words.split(' ').skip(1).map(|word| PathBuf::from(word.replace('\0', " "))) {
        let above = source.ancestors().flat_map(|folder| ["Cargo.toml", "Cargo.lock"].map(|name| folder.join(name)));
        inputs.extend(above.filter(|file| file.is_file()));
        inputs.insert(source);
    }
    inputs.iter().for_each(|input| watch(input));
    Ok(())
}
