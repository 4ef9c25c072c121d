//! The typed intermediate representation, with its printer, parser and verifier.
//!
//! The IR knows scalars, memory and symbols, and nothing of CIL. It is in SSA form, with block parameters where paths
//! merge. The importer makes none of those: it keeps whatever changes in a stack [`Slot`], for the optimiser to promote.
//! Structs are never values: they are memory, or several scalars. No operation has undefined behaviour unless its
//! documentation says what it requires.
//!
//! IR is *high* while it has [`Op::Dispatch`], [`Op::IsInstance`] or [`Annotation`]s, whose meaning comes from the
//! program's [`Hierarchy`]. Lowering replaces them.

mod annotation;
mod builder;
mod builtin;
mod control_flow;
pub mod debug;
mod dominators;
mod edit;
mod endings;
pub mod evex;
mod fingerprint;
pub mod fold;
mod frequency;
mod function;
mod graph;
mod heat;
mod hierarchy;
pub mod inspection;
mod liveness;
mod op;
mod position;
mod program;
mod renaming;
mod simplify;
mod text;
mod value;
mod vector;
mod verify;
mod x86;

pub use annotation::*;
pub use builder::*;
pub use builtin::Builtin;
pub use control_flow::*;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use dominators::Dominators;
pub use edit::*;
pub use evex::Evex;
pub use fingerprint::{Fingerprint, NameHash, Spelled};
pub use frequency::Frequencies;
pub use function::*;
pub use graph::reverse_postorder;
pub use heat::*;
pub use hierarchy::*;
pub use op::*;
pub use position::*;
pub use program::*;
pub use text::{ParseError, parse};
pub use value::*;
pub use vector::{Lane, MachineOp, VectorOp};
pub use verify::{VerifyError, debug_verify, verify, verify_direct_calls, verify_program};
pub use x86::X86;
