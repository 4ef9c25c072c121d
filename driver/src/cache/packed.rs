//! Keeps the compressed assemblies and native libraries of executables in the local cache.

use std::sync::Arc;

use cilc_program::PackedFiles;

use super::{Cache, Key};
use crate::identity;

struct Packed {
    cache: Cache,
    compiler: &'static str,
}

/// `None` if there can be no cache.
pub fn packed_files() -> Option<Arc<dyn PackedFiles>> {
    let (cache, compiler) = (Cache::locate().ok()?, identity::compiler().ok()?);
    Some(Arc::new(Packed { cache, compiler }))
}

impl Packed {
    fn key(&self, parts: &[&[u8]]) -> Key {
        let mut hasher = blake3::Hasher::new();
        for part in parts.iter().chain([&self.compiler.as_bytes()]) {
            hasher.update(blake3::hash(part).as_bytes());
        }
        hasher.finalize()
    }
}

impl PackedFiles for Packed {
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        self.cache.get(self.key(key))
    }

    fn put(&self, key: &[&[u8]], packed: &[u8]) {
        self.cache.put(self.key(key), packed);
    }
}
