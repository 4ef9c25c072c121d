//! From the tokens and signatures in an assembly to exact types, methods and fields.

use std::borrow::Cow;

use cilc_metadata::{FieldRow, MemberRefRow, MethodBody, MethodSig, Row, Table, Token, TypeSig, TypeSpecRow};

use crate::intern::TypeList;
use crate::system::cached;
use crate::{
    ArrayMethod, AssemblyId, Error, FieldId, MethodDefId, MethodId, Result, ScopeEntry, Signature, TypeDefId, TypeId,
    TypeKind, TypeSystem,
};

/// Where a token is read: its assembly, and what `!n` and `!!n` stand for.
/// See [`TypeSystem::context`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GenericContext {
    pub assembly: AssemblyId,
    pub type_args: &'static [TypeId],
    pub method_args: &'static [TypeId],
    /// A [dynamic method](crate::DynamicMethod), whose own list the tokens then refer to.
    pub scope: Option<MethodId>,
}

impl GenericContext {
    /// One with no type arguments.
    pub fn of(assembly: AssemblyId) -> GenericContext {
        GenericContext { assembly, type_args: &[], method_args: &[], scope: None }
    }
}

/// The operand of `ldtoken`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenTarget {
    Type(TypeId),
    Method(MethodId),
    Field(FieldId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local {
    pub ty: TypeId,
    pub pinned: bool,
}

impl TypeSystem {
    pub fn resolve_type(&self, context: GenericContext, token: Token) -> Result<TypeId> {
        let ty = self.loadable(self.resolve_type_lazily(context, token)?)?;
        if token.table() == Some(Table::TypeSpec) && self.checks_constraints(context) {
            self.check_once(&self.data(ty).meets_constraints, || self.check_type_arguments(ty))?;
        }
        Ok(ty)
    }

    /// Does not lay the type out, which could need a definition that is still loading.
    pub(crate) fn resolve_type_lazily(&self, context: GenericContext, token: Token) -> Result<TypeId> {
        if token.table() != Some(Table::TypeSpec) {
            return self.resolve_name(context, token);
        }
        self.resolve_type_sig(context, self.type_spec(context.assembly, token)?)
    }

    /// For a token that is no TypeSpec.
    fn resolve_name(&self, context: GenericContext, token: Token) -> Result<TypeId> {
        match self.in_scope(context, token) {
            Some(ScopeEntry::Member(TokenTarget::Type(ty))) => Ok(ty),
            _ => self.open_type(self.resolve_definition(context.assembly, token)?),
        }
    }

    pub fn resolve_method(&self, context: GenericContext, token: Token) -> Result<MethodId> {
        if let Some(ScopeEntry::Member(TokenTarget::Method(method))) = self.in_scope(context, token) {
            return Ok(method);
        }
        let assembly = context.assembly;
        let metadata = self.metadata(assembly);
        if let Some(row) = metadata.row(token) {
            let method = self.open_method(MethodDefId { assembly, row })?;
            return self.loadable(self.method_owner(method)).and(Ok(method));
        }
        if let Some(row) = metadata.row(token) {
            return self.resolve_method_ref(context, row);
        }
        let spec = metadata.method_spec(self.expect_row(assembly, token, "a method")?);
        let generic = self.resolve_method(context, spec.method)?;
        let args =
            TypeSig::decode_instantiation(spec.instantiation).map_err(|error| self.bad_image(assembly, error))?;
        if args.len() != self.method_args(generic).len() {
            return Err(self.bad_image(assembly, format_args!("method {token} has the wrong number of type arguments")));
        }
        let args = self.resolve_type_sigs(context, &args)?;
        args.iter().try_for_each(|&arg| self.loadable(arg).map(drop))?;
        let method = self.instantiate_method(generic, &args);
        if self.checks_constraints(context) {
            self.check_once(&self.method_data(method).meets_constraints, || self.check_method_arguments(method))?;
        }
        Ok(method)
    }

    pub fn resolve_field(&self, context: GenericContext, token: Token) -> Result<FieldId> {
        if let Some(ScopeEntry::Member(TokenTarget::Field(field))) = self.in_scope(context, token) {
            return Ok(field);
        }
        let assembly = context.assembly;
        let metadata = self.metadata(assembly);
        if let Some(row) = metadata.row::<FieldRow>(token) {
            let orphan = || self.bad_image(assembly, format_args!("field {token} belongs to no type"));
            let owner = TypeDefId { assembly, row: metadata.field_owner(row).ok_or_else(orphan)? };
            return Ok(FieldId { owner: self.loadable(self.open_type(owner)?)?, assembly, row });
        }
        let row: MemberRefRow = self.expect_row(assembly, token, "a field")?;
        let parent_token = metadata.member_ref(row).parent;
        let parent = self.resolve_type(context, parent_token)?;
        let cell = self.assembly(assembly).field_refs.cell(row);
        let (owner, field) = match self.is_parent_fixed(assembly, parent_token) {
            true => *cached(cell, || self.match_field_ref(assembly, row, parent))?,
            false => self.match_field_ref(assembly, row, parent)?,
        };
        Ok(FieldId { owner: self.declaring_ancestor(parent, owner), assembly: owner.assembly, row: field })
    }

    /// Resolves the operand of `ldtoken`.
    pub fn resolve_token(&self, context: GenericContext, token: Token) -> Result<TokenTarget> {
        let metadata = self.metadata(context.assembly);
        let is_field_ref = |row| TypeSig::is_field_signature(metadata.member_ref(row).signature);
        match token.table() {
            Some(Table::TypeDef | Table::TypeRef | Table::TypeSpec) => {
                self.resolve_type(context, token).map(TokenTarget::Type)
            }
            table if table == Some(Table::Field) || metadata.row(token).is_some_and(is_field_ref) => {
                self.resolve_field(context, token).map(TokenTarget::Field)
            }
            _ => self.resolve_method(context, token).map(TokenTarget::Method),
        }
    }

    /// Resolves the operand of `calli`.
    pub fn resolve_signature(&self, context: GenericContext, token: Token) -> Result<Signature> {
        let signature = MethodSig::decode(&self.stand_alone_blob(context, token)?);
        self.resolve_method_sig(context, &signature.map_err(|error| self.bad_image(context.assembly, error))?)
    }

    /// Resolves the operand of `ldstr`.
    pub fn resolve_string(&self, context: GenericContext, token: Token) -> Result<Vec<u16>> {
        if let Some(ScopeEntry::Text(text)) = self.in_scope(context, token) {
            return Ok(text);
        }
        self.metadata(context.assembly).user_string(token).map_err(|error| self.bad_image(context.assembly, error))
    }

    pub fn locals(&self, context: GenericContext, body: &MethodBody) -> Result<Vec<Local>> {
        let Some(token) = body.locals else { return Ok(Vec::new()) };
        let locals = TypeSig::decode_locals(&self.stand_alone_blob(context, token)?);
        let resolve = |local: &TypeSig| {
            let pinned = matches!(local.unmodified(), TypeSig::Pinned(_));
            Ok(Local { ty: self.resolve_type_sig(context, local)?, pinned })
        };
        locals.map_err(|error| self.bad_image(context.assembly, error))?.iter().map(resolve).collect()
    }

    pub fn resolve_type_sig(&self, context: GenericContext, signature: &TypeSig) -> Result<TypeId> {
        let resolve = |inner| self.resolve_type_sig(context, inner);
        let argument = |args: &[TypeId], index: u32| {
            let unbound = || self.bad_image(context.assembly, format_args!("type parameter {index} is not declared"));
            args.get(index as usize).copied().ok_or_else(unbound)
        };
        Ok(match signature {
            TypeSig::Primitive(primitive) => TypeId::primitive(*primitive),
            TypeSig::Named(token) => self.resolve_name(context, *token)?,
            TypeSig::Instance(token, args) => {
                let in_scope = context.scope.and_then(|_| self.definition(self.resolve_name(context, *token).ok()?));
                let definition = in_scope.map_or_else(|| self.resolve_definition(context.assembly, *token), Ok)?;
                self.named_type(definition, &self.resolve_type_sigs(context, args)?)?
            }
            TypeSig::Vector(element) => self.vector_of(resolve(element)?),
            TypeSig::Array(element, rank) => self.array_of(resolve(element)?, *rank),
            TypeSig::Pointer(target) => self.pointer_to(resolve(target)?),
            TypeSig::ByRef(target) => self.byref_to(resolve(target)?),
            TypeSig::FunctionPointer(method) => self.function_pointer(self.resolve_method_sig(context, method)?),
            TypeSig::TypeParameter(index) => argument(context.type_args, *index)?,
            TypeSig::MethodParameter(index) => argument(context.method_args, *index)?,
            TypeSig::Modified { inner, .. } | TypeSig::Pinned(inner) => resolve(inner)?,
        })
    }

    fn resolve_type_sigs(&self, context: GenericContext, signatures: &[TypeSig]) -> Result<TypeList> {
        signatures.iter().map(|signature| self.resolve_type_sig(context, signature)).collect()
    }

    pub fn resolve_method_sig(&self, context: GenericContext, signature: &MethodSig) -> Result<Signature> {
        let metadata = self.metadata(context.assembly);
        let suppression = Some(("System.Runtime.CompilerServices", "CallConvSuppressGCTransition"));
        Ok(Signature {
            call_kind: signature.call_kind,
            // An explicit `this` is already among the parameters.
            has_this: signature.has_this && !signature.explicit_this,
            params: self.type_list(&self.resolve_type_sigs(context, &signature.params)?),
            return_type: self.resolve_type_sig(context, &signature.return_type)?,
            suppresses_gc_transition: signature
                .return_type
                .modifiers()
                .any(|token| metadata.type_name(token) == suppression),
        })
    }

    pub(crate) fn type_spec(&self, assembly: AssemblyId, token: Token) -> Result<&'static TypeSig> {
        let row: TypeSpecRow = self.expect_row(assembly, token, "a type")?;
        let decode = || TypeSig::decode(self.metadata(assembly).type_spec(row).signature);
        let cell = self.assembly(assembly).type_specs.cell(row);
        cached(cell, || decode().map(Box::new).map_err(|error| self.bad_image(assembly, error))).map(Box::as_ref)
    }

    fn expect_row<R: Row>(&self, assembly: AssemblyId, token: Token, expected: &str) -> Result<R> {
        let wrong = || self.bad_image(assembly, format_args!("token {token} does not name {expected}"));
        self.metadata(assembly).row(token).ok_or_else(wrong)
    }

    fn stand_alone_blob(&self, context: GenericContext, token: Token) -> Result<Cow<'static, [u8]>> {
        if let Some(ScopeEntry::Signature(blob)) = self.in_scope(context, token) {
            return Ok(blob.into());
        }
        let row = self.expect_row(context.assembly, token, "a signature")?;
        Ok(self.metadata(context.assembly).stand_alone_sig(row).signature.into())
    }

    /// Whether a MemberRef's parent has the same definition in every context, unlike `!0`.
    fn is_parent_fixed(&self, assembly: AssemblyId, parent: Token) -> bool {
        parent.table() != Some(Table::TypeSpec) || matches!(self.type_spec(assembly, parent), Ok(TypeSig::Instance(..)))
    }

    pub(crate) fn declaring_ancestor(&self, ty: TypeId, definition: TypeDefId) -> TypeId {
        self.ancestor(ty, definition).expect("the member was found among this type's ancestors")
    }

    fn resolve_method_ref(&self, context: GenericContext, row: MemberRefRow) -> Result<MethodId> {
        let assembly = context.assembly;
        let reference = self.metadata(assembly).member_ref(row);
        // The call site of a vararg method names its definition.
        if reference.parent.table() == Some(Table::MethodDef) {
            return self.resolve_method(context, reference.parent);
        }
        let parent = self.resolve_type(context, reference.parent)?;
        if let Some(method) = self.match_array_method(parent, &reference) {
            return Ok(self.array_method(parent, method));
        }
        let cell = self.assembly(assembly).method_refs.cell(row);
        let (owner, method) = match self.is_parent_fixed(assembly, reference.parent) {
            true => *cached(cell, || self.match_method_ref(assembly, row, parent))?,
            false => self.match_method_ref(assembly, row, parent)?,
        };
        Ok(self.method_on(self.declaring_ancestor(parent, owner), method))
    }

    fn match_array_method(&self, parent: TypeId, reference: &cilc_metadata::MemberRef) -> Option<ArrayMethod> {
        let rank = match self.kind(parent) {
            TypeKind::Vector(_) => 1,
            TypeKind::Array(_, rank) => rank,
            _ => return None,
        };
        let params = MethodSig::decode_counts(reference.signature).ok()?.1;
        let takes_count = match self.kind(parent) {
            TypeKind::Vector(_) => (1..=self.nesting_depth(parent)).contains(&params),
            _ => params == rank || params == 2 * rank,
        };
        match reference.name {
            "Get" if params == rank => Some(ArrayMethod::Get),
            "Set" if params == rank + 1 => Some(ArrayMethod::Set),
            "Address" if params == rank => Some(ArrayMethod::Address),
            ".ctor" if takes_count => Some(ArrayMethod::Constructor { params }),
            _ => None,
        }
    }

    /// A MemberRef's signature speaks of its parent's type parameters, not of their arguments.
    fn match_method_ref(
        &self,
        assembly: AssemblyId,
        row: MemberRefRow,
        parent: TypeId,
    ) -> Result<(TypeDefId, MethodDefId)> {
        let reference = self.metadata(assembly).member_ref(row);
        let wanted = MethodSig::decode(reference.signature).map_err(|error| self.bad_image(assembly, error))?;
        let open = self.generic_definition(parent);
        let context = GenericContext { assembly, ..self.type_context(open) };
        let searched = if reference.name == ".ctor" { 1 } else { usize::MAX };
        for owner in self.ancestors(open).take(searched) {
            if let Some(method) = self.matching_methods(owner, reference.name, &wanted, context).next() {
                return Ok((self.declaring_definition(method)?, method));
            }
        }
        // A type in the signature that cannot be loaded is the better explanation.
        let described = GenericContext { method_args: &[], ..context };
        Err(match self.resolve_method_sig(described, &wanted) {
            Ok(signature) => {
                Error::MissingMethod { name: self.describe_missing_method(open, reference.name, signature) }
            }
            Err(error @ (Error::MissingAssembly { .. } | Error::TypeLoad { .. } | Error::InvalidLayout { .. })) => {
                error
            }
            Err(_) => Error::MissingMethod { name: format!("{}.{}", self.type_to_string(open), reference.name) },
        })
    }

    fn match_field_ref(
        &self,
        assembly: AssemblyId,
        row: MemberRefRow,
        parent: TypeId,
    ) -> Result<(TypeDefId, FieldRow)> {
        let reference = self.metadata(assembly).member_ref(row);
        let wanted = TypeSig::decode_field(reference.signature).map_err(|error| self.bad_image(assembly, error))?;
        let open = self.generic_definition(parent);
        let context = GenericContext { assembly, ..self.type_context(open) };
        for owner in self.ancestors(open) {
            let Some(definition) = self.definition(owner) else { continue };
            for field in self.fields(owner).filter(|&field| self.field_name(field) == reference.name) {
                if self.same_type(&wanted, context, &self.field_sig(field)?, self.type_context(owner)) {
                    return Ok((definition, field.row));
                }
            }
        }
        Err(Error::MissingField { name: format!("{}.{}", self.type_to_string(open), reference.name) })
    }
}
