//! What a build has learnt from the file system, so that `cilc run` can tell whether another would learn the same.
//!
//! Whatever decides what is compiled must ask through here. That includes files which turn out not to be there, and
//! files which only another tool reads. Nothing is recorded before [`start`].

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use cilc_sdk::Sdk;
use serde::{Deserialize, Serialize};

use crate::input::Selection;

/// File systems round times, some to two seconds. A file that changed this lately could change again and keep its stamp.
const SETTLING_SECONDS: i64 = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Question {
    Contents,
    /// Whether it is a file, a directory, something else or nothing.
    Kind,
    /// Where its symbolic links lead.
    Target,
    Names(Selection),
    /// The versions of the SDK's parts in an installation. Their files are taken not to change.
    Sdk,
}

type Answer = [u8; blake3::OUT_LEN];

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fact {
    /// Whether the path starts at the SDK's output, which is in a new place each time.
    is_in_scratch: bool,
    path: OsString,
    question: Question,
    answer: Answer,
}

/// While this is the same, a file has the same contents.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Stamp {
    file: (u64, u64),
    size: u64,
    modified: (i64, i64),
    /// No program can set this time back.
    changed: (i64, i64),
}

/// A question that had two answers is there twice, and so never holds.
#[derive(Default, Serialize, Deserialize)]
pub struct Facts(BTreeMap<Fact, Option<Stamp>>);

static RECORDING: Mutex<Option<Facts>> = Mutex::new(None);

pub fn start() {
    *recording() = Some(Facts::default());
}

pub fn stop() -> Facts {
    recording().take().unwrap_or_default()
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (stamp, result) = (Stamp::if_settled(path), fs::read(path));
    record(path, Question::Contents, stamp, || result.as_ref().map_or(NOTHING, |bytes| blake3::hash(bytes).into()));
    result
}

/// Maps a file of an installed framework, so that only the pages that are read cost anything. Any other file is copied,
/// since a build or a publish may rewrite it in place, and reading its mapping would then raise `SIGBUS`.
pub fn read_or_map(path: &Path) -> io::Result<&'static [u8]> {
    static INSTALLED: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        cilc_sdk::installations().iter().filter_map(|root| Some(root.canonicalize().ok()?.join("shared"))).collect()
    });
    if !INSTALLED.iter().any(|frameworks| path.starts_with(frameworks)) {
        return Ok(read(path)?.leak());
    }
    let stamp = Stamp::if_settled(path);
    // SAFETY: an installer replaces such a file, and never writes to it. `dotnet` relies on that too, since it maps them.
    let result = fs::File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) });
    record(path, Question::Contents, stamp, || result.as_ref().map_or(NOTHING, |bytes| blake3::hash(bytes).into()));
    Ok(Box::leak(Box::new(result?)))
}

/// For a file that another tool is about to read.
pub fn note_contents(path: &Path) {
    record(path, Question::Contents, Stamp::if_settled(path), || Question::Contents.ask(path));
}

/// For a directory that is about to be listed.
pub fn note_names(directory: &Path, selection: Selection) {
    note(directory, Question::Names(selection));
}

/// Something that is the same for as long as these files are. It records nothing.
pub fn stamps(paths: &[PathBuf]) -> impl std::fmt::Debug {
    Vec::from_iter(paths.iter().map(|path| (path, Stamp::of(path))))
}

pub fn exists(path: &Path) -> bool {
    metadata(path).is_some()
}

pub fn is_file(path: &Path) -> bool {
    metadata(path).is_some_and(|metadata| metadata.is_file())
}

pub fn is_dir(path: &Path) -> bool {
    metadata(path).is_some_and(|metadata| metadata.is_dir())
}

pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    note(path, Question::Target);
    path.canonicalize()
}

pub fn sdk_at(root: &Path) -> Option<Sdk> {
    note(root, Question::Sdk);
    Sdk::at(root)
}

fn metadata(path: &Path) -> Option<Metadata> {
    note(path, Question::Kind);
    path.metadata().ok()
}

fn note(path: &Path, question: Question) {
    record(path, question, None, || question.ask(path));
}

fn record(path: &Path, question: Question, stamp: Option<Stamp>, answer: impl FnOnce() -> Answer) {
    if let Some(Facts(facts)) = &mut *recording() {
        facts.insert(Fact { is_in_scratch: false, path: path.into(), question, answer: answer() }, stamp);
    }
}

fn recording() -> MutexGuard<'static, Option<Facts>> {
    RECORDING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Facts {
    /// Forgets the intermediate files, which follow from the others.
    pub fn without(mut self, scratch: &Path) -> Self {
        self.0.retain(|fact, _| !Path::new(&fact.path).starts_with(scratch));
        self
    }

    /// Makes what is known of the intermediate files apply to those of another build.
    pub fn relative_to(self, scratch: &Path) -> Self {
        let relocate = |(fact, stamp): (Fact, _)| match Path::new(&fact.path).strip_prefix(scratch) {
            Ok(inner) => (Fact { is_in_scratch: true, path: inner.into(), ..fact }, None),
            Err(_) => (fact, stamp),
        };
        Self(self.0.into_iter().map(relocate).collect())
    }

    pub fn add_file(&mut self, path: &Path, contents: &[u8]) {
        let answer = blake3::hash(contents).into();
        self.0.insert(Fact { is_in_scratch: false, path: path.into(), question: Question::Contents, answer }, None);
    }

    /// Whether every question still has its answer. A relative path starts at the current directory.
    pub fn hold(&self, scratch: Option<&Path>) -> bool {
        self.0.iter().all(|(fact, stamp)| {
            let Some(base) = (if fact.is_in_scratch { scratch } else { Some(Path::new("")) }) else { return false };
            let path = base.join(&fact.path);
            let holds = stamp.is_some() && *stamp == Stamp::of(&path) || fact.question.ask(&path) == fact.answer;
            if !holds {
                tracing::info!("{} has changed", path.display());
            }
            holds
        })
    }
}

/// The answer about what is not there, or cannot be read.
const NOTHING: Answer = [0; _];

impl Question {
    fn ask(self, path: &Path) -> Answer {
        let mut answer = blake3::Hasher::new();
        self.write_answer(path, &mut answer).map_or(NOTHING, |()| answer.finalize().into())
    }

    fn write_answer(self, path: &Path, answer: &mut blake3::Hasher) -> Option<()> {
        let mut add = |path: &Path| _ = answer.update(path.as_os_str().as_bytes()).update(b"\0");
        match self {
            // Opening a pipe would wait for its writer.
            Question::Contents if !path.is_file() => return None,
            Question::Contents => _ = answer.update_reader(File::open(path).ok()?).ok()?,
            Question::Kind => _ = answer.update(&(path.metadata().ok()?.mode() & libc::S_IFMT).to_le_bytes()),
            Question::Target => add(&path.canonicalize().ok()?),
            Question::Names(selection) => selection
                .unobserved(path)
                .ok()?
                .iter()
                .filter_map(|entry| entry.file_name())
                .for_each(|name| add(name.as_ref())),
            Question::Sdk => {
                let Sdk { host, tools, framework, reference_pack, .. } = Sdk::at(path)?;
                [host, tools, framework, reference_pack].iter().for_each(|part| add(part));
            }
        }
        Some(())
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(Metadata::is_file)?;
        Some(Self {
            file: (metadata.dev(), metadata.ino()),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    fn if_settled(path: &Path) -> Option<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs().cast_signed();
        Self::of(path).filter(|stamp| stamp.changed.0 + SETTLING_SECONDS <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_framework_that_is_not_installed_may_be_rewritten_once_it_is_read() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("System.Private.CoreLib.dll");
        fs::write(&path, "before").unwrap();
        let bytes = read_or_map(&path).unwrap();
        fs::write(&path, "after").unwrap();
        assert_eq!(bytes, b"before");
    }
}
