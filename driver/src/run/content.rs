//! The files that a project copies to its output, such as settings and test data. The program looks for them beside itself.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::cache::KeptFile;
use crate::diagnostics::{Error, Result};
use crate::frontend::InputAssembly;
use crate::input::list;
use crate::observed;
use crate::output::{Mode, directory_of};

/// These are compiled in, or are the [`NativeAssets`](crate::input::NativeAssets).
const NOT_CONTENT: [&str; 5] = [".dll", ".pdb", ".deps.json", ".runtimeconfig.json", ".so"];

/// Nothing if the project has chosen an output directory of its own, where anything may lie.
pub fn files(assembly: &InputAssembly) -> Result<Vec<KeptFile<'static>>> {
    let root = directory_of(&assembly.path);
    let (mut files, mut pending) = (Vec::new(), Vec::new());
    if assembly.scratch().is_some_and(|scratch| root.starts_with(scratch)) {
        pending = list(root)?;
        pending
            .retain(|path| !path.ends_with("runtimes") && !NOT_CONTENT.iter().any(|suffix| has_suffix(path, suffix)));
    }
    while let Some(path) = pending.pop() {
        if observed::is_dir(&path) {
            pending.extend(list(&path)?.into_iter().filter(|path| !has_suffix(path, ".resources.dll")));
            continue;
        }
        let bytes = observed::read(&path).map_err(|cause| Error::unreadable(&path, cause))?;
        let is_executable = path.metadata().is_ok_and(|metadata| metadata.mode() & libc::S_IXUSR != 0);
        files.push(KeptFile {
            name: path.strip_prefix(root).expect("the walk started there").to_owned(),
            bytes: bytes.into(),
            mode: if is_executable { Mode::Executable } else { Mode::Plain },
        });
    }
    Ok(files)
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
}
