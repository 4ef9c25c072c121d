//! Translates CIL to IR, one instantiation at a time.
//!
//! Constants, type tests and feature switches are folded on the way, and branches that cannot be taken are never read,
//! so what a function mentions is what it can really reach. The layers, from the bottom:
//!
//! - `repr` and `convention` say how values of a type lie in memory and pass between functions.
//! - `emit` holds the semantics of each operation on typed values, and knows nothing of instructions. Its state is the
//!   `context`.
//! - `native` and `marshal` make calls to and from C.
//! - `intrinsics` expands calls in place.
//! - `il` walks a `decoded` body: the evaluation stack, variables, branches and exception handlers.
//! - `stubs` builds the code that has no CIL, and `importer` is the way in.
//!
//! What depends on where the code will run is asked of an [`Environment`].

mod chains;
mod constant_results;
mod context;
mod convention;
mod decoded;
mod emit;
mod environment;
mod error;
mod frozen;
mod il;
mod importer;
mod intrinsics;
mod marshal;
mod native;
mod provenance;
mod repr;
mod stubs;
mod trace_name;
mod views;

pub use chains::Chains;
pub use context::{Context, Imported, Options};
pub use emit::{Emitter, Fact, Value};
pub use environment::Environment;
pub use error::{Failure, Problem};
pub use frozen::{Frozen, FrozenObject, Preinitializer, Settled};
pub use intrinsics::known_type;
pub use trace_name::FrameUse;
pub use views::{Overlaps, View};
