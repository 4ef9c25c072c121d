//! Unpacks the DEFLATE streams that the compiler put in the executable.

pub use miniz_oxide::inflate::core::DecompressorOxide as Inflater;
use miniz_oxide::inflate::core::{decompress, inflate_flags};

/// `plain` has room for all of it. The caller finds a place for the state, which is too large for a signal's stack.
#[inline(never)]
pub fn inflate(state: &mut Inflater, stream: &[u8], plain: &mut [u8]) {
    decompress(state, stream, plain, 0, inflate_flags::TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF);
}
