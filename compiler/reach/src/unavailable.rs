//! Finds where the program's own code generates or loads code at run time, which throws under `--closed`.
//!
//! Libraries often try that and fall back, so they get no warning. Nor does code that tests
//! `RuntimeFeature.IsDynamicCodeSupported` first, since the importer has dropped it.

use cilc_import::Context;
use cilc_ir::{IlOffset, SymbolId};
use cilc_items::{Code, Item};
use cilc_types::{AssemblyId, MethodId, TypeSystem};
use rustc_hash::FxHashMap;

use crate::reached::{Functions, Reached};

const EMIT: &str = "a program built with --closed has no Reflection.Emit";
const LOADING: &str = "a program built with --closed cannot load an assembly from a file or from bytes";

/// The first such call in a function.
pub struct Use {
    pub function: SymbolId,
    pub at: IlOffset,
    pub problem: String,
}

pub fn uses(cx: &Context, reached: &Reached, functions: &Functions, projects: &[AssemblyId]) -> Vec<Use> {
    let types = cx.types;
    let methods = || {
        reached.found_symbols().filter_map(|symbol| match cx.item(symbol) {
            Item::Code(Code::Method(method)) => Some((symbol, method)),
            _ => None,
        })
    };
    let problem = |(symbol, method)| {
        obstacle(types, method).map(|why| (symbol, format!("it calls {}, and {why}", types.method_display(method))))
    };
    let problems: FxHashMap<SymbolId, String> = methods().filter_map(problem).collect();
    if problems.is_empty() || reached.is_open {
        return Vec::new();
    }
    let is_own = |assembly| assembly == cx.options.input || projects.contains(&assembly);
    let own = methods().filter(|&(_, method)| is_own(types.method_assembly(method)));
    own.filter_map(|(function, _)| {
        functions[function].as_ref()?.insts().find_map(|inst| {
            let mut found = None;
            inst.op.for_each_symbol(&mut |used| found = found.or(problems.get(&used)));
            Some(Use { function, at: inst.at.offset, problem: found?.clone() })
        })
    })
    .collect()
}

fn obstacle(types: &TypeSystem, method: MethodId) -> Option<&'static str> {
    let takes_bytes =
        || types.signature(method).is_ok_and(|signature| signature.params.iter().any(|&param| types.is_array(param)));
    match (types.corelib_name(types.method_owner(method))?.1, types.method_name(method)) {
        ("AssemblyBuilder", "DefineDynamicAssembly") | ("DynamicMethod", ".ctor") => Some(EMIT),
        (class, name) => loads_code(class, name, takes_bytes).then_some(LOADING),
    }
}

/// Whether a method of the core library loads an assembly from a file or from bytes.
pub fn loads_code(class: &str, method: &str, takes_bytes: impl FnOnce() -> bool) -> bool {
    match (class, method) {
        ("Assembly", "LoadFile" | "LoadFrom" | "UnsafeLoadFrom")
        | ("AssemblyLoadContext", "LoadFromAssemblyPath" | "LoadFromNativeImagePath" | "LoadFromStream")
        | ("Activator", "CreateInstanceFrom")
        | ("AppDomain", "ExecuteAssembly" | "CreateInstanceFrom" | "CreateInstanceFromAndUnwrap") => true,
        ("Assembly" | "AppDomain", "Load") => takes_bytes(),
        _ => false,
    }
}
