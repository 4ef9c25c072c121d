//! Tells library code from the application's own. That steers how much effort it gets, never what it does.

use cilc_import::Context;
use cilc_items::Item;
use cilc_types::AssemblyId;

/// Stubs that belong to no type count as library code.
pub fn is_library(cx: &Context, projects: &[AssemblyId], item: &Item) -> bool {
    let assembly = item.owner(cx.types).map(|owner| cx.types.type_assembly(owner));
    assembly.is_none_or(|assembly| assembly != cx.options.input && !projects.contains(&assembly))
}
