//! Questions about a type that need only its definition and its place in the hierarchy.

use cilc_metadata::{Primitive, Row, Token, flags};

use crate::definition::Category;
use crate::{AssemblyId, GenericOwner, TypeDefId, TypeId, TypeKind, TypeSystem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variance {
    Invariant,
    Covariant,
    Contravariant,
}

impl Variance {
    pub(crate) fn of(parameter_flags: u16) -> Self {
        match parameter_flags {
            bits if bits & flags::generic_param::COVARIANT != 0 => Self::Covariant,
            bits if bits & flags::generic_param::CONTRAVARIANT != 0 => Self::Contravariant,
            _ => Self::Invariant,
        }
    }
}

impl TypeSystem {
    /// `None` for arrays, pointers, byrefs and type parameters.
    pub fn definition(&self, ty: TypeId) -> Option<TypeDefId> {
        self.data(ty).definition.map(|definition| definition.id)
    }

    /// `List<>` for `List<int>`. A type that is not generic is its own definition.
    pub fn generic_definition(&self, ty: TypeId) -> TypeId {
        self.definition(ty).map_or(ty, |definition| self.open_type_unloaded(definition))
    }

    pub fn is_generic_definition(&self, ty: TypeId) -> bool {
        !self.type_args(ty).is_empty() && self.generic_definition(ty) == ty
    }

    /// Whether a type parameter occurs anywhere in the type.
    pub fn is_open(&self, ty: TypeId) -> bool {
        self.data(ty).is_open
    }

    pub fn type_args(&self, ty: TypeId) -> &'static [TypeId] {
        if let TypeKind::Named(_, args) = self.kind(ty) { args } else { &[] }
    }

    /// 0 for `int`, 1 for `List<int>` or `int[]`, 2 for `List<int[]>`.
    pub fn nesting_depth(&self, ty: TypeId) -> u32 {
        self.data(ty).depth
    }

    /// The element of an array, or the target of a pointer or byref.
    pub fn element_type(&self, ty: TypeId) -> Option<TypeId> {
        match self.kind(ty) {
            TypeKind::Vector(inner) | TypeKind::Array(inner, _) | TypeKind::Pointer(inner) | TypeKind::ByRef(inner) => {
                Some(inner)
            }
            _ => None,
        }
    }

    /// The assembly of the definition, looking through arrays and pointers.
    pub fn type_assembly(&self, ty: TypeId) -> AssemblyId {
        match self.kind(ty) {
            TypeKind::Named(definition, _) | TypeKind::Parameter(GenericOwner::Type(definition), _) => {
                definition.assembly
            }
            TypeKind::Parameter(GenericOwner::Method(method), _) => method.assembly,
            _ => self.element_type(ty).map_or(AssemblyId::CORELIB, |element| self.type_assembly(element)),
        }
    }

    /// The metadata name, such as ``List`1``, or a type parameter's. Empty for arrays and pointers.
    pub fn type_name(&self, ty: TypeId) -> &'static str {
        match self.generic_param_row(ty) {
            Some(row) => self.metadata(self.type_assembly(ty)).generic_param(row).name,
            None => self.data(ty).definition.map_or("", |definition| definition.name),
        }
    }

    /// As in metadata, so empty for a nested type.
    pub fn type_namespace(&self, ty: TypeId) -> &'static str {
        self.data(ty).definition.map_or("", |definition| definition.namespace)
    }

    /// The namespace and name of a type that the core library defines.
    pub fn corelib_name(&self, ty: TypeId) -> Option<(&'static str, &'static str)> {
        let definition = self.data(ty).definition.filter(|definition| definition.id.assembly == AssemblyId::CORELIB)?;
        Some((definition.namespace, definition.name))
    }

    /// The enclosing type of a nested type, as an open definition.
    pub fn declaring_type(&self, ty: TypeId) -> Option<TypeId> {
        let is_nested = flags::type_def::is_nested(self.type_flags(ty));
        let TypeDefId { assembly, row } = self.definition(ty).filter(|_| is_nested)?;
        self.open_type(TypeDefId { assembly, row: self.metadata(assembly).enclosing_type(row)? }).ok()
    }

    /// The bits of [`flags::type_def`]; zero for a type without a definition.
    pub fn type_flags(&self, ty: TypeId) -> u32 {
        self.data(ty).definition.map_or(0, |definition| definition.flags)
    }

    pub fn type_token(&self, ty: TypeId) -> Option<Token> {
        self.definition(ty).map(|definition| definition.row.token())
    }

    fn category(&self, ty: TypeId) -> Option<Category> {
        self.data(ty).definition.map(|definition| definition.category)
    }

    /// Structs, enums and the primitives other than `string` and `object`. Not pointers.
    pub fn is_value_type(&self, ty: TypeId) -> bool {
        matches!(self.category(ty), Some(Category::Struct | Category::Enum(_)))
    }

    /// Classes, interfaces and arrays: the types whose values are object references.
    pub fn is_reference_type(&self, ty: TypeId) -> bool {
        self.is_array(ty)
            || matches!(self.category(ty), Some(Category::Class | Category::Delegate | Category::Interface))
    }

    pub fn is_array(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Vector(_) | TypeKind::Array(..))
    }

    pub fn is_interface(&self, ty: TypeId) -> bool {
        self.category(ty) == Some(Category::Interface)
    }

    /// Whether the type derives from `MulticastDelegate`.
    pub fn is_delegate(&self, ty: TypeId) -> bool {
        self.category(ty) == Some(Category::Delegate)
    }

    pub fn is_enum(&self, ty: TypeId) -> bool {
        self.enum_underlying(ty).is_some()
    }

    pub fn enum_underlying(&self, ty: TypeId) -> Option<Primitive> {
        if let Category::Enum(underlying) = self.category(ty)? { Some(underlying) } else { None }
    }

    /// The number, `bool` or `char` that a primitive or enum is stored as.
    pub fn scalar(&self, ty: TypeId) -> Option<Primitive> {
        ty.as_primitive().filter(|primitive| primitive.scalar_size().is_some()).or_else(|| self.enum_underlying(ty))
    }

    /// The `sealed` flag. Arrays lack it, since covariance gives them subtypes.
    pub fn is_sealed(&self, ty: TypeId) -> bool {
        self.type_flags(ty) & flags::type_def::SEALED != 0
    }

    pub fn is_abstract(&self, ty: TypeId) -> bool {
        self.type_flags(ty) & flags::type_def::ABSTRACT != 0
    }

    pub fn is_before_field_init(&self, ty: TypeId) -> bool {
        self.type_flags(ty) & flags::type_def::BEFORE_FIELD_INIT != 0
    }

    /// Whether this is a `ref struct`.
    pub fn is_byref_like(&self, ty: TypeId) -> bool {
        self.data(ty).definition.is_some_and(|definition| {
            *definition.is_byref_like.get_or_init(|| {
                self.is_value_type(ty)
                    && self.has_attribute(ty, "System.Runtime.CompilerServices", "IsByRefLikeAttribute")
            })
        })
    }

    /// The `T` of `Nullable<T>`.
    pub fn nullable_inner(&self, ty: TypeId) -> Option<TypeId> {
        let TypeKind::Named(_, &[inner]) = self.kind(ty) else { return None };
        (self.generic_definition(ty) == self.known().nullable).then_some(inner)
    }

    /// The variance of each type parameter.
    pub fn variance(&self, ty: TypeId) -> &'static [Variance] {
        self.data(ty).definition.map_or(&[], |definition| &definition.variance)
    }

    pub fn has_variance(&self, ty: TypeId) -> bool {
        self.variance(ty).iter().any(|&variance| variance != Variance::Invariant)
    }

    /// `None` for `object`, interfaces, pointers and byrefs.
    pub fn base(&self, ty: TypeId) -> Option<TypeId> {
        let data = self.data(ty);
        *data.base.get_or_init(|| {
            if self.is_array(ty) {
                return Some(self.known().array);
            }
            let base = data.definition?.supertypes()?.base.filter(|_| !self.is_interface(ty))?;
            Some(self.substitute(base, self.type_args(ty), &[]))
        })
    }

    /// The type itself, then its base, and so on up to `object`.
    pub fn ancestors(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(ty), |&ty| self.base(ty))
    }

    /// The instantiation of `definition` that `ty` is or derives from.
    pub fn ancestor(&self, ty: TypeId, definition: TypeDefId) -> Option<TypeId> {
        self.ancestors(ty).find(|&ancestor| self.definition(ancestor) == Some(definition))
    }

    /// The interfaces that the definition lists itself.
    pub fn declared_interfaces(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        let supertypes = self.data(ty).definition.and_then(|definition| definition.supertypes());
        let declared = supertypes.map_or(&[][..], |supertypes| &supertypes.interfaces);
        declared.iter().map(move |&interface| self.substitute(interface, self.type_args(ty), &[]))
    }

    /// Every interface, those of the base type first. A vector's include the five generic ones.
    pub fn interfaces(&self, ty: TypeId) -> &'static [TypeId] {
        self.data(ty).interfaces.get_or_init(|| {
            let mut all = self.base(ty).map_or(Vec::new(), |base| self.interfaces(base).to_vec());
            for declared in self.declared_interfaces(ty) {
                // An interface that is already there came with all of its own.
                if !all.contains(&declared) {
                    all.push(declared);
                    for inherited in self.interfaces(declared) {
                        if !all.contains(inherited) {
                            all.push(*inherited);
                        }
                    }
                }
            }
            if let TypeKind::Vector(element) = self.kind(ty)
                && !matches!(self.kind(element), TypeKind::Pointer(_) | TypeKind::FunctionPointer(_))
            {
                all.extend(self.known().vector_interfaces().map(|generic| self.instantiate(generic, &[element])));
            }
            self.type_list(&all)
        })
    }
}
