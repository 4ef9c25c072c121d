//! Tells library code from the application's own. That steers how much effort it gets, never what it does.

use cilc_import::Context;
use cilc_items::{Code, Item};
use cilc_metadata::Table;
use cilc_types::{AssemblyId, TypeId};

/// A referenced assembly with more methods than this is taken for a library: much of it is reached, and little is hot.
const MAX_APPLICATION_METHODS: u32 = 2500;
/// The parts of .NET that come as packages.
const PACKAGE_PREFIXES: [&str; 2] = ["System.", "Microsoft."];

/// Stubs that belong to no type count as library code. A package's generic code does not, if it is instantiated over
/// the input's types.
pub fn is_library(cx: &Context, item: &Item) -> bool {
    let Some(owner) = item.owner(cx.types) else { return true };
    let assembly = cx.types.type_assembly(owner);
    let method_args = match *item {
        Item::Code(Code::Method(method)) => cx.types.method_args(method),
        _ => &[],
    };
    let serves_input = || [owner].iter().chain(method_args).any(|&ty| mentions_input(cx, ty));
    cx.is_platform(assembly) || is_library_package(cx, assembly) && !serves_input()
}

fn is_library_package(cx: &Context, assembly: AssemblyId) -> bool {
    cx.types.metadata(assembly).row_count(Table::MethodDef) > MAX_APPLICATION_METHODS
        || PACKAGE_PREFIXES.iter().any(|prefix| cx.types.assembly_name(assembly).starts_with(prefix))
}

fn mentions_input(cx: &Context, ty: TypeId) -> bool {
    cx.types.type_assembly(ty) == cx.options.input || cx.types.type_args(ty).iter().any(|&arg| mentions_input(cx, arg))
}
