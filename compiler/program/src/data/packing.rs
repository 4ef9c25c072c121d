//! How the files that an executable carries are compressed.

use std::sync::Arc;

use crate::{Request, Store};

/// A smaller file is compressed sooner than it is found.
const MIN_KEPT_SIZE: usize = 4 << 10;

#[derive(Clone)]
pub struct Packing {
    level: i32,
    store: Option<Arc<dyn Store>>,
}

impl Packing {
    pub fn of(request: &Request) -> Packing {
        Packing { level: request.compression, store: request.store.clone() }
    }

    /// What `pack` gives. That must depend only on the file, on `manner` and on the level.
    pub(super) fn cached<E>(
        &self,
        file: &[u8],
        manner: &[u8],
        pack: impl FnOnce(i32) -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let Some(store) = self.store.as_ref().filter(|_| file.len() >= MIN_KEPT_SIZE) else { return pack(self.level) };
        let key = [file, manner, &self.level.to_le_bytes()];
        store.get(&key).map_or_else(|| pack(self.level).inspect(|packed| store.put(&key, packed)), Ok)
    }
}
