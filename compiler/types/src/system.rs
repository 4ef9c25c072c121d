//! The state behind every query. The queries themselves are in the other modules, by topic.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::Hash;
use std::rc::Rc;

use cilc_metadata::Primitive;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assembly::Assembly;
use crate::id_table::IdTable;
use crate::intern::TypeData;
use crate::method::MethodData;
use crate::unloading::Vacancies;
use crate::{
    AssemblyId, AssemblyLoader, Dispatch, DynamicMethod, FieldId, MethodId, Result, Signature, TypeDefId, TypeId,
    WellKnown,
};

pub(crate) const CORELIB_NAME: &str = "System.Private.CoreLib";

/// How deeply loading one thing may depend on loading another. Only cycles get this far.
const MAX_RECURSION: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The size in bytes of `System.Numerics.Vector<T>`.
    pub vector_size: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { vector_size: 16 }
    }
}

pub struct TypeSystem {
    pub(crate) loader: Box<dyn AssemblyLoader>,
    pub(crate) options: Options,
    pub(crate) assemblies: RefCell<Vec<&'static Assembly>>,
    /// By lower-case simple name. `None` records that the loader has no such assembly.
    pub(crate) assembly_names: RefCell<FxHashMap<String, Result<Option<AssemblyId>>>>,
    pub(crate) types: RefCell<Vec<&'static TypeData>>,
    pub(crate) type_ids: RefCell<IdTable<TypeId>>,
    pub(crate) type_lists: RefCell<FxHashSet<&'static [TypeId]>>,
    pub(crate) signatures: RefCell<FxHashSet<&'static Signature>>,
    /// Those of layouts.
    pub(crate) offset_lists: RefCell<FxHashSet<&'static [u32]>>,
    pub(crate) methods: RefCell<Vec<&'static MethodData>>,
    pub(crate) method_ids: RefCell<IdTable<MethodId>>,
    pub(crate) field_types: RefCell<FxHashMap<FieldId, TypeId>>,
    pub(crate) dispatches: RefCell<FxHashMap<(TypeId, MethodId), Dispatch>>,
    pub(crate) dynamic_methods: RefCell<FxHashMap<MethodId, Rc<DynamicMethod>>>,
    pub(crate) dynamic_method_count: Cell<u32>,
    pub(crate) vacancies: RefCell<Vacancies>,
    /// See [`Self::check_once`].
    pub(crate) is_checking: Cell<bool>,
    known: OnceCell<WellKnown>,
    recursion: Cell<u32>,
}

impl TypeSystem {
    /// Loads the core library, which becomes [`AssemblyId::CORELIB`].
    pub fn new(loader: Box<dyn AssemblyLoader>, options: Options) -> Result<Self> {
        let types = Self {
            loader,
            options,
            assemblies: RefCell::default(),
            assembly_names: RefCell::default(),
            types: RefCell::default(),
            type_ids: IdTable::new().into(),
            type_lists: RefCell::default(),
            methods: RefCell::default(),
            method_ids: IdTable::new().into(),
            field_types: RefCell::default(),
            dispatches: RefCell::default(),
            dynamic_methods: RefCell::default(),
            signatures: RefCell::default(),
            offset_lists: RefCell::default(),
            dynamic_method_count: Cell::new(0),
            vacancies: RefCell::default(),
            is_checking: Cell::new(false),
            known: OnceCell::new(),
            recursion: Cell::new(0),
        };
        let corelib = types.load_assembly(CORELIB_NAME)?;
        let mut definitions: Vec<TypeDefId> = Vec::new();
        for primitive in Primitive::ALL {
            let definition = types.find_top_level(corelib, "System", primitive.type_name())?;
            types.intern_primitive(primitive, definition);
            definitions.push(definition);
        }
        for definition in definitions {
            types.load_definition(definition)?;
        }
        let known = WellKnown::find(&types)?;
        types.known.get_or_init(|| known);
        Ok(types)
    }

    pub fn options(&self) -> Options {
        self.options
    }

    pub fn known(&self) -> &WellKnown {
        self.known.get().expect("`new` finds the well-known types")
    }

    /// Runs a step that may recurse through metadata; `None` if that has gone too deep.
    pub(crate) fn guarded<T>(&self, step: impl FnOnce() -> T) -> Option<T> {
        let depth = self.recursion.get();
        if depth >= MAX_RECURSION {
            return None;
        }
        self.recursion.set(depth + 1);
        scopeguard::defer!(self.recursion.set(depth));
        Some(step())
    }
}

pub(crate) fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// The one lasting copy of a list.
pub(crate) fn intern_list<T: Copy + Eq + Hash>(lists: &RefCell<FxHashSet<&'static [T]>>, list: &[T]) -> &'static [T] {
    if list.is_empty() {
        return &[];
    }
    let mut lists = lists.borrow_mut();
    lists.get(list).copied().unwrap_or_else(|| {
        let list = &*Box::leak(Box::from(list));
        lists.insert(list);
        list
    })
}

/// Fills `cell` on first use. Failures are not kept, and `compute` may re-enter.
pub(crate) fn cached<T>(cell: &OnceCell<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = compute()?;
    Ok(cell.get_or_init(|| value))
}
