//! Files kept between builds, named by their content.
//!
//! An entry is a directory, `entries/HASH`, that holds one value or the files of one program. No lock is needed: a file
//! appears by a rename, and a reader checks what it gets, so an entry that another build evicts or a power cut
//! truncates is only a miss. A file's modification time is its last use, and the least recent go first.

mod journal;
mod parts;
mod remote;
mod server;
mod store;

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use cilc_llvm::OptLevel;
use memmap2::{Mmap, MmapOptions};
use tempfile::NamedTempFile;

pub use self::journal::KeptJournal;
pub use self::remote::RemoteCache;
pub use self::server::Address;
pub use self::store::{files_digest, store};
use crate::diagnostics::{Code, Error, Result};
use crate::identity;
use crate::output::{Mode, replace_file, temporary_beside};

const CAPACITY: u64 = 2 << 30;
const HASH_DIGITS: usize = 32;
/// The name of the file in an entry that is found by its key.
const VALUE: &str = "value";
/// BLAKE3 is fastest on many kilobytes at once.
const BUFFER_SIZE: usize = 256 << 10;

/// Set while this process has added to the cache, and not trimmed it since.
static HAS_GROWN: AtomicBool = AtomicBool::new(false);

pub type Key = blake3::Hash;

/// Trimming lists every entry, so a command does it once, at its end.
pub fn trim_if_grown() {
    if HAS_GROWN.load(Relaxed) {
        Cache::locate().iter().for_each(Cache::trim);
    }
}

/// The key of a unit's object. Another compiler may lower the same IR differently.
pub fn unit_key(unit: &cilc_llvm::Unit, compiler: &str) -> Option<Key> {
    Some(blake3::keyed_hash(&unit.key()?, compiler.as_bytes()))
}

/// For what each build of an input replaces. The path and the level only choose which value is likely to serve.
fn key_of_input(kind: &str, input: &Path, level: OptLevel) -> Option<Key> {
    let context = format!("{kind} of {} at {level:?}", identity::compiler().ok()?);
    Some(blake3::derive_key(&context, std::path::absolute(input).ok()?.as_os_str().as_encoded_bytes()).into())
}

pub struct Cache {
    entries: PathBuf,
    capacity: u64,
}

pub struct KeptFile<'a> {
    /// It may start with directories.
    pub name: PathBuf,
    pub bytes: Cow<'a, [u8]>,
    pub mode: Mode,
}

impl Cache {
    pub fn locate() -> Result<Self> {
        let chosen = std::env::var_os("CILC_CACHE_DIR").and_then(|path| std::path::absolute(path).ok());
        let directory = chosen.or_else(|| Some(dirs::cache_dir()?.join("cilc"))).ok_or_else(|| {
            Error::new(Code::Unwritable, "there is no home directory to hold the cache").help("set CILC_CACHE_DIR")
        })?;
        Ok(Self { entries: directory.join("entries"), capacity: CAPACITY })
    }

    /// What was [put](Self::put) under a key, unless that is gone or damaged.
    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let mut value = read_entry(&self.directory(key).join(VALUE))?;
        value.truncate(checked(&value)?.len());
        Some(value)
    }

    /// The same for a large value. Fresh memory to read it into would cost more than the reading.
    fn map(&self, key: Key) -> Option<Mapped> {
        let path = self.directory(key).join(VALUE);
        mark_used(&path);
        // SAFETY: an entry's file is replaced or removed, and never written to.
        let file = unsafe { MmapOptions::new().populate().map(&File::open(path).ok()?) }.ok()?;
        checked(&file).is_some().then_some(Mapped(file))
    }

    /// A cache that does not work only makes the build slower.
    pub fn put(&self, key: Key, value: &[u8]) {
        match self.start_value(key) {
            Ok(mut writer) => {
                writer.append(value);
                writer.finish();
            }
            Err(cause) => tracing::warn!("cannot write in {}: {cause}", self.entries.display()),
        }
    }

    /// For a value that is too large to hold in memory. The key keeps its old one until this is finished.
    fn start_value(&self, key: Key) -> io::Result<ValueWriter> {
        fs::create_dir_all(self.directory(key))?;
        let path = self.directory(key).join(VALUE);
        // An interrupted build leaves its part behind. A running one only fails to add what this is about to.
        let others = fs::read_dir(self.directory(key))?.flatten().map(|file| file.path());
        others.filter(|other| *other != path).for_each(|part| _ = fs::remove_file(part));
        let file = Checksummed { file: temporary_beside(&path, Mode::Plain)?, checksum: blake3::Hasher::new() };
        Ok(ValueWriter { path, file: Ok(BufWriter::with_capacity(BUFFER_SIZE, file)) })
    }

    /// A directory that holds these files, for something that outlives this process.
    pub fn keep_files(&self, files: &[KeptFile]) -> Result<PathBuf> {
        let mut hasher = blake3::Hasher::new();
        for KeptFile { name, bytes, .. } in files {
            hasher.update(name.as_os_str().as_encoded_bytes()).update(b"\0").update(blake3::hash(bytes).as_bytes());
        }
        let directory = self.directory(hasher.finalize());
        let is_lacking =
            |file: &&KeptFile| read_entry(&directory.join(&file.name)).is_none_or(|kept| kept != *file.bytes);
        // `cilc run` never comes to its end, and what is about to be run must not be evicted.
        if HAS_GROWN.load(Relaxed) || files.iter().any(|file| is_lacking(&file)) {
            self.trim();
        }
        for KeptFile { name, bytes, mode } in files.iter().filter(is_lacking) {
            let path = directory.join(name);
            write_entry(&path, bytes, *mode)
                .map_err(|cause| Error::unwritable(&path, cause).help("set CILC_CACHE_DIR to a writable directory"))?;
        }
        Ok(directory)
    }

    /// Gives the directory, if it can be written to.
    pub fn try_out(self) -> Result<PathBuf> {
        let written = fs::create_dir_all(&self.entries).and_then(|()| tempfile::tempfile_in(&self.entries));
        let help = "set CILC_CACHE_DIR to a writable directory";
        written.map_err(|cause| Error::unwritable(&self.entries, cause).help(help))?;
        Ok(self.entries)
    }

    /// Removes every entry, and gives their directory and the bytes that they took. Builds may be using them meanwhile.
    pub fn clear(self) -> Result<(PathBuf, u64)> {
        let mut freed = 0;
        for entry in self.usage() {
            match fs::remove_dir_all(&entry.directory) {
                Ok(()) => freed += entry.size,
                Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty) => {}
                Err(cause) => return Err(Error::unwritable(&entry.directory, cause)),
            }
        }
        Ok((self.entries, freed))
    }

    /// CILC_CACHE_DIR may name any directory, so only what is named like an entry counts as one.
    fn usage(&self) -> Vec<Usage> {
        let is_hash = |name: &str| name.len() == HASH_DIGITS && name.bytes().all(|digit| digit.is_ascii_hexdigit());
        let listing = fs::read_dir(&self.entries).into_iter().flatten().flatten();
        let entries = listing.filter(|entry| entry.file_name().to_str().is_some_and(is_hash));
        entries.filter_map(|entry| Usage::of(entry.path())).collect()
    }

    fn directory(&self, hash: blake3::Hash) -> PathBuf {
        self.entries.join(&hash.to_hex()[..HASH_DIGITS])
    }

    /// Failures are ignored: another build may be trimming too.
    fn trim(&self) {
        HAS_GROWN.store(false, Relaxed);
        let mut entries = self.usage();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_use));
        let mut total = 0;
        for entry in entries {
            total += entry.size;
            if total > self.capacity {
                fs::remove_dir_all(&entry.directory).ok();
            }
        }
    }
}

/// A value, and then its checksum.
struct Mapped(Mmap);

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.0.len() - blake3::OUT_LEN]
    }
}

/// The value in an entry's file, unless that is damaged.
fn checked(file: &[u8]) -> Option<&[u8]> {
    let (value, checksum) = file.split_last_chunk::<{ blake3::OUT_LEN }>()?;
    (blake3::hash(value) == *checksum).then_some(value)
}

struct ValueWriter {
    path: PathBuf,
    /// Or the first failure.
    file: io::Result<BufWriter<Checksummed>>,
}

struct Checksummed {
    file: NamedTempFile,
    checksum: blake3::Hasher,
}

impl ValueWriter {
    fn append(&mut self, bytes: &[u8]) {
        if let Ok(Err(cause)) = self.file.as_mut().map(|file| file.write_all(bytes)) {
            self.file = Err(cause);
        }
    }

    fn finish(self) {
        HAS_GROWN.store(true, Relaxed);
        let written = self.file.and_then(|buffered| {
            let Checksummed { mut file, checksum } = buffered.into_inner()?;
            file.write_all(checksum.finalize().as_bytes())?;
            Ok(file.into_temp_path().persist(&self.path)?)
        });
        written.unwrap_or_else(|cause| tracing::warn!("cannot write {}: {cause}", self.path.display()));
    }
}

impl Write for Checksummed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&written| _ = self.checksum.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

struct Usage {
    directory: PathBuf,
    size: u64,
    last_use: SystemTime,
}

impl Usage {
    /// Counts what an interrupted writer left behind too.
    fn of(directory: PathBuf) -> Option<Self> {
        let (mut files, mut pending) = (Vec::new(), vec![fs::read_dir(&directory).ok()?]);
        while let Some(listing) = pending.pop() {
            for (path, file) in listing.flatten().filter_map(|file| Some((file.path(), file.metadata().ok()?))) {
                if file.is_dir() { pending.extend(fs::read_dir(path)) } else { files.push(file) }
            }
        }
        let last_use = files.iter().filter_map(|file| file.modified().ok()).max();
        let last_use = last_use.or_else(|| directory.metadata().ok()?.modified().ok())?;
        Some(Self { directory, size: files.iter().map(fs::Metadata::len).sum(), last_use })
    }
}

/// Puts off the eviction of the file's entry. A read-only cache is still worth reading, so this may fail.
pub fn mark_used(path: &Path) {
    File::open(path).and_then(|file| file.set_modified(SystemTime::now())).ok();
}

fn read_entry(path: &Path) -> Option<Vec<u8>> {
    mark_used(path);
    fs::read(path).ok()
}

fn write_entry(path: &Path, bytes: &[u8], mode: Mode) -> io::Result<()> {
    fs::create_dir_all(path.parent().expect("an entry's file is in a directory"))?;
    replace_file(path, bytes, mode)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache_in(directory: &Path, capacity: u64) -> Cache {
        Cache { entries: directory.to_owned(), capacity }
    }

    fn key(number: u8) -> Key {
        Key::from_bytes([number; 32])
    }

    #[test]
    fn a_value_belongs_to_one_key() {
        let directory = tempfile::tempdir().unwrap();
        let cache = cache_in(directory.path(), CAPACITY);
        cache.put(key(1), b"object");
        assert_eq!(cache.get(key(1)).unwrap(), b"object");
        assert_eq!(cache.get(key(2)), None);
    }

    #[test]
    fn a_truncated_entry_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let cache = cache_in(directory.path(), CAPACITY);
        cache.put(key(1), b"object");
        let whole = fs::read(cache.directory(key(1)).join(VALUE)).unwrap();
        for length in 0..whole.len() {
            fs::write(cache.directory(key(1)).join(VALUE), &whole[..length]).unwrap();
            assert_eq!(cache.get(key(1)), None);
            assert!(cache.map(key(1)).is_none());
        }
    }

    #[test]
    fn trimming_drops_the_least_recently_used() {
        let directory = tempfile::tempdir().unwrap();
        let cache = cache_in(directory.path(), 2500);
        for age in [1, 2, 3] {
            cache.put(key(age), &[0; 1000]);
            let written = SystemTime::now() - Duration::from_secs(3600 * u64::from(age));
            File::open(cache.directory(key(age)).join(VALUE)).unwrap().set_modified(written).unwrap();
        }
        cache.get(key(3)).unwrap();
        cache.trim();
        assert_eq!([1, 2, 3].map(|age| cache.get(key(age)).is_some()), [true, false, true]);
    }

    #[test]
    fn a_kept_file_is_repaired() {
        let directory = tempfile::tempdir().unwrap();
        let cache = cache_in(directory.path(), CAPACITY);
        let files = [KeptFile { name: "app".into(), bytes: b"whole".into(), mode: Mode::Plain }];
        let keep = || cache.keep_files(&files).unwrap().join("app");
        fs::write(keep(), "torn").unwrap();
        assert_eq!(fs::read(keep()).unwrap(), b"whole");
    }
}
