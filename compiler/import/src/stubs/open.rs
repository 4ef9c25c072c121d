//! Where an open program's compiled code and its interpreter reach each other.

use cilc_abi::open::ENTER_DEFERRED;
use cilc_ir::{Call, Inlining, Terminator, Ty};
use cilc_items::{DataItem, Helper};
use cilc_types::{FieldId, MethodId, TypeId};

use crate::context::{Context, Imported, World};
use crate::emit::{Emitter, Kind, Value};
use crate::error::Result;

/// Passes a call on to the interpreter.
pub fn deferred(cx: &Context, method: MethodId) -> Imported {
    // A method whose signature does not load has no callers.
    let signature = cx.shape(method).map(|shape| shape.signature.clone()).unwrap_or_default();
    let mut emit = Emitter::new(cx, signature.clone());
    emit.ir.function.inlining = Inlining::Never;
    let (args, cell) = (emit.ir.params(), emit.symbol(DataItem::Deferred(method)));
    let callee = emit.call_external(ENTER_DEFERRED, vec![cell], Some(Ty::Ptr)).expect("a result was asked for");
    emit.ir.terminate(Terminator::TailCall(Box::new(Call { callee, signature, args })));
    emit.finish()
}

/// A field that was not compiled has no thread-local variable, so each thread keeps it in an array of one element.
pub fn thread_static(cx: &Context, field: FieldId) -> Result<Imported> {
    let types = cx.types;
    let shape = cx.shape_of(std::iter::empty(), types.byref_to(TypeId::U8))?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let address = if cx.options.world == World::RunTime {
        let position = Value::int32(cx.thread_static_position(field) as i32);
        let holder = Value::native(emit.type_handle(types.vector_of(types.field_type(field)?)));
        emit.evaluate_helper(Helper::ThreadStaticAddress, &[position, holder])?
    } else {
        Value::new(Kind::Byref, emit.symbol(DataItem::Static(field)))
    };
    emit.return_result(&shape, Some(address))?;
    Ok(emit.finish())
}
