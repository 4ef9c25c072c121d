//! What a method is.

use std::ffi::CStr;

use cilc_metadata::{Table, Token, flags};
use cilc_types::{ArrayMethod, MethodKind};

use super::{method_of, type_handles};
use crate::failure::{Out, Outcome, answer};
use crate::words::Words;

/// Beyond the slots of every class.
const NO_SLOT: u32 = i32::MAX as u32;

#[repr(C)]
struct MethodFacts {
    owner: usize,
    name: usize,
    token: u32,
    slot: u32,
    attributes: u16,
    impl_attributes: u16,
    arity: u16,
    /// Whether the method is generic, and its type arguments are its own parameters.
    is_generic_definition: bool,
    /// Whether a type parameter occurs in the owner or in the type arguments.
    is_open: bool,
}

fn array_method_name(method: ArrayMethod) -> &'static CStr {
    match method {
        ArrayMethod::Get => c"Get",
        ArrayMethod::Set => c"Set",
        ArrayMethod::Address => c"Address",
        ArrayMethod::Constructor { .. } => c".ctor",
    }
}

#[unsafe(no_mangle)]
extern "C" fn cilc_method_describe(handle: usize, facts: Out<MethodFacts>) -> Outcome {
    answer(facts, |vm| {
        let (types, method) = (vm.types, method_of(vm, handle)?);
        let (owner, arity) = (types.method_owner(method), types.method_args(method).len());
        let mut facts = MethodFacts {
            owner: vm.handle(owner),
            name: types.method_name(method).as_ptr() as usize,
            token: types.method_token(method).unwrap_or(Token::new(Table::MethodDef, 0)).0,
            slot: types.slot_index(method)?.map_or(NO_SLOT, |slot| slot as u32),
            attributes: types.method_flags(method),
            impl_attributes: types.method_impl_flags(method),
            arity: arity as u16,
            is_generic_definition: false,
            is_open: types.is_open_method(method),
        };
        match types.method_kind(method) {
            MethodKind::Defined(definition) => {
                facts.is_generic_definition = arity > 0 && types.method_on(owner, definition) == method;
            }
            MethodKind::Dynamic(_) => facts.name = c"DynamicMethod".as_ptr() as usize,
            MethodKind::Array(kind) => {
                (facts.name, facts.impl_attributes) = (array_method_name(kind).as_ptr() as usize, 0);
                if let ArrayMethod::Constructor { .. } = kind {
                    facts.attributes |= flags::method::RUNTIME_SPECIAL_NAME;
                }
            }
        }
        Ok(facts)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_method_type_arguments(handle: usize, arguments: Out<Words>) -> Outcome {
    answer(arguments, |vm| Ok(type_handles(vm, vm.types.method_args(method_of(vm, handle)?))))
}
