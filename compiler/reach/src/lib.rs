//! Finds what a program can reach, by a rapid type analysis, and notes why.
//!
//! `search` starts from the runtime's entry points, and imports each function as it is found, unless `imports` has it from
//! the last build. Whenever the importer meets a type with a static constructor, `preinit` tries to run that at once.
//! `explain` words the reasons.
//!
//! The result is the same in whatever order the search goes, but for the reasons, of which the first found is kept.

mod assembly_location;
mod carried;
mod endings;
mod explain;
mod imports;
mod linkage;
mod nesting;
mod openness;
mod preinit;
mod reached;
mod search;
mod unavailable;

use cilc_profile::Profile;
use cilc_types::MethodId;

pub use crate::carried::{Carried, load_carried_assemblies};
pub use crate::explain::{Reasons, Step, Warning, WarningKind};
pub use crate::imports::{Imports, Shelf};
pub use crate::linkage::direct_target;
pub use crate::openness::{FindSatellites, Opened, Openness, Reflection};
pub use crate::preinit::{Constructors, Overwritten, mark_collectable};
pub use crate::reached::{Demands, Functions, Node, Reached, Receiver};
pub use crate::search::{listed_interfaces, run};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub roots: Roots<'a>,
    pub imports: &'a Imports<'a>,
    /// The program carries metadata and a run-time compiler.
    pub is_open: bool,
    /// The P/Invokes that the linker binds, each as `LIBRARY` or `LIBRARY!FUNCTION`.
    pub direct_imports: &'a [String],
    pub reflection: Reflection<'a>,
    /// These two say which library code an open program is likely to run.
    pub framework_profile: &'a Profile,
    pub own_profile: Option<&'a Profile>,
    /// Takes the newest node of the worklist first, instead of the oldest. Only tests ask for this.
    pub is_depth_first: bool,
}

/// Where the search starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Roots<'a> {
    EntryPoint,
    /// The `UnmanagedCallersOnly` methods of a library, each with the name that its host calls it by.
    Exports(&'a [(MethodId, &'static str)]),
    /// Unknown code may call these, with objects of any class. The result is for listings, and cannot be linked.
    Methods(&'a [MethodId]),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the assembly has no entry point")]
    NoEntryPoint,
    #[error(transparent)]
    Load(#[from] cilc_types::Error),
    #[error("a generic method has more than {limit} instantiations, such as {0}", limit = nesting::MAX_NESTED_INSTANTIATIONS)]
    Exploded(String),
    /// The runtime's C# does not fit the framework.
    #[error("{0}")]
    Support(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<cilc_import::Problem> for Error {
    fn from(problem: cilc_import::Problem) -> Error {
        Error::Support(problem.to_string())
    }
}
