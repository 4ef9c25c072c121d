//! What CoreCLR asks of a type's base, interfaces and overrides before it loads the type, and the words in which it refuses.
//!
//! A compiler has checked all this, so it matters when a library has changed since, and for generated types.

use cilc_metadata::flags::generic_param::{DEFAULT_CONSTRUCTOR, REFERENCE_TYPE, VALUE_TYPE};
use cilc_metadata::flags::method::{
    ABSTRACT, ACCESS_MASK, ASSEMBLY, FAMILY, FAMILY_OR_ASSEMBLY, NEW_SLOT, RUNTIME_SPECIAL_NAME, STATIC, STRICT,
    VIRTUAL,
};
use cilc_metadata::flags::type_def::IMPORT;
use rustc_hash::FxHashSet;

use crate::access::User;
use crate::system::cached;
use crate::{Dispatch, Error, MethodId, Result, TypeDefId, TypeId, TypeSystem};

#[derive(Clone, Copy)]
enum Breach {
    HiddenBase(TypeId),
    HiddenInterface,
    OverlappingInterfaces,
    /// With the reason.
    Malformed(&'static str),
    Unimplemented(MethodId),
    OverridesFinal,
    OverridesNonVirtual,
    OverridesHidden(MethodId),
    ReducesAccess(MethodId),
    /// With what the method tried to do.
    AddsConstraints(MethodId, &'static str),
}

impl TypeSystem {
    /// Applies the rules to the definition of `ty` and to those that it inherits from.
    pub(crate) fn check_inheritance(&self, ty: TypeId) -> Result<()> {
        let Some(id) = self.definition(ty).filter(|id| self.is_checked(id.assembly)) else { return Ok(()) };
        let check = || {
            let open = self.generic_definition(ty);
            for supertype in self.base(open).into_iter().chain(self.declared_interfaces(open)) {
                self.check_inheritance(supertype)?;
                self.check_type_arguments(supertype)?;
            }
            match self.first_breach(open, id) {
                Ok(Some(breach)) => Err(self.explain_breach(id, breach)),
                Err(error @ Error::MissingMethod { .. }) => Err(error),
                Err(Error::BadImage { .. }) if self.image(id.assembly).growing().is_some() => {
                    Err(self.type_load_error(id, "the format is invalid"))
                }
                // Anything else that does not load fails only the code that needs it.
                _ => Ok(()),
            }
        };
        cached(&self.def(id).inherits_soundly, check).copied()
    }

    /// Type arguments must not make one interface of two that a class itself brings in: no call could tell them apart.
    pub(crate) fn check_distinct_interfaces(&self, ty: TypeId) -> Result<()> {
        let is_exact = !self.type_args(ty).is_empty() && !self.is_canonical(ty) && !self.is_open(ty);
        let Some(id) = self.definition(ty).filter(|id| is_exact && self.is_checked(id.assembly)) else { return Ok(()) };
        let count = |ty| {
            let with_bases = |declared| self.interfaces(declared).iter().copied().chain([declared]);
            FxHashSet::from_iter(self.declared_interfaces(ty).flat_map(with_bases)).len()
        };
        let overlap = count(ty) < count(self.generic_definition(ty));
        if overlap { Err(self.explain_breach(id, Breach::OverlappingInterfaces)) } else { Ok(()) }
    }

    fn first_breach(&self, open: TypeId, id: TypeDefId) -> Result<Option<Breach>> {
        if let Some(reason) = self.malformation(open, id)? {
            return Ok(Some(Breach::Malformed(reason)));
        }
        for find in [Self::bad_override, Self::bad_explicit_override, Self::bad_implementation, Self::hidden_supertype]
        {
            if let Some(breach) = find(self, open, id)? {
                return Ok(Some(breach));
            }
        }
        Ok(None)
    }

    fn hidden_supertype(&self, open: TypeId, definition: TypeDefId) -> Result<Option<Breach>> {
        let is_hidden = |&ty: &TypeId| !self.sees_type(User { definition, context: self.type_context(open) }, ty);
        let base = self.base(open).filter(is_hidden).map(Breach::HiddenBase);
        Ok(base.or_else(|| self.declared_interfaces(open).find(is_hidden).map(|_| Breach::HiddenInterface)))
    }

    fn bad_override(&self, open: TypeId, id: TypeDefId) -> Result<Option<Breach>> {
        for method in self.methods_flagged(open, VIRTUAL | STATIC | NEW_SLOT, VIRTUAL) {
            let Some((base, inherited, _)) = self.overridden(open, method)? else { continue };
            let (method, inherited) = (self.method_on(open, method), self.method_on(base, inherited));
            let is_neighbour = self.method_assembly(inherited) == id.assembly;
            let reduces_access = match [inherited, method].map(|method| self.method_flags(method) & ACCESS_MASK) {
                [FAMILY_OR_ASSEMBLY, FAMILY] => is_neighbour,
                [ASSEMBLY, FAMILY] => true,
                [before, after] => after < before,
            };
            let breach = self.cannot_replace(method, inherited, "implicitly override a method");
            if let Some(breach) = breach.or(reduces_access.then_some(Breach::ReducesAccess(method))) {
                return Ok(Some(breach));
            }
        }
        Ok(None)
    }

    fn bad_explicit_override(&self, open: TypeId, id: TypeDefId) -> Result<Option<Breach>> {
        let context = self.type_context(open);
        for method_impl in self.metadata(id.assembly).method_impls_of(id.row) {
            let declaration = self.resolve_method(context, method_impl.declaration)?;
            let attempt = match self.is_interface(self.method_owner(declaration)) {
                true => "explicitly implement an interface method",
                false => "explicitly implement a parent method",
            };
            let body = self.resolve_method(context, method_impl.body)?;
            if let Some(breach) = self.cannot_replace(body, declaration, attempt) {
                return Ok(Some(breach));
            }
        }
        Ok(None)
    }

    fn cannot_replace(&self, method: MethodId, inherited: MethodId, attempt: &'static str) -> Option<Breach> {
        let flags = self.method_flags(inherited);
        if !self.is_virtual(inherited) {
            Some(Breach::OverridesNonVirtual)
        } else if self.is_final(inherited) {
            Some(Breach::OverridesFinal)
        } else if flags & STRICT != 0
            && flags & ACCESS_MASK <= ASSEMBLY
            && !self.sees_internals(self.method_assembly(method), self.method_assembly(inherited))
        {
            Some(Breach::OverridesHidden(method))
        } else {
            self.adds_constraints(method, inherited).then_some(Breach::AddsConstraints(method, attempt))
        }
    }

    /// Whether a generic method refuses type arguments that the one which it stands for accepts.
    fn adds_constraints(&self, method: MethodId, inherited: MethodId) -> bool {
        let parameters = self.method_args(inherited);
        let constraints = |method: MethodId, parameter: TypeId| {
            let args = self.type_args(self.method_owner(method));
            let exact = |list: Vec<TypeId>| list.into_iter().map(|ty| self.substitute(ty, args, parameters)).collect();
            self.constraints(parameter).map(exact).ok()
        };
        let adds = |(&own, &given): (&TypeId, &TypeId)| {
            let adds_flag =
                |flag, enough| self.has_parameter_flag(own, flag) && !self.has_parameter_flag(given, enough);
            let lists: Option<(Vec<_>, Vec<_>)> = constraints(method, own).zip(constraints(inherited, given));
            adds_flag(REFERENCE_TYPE, REFERENCE_TYPE)
                || adds_flag(VALUE_TYPE, VALUE_TYPE)
                || adds_flag(DEFAULT_CONSTRUCTOR, DEFAULT_CONSTRUCTOR | VALUE_TYPE)
                || lists.is_some_and(|(wanted, promised)| {
                    wanted.iter().any(|ty| !promised.contains(ty) && !self.can_cast(given, *ty))
                })
        };
        parameters.len() == self.method_args(method).len() && self.method_args(method).iter().zip(parameters).any(adds)
    }

    fn bad_implementation(&self, open: TypeId, _: TypeDefId) -> Result<Option<Breach>> {
        if self.is_abstract(open) || self.is_interface(open) || self.type_flags(open) & IMPORT != 0 {
            return Ok(None);
        }
        if let Some(method) = self.first_abstract_slot(open)? {
            return Ok(Some(Breach::Unimplemented(method)));
        }
        let complete_base = self.base(open).filter(|&base| !self.is_abstract(base));
        let settled = complete_base.map_or(&[][..], |base| self.interfaces(base));
        for &interface in self.interfaces(open).iter().filter(|interface| !settled.contains(interface)) {
            // The special names are gaps in the table of a COM interface.
            for method in self.methods_flagged(interface, ABSTRACT | RUNTIME_SPECIAL_NAME, ABSTRACT) {
                let declared = self.method_on(interface, method);
                match self.resolve_virtual(open, declared)? {
                    // If an interface has made it abstract again, only a call fails.
                    Dispatch::Abstract if !self.is_in_default_override(open, method)? => {
                        return Ok(Some(Breach::Unimplemented(declared)));
                    }
                    Dispatch::Resolved(found) if !self.method_args(found).is_empty() => {
                        let own = self.method_definition(found).map(|id| self.method_on(self.method_owner(found), id));
                        let is_own = |&own: &MethodId| self.method_owner(own) == open;
                        if let Some(own) = own.filter(is_own).filter(|&own| self.adds_constraints(own, declared)) {
                            return Ok(Some(Breach::AddsConstraints(own, "implicitly implement an interface method")));
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    fn explain_breach(&self, id: TypeDefId, breach: Breach) -> Error {
        let (name, assembly) = (self.definition_full_name(id), self.assembly_full_name(id.assembly));
        let ty = format!("'{name}' from assembly '{assembly}'");
        let on = |method| format!("Method '{}' on type {ty}", self.method_name(method));
        let declaration = |rule| {
            format!(
                "Declaration referenced in a method implementation {rule} method.  Type: '{name}'.  Assembly: '{assembly}'."
            )
        };
        let message = match breach {
            Breach::Malformed(reason) => return self.type_load_error(id, reason),
            Breach::HiddenBase(base) => format!("Access is denied: '{}'.", self.type_to_string(base)),
            Breach::HiddenInterface => format!("Type {ty} is attempting to implement an inaccessible interface."),
            Breach::OverlappingInterfaces => {
                format!(
                    "The type '{name}' in assembly '{assembly}' has a contracting interface set for some instantiations."
                )
            }
            Breach::Unimplemented(method) if self.is_static(method) => {
                format!("Virtual static method '{}' is not implemented on type {ty}.", self.method_name(method))
            }
            Breach::Unimplemented(method) => {
                format!("Method '{}' in type {ty} does not have an implementation.", self.method_name(method))
            }
            Breach::OverridesFinal => declaration("cannot be a final"),
            Breach::OverridesNonVirtual => declaration("must be a virtual"),
            Breach::OverridesHidden(method) => {
                format!("{} is overriding a method that is not visible from that assembly.", on(method))
            }
            Breach::ReducesAccess(method) => {
                format!("Derived method '{}' in type {ty} cannot reduce access.", self.method_name(method))
            }
            Breach::AddsConstraints(method, attempt) => {
                format!("{} tried to {attempt} with weaker type parameter constraints.", on(method))
            }
        };
        Error::Incompatible { name, message }
    }
}
