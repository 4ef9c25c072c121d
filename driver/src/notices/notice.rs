//! One component's notice, and the text of them all.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Deserialize;

use crate::diagnostics::{Error, Result};
use crate::input::{list, read_text};

/// How the names of files with licences and notices start, in lower case and without punctuation.
const FILE_PREFIXES: [&str; 7] =
    ["license", "licence", "copying", "copyright", "notice", "thirdpartynotice", "unlicense"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Notice {
    pub component: String,
    /// An SPDX expression, if the component names its licence and has no file for it.
    pub licence: Option<String>,
    /// Lines such as the copyright.
    pub facts: Vec<String>,
    /// Each with its title.
    pub texts: Vec<(String, String)>,
    /// What could not be found, and where to get it.
    pub gap: Option<String>,
}

impl Notice {
    pub fn new(component: impl Into<String>) -> Self {
        Self { component: component.into(), ..Self::default() }
    }

    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let title = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !self.texts.iter().any(|(known, _)| *known == title) {
            self.texts.push((title, read_text(path).map_err(|cause| Error::unreadable(path, cause))?));
        }
        Ok(())
    }

    /// Adds the licence files of the first directory that has any.
    pub fn add_files_from(&mut self, directories: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let files_in = |directory: &Path| {
            let mut files = list(directory).unwrap_or_default();
            files.retain(|path| {
                FILE_PREFIXES.iter().any(|prefix| plain_name(path).starts_with(prefix)) && is_text(path)
            });
            files
        };
        let mut found = directories.into_iter().map(|directory| files_in(directory.as_ref()));
        found.find(|files| !files.is_empty()).iter().flatten().try_for_each(|path| self.add_file(path))
    }

    pub fn has_file(&self, prefix: &str) -> bool {
        self.texts.iter().any(|(title, _)| plain_name(title.as_ref()).starts_with(prefix))
    }

    /// Adds the texts that `licence` names, and notes the gap if the notice still has no terms.
    pub fn add_standard_texts(&mut self, standard: &BTreeMap<String, String>) {
        let words = self.licence.iter().flat_map(|expression| expression.split([' ', '(', ')']));
        for name in words.filter(|word| !matches!(*word, "" | "AND" | "OR" | "WITH")) {
            match standard.get(name) {
                Some(text) => self.texts.push((format!("The standard text of {name}"), text.clone())),
                None => _ = self.gap.get_or_insert_with(|| format!("the text of {name} is not included")),
            }
        }
        if self.texts.is_empty() {
            self.gap.get_or_insert_with(|| "no licence was found; ask its authors".to_owned());
        }
    }
}

fn plain_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace(['-', '_'], "")
}

/// `License.dll` and `notice.c` are code.
fn is_text(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let is_document = matches!(extension.to_lowercase().as_str(), "" | "txt" | "md" | "rst" | "terms");
    path.is_file() && (is_document || !extension.contains(char::is_lowercase))
}

/// The list of components comes first, so that a gap is seen. A text that several share is printed once.
pub fn render(program: &str, notices: &[Notice]) -> String {
    let mut lines = vec![format!("{program} contains or comes with the following, whose notices are below.\n")];
    for Notice { component, gap, .. } in notices {
        lines.push(format!("- {component}"));
        lines.extend(gap.iter().map(|gap| format!("  INCOMPLETE: {gap}")));
    }
    let mut first_users = HashMap::new();
    for Notice { component, licence, facts, texts, .. } in notices {
        lines.push(format!("\n{rule}\n{component}\n{rule}", rule = "=".repeat(80)));
        lines.extend(licence.iter().map(|licence| format!("Licence: {licence}")).chain(facts.iter().cloned()));
        for (title, text) in texts {
            let words = text.split_whitespace().collect::<Vec<_>>();
            let body = match *first_users.entry(words).or_insert((component, title)) {
                first if first == (component, title) => text.replace("\r\n", "\n").trim_matches('\n').to_owned(),
                (component, title) => format!("The same as \"{title}\" under {component}."),
            };
            lines.push(format!("\n--- {title} ---\n\n{body}"));
        }
    }
    lines.join("\n") + "\n"
}
