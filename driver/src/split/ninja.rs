//! The Ninja file that compiles the units and links them.
//!
//! It names the files of its own directory by relative paths, so that the directory can move.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{OBJECT, PLAN, UNIT};
use crate::cli::BuildArguments;
use crate::diagnostics::{Error, Result};
use crate::link::LinkArguments;
use crate::output::directory_of;
use crate::{report, strip};

pub const FILE_NAME: &str = "build.ninja";
const FIRST_LINE: &str = "# Written by `cilc split`, which overwrites it.\n";

/// Ninja has no escape for `|` in a path, so the file defines a variable.
const COMPILE_RULE: &str = "\
bar = |

rule unit
  command = $cilc compile-unit $in -o $out
  description = Compiling $name
";

/// All of the file but the units, which is checked before the time is spent on analysis.
pub struct NinjaFile {
    rules: Vec<u8>,
    /// The link's statement, up to its objects.
    link: Vec<u8>,
}

impl NinjaFile {
    /// `output` is what the link will write.
    pub fn prepare(directory: &Path, output: &Path, arguments: &BuildArguments) -> Result<Self> {
        let own = directory.join(FILE_NAME);
        if fs::read(&own).is_ok_and(|existing| !existing.starts_with(FIRST_LINE.as_bytes())) {
            return Err(
                Error::unwritable(&own, "cilc did not write the file that is there").help("choose another --dir")
            );
        }
        let resolve = |path: &Path| fs::canonicalize(path).map_err(|cause| Error::unreadable(path, cause));
        let directory = resolve(directory)?;
        let output = resolve(directory_of(output))?.join(output.file_name().unwrap_or_default());
        let inner_output = output.strip_prefix(&directory).unwrap_or(&output);

        let LinkArguments { link_files, link_words, link_word_files } = &arguments.link;
        // The linker's arguments may name files from where the user is.
        let (prefix, plan, target) = if arguments.link.is_empty() {
            (Vec::new(), PathBuf::from(PLAN), inner_output)
        } else {
            let here = shell_words(&[resolve(".".as_ref())?.into()])?;
            ([b"cd ", &here[..], b" && "].concat(), directory.join(PLAN), output.as_path())
        };
        let mut words = vec!["link-units".into(), plan.into(), flag("--output=", target)];
        words.extend(arguments.strip.then(|| "--strip".into()));
        words.extend(link_files.iter().map(|file| flag("--link=", file)));
        words.extend(link_word_files.iter().map(|file| flag("--link-arg-file=", file)));
        words.extend(link_words.iter().map(|word| flag("--link-arg=", word)));
        words.extend(report::flags().into_iter().map(OsString::from));

        let compiler = shell_words(&[resolve("/proc/self/exe".as_ref())?.into()])?;
        let rules = [
            FIRST_LINE.as_bytes(),
            b"cilc = ",
            &compiler,
            b"\n",
            COMPILE_RULE.as_bytes(),
            b"\nrule link\n  command = ",
            &prefix,
            b"$cilc ",
            &shell_words(&words)?,
            b"\n  description = Linking $out\n\n",
        ];

        let mut link = [b"build ", &path(inner_output)?[..]].concat();
        if arguments.strip {
            link.extend([b" | ", &path(&inner_output.with_added_extension(strip::SUFFIX))?[..]].concat());
        }
        link.extend(format!(": link {PLAN}").bytes());
        for file in link_files.iter().chain(link_word_files) {
            link.extend([b" ", &path(&resolve(file)?)?[..]].concat());
        }
        Ok(Self { rules: rules.concat(), link })
    }

    /// Takes the stem of each unit's files, and its name.
    pub fn with_units<'a>(self, units: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<u8> {
        let Self { rules: mut text, mut link } = self;
        for (stem, name) in units {
            let name = name.replace(char::is_control, " ").replace('$', "$$");
            text.extend(format!("build {stem}.{OBJECT}: unit {stem}.{UNIT}\n  name = {name}\n").bytes());
            link.extend(format!(" $\n    {stem}.{OBJECT}").bytes());
        }
        [&text, &b"\n"[..], &link, b"\n"].concat()
    }
}

/// As one word, whose value cannot be taken for a flag or a response file.
fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    [name.as_ref(), value.as_ref()].join(OsStr::new(""))
}

/// Quoted for the shell, and then for Ninja.
fn shell_words(words: &[OsString]) -> Result<Vec<u8>> {
    let quote = |word: &OsString| {
        let quoted = shlex::bytes::try_quote(one_line(word)?).map_err(Error::internal)?;
        Ok(escape(&quoted, b"$"))
    };
    Ok(words.iter().map(quote).collect::<Result<Vec<_>>>()?.join(&b' '))
}

fn path(path: &Path) -> Result<Vec<u8>> {
    let parts = one_line(path.as_os_str())?.split(|&byte| byte == b'|').map(|part| escape(part, b"$ :"));
    Ok(parts.collect::<Vec<_>>().join(&b"${bar}"[..]))
}

fn escape(text: &[u8], special: &[u8]) -> Vec<u8> {
    text.iter().flat_map(|byte| special.contains(byte).then_some(b'$').into_iter().chain([*byte])).collect()
}

fn one_line(text: &OsStr) -> Result<&[u8]> {
    if text.as_bytes().iter().any(|byte| b"\n\r\0".contains(byte)) {
        return Err(Error::unwritable(FILE_NAME.as_ref(), format!("Ninja cannot express the line break in {text:?}"))
            .help("use a name or an argument of one line"));
    }
    Ok(text.as_bytes())
}
