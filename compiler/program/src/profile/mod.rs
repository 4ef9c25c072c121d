//! Has a whole program count what it does, or applies counts to it.

mod apply;
mod record;

use cilc_import::Context;
use cilc_ir::SymbolId;
use cilc_items::{Code, Item};
use cilc_profile::{FunctionName, Profile};
use cilc_reach::Reached;
use cilc_types::{AssemblyId, MethodDefId};

pub use self::apply::{Staleness, apply};
pub use self::record::Instrumentation;

#[derive(Clone, Copy)]
pub enum Profiling<'a> {
    Off,
    Generate,
    Use(&'a Profile),
}

/// A function as a profile knows it.
struct Subject {
    symbol: SymbolId,
    code: Code,
    name: FunctionName,
}

/// Those that are left to the run-time compiler are among them.
fn subjects(cx: &Context, reached: &Reached) -> Vec<Subject> {
    let subject = |&(symbol, ref name): &(SymbolId, String)| {
        let Item::Code(code) = cx.item(symbol) else { return None };
        Some(Subject { symbol, name: FunctionName::new(reached.keys.of(cx, &code), name), code })
    };
    reached.symbols.iter().filter_map(subject).collect()
}

/// Changes with the name or the control flow of any of the application's methods, but not with their order.
fn fingerprint(cx: &Context, reached: &Reached, projects: &[AssemblyId]) -> u64 {
    let methods =
        |&assembly: &AssemblyId| cx.types.metadata(assembly).rows().map(move |row| MethodDefId { assembly, row });
    let all =
        projects.iter().chain([&cx.options.input]).flat_map(methods).filter_map(|it| cx.types.open_method(it).ok());
    all.map(|method| reached.keys.of(cx, &Code::Method(method)).0).fold(0, u64::wrapping_add)
}
