//! Methods: interning, look-up by name, flags, signatures and bodies.

use std::cell::OnceCell;

use cilc_metadata::{CallKind, MarshalInfo, MethodBody, MethodDef, MethodSig, Row, Token, flags};

use crate::intern::TypeList;
use crate::system::{cached, leak};
use crate::unloading::occupy;
use crate::{
    AssemblyId, Dispatch, Error, GenericContext, GenericOwner, MethodDefId, MethodId, Result, Signature, TypeDefId,
    TypeId, TypeKind, TypeSystem,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MethodKind {
    Defined(MethodDefId),
    /// One of the methods that the runtime gives every array type.
    Array(ArrayMethod),
    /// The number only tells it from the others: see [`crate::DynamicMethod`].
    Dynamic(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayMethod {
    Get,
    Set,
    Address,
    /// Takes a length per dimension, or a lower bound and a length. A vector of vectors may take a
    /// length for each level.
    Constructor {
        params: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct PInvokeImport {
    pub library: &'static str,
    pub entry_point: &'static str,
    /// The bits of [`flags::pinvoke`].
    pub flags: u16,
}

/// What metadata records about a parameter or return value besides its type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parameter {
    pub name: &'static str,
    /// The bits of [`flags::param`].
    pub flags: u16,
    pub marshal: Option<MarshalInfo>,
    /// The Param row, which carries its attributes.
    pub token: Option<Token>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct MethodKey {
    owner: TypeId,
    kind: MethodKind,
    args: &'static [TypeId],
}

pub(crate) struct MethodData {
    key: MethodKey,
    name: &'static str,
    flags: u16,
    impl_flags: u16,
    signature: OnceCell<Signature>,
    pub meets_constraints: OnceCell<()>,
}

/// What all instantiations of a method share. Rows and blobs are slow to decode, and the importer asks at every call.
pub(crate) struct MethodDefinition {
    row: MethodDef,
    arity: u16,
    param_count: u32,
    open: OnceCell<MethodId>,
    body: OnceCell<Box<Option<MethodBody>>>,
}

impl TypeSystem {
    fn method_def(&self, definition: MethodDefId) -> &'static MethodDefinition {
        self.assembly(definition.assembly).method_definitions.cell(definition.row).get_or_init(|| {
            let row = self.metadata(definition.assembly).method_def(definition.row);
            // A malformed signature is reported when it is resolved. Type parameters are numbered with 16 bits.
            let (arity, params) = MethodSig::decode_counts(row.signature).unwrap_or_default();
            let (arity, param_count) = (arity.try_into().unwrap_or(u16::MAX), params);
            Box::new(MethodDefinition { row, arity, param_count, open: OnceCell::new(), body: OnceCell::new() })
        })
    }

    pub(crate) fn method_data(&self, method: MethodId) -> &'static MethodData {
        self.methods.borrow()[method.index()]
    }

    pub fn method_row(&self, definition: MethodDefId) -> &'static MethodDef {
        &self.method_def(definition).row
    }

    fn intern_method(&self, key: MethodKey) -> MethodId {
        let known = self.method_ids.borrow().find(&key, |method| self.method_data(method).key);
        known.unwrap_or_else(|| {
            let (name, flags, impl_flags) = match key.kind {
                MethodKind::Defined(definition) => {
                    let row = self.method_row(definition);
                    (row.name, row.flags, row.impl_flags)
                }
                MethodKind::Array(method) => (method.name(), flags::method::PUBLIC, flags::method_impl::RUNTIME),
                // What is inlined is remembered, and would outlast the method.
                MethodKind::Dynamic(_) => {
                    ("DynamicMethod", flags::method::PUBLIC | flags::method::STATIC, flags::method_impl::NO_INLINING)
                }
            };
            let (signature, meets_constraints) = (OnceCell::new(), OnceCell::new());
            let data = leak(MethodData { key, name, flags, impl_flags, signature, meets_constraints });
            let vacant = self.vacancies.borrow_mut().methods.pop().map(MethodId::index);
            let method = MethodId(occupy(&mut self.methods.borrow_mut(), vacant, data));
            self.method_ids.borrow_mut().insert(&key, method);
            method
        })
    }

    /// `definition` as a member of `owner`, an instantiation of the type that declares it.
    pub fn method_with_args(&self, owner: TypeId, definition: MethodDefId, args: &[TypeId]) -> MethodId {
        self.intern_method(MethodKey { owner, kind: MethodKind::Defined(definition), args: self.type_list(args) })
    }

    /// Like [`Self::method_with_args`]; a generic method is instantiated over its own parameters.
    pub fn method_on(&self, owner: TypeId, definition: MethodDefId) -> MethodId {
        let arity = self.method_counts(definition).0;
        self.method_with_args(owner, definition, self.parameters(GenericOwner::Method(definition), arity))
    }

    /// `definition` as a member of its open declaring type.
    pub fn open_method(&self, definition: MethodDefId) -> Result<MethodId> {
        let open = || Ok(self.method_on(self.open_type(self.declaring_definition(definition)?)?, definition));
        cached(&self.method_def(definition).open, open).copied()
    }

    pub(crate) fn declaring_definition(&self, MethodDefId { assembly, row }: MethodDefId) -> Result<TypeDefId> {
        match self.metadata(assembly).method_owner(row) {
            Some(row) => Ok(TypeDefId { assembly, row }),
            None => Err(self.bad_image(assembly, format_args!("method {} belongs to no type", row.token()))),
        }
    }

    /// The generic arity and parameter count.
    pub(crate) fn method_counts(&self, definition: MethodDefId) -> (usize, usize) {
        let definition = self.method_def(definition);
        (definition.arity.into(), definition.param_count as usize)
    }

    pub fn array_method(&self, array: TypeId, method: ArrayMethod) -> MethodId {
        self.intern_method(MethodKey { owner: array, kind: MethodKind::Array(method), args: &[] })
    }

    /// An id that has yet to be given its [`crate::DynamicMethod`]. It may be given one after another.
    pub fn new_dynamic_method(&self, owner: TypeId) -> MethodId {
        let number = self.dynamic_method_count.replace(self.dynamic_method_count.get() + 1);
        self.intern_method(MethodKey { owner, kind: MethodKind::Dynamic(number), args: &[] })
    }

    /// The same method with other type arguments. Panics unless there are as many as it takes.
    pub fn instantiate_method(&self, method: MethodId, args: &[TypeId]) -> MethodId {
        let key = self.method_data(method).key;
        assert_eq!(key.args.len(), args.len(), "type arguments for {}", self.method_display(method));
        self.intern_method(MethodKey { args: self.type_list(args), ..key })
    }

    /// The methods that a type declares itself.
    pub fn methods(&self, ty: TypeId) -> impl Iterator<Item = MethodId> {
        self.definition(ty).into_iter().flat_map(move |TypeDefId { assembly, row }| {
            self.metadata(assembly).methods_of(row).map(move |row| self.method_on(ty, MethodDefId { assembly, row }))
        })
    }

    /// The methods that a type declares whose flags, of those in `mask`, are `wanted`.
    pub(crate) fn methods_flagged(&self, ty: TypeId, mask: u16, wanted: u16) -> impl Iterator<Item = MethodDefId> {
        self.definition(ty).into_iter().flat_map(move |TypeDefId { assembly, row }| {
            let metadata = self.metadata(assembly);
            let rows = metadata.methods_of(row).filter(move |&row| metadata.method_def(row).flags & mask == wanted);
            rows.map(move |row| MethodDefId { assembly, row })
        })
    }

    /// The overloads that a type declares itself under one name.
    pub fn methods_named<'a>(&'a self, ty: TypeId, name: &str) -> impl Iterator<Item = MethodId> + use<'a> {
        let rows = self.definition(ty).map_or(&[][..], |definition| self.method_rows_named(definition, name));
        let assembly = self.type_assembly(ty);
        rows.iter().map(move |&row| self.method_on(ty, MethodDefId { assembly, row }))
    }

    /// The first method with this name and parameter count, in the type or else in its base types.
    pub fn find_method(&self, ty: TypeId, name: &str, param_count: usize) -> Result<MethodId> {
        self.find_method_where(ty, name, |method| self.param_count(method) == param_count)
    }

    /// The method with this name and these parameter types, in the type or else in its base types.
    pub fn find_method_with_params(&self, ty: TypeId, name: &str, params: &[TypeId]) -> Result<MethodId> {
        self.find_method_where(ty, name, |method| {
            self.param_count(method) == params.len() && self.signature(method).is_ok_and(|found| found.params == params)
        })
    }

    pub fn find_method_where(&self, ty: TypeId, name: &str, accept: impl Fn(MethodId) -> bool) -> Result<MethodId> {
        let mut candidates = self.ancestors(ty).flat_map(|owner| self.methods_named(owner, name));
        let missing = || Error::MissingMethod { name: format!("{}.{name}", self.type_display(ty)) };
        candidates.find(|&method| accept(method)).ok_or_else(missing)
    }

    /// The static one too.
    pub fn constructors(&self, ty: TypeId) -> impl Iterator<Item = MethodId> {
        let special = flags::method::RUNTIME_SPECIAL_NAME;
        self.methods_flagged(ty, special, special).map(move |method| self.method_on(ty, method))
    }

    pub fn static_constructor(&self, ty: TypeId) -> Option<MethodId> {
        self.methods_named(ty, ".cctor").find(|&method| self.is_static(method))
    }

    /// The constructor without parameters, whatever its accessibility.
    pub fn default_constructor(&self, ty: TypeId) -> Option<MethodId> {
        self.methods_named(ty, ".ctor").find(|&method| self.param_count(method) == 0)
    }

    /// The type's override of `Object.Finalize`, its own or inherited.
    pub fn finalizer(&self, ty: TypeId) -> Option<MethodId> {
        let declared = self.methods_named(TypeId::OBJECT, "Finalize").next()?;
        match self.resolve_virtual(ty, declared) {
            Ok(Dispatch::Resolved(method)) if method != declared && !self.is_value_type(ty) => Some(method),
            _ => None,
        }
    }

    pub fn has_finalizer(&self, ty: TypeId) -> bool {
        self.finalizer(ty).is_some()
    }

    pub fn method_kind(&self, method: MethodId) -> MethodKind {
        self.method_data(method).key.kind
    }

    /// `None` for the methods of arrays, and for dynamic ones.
    pub fn method_definition(&self, method: MethodId) -> Option<MethodDefId> {
        if let MethodKind::Defined(definition) = self.method_kind(method) { Some(definition) } else { None }
    }

    /// The type that declares the method.
    pub fn method_owner(&self, method: MethodId) -> TypeId {
        self.method_data(method).key.owner
    }

    pub fn method_args(&self, method: MethodId) -> &'static [TypeId] {
        self.method_data(method).key.args
    }

    pub fn method_name(&self, method: MethodId) -> &'static str {
        self.method_data(method).name
    }

    pub fn method_assembly(&self, method: MethodId) -> AssemblyId {
        self.type_assembly(self.method_owner(method))
    }

    pub fn method_token(&self, method: MethodId) -> Option<Token> {
        self.method_definition(method).map(|definition| definition.row.token())
    }

    /// The bits of [`flags::method`].
    pub fn method_flags(&self, method: MethodId) -> u16 {
        self.method_data(method).flags
    }

    /// The bits of [`flags::method_impl`].
    pub fn method_impl_flags(&self, method: MethodId) -> u16 {
        self.method_data(method).impl_flags
    }

    pub fn is_static(&self, method: MethodId) -> bool {
        self.method_flags(method) & flags::method::STATIC != 0
    }

    pub fn is_virtual(&self, method: MethodId) -> bool {
        self.method_flags(method) & flags::method::VIRTUAL != 0
    }

    pub fn is_final(&self, method: MethodId) -> bool {
        self.method_flags(method) & flags::method::FINAL != 0
    }

    pub fn is_abstract_method(&self, method: MethodId) -> bool {
        self.method_flags(method) & flags::method::ABSTRACT != 0
    }

    pub fn is_public_method(&self, method: MethodId) -> bool {
        self.method_flags(method) & flags::method::ACCESS_MASK == flags::method::PUBLIC
    }

    /// Whether a type parameter occurs in the owner or in the type arguments.
    pub fn is_open_method(&self, method: MethodId) -> bool {
        self.is_open(self.method_owner(method)) || self.method_args(method).iter().any(|&arg| self.is_open(arg))
    }

    /// The deepest [`Self::nesting_depth`] of the owner and, one level down, the type arguments.
    pub fn method_nesting_depth(&self, method: MethodId) -> u32 {
        let args = self.method_args(method).iter().map(|&arg| self.nesting_depth(arg) + 1);
        args.fold(self.nesting_depth(self.method_owner(method)), u32::max)
    }

    /// The number of parameters, without `this` and without resolving their types.
    pub fn param_count(&self, method: MethodId) -> usize {
        match self.method_kind(method) {
            MethodKind::Defined(definition) => self.method_counts(definition).1,
            MethodKind::Array(kind) => self.array_signature(self.method_owner(method), kind).params.len(),
            MethodKind::Dynamic(_) => self.signature(method).map_or(0, |signature| signature.params.len()),
        }
    }

    /// The context in which the tokens in a method's body are resolved.
    pub fn context(&self, method: MethodId) -> GenericContext {
        let scope = matches!(self.method_kind(method), MethodKind::Dynamic(_)).then_some(method);
        GenericContext { method_args: self.method_args(method), scope, ..self.type_context(self.method_owner(method)) }
    }

    pub fn signature(&self, method: MethodId) -> Result<Signature> {
        let data = self.method_data(method);
        match data.key.kind {
            MethodKind::Defined(definition) => cached(&data.signature, || {
                self.resolve_method_sig(self.context(method), self.raw_signature(definition)?)
            })
            .copied(),
            MethodKind::Array(kind) => Ok(*data.signature.get_or_init(|| self.array_signature(data.key.owner, kind))),
            MethodKind::Dynamic(_) => {
                let gone = || Error::MissingMethod { name: data.name.to_owned() };
                self.dynamic_method(method).map(|dynamic| dynamic.signature).ok_or_else(gone)
            }
        }
    }

    /// The signature as metadata spells it, custom modifiers included.
    pub fn raw_signature(&self, definition: MethodDefId) -> Result<&'static MethodSig> {
        let cell = self.assembly(definition.assembly).method_signatures.cell(definition.row);
        let decode = || MethodSig::decode(self.method_row(definition).signature);
        cached(cell, || decode().map(Box::new).map_err(|error| self.bad_image(definition.assembly, error)))
            .map(Box::as_ref)
    }

    fn array_signature(&self, array: TypeId, method: ArrayMethod) -> Signature {
        let element = self.element_type(array).expect("array methods belong to arrays");
        let rank = if let TypeKind::Array(_, rank) = self.kind(array) { rank } else { 1 };
        let (indexes, value, return_type) = match method {
            ArrayMethod::Get => (rank, None, element),
            ArrayMethod::Set => (rank, Some(element), TypeId::VOID),
            ArrayMethod::Address => (rank, None, self.byref_to(element)),
            ArrayMethod::Constructor { params } => (params, None, TypeId::VOID),
        };
        let params = self.type_list(&(0..indexes).map(|_| TypeId::I32).chain(value).collect::<TypeList>());
        Signature { call_kind: CallKind::Managed, has_this: true, params, return_type, suppresses_gc_transition: false }
    }

    /// The type of `this`: the owner, by reference if it is a value type.
    pub fn this_type(&self, method: MethodId) -> TypeId {
        let owner = self.method_owner(method);
        if self.is_value_type(owner) { self.byref_to(owner) } else { owner }
    }

    /// `None` for a method without IL.
    pub fn body(&self, method: MethodId) -> Result<Option<MethodBody>> {
        let Some(definition @ MethodDefId { assembly, row }) = self.method_definition(method) else {
            return Ok(self.dynamic_method(method).and_then(|dynamic| dynamic.body.clone()));
        };
        let read =
            || self.image(assembly).method_body(row).map(Box::new).map_err(|error| self.bad_image(assembly, error));
        cached(&self.method_def(definition).body, read).map(|body| Option::clone(body))
    }

    pub fn pinvoke_import(&self, method: MethodId) -> Option<PInvokeImport> {
        let definition = self.method_definition(method)?;
        let metadata = self.metadata(definition.assembly);
        let import = metadata.import_of(definition.row)?;
        let entry_point = if import.import_name.is_empty() { self.method_name(method) } else { import.import_name };
        Some(PInvokeImport { library: metadata.module_ref(import.scope).name, entry_point, flags: import.flags })
    }

    /// The return value, then each parameter.
    pub fn parameter_rows(&self, method: MethodId) -> Result<Vec<Parameter>> {
        let Some(definition) = self.method_definition(method) else {
            return Ok(vec![Parameter::default(); self.param_count(method) + 1]);
        };
        let mut parameters = vec![Parameter::default(); self.raw_signature(definition)?.params.len() + 1];
        let metadata = self.metadata(definition.assembly);
        for row in metadata.params_of(definition.row) {
            let param = metadata.param(row);
            let marshal =
                metadata.marshal_of(row.token()).map_err(|error| self.bad_image(definition.assembly, error))?;
            if let Some(parameter) = parameters.get_mut(usize::from(param.sequence)) {
                *parameter = Parameter { name: param.name, flags: param.flags, marshal, token: Some(row.token()) };
            }
        }
        Ok(parameters)
    }
}

impl ArrayMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "Get",
            Self::Set => "Set",
            Self::Address => "Address",
            Self::Constructor { .. } => ".ctor",
        }
    }
}
