//! Which method a virtual, interface or static virtual call runs (ECMA-335 II.12.2).
//!
//! An interface call asks each class from the receiver up for an implementation: first of the
//! interface itself, then of one that is variant to it. What a class offers is decided on its open
//! definition. If no class has one, the most specific default implementation runs.

use cilc_metadata::{Token, flags};

use crate::system::cached;
use crate::{GenericContext, MethodDefId, MethodId, Result, TypeDefId, TypeId, TypeKind, TypeSystem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    Resolved(MethodId),
    /// The method to run has no body. Calling it throws `EntryPointNotFoundException`.
    Abstract,
    /// The receiver does not have the method at all.
    NotFound,
    /// No default implementation is the most specific: `AmbiguousImplementationException`.
    Ambiguous,
}

/// A MethodImpl for an interface method, in terms of the implementing definition's parameters.
pub(crate) struct InterfaceOverride {
    interface: TypeId,
    declaration: MethodDefId,
    body: MethodDefId,
}

/// The interface method being called.
#[derive(Clone, Copy)]
struct Call {
    interface: TypeId,
    method: MethodDefId,
    args: &'static [TypeId],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Exact,
    Variant,
}

impl TypeSystem {
    /// What a call of `declared` runs on an object of exact type `receiver`; for a static virtual
    /// method, with `receiver` as the constraint. A non-virtual method resolves to itself.
    ///
    /// A vector's generic interfaces resolve to methods of `SZArrayHelper`, whose `this` is the vector.
    pub fn resolve_virtual(&self, receiver: TypeId, declared: MethodId) -> Result<Dispatch> {
        let Some(method) = self.method_definition(declared).filter(|_| self.is_virtual(declared)) else {
            return Ok(Dispatch::Resolved(declared));
        };
        let owner = self.method_owner(declared);
        if !self.is_interface(owner) {
            return self.dispatch_on_class(receiver, declared);
        }
        if let Some(&known) = self.dispatches.borrow().get(&(receiver, declared)) {
            return Ok(known);
        }
        let call = Call { interface: owner, method, args: self.method_args(declared) };
        let dispatch = self.dispatch_on_interface(receiver, call)?;
        self.dispatches.borrow_mut().insert((receiver, declared), dispatch);
        Ok(dispatch)
    }

    /// The abstract method of a class that stands for an interface method, where [`Self::resolve_virtual`] gives
    /// [`Dispatch::Abstract`]. `None` if the class has no method for it.
    pub fn abstract_implementation(&self, class: TypeId, declared: MethodId) -> Result<Option<MethodId>> {
        let Some(method) = self.method_definition(declared) else { return Ok(None) };
        let call = Call { interface: self.method_owner(declared), method, args: self.method_args(declared) };
        for ancestor in self.ancestors(class) {
            if let Some(mapped) = self.class_implementation(ancestor, call, Fit::Exact)? {
                return self.slot_index(mapped)?.map_or(Ok(None), |slot| self.slot_body(class, slot));
            }
        }
        Ok(None)
    }

    pub(crate) fn unless_abstract(&self, method: MethodId) -> Dispatch {
        if self.is_abstract_method(method) { Dispatch::Abstract } else { Dispatch::Resolved(method) }
    }

    fn dispatch_on_interface(&self, receiver: TypeId, call: Call) -> Result<Dispatch> {
        if !self.can_cast(receiver, call.interface) {
            return Ok(Dispatch::NotFound);
        }
        if matches!(self.kind(receiver), TypeKind::Vector(_)) && self.is_vector_interface(call.interface) {
            return Ok(self.vector_method(call));
        }
        for class in self.ancestors(receiver).filter(|&class| !self.is_interface(class)) {
            for fit in [Fit::Exact, Fit::Variant] {
                if let Some(method) = self.class_implementation(class, call, fit)? {
                    return self.dispatch_on_class(receiver, method);
                }
            }
        }
        for fit in [Fit::Exact, Fit::Variant] {
            if let Some(dispatch) = self.default_implementation(receiver, call, fit)? {
                return Ok(dispatch);
            }
        }
        // An abstract class may leave an interface method for a derived class to supply by name.
        match self.public_match(self.ancestors(receiver), call.interface, call.method)? {
            Some(method) if !self.is_interface(receiver) => {
                self.dispatch_on_class(receiver, self.inherited_method(receiver, method, call.args)?)
            }
            _ => Ok(Dispatch::Abstract),
        }
    }

    fn vector_method(&self, call: Call) -> Dispatch {
        let name = self.method_row(call.method).name;
        let Some(helper) = self.methods_named(self.known().sz_array_helper, name).next() else {
            return Dispatch::NotFound;
        };
        // CoreCLR shares the `object` form, so `Contains` and `IndexOf` ignore `IEquatable<T>` on classes.
        let element = self.type_args(call.interface)[0];
        let shared = self.is_reference_type(element) && name != "GetEnumerator";
        Dispatch::Resolved(self.instantiate_method(helper, &[if shared { TypeId::OBJECT } else { element }]))
    }

    fn fits(&self, implemented: TypeId, called: TypeId, fit: Fit) -> bool {
        match fit {
            Fit::Exact => implemented == called,
            Fit::Variant => implemented != called && self.is_variant_of(implemented, called),
        }
    }

    fn inherited_method(&self, class: TypeId, method: MethodDefId, args: &[TypeId]) -> Result<MethodId> {
        Ok(self.method_with_args(self.declaring_ancestor(class, self.declaring_definition(method)?), method, args))
    }

    /// The method that `class` itself, rather than a base class, maps the call to.
    fn class_implementation(&self, class: TypeId, call: Call, fit: Fit) -> Result<Option<MethodId>> {
        let Some(definition) = self.definition(class) else { return Ok(None) };
        let wanted = self.definition(call.interface);
        for &open_interface in self.interfaces(self.generic_definition(class)) {
            if self.definition(open_interface) == wanted
                && self.fits(self.substitute(open_interface, self.type_args(class), &[]), call.interface, fit)
                && let Some(method) = self.mapped_method(definition, open_interface, call.method)?
            {
                return self.inherited_method(class, method, call.args).map(Some);
            }
        }
        Ok(None)
    }

    fn mapped_method(&self, class: TypeDefId, interface: TypeId, method: MethodDefId) -> Result<Option<MethodDefId>> {
        let cache = &self.def(class).interface_methods;
        if let Some(&known) = cache.borrow().get(&(interface, method)) {
            return Ok(known);
        }
        let mut overrides = self.interface_overrides(class)?.iter();
        let mapped = match overrides.find(|entry| (entry.interface, entry.declaration) == (interface, method)) {
            Some(entry) => Some(entry.body),
            None => self.implicit_implementation(self.open_type(class)?, interface, method)?,
        };
        cache.borrow_mut().insert((interface, method), mapped);
        Ok(mapped)
    }

    /// A class that introduces an interface may use inherited methods for it. One that lists an
    /// inherited interface again replaces only the methods that it declares itself.
    fn implicit_implementation(
        &self,
        class: TypeId,
        interface: TypeId,
        method: MethodDefId,
    ) -> Result<Option<MethodDefId>> {
        if !self.base(class).is_some_and(|base| self.interfaces(base).contains(&interface)) {
            self.public_match(self.ancestors(class), interface, method)
        } else if self.declared_interfaces(class).any(|declared| declared == interface) {
            self.public_match([class], interface, method)
        } else {
            Ok(None)
        }
    }

    /// A public virtual instance method with the interface method's name and signature, from the first of `classes` that has
    /// any. Type arguments can make several alike. CoreCLR then takes a class's own first, but the last of a base class.
    fn public_match(
        &self,
        classes: impl IntoIterator<Item = TypeId>,
        interface: TypeId,
        method: MethodDefId,
    ) -> Result<Option<MethodDefId>> {
        use flags::method::{ACCESS_MASK, PUBLIC, STATIC, VIRTUAL};
        let (name, signature) = (self.method_row(method).name, self.raw_signature(method)?);
        let context = self.type_context(interface);
        let is_public =
            |&found: &MethodDefId| self.method_row(found).flags & (ACCESS_MASK | VIRTUAL | STATIC) == PUBLIC | VIRTUAL;
        Ok(classes.into_iter().enumerate().find_map(|(depth, class)| {
            let mut matches = self.matching_methods(class, name, signature, context).filter(is_public);
            if depth == 0 { matches.next() } else { matches.next_back() }
        }))
    }

    fn default_implementation(&self, receiver: TypeId, call: Call, fit: Fit) -> Result<Option<Dispatch>> {
        // A class's own interfaces come before those it inherits.
        let introduced = self.ancestors(receiver).flat_map(|class| {
            &self.interfaces(class)[self.base(class).map_or(0, |base| self.interfaces(base).len())..]
        });
        let mut candidates: Vec<(TypeId, MethodDefId)> = Vec::new();
        for &interface in self.is_interface(receiver).then_some(&receiver).into_iter().chain(introduced) {
            candidates.extend(self.default_in(interface, call, fit)?.map(|method| (interface, method)));
        }
        let is_overridden =
            |general: TypeId| candidates.iter().any(|&(other, _)| self.interfaces(other).contains(&general));
        let mut most_specific = candidates.iter().filter(|&&(interface, _)| !is_overridden(interface));
        Ok(most_specific.next().map(|&(interface, method)| match most_specific.next() {
            Some(_) if fit == Fit::Exact => Dispatch::Ambiguous,
            _ => self.unless_abstract(self.method_with_args(interface, method, call.args)),
        }))
    }

    /// The body that `interface` gives the called method: its own, or an override, perhaps abstract.
    fn default_in(&self, interface: TypeId, call: Call, fit: Fit) -> Result<Option<MethodDefId>> {
        if self.fits(interface, call.interface, fit) {
            return Ok((self.method_row(call.method).flags & flags::method::ABSTRACT == 0).then_some(call.method));
        }
        let Some(definition) = self.definition(interface) else { return Ok(None) };
        let args = self.type_args(interface);
        let found = self.interface_overrides(definition)?.iter().find(|entry| {
            entry.declaration == call.method
                && self.fits(self.substitute(entry.interface, args, &[]), call.interface, fit)
        });
        Ok(found.map(|entry| entry.body))
    }

    /// Whether one of a type's interfaces overrides this interface method, or overrides another with it. Such an override
    /// may be abstract.
    pub(crate) fn is_in_default_override(&self, ty: TypeId, method: MethodDefId) -> Result<bool> {
        for interface in self.interfaces(ty).iter().filter_map(|&interface| self.definition(interface)) {
            if self
                .interface_overrides(interface)?
                .iter()
                .any(|entry| entry.declaration == method || entry.body == method)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn interface_overrides(&self, definition: TypeDefId) -> Result<&'static Vec<InterfaceOverride>> {
        cached(&self.def(definition).interface_overrides, || {
            let open = self.open_type(definition)?;
            let context = self.type_context(open);
            let invalid = || self.type_load_error(definition, "it has an invalid explicit override");
            let mut overrides = Vec::new();
            for method_impl in self.metadata(definition.assembly).method_impls_of(definition.row) {
                let declaration = self.resolve_method(context, method_impl.declaration)?;
                let interface = self.method_owner(declaration);
                if !self.is_interface(interface) {
                    continue;
                }
                let body = self.resolve_method(context, method_impl.body)?;
                if !self.ancestors(open).any(|class| class == self.method_owner(body))
                    || self.method_args(body).len() != self.method_args(declaration).len()
                {
                    return Err(invalid());
                }
                let (declaration, body) =
                    self.method_definition(declaration).zip(self.method_definition(body)).ok_or_else(invalid)?;
                overrides.push(InterfaceOverride { interface, declaration, body });
            }
            Ok(overrides)
        })
    }

    /// The type that a MethodDef or MemberRef token names as its parent, without matching the method.
    pub(crate) fn member_owner(&self, context: GenericContext, token: Token) -> Result<TypeId> {
        let metadata = self.metadata(context.assembly);
        match metadata.row(token) {
            Some(row) => self.resolve_type(context, metadata.member_ref(row).parent),
            None => self.resolve_method(context, token).map(|method| self.method_owner(method)),
        }
    }
}
