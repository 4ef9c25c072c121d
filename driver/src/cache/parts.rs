//! Keeps the [parts](cilc_llvm::Parts) of each unit in the local cache, and finds those that may serve a rebuild.
//!
//! They are those of the units that the last build of the same input had and this one has not. An edit changes few of the
//! parts of such a unit, and moves the rest to the units that have taken its place.

use std::path::Path;

use cilc_llvm::OptLevel;
use rustc_hash::FxHashSet;

use super::{Cache, Key, key_of_input};

impl Cache {
    pub fn put_parts(&self, unit: Key, list: &[u8]) {
        if !list.is_empty() {
            self.put(key_of_parts(unit), list);
        }
    }

    /// Notes the units of this build, and gives the lists of parts of those that they displace.
    pub fn displace_units(&self, input: &Path, level: OptLevel, units: &[Key]) -> Vec<Vec<u8>> {
        let Some(key) = key_of_input("units", input, level) else { return Vec::new() };
        let (earlier, present) = (self.get(key).unwrap_or_default(), FxHashSet::from_iter(units));
        let earlier = Vec::from_iter(earlier.as_chunks().0.iter().map(|&bytes| Key::from_bytes(bytes)));
        if earlier != units {
            self.put(key, &Vec::from_iter(units.iter().flat_map(|unit| *unit.as_bytes())));
        }
        let displaced = earlier.into_iter().filter(|unit| !present.contains(unit));
        displaced.filter_map(|unit| self.get(key_of_parts(unit))).collect()
    }
}

fn key_of_parts(unit: Key) -> Key {
    blake3::derive_key("parts of a unit", unit.as_bytes()).into()
}
