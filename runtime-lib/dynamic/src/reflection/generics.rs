//! Type parameters, and instantiating types and methods.

use cilc_types::{GenericOwner, TypeId, TypeKind};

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

fn check_count(parameters: &[TypeId], arguments: &[TypeId]) -> Result<()> {
    let wrong = || Failure::new(Class::Argument, "The number of generic arguments is wrong.");
    (parameters.len() == arguments.len()).then_some(()).ok_or_else(wrong)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_type_instantiate(generic: usize, arguments: &Handles, handle: Out<usize>) -> Outcome {
    answer(handle, |vm| {
        let types = vm.types;
        let (generic, arguments) = (types.generic_definition(vm.type_of(generic)), arguments.types(vm));
        check_count(types.type_args(generic), arguments)?;
        types.check_type_constraints(generic, arguments)?;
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
        check_count(types.method_args(generic), arguments)?;
        types.check_method_constraints(generic, arguments)?;
        Ok(method_handle(vm, types.instantiate_method(generic, arguments)))
    })
}
