//! What the linker joins with native code: a library's exports, and the P/Invokes that are bound at link time.

use cilc_import::Context;
use cilc_ir::{Definition, Program};
use cilc_items::{Code, Item};
use cilc_types::MethodId;

use crate::{Request, Roots};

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

/// Gives the exports their names, and declares the native functions that only a P/Invoke's cell mentions.
pub fn complete(cx: &Context, request: &Request, program: &mut Program) {
    let definitions = program.symbols.values().filter_map(|symbol| match &symbol.definition {
        Definition::Data(data) => Some(&data.pointers),
        _ => None,
    });
    let targets: Vec<_> = definitions.flatten().map(|pointer| pointer.target).collect();
    for target in targets {
        let definition = &mut program.symbols[target].definition;
        if matches!(definition, Definition::Unused) && matches!(cx.item(target), Item::External(_)) {
            *definition = Definition::ExternalFunction(Default::default());
        }
    }
    let Roots::Exports(exports) = request.roots else { return };
    for &(method, name) in exports {
        let id = cx.symbol(Code::NativeEntry(method));
        (program.symbols[id].name, program.symbols[id].exported) = (name.to_owned(), true);
        program.interface.push(id);
    }
}
