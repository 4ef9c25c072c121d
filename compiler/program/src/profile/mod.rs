//! Profile-guided optimisation.
//!
//! Counting and applying both work on functions as they are imported, before any optimisation, so that they see
//! the same control flow at every optimisation level. `shape` says what is counted in a function, `instrument` adds the
//! counters, the runtime writes them out, `format` reads that back and `guide` applies it. A profile only ever sets
//! weights and names likely targets: whatever it says, the program means the same.

mod format;
mod guide;
mod instrument;
mod shape;

use cilc_ir::SymbolId;
use cilc_reach::{Functions, Reached};

pub use self::format::{Damage, Profile};
pub use self::guide::{Staleness, apply};
pub use self::instrument::Instrumentation;
use self::shape::Shape;

#[derive(Clone, Copy)]
pub enum Profiling<'a> {
    Off,
    Generate,
    Use(&'a Profile),
}

/// A function as a profile knows it.
struct Subject {
    symbol: SymbolId,
    name: String,
    shape: Shape,
}

fn subjects(reached: &Reached, functions: &Functions) -> Vec<Subject> {
    let subject = |&(symbol, ref name): &(SymbolId, String)| {
        let shape = Shape::of(functions[symbol].as_deref()?);
        // A name must fit on a line. Its hash keeps it unique.
        Some(Subject { symbol, name: name.replace(char::is_control, "?"), shape })
    };
    reached.symbols.iter().filter_map(subject).collect()
}

/// Changes with any function's name or shape, but not with their order.
fn fingerprint(subjects: &[Subject]) -> u64 {
    let hash = |subject: &Subject| xxhash_rust::xxh64::xxh64(subject.name.as_bytes(), subject.shape.hash);
    subjects.iter().map(hash).fold(0, u64::wrapping_add)
}
