//! Translates CIL to IR, one instantiation at a time.
//!
//! Constants, type tests and feature switches are folded on the way, and branches that cannot be taken are never read,
//! so what a function mentions is what it can really reach. The layers, from the bottom:
//!
//! - `repr` and `convention` say how values of a type lie in memory and pass between functions.
//! - `emit` holds the semantics of each operation on typed values, and knows nothing of instructions.
//! - `il` walks a method body: the evaluation stack, variables, branches and exception handlers.
//! - `intrinsics` and `stubs` build the code that has no CIL, and `marshal` the conversions round native calls.

mod context;
mod convention;
mod emit;
mod error;
mod frozen;
mod il;
mod intrinsics;
mod marshal;
mod nesting;
mod repr;
mod stubs;
mod trace_name;
mod views;

pub use context::{Context, Imported, Options, World};
pub use error::{Failure, Problem};
pub use frozen::{Frozen, FrozenObject, Preinitializer, Settled};
pub use nesting::{MAX_NESTED_INSTANTIATIONS, Nesting};
pub use trace_name::FrameUse;
pub use views::{Overlaps, View};
