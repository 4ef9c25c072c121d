//! Packs the records of a chunk, column by column, as [`cilc_abi::trace`] describes.

use cilc_abi::trace::{COLUMNS, ChunkHeader, Coding};
use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, compress_to_output, create_comp_flags_from_zip_params};
use rustc_hash::FxHashMap;

use crate::leb128;

const LEVEL: i32 = 9;
/// A shorter column does not repay a Huffman code of its own.
const BLOCK_SIZE: usize = 200;

/// A number; or for a link, one more than the index of its record or text, and 0 for none.
pub type Field = u32;

pub struct Tables<'a> {
    /// The fields of each table's records, end to end.
    pub records: [&'a [Field]; 3],
    pub texts: &'a [Box<str>],
}

pub fn pack(tables: &Tables) -> Vec<u8> {
    let mut blocks = vec![Vec::new()];
    for (records, codings) in tables.records.into_iter().zip(COLUMNS) {
        for (field, &coding) in codings.iter().enumerate() {
            let fields = records.iter().copied().skip(field).step_by(codings.len());
            for part in encode(fields, coding, tables.texts) {
                match blocks.last_mut() {
                    Some(last) if last.len() < BLOCK_SIZE => last.extend(part),
                    _ => blocks.push(part),
                }
            }
        }
    }
    let mut stream = deflate(&blocks);
    stream.resize(stream.len().next_multiple_of(align_of::<ChunkHeader>()), 0);
    let counts = tables.records.into_iter().zip(COLUMNS).map(|(records, codings)| records.len() / codings.len());
    let header = [size_of::<ChunkHeader>() + stream.len(), 0, blocks.iter().map(Vec::len).sum()];
    header.into_iter().chain(counts).flat_map(|word| (word as u32).to_le_bytes()).chain(stream).collect()
}

/// Gives the column's new texts, and its numbers.
fn encode(fields: impl Iterator<Item = Field>, coding: Coding, texts: &[Box<str>]) -> [Vec<u8>; 2] {
    let (mut new_texts, mut numbers) = (Vec::new(), Vec::new());
    let (mut highest, mut last_use) = (0, FxHashMap::default());
    for (record, field) in fields.map(|field| field as usize).enumerate() {
        let number = match (coding, field.checked_sub(1)) {
            (Coding::Number, _) => field,
            (Coding::Rise, _) => field - std::mem::replace(&mut highest, field),
            (_, None) => 0,
            (Coding::Record(_), Some(index)) if index < highest => 2 * (highest - index),
            (Coding::Record(_), Some(index)) => 2 * (index - std::mem::replace(&mut highest, index)) + 1,
            (Coding::Text, Some(index)) => match last_use.insert(index, record) {
                Some(earlier) => record - earlier + 1,
                None => {
                    new_texts.extend(texts[index].bytes().chain([0]));
                    1
                }
            },
        };
        leb128::unsigned(&mut numbers, number);
    }
    let mut head = Vec::new();
    if let Coding::Text = coding {
        leb128::unsigned(&mut head, new_texts.len());
    }
    [[head, new_texts].concat(), numbers]
}

/// Each of the blocks has a Huffman code of its own.
fn deflate(blocks: &[Vec<u8>]) -> Vec<u8> {
    let mut compressor = CompressorOxide::new(create_comp_flags_from_zip_params(LEVEL, 0, 0));
    let mut stream = Vec::new();
    for (position, block) in blocks.iter().enumerate() {
        let flush = if position + 1 < blocks.len() { TDEFLFlush::Sync } else { TDEFLFlush::Finish };
        compress_to_output(&mut compressor, block, flush, |bytes| {
            stream.extend_from_slice(bytes);
            true
        });
    }
    stream
}

#[cfg(test)]
mod tests {
    use cilc_abi::trace::Table;

    use super::*;

    #[test]
    fn any_records_are_unpacked_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        let texts = Vec::from_iter((0..40).map(|number| "é".repeat(number).into_boxed_str()));
        for counts in [[0, 0, 0], [1, 1, 1], [300, 20_000, 500]] {
            let mut sum = 0;
            let mut field = |coding| match coding {
                Coding::Number => random.u32(..) >> random.u32(..32),
                Coding::Rise => {
                    sum += random.u32(..200);
                    sum
                }
                Coding::Record(target) => random.u32(..=counts[target as usize]),
                Coding::Text => random.u32(..=texts.len() as u32),
            };
            let codings = |table: Table| COLUMNS[table as usize].repeat(counts[table as usize] as usize);
            let records = Table::ALL.map(|table| Vec::from_iter(codings(table).into_iter().map(&mut field)));
            let packed = pack(&Tables { records: records.each_ref().map(Vec::as_slice), texts: &texts });

            let mut unpacked = miniz_oxide::inflate::decompress_to_vec(&packed[size_of::<ChunkHeader>()..]).unwrap();
            let header = ChunkHeader { size: 0, start: 0, columns_size: unpacked.len() as u32, counts };
            unpacked.resize(header.unpacked_size(), 0);
            header.write_tables(&mut unpacked);
            for table in Table::ALL {
                let places = (header.offset_of(table)..).step_by(4);
                for ((coding, &field), place) in codings(table).into_iter().zip(&records[table as usize]).zip(places) {
                    let word = i32::from_le_bytes(unpacked[place..][..4].try_into().unwrap());
                    let target = place.wrapping_add_signed(word as isize);
                    match (coding, (field as usize).checked_sub(1)) {
                        (Coding::Record(to), Some(index)) => {
                            assert_eq!(target, header.offset_of(to) + 4 * index * COLUMNS[to as usize].len())
                        }
                        (Coding::Text, Some(index)) => {
                            assert!(unpacked[target..].starts_with(format!("{}\0", texts[index]).as_bytes()))
                        }
                        _ => assert_eq!(word as u32, field),
                    }
                }
            }
        }
    }
}
