//! How the files that an executable carries are compressed.

use std::sync::Arc;

/// A smaller file is compressed sooner than it is found.
const MIN_KEPT_SIZE: usize = 4 << 10;

#[derive(Clone)]
pub struct Packing {
    /// How hard to compress, as a level of zstd.
    pub level: i32,
    pub cache: Option<Arc<dyn PackedFiles>>,
}

/// What earlier builds have packed. A key is given in parts, and is all that the result depends on but the compiler.
pub trait PackedFiles: Send + Sync {
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>>;
    fn put(&self, key: &[&[u8]], packed: &[u8]);
}

impl Packing {
    /// What `pack` gives. That must depend only on the file, on `manner` and on the level.
    pub(super) fn cached<E>(
        &self,
        file: &[u8],
        manner: &[u8],
        pack: impl FnOnce(i32) -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let Some(cache) = self.cache.as_ref().filter(|_| file.len() >= MIN_KEPT_SIZE) else { return pack(self.level) };
        let key = [file, manner, &self.level.to_le_bytes()];
        cache.get(&key).map_or_else(|| pack(self.level).inspect(|packed| cache.put(&key, packed)), Ok)
    }
}
