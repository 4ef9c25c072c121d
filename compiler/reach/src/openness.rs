//! What a build says about reflection.

use cilc_data::root_list::Line;
use cilc_metadata::{AssemblyIdentity, Image};
use cilc_types::AssemblyId;

use crate::Step;

/// Whether the program may carry metadata and a run-time compiler.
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

/// All but `openness` and the projects matters only to an open program.
#[derive(Clone, Copy, Default)]
pub struct Reflection<'a> {
    pub openness: Openness,
    /// The application's own assemblies, which were built from its source.
    pub projects: &'a [AssemblyId],
    /// Those of them that get as much effort as the input. The others count as libraries there.
    pub favored_projects: &'a [AssemblyId],
    /// The libraries that are compiled whole, as those are.
    pub whole_assemblies: &'a [AssemblyId],
    /// The names of assemblies to carry even if nothing refers to them.
    pub carried_assemblies: &'a [String],
    /// The names of all the framework's assemblies, in lower case.
    pub framework: &'a [String],
    /// Gives the names of those that only forward types to others.
    pub facades: Option<&'a dyn Fn() -> Vec<String>>,
    /// Those of them to carry for code that is loaded at run time. With none, a program that can load code has all.
    pub framework_parts: &'a [String],
    /// Gives the application's assemblies that have no code, and so cannot be carried.
    pub reference_assemblies: Option<&'a dyn Fn() -> Vec<AssemblyIdentity>>,
    /// The program's settings name code to load before it starts.
    pub has_startup_hooks: bool,
    /// Its code may read a `deps.json` or the assemblies that the host lists, which only an open program can carry.
    pub reads_manifests: bool,
    pub satellites: Option<FindSatellites<'a>>,
    pub roots: &'a [Line],
    /// Leaves only the framework's code to the run-time compiler, whose frames have no source lines.
    pub has_source_lines: bool,
    /// Leaves every method that is not the framework's to the run-time compiler, in order to test it.
    pub defers_app: bool,
}

impl Reflection<'_> {
    /// Why the program is open whatever its code reaches, in words that can follow "because".
    pub fn cause_to_open(&self) -> Option<&'static str> {
        match self.openness {
            Openness::Open => Some("--open was given"),
            Openness::AsNeeded if self.has_startup_hooks => Some("its settings name startup hooks"),
            Openness::AsNeeded if self.reads_manifests => Some("its code may ask the host for its files"),
            Openness::AsNeeded | Openness::Closed => None,
        }
    }
}

/// What there is to say about a program that is open.
pub struct Opened {
    /// From a root to the first use of reflection that was found. Empty if there is an `other_cause`.
    pub cause: Vec<Step>,
    /// See [`Reflection::cause_to_open`].
    pub other_cause: Option<&'static str>,
    /// The positions in [`Reflection::roots`] of those that name nothing in this program.
    pub stale_roots: Vec<usize>,
}
