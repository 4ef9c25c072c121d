//! The flags that say how much reflection a program gets, and the files that they name.

use std::path::{Path, PathBuf};

use cilc_data::root_list::{self, Line};
use cilc_metadata::{AssemblyIdentity, Table};
use cilc_program::{FindSatellites, Opened, Openness, Reflection};
use cilc_types::{AssemblyId, TypeSystem};
use clap::Args;

use crate::diagnostics::{Code, Error, Result, warn};
use crate::input::{Declared, read_text};

const RECORD_AGAIN: &str = "delete it, and run the program with CILC_TRACE_INTERPRETED=FILE to record it again";

#[derive(Args)]
pub struct ReflectionArguments {
    /// Carry no metadata or run-time compiler, even if the program can reach reflection; that then throws
    #[arg(long, conflicts_with_all = ["open", "interpret_app"])]
    closed: bool,

    /// Carry metadata and the run-time compiler, even if the program cannot reach reflection
    #[arg(long)]
    open: bool,

    /// Compile what a run with CILC_TRACE_INTERPRETED=FILE had to compile for itself; repeatable
    #[arg(long = "roots", value_name = "FILE")]
    root_lists: Vec<PathBuf>,

    /// In a program that uses reflection, compile all of this assembly; repeatable
    #[arg(long = "root-assembly", value_name = "NAME")]
    pub root_assemblies: Vec<String>,

    /// Carry this assembly of the framework for code that is loaded at run time, and not all of them; repeatable
    #[arg(long = "carry", value_name = "NAME")]
    framework_parts: Vec<String>,

    /// Leave every method that is not the framework's to the run-time compiler, to test that
    #[arg(long, hide = true)]
    interpret_app: bool,
}

/// Compiling this many methods with all of LLVM takes minutes, and a program runs little of so much code.
const MAX_FAVORED_METHODS: u32 = 20_000;

/// As many projects as have few enough methods together.
fn smallest(types: &TypeSystem, projects: &[AssemblyId]) -> Vec<AssemblyId> {
    let methods = |project| types.metadata(project).row_count(Table::MethodDef);
    let (mut projects, mut total) = (projects.to_vec(), 0);
    projects.sort_by_key(|&project| (methods(project), types.assembly_name(project)));
    projects.retain(|&project| {
        total += methods(project);
        total <= MAX_FAVORED_METHODS
    });
    projects
}

/// What the flags and the application's files come to.
pub struct ReflectionInputs<'a> {
    arguments: &'a ReflectionArguments,
    pub projects: Vec<AssemblyId>,
    small_projects: Vec<AssemblyId>,
    whole_assemblies: Vec<AssemblyId>,
    pub carried_assemblies: Vec<String>,
    framework_parts: Vec<String>,
    roots: Vec<Line>,
    /// The file of each of the roots.
    root_files: Vec<&'a Path>,
}

impl<'a> ReflectionInputs<'a> {
    pub fn read(
        arguments: &'a ReflectionArguments,
        declared: Declared,
        types: &TypeSystem,
        framework: &[String],
    ) -> Result<Self> {
        let mut framework_parts = Vec::new();
        for name in &arguments.framework_parts {
            let part = name.strip_suffix(".dll").unwrap_or(name).to_lowercase();
            if !framework.contains(&part) {
                return Err(Error::new(
                    Code::MissingReference,
                    format!("the framework has no assembly '{name}' to carry"),
                )
                .help(
                    "give a simple name, such as System.Text.Json; name the file of any other library with -r PATH",
                ));
            }
            framework_parts.push(part);
        }
        let mut whole_assemblies = Vec::new();
        for name in &arguments.root_assemblies {
            whole_assemblies.push(types.load_assembly(name.strip_suffix(".dll").unwrap_or(name)).map_err(|_| {
                Error::new(Code::MissingReference, format!("cannot find the root assembly '{name}'"))
                    .help("give its simple name, and put it beside the input or name its file with -r PATH")
            })?);
        }
        let (mut roots, mut root_files) = (Vec::new(), Vec::new());
        for path in &arguments.root_lists {
            let text = read_text(path).map_err(|cause| Error::unreadable(path, cause))?;
            roots.extend(root_list::parse(&text).map_err(|damage| {
                Error::about(Code::BadRootList, path, format!("is not a root list: {damage}")).help(RECORD_AGAIN)
            })?);
            root_files.resize(roots.len(), path.as_path());
        }
        let projects = Vec::from_iter(declared.projects.iter().filter_map(|name| types.load_assembly(name).ok()));
        let small_projects = smallest(types, &projects);
        let carried_assemblies = declared.assemblies;
        Ok(Self {
            arguments,
            projects,
            small_projects,
            whole_assemblies,
            carried_assemblies,
            framework_parts,
            roots,
            root_files,
        })
    }

    pub fn request<'r>(
        &'r self,
        satellites: FindSatellites<'r>,
        framework: &'r [String],
        facades: &'r dyn Fn() -> Vec<String>,
        reference_assemblies: &'r dyn Fn() -> Vec<AssemblyIdentity>,
        properties: &[(String, String)],
        has_source_lines: bool,
    ) -> Reflection<'r> {
        let ReflectionArguments { closed, open, interpret_app, .. } = *self.arguments;
        let openness = match (closed, open || interpret_app) {
            (true, _) => Openness::Closed,
            (_, true) => Openness::Open,
            _ => Openness::AsNeeded,
        };
        Reflection {
            openness,
            projects: &self.projects,
            // What the run-time compiler compiles has no source lines.
            favored_projects: if has_source_lines { &self.projects } else { &self.small_projects },
            whole_assemblies: &self.whole_assemblies,
            carried_assemblies: &self.carried_assemblies,
            framework,
            facades: Some(facades),
            reference_assemblies: Some(reference_assemblies),
            framework_parts: &self.framework_parts,
            has_startup_hooks: properties.iter().any(|(name, _)| name == "STARTUP_HOOKS"),
            reads_manifests: crate::manifests::are_carried(properties),
            satellites: Some(satellites),
            roots: &self.roots,
            has_source_lines,
            defers_app: interpret_app,
        }
    }

    pub fn warn_of_stale_roots(&self, opened: &Opened) {
        for stale in opened.stale_roots.chunk_by(|&a, &b| self.root_files[a] == self.root_files[b]) {
            let (count, first) = (stale.len(), self.roots[stale[0]].number);
            let predicate =
                format!("names what the program does not have, in {count} of its lines from line {first} on");
            warn(Code::StaleRoots, self.root_files[stale[0]], &predicate, RECORD_AGAIN);
        }
    }
}
