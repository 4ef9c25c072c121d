//! Interface calls on an `IDynamicInterfaceCastable`. The object names an interface whose default methods serve it.
//! Such an interface has a dispatch table like a class, so the call is simply dispatched once more.

use cilc_ir::{Call, Op, Terminator, Ty};
use cilc_items::Selector;
use cilc_types::MethodId;

use crate::context::{Context, Imported};
use crate::emit::{Emitter, Kind, Value};
use crate::error::Result;

pub fn forward(cx: &Context, method: MethodId) -> Result<Imported> {
    let (types, shape) = (cx.types, cx.shape(method)?);
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let args = emit.ir.params();
    let object = Value::new(Kind::Object, args[shape.first_argument()]);
    let called = Value::native(emit.type_handle(types.method_owner(method)));
    let ask = types.find_method(types.find_type(cx.options.support, "Cilc.DynamicCasts")?, "Implementation", 2)?;
    // A dispatch reads nothing of its object but the type word, so the address of a type's handle will do for one.
    let stand_in = emit.evaluate(ask, &[object, called])?.operand;
    let code = emit.ir.value(
        Op::Dispatch { object: stand_in, selector: cx.symbol(Selector::Method(method)), receiver: None },
        Ty::Ptr,
    );
    emit.ir.terminate(Terminator::TailCall(Box::new(Call { callee: code, signature: shape.signature.clone(), args })));
    Ok(emit.finish())
}
