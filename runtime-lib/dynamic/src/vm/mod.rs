//! The type system of a running program. It starts when first needed, and one thread uses it at a time.

mod arenas;
mod binding;
mod linking;
mod memory;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use cilc_data::directory::Directory;
use cilc_data::root_list::Root;
use cilc_framework::{Bindings, ProgramKind};
use cilc_import::{Context, Options};
use cilc_items::{DataItem, Item};
use cilc_lower::RunTime;
use cilc_types::{AssemblyId, Error, TypeSystem};

pub use self::arenas::ArenaId;
use self::arenas::Arenas;
use self::binding::{Loader, MISSING, Unbound};
use self::linking::Links;
pub use self::memory::keep_alive;
use crate::code::{self, Compiler, Statics};
use crate::emit::DynamicMethods;
use crate::late_tables::LateTables;
use crate::program;
use crate::recorder::Recorder;

pub struct Vm {
    pub types: &'static TypeSystem,
    pub cx: Context<'static>,
    pub compiler: Compiler,
    pub dynamic_methods: RefCell<DynamicMethods>,
    pub arenas: RefCell<Arenas>,
    pub late_tables: RefCell<LateTables>,
    /// The program was built with `--profile-generate`.
    pub is_training: bool,
    directory: RefCell<Directory<'static>>,
    links: RefCell<Links>,
    recorder: Option<Recorder>,
}

struct Shared(Option<Rc<Vm>>);

// SAFETY: nothing in a `Vm` belongs to a thread, and the bounds of `with` let none of its cells or counted pointers
// outlive the lock.
unsafe impl Send for Shared {}

static VM: Mutex<Shared> = Mutex::new(Shared(None));

/// `work` must not call managed code, allocate an object or throw. It may keep ids, and borrowed metadata. It is cut
/// short and run again whenever it needs an assembly that has yet to be loaded.
pub fn with<T: Send>(work: impl FnMut(&Vm) -> T + Send) -> T {
    try_with(work).unwrap_or_else(|error| panic!("{error}"))
}

/// The same for work that a damaged assembly may make panic, or [give up](give_up).
pub fn try_with<T: Send>(mut work: impl FnMut(&Vm) -> T + Send) -> Result<T, Error> {
    let mut missing = Vec::new();
    loop {
        let outcome = locked(|vm| {
            let outer = MISSING.replace(std::mem::take(&mut missing));
            let outcome = catch_unwind(AssertUnwindSafe(|| work(vm)));
            missing = MISSING.replace(outer);
            outcome
        });
        let unbound = match outcome.map_err(|payload| payload.downcast::<Unbound>()) {
            Ok(result) => return Ok(result),
            Err(Ok(unbound)) => *unbound,
            Err(Err(payload)) => {
                let damage =
                    |_| Error::BadImage { assembly: "?".into(), reason: "its metadata or its CIL is not valid".into() };
                return Err(payload.downcast().map_or_else(damage, |error| *error));
            }
        };
        let requester = locked(|vm| vm.record_of(unbound.requester));
        let found = binding::ask_context(requester, unbound.reference);
        locked(|vm| match vm.assembly_at(found) {
            Some(target) => {
                vm.types.bind_reference(unbound.requester, unbound.reference, target);
                vm.keep_references(unbound.requester);
            }
            None => missing.push(unbound),
        });
    }
}

/// Ends the work that is running under the lock.
pub fn give_up(error: Error) -> ! {
    resume_unwind(Box::new(error))
}

/// For work under the lock that can be done without, and is no reason to load an assembly.
pub fn speculate<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()?
}

fn locked<T>(work: impl FnOnce(&Vm) -> T) -> T {
    work(VM.lock().unwrap_or_else(PoisonError::into_inner).0.get_or_insert_with(Vm::start))
}

impl Vm {
    fn start() -> Rc<Vm> {
        const LOADED_BEFORE: &str = "the compiler loaded the same assemblies";
        let record = program::open_record();
        let options = cilc_types::Options { vector_size: record.vector_size };
        let types = &*Box::leak(Box::new(TypeSystem::new(Box::new(Loader), options).expect(LOADED_BEFORE)));
        let names: Vec<&str> = program::assemblies().map(|assembly| assembly.name()).collect();
        let [input, support] = [record.input, record.support]
            .map(|position| types.load_assembly(names[position as usize]).expect(LOADED_BEFORE));
        let bindings = Bindings::new(types, support, &program::properties(), ProgramKind::Open).expect(LOADED_BEFORE);
        let options = Options { input, support, features: program::features(), keep_variables: false };
        let (compiler, environment) = (Compiler::new(), Box::new(RunTime::default()));
        let mut cx = Context::new(types, Box::leak(Box::new(bindings)), options, environment);
        Rc::new_cyclic(|vm| {
            cx.preinitializer = Some(Box::new(Statics { vm: vm.clone(), are_wanted: compiler.wants_statics.clone() }));
            Vm {
                types,
                cx,
                compiler,
                dynamic_methods: RefCell::default(),
                arenas: RefCell::default(),
                late_tables: RefCell::default(),
                is_training: code::cilc_profile_is_started(),
                directory: RefCell::new(Directory::new(types, program::directory(), program::addresses().len(), names)),
                links: RefCell::default(),
                recorder: Recorder::from_environment(),
            }
        })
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

    /// The embedded assemblies that count as loaded, without the satellites.
    pub fn assemblies(&self) -> impl Iterator<Item = AssemblyId> {
        let is_in_use = |name| {
            self.types.loaded_assemblies().any(|it| self.types.assembly_name(it) == name && !self.types.is_unlisted(it))
        };
        let plain = program::assemblies().filter(|assembly| assembly.satellite_culture().is_empty());
        let loaded = plain.filter(move |assembly| !assembly.is_spare() || is_in_use(assembly.name()));
        loaded.filter_map(|assembly| self.load_assembly(assembly.name(), ""))
    }

    /// The address of an assembly's `AssemblyRecord`, by which C# knows it.
    pub fn record_of(&self, assembly: AssemblyId) -> usize {
        self.address(DataItem::Assembly(assembly))
    }

    pub fn assembly_at(&self, record: usize) -> Option<AssemblyId> {
        if let Item::Data(DataItem::Assembly(assembly)) = self.item_at(record)? { Some(assembly) } else { None }
    }

    /// Notes something that the next build should compile, if that can know of it.
    pub fn record(&self, root: Root) {
        if self.recorder.is_none() && !self.is_training {
            return;
        }
        let (owner, arguments) = match root {
            Root::Type(ty) => (ty, &[][..]),
            Root::Method(method) => (self.types.method_owner(method), self.types.method_args(method)),
        };
        let is_known = !arguments.iter().chain([&owner]).any(|&ty| self.types.mentions_unlisted(ty));
        let Some(line) = root.line(self.types).filter(|_| is_known) else { return };
        if self.is_training {
            code::add_to_profile(format!("root {line}"));
        }
        self.recorder.iter().for_each(|recorder| recorder.add_line(line.clone()));
    }
}
