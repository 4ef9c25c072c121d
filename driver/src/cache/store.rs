//! Lets the analysis keep in the local cache what it has imported, and the files that it has compressed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use cilc_program::Store;

use super::{Cache, Key};
use crate::{identity, observed};

struct LocalStore {
    cache: Cache,
    compiler: &'static str,
}

/// `None` if there can be no cache.
pub fn store() -> Option<Arc<dyn Store>> {
    let (cache, compiler) = (Cache::locate().ok()?, identity::compiler().ok()?);
    Some(Arc::new(LocalStore { cache, compiler }))
}

/// `packages` are the application's files that are not `edited`, by the names of their assemblies.
pub fn files_digest(
    edited: &[String],
    framework: &[PathBuf],
    packages: BTreeMap<&String, &PathBuf>,
) -> io::Result<Key> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{edited:?} {:?}", observed::stamps(framework)).as_bytes());
    // A build copies these, which gives them new stamps.
    for (name, path) in packages.into_iter().filter(|(_, path)| path.is_file()) {
        let contents = blake3::Hasher::new().update_reader(File::open(path)?)?.finalize();
        hasher.update(blake3::keyed_hash(contents.as_bytes(), name.as_bytes()).as_bytes());
    }
    Ok(hasher.finalize())
}

impl LocalStore {
    fn key(&self, parts: &[&[u8]]) -> Key {
        let mut hasher = blake3::Hasher::new();
        for part in parts.iter().chain([&self.compiler.as_bytes()]) {
            hasher.update(blake3::hash(part).as_bytes());
        }
        hasher.finalize()
    }
}

impl Store for LocalStore {
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        self.cache.get(self.key(key))
    }

    fn get_for_good(&self, key: &[&[u8]]) -> Option<&'static [u8]> {
        Some(Box::leak(Box::new(self.cache.map(self.key(key))?)))
    }

    fn put(&self, key: &[&[u8]], value: &[u8]) {
        self.cache.put(self.key(key), value);
    }
}
