//! The notices of the native code that is linked in statically.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::notice::Notice;
use crate::diagnostics::Result;
use crate::link::LinkArguments;
use crate::output::directory_of;

pub fn notices(link: &LinkArguments) -> Result<Vec<Notice>> {
    let mut notices = Vec::new();
    for path in static_inputs(&link.words()?.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>()) {
        let mut notice = Notice::new(format!("{} (linked statically)", path.file_name().unwrap_or_default().display()));
        let path = path.canonicalize().unwrap_or(path);
        match debian_copyright(&path) {
            Some(copyright) => notice.add_file(&copyright)?,
            // A library is often built or installed one level below its licence.
            None => notice.add_files_from(directory_of(&path).ancestors().take(2))?,
        }
        if notice.texts.is_empty() {
            notice.gap = Some("no licence was found; put a LICENSE file beside the library".to_owned());
        }
        notices.push(notice);
    }
    Ok(notices)
}

/// The archives and objects that these arguments of `cc` name, by a path or by `-l`.
fn static_inputs(arguments: &[impl AsRef<str>]) -> Vec<PathBuf> {
    let mut words: Vec<String> = Vec::new();
    for argument in arguments.iter().map(AsRef::as_ref) {
        for word in argument.strip_prefix("-Wl,").map_or_else(|| vec![argument], |list| list.split(',').collect()) {
            match words.last_mut() {
                Some(flag) if flag == "-L" || flag == "-l" => flag.push_str(word),
                _ => words.push(word.to_owned()),
            }
        }
    }
    let directories: Vec<&Path> = words.iter().filter_map(|word| word.strip_prefix("-L")).map(Path::new).collect();
    let find = |names: &[String]| {
        let mut given = directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name)));
        given.find(|path| path.is_file()).or_else(|| names.iter().find_map(|name| system_library(name)))
    };
    let (mut inputs, mut is_static) = (Vec::new(), false);
    for word in &words {
        inputs.extend(match (word.as_str(), word.strip_prefix("-l")) {
            (flag @ ("-Bstatic" | "-static" | "-Bdynamic"), _) => {
                is_static = flag != "-Bdynamic";
                None
            }
            (_, Some(name)) if name.starts_with(':') => find(&[name[1..].to_owned()]),
            (_, Some(name)) => find(&[format!("lib{name}.so"), format!("lib{name}.a")][usize::from(is_static)..]),
            (path, None) => (!path.starts_with('-')).then(|| PathBuf::from(path)),
        });
    }
    inputs.retain(|path| path.extension().is_some_and(|extension| extension == "a" || extension == "o"));
    inputs
}

fn system_library(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(output_of(Command::new("cc").arg(format!("-print-file-name={name}")))?.trim_end());
    path.is_absolute().then_some(path)
}

/// The copyright file of the Debian package that installed `path`, if one did.
pub fn debian_copyright(path: &Path) -> Option<PathBuf> {
    let owners = output_of(Command::new("dpkg-query").arg("--search").arg(path))?;
    let package = owners.split([':', ',']).next()?;
    Some(Path::new("/usr/share/doc").join(package).join("copyright")).filter(|file| file.is_file())
}

fn output_of(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_counts_only_if_its_archive_is_what_the_linker_takes() {
        let directory = tempfile::tempdir().unwrap();
        for name in ["libboth.a", "libboth.so", "libonly.a"] {
            std::fs::write(directory.path().join(name), "").unwrap();
        }
        let names = |arguments: &[&str]| {
            let inputs = static_inputs(&[&["-L", directory.path().to_str().unwrap()], arguments].concat());
            Vec::from_iter(inputs.iter().map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()))
        };
        assert_eq!(names(&["-lboth", "-l", "only", "x.so", "y.o", "-Wl,-Map=z.a"]), ["libonly.a", "y.o"]);
        assert_eq!(names(&["-Wl,-Bstatic,-lboth,-Bdynamic", "-lboth", "-l:libonly.a"]), ["libboth.a", "libonly.a"]);
    }
}
