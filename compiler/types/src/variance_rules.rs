//! Where a covariant or contravariant type parameter may appear (ECMA-335 II.9.7).
//!
//! The rules go by signatures, so that checking them loads no assembly that a parameter does not lead to.

use cilc_metadata::{GenericParamRow, Row, Table, Token, TypeSig, flags};

use crate::Variance::{self, Contravariant, Covariant, Invariant};
use crate::{MethodDefId, Result, TypeDefId, TypeId, TypeSystem};

impl TypeSystem {
    pub(crate) fn varies_safely(&self, open: TypeId, id: TypeDefId) -> Result<bool> {
        if !self.has_variance(open) {
            return Ok(true);
        }
        let metadata = self.metadata(id.assembly);
        let mut uses: Vec<(&TypeSig, Variance)> = Vec::new();
        let mut tokens = Vec::from_iter(metadata.interfaces_of(id.row).map(|interface| (interface, Covariant)));
        let is_exempt =
            |row| metadata.method_def(row).flags & (flags::method::STATIC | flags::method::RUNTIME_SPECIAL_NAME) != 0;
        for row in metadata.methods_of(id.row).filter(|&row| !is_exempt(row)) {
            let signature = self.raw_signature(MethodDefId { assembly: id.assembly, row })?;
            uses.push((&signature.return_type, Covariant));
            uses.extend(signature.params.iter().map(|param| (param, Contravariant)));
            let constraints =
                metadata.rows_for::<GenericParamRow>(row.token()).flat_map(|it| metadata.rows_for(it.token()));
            tokens.extend(constraints.map(|it| (metadata.generic_param_constraint(it).constraint, Contravariant)));
        }
        for (token, position) in tokens.into_iter().filter(|(token, _)| token.table() == Some(Table::TypeSpec)) {
            uses.push((self.type_spec(id.assembly, token)?, position));
        }
        let is_safe = |(used, position)| self.may_appear(id, used, position);
        Ok((self.is_interface(open) || self.is_delegate(open)) && uses.into_iter().all(is_safe))
    }

    fn may_appear(&self, owner: TypeDefId, used: &TypeSig, position: Variance) -> bool {
        match used.unmodified() {
            &TypeSig::TypeParameter(index) => {
                self.def(owner).variance.get(index as usize).is_none_or(|&own| own == Invariant || own == position)
            }
            TypeSig::Vector(element) | TypeSig::Array(element, _) => self.may_appear(owner, element, position),
            TypeSig::Pointer(target) | TypeSig::ByRef(target) => self.may_appear(owner, target, Invariant),
            TypeSig::Instance(head, args) => args.iter().enumerate().all(|(index, arg)| {
                let declared = mentions_parameter(arg).then(|| self.declared_variance(owner, *head, index)).flatten();
                declared.is_none_or(|declared| self.may_appear(owner, arg, combined(position, declared)))
            }),
            _ => true,
        }
    }

    /// `None` if the generic type does not load, which fails only the code that needs it.
    fn declared_variance(&self, user: TypeDefId, generic: Token, index: usize) -> Option<Variance> {
        self.def(self.resolve_definition(user.assembly, generic).ok()?).variance.get(index).copied()
    }
}

fn mentions_parameter(used: &TypeSig) -> bool {
    match used.unmodified() {
        TypeSig::TypeParameter(_) => true,
        TypeSig::Vector(inner) | TypeSig::Array(inner, _) | TypeSig::Pointer(inner) => mentions_parameter(inner),
        TypeSig::Instance(_, args) => args.iter().any(mentions_parameter),
        _ => false,
    }
}

fn combined(outer: Variance, inner: Variance) -> Variance {
    match (outer, inner) {
        (Invariant, _) | (_, Invariant) => Invariant,
        _ if outer == inner => Covariant,
        _ => Contravariant,
    }
}
