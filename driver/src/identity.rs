//! What tells this compiler from any other, in a way that every machine with a copy of it agrees on.

use std::fs::File;
use std::sync::LazyLock;

use object::{Object, ReadCache};

use crate::diagnostics::{Error, Result};

/// The link still leads to the running compiler after a newer one is installed over it.
const EXECUTABLE: &str = "/proc/self/exe";

/// Reads like `cilc 0.1.0 (4b6247cd…) with LLVM 22.1.0`.
pub fn compiler() -> Result<&'static str> {
    static IDENTITY: LazyLock<Result<String>> = LazyLock::new(|| {
        let build = build().map_err(|cause| Error::unreadable(EXECUTABLE.as_ref(), cause).help("mount /proc"))?;
        Ok(format!("cilc {} ({build}) with LLVM {}", env!("CARGO_PKG_VERSION"), cilc_llvm::version()))
    });
    IDENTITY.as_deref().map_err(Error::clone)
}

/// The linker's hash of the executable survives stripping, and spares reading the whole file.
fn build() -> std::io::Result<String> {
    let file = ReadCache::new(File::open(EXECUTABLE)?);
    match object::File::parse(&file).ok().and_then(|executable| executable.build_id().ok()?) {
        // The shorter kind of id is not made to resist collisions.
        Some(id) if id.len() >= 16 => Ok(id.iter().map(|byte| format!("{byte:02x}")).collect()),
        _ => Ok(blake3::Hasher::new().update_reader(File::open(EXECUTABLE)?)?.finalize().to_string()),
    }
}
