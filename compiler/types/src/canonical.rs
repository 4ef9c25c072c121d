//! The form that the instantiations of a method share when they differ only in their reference types.
//!
//! Each of those types is replaced by a *canonical* class of its own, which has no members and no interfaces. A cast that
//! succeeds for it succeeds for every type, and layouts are the same; any other answer about it may not carry over.

use crate::intern::TypeList;
use crate::{MethodId, TypeId, TypeKind, TypeSystem};

impl TypeSystem {
    /// Whether a canonical class occurs anywhere in the type.
    pub fn is_canonical(&self, ty: TypeId) -> bool {
        self.data(ty).is_canonical
    }

    pub fn is_canonical_method(&self, method: MethodId) -> bool {
        self.is_canonical(self.method_owner(method))
            || self.method_args(method).iter().any(|&arg| self.is_canonical(arg))
    }

    /// Also gives what each canonical class stands for. `None` if there is no reference type to replace.
    pub fn canonical_form(&self, method: MethodId) -> Option<(MethodId, Vec<TypeId>)> {
        let definition = self.method_definition(method).filter(|_| !self.is_open_method(method))?;
        let mut classes = Vec::new();
        let owner = self.with_canonical_args(self.method_owner(method), &mut classes);
        let args = self.canonical_args(self.method_args(method), &mut classes);
        (!classes.is_empty()).then(|| (self.method_with_args(owner, definition, &args), classes))
    }

    /// Puts `classes` in the place of the canonical ones.
    pub fn specialize(&self, ty: TypeId, classes: &[TypeId]) -> TypeId {
        match self.kind(ty) {
            _ if !self.is_canonical(ty) => ty,
            TypeKind::Canonical(position) => classes[position as usize],
            _ => self.with_components(ty, &|part| self.specialize(part, classes)),
        }
    }

    pub fn specialize_method(&self, method: MethodId, classes: &[TypeId]) -> MethodId {
        let Some(definition) = self.method_definition(method) else { return method };
        let args = TypeList::from_iter(self.method_args(method).iter().map(|&arg| self.specialize(arg, classes)));
        self.method_with_args(self.specialize(self.method_owner(method), classes), definition, &args)
    }

    /// False only if the two differ whatever the canonical classes stand for.
    pub fn may_be_same(&self, a: TypeId, b: TypeId) -> bool {
        match (self.kind(a), self.kind(b)) {
            _ if !self.is_canonical(a) && !self.is_canonical(b) => a == b,
            (TypeKind::Canonical(_), _) => self.is_reference_type(b),
            (_, TypeKind::Canonical(_)) => self.is_reference_type(a),
            _ => self.definition(a) == self.definition(b),
        }
    }

    /// Whether a call of `declared` on `receiver` resolves alike whatever the canonical classes stand for. Two
    /// instantiations of one interface might turn out the same, or variant to each other.
    pub fn dispatches_alike(&self, receiver: TypeId, declared: MethodId) -> bool {
        let owner = self.method_owner(declared);
        let is_of_owner = |&&interface: &&TypeId| self.definition(interface) == self.definition(owner);
        !self.is_interface(owner)
            || !self.is_canonical(receiver) && !self.is_canonical(owner)
            || self.interfaces(receiver).iter().filter(is_of_owner).eq([&owner])
    }

    fn with_canonical_args(&self, ty: TypeId, classes: &mut Vec<TypeId>) -> TypeId {
        match self.type_args(ty) {
            [] => ty,
            args => self.instantiate(ty, &self.canonical_args(args, classes)),
        }
    }

    fn canonical_args(&self, args: &[TypeId], classes: &mut Vec<TypeId>) -> TypeList {
        let replace = |&arg: &TypeId| {
            if !self.is_reference_type(arg) {
                return self.with_canonical_args(arg, classes);
            }
            classes.push(arg);
            self.intern(TypeKind::Canonical(classes.len() as u32 - 1))
        };
        args.iter().map(replace).collect()
    }
}
