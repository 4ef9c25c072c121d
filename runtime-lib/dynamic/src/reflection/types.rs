//! The members, interfaces and virtual slots of a type.

use cilc_items::{Code, DataItem};
use cilc_types::{ArrayMethod, Dispatch, MethodId, TypeId, TypeKind, TypeSystem};
use uuid::Uuid;

use super::{field_handle, method_handle, method_of, type_handles};
use crate::failure::{Out, Outcome, answer};
use crate::words::Words;

/// The methods that a type declares, or that the runtime gives an array.
pub(super) fn introduced_methods(types: &TypeSystem, ty: TypeId) -> Vec<MethodId> {
    let vector_element =
        |&ty: &TypeId| if let TypeKind::Vector(element) = types.kind(ty) { Some(element) } else { None };
    let constructors = match types.kind(ty) {
        TypeKind::Vector(_) => (1..std::iter::successors(Some(ty), vector_element).count() as u32).collect(),
        TypeKind::Array(_, rank) => vec![rank, 2 * rank],
        _ => return types.methods(ty).collect(),
    };
    let constructors = constructors.into_iter().map(|params| ArrayMethod::Constructor { params });
    let all = [ArrayMethod::Get, ArrayMethod::Set, ArrayMethod::Address].into_iter().chain(constructors);
    all.map(|method| types.array_method(ty, method)).collect()
}

/// The methods of an interface that have slots: the instance ones, then the static ones.
fn interface_slots(types: &TypeSystem, interface: TypeId) -> Vec<MethodId> {
    let mut slots: Vec<_> = types.methods(interface).filter(|&method| types.is_virtual(method)).collect();
    slots.sort_by_key(|&method| types.is_static(method));
    slots
}

#[unsafe(no_mangle)]
extern "C" fn cilc_type_methods(ty: usize, methods: Out<Words>) -> Outcome {
    answer(methods, |vm| {
        Ok(introduced_methods(vm.types, vm.type_of(ty)).into_iter().map(|method| method_handle(vm, method)).collect())
    })
}

/// The static one too.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_constructors(ty: usize, constructors: Out<Words>) -> Outcome {
    answer(constructors, |vm| {
        let (types, ty) = (vm.types, vm.type_of(ty));
        let is_constructor = |&method: &MethodId| types.method_name(method) == ".ctor";
        let found = match types.is_array(ty) {
            true => Vec::from_iter(introduced_methods(types, ty).into_iter().filter(is_constructor)),
            false => types.constructors(ty).collect(),
        };
        Ok(found.into_iter().map(|method| method_handle(vm, method)).collect())
    })
}

/// The fields that have storage: the instance ones, then the static ones, then the thread statics.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_fields(ty: usize, handles: Out<Words>) -> Outcome {
    answer(handles, |vm| {
        let types = vm.types;
        let mut fields: Vec<_> = types.fields(vm.type_of(ty)).filter(|&field| !types.is_literal(field)).collect();
        fields.sort_by_cached_key(|&field| (types.is_static_field(field), types.is_thread_static(field)));
        Ok(fields.into_iter().map(|field| field_handle(vm, field)).collect())
    })
}

/// Without the generic interfaces of a vector, which the framework adds.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_interfaces(ty: usize, interfaces: Out<Words>) -> Outcome {
    answer(interfaces, |vm| {
        let (types, ty) = (vm.types, vm.type_of(ty));
        Ok(type_handles(vm, types.interfaces(if types.is_array(ty) { types.known().array } else { ty })))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_type_slot_count(ty: usize, count: Out<usize>) -> Outcome {
    answer(count, |vm| {
        let (types, ty) = (vm.types, vm.type_of(ty));
        Ok(if types.is_interface(ty) { interface_slots(types, ty).len() } else { types.slot_count(ty)? })
    })
}

/// Null if there is no such slot.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_method_at(ty: usize, slot: usize, handle: Out<usize>) -> Outcome {
    answer(handle, |vm| {
        let (types, ty) = (vm.types, vm.type_of(ty));
        let method = if types.is_interface(ty) {
            interface_slots(types, ty).get(slot).copied()
        } else {
            types.slot_body(ty, slot)?
        };
        Ok(method.map_or(0, |method| method_handle(vm, method)))
    })
}

/// The method, perhaps abstract, that a type offers for an interface method. Null if it has none.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_implementation(ty: usize, declared: usize, handle: Out<usize>) -> Outcome {
    answer(handle, |vm| {
        let (types, ty, declared) = (vm.types, vm.type_of(ty), method_of(vm, declared)?);
        let method = match types.resolve_virtual(ty, declared)? {
            Dispatch::Resolved(method) => Some(method),
            Dispatch::Abstract => types.abstract_implementation(ty, declared)?,
            Dispatch::NotFound | Dispatch::Ambiguous => None,
        };
        let open = method
            .and_then(|method| Some(types.method_on(types.method_owner(method), types.method_definition(method)?)));
        Ok(open.map_or(0, |method| method_handle(vm, method)))
    })
}

/// How to run a static constructor. Both are null for a type that has none, or is open.
#[repr(C)]
struct Initializer {
    code: usize,
    state: usize,
}

#[unsafe(no_mangle)]
extern "C" fn cilc_type_initializer(ty: usize, initializer: Out<Initializer>) -> Outcome {
    answer(initializer, |vm| {
        let ty = vm.type_of(ty);
        Ok(match vm.types.static_constructor(ty).filter(|_| !vm.types.is_open(ty)) {
            Some(_) => Initializer {
                code: vm.address(Code::Initializer(ty)),
                state: vm.address(DataItem::InitializationState(ty)),
            },
            None => Initializer { code: 0, state: 0 },
        })
    })
}

/// Null if the type has none.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_default_constructor(ty: usize, code: Out<usize>) -> Outcome {
    answer(code, |vm| {
        Ok(vm.types.default_constructor(vm.type_of(ty)).map_or(0, |method| vm.address(Code::Method(method))))
    })
}

/// The result type of a function pointer, then its parameter types.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_function_pointer(ty: usize, is_unmanaged: Out<bool>, parts: Out<Words>) -> Outcome {
    answer(parts, |vm| {
        let TypeKind::FunctionPointer(signature) = vm.types.kind(vm.type_of(ty)) else {
            return Err(super::invalid_handle());
        };
        is_unmanaged.write(signature.call_kind.is_unmanaged());
        Ok(type_handles(vm, &[&[signature.return_type], signature.params].concat()))
    })
}

/// The GUID of a type that declares none, as the two words of a `System.Guid`.
#[unsafe(no_mangle)]
extern "C" fn cilc_type_default_guid(ty: usize, guid: Out<Words>) -> Outcome {
    const CORECLR: Uuid = Uuid::from_u128(0x69f9cbc9_da05_11d1_9408_0000f8083460);
    answer(guid, |vm| {
        let Some(definition) = vm.types.definition(vm.type_of(ty)) else { return Ok(Words::from_iter([0, 0])) };
        let name = vm.types.definition_full_name(definition);
        let seed = vm.types.metadata(definition.assembly).guid_seed(definition.row, &name)?;
        let bits = u128::from_le_bytes(Uuid::new_v3(&CORECLR, &seed).to_bytes_le());
        Ok(Words::from_iter([bits as usize, (bits >> 64) as usize]))
    })
}
