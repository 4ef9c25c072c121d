//! Moves an executable's symbols and DWARF to a file of their own, which debuggers find by a link left behind.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection};

use crate::diagnostics::{Code, Error, Result};
use crate::link::{Linked, find_binutil};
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
    pub fn strip(&self, linked: &Linked) -> Result<Vec<u8>> {
        let parts = split(linked, &self.executable)?;
        self.symbols.write(&parts.symbols, Mode::Plain)?;
        Ok(parts.executable)
    }
}

pub struct Parts {
    pub executable: Vec<u8>,
    pub symbols: Vec<u8>,
}

/// `path` is where the executable will be, since the link holds the name of the file beside it.
pub fn split(linked: &Linked, path: &Path) -> Result<Parts> {
    let scratch = scratch_directory()?;
    let program = scratch.path().join("program");
    let (symbols, stripped) = (scratch.path().join("symbols"), scratch.path().join("stripped"));
    // The link also holds that file's checksum. It is made to an empty one and then corrected, so that neither run waits.
    let stand_in = scratch.path().join(path.with_added_extension(SUFFIX).file_name().unwrap_or_default());
    write_scratch_file(&program, &linked.bare)?;
    write_scratch_file(&stand_in, "")?;
    let copy = |flags: &[&OsStr], output: &Path| {
        objcopy(&[flags, &[program.as_ref(), output.as_ref()]].concat())?;
        fs::read(output).map_err(|cause| Error::unreadable(output, cause))
    };
    let (symbols, executable) = rayon::join(
        || copy(&["--only-keep-debug".as_ref()], &symbols).and_then(|copy| linked.with_symbols(copy)),
        || copy(&["--strip-all".as_ref(), "--add-gnu-debuglink".as_ref(), stand_in.as_ref()], &stripped),
    );
    let (symbols, mut executable) = (symbols?, executable?);
    let end = end_of_link(&executable).ok_or_else(|| Error::internal("objcopy added no link to the symbols"))?;
    executable[end - size_of::<u32>()..end].copy_from_slice(&crc32fast::hash(&symbols).to_le_bytes());
    Ok(Parts { executable, symbols })
}

fn end_of_link(executable: &[u8]) -> Option<usize> {
    let (start, size) = object::File::parse(executable).ok()?.section_by_name(".gnu_debuglink")?.file_range()?;
    usize::try_from(start + size).ok()
}

fn objcopy(arguments: &[&OsStr]) -> Result<()> {
    let tool = find_binutil("objcopy")?;
    let failed = |cause: &str| Error::about(Code::LinkFailed, &tool, format!("failed: {}", cause.trim_end()));
    let result = Command::new(&tool).args(arguments).output().map_err(|cause| failed(&cause.to_string()))?;
    if result.status.success() { Ok(()) } else { Err(failed(&String::from_utf8_lossy(&result.stderr))) }
}
