//! Type parameters, and instantiating types and methods.

use cilc_types::{GenericContext, GenericOwner, TypeId, TypeKind, TypeSystem};

use super::{Handles, invalid_handle, method_handle, method_of, type_handles};
use crate::failure::{Class, Failure, Out, Outcome, Result, answer};
use crate::words::Words;

#[repr(C)]
struct ParameterFacts {
    position: u32,
    /// The handle of the method that declares it. Null for the parameter of a type.
    method: usize,
}

#[unsafe(no_mangle)]
extern "C" fn cilc_parameter_describe(parameter: usize, facts: Out<ParameterFacts>) -> Outcome {
    answer(facts, |vm| {
        let (types, parameter) = (vm.types, vm.type_of(parameter));
        let TypeKind::Parameter(owner, position) = types.kind(parameter) else { return Err(invalid_handle()) };
        let method = match owner {
            GenericOwner::Method(method) => method_handle(vm, types.open_method(method)?),
            GenericOwner::Type(_) => 0,
        };
        Ok(ParameterFacts { position, method })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_parameter_constraints(parameter: usize, constraints: Out<Words>) -> Outcome {
    answer(constraints, |vm| Ok(type_handles(vm, &vm.types.constraints(vm.type_of(parameter))?)))
}

/// The parameters in the constraints mean what they do in `method`, or if that is null in `owner`.
#[unsafe(no_mangle)]
extern "C" fn cilc_parameter_accepts(
    parameter: usize,
    argument: usize,
    owner: usize,
    method: usize,
    accepts: Out<bool>,
) -> Outcome {
    answer(accepts, |vm| {
        let types = vm.types;
        let context =
            if method == 0 { types.type_context(vm.type_of(owner)) } else { types.context(method_of(vm, method)?) };
        Ok(types.satisfies_constraints(vm.type_of(parameter), vm.type_of(argument), context)?)
    })
}

/// The position of the first argument that its parameter does not accept.
fn first_violation(
    types: &TypeSystem,
    parameters: &[TypeId],
    arguments: &[TypeId],
    context: GenericContext,
) -> Result<Option<usize>> {
    if parameters.len() != arguments.len() {
        return Err(Failure::new(Class::Argument, "The number of generic arguments is wrong."));
    }
    for (position, (&parameter, &argument)) in parameters.iter().zip(arguments).enumerate() {
        if parameter != argument && !types.satisfies_constraints(parameter, argument, context)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_type_instantiate(generic: usize, arguments: &Handles, handle: Out<usize>) -> Outcome {
    answer(handle, |vm| {
        let types = vm.types;
        let (generic, arguments) = (types.generic_definition(vm.type_of(generic)), arguments.types(vm));
        let (parameters, context) = (types.type_args(generic), types.type_context(generic));
        if let Some(position) =
            first_violation(types, parameters, arguments, GenericContext { type_args: arguments, ..context })?
        {
            let [argument, generic, parameter] =
                [arguments[position], generic, parameters[position]].map(|ty| types.type_to_string(ty));
            let message = format!(
                "GenericArguments[{position}], '{argument}', on '{generic}' violates the constraint of type parameter '{parameter}'."
            );
            return Err(Failure::new(Class::TypeLoad, message));
        }
        let ty = types.instantiate(generic, arguments);
        if !types.is_open(ty) {
            types.object_layout(ty)?;
        }
        Ok(vm.handle(ty))
    })
}

/// The same method of another instantiation of its type, with these type arguments or, given none, its parameters.
#[unsafe(no_mangle)]
extern "C" fn cilc_method_instantiate(method: usize, owner: usize, arguments: &Handles, handle: Out<usize>) -> Outcome {
    answer(handle, |vm| {
        let (types, owner, arguments) = (vm.types, vm.type_of(owner), arguments.types(vm));
        let Some(definition) = types.method_definition(method_of(vm, method)?) else { return Ok(method) };
        let generic = types.method_on(owner, definition);
        if arguments.is_empty() {
            return Ok(method_handle(vm, generic));
        }
        let (parameters, context) = (types.method_args(generic), types.context(generic));
        if let Some(position) =
            first_violation(types, parameters, arguments, GenericContext { method_args: arguments, ..context })?
        {
            let [owner, argument, parameter] =
                [owner, arguments[position], parameters[position]].map(|ty| types.type_to_string(ty));
            let name = types.method_name(generic);
            let message = format!(
                "Method {owner}.{name}: type argument '{argument}' violates the constraint of type parameter '{parameter}'."
            );
            return Err(Failure::new(Class::Verification, message));
        }
        Ok(method_handle(vm, types.instantiate_method(generic, arguments)))
    })
}
