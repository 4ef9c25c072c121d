//! Hashes IR in a way that lasts from one build to the next, which the ids of symbols do not.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{EntityRef, Symbol, SymbolId};

/// Things with the same one are taken to be equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Fingerprint(pub [u8; 16]);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Fingerprint {
        Fingerprint(xxh3_128(bytes).to_le_bytes())
    }
}

/// What stands for a symbol from one build to the next. All placeholders have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameHash(pub [u8; 8]);

/// No other part of the IR hashes as an `i32`, so [`Spelled`] can tell which numbers are symbols.
impl Hash for SymbolId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_i32(self.index() as i32);
    }
}

impl Symbol {
    pub fn name_hash(&self) -> NameHash {
        if self.is_placeholder() { NameHash::default() } else { NameHash(xxh3_64(self.name.as_bytes()).to_le_bytes()) }
    }
}

/// The bytes that a value gives a hasher, with something else in the place of each symbol's id. It collects them, since
/// a good hash is much faster on one long input than on many short ones.
pub struct Spelled<F> {
    pub bytes: Vec<u8>,
    spell: F,
}

impl<S: Hash, F: Fn(SymbolId) -> S> Spelled<F> {
    /// What `spell` gives must not hold a symbol itself.
    pub fn new(spell: F) -> Self {
        Spelled { bytes: Vec::with_capacity(4096), spell }
    }

    pub fn with(mut self, value: impl Hash) -> Self {
        value.hash(&mut self);
        self
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.bytes)
    }
}

impl<S: Hash, F: Fn(SymbolId) -> S> Hasher for Spelled<F> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    fn write_i32(&mut self, symbol: i32) {
        (self.spell)(SymbolId::new(symbol as usize)).hash(self);
    }

    /// Nearly all are the variants of enums.
    #[inline]
    fn write_isize(&mut self, number: isize) {
        match u8::try_from(number) {
            Ok(small) if small != u8::MAX => self.bytes.push(small),
            _ => self.bytes.extend([u8::MAX].into_iter().chain(number.to_le_bytes())),
        }
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.bytes)
    }
}
