//! Type parameters and their constraints (ECMA-335 II.10.1.7).

use cilc_metadata::flags::generic_param::{ALLOW_BYREF_LIKE, DEFAULT_CONSTRUCTOR, REFERENCE_TYPE, VALUE_TYPE};
use cilc_metadata::{GenericParamRow, Row};

use crate::system::cached;
use crate::{Error, GenericContext, GenericOwner, MethodId, Result, TypeId, TypeKind, TypeSystem};

impl TypeSystem {
    /// `None` unless this is a type parameter.
    pub fn generic_param_row(&self, parameter: TypeId) -> Option<GenericParamRow> {
        let TypeKind::Parameter(owner, index) = self.kind(parameter) else { return None };
        let owner = match owner {
            GenericOwner::Type(definition) => definition.row.token(),
            GenericOwner::Method(method) => method.row.token(),
        };
        self.metadata(self.type_assembly(parameter)).numbered_generic_param(owner, index)
    }

    /// The types that a parameter's argument must cast to, in terms of the parameters of its owner.
    pub fn constraints(&self, parameter: TypeId) -> Result<Vec<TypeId>> {
        let (TypeKind::Parameter(owner, _), Some(row)) = (self.kind(parameter), self.generic_param_row(parameter))
        else {
            return Ok(Vec::new());
        };
        let context = match owner {
            GenericOwner::Type(definition) => self.type_context(self.open_type(definition)?),
            GenericOwner::Method(method) => self.context(self.open_method(method)?),
        };
        let metadata = self.metadata(context.assembly);
        let rows = metadata.rows_for(row.token());
        rows.map(|row| self.resolve_type(context, metadata.generic_param_constraint(row).constraint)).collect()
    }

    /// Whether `argument` may stand for `parameter`, if the parameters in its constraints are as `context` says.
    pub fn satisfies_constraints(&self, parameter: TypeId, argument: TypeId, context: GenericContext) -> Result<bool> {
        let demands = |flag| self.has_parameter_flag(parameter, flag);
        let may_be_byref_like = self.is_byref_like(argument) || self.has_parameter_flag(argument, ALLOW_BYREF_LIKE);
        if (demands(REFERENCE_TYPE) && !self.is_always_reference(argument))
            || (demands(VALUE_TYPE) && !self.is_always_plain_value(argument))
            || (demands(DEFAULT_CONSTRUCTOR) && !self.is_always_constructible(argument))
            || (may_be_byref_like && !demands(ALLOW_BYREF_LIKE))
        {
            return Ok(false);
        }
        let exact = |constraint| self.substitute(constraint, context.type_args, context.method_args);
        Ok(self.constraints(parameter)?.into_iter().all(|constraint| self.can_cast(argument, exact(constraint))))
    }

    /// Fails unless the parameters of a generic definition accept these arguments.
    pub fn check_type_constraints(&self, generic: TypeId, args: &'static [TypeId]) -> Result<()> {
        let (parameters, context) = (self.type_args(generic), self.type_context(generic));
        let Some(position) = self.first_violation(parameters, args, GenericContext { type_args: args, ..context })?
        else {
            return Ok(());
        };
        let [argument, name, parameter] =
            [args[position], generic, parameters[position]].map(|ty| self.type_to_string(ty));
        let message = format!(
            "GenericArguments[{position}], '{argument}', on '{name}' violates the constraint of type parameter '{parameter}'."
        );
        Err(Error::Incompatible { name: String::new(), message })
    }

    /// The same for a method that is instantiated over its own parameters.
    pub fn check_method_constraints(&self, generic: MethodId, args: &'static [TypeId]) -> Result<()> {
        let (parameters, context) = (self.method_args(generic), self.context(generic));
        let Some(position) = self.first_violation(parameters, args, GenericContext { method_args: args, ..context })?
        else {
            return Ok(());
        };
        let [owner, argument, parameter] =
            [self.method_owner(generic), args[position], parameters[position]].map(|ty| self.type_to_string(ty));
        let name = self.method_name(generic);
        let message = format!(
            "Method {owner}.{name}: type argument '{argument}' violates the constraint of type parameter '{parameter}'."
        );
        Err(Error::Unverifiable { message })
    }

    fn first_violation(
        &self,
        parameters: &[TypeId],
        args: &[TypeId],
        context: GenericContext,
    ) -> Result<Option<usize>> {
        for (position, (&parameter, &argument)) in parameters.iter().zip(args).enumerate() {
            if parameter != argument && !self.satisfies_constraints(parameter, argument, context)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// Checks each closed instantiation within a type that metadata names.
    pub(crate) fn check_type_arguments(&self, ty: TypeId) -> Result<()> {
        let check = || {
            self.kind(ty).components().try_for_each(|part| self.check_type_arguments(part))?;
            if self.is_open(ty) {
                return Ok(());
            }
            only_violations(self.check_type_constraints(self.generic_definition(ty), self.type_args(ty)))
        };
        cached(&self.data(ty).meets_constraints, check).copied()
    }

    pub(crate) fn check_method_arguments(&self, method: MethodId) -> Result<()> {
        let args = self.method_args(method);
        args.iter().try_for_each(|&arg| self.check_type_arguments(arg))?;
        let Some(definition) = self.method_definition(method).filter(|_| !self.is_open_method(method)) else {
            return Ok(());
        };
        only_violations(self.check_method_constraints(self.method_on(self.method_owner(method), definition), args))
    }

    /// What every argument of a type parameter casts to. A constraint that does not load promises nothing.
    pub(crate) fn bounds(&self, parameter: TypeId) -> Vec<TypeId> {
        let mut bounds = self.constraints(parameter).unwrap_or_default();
        bounds.extend(self.has_parameter_flag(parameter, VALUE_TYPE).then(|| self.known().value_type));
        bounds
    }

    /// Whether this is a reference type, or a type parameter that can only stand for one.
    pub(crate) fn is_always_reference(&self, ty: TypeId) -> bool {
        self.is_reference_type(ty) || self.has_parameter_flag(ty, REFERENCE_TYPE) || self.is_bounded_by_class(ty)
    }

    /// Whether a constraint names a class that no struct derives from.
    fn is_bounded_by_class(&self, parameter: TypeId) -> bool {
        let shared_with_structs = [TypeId::OBJECT, self.known().value_type, self.known().enum_type];
        self.bounds(parameter).into_iter().any(|bound| match self.kind(bound) {
            TypeKind::Parameter(..) => self.guarded(|| self.is_bounded_by_class(bound)).unwrap_or(false),
            _ => self.is_reference_type(bound) && !self.is_interface(bound) && !shared_with_structs.contains(&bound),
        })
    }

    fn is_always_plain_value(&self, ty: TypeId) -> bool {
        (self.is_value_type(ty) && self.nullable_inner(ty).is_none()) || self.has_parameter_flag(ty, VALUE_TYPE)
    }

    fn is_always_constructible(&self, ty: TypeId) -> bool {
        match self.default_constructor(ty) {
            Some(constructor) => self.is_public_method(constructor) && !self.is_abstract(ty),
            None => self.is_value_type(ty) || self.has_parameter_flag(ty, DEFAULT_CONSTRUCTOR | VALUE_TYPE),
        }
    }

    pub(crate) fn has_parameter_flag(&self, ty: TypeId, flags: u16) -> bool {
        let row = self.generic_param_row(ty);
        row.is_some_and(|row| self.metadata(self.type_assembly(ty)).generic_param(row).flags & flags != 0)
    }
}

/// A constraint that does not load is no reason to refuse code.
fn only_violations(outcome: Result<()>) -> Result<()> {
    if matches!(outcome, Err(Error::Incompatible { .. } | Error::Unverifiable { .. })) { outcome } else { Ok(()) }
}
