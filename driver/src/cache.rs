//! Files kept between builds, named by their content.
//!
//! An entry is a directory, `entries/HASH`, that holds one file. No lock is needed: a file appears by a rename, all
//! who write one name write the same bytes, and a reader checks what it gets, so an entry that another build evicts or
//! a power cut truncates is only a miss. A file's modification time is its last use, and the least recent go first.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::diagnostics::{Code, Error, Result};
use crate::output::{Mode, replace_file};

const CAPACITY: u64 = 2 << 30;
const HASH_DIGITS: usize = 32;

pub struct Cache {
    entries: PathBuf,
    capacity: u64,
}

impl Cache {
    pub fn locate() -> Result<Self> {
        let chosen = std::env::var_os("CILC_CACHE_DIR").and_then(|path| std::path::absolute(path).ok());
        let directory = chosen.or_else(|| Some(dirs::cache_dir()?.join("cilc"))).ok_or_else(|| {
            Error::new(Code::Unwritable, "there is no home directory to hold the cache").help("set CILC_CACHE_DIR")
        })?;
        Ok(Self { entries: directory.join("entries"), capacity: CAPACITY })
    }

    /// `None` if this compiler cannot tell itself from another.
    pub fn for_units(self) -> Option<UnitCache> {
        // The link still leads to the running compiler after a newer one is installed over it.
        let file = fs::metadata("/proc/self/exe").ok()?;
        let compiler = format!("{} {} {}.{}", env!("CARGO_PKG_VERSION"), file.len(), file.mtime(), file.mtime_nsec());
        Some(UnitCache { cache: self, compiler })
    }

    /// The path of a file called `name` that holds `bytes`, for something that outlives this process.
    pub fn keep_file(&self, name: &OsStr, bytes: &[u8], mode: Mode) -> Result<PathBuf> {
        let path = self.path(blake3::hash(bytes), name);
        if read_entry(&path).is_none_or(|kept| kept != bytes) {
            self.trim();
            write_entry(&path, bytes, mode)
                .map_err(|cause| Error::unwritable(&path, cause).help("set CILC_CACHE_DIR to a writable directory"))?;
        }
        Ok(path)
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

    fn path(&self, hash: blake3::Hash, name: &OsStr) -> PathBuf {
        self.entries.join(&hash.to_hex()[..HASH_DIGITS]).join(name)
    }

    /// Failures are ignored: another build may be trimming too.
    fn trim(&self) {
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

/// Object files by the keys of their units. A cache that does not work only makes the build slower.
pub struct UnitCache {
    cache: Cache,
    /// Part of every key, since another compiler may lower the same IR differently.
    compiler: String,
}

impl UnitCache {
    pub fn get(&self, key: &[u8; 32]) -> Option<Vec<u8>> {
        let mut object = read_entry(&self.path(key))?;
        let checksum = object.split_off(object.len().checked_sub(blake3::OUT_LEN)?);
        (blake3::hash(&object) == *checksum).then_some(object)
    }

    pub fn put(&self, key: &[u8; 32], object: &[u8]) {
        let path = self.path(key);
        if let Err(cause) = write_entry(&path, &[object, blake3::hash(object).as_bytes()].concat(), Mode::Plain) {
            tracing::warn!("cannot write {}: {cause}", path.display());
        }
    }

    pub fn trim(&self) {
        self.cache.trim();
    }

    fn path(&self, key: &[u8; 32]) -> PathBuf {
        self.cache.path(blake3::keyed_hash(key, self.compiler.as_bytes()), "unit".as_ref())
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
        let listing = fs::read_dir(&directory).ok()?;
        let files: Vec<_> = listing.flatten().filter_map(|file| file.metadata().ok()).collect();
        let last_use = files.iter().filter_map(|file| file.modified().ok()).max();
        let last_use = last_use.or_else(|| directory.metadata().ok()?.modified().ok())?;
        Some(Self { directory, size: files.iter().map(fs::Metadata::len).sum(), last_use })
    }
}

fn read_entry(path: &Path) -> Option<Vec<u8>> {
    // A read-only cache is still worth reading.
    File::open(path).and_then(|file| file.set_modified(SystemTime::now())).ok();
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

    fn units(directory: &Path, compiler: &str, capacity: u64) -> UnitCache {
        UnitCache { cache: Cache { entries: directory.to_owned(), capacity }, compiler: compiler.to_owned() }
    }

    #[test]
    fn an_object_belongs_to_one_key_and_one_compiler() {
        let directory = tempfile::tempdir().unwrap();
        let cache = units(directory.path(), "old", CAPACITY);
        cache.put(&[1; 32], b"object");
        assert_eq!(cache.get(&[1; 32]).unwrap(), b"object");
        assert_eq!(cache.get(&[2; 32]), None);
        assert_eq!(units(directory.path(), "new", CAPACITY).get(&[1; 32]), None);
    }

    #[test]
    fn a_truncated_entry_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let cache = units(directory.path(), "", CAPACITY);
        cache.put(&[1; 32], b"object");
        let whole = fs::read(cache.path(&[1; 32])).unwrap();
        for length in 0..whole.len() {
            fs::write(cache.path(&[1; 32]), &whole[..length]).unwrap();
            assert_eq!(cache.get(&[1; 32]), None);
        }
    }

    #[test]
    fn trimming_drops_the_least_recently_used() {
        let directory = tempfile::tempdir().unwrap();
        let cache = units(directory.path(), "", 2500);
        for age in [1, 2, 3] {
            cache.put(&[age; 32], &[0; 1000]);
            let written = SystemTime::now() - Duration::from_secs(3600 * u64::from(age));
            File::open(cache.path(&[age; 32])).unwrap().set_modified(written).unwrap();
        }
        cache.get(&[3; 32]).unwrap();
        cache.trim();
        assert_eq!([1, 2, 3].map(|age| cache.get(&[age; 32]).is_some()), [true, false, true]);
    }

    #[test]
    fn a_kept_file_is_repaired() {
        let directory = tempfile::tempdir().unwrap();
        let cache = units(directory.path(), "", CAPACITY).cache;
        let keep = || cache.keep_file("app".as_ref(), b"whole", Mode::Plain).unwrap();
        fs::write(keep(), "torn").unwrap();
        assert_eq!(fs::read(keep()).unwrap(), b"whole");
    }
}
