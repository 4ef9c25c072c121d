//! The structure of types, and the constructors that intern them.

use std::cell::OnceCell;

use cilc_metadata::{CallKind, Primitive};
use smallvec::SmallVec;

use crate::definition::Definition;
use crate::layout::InstanceLayout;
use crate::system::{intern_list, leak};
use crate::unloading::occupy;
use crate::{AssemblyId, Layout, MethodDefId, Result, TypeDefId, TypeId, TypeSystem};

pub(crate) type TypeList = SmallVec<[TypeId; 8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    /// Includes `void`, `string`, `object` and `TypedReference`, which are never `Named`.
    Primitive(Primitive),
    /// Any other class, interface, struct or enum, with its type arguments.
    Named(TypeDefId, &'static [TypeId]),
    /// A one-dimensional, zero-based array.
    Vector(TypeId),
    /// Any other array, with its rank.
    Array(TypeId, u32),
    Pointer(TypeId),
    ByRef(TypeId),
    FunctionPointer(&'static Signature),
    /// A type parameter, by position. These occur only in open types.
    Parameter(GenericOwner, u32),
    /// Any reference type, in a method's [canonical form](TypeSystem::canonical_form). No object has it.
    Canonical(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GenericOwner {
    Type(TypeDefId),
    Method(MethodDefId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub call_kind: CallKind,
    pub has_this: bool,
    /// Without `this`.
    pub params: &'static [TypeId],
    pub return_type: TypeId,
    /// Whether an unmanaged `calli` carries the modifier `CallConvSuppressGCTransition`.
    pub suppresses_gc_transition: bool,
}

pub(crate) struct TypeData {
    pub kind: TypeKind,
    pub definition: Option<&'static Definition>,
    pub depth: u32,
    pub is_open: bool,
    pub is_canonical: bool,
    pub is_collectible: bool,
    pub base: OnceCell<Option<TypeId>>,
    pub interfaces: OnceCell<&'static [TypeId]>,
    pub instance_layout: OnceCell<Box<InstanceLayout>>,
    pub object_layout: OnceCell<Box<Layout>>,
    pub is_loadable: OnceCell<()>,
    pub meets_constraints: OnceCell<()>,
    pub identity_hash: OnceCell<u64>,
}

impl TypeKind {
    /// That of the definition which this names or is a parameter of.
    pub(crate) fn assembly(self) -> Option<AssemblyId> {
        match self {
            Self::Named(definition, _) | Self::Parameter(GenericOwner::Type(definition), _) => {
                Some(definition.assembly)
            }
            Self::Parameter(GenericOwner::Method(definition), _) => Some(definition.assembly),
            _ => None,
        }
    }

    /// The types that this one is built from.
    pub fn components(self) -> impl Iterator<Item = TypeId> {
        let (list, single): (&[TypeId], _) = match self {
            Self::Primitive(_) | Self::Parameter(..) | Self::Canonical(_) => (&[], None),
            Self::Named(_, args) => (args, None),
            Self::Vector(inner) | Self::Array(inner, _) | Self::Pointer(inner) | Self::ByRef(inner) => {
                (&[], Some(inner))
            }
            Self::FunctionPointer(signature) => (signature.params, Some(signature.return_type)),
        };
        list.iter().copied().chain(single)
    }
}

impl TypeSystem {
    pub(crate) fn data(&self, ty: TypeId) -> &'static TypeData {
        self.types.borrow()[ty.index()]
    }

    pub fn kind(&self, ty: TypeId) -> TypeKind {
        self.data(ty).kind
    }

    pub fn vector_of(&self, element: TypeId) -> TypeId {
        self.intern(TypeKind::Vector(element))
    }

    pub fn array_of(&self, element: TypeId, rank: u32) -> TypeId {
        self.intern(TypeKind::Array(element, rank))
    }

    pub fn pointer_to(&self, target: TypeId) -> TypeId {
        self.intern(TypeKind::Pointer(target))
    }

    pub fn byref_to(&self, target: TypeId) -> TypeId {
        self.intern(TypeKind::ByRef(target))
    }

    /// As in CoreCLR, the type tells managed from unmanaged but no finer conventions.
    pub fn function_pointer(&self, signature: Signature) -> TypeId {
        let call_kind = if signature.call_kind.is_unmanaged() { CallKind::Unmanaged } else { signature.call_kind };
        let signature = Signature { call_kind, suppresses_gc_transition: false, ..signature };
        let known = self.signatures.borrow().get(&signature).copied();
        let signature = known.unwrap_or_else(|| leak(signature));
        self.signatures.borrow_mut().insert(signature);
        self.intern(TypeKind::FunctionPointer(signature))
    }

    /// The type that a definition declares; if generic, instantiated over its own parameters.
    pub fn open_type(&self, definition: TypeDefId) -> Result<TypeId> {
        self.load_definition(definition)?;
        Ok(self.open_type_unloaded(definition))
    }

    pub fn named_type(&self, definition: TypeDefId, args: &[TypeId]) -> Result<TypeId> {
        let open = self.open_type(definition)?;
        if args.len() != self.type_args(open).len() {
            return Err(self.type_load_error(definition, "it is given the wrong number of type arguments"));
        }
        Ok(self.instantiate(open, args))
    }

    /// `generic`'s definition with other type arguments. Panics unless there are as many as it takes.
    pub fn instantiate(&self, generic: TypeId, args: &[TypeId]) -> TypeId {
        assert_eq!(self.type_args(generic).len(), args.len(), "type arguments for {}", self.type_display(generic));
        match self.kind(generic) {
            TypeKind::Named(definition, _) => self.intern(TypeKind::Named(definition, self.type_list(args))),
            _ => generic,
        }
    }

    /// Replaces the parameters of types and of methods by position.
    pub fn substitute(&self, ty: TypeId, type_args: &[TypeId], method_args: &[TypeId]) -> TypeId {
        let data = self.data(ty);
        if !data.is_open {
            return ty;
        }
        match data.kind {
            TypeKind::Parameter(GenericOwner::Type(_), index) => *type_args.get(index as usize).unwrap_or(&ty),
            TypeKind::Parameter(GenericOwner::Method(_), index) => *method_args.get(index as usize).unwrap_or(&ty),
            _ => self.with_components(ty, &|part| self.substitute(part, type_args, method_args)),
        }
    }

    /// A type of the same form, built from what `one` makes of each of its components.
    pub(crate) fn with_components(&self, ty: TypeId, one: &dyn Fn(TypeId) -> TypeId) -> TypeId {
        let all = |list: &[TypeId]| self.type_list(&list.iter().copied().map(one).collect::<TypeList>());
        match self.kind(ty) {
            TypeKind::Primitive(_) | TypeKind::Parameter(..) | TypeKind::Canonical(_) => ty,
            TypeKind::Named(definition, args) => self.intern(TypeKind::Named(definition, all(args))),
            TypeKind::Vector(element) => self.vector_of(one(element)),
            TypeKind::Array(element, rank) => self.array_of(one(element), rank),
            TypeKind::Pointer(target) => self.pointer_to(one(target)),
            TypeKind::ByRef(target) => self.byref_to(one(target)),
            TypeKind::FunctionPointer(signature) => {
                let (params, return_type) = (all(signature.params), one(signature.return_type));
                self.function_pointer(Signature { params, return_type, ..*signature })
            }
        }
    }

    /// A lasting copy of a list of types.
    pub fn type_list(&self, list: &[TypeId]) -> &'static [TypeId] {
        intern_list(&self.type_lists, list)
    }

    pub(crate) fn open_type_unloaded(&self, id: TypeDefId) -> TypeId {
        let definition = self.def(id);
        *definition.open.get_or_init(|| {
            self.intern(TypeKind::Named(id, self.parameters(GenericOwner::Type(id), definition.variance.len())))
        })
    }

    pub(crate) fn parameters(&self, owner: GenericOwner, count: usize) -> &'static [TypeId] {
        let parameters = (0..count as u32).map(|index| self.intern(TypeKind::Parameter(owner, index)));
        self.type_list(&parameters.collect::<TypeList>())
    }

    pub(crate) fn intern_primitive(&self, primitive: Primitive, id: TypeDefId) {
        let definition = self.def(id);
        let ty = *definition.open.get_or_init(|| self.add_type(TypeKind::Primitive(primitive), Some(definition)));
        assert_eq!(ty, TypeId::primitive(primitive));
    }

    pub(crate) fn intern(&self, kind: TypeKind) -> TypeId {
        if let Some(ty) = self.type_ids.borrow().find(&kind, |ty| self.kind(ty)) {
            return ty;
        }
        let definition = match kind {
            TypeKind::Named(id, _) => Some(self.def(id)),
            TypeKind::Canonical(_) => self.data(self.known().canon).definition,
            _ => None,
        };
        self.add_type(kind, definition)
    }

    fn add_type(&self, kind: TypeKind, definition: Option<&'static Definition>) -> TypeId {
        let data = leak(TypeData {
            kind,
            definition,
            depth: kind.components().map(|part| self.data(part).depth + 1).max().unwrap_or(0),
            is_open: matches!(kind, TypeKind::Parameter(..)) || kind.components().any(|part| self.data(part).is_open),
            is_canonical: matches!(kind, TypeKind::Canonical(_)) || kind.components().any(|it| self.is_canonical(it)),
            is_collectible: self.mentions_collectible(kind),
            base: OnceCell::new(),
            interfaces: OnceCell::new(),
            instance_layout: OnceCell::new(),
            object_layout: OnceCell::new(),
            is_loadable: OnceCell::new(),
            meets_constraints: OnceCell::new(),
            identity_hash: OnceCell::new(),
        });
        let vacant = self.vacancies.borrow_mut().types.pop().map(TypeId::index);
        let ty = TypeId(occupy(&mut self.types.borrow_mut(), vacant, data));
        self.type_ids.borrow_mut().insert(&kind, ty);
        ty
    }
}
