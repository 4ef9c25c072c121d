//! The code between a call's arguments and reflection's list of their addresses.
//!
//! The list has an entry per declared parameter: the address of the value, or for a byref the byref itself.

use std::rc::Rc;

use cilc_ir::{Access, Ty};
use cilc_types::{MethodId, POINTER_SIZE, Signature, TypeId, TypeKind, TypeSystem};

use crate::context::{Context, Imported};
use crate::convention::Shape;
use crate::emit::{Author, Callee, Emitter, Kind, Value};
use crate::error::{Result, invalid};

impl Context<'_> {
    /// How many of a method's arguments pass as integers or pointers, and the position of `this` among them.
    pub fn integer_arguments(&self, method: MethodId) -> Option<(usize, usize)> {
        let shape = self.shape(method).ok()?;
        let count = shape.signature.params.iter().filter(|param| !param.ty.uses_vector_register()).count();
        Some((count, shape.first_argument()))
    }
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

pub fn virtual_call(cx: &Context, method: MethodId) -> Result<Imported> {
    let shape = cx.shape(method)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let mut args = emit.receive_arguments(&shape)?;
    let callee = emit.virtual_callee(method, &mut args)?;
    let result = emit.invoke(callee, &args)?;
    emit.return_result(&shape, result)?;
    Ok(emit.finish())
}
