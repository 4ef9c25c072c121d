//! Finds the assemblies that references stand for.
//!
//! What the program does not carry is for its load contexts to find, which are managed code. That must not run under the
//! VM's lock. So the query that needs an assembly is unwound, and starts again once the context has answered.

use std::cell::RefCell;
use std::panic::resume_unwind;

use cilc_metadata::{AssemblyRefRow, Row};
use cilc_types::{AssemblyId, AssemblyLoader, LoadedAssembly};

use crate::program;

/// What a query is unwound with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Unbound {
    pub requester: AssemblyId,
    pub reference: AssemblyRefRow,
}

thread_local! {
    /// The references that were sought in vain for the query that this thread is running.
    pub static MISSING: RefCell<Vec<Unbound>> = const { RefCell::new(Vec::new()) };
}

pub struct Loader;

impl AssemblyLoader for Loader {
    fn load(&self, name: &str) -> Result<Option<LoadedAssembly>, String> {
        Ok(program::find_assembly(name, "").map(program::Embedded::open))
    }

    fn excuse(&self, name: &str) -> Option<String> {
        let excuse = || {
            format!("It is part of the framework, but this program does not carry it. Build it with --carry {name}.")
        };
        program::is_left_out(name).then(excuse)
    }

    fn miss(&self, requester: AssemblyId, reference: AssemblyRefRow) {
        let unbound = Unbound { requester, reference };
        if !MISSING.with_borrow(|missing| missing.contains(&unbound)) {
            resume_unwind(Box::new(unbound));
        }
    }
}

/// Asks the requester's context. Both assemblies are given by their records, and zero means that there is none.
pub fn ask_context(requester: usize, reference: AssemblyRefRow) -> usize {
    unsafe extern "C" {
        fn cilc_bind_reference(requester: usize, index: u32) -> usize;
    }
    // SAFETY: the lock is not held, and no frame down to the caller in managed code has anything that must be dropped.
    unsafe { cilc_bind_reference(requester, reference.index() as u32) }
}
