//! Rewrites the object of `runtime-lib/dynamic` so that most of its code is compressed, as [`cilc_abi::packed_runtime`]
//! describes. The result is an ordinary object, and one that is quick to link.
//!
//! | Step | Module |
//! |---|---|
//! | Read the sections, and what each refers to | `input` |
//! | Decide when each is first needed | `stages` |
//! | Put it in a layer or in a section of the new object, and redo its relocations | `output` |
//! | Resolve and compress a layer | `layer` |

mod input;
mod layer;
mod output;
mod stages;

use anyhow::Result;

use self::input::Input;

/// All other symbols become local, so none clashes with one of a library that the user links.
pub const EXPORT_PREFIX: &str = "cilc_";

/// `level` is zstd's. With none, all stays unpacked.
pub fn pack(object: &[u8], level: Option<i32>) -> Result<Vec<u8>> {
    let input = Input::read(object)?;
    let stages = if level.is_some() { stages::assign(&input)? } else { stages::all_resident(&input) };
    output::write(&input, &stages, level.unwrap_or_default())
}
