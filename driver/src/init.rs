//! `cilc init`: makes `dotnet publish` of a project give a native executable.
//!
//! The targets are copied beside the project, to be committed with it, so the project names no path of this machine.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use encoding_rs::{Encoding, UTF_8};

use crate::diagnostics::{Code, Error, Result};
use crate::input::{Input, Source, SourceKind};
use crate::output::{Mode, Output};

const TARGETS_NAME: &str = "Cilc.targets";
const TARGETS: &[u8] = include_bytes!("../packaging/msbuild/Cilc.targets");

#[derive(Args)]
pub struct InitArguments {
    /// A project file, or a directory with one
    #[arg(default_value = ".")]
    project: PathBuf,
}

pub fn run(arguments: &InitArguments) -> Result<()> {
    let Input::Source(Source { path, kind: SourceKind::Project, .. }) = Input::classify(&arguments.project)? else {
        return Err(not_a_project(&arguments.project, "its name does not end in .csproj, .vbproj or .fsproj"));
    };
    let bytes = fs::read(&path).map_err(|cause| Error::unreadable(&path, cause))?;
    let is_wide = Encoding::for_bom(&bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
    let text =
        str::from_utf8(&bytes).ok().filter(|_| !is_wide).ok_or_else(|| not_a_project(&path, "it is not UTF-8"))?;
    let edited = with_import(text).map_err(|cause| not_a_project(&path, &cause))?;

    let targets = path.with_file_name(TARGETS_NAME);
    let mut summary = String::new();
    for (file, contents) in [(&targets, Some(TARGETS)), (&path, edited.as_ref().map(String::as_bytes))] {
        if let Some(contents) = contents.filter(|&contents| fs::read(file).ok().as_deref() != Some(contents)) {
            Output::prepare(file, Path::new(""))?.write(contents, Mode::Plain)?;
            summary += &format!("Wrote {}\n", file.display());
        }
    }
    summary += "`dotnet publish -c Release` now compiles this project with cilc.\n";
    Output::Standard.write(summary.as_bytes(), Mode::Plain)
}

/// The project with the import as its last element, and every other byte as it was. `None` if it has the import.
fn with_import(text: &str) -> std::result::Result<Option<String>, String> {
    let document = roxmltree::Document::parse(text).map_err(|cause| cause.to_string())?;
    let project = document.root_element();
    if !project.has_tag_name("Project") {
        return Err("its root element is not <Project>".to_owned());
    }
    let mut imports = project.descendants().filter(|node| node.has_tag_name("Import"));
    if imports.any(|import| import.attribute("Project").is_some_and(|name| name.ends_with(TARGETS_NAME))) {
        return Ok(None);
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (element, after) = text.split_at(project.range().end);
    let content = match element.strip_suffix("/>") {
        Some(start_tag) => format!("{}>", start_tag.trim_end()),
        None => element.rsplit_once("</").map_or(element, |(content, _)| content).trim_end().to_owned(),
    };
    let import = format!("\n\n  <Import Project=\"{TARGETS_NAME}\" />\n\n</Project>").replace('\n', newline);
    Ok(Some([&content, &import, after].concat()))
}

fn not_a_project(path: &Path, cause: &str) -> Error {
    Error::about(Code::BadProject, path, format!("cannot be edited as a project: {cause}"))
        .help("name a well-formed project file, saved as UTF-8")
}

#[cfg(test)]
mod tests {
    use super::with_import;

    #[test]
    fn the_mark_the_line_ends_and_the_comments_are_kept() {
        let edited = with_import("\u{feff}<Project>\r\n  <A/>\r\n</Project>\r\n<!-- </Project> -->").unwrap().unwrap();
        let import = "\r\n\r\n  <Import Project=\"Cilc.targets\" />\r\n\r\n";
        assert_eq!(edited, format!("\u{feff}<Project>\r\n  <A/>{import}</Project>\r\n<!-- </Project> -->"));
        assert_eq!(with_import(&edited), Ok(None));
    }

    #[test]
    fn an_empty_project_gets_an_end_tag() {
        let edited = with_import("<Project Sdk=\"S\" />").unwrap().unwrap();
        assert_eq!(edited, "<Project Sdk=\"S\">\n\n  <Import Project=\"Cilc.targets\" />\n\n</Project>");
    }

    #[test]
    fn other_text_is_refused() {
        assert!(with_import("<Project>").is_err() && with_import("<Solution/>").is_err());
    }
}
