//! `[UnsafeAccessor]` methods, which have no body and stand for a member of another type.
//!
//! The member is sought for the accessor's open definition, so that `M(T)` and `M(int)` stay apart
//! when `T` is `int`, and only in the named type: base types are not searched.

use cilc_metadata::{AttributeValue, MethodSig};
use cilc_types::{Error, FieldId, MethodDefId, MethodId, TypeId, TypeKind, TypeSystem};

use crate::Binding;

const NAMESPACE: &str = "System.Runtime.CompilerServices";

// The values of `UnsafeAccessorKind`.
const CONSTRUCTOR: i64 = 0;
const METHOD: i64 = 1;
const STATIC_METHOD: i64 = 2;
const FIELD: i64 = 3;
const STATIC_FIELD: i64 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accessor {
    pub target: AccessorTarget,
    /// The accessor's parameter types, with `[UnsafeAccessorType]` applied. An argument whose type
    /// here differs from the declared one must be cast.
    pub params: Vec<TypeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessorTarget {
    /// `newobj` with all the arguments.
    Constructor(MethodId),
    /// `callvirt` with all the arguments.
    Method(MethodId),
    /// `call` with all the arguments but the first.
    StaticMethod(MethodId),
    /// `ldflda` on the only argument.
    Field(FieldId),
    /// `ldsflda`; the argument is ignored.
    StaticField(FieldId),
}

/// The exception that calling the accessor throws.
struct Failure {
    exception: &'static str,
    message: String,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { exception: error.exception_type(), message: error.to_string() }
    }
}

fn invalid_usage() -> Failure {
    Failure { exception: "System.BadImageFormatException", message: "Invalid usage of UnsafeAccessorAttribute.".into() }
}

/// `None` if `method` is not an accessor.
pub(crate) fn bind(types: &TypeSystem, method: MethodId) -> cilc_types::Result<Option<Binding>> {
    let attribute = types.attribute(method, NAMESPACE, "UnsafeAccessorAttribute")?;
    let Some((attribute, definition)) = attribute.zip(types.method_definition(method)) else { return Ok(None) };
    let kind = attribute.fixed.first().and_then(AttributeValue::as_integer);
    let name = attribute.named("Name").and_then(AttributeValue::as_str);
    let accessor = Declaration::read(types, method, definition).and_then(|declaration| declaration.resolve(kind, name));
    Ok(Some(match accessor {
        Ok(accessor) => Binding::Accessor(accessor),
        Err(Failure { exception, message }) => Binding::Throw { exception, message },
    }))
}

/// An accessor, with its signature in terms of its own type parameters.
struct Declaration<'a> {
    types: &'a TypeSystem,
    exact: MethodId,
    open: MethodId,
    definition: MethodDefId,
    params: Vec<TypeId>,
    return_type: TypeId,
}

impl<'a> Declaration<'a> {
    fn read(types: &'a TypeSystem, exact: MethodId, definition: MethodDefId) -> Result<Self, Failure> {
        let open = types.open_method(definition)?;
        let signature = types.signature(open)?;
        let mut values = [&[signature.return_type], signature.params].concat();
        for (ty, row) in values.iter_mut().zip(types.parameter_rows(open)?) {
            let Some(token) = row.token else { continue };
            let attribute = types.attribute((definition.assembly, token), NAMESPACE, "UnsafeAccessorTypeAttribute")?;
            if let Some(name) = attribute.and_then(|attribute| attribute.fixed.first()?.as_str()) {
                *ty = types.parse_type_name_in(types.context(open), name)?;
            }
        }
        let return_type = values.remove(0);
        let hides_byref = return_type != signature.return_type && matches!(types.kind(return_type), TypeKind::ByRef(_));
        if hides_byref
            || values
                .iter()
                .zip(signature.params)
                .any(|(&real, &declared)| real != declared && types.is_value_type(real))
        {
            let message = "Invalid usage of UnsafeAccessorTypeAttribute.".into();
            return Err(Failure { exception: "System.NotSupportedException", message });
        }
        if signature.has_this {
            return Err(invalid_usage());
        }
        Ok(Self { types, exact, open, definition, params: values, return_type })
    }

    fn resolve(&self, kind: Option<i64>, name: Option<&str>) -> Result<Accessor, Failure> {
        let member = name.unwrap_or(self.types.method_name(self.open));
        let target = match kind {
            Some(CONSTRUCTOR) if name.is_none() && self.types.definition(self.return_type).is_some() => {
                AccessorTarget::Constructor(self.method(
                    self.return_type,
                    ".ctor",
                    false,
                    &self.params,
                    TypeId::VOID,
                )?)
            }
            Some(METHOD) => AccessorTarget::Method(self.method(
                self.owner(false)?,
                member,
                false,
                &self.params[1..],
                self.return_type,
            )?),
            Some(STATIC_METHOD) => AccessorTarget::StaticMethod(self.method(
                self.owner(true)?,
                member,
                true,
                &self.params[1..],
                self.return_type,
            )?),
            Some(FIELD) => AccessorTarget::Field(self.field(member, false)?),
            Some(STATIC_FIELD) => AccessorTarget::StaticField(self.field(member, true)?),
            _ => return Err(invalid_usage()),
        };
        Ok(Accessor { target, params: self.params.iter().map(|&param| self.close(param)).collect() })
    }

    /// From the open accessor's terms to the exact one's.
    fn close(&self, ty: TypeId) -> TypeId {
        let context = self.types.context(self.exact);
        self.types.substitute(ty, context.type_args, context.method_args)
    }

    /// The type of the first parameter. An instance of a struct must come by reference.
    fn owner(&self, is_static: bool) -> Result<TypeId, Failure> {
        let first = *self.params.first().ok_or_else(invalid_usage)?;
        let owner = match self.types.kind(first) {
            TypeKind::ByRef(target) => target,
            _ if !is_static && self.types.is_value_type(first) => return Err(invalid_usage()),
            _ => first,
        };
        self.types.definition(owner).map(|_| owner).ok_or_else(invalid_usage)
    }

    fn member_name(&self, owner: TypeId, name: &str) -> String {
        let owner = self.types.definition(owner).map(|definition| self.types.definition_full_name(definition));
        format!("{}.{name}", owner.unwrap_or_default())
    }

    fn field(&self, name: &str, is_static: bool) -> Result<FieldId, Failure> {
        let types = self.types;
        let (&[_], TypeKind::ByRef(wanted)) = (&self.params[..], types.kind(self.return_type)) else {
            return Err(invalid_usage());
        };
        let owner = self.owner(is_static)?;
        let found = types.fields(owner).find(|&field| {
            types.field_name(field) == name
                && types.is_static_field(field) == is_static
                && !types.is_literal(field)
                && types.field_type(field) == Ok(wanted)
        });
        let field = found.ok_or_else(|| Error::MissingField { name: self.member_name(owner, name) })?;
        Ok(FieldId { owner: self.close(owner), ..field })
    }

    fn method(
        &self,
        owner: TypeId,
        name: &str,
        is_static: bool,
        params: &[TypeId],
        result: TypeId,
    ) -> Result<MethodId, Failure> {
        let types = self.types;
        let args = types.method_args(self.open);
        let fits = |&candidate: &MethodId| {
            types.is_static(candidate) == is_static
                && types.method_args(candidate).len() == args.len()
                && types.param_count(candidate) == params.len()
                && types
                    .signature(types.instantiate_method(candidate, args))
                    .is_ok_and(|found| found.params == params && found.return_type == result)
        };
        let mut found: Vec<MethodDefId> = types
            .methods_named(owner, name)
            .filter(fits)
            .filter_map(|method| types.method_definition(method))
            .collect();
        if found.is_empty() {
            return Err(Error::MissingMethod { name: self.member_name(owner, name) }.into());
        }
        if found.len() > 1 {
            found.retain(|&candidate| {
                self.modifiers(candidate, params.len()) == self.modifiers(self.definition, params.len())
            });
        }
        match found[..] {
            [method] => Ok(types.method_with_args(self.close(owner), method, types.method_args(self.exact))),
            _ => Err(Failure {
                exception: "System.Reflection.AmbiguousMatchException",
                message: "Ambiguity in binding of UnsafeAccessorAttribute.".into(),
            }),
        }
    }

    /// The names of the custom modifiers on a method's result and on its last `count` parameters.
    fn modifiers(&self, method: MethodDefId, count: usize) -> Option<Vec<Vec<(&str, &str)>>> {
        let MethodSig { return_type, params, .. } = self.types.raw_signature(method).ok()?;
        let metadata = self.types.metadata(method.assembly);
        let values = params.iter().rev().take(count).chain([return_type]);
        Some(values.map(|value| value.modifiers().filter_map(|token| metadata.type_name(token)).collect()).collect())
    }
}
