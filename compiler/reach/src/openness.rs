//! What a build says about reflection, and which assemblies an open program carries.

use cilc_data::root_list::Line;
use cilc_metadata::{AssemblyRefRow, Image};
use cilc_types::{AssemblyId, LoadedAssembly, TypeSystem};

use crate::{Result, Step};

/// Type names in serialised data and in settings often have these for their assemblies: `System.String, mscorlib`.
const COMMON_FACADES: [&str; 5] = ["mscorlib", "netstandard", "System", "System.Core", "System.Runtime"];

/// Whether the program may carry metadata and an interpreter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Openness {
    /// Open only if it can reach reflection that needs them.
    #[default]
    AsNeeded,
    Closed,
    Open,
}

/// Gives the satellites of the assembly with a name.
pub type FindSatellites<'a> = &'a dyn Fn(&str) -> Vec<Image>;

/// All but `openness` and `projects` matters only to an open program.
#[derive(Clone, Copy, Default)]
pub struct Reflection<'a> {
    pub openness: Openness,
    /// The application's own assemblies, which were built from its source.
    pub projects: &'a [AssemblyId],
    /// The libraries that are compiled whole, as the input and the projects are.
    pub whole_assemblies: &'a [AssemblyId],
    /// The names of assemblies to carry even if nothing refers to them.
    pub carried_assemblies: &'a [String],
    pub satellites: Option<FindSatellites<'a>>,
    pub roots: &'a [Line],
    /// Leaves every method that is not the framework's to the interpreter, in order to test it.
    pub interprets_app: bool,
}

/// What there is to say about a program that is open.
pub struct Opened {
    /// From a root to the first use of reflection that was found. Empty if the program was asked to be open.
    pub cause: Vec<Step>,
    /// The positions in [`Reflection::roots`] of those that name nothing in this program.
    pub stale_roots: Vec<usize>,
}

/// Loads every assembly that interpreted code could come to. Facades forward to most of the framework, so they are
/// followed only for the types that some assembly names.
pub fn load_carried_assemblies(types: &TypeSystem, support: AssemblyId, reflection: &Reflection) -> Result<()> {
    for name in reflection.carried_assemblies.iter().map(String::as_str).chain(COMMON_FACADES) {
        types.load_assembly(name).ok();
    }
    for position in 0.. {
        let Some(assembly) = types.loaded_assemblies().nth(position) else { break };
        // The runtime's C# names LINQ only in code that LINQ's own calls lead to.
        if assembly != support {
            types.load_references(assembly);
        }
        if !types.is_framework(assembly) {
            for row in types.metadata(assembly).rows::<AssemblyRefRow>() {
                types.referenced_assembly(assembly, row).ok();
            }
        }
    }
    for assembly in types.loaded_assemblies().filter(|&assembly| !types.is_framework(assembly)) {
        for image in reflection.satellites.map(|find| find(types.assembly_name(assembly))).unwrap_or_default() {
            types.add_assembly(LoadedAssembly { image, is_framework: false })?;
        }
    }
    Ok(())
}
