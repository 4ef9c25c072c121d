//! All that differs between a closed program, an open one, and the code that an open one makes as it runs.
//!
//! Each of the three has a module, with its [`Environment`](cilc_import::Environment) for the importer and its
//! [`Lowering`] of the high operations. [`Layout`] decides what is in the dispatch tables that lowered code reads.

mod closed;
mod coloring;
mod late;
mod layout;
mod open;
mod outline;
mod run_time;
mod tables;

use cilc_ir::{Builder, Function, Op, Operand, Program, SymbolId, TypeSearch, World};
use rayon::prelude::*;

pub use self::closed::Closed;
pub use self::late::dispatch_signature;
pub use self::layout::{Layout, Searchers};
pub use self::open::Open;
pub use self::run_time::{RunTime, for_run_time};

/// Each method builds the code of one high operation, and gives its result.
trait Lowering {
    /// See [`Op::Dispatch`].
    fn dispatch(&self, builder: &mut Builder, object: Operand, selector: SymbolId, runs_often: bool) -> Operand;

    /// See [`Op::IsInstance`].
    fn is_instance(&self, builder: &mut Builder, object: Operand, tested: SymbolId, search: TypeSearch) -> Operand;
}

/// `layout` must be the one that the program's method tables were written with.
pub fn lower(mut program: Program, layout: &Layout) -> Program {
    let world = std::mem::take(&mut program.hierarchy).world;
    outline::run(&mut program, layout, world);
    let lowering: &(dyn Lowering + Sync) = match world {
        World::Closed | World::Unknown => &closed::Tables(layout),
        World::Open => &open::Tables(layout),
    };
    Vec::from_iter(program.functions_mut()).into_par_iter().for_each(|(_, function)| {
        lower_function(function, lowering, function.hot || !function.library && function.has_loop());
    });
    cilc_ir::debug_verify(&program, "lowering");
    program
}

fn lower_function(function: &mut Function, lowering: &dyn Lowering, runs_often: bool) {
    function.annotations.clear();
    if !function.insts().any(|inst| matches!(inst.op, Op::Dispatch { .. } | Op::IsInstance { .. })) {
        return;
    }
    function.expand(|builder, _, inst| {
        let result = match inst.op {
            Op::Dispatch { object, selector, .. } => lowering.dispatch(builder, object, selector, runs_often),
            Op::IsInstance { object, tested, search } => lowering.is_instance(builder, object, tested, search),
            _ => return None,
        };
        Some([result][..].into())
    });
}
