//! Declarations that no compiler writes, but that a `TypeBuilder` accepts and CoreCLR then refuses.

use cilc_metadata::{GenericParamRow, Row, Table, Token, TypeSig, flags};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{AssemblyId, CallKind, Error, MethodId, Result, TypeDefId, TypeId, TypeSystem};

impl TypeSystem {
    /// Why a definition cannot be loaded, if it is malformed.
    pub(crate) fn malformation(&self, open: TypeId, id: TypeDefId) -> Result<Option<&'static str>> {
        let metadata = self.metadata(id.assembly);
        let base = metadata.type_def(id.row).extends;
        if self.is_interface(open) && base.is_some_and(|base| metadata.type_name(base) != Some(("System", "Object"))) {
            return Ok(Some("it is an interface with a base class"));
        }
        if self.fields(open).any(|field| self.field_flags(field) & flags::field::ACCESS_MASK > flags::field::PUBLIC) {
            return Ok(Some("a field has an invalid access"));
        }
        let constructor = self.static_constructor(open).and_then(|method| self.method_definition(method));
        if let Some(constructor) = constructor {
            let signature = self.raw_signature(constructor)?;
            if signature.has_this || signature.call_kind != CallKind::Managed {
                return Ok(Some("its static constructor has the wrong signature"));
            }
        }
        for owner in metadata.methods_of(id.row).map(Row::token).chain([id.row.token()]) {
            if metadata.rows_for::<GenericParamRow>(owner).count() > usize::from(u16::MAX) {
                return Ok(Some("it, or one of its methods, has too many type parameters"));
            }
            if self.has_circular_constraints(id.assembly, owner)? {
                return Ok(Some("a type parameter is among its own constraints"));
            }
        }
        if !self.varies_safely(open, id)? {
            return Ok(Some("a variant type parameter is used where it cannot vary"));
        }
        self.malformed_override(open, id)
    }

    /// `owner` is a type or a method.
    fn has_circular_constraints(&self, assembly: AssemblyId, owner: Token) -> Result<bool> {
        let (metadata, mut edges) = (self.metadata(assembly), Vec::new());
        let is_method = owner.table() == Some(Table::MethodDef);
        for parameter in metadata.rows_for::<GenericParamRow>(owner) {
            let tokens =
                metadata.rows_for(parameter.token()).map(|row| metadata.generic_param_constraint(row).constraint);
            for token in tokens.filter(|token| token.table() == Some(Table::TypeSpec)) {
                if let (&TypeSig::TypeParameter(other), false) | (&TypeSig::MethodParameter(other), true) =
                    (self.type_spec(assembly, token)?.unmodified(), is_method)
                {
                    edges.push((u32::from(metadata.generic_param(parameter).number), other));
                }
            }
        }
        // An edge to a parameter that leads nowhere is on no cycle.
        loop {
            let (count, sources) = (edges.len(), FxHashSet::from_iter(edges.iter().map(|&(from, _)| from)));
            edges.retain(|(_, to)| sources.contains(to));
            if edges.len() == count {
                return Ok(count > 0);
            }
        }
    }

    fn malformed_override(&self, open: TypeId, id: TypeDefId) -> Result<Option<&'static str>> {
        let context = self.type_context(open);
        let mut bodies = FxHashMap::default();
        for method_impl in self.metadata(id.assembly).method_impls_of(id.row) {
            let declaration = match self.resolve_method(context, method_impl.declaration) {
                Err(Error::MissingMethod { .. }) if self.member_owner(context, method_impl.declaration)? == open => {
                    return Ok(Some("it overrides a method of its own that it does not have"));
                }
                found => found?,
            };
            let body = self.resolve_method(context, method_impl.body)?;
            let owner = self.definition(self.method_owner(declaration));
            let mut supertypes = self.ancestors(open).chain(self.interfaces(open).iter().copied());
            let reason = if body == declaration {
                "a method overrides itself"
            } else if !self.is_virtual(body) && !self.is_static(body) {
                "an explicit override is not virtual"
            } else if !supertypes.any(|supertype| self.definition(supertype) == owner) {
                "it overrides a method that it does not inherit"
            } else if bodies.insert(self.slot_declaration(declaration)?, body).is_some_and(|earlier| earlier != body) {
                "it overrides a method twice"
            } else if self.signatures_differ(body, declaration)? {
                "an explicit override has another signature than the method that it overrides"
            } else {
                continue;
            };
            return Ok(Some(reason));
        }
        let is_overridden = |body: &MethodId| bodies.contains_key(body) && self.method_owner(*body) == open;
        Ok(bodies.values().any(is_overridden).then_some("it overrides one of its own explicit overrides"))
    }

    fn signatures_differ(&self, body: MethodId, declaration: MethodId) -> Result<bool> {
        let (Some(own), Some(inherited)) = (self.method_definition(body), self.method_definition(declaration)) else {
            return Ok(true);
        };
        let (own, inherited) = (self.raw_signature(own)?, self.raw_signature(inherited)?);
        // This comparison loads nothing, and settles all but covariant results and mistakes.
        if self.same_method(own, self.context(body), inherited, self.context(declaration)) {
            return Ok(false);
        }
        if own.generic_arity != inherited.generic_arity {
            return Ok(true);
        }
        let own = self.signature(self.instantiate_method(body, self.method_args(declaration)))?;
        let inherited = self.signature(declaration)?;
        let may_vary = !self.is_interface(self.method_owner(declaration));
        Ok(own.params != inherited.params || (own.return_type != inherited.return_type && !may_vary))
    }
}
