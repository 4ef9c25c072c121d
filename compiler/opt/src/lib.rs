//! Optimises a whole program while its IR still has .NET's meaning. `docs/optimiser.md` explains each [`Pass`].
//!
//! Each pass makes new bodies from those of the pass before, in parallel. What it makes of one function depends on the
//! program alone, and not on the order of the symbols or of the threads.

mod bottom_up;
mod budget;
mod call_graph;
mod classes;
mod dictionaries;
mod early;
mod escape;
mod facts;
mod findings;
mod fold;
mod guards;
mod holds;
mod hotness;
mod identical;
mod incremental;
mod inline;
mod memo;
mod scalars;
mod schedule;
mod sources;
mod threading;
mod tiers;

use cilc_ir::inspection::Remark;
use cilc_ir::{Function, Program, SecondaryMap, SymbolId};
use strum::{Display, EnumString, VariantArray};

pub use self::dictionaries::share_generics;
pub use self::findings::Question;
pub use self::identical::merge_identical;
pub use self::incremental::{Host, Incremental};
pub use self::memo::{Entry, Journal, Step};
pub use self::schedule::optimize;
pub use self::threading::thread_jumps;

/// In the order that they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Pass {
    /// Takes structs apart, and turns variables into values.
    Ssa,
    /// Infers, over the whole program, which classes each reference can have.
    Classes,
    /// Folds constants, resolves the calls whose class is known, and replaces local objects by their fields.
    Fold,
    /// Inlines bottom-up, folding again after each round.
    Inline,
    /// Tests for the likely targets of the indirect calls that are left, and inlines those.
    Guard,
    /// Moves to the frame the objects that callees only borrow.
    Escape,
}

impl Pass {
    pub const ALL: &[Pass] = Pass::VARIANTS;
    pub const LAST: Pass = Pass::Escape;
}

pub struct Options<'a> {
    pub for_size: bool,
    pub last_pass: Pass,
    /// Functions that lowering may add calls to.
    pub helpers: &'a [SymbolId],
    /// Keeps the code of functions that are inlined everywhere, and makes remarks. The code is the same either way.
    pub explains: bool,
    /// The result is the same without one. Only for a run of all the passes that does not explain.
    pub journal: Option<&'a dyn Journal>,
}

pub struct Optimized {
    pub program: Program,
    /// What was decided in each function, if that was asked for.
    pub remarks: SecondaryMap<SymbolId, Vec<Remark>>,
}

/// The functions of a program, apart from the rest of it.
type Functions = SecondaryMap<SymbolId, Option<Box<Function>>>;

/// Checks only in a build of cilc with debug assertions, which is what the tests use.
fn verify(program: &Program, id: SymbolId, function: &Function, pass: Pass) {
    if cfg!(debug_assertions)
        && let Err(error) = cilc_ir::verify(function)
    {
        let name = |id: SymbolId| program.symbols[id].name.clone();
        panic!("after {pass}, {} is invalid: {error}\n{}", name(id), function.display(&name));
    }
}
