//! `--depfile`: the files that a build has read, as a rule for Make, Ninja or CMake.
//!
//! Assemblies are opened as the analysis comes to need them, so whatever reads an input notes it here.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

static INPUTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub fn note(path: &Path) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).extend(std::path::absolute(path));
}

/// Intermediate files are gone by the end of a build, and so drop out. The compiler itself is an input too.
pub fn rule(target: &Path) -> Vec<u8> {
    let noted = INPUTS.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let inputs = noted.into_iter().chain(std::env::current_exe()).filter(|path| path.is_file());
    let inputs: Vec<_> = inputs.map(|path| escape(&path)).collect();

    let mut text = escape(target);
    text.push(b':');
    for input in &inputs {
        text.extend([b" \\\n  ", input.as_slice()].concat());
    }
    text.push(b'\n');
    // An empty rule for each input lets Make go on when one has been deleted.
    for input in &inputs {
        text.extend([input.as_slice(), b":\n"].concat());
    }
    text
}

fn escape(path: &Path) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b' ' | b'#' | b':' => escaped.push(b'\\'),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_make_would_misread_is_escaped() {
        assert_eq!(super::escape("/C# é/$a:b".as_ref()), r"/C\#\ é/$$a\:b".as_bytes());
    }
}
