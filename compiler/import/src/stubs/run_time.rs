//! Where the code that is compiled ahead of time and the code that is compiled at run time reach each other.

use cilc_abi::open::ENTER_DEFERRED;
use cilc_ir::{Access, Call, Inlining, Likely, Terminator, Ty};
use cilc_items::DataItem;
use cilc_types::{FieldId, MethodId, TypeId};

use crate::context::{Context, Imported};
use crate::emit::{Emitter, Kind, Value};
use crate::error::Result;

/// Passes a call on to the code that the run-time compiler makes for the method.
pub fn deferred(cx: &Context, method: MethodId) -> Imported {
    // A method whose signature does not load has no callers.
    let signature = cx.shape(method).map(|shape| shape.signature.clone()).unwrap_or_default();
    let mut emit = Emitter::new(cx, signature.clone());
    emit.ir.function.inlining = Inlining::Never;
    let (args, cell) = (emit.ir.params(), emit.symbol(DataItem::Deferred(method)));
    let known = emit.ir.load(Ty::Ptr, cell, Access { shared: true, ..Access::ANY });
    let (is_known, [ready, first]) = (emit.ir.is_nonzero(known), [(); 2].map(|()| emit.ir.sibling_block()));
    emit.ir.branch(is_known, ready, first, Some(Likely::True));
    let jump =
        |callee| Terminator::TailCall(Box::new(Call { callee, signature: signature.clone(), args: args.clone() }));
    emit.ir.switch_to(ready);
    emit.ir.terminate(jump(known));
    emit.ir.switch_to(first);
    let entry = emit.call_external(ENTER_DEFERRED, vec![cell], Some(Ty::Ptr)).expect("a result was asked for");
    emit.ir.terminate(jump(entry));
    emit.finish()
}

/// Gives the address of the calling thread's copy of a field.
pub fn thread_static(cx: &Context, field: FieldId) -> Result<Imported> {
    let types = cx.types;
    let shape = cx.shape_of(std::iter::empty(), types.byref_to(TypeId::U8))?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let address = Value::new(Kind::Byref, cx.environment.thread_static_storage(&mut emit, field)?);
    emit.return_result(&shape, Some(address))?;
    Ok(emit.finish())
}
