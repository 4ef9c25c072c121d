//! What stands for an interpreted function in stack traces.

use cilc_abi::trace::{ChunkHeader, INTERPRETED};

/// See [`INTERPRETED`]. A function with no name is hidden.
pub fn pseudo_address(name: Option<&str>) -> usize {
    const METHOD: u8 = size_of::<ChunkHeader>() as u8 + 3;
    const TEXT: u8 = METHOD + 4;
    const NONE: u8 = 0;
    let Some(name) = name else { return INTERPRETED };
    let (frame, method) = ([METHOD, NONE, NONE], [NONE, NONE, TEXT, NONE]);
    let mut chunk = vec![0u32; (usize::from(TEXT) + name.len() + 1).div_ceil(4)];
    chunk[0] = size_of_val(&chunk[..]) as u32;
    // SAFETY: any bytes make a word.
    let (_, bytes, _) = unsafe { chunk.align_to_mut::<u8>() };
    bytes[size_of::<ChunkHeader>()..usize::from(METHOD)].copy_from_slice(&frame);
    bytes[usize::from(METHOD)..usize::from(TEXT)].copy_from_slice(&method);
    bytes[usize::from(TEXT)..][..name.len()].copy_from_slice(name.as_bytes());
    INTERPRETED | chunk.leak().as_ptr() as usize
}
