//! Comparing signatures from different assemblies and generic contexts.
//!
//! Signatures are compared as written, custom modifiers included, and types by name before they
//! are resolved. So choosing among overloads loads no assembly that only the losers mention.
//! A method's own type parameters match by position, whatever the contexts say.

use cilc_metadata::{MethodSig, Table, Token, TypeSig};

use crate::{GenericContext, MethodDefId, TypeId, TypeSystem};

impl TypeSystem {
    /// The methods that `owner` declares with this name and signature, in declaration order.
    pub fn matching_methods(
        &self,
        owner: TypeId,
        name: &str,
        wanted: &MethodSig,
        context: GenericContext,
    ) -> impl DoubleEndedIterator<Item = MethodDefId> {
        let rows = self.definition(owner).map_or(&[][..], |definition| self.method_rows_named(definition, name));
        let owner_context = self.type_context(owner);
        rows.iter().map(move |&row| MethodDefId { assembly: owner_context.assembly, row }).filter(move |&method| {
            self.method_counts(method) == (wanted.generic_arity as usize, wanted.fixed_params)
                && self.raw_signature(method).is_ok_and(|found| self.same_method(wanted, context, found, owner_context))
        })
    }

    pub fn same_method(&self, a: &MethodSig, in_a: GenericContext, b: &MethodSig, in_b: GenericContext) -> bool {
        (a.call_kind, a.has_this, a.generic_arity) == (b.call_kind, b.has_this, b.generic_arity)
            && self.same_types(&a.params[..a.fixed_params], in_a, &b.params[..b.fixed_params], in_b)
            && self.same_type(&a.return_type, in_a, &b.return_type, in_b)
    }

    fn same_types(&self, a: &[TypeSig], in_a: GenericContext, b: &[TypeSig], in_b: GenericContext) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.same_type(a, in_a, b, in_b))
    }

    pub(crate) fn same_type(&self, a: &TypeSig, in_a: GenericContext, b: &TypeSig, in_b: GenericContext) -> bool {
        use TypeSig::*;
        let same = |a, b| self.same_type(a, in_a, b, in_b);
        match (a, b) {
            (
                Modified { required, modifier, inner },
                Modified { required: b_required, modifier: b_modifier, inner: b_inner },
            ) => required == b_required && self.same_token(*modifier, in_a, *b_modifier, in_b) && same(inner, b_inner),
            (Modified { .. }, _) | (_, Modified { .. }) => false,
            (MethodParameter(a), MethodParameter(b)) => a == b,
            (MethodParameter(_), _) | (_, MethodParameter(_)) => false,
            (TypeParameter(_), _) | (_, TypeParameter(_)) => self.resolve_alike(a, in_a, b, in_b),
            (Primitive(a), Primitive(b)) => a == b,
            (Named(a), Named(b)) => self.same_token(*a, in_a, *b, in_b),
            (Instance(a, a_args), Instance(b, b_args)) => {
                self.same_token(*a, in_a, *b, in_b) && self.same_types(a_args, in_a, b_args, in_b)
            }
            (Vector(a), Vector(b)) | (Pointer(a), Pointer(b)) | (ByRef(a), ByRef(b)) => same(a, b),
            (Array(a, a_rank), Array(b, b_rank)) => a_rank == b_rank && same(a, b),
            (FunctionPointer(a), FunctionPointer(b)) => self.same_method(a, in_a, b, in_b),
            _ => false,
        }
    }

    fn resolve_alike(&self, a: &TypeSig, in_a: GenericContext, b: &TypeSig, in_b: GenericContext) -> bool {
        self.resolve_type_sig(in_a, a).is_ok_and(|a| self.resolve_type_sig(in_b, b) == Ok(a))
    }

    fn same_token(&self, a: Token, in_a: GenericContext, b: Token, in_b: GenericContext) -> bool {
        if a.table() == Some(Table::TypeSpec) || b.table() == Some(Table::TypeSpec) {
            return self.resolve_type(in_a, a).is_ok_and(|a| self.resolve_type(in_b, b) == Ok(a));
        }
        if (in_a.assembly, a) == (in_b.assembly, b) {
            return true;
        }
        if self.metadata(in_a.assembly).type_name(a) != self.metadata(in_b.assembly).type_name(b) {
            return false;
        }
        // Two references to one name that is missing for both are taken to mean the same type.
        self.resolve_definition(in_a.assembly, a).ok() == self.resolve_definition(in_b.assembly, b).ok()
    }
}
