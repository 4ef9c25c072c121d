//! Keeps the figures in `docs` current.

use std::fs;
use std::path::Path;

use cilc_tests::dotnet;

/// Puts `text` between the lines `<!-- section -->` and `<!-- /section -->`.
pub fn replace_section(path: &Path, section: &str, text: &str) -> Result<(), String> {
    let page = fs::read_to_string(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    let replaced = with_section(&page, section, text);
    write(path, &replaced.ok_or_else(|| format!("{} lacks the marks of the section '{section}'", path.display()))?)
}

fn with_section(page: &str, section: &str, text: &str) -> Option<String> {
    let (start, end) = (format!("<!-- {section} -->"), format!("<!-- /{section} -->"));
    let (before, rest) = page.split_once(&start)?;
    let (_, after) = rest.split_once(&end)?;
    Some(format!("{before}{start}\n\n{text}\n{end}{after}"))
}

pub fn write(path: &Path, text: &str) -> Result<(), String> {
    fs::write(path, text).map_err(|cause| format!("cannot write {}: {cause}", path.display()))
}

pub fn machine() -> String {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().unwrap();
    let version = dotnet::framework().file_name().unwrap().display().to_string();
    format!("{cores} cores of {}, with .NET {version}", model.map_or("an unnamed processor", |(_, name)| name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_section_changes() {
        let page = "a\n<!-- x -->\nold\n<!-- /x -->\nb\n<!-- y -->\nkept\n<!-- /y -->\n";
        let expected = "a\n<!-- x -->\n\nnew\n\n<!-- /x -->\nb\n<!-- y -->\nkept\n<!-- /y -->\n";
        assert_eq!(with_section(page, "x", "new\n").unwrap(), expected);
        assert_eq!(with_section(page, "z", "new\n"), None);
    }
}
