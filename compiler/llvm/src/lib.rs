//! Compiles a [`cilc_ir::Program`] in low IR to x86-64 objects with LLVM.
//!
//! | Step | Module |
//! |---|---|
//! | Split the program into [`Unit`]s | `plan` |
//! | Split a unit into the parts that a later build can reuse | `parts` |
//! | Translate a unit to an LLVM module | `lower` |
//! | Optimise it, with LLVM's passes and ours, then add what the collector needs | `pipeline`, `passes` |
//! | Generate code | `compile` |
//! | Join the parts, with the symbols' names and the table behind stack traces | `joining`, `trace` |
//! | In the place of the last four, for code that would not repay LLVM's time: the emitter | `emitted` |
//! | For a listing, do the same and report where the code came from | `inspect` |
//!
//! What LLVM [makes](Unit::compile) of a unit depends only on what its [key](Unit::key) covers, so it can be cached, and
//! built on any thread. The optimiser has done all the inlining, so no unit needs the code of another.

#![deny(unsafe_code)]

mod compile;
mod culprits;
mod emitted;
mod inspect;
mod joining;
mod key;
mod leb128;
mod lower;
mod names;
mod numbering;
mod object_file;
mod options;
mod parts;
mod passes;
mod pipeline;
mod plan;
#[allow(unsafe_code)]
mod raw;
#[allow(unsafe_code)]
mod raw_debug;
mod trace;

pub use compile::{Format, emit};
pub use culprits::method_names;
pub use names::object_name;
pub use options::{Cpu, OptLevel, Options};
pub use parts::{Parts, Reuse};
pub use plan::{StandaloneUnit, Unit, plan};

/// That of the LLVM library which is loaded.
pub fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

/// A failure of the backend. Valid IR causes none.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot compile {function}: {problem}")]
    Function { function: String, problem: Box<Error> },
    #[error("{0}")]
    InvalidIr(String),
    #[error("LLVM: {0}")]
    Llvm(String),
    #[error("LLVM: {0}")]
    Builder(#[from] inkwell::builder::BuilderError),
    #[error("cannot read the object that LLVM wrote: {0}")]
    Object(#[from] object::Error),
    #[error("a compiled part is damaged: {0}")]
    Part(#[from] postcard::Error),
    #[error("cannot write unwind information: {0}")]
    Unwind(#[from] gimli::write::Error),
    #[error("cannot read the debug information that LLVM wrote: {0}")]
    Dwarf(#[from] gimli::Error),
}

impl From<inkwell::support::LLVMString> for Error {
    fn from(message: inkwell::support::LLVMString) -> Error {
        Error::Llvm(message.to_string())
    }
}

type Result<T = (), E = Error> = std::result::Result<T, E>;
