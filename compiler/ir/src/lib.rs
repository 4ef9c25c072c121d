//! The typed intermediate representation, with its printer, parser and verifier.
//!
//! The IR is low-level: it knows scalars, memory and symbols, and nothing of CIL or of .NET types. Each value is
//! defined once and there are no phi nodes; whatever changes lives in a stack [`Slot`]. Structs are never values: they
//! are memory, or several scalars. No operation has undefined behaviour unless its documentation says what it requires.

mod builder;
mod builtin;
pub mod debug;
mod dominators;
pub mod fold;
mod function;
mod graph;
pub mod inspection;
mod op;
mod program;
mod simplify;
mod text;
mod value;
mod vector;
mod verify;
mod x86;

pub use builder::*;
pub use builtin::Builtin;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use dominators::Dominators;
pub use function::*;
pub use graph::reverse_postorder;
pub use op::*;
pub use program::*;
pub use text::{ParseError, parse};
pub use value::*;
pub use vector::{Lane, MachineOp, VectorOp};
pub use verify::{VerifyError, debug_verify, verify, verify_program};
pub use x86::X86;
