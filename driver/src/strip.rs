//! Moves an executable's symbols and DWARF to a file of their own, which debuggers find by a link left behind.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::diagnostics::{Code, Error, Result};
use crate::link::find_binutil;
use crate::output::{Mode, Output, scratch_directory, write_scratch_file};

pub const SUFFIX: &str = "dbg";

pub struct Stripper {
    executable: PathBuf,
    symbols: Output,
}

impl Stripper {
    /// Checks that all is there before the time is spent on compiling.
    pub fn prepare(executable: &Output, input: &Path) -> Result<Self> {
        let Output::File(executable) = executable else {
            return Err(Error::new(
                Code::Unwritable,
                "--strip writes a second file beside the output, which is not a file",
            )
            .help("name a regular file with -o"));
        };
        find_binutil("objcopy")?;
        let symbols = Output::prepare(&executable.with_added_extension(SUFFIX), input)?;
        Ok(Self { executable: executable.clone(), symbols })
    }

    /// Writes the file of symbols, and gives the executable without them.
    pub fn strip(&self, executable: &[u8]) -> Result<Vec<u8>> {
        let parts = split(executable, &self.executable)?;
        self.symbols.write(&parts.symbols, Mode::Plain)?;
        Ok(parts.executable)
    }
}

pub struct Parts {
    pub executable: Vec<u8>,
    pub symbols: Vec<u8>,
}

/// `path` is where the executable will be, since the link holds the name of the file beside it.
pub fn split(executable: &[u8], path: &Path) -> Result<Parts> {
    let scratch = scratch_directory()?;
    let program = scratch.path().join("program");
    let symbols = scratch.path().join(path.with_added_extension(SUFFIX).file_name().unwrap_or_default());
    write_scratch_file(&program, executable)?;
    objcopy(&["--only-keep-debug".as_ref(), program.as_ref(), symbols.as_ref()])?;
    objcopy(&["--strip-all".as_ref(), "--add-gnu-debuglink".as_ref(), symbols.as_ref(), program.as_ref()])?;

    let read = |path: &Path| fs::read(path).map_err(|cause| Error::unreadable(path, cause));
    Ok(Parts { executable: read(&program)?, symbols: read(&symbols)? })
}

fn objcopy(arguments: &[&OsStr]) -> Result<()> {
    let tool = find_binutil("objcopy")?;
    let failed = |cause: &str| Error::about(Code::LinkFailed, &tool, format!("failed: {}", cause.trim_end()));
    let result = Command::new(&tool).args(arguments).output().map_err(|cause| failed(&cause.to_string()))?;
    if result.status.success() { Ok(()) } else { Err(failed(&String::from_utf8_lossy(&result.stderr))) }
}
