//! What `cilc run` remembers of a build, so that it need not repeat it.
//!
//! The key covers all that is known before the build. The [`Facts`] cover what the build then asked of the file system.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cache::{self, Cache, Key};
use crate::cli::RunArguments;
use crate::input::Input;
use crate::observed::Facts;
use crate::{identity, report};

/// Prefixes of the variables that cilc, the SDK's compilers or the linker read.
const VARIABLES: [&str; 9] = [
    "DOTNET_",
    "NUGET_",
    "HOME",
    "CILC_TEST_",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_",
    "LD_RUN_PATH",
    "CCC_OVERRIDE_OPTIONS",
];

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// They cover the executable too, and the files beside it.
    pub facts: Facts,
    /// The warnings of the build.
    pub messages: Vec<u8>,
    pub executable: OsString,
}

/// `None` if the build must be done in any case. We cannot tell what the user's arguments make the linker read.
pub fn key(arguments: &RunArguments, words: &[OsString], input: &Input, needs_msbuild: bool) -> Option<Key> {
    if arguments.codegen.no_cache || !arguments.link.is_empty() {
        return None;
    }
    let own_words = words[1..].split(|word| word == "--").next()?;
    let is_read = |name: &OsString| VARIABLES.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()));
    let variables: BTreeMap<_, _> = std::env::vars_os().filter(|(name, _)| is_read(name)).collect();
    let tools = ["cc", "ld"].map(|name| which::which(name).ok()?.canonicalize().ok());
    let paths = [std::path::absolute(input.path()).ok()].into_iter().chain(tools).flatten();
    let paths: Vec<_> = paths.chain(cilc_sdk::installations()).map(PathBuf::into_os_string).collect();
    let features = arguments.program.options().cpu.features();

    let known = (identity::compiler().ok()?, own_words, variables, paths, features, needs_msbuild);
    Some(blake3::hash(&postcard::to_stdvec(&known).ok()?))
}

impl Record {
    /// The executable of an earlier build, if this one would give the same. Its warnings are printed again.
    pub fn reuse(cache: &Cache, key: Key, scratch: Option<&Path>) -> Option<PathBuf> {
        let record =
            postcard::from_bytes::<Record>(&cache.get(key)?).ok().filter(|record| record.facts.hold(scratch))?;
        report::relay(&record.messages);
        let executable = PathBuf::from(record.executable);
        cache::mark_used(&executable);
        Some(executable)
    }

    pub fn store(&self, cache: &Cache, key: Key) {
        cache.put(key, &postcard::to_stdvec(self).expect("a record is plain data"));
    }
}
