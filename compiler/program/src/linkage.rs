//! What the linker joins with native code: a library's exports, and the P/Invokes that are bound at link time.

use cilc_import::Context;
use cilc_ir::{Definition, Program};
use cilc_items::{Code, Item};

use crate::{Request, Roots};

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
