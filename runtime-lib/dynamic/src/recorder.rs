//! Writes the root list that `CILC_TRACE_INTERPRETED` asks for.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cilc_data::root_list::HEADER;
use rustc_hash::FxHashSet;

const VARIABLE: &str = "CILC_TRACE_INTERPRETED";

/// Lines are added to what the file has, each in one write, so runs add up and a crash loses nothing.
pub struct Recorder {
    path: PathBuf,
    file: File,
    lines: RefCell<FxHashSet<String>>,
}

impl Recorder {
    pub fn from_environment() -> Option<Recorder> {
        let path = PathBuf::from(std::env::var_os(VARIABLE).filter(|path| !path.is_empty())?);
        Recorder::open(&path).inspect_err(|error| complain(&path, error)).ok()
    }

    fn open(path: &Path) -> io::Result<Recorder> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut text = String::new();
        if file.metadata()?.is_file() {
            file.read_to_string(&mut text)?;
        }
        if !text.is_empty() && !text.ends_with('\n') {
            file.write_all(b"\n")?;
        }
        let recorder =
            Recorder { path: path.to_owned(), file, lines: RefCell::new(text.lines().map(str::to_owned).collect()) };
        recorder.add_line(HEADER.to_owned());
        Ok(recorder)
    }

    pub fn add_line(&self, line: String) {
        let text = format!("{line}\n");
        if self.lines.borrow_mut().insert(line) {
            (&self.file).write_all(text.as_bytes()).unwrap_or_else(|error| complain(&self.path, &error));
        }
    }
}

fn complain(path: &Path, error: &io::Error) {
    eprintln!("{VARIABLE}: cannot write '{}': {error}", path.display());
}
