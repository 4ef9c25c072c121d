//! The code between a call's arguments and reflection's list of their addresses.
//!
//! The list has an entry per declared parameter: the address of the value, or for a byref the byref itself. Methods
//! whose arguments pass alike share these stubs, so a stub is named by an *erased* signature, as a function pointer type.

use std::rc::Rc;

use cilc_ir::{Access, Operand, Ty};
use cilc_types::{CallKind, MethodId, POINTER_SIZE, Signature, TypeId, TypeKind, TypeSystem};

use crate::context::{Context, Imported};
use crate::convention::Shape;
use crate::emit::{Author, Callee, Emitter, Kind, Value};
use crate::error::{Result, invalid};
use crate::item::Code;

const COMMON_PARAMETER_COUNT: usize = 3;

impl Code {
    /// `void (void* code, ref byte self, void** arguments, ref byte result)`, for code with the signature of `method`.
    pub fn invoker(types: &TypeSystem, method: MethodId) -> cilc_types::Result<Code> {
        erased(types, method).map(Code::Invoker)
    }

    /// Code for a delegate with this `Invoke` method, which hands its target and arguments to `Helpers.CallWithList`.
    pub fn gatherer(types: &TypeSystem, invoke: MethodId) -> cilc_types::Result<Code> {
        erased(types, invoke).map(Code::Gatherer)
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
                stubs.extend([Code::Invoker(plain), Code::Invoker(with_this), Code::Gatherer(with_this)]);
            }
        }
        stubs
    }
}

impl Context<'_> {
    /// How many of a method's arguments pass as integers or pointers, and the position of `this` among them.
    pub fn integer_arguments(&self, method: MethodId) -> Option<(usize, usize)> {
        let shape = self.shape(method).ok()?;
        let count = shape.signature.params.iter().filter(|param| !param.ty.uses_vector_register()).count();
        Some((count, shape.first_argument()))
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

/// An erased signature and its shape. `this` passes as a byref does, whether it is one or an object.
fn signature_and_shape(cx: &Context, pointer: TypeId) -> Result<(Signature, Rc<Shape>)> {
    let TypeKind::FunctionPointer(&signature) = cx.types.kind(pointer) else {
        return invalid!("{} is not a function pointer", cx.types.type_display(pointer));
    };
    let this = signature.has_this.then(|| cx.types.byref_to(TypeId::U8));
    let shape = cx.shape_of(this.into_iter().chain(signature.params.iter().copied()), signature.return_type)?;
    Ok((signature, shape))
}

fn is_byref(types: &TypeSystem, ty: TypeId) -> bool {
    matches!(types.kind(ty), TypeKind::ByRef(_))
}

pub fn invoker(cx: &Context, pointer: TypeId) -> Result<Imported> {
    let (signature, callee_shape) = signature_and_shape(cx, pointer)?;
    let shape = cx.shape_of([cx.types.byref_to(TypeId::U8); 4].into_iter(), TypeId::VOID)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    emit.author = Author::Runtime;
    let [code, this, list, result] = emit.receive_arguments(&shape)?[..] else { unreachable!("there are four") };

    let mut args = Vec::from_iter(signature.has_this.then_some(this));
    for (index, &ty) in (0..).zip(signature.params) {
        let entry = emit.ir.field(list.operand, index * POINTER_SIZE);
        let address = Value::new(Kind::Byref, emit.ir.load(Ty::Ptr, entry, Access::ANY));
        args.push(match is_byref(cx.types, ty) {
            true => address,
            false => emit.pointee(address, ty).and_then(|place| emit.load(place))?,
        });
    }
    if let Some(value) = emit.invoke(Callee::Code(code.operand, callee_shape), &args)? {
        let place = emit.pointee(result, signature.return_type)?;
        emit.store(place, value)?;
    }
    emit.return_result(&shape, None)?;
    Ok(emit.finish())
}

pub fn gatherer(cx: &Context, pointer: TypeId) -> Result<Imported> {
    let (signature, shape) = signature_and_shape(cx, pointer)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let args = emit.receive_arguments(&shape)?;
    let list = Operand::Slot(emit.ir.memory_slot(args.len() as u32 * POINTER_SIZE, POINTER_SIZE));
    for (index, (&arg, &ty)) in (0..).zip(args[1..].iter().zip(signature.params)) {
        let address = if is_byref(cx.types, ty) { arg.operand } else { emit.in_memory(arg, ty)?.address };
        let entry = emit.ir.field(list, index * POINTER_SIZE);
        emit.ir.store(entry, address, Access::ANY);
    }
    let result = (signature.return_type != TypeId::VOID).then(|| emit.temporary(signature.return_type)).transpose()?;
    let result_address = Value::native(result.map_or(Operand::NULL, |place| place.address));
    emit.call_helper(
        "CallWithList",
        &[Value::new(Kind::Object, args[0].operand), Value::native(list), result_address],
    )?;
    let result = result.map(|place| emit.take(place)).transpose()?;
    emit.return_result(&shape, result)?;
    Ok(emit.finish())
}

pub fn virtual_call(cx: &Context, method: MethodId) -> Result<Imported> {
    let shape = cx.shape(method)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let mut args = emit.receive_arguments(&shape)?;
    let callee = emit.virtual_callee(method, &mut args)?;
    let result = emit.invoke(callee, &args)?;
    emit.return_result(&shape, result)?;
    Ok(emit.finish())
}
