//! Links object files with the runtime, through the system's C compiler, which knows where the C library is.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::diagnostics::{Code, Error, Result};
use crate::output::{scratch_directory, write_scratch_file};

pub const RUNTIME: &[u8] = cilc_runtime_bundle::RUNTIME_ARCHIVE;
pub const RUNTIME_NAME: &str = "libcilc_runtime.a";

const FLAGS: &[&str] = &[
    "-pie",
    "-Wl,-z,relro,-z,now",
    "-Wl,-z,noexecstack",
    "-Wl,--gc-sections",
    // The runtime's unwinder finds a function's frame description in this index.
    "-Wl,--eh-frame-hdr",
    "-Wl,--build-id",
    "-Wl,--as-needed",
    "-lm",
    // Both are part of libc from glibc 2.34 on, and are then dropped as unneeded.
    "-ldl",
    "-lpthread",
];

const INSTALL_HELP: &str = "on Debian or Ubuntu, run `apt install gcc libc6-dev`";

pub struct Linker {
    path: PathBuf,
}

impl Linker {
    pub fn find() -> Result<Self> {
        let missing = |_| Error::new(Code::NoLinker, "cannot find the linker: `cc` is not on PATH").help(INSTALL_HELP);
        Ok(Self { path: which::which("cc").map_err(missing)? })
    }

    /// The bytes of the executable. The linker sees only relative names, so they are the same wherever it runs.
    pub fn link(&self, objects: &[Vec<u8>]) -> Result<Vec<u8>> {
        let scratch = scratch_directory()?;
        let write = |name: &str, bytes: &[u8]| write_scratch_file(&scratch.path().join(name), bytes);
        let mut arguments = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let name = format!("unit{index}.o");
            write(&name, object)?;
            arguments.extend(name.bytes().chain([b'\n']));
        }
        arguments.extend(flags(Path::new(RUNTIME_NAME)));
        write(RUNTIME_NAME, RUNTIME)?;
        write("arguments", &arguments)?;

        let mut command = Command::new(&self.path);
        command.args(["@arguments", "-o", "program"]).current_dir(scratch.path());
        tracing::debug!("running {command:?}");
        let result = command.output().map_err(|cause| {
            Error::about(Code::NoLinker, &self.path, format!("cannot be run as the linker: {cause}")).help(INSTALL_HELP)
        })?;
        let complaint = String::from_utf8_lossy(&result.stderr);
        if !result.status.success() {
            let message = format!("the linker '{}' failed ({})\n{complaint}", self.path.display(), result.status);
            return Err(Error::new(Code::LinkFailed, message.trim_end()));
        }
        eprint!("{complaint}");
        fs::read(scratch.path().join("program"))
            .map_err(|cause| Error::about(Code::LinkFailed, &self.path, format!("wrote no executable: {cause}")))
    }
}

/// What follows the program's objects on `cc`'s command line, escaped for both a shell and a response file.
pub fn flags(runtime: &Path) -> Vec<u8> {
    let mut line = Vec::new();
    for &byte in runtime.as_os_str().as_bytes() {
        if byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"/._-+,:=@".contains(&byte) {
            line.push(b'\\');
        }
        line.push(byte);
    }
    line.extend(format!(" {}\n", FLAGS.join(" ")).bytes());
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_of_the_runtime_is_escaped() {
        let line = String::from_utf8(flags(Path::new("/Zoë's files/rt.a"))).unwrap();
        assert!(line.starts_with(r"/Zoë\'s\ files/rt.a -pie "), "{line}");
    }
}
