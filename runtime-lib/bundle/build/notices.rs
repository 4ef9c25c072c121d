//! Gathers the licence notices of the Rust code that is linked into programs: the standard library, and each crate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use roxmltree::{Document, Node};
use serde_json::{Value, json};

use crate::archive::{Archive, TARGET};
use crate::run;

/// The toolchain has these texts. They also serve the crates and NuGet packages that only name their licence.
const STANDARD_TEXTS: [&str; 6] = ["Apache-2.0", "BSD-2-Clause", "ISC", "LLVM-exception", "MIT", "Unicode-3.0"];
const STANDARD_LIBRARY_LICENCE: &str = "(Apache-2.0 OR MIT) AND Unicode-3.0";

/// Writes the JSON that the driver's `notices` module reads.
pub fn write(core: &Archive, dynamic: &Archive, out_dir: &Path) -> Result<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC").context("RUSTC is not set")?);
    let sysroot = PathBuf::from(run(rustc.args(["--print", "sysroot"]), "find the Rust toolchain")?.trim_end());
    // A distribution's toolchain may lack these files. The notices then say that they are incomplete.
    let read = |name: &str| fs::read_to_string(sysroot.join("share/doc/rust").join(name)).ok();
    let licences =
        BTreeMap::from_iter(STANDARD_TEXTS.iter().filter_map(|id| Some((id, read(&format!("licenses/{id}.txt"))?))));
    let library_report = read("COPYRIGHT-library.html").unwrap_or_default();

    let standard_library = standard_library(&library_report);
    let mut closed = vec![standard_library.clone()];
    for directory in &core.crates {
        closed.push(of_crate(directory)?);
    }
    // Only an open program has `std`, and so the crates that it is made of.
    let mut open = vec![standard_library];
    let reports = [library_report, read("COPYRIGHT.html").unwrap_or_default()];
    open.extend(
        standard_crates(&sysroot)?.iter().filter_map(|name| reports.iter().find_map(|it| reported_crate(it, name))),
    );
    for directory in core.crates.union(&dynamic.crates) {
        open.push(of_crate(directory)?);
    }

    let path = out_dir.join("notices.json");
    fs::write(&path, json!({ "closed": closed, "open": open, "licences": licences }).to_string())?;
    Ok(path)
}

/// A registry unpacks a crate into a directory called `NAME-VERSION`.
fn of_crate(directory: &Path) -> Result<Value> {
    let mut texts = Vec::new();
    for name in file_names(directory)? {
        let is_notice =
            ["LICENSE", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|it| name.to_uppercase().starts_with(it));
        if is_notice && directory.join(&name).is_file() {
            texts.push((name.clone(), fs::read_to_string(directory.join(name))?));
        }
    }
    let name = directory.file_name().unwrap_or_default().display();
    let licence = texts.is_empty().then(|| declared_licence(directory)).transpose()?;
    Ok(json!({ "component": format!("{name} (Rust crate)"), "licence": licence, "texts": texts }))
}

fn declared_licence(directory: &Path) -> Result<Value> {
    let mut cargo = Command::new(env::var_os("CARGO").context("CARGO is not set")?);
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(directory.join("Cargo.toml"));
    let mut metadata: Value = serde_json::from_str(&run(&mut cargo, "read a crate's manifest")?)?;
    Ok(metadata["packages"][0]["license"].take())
}

fn standard_library(report: &str) -> Value {
    let own_files =
        report.split_once("<div").and_then(|(_, rest)| rest.split_once("<h2")).map(|(it, _)| format!("<div{it}"));
    let facts = own_files.and_then(|html| parse(&html, facts_of)).unwrap_or_default();
    json!({ "component": "The Rust standard library", "licence": STANDARD_LIBRARY_LICENCE, "facts": facts })
}

/// The crates that the toolchain ships compiled.
fn standard_crates(sysroot: &Path) -> Result<Vec<String>> {
    let files = file_names(&sysroot.join("lib/rustlib").join(TARGET).join("lib"))?;
    let name = |file: &String| Some(file.strip_prefix("lib")?.strip_suffix(".rlib")?.rsplit_once('-')?.0.to_owned());
    Ok(files.iter().filter_map(name).collect())
}

/// The section of the toolchain's report whose heading ends in `NAME-VERSION`.
fn reported_crate(report: &str, name: &str) -> Option<Value> {
    report.rsplit("<h3>").find_map(|section| {
        let (heading, body) = section.split_once("</h3>")?;
        let (reported, _version) = heading.rsplit(' ').next()?.rsplit_once('-')?;
        let body = (reported.replace('-', "_") == name).then(|| body.split("</body>").next())??;
        parse(body, |root| {
            let text_in = |node: Node, tag| node.children().find(|it| it.has_tag_name(tag)).map(text_of);
            let files = root.descendants().filter(|node| node.has_tag_name("details"));
            let texts = Vec::from_iter(files.filter_map(|it| text_in(it, "summary").zip(text_in(it, "pre"))));
            json!({ "component": format!("{reported} (in the Rust standard library)"), "texts": texts })
        })
    })
}

fn facts_of(root: Node) -> Vec<String> {
    let paragraphs = root.descendants().filter(|node| node.has_tag_name("p"));
    paragraphs.map(|paragraph| text_of(paragraph).split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// The toolchain's reports are well-formed XML below their `body`.
fn parse<T>(fragment: &str, read: impl FnOnce(Node) -> T) -> Option<T> {
    Document::parse(&format!("<body>{fragment}</body>")).ok().map(|document| read(document.root()))
}

fn text_of(node: Node) -> String {
    node.descendants().filter(Node::is_text).filter_map(|text| text.text()).collect()
}

/// Sorted, so that the same inputs give the same bytes.
fn file_names(directory: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(directory).with_context(|| format!("cannot list {}", directory.display()))?;
    let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    Ok(names)
}
