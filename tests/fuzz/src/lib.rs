//! What the fuzz targets share. Each passes if it returns: an error is the right answer to a damaged file.

/// Lends the fuzzer's bytes to readers that are written for files which stay in memory. Copying and leaking them
/// would use up the memory limit within seconds.
///
/// # Safety
/// Nothing that borrows from the result may outlive `bytes`.
pub unsafe fn as_static(bytes: &[u8]) -> &'static [u8] {
    // SAFETY: the caller's contract.
    unsafe { std::mem::transmute(bytes) }
}
