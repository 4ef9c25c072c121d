//! Names the stubs that call a method with reflection's list of arguments.
//!
//! Methods whose arguments pass alike share these stubs, so a stub is named by an *erased* signature, as a function
//! pointer type.

use cilc_types::{CallKind, MethodId, Signature, TypeId, TypeKind, TypeSystem};

use crate::Code;

const COMMON_PARAMETER_COUNT: usize = 3;

impl Code {
    /// `void (void* code, ref byte self, void** arguments, ref byte result)`, for code with the signature of `method`.
    pub fn invoker(types: &TypeSystem, method: MethodId) -> cilc_types::Result<Code> {
        erased(types, method).map(Code::Invoker)
    }

    /// Those for methods that take a few references. They suit most accessors, factories and predicates.
    pub fn common_reflection_stubs(types: &TypeSystem) -> Vec<Code> {
        let mut stubs = Vec::new();
        for count in 0..=COMMON_PARAMETER_COUNT {
            for return_type in [TypeId::VOID, TypeId::OBJECT, TypeId::BOOL, TypeId::I32] {
                let params = types.type_list(&vec![TypeId::OBJECT; count]);
                let [plain, with_this] = [false, true].map(|has_this| {
                    let call_kind = CallKind::Managed;
                    types.function_pointer(Signature {
                        call_kind,
                        has_this,
                        params,
                        return_type,
                        suppresses_gc_transition: false,
                    })
                });
                stubs.extend([Code::Invoker(plain), Code::Invoker(with_this)]);
            }
        }
        stubs
    }
}

fn erased(types: &TypeSystem, method: MethodId) -> cilc_types::Result<TypeId> {
    let erase = |ty| match types.kind(ty) {
        TypeKind::ByRef(_) => types.byref_to(TypeId::U8),
        TypeKind::Pointer(_) | TypeKind::FunctionPointer(_) => types.pointer_to(TypeId::VOID),
        _ if types.is_reference_type(ty) => TypeId::OBJECT,
        _ => types.enum_underlying(ty).map_or(ty, TypeId::primitive),
    };
    let signature = types.signature(method)?;
    let params = types.type_list(&signature.params.iter().copied().map(erase).collect::<Vec<_>>());
    Ok(types.function_pointer(Signature { params, return_type: erase(signature.return_type), ..signature }))
}
