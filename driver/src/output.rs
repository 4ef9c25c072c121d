//! Writes files so that a failed or interrupted build leaves the earlier result as it was.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir};

use crate::diagnostics::{Error, Result};

/// A new file's permissions, before the umask.
#[derive(Clone, Copy)]
pub enum Mode {
    Plain = 0o666,
    Executable = 0o777,
}

pub enum Output {
    Standard,
    /// A device or a pipe, which must be written to and not replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Output {
    /// Checks the destination before the time is spent on compiling.
    pub fn prepare(path: &Path, input: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Standard);
        }
        let refuse = |cause: &str| Error::unwritable(path, cause).help("choose another output with -o");
        let target = match fs::metadata(path) {
            Ok(existing) if existing.is_dir() => return Err(refuse("it is a directory")),
            Ok(existing) if !existing.is_file() => return Ok(Self::Stream(path.to_owned())),
            Ok(_) => fs::canonicalize(path),
            Err(_) => std::path::absolute(path),
        };
        let target = target.map_err(|cause| Error::unwritable(path, cause))?;
        if fs::canonicalize(input).is_ok_and(|input| input == target) {
            return Err(refuse("it is the input"));
        }
        if !directory_of(&target).is_dir() {
            return Err(refuse("its directory does not exist"));
        }
        temporary_beside(&target, Mode::Plain).map_err(|cause| refuse(&cause.kind().to_string()))?;
        Ok(Self::File(target))
    }

    pub fn write(&self, bytes: &[u8], mode: Mode) -> Result<()> {
        let (path, result) = match self {
            Self::Standard => (Path::new("-"), io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())),
            Self::Stream(path) => (path.as_path(), fs::write(path, bytes)),
            Self::File(path) => (path.as_path(), replace_file(path, bytes, mode)),
        };
        match result {
            // A reader such as `head` has seen all it wants.
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.map_err(|cause| Error::unwritable(path, cause)),
        }
    }

    /// Writes native libraries beside the output, given their names without `.so`.
    pub fn write_libraries(&self, libraries: &[(&str, Vec<u8>)]) -> Result<()> {
        for (name, bytes) in libraries {
            let file_name = format!("{name}.so");
            let Self::File(output) = self else {
                return Err(Error::unwritable(Path::new(&file_name), "the output has no directory to put it in")
                    .help("name a file with -o, or leave out --native-libraries beside"));
            };
            Self::File(output.with_file_name(file_name)).write(bytes, Mode::Executable)?;
        }
        Ok(())
    }
}

/// Makes `path` hold `bytes` in one step. A program running from the old file is not disturbed.
pub fn replace_file(path: &Path, bytes: &[u8], mode: Mode) -> io::Result<()> {
    let mut file = temporary_beside(path, mode)?;
    file.write_all(bytes)?;
    // Closed before it has its name, since a file that is open for writing cannot be run.
    Ok(file.into_temp_path().persist(path)?)
}

/// A directory for intermediate files, removed when it is dropped. No other user may read the program's code in it.
pub fn scratch_directory() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("cilc-").permissions(Permissions::from_mode(0o700));
    builder
        .tempdir()
        .map_err(|cause| Error::unwritable(&std::env::temp_dir(), cause).help("set TMPDIR to a writable directory"))
}

pub fn write_scratch_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, bytes).map_err(|cause| Error::unwritable(path, cause))
}

/// Unlike `Path::parent`, never the empty path.
pub fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn temporary_beside(path: &Path, mode: Mode) -> io::Result<NamedTempFile> {
    let permissions = Permissions::from_mode(mode as u32);
    tempfile::Builder::new().prefix(".cilc-").permissions(permissions).tempfile_in(directory_of(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_never_replaced() {
        assert!(matches!(Output::prepare(Path::new("/dev/null"), Path::new("a.dll")), Ok(Output::Stream(_))));
    }

    #[test]
    fn a_scratch_directory_is_private() {
        assert_eq!(scratch_directory().unwrap().path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }

    #[test]
    fn a_link_is_followed_and_nothing_else_is_left() {
        let directory = tempfile::tempdir().unwrap();
        let [link, file] = ["link", "file"].map(|name| directory.path().join(name));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        Output::prepare(&link, Path::new("a.dll")).unwrap().write(b"new", Mode::Executable).unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_ne!(fs::metadata(&file).unwrap().permissions().mode() & 0o100, 0);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    }
}
