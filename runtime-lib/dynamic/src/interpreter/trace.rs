//! What stands for an interpreted function in stack traces.

use cilc_abi::trace::{ChunkHeader, INTERPRETED, method_flags};
use cilc_ir::TraceOrigin;

/// See [`INTERPRETED`]. A function with no name is hidden.
pub fn pseudo_address(name: Option<&str>, origin: TraceOrigin) -> usize {
    const METHOD: u8 = size_of::<ChunkHeader>() as u8 + 3;
    /// The method's record has three bytes, and three for the offset of its name.
    const ASSEMBLY: u8 = METHOD + 6;
    const NONE: u8 = 0;
    const MORE: u8 = 0x80;
    let Some(name) = name else { return INTERPRETED };
    let assembly = origin.assembly.unwrap_or_default();
    let flags = if origin.is_async { method_flags::ASYNC as u8 } else { 0 };
    let name_at = usize::from(ASSEMBLY) + assembly.len() + 1;
    let name_at = [name_at as u8 | MORE, (name_at >> 7) as u8 | MORE, (name_at >> 14) as u8];
    let records = [
        &[METHOD, NONE, NONE][..],
        &[flags, origin.assembly.map_or(NONE, |_| ASSEMBLY)],
        &name_at,
        &[NONE],
        assembly.as_bytes(),
        &[0],
        name.as_bytes(),
        &[0],
    ]
    .concat();
    let mut chunk = vec![0u32; (size_of::<ChunkHeader>() + records.len()).div_ceil(4)];
    chunk[0] = size_of_val(&chunk[..]) as u32;
    // SAFETY: any bytes make a word.
    let (_, bytes, _) = unsafe { chunk.align_to_mut::<u8>() };
    bytes[size_of::<ChunkHeader>()..][..records.len()].copy_from_slice(&records);
    INTERPRETED | chunk.leak().as_ptr() as usize
}
