//! The type system of a running program. It starts when first needed, and one thread uses it at a time.

mod linking;
mod memory;

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use cilc_data::directory::Directory;
use cilc_data::root_list::Root;
use cilc_framework::{Bindings, ProgramKind};
use cilc_import::{Context, Options};
use cilc_ir::{Function, SymbolId};
use cilc_items::{Code, Item};
use cilc_lower::RunTime;
use cilc_types::{AssemblyId, TypeSystem};

use self::linking::Links;
pub use self::linking::Resolved;
pub use self::memory::keep_alive;
use crate::program;
use crate::recorder::Recorder;

pub struct Vm {
    pub types: &'static TypeSystem,
    pub cx: Context<'static>,
    /// See [`cilc_abi::open::OpenProgramRecord::callee_pops`].
    pub callee_pops: bool,
    directory: RefCell<Directory<'static>>,
    links: RefCell<Links>,
    recorder: Option<Recorder>,
}

struct Shared(Option<Vm>);

// SAFETY: nothing in a `Vm` belongs to a thread, and the bounds of `with` let none of its cells or counted pointers
// outlive the lock.
unsafe impl Send for Shared {}

static VM: Mutex<Shared> = Mutex::new(Shared(None));

/// `work` must not call managed code, allocate an object or throw. It may keep ids, and borrowed metadata.
pub fn with<T: Send>(work: impl FnOnce(&Vm) -> T + Send) -> T {
    work(VM.lock().unwrap_or_else(PoisonError::into_inner).0.get_or_insert_with(Vm::start))
}

impl Vm {
    fn start() -> Vm {
        const LOADED_BEFORE: &str = "the compiler loaded the same assemblies";
        let record = program::open_record();
        let options = cilc_types::Options { vector_size: record.vector_size };
        let types = &*Box::leak(Box::new(TypeSystem::new(Box::new(program::Loader), options).expect(LOADED_BEFORE)));
        let names: Vec<&str> = program::assemblies().map(|assembly| assembly.name()).collect();
        let [input, support] = [record.input, record.support]
            .map(|position| types.load_assembly(names[position as usize]).expect(LOADED_BEFORE));
        let bindings = Bindings::new(types, support, &program::properties(), ProgramKind::Open).expect(LOADED_BEFORE);
        let options = Options { input, support, features: program::features(), keep_variables: false };
        Vm {
            types,
            cx: Context::new(types, Box::leak(Box::new(bindings)), options, Box::new(RunTime::default())),
            callee_pops: record.callee_pops != 0,
            directory: RefCell::new(Directory::new(types, program::directory(), names)),
            links: RefCell::default(),
            recorder: Recorder::from_environment(),
        }
    }

    /// `culture` is empty but for a satellite.
    pub fn load_assembly(&self, name: &str, culture: &str) -> Option<AssemblyId> {
        if culture.is_empty() {
            return self.types.load_assembly(name).ok();
        }
        let satellite = program::find_assembly(name, culture)?;
        let is_it = |&assembly: &AssemblyId| {
            let identity = self.types.assembly_identity(assembly);
            (identity.name, identity.culture) == (satellite.name(), satellite.satellite_culture())
        };
        self.types.loaded_assemblies().find(is_it).or_else(|| self.types.add_assembly(satellite.open()).ok())
    }

    /// Every embedded assembly but the satellites.
    pub fn assemblies(&self) -> impl Iterator<Item = AssemblyId> {
        let plain = program::assemblies().filter(|assembly| assembly.satellite_culture().is_empty());
        plain.filter_map(|assembly| self.load_assembly(assembly.name(), ""))
    }

    /// What an entry of the interpreter runs.
    pub fn function(&self, symbol: SymbolId) -> Function {
        let Item::Code(code) = self.cx.item(symbol) else { unreachable!("only code has entries") };
        if let Code::Method(method) = code {
            self.record(Root::Method(method));
        }
        match self.cx.import(&code) {
            Ok(imported) => cilc_lower::for_run_time(&self.cx, imported.function),
            Err(failure) => panic!("the runtime's C# cannot even report this: {failure}"),
        }
    }

    /// Notes something that the next build should compile.
    pub fn record(&self, root: Root) {
        self.recorder.iter().for_each(|recorder| recorder.add(self.types, root));
    }
}
