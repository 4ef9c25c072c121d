//! Which entries of the runtime a product needs, and which P/Invokes are bound at link time.

use cilc_import::Context;
use cilc_items::Item;
use cilc_types::MethodId;

use crate::Roots;

/// The runtime's way into `Main`, which a library lacks.
const START_EXECUTABLE: &str = "cilc_start";

impl Roots<'_> {
    pub(crate) fn needs_runtime_entry(self, symbol: &str) -> bool {
        self == Roots::EntryPoint || symbol != START_EXECUTABLE
    }
}

/// The native function that a P/Invoke's cell holds from the start, so that it is never looked up.
pub fn direct_target(cx: &Context, patterns: &[String], method: MethodId) -> Option<Item> {
    let import = cx.types.pinvoke_import(method)?;
    let matches = |pattern: &String| match pattern.split_once('!') {
        Some((library, function)) => stem(library) == stem(import.library) && function == import.entry_point,
        None => stem(pattern) == stem(import.library),
    };
    patterns.iter().any(matches).then(|| Item::External(import.entry_point.into()))
}

/// `z`, `libz` and `libz.so` are one library.
fn stem(library: &str) -> &str {
    let library = library.strip_prefix("lib").unwrap_or(library);
    library.strip_suffix(".so").unwrap_or(library)
}
