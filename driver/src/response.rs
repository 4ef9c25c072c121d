//! `@FILE` on the command line stands for the words in that file.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::diagnostics::{Code, Error, Result};
use crate::input::read_text;

/// Response files may name others, but not for ever.
const MAX_DEPTH: usize = 16;

/// What follows `--` belongs to the program that `cilc run` starts, and is left alone.
pub fn expand(words: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    words.into_iter().try_for_each(|word| add(word, 0, &mut expanded))?;
    Ok(expanded)
}

fn add(word: OsString, depth: usize, expanded: &mut Vec<OsString>) -> Result<()> {
    let Some(name) = word.as_bytes().strip_prefix(b"@").filter(|_| !expanded.iter().any(|word| word == "--")) else {
        expanded.push(word);
        return Ok(());
    };
    let path = Path::new(OsStr::from_bytes(name));
    if depth == MAX_DEPTH {
        return Err(Error::about(Code::BadResponseFile, path, "includes itself").help("remove its name from it"));
    }
    words_in(path)?.into_iter().try_for_each(|word| add(word.into(), depth + 1, expanded))
}

/// Splits a file as a shell would.
pub fn words_in(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path).map_err(|cause| Error::unreadable(path, cause))?;
    shlex::split(&text.replace("\r\n", "\n")).ok_or_else(|| {
        Error::about(Code::BadResponseFile, path, "has a quote that is not closed")
            .help("quote its words as for a shell")
    })
}
