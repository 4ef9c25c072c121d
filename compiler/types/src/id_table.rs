//! Finds the id of a key, without a second copy of the key. A running program has tens of thousands of each kind.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Each id is kept with its key's hash, so that growing reads no keys.
pub(crate) struct IdTable<Id>(HashTable<(u32, Id)>);

impl<Id: Copy> IdTable<Id> {
    pub fn new() -> Self {
        IdTable(HashTable::new())
    }

    pub fn find<Key: Hash + Eq>(&self, key: &Key, key_of: impl Fn(Id) -> Key) -> Option<Id> {
        let hash = short_hash(key);
        self.0.find(widened(hash), |&(other, id)| other == hash && key_of(id) == *key).map(|&(_, id)| id)
    }

    /// The key must be new.
    pub fn insert(&mut self, key: &impl Hash, id: Id) {
        let hash = short_hash(key);
        self.0.insert_unique(widened(hash), (hash, id), |&(hash, _)| widened(hash));
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.0.iter().map(|&(_, id)| id)
    }

    pub fn retain(&mut self, stays: impl Fn(&Id) -> bool) {
        self.0.retain(|(_, id)| stays(id));
    }
}

fn short_hash(key: &impl Hash) -> u32 {
    FxBuildHasher.hash_one(key) as u32
}

/// The table uses both the low bits and the high ones.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
