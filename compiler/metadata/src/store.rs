//! Where an image's bytes are: in a file, or in compressed pieces that are each unpacked when first read.

use std::sync::{Mutex, OnceLock};

use zstd::bulk::Decompressor;

use crate::coding::Coding;

#[derive(Clone, Copy)]
pub enum Store {
    File(&'static [u8]),
    /// They lie end to end.
    Packed(&'static [Piece]),
}

pub struct Piece {
    pub start: usize,
    pub size: usize,
    pub coding: Option<Coding>,
    pub coded_size: usize,
    pub compressed: &'static [u8],
    pub plain: OnceLock<&'static [u8]>,
    pub keep: Keep,
}

/// Finds memory for a piece. It is given the piece's size, the size of the scratch that unpacking needs, and a function
/// that fills the one with the help of the other. The packed bytes are never read after that.
pub type Keep = fn(usize, usize, &mut dyn FnMut(&mut [u8], &mut [u8])) -> &'static [u8];

/// The simplest [`Keep`].
pub fn keep_on_heap(size: usize, scratch: usize, fill: &mut dyn FnMut(&mut [u8], &mut [u8])) -> &'static [u8] {
    let piece = vec![0; size].leak();
    fill(piece, &mut vec![0; scratch]);
    piece
}

/// A range of a store, which is not looked up before it is needed.
#[derive(Clone)]
pub struct Bytes {
    store: Store,
    start: usize,
    size: usize,
    plain: OnceLock<&'static [u8]>,
}

impl Store {
    pub fn len(self) -> usize {
        match self {
            Store::File(bytes) => bytes.len(),
            Store::Packed(pieces) => pieces.last().map_or(0, |last| last.start + last.size),
        }
    }

    /// The bytes from an offset to the end of its piece. Nothing that is read as a whole spans two.
    pub fn rest_at(self, offset: usize) -> Option<&'static [u8]> {
        match self {
            Store::File(bytes) => bytes.get(offset..),
            Store::Packed(pieces) => {
                let piece = &pieces[pieces.partition_point(|piece| piece.start <= offset).checked_sub(1)?];
                piece.plain.get_or_init(|| piece.unpack()).get(offset - piece.start..)
            }
        }
    }

    pub fn range(self, start: usize, size: usize) -> Option<Bytes> {
        (start.checked_add(size)? <= self.len()).then(|| Bytes { store: self, start, size, plain: OnceLock::new() })
    }

    pub fn copy_to(self, mut offset: usize, mut target: &mut [u8]) {
        while let Some(rest) = self.rest_at(offset).filter(|rest| !rest.is_empty() && !target.is_empty()) {
            let (part, later) = target.split_at_mut(rest.len().min(target.len()));
            part.copy_from_slice(&rest[..part.len()]);
            (offset, target) = (offset + part.len(), later);
        }
    }
}

impl Default for Bytes {
    fn default() -> Bytes {
        Bytes::from(&[][..])
    }
}

impl From<&'static [u8]> for Bytes {
    fn from(bytes: &'static [u8]) -> Bytes {
        Bytes { store: Store::File(bytes), start: 0, size: bytes.len(), plain: OnceLock::from(bytes) }
    }
}

impl Bytes {
    #[inline]
    pub fn get(&self) -> &'static [u8] {
        self.plain.get_or_init(|| if self.size == 0 { &[] } else { &self.head()[..self.size] })
    }

    /// As much of its start as lies in one piece.
    pub fn head(&self) -> &'static [u8] {
        let rest = self.store.rest_at(self.start).unwrap_or_default();
        &rest[..rest.len().min(self.size)]
    }

    pub fn part(&self, offset: usize, size: usize) -> Option<Bytes> {
        self.store.range(self.start + offset, size).filter(|_| offset + size <= self.size)
    }

    /// Where it is in its store.
    pub fn place(&self) -> std::ops::Range<usize> {
        self.start..self.start + self.size
    }
}

impl Piece {
    fn unpack(&self) -> &'static [u8] {
        /// Setting one up costs more than most pieces do.
        static SPARE: Mutex<Vec<Decompressor>> = Mutex::new(Vec::new());
        const SOUND: &str = "the compiler compressed it";
        let spare = || SPARE.lock().expect("nothing panics under the lock");
        let mut decompressor = spare().pop().unwrap_or_default();
        let bytes = (self.keep)(self.size, self.coding.map_or(0, |_| self.coded_size), &mut |bytes, coded| {
            if let Some(coding) = self.coding {
                decompressor.decompress_to_buffer(self.compressed, coded).expect(SOUND);
                coding.decode(coded, bytes);
            } else {
                decompressor.decompress_to_buffer(self.compressed, bytes).expect(SOUND);
            }
        });
        spare().push(decompressor);
        bytes
    }
}
