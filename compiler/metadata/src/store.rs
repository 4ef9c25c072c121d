//! Where an image's bytes are: in a file, or in compressed pieces that are each unpacked when first read.

use std::sync::{Mutex, OnceLock};

use zstd::bulk::Decompressor;

use crate::metadata::MAX_COLUMNS;

#[derive(Clone, Copy)]
pub enum Store {
    File(&'static [u8]),
    /// They lie end to end.
    Packed(&'static [Piece]),
}

pub struct Piece {
    pub start: usize,
    pub size: usize,
    pub columns: Columns,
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

/// How a piece that is a table has been rearranged. Each byte of each column lies together, and a column whose cells
/// mostly rise holds their differences. That halves what the table compresses to. Any other piece has no columns.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    pub count: u8,
    /// Each has a bit per column.
    pub wide: u16,
    pub rising: u16,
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
        let (mut decompressor, is_table) = (spare().pop().unwrap_or_default(), self.columns.count != 0);
        let bytes = (self.keep)(self.size, if is_table { self.size } else { 0 }, &mut |bytes, planes| {
            if is_table {
                decompressor.decompress_to_buffer(self.compressed, planes).expect(SOUND);
                self.columns.restore(planes, bytes);
            } else {
                decompressor.decompress_to_buffer(self.compressed, bytes).expect(SOUND);
            }
        });
        spare().push(decompressor);
        bytes
    }
}

impl Columns {
    /// `offsets` say where each column starts in a row, and then where the last ends.
    pub fn of(table: &[u8], offsets: &[u8]) -> Columns {
        let wide = offsets.windows(2).enumerate().map(|(index, pair)| u16::from(pair[1] - pair[0] == 4) << index).sum();
        let mut columns = Columns { count: offsets.len() as u8 - 1, wide, rising: 0 };
        for (index, (start, width)) in columns.spans().enumerate() {
            let cells = || table.chunks_exact(columns.row_size()).map(|row| cell(&row[start..start + width]));
            let falls = cells().zip(cells().skip(1)).filter(|(earlier, later)| later < earlier).count();
            let rises = cells().zip(cells().skip(1)).filter(|(earlier, later)| later > earlier).count();
            columns.rising |= u16::from(rises > 3 * falls) << index;
        }
        columns
    }

    pub fn arrange(self, table: &[u8]) -> Vec<u8> {
        if self.count == 0 {
            return table.to_vec();
        }
        let (rows, mut planes) = (table.len() / self.row_size(), vec![0; table.len()]);
        for (index, (start, width)) in self.spans().enumerate() {
            let mut previous = 0;
            for (number, row) in table.chunks_exact(self.row_size()).enumerate() {
                let value = cell(&row[start..start + width]);
                let bytes = value.wrapping_sub(previous).to_le_bytes();
                (0..width).for_each(|byte| planes[(start + byte) * rows + number] = bytes[byte]);
                previous = if self.rising >> index & 1 != 0 { value } else { 0 };
            }
        }
        planes
    }

    fn restore(self, planes: &[u8], table: &mut [u8]) {
        let row_size = self.row_size();
        let rows = planes.len() / row_size;
        for (index, (start, width)) in self.spans().enumerate() {
            let (carried, mut previous) = (if self.rising >> index & 1 != 0 { u32::MAX } else { 0 }, 0_u32);
            let mut next = |bytes| {
                previous = (previous & carried).wrapping_add(u32::from_le_bytes(bytes));
                previous.to_le_bytes()
            };
            let plane = |byte: usize| planes[(start + byte) * rows..][..rows].iter().copied();
            let low = table.chunks_exact_mut(row_size).zip(plane(0).zip(plane(1)));
            if width == 2 {
                low.for_each(|(row, (a, b))| row[start..start + 2].copy_from_slice(&next([a, b, 0, 0])[..2]));
            } else {
                let all = low.zip(plane(2).zip(plane(3)));
                all.for_each(|((row, (a, b)), (c, d))| row[start..start + 4].copy_from_slice(&next([a, b, c, d])));
            }
        }
    }

    /// The offset and width of each.
    fn spans(self) -> impl Iterator<Item = (usize, usize)> {
        (0..MAX_COLUMNS.min(self.count.into())).scan(0, move |next, index| {
            let width = 2 << (self.wide >> index & 1);
            *next += width;
            Some((*next - width, width))
        })
    }

    fn row_size(self) -> usize {
        2 * (usize::from(self.count) + self.wide.count_ones() as usize)
    }
}

fn cell(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_table_is_restored_as_it_was() {
        let mut random = fastrand::Rng::with_seed(1);
        for rows in [1, 2, 100] {
            let row =
                |number: u32| [&(number * 700).to_le_bytes()[..], &[random.u8(..), 1], &[number as u8, 0]].concat();
            let table: Vec<u8> = (0..rows).flat_map(row).collect();
            let columns = Columns::of(&table, &[0, 4, 6, 8]);
            assert!(rows < 100 || columns.rising == 0b101);
            let mut restored = vec![0xFF; table.len()];
            columns.restore(&columns.arrange(&table), &mut restored);
            assert_eq!(restored, table);
        }
    }
}
