//! What is known about a type definition, and loading one: finding its base type and interfaces.

use std::cell::{Cell, OnceCell, RefCell};

use cilc_metadata::{MethodDefRow, Primitive, Row, Table, Token, TypeSig, flags};
use rustc_hash::FxHashMap;

use crate::dispatch::InterfaceOverride;
use crate::name_index::MethodNames;
use crate::vtable::VTable;
use crate::{AssemblyId, Error, GenericContext, MethodDefId, Result, TypeDefId, TypeId, TypeSystem, Variance};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Category {
    Class,
    Delegate,
    Interface,
    Struct,
    Enum(Primitive),
}

pub(crate) struct Definition {
    pub id: TypeDefId,
    pub namespace: &'static str,
    pub name: &'static str,
    pub flags: u32,
    pub category: Category,
    /// One entry per type parameter.
    pub variance: Box<[Variance]>,
    /// The type instantiated over its own parameters.
    pub open: OnceCell<TypeId>,
    pub is_byref_like: OnceCell<bool>,
    pub inherits_soundly: OnceCell<()>,
    pub vtable: OnceCell<VTable>,
    pub interface_overrides: OnceCell<Vec<InterfaceOverride>>,
    /// The method that this class itself offers for a method of one of its open interfaces.
    pub interface_methods: RefCell<FxHashMap<(TypeId, MethodDefId), Option<MethodDefId>>>,
    methods_by_name: OnceCell<MethodNames>,
    supertypes: OnceCell<Result<Supertypes>>,
    is_loading: Cell<bool>,
    is_acyclic: Cell<bool>,
}

/// The base type and the directly declared interfaces, in terms of the definition's parameters.
pub(crate) struct Supertypes {
    pub base: Option<TypeId>,
    pub interfaces: Vec<TypeId>,
}

impl Definition {
    /// `None` only for a type that failed to load after a type that it depends on had mentioned it.
    pub fn supertypes(&self) -> Option<&Supertypes> {
        self.supertypes.get()?.as_ref().ok()
    }
}

impl TypeSystem {
    pub(crate) fn def(&self, id: TypeDefId) -> &'static Definition {
        self.assembly(id.assembly).definitions.cell(id.row).get_or_init(|| Box::new(self.read_definition(id)))
    }

    fn read_definition(&self, id: TypeDefId) -> Definition {
        let metadata = self.metadata(id.assembly);
        let row = metadata.type_def(id.row);
        let is_enum_itself = id.assembly == AssemblyId::CORELIB && (row.namespace, row.name) == ("System", "Enum");
        let category = match row.extends.and_then(|base| metadata.type_name(base)) {
            _ if row.flags & flags::type_def::INTERFACE != 0 => Category::Interface,
            Some(("System", "ValueType")) if !is_enum_itself => Category::Struct,
            Some(("System", "Enum")) => self.read_underlying_type(id).map_or(Category::Struct, Category::Enum),
            Some(("System", "MulticastDelegate")) => Category::Delegate,
            _ => Category::Class,
        };
        Definition {
            id,
            namespace: row.namespace,
            name: row.name,
            flags: row.flags,
            category,
            variance: metadata.generic_params_of(id.row.token()).map(|param| Variance::of(param.flags)).collect(),
            open: OnceCell::new(),
            is_byref_like: OnceCell::new(),
            inherits_soundly: OnceCell::new(),
            vtable: OnceCell::new(),
            interface_overrides: OnceCell::new(),
            interface_methods: RefCell::default(),
            methods_by_name: OnceCell::new(),
            supertypes: OnceCell::new(),
            is_loading: Cell::new(false),
            is_acyclic: Cell::new(false),
        }
    }

    fn read_underlying_type(&self, id: TypeDefId) -> Option<Primitive> {
        let metadata = self.metadata(id.assembly);
        let mut fields = metadata.fields_of(id.row).map(|row| metadata.field(row));
        let value = fields.find(|field| field.flags & flags::field::STATIC == 0)?;
        match *TypeSig::decode_field(value.signature).ok()?.unmodified() {
            TypeSig::Primitive(primitive) => primitive.scalar_size().map(|_| primitive),
            // An enum that is declared over another has that one's underlying type.
            TypeSig::Named(token) => {
                let inner = self.resolve_definition(id.assembly, token).ok()?;
                let metadata = self.metadata(inner.assembly);
                let is_enum = metadata.type_name(metadata.type_def(inner.row).extends?)? == ("System", "Enum");
                self.guarded(|| is_enum.then(|| self.read_underlying_type(inner))?)?
            }
            _ => None,
        }
    }

    /// The methods that a definition declares under one name, in declaration order.
    pub(crate) fn method_rows_named(&self, id: TypeDefId, name: &str) -> &'static [MethodDefRow] {
        let metadata = self.metadata(id.assembly);
        self.def(id).methods_by_name.get_or_init(|| MethodNames::new(metadata, id.row)).find(metadata, name)
    }

    pub fn type_load_error(&self, id: TypeDefId, reason: &'static str) -> Error {
        let assembly = self.assembly_full_name(id.assembly);
        Error::TypeLoad { name: self.definition_full_name(id), assembly, reason: Some(reason) }
    }

    /// Resolves the supertypes. A type may appear in their type arguments while this is under way.
    pub(crate) fn load_definition(&self, id: TypeDefId) -> Result<()> {
        let definition = self.def(id);
        if definition.supertypes.get().is_none() {
            if self.assembly(id.assembly).unfinished.borrow().contains(&id.row) {
                let (name, assembly) = (self.definition_full_name(id), self.assembly_full_name(id.assembly));
                return Err(Error::TypeLoad { name, assembly, reason: None });
            }
            if definition.is_loading.replace(true) {
                return Ok(());
            }
            scopeguard::defer!(definition.is_loading.set(false));
            let supertypes = self.guarded(|| self.resolve_supertypes(id));
            let too_deep = || Err(self.type_load_error(id, "its base types nest too deeply"));
            definition.supertypes.get_or_init(|| supertypes.unwrap_or_else(too_deep));
        }
        match definition.supertypes.get() {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    fn resolve_supertypes(&self, id: TypeDefId) -> Result<Supertypes> {
        self.check_acyclic(id)?;
        self.check_kind_of_base(id)?;
        if self.expands_without_end(id) {
            return Err(self.type_load_error(id, "the type arguments of its base types grow without end"));
        }
        let metadata = self.metadata(id.assembly);
        let open = self.open_type_unloaded(id);
        let context = self.type_context(open);
        let base = metadata.type_def(id.row).extends.map(|base| self.resolve_type_lazily(context, base)).transpose()?;
        let interfaces = metadata.interfaces_of(id.row).map(|token| self.resolve_interface(id, context, token));
        let interfaces: Vec<_> = interfaces.collect::<Result<_>>()?;
        if !self.is_framework(id.assembly) {
            self.check_declared_layout(open, id, base)?;
        }
        Ok(Supertypes { base, interfaces })
    }

    fn resolve_interface(&self, id: TypeDefId, context: GenericContext, token: Token) -> Result<TypeId> {
        let refusal = || Err(self.type_load_error(id, "it attempts to implement a class as an interface"));
        match self.def(self.supertype_definition(id, token)?).category {
            Category::Interface => self.resolve_type_lazily(context, token),
            // `dotnet` refuses a struct at once, but first finds any fault in the signature of a class.
            Category::Class | Category::Delegate => self.resolve_type_lazily(context, token).and_then(|_| refusal()),
            _ => refusal(),
        }
    }

    fn check_kind_of_base(&self, id: TypeDefId) -> Result<()> {
        let Some(base) = self.metadata(id.assembly).type_def(id.row).extends else { return Ok(()) };
        let base_flags = self.def(self.supertype_definition(id, base)?).flags;
        if base_flags & flags::type_def::INTERFACE != 0 {
            return Err(self.type_load_error(id, "the parent type is an interface"));
        }
        if base_flags & flags::type_def::SEALED != 0 {
            return Err(self.type_load_error(id, "the parent type is sealed"));
        }
        Ok(())
    }

    /// Checks that no definition is among its own supertypes, type arguments aside.
    fn check_acyclic(&self, id: TypeDefId) -> Result<()> {
        let definition = self.def(id);
        if definition.is_acyclic.get() {
            return Ok(());
        }
        let metadata = self.metadata(id.assembly);
        for token in metadata.type_def(id.row).extends.into_iter().chain(metadata.interfaces_of(id.row)) {
            let supertype = self.supertype_definition(id, token)?;
            let checked = self.guarded(|| self.check_acyclic(supertype));
            checked.ok_or_else(|| self.type_load_error(id, "it inherits from itself"))??;
        }
        definition.is_acyclic.set(true);
        Ok(())
    }

    fn supertype_definition(&self, id: TypeDefId, token: Token) -> Result<TypeDefId> {
        if token.table() != Some(Table::TypeSpec) {
            return self.resolve_definition(id.assembly, token);
        }
        match *self.type_spec(id.assembly, token)?.unmodified() {
            TypeSig::Instance(head, _) | TypeSig::Named(head) => self.resolve_definition(id.assembly, head),
            TypeSig::Primitive(Primitive::Object) => self.find_top_level(AssemblyId::CORELIB, "System", "Object"),
            _ => Err(self.type_load_error(id, "it inherits from something that is not a class or interface")),
        }
    }

    /// The context in which a definition's own tokens mean what they do for `ty`.
    pub fn type_context(&self, ty: TypeId) -> GenericContext {
        GenericContext { type_args: self.type_args(ty), ..GenericContext::of(self.type_assembly(ty)) }
    }
}
