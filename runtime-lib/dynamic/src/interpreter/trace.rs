//! What stands for an interpreted function in stack traces.

use cilc_abi::trace::{ChunkHeader, INTERPRETED, INTERPRETED_OFFSET_SHIFT, method_flags};
use cilc_ir::{IlOffset, TraceOrigin};

/// See [`INTERPRETED`]. A function with no name has no frame.
pub fn pseudo_address(name: Option<&str>, origin: &TraceOrigin) -> usize {
    const NONE: usize = 0;
    const METHOD: usize = size_of::<ChunkHeader>() + 4 * NUMBER_SIZE;
    const ASSEMBLY: usize = METHOD + 6 * NUMBER_SIZE;
    let Some(name) = name else { return INTERPRETED };
    let assembly = origin.assembly.unwrap_or_default();
    let frame = [METHOD, NONE, NONE, NONE];
    let method = [
        (origin.flags | method_flags::DETAILED) as usize,
        origin.assembly.map_or(NONE, |_| ASSEMBLY),
        origin.detail.as_ref().map_or(NONE, |detail| detail.row as usize),
        NONE,
        ASSEMBLY + assembly.len() + 1,
        NONE,
    ];
    let texts = [assembly, name].into_iter().flat_map(|text| text.bytes().chain([0]));
    let records: Vec<u8> = frame.into_iter().chain(method).flat_map(padded_number).chain(texts).collect();
    let mut chunk = vec![0u32; (size_of::<ChunkHeader>() + records.len()).div_ceil(4)];
    chunk[0] = size_of_val(&chunk[..]) as u32;
    // SAFETY: any bytes make a word.
    let (_, bytes, _) = unsafe { chunk.align_to_mut::<u8>() };
    bytes[size_of::<ChunkHeader>()..][..records.len()].copy_from_slice(&records);
    INTERPRETED | chunk.leak().as_ptr() as usize
}

/// What stands for a call in this statement of the function. An offset that does not fit is left unknown.
pub fn in_statement(pseudo_address: usize, statement: Option<IlOffset>) -> usize {
    let fits = |&field: &usize| field < INTERPRETED >> INTERPRETED_OFFSET_SHIFT;
    let field = statement.map(|start| start.0 as usize + 1).filter(fits).unwrap_or(0);
    pseudo_address | field << INTERPRETED_OFFSET_SHIFT
}

const NUMBER_SIZE: usize = 4;

/// LEB128 of a fixed length, so that the offsets of the records are known in advance.
fn padded_number(number: usize) -> [u8; NUMBER_SIZE] {
    const MORE: u8 = 0x80;
    [number as u8 | MORE, (number >> 7) as u8 | MORE, (number >> 14) as u8 | MORE, (number >> 21) as u8]
}
