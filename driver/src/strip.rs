//! Moves an executable's symbols and DWARF to a file of their own, which debuggers find by a link left behind.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::diagnostics::{Code, Error, Result};
use crate::output::{Mode, Output, scratch_directory, write_scratch_file};

const SUFFIX: &str = "dbg";

pub struct Stripper {
    objcopy: PathBuf,
    symbols_path: PathBuf,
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
        let objcopy = crate::link::find_binutil("objcopy")?;
        let symbols_path = executable.with_added_extension(SUFFIX);
        Ok(Self { objcopy, symbols: Output::prepare(&symbols_path, input)?, symbols_path })
    }

    /// Writes the file of symbols, and gives the executable without them.
    pub fn strip(&self, executable: &[u8]) -> Result<Vec<u8>> {
        let scratch = scratch_directory()?;
        let program = scratch.path().join("program");
        // The link holds the name of this file, so it must be the final one.
        let symbols = scratch.path().join(self.symbols_path.file_name().unwrap_or_default());
        write_scratch_file(&program, executable)?;
        self.run(&["--only-keep-debug".as_ref(), program.as_ref(), symbols.as_ref()])?;
        self.run(&["--strip-all".as_ref(), "--add-gnu-debuglink".as_ref(), symbols.as_ref(), program.as_ref()])?;

        let read = |path: &Path| fs::read(path).map_err(|cause| Error::unreadable(path, cause));
        let stripped = read(&program)?;
        self.symbols.write(&read(&symbols)?, Mode::Plain)?;
        Ok(stripped)
    }

    fn run(&self, arguments: &[&OsStr]) -> Result<()> {
        let failed =
            |cause: &str| Error::about(Code::LinkFailed, &self.objcopy, format!("failed: {}", cause.trim_end()));
        let result =
            Command::new(&self.objcopy).args(arguments).output().map_err(|cause| failed(&cause.to_string()))?;
        if result.status.success() { Ok(()) } else { Err(failed(&String::from_utf8_lossy(&result.stderr))) }
    }
}
