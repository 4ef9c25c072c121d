//! The C calling convention: how values lie in C's memory and registers, and how a call leaves managed code.

mod c_type;
mod shape;

use cilc_ir::{Convention, Operand, Param, Signature, Ty};
use cilc_items::Code;

pub use self::c_type::{CType, Record};
pub use self::shape::NativeShape;
use crate::emit::{Emitter, Value};
use crate::error::Result;

pub const INTEROP: &str = "System.Runtime.InteropServices";

/// Calls native code with arguments that are in their native form. If it `may_throw`, an exception can come back
/// from a call of managed code that it makes.
pub fn call_with_transition(
    emit: &mut Emitter,
    shape: &NativeShape,
    code: Operand,
    args: &[Value],
    leaves_managed_code: bool,
    may_throw: bool,
) -> Result<Option<Value>> {
    let native = Signature { never_throws: !(leaves_managed_code && may_throw), ..shape.signature.clone() };
    shape.call(emit, args, |emit, mut operands| {
        if !leaves_managed_code {
            return emit.ir.call(code, native, operands);
        }
        operands.insert(0, code);
        let stub = emit.symbol(Code::NativeCall(native.clone().into()));
        emit.ir.call(stub, native_call_signature(&native), operands)
    })
}

/// That of the stub through which managed code calls native code of this signature.
pub fn native_call_signature(native: &Signature) -> Signature {
    let params = [Ty::Ptr].into_iter().chain(native.params.iter().map(|param| param.ty)).map(Param::plain).collect();
    Signature { convention: Convention::Managed, params, ..native.clone() }
}
