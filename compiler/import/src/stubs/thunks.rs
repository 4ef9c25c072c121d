//! Small functions that adjust arguments and pass a call on.

use cilc_abi::object::FIELDS_OFFSET;
use cilc_ir::{Access, Call, Operand, Param, Signature, Terminator, Ty};
use cilc_items::Code;
use cilc_metadata::{ArithmeticOp, Comparison, Overflow};
use cilc_types::{MethodId, TypeId};

use crate::context::{Context, Imported};
use crate::emit::{Emitter, Fact, Kind, Value};
use crate::error::{Result, invalid};

fn pass_on(mut emit: Emitter, callee: Operand, signature: Signature, args: Vec<Operand>) -> Imported {
    emit.ir.terminate(Terminator::TailCall(Box::new(Call { callee, signature, args })));
    emit.finish()
}

pub fn unboxing(cx: &Context, method: MethodId) -> Result<Imported> {
    let shape = cx.shape(method)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let (mut args, callee) = (emit.ir.params(), emit.symbol(Code::Method(method)));
    args[shape.first_argument()] = emit.ir.field(args[shape.first_argument()], FIELDS_OFFSET);
    Ok(pass_on(emit, callee, shape.signature.clone(), args))
}

pub fn static_delegate(cx: &Context, method: MethodId) -> Result<Imported> {
    let shape = cx.shape(method)?;
    let mut signature = shape.signature.clone();
    signature.params.insert(shape.first_argument(), Param::plain(Ty::Ptr));
    let mut emit = Emitter::new(cx, signature);
    let (mut args, callee) = (emit.ir.params(), emit.symbol(Code::Method(method)));
    args.remove(shape.first_argument());
    // An open delegate takes `this` as its first argument.
    let receiver = args.get(shape.first_argument()).map(|&this| Value::new(Kind::Byref, this));
    emit.check_receiver(method, receiver.as_slice())?;
    Ok(pass_on(emit, callee, shape.signature.clone(), args))
}

pub fn open_delegate(cx: &Context, ty: TypeId) -> Result<Imported> {
    let shape = cx.shape(cx.invoke_method(ty)?)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let (mut args, mut signature) = (emit.ir.params(), shape.signature.clone());
    signature.params.remove(shape.first_argument());
    let delegate = Value::new(Kind::Object, args.remove(shape.first_argument())).not_null();
    let callee = emit.delegate_code(delegate, "_methodPtrAux")?;
    Ok(pass_on(emit, callee, signature, args))
}

/// Invokes each entry of the list in turn, and returns what the last one does.
pub fn multicast(cx: &Context, ty: TypeId) -> Result<Imported> {
    let invoke = cx.invoke_method(ty)?;
    let shape = cx.shape(invoke)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let keep = |arg: Value| if let Kind::Struct(_) = arg.kind { arg.knowing(Fact::Borrowed) } else { arg };
    let mut args: Vec<Value> = emit.receive_arguments(&shape)?.into_iter().map(keep).collect();
    let list = emit.read_field(args[0], cx.types.known().multicast_delegate, "_invocationList")?;
    let count = emit.read_field(args[0], cx.types.known().multicast_delegate, "_invocationCount")?;
    let position = Operand::Slot(emit.ir.scalar_slot(Ty::I32));
    emit.ir.store(position, Operand::i32(0), Access::ANY);
    let (repeat, done) = (emit.ir.new_block(None), emit.ir.new_block(None));
    emit.ir.jump(repeat);

    emit.ir.switch_to(repeat);
    let index = Value::new(Kind::Int32, emit.ir.load(Ty::I32, position, Access::ANY));
    let entry = emit.element(list, index, TypeId::OBJECT)?;
    args[0] = emit.load(entry)?;
    let result = emit.call(invoke, &args)?;
    let next = emit.arithmetic(ArithmeticOp::Add(Overflow::Wrap), index, Value::int32(1))?;
    emit.ir.store(position, next.operand, Access::ANY);
    let more = emit.compare(Comparison::Lt, next, count)?;
    emit.ir.branch(more, repeat, done, None);

    emit.ir.switch_to(done);
    emit.return_result(&shape, result)?;
    Ok(emit.finish())
}

/// Calls a replacement whose parameters pass like the method's own, but for integers in place of pointers and so on.
pub fn adapter(cx: &Context, method: MethodId, replacement: MethodId) -> Result<Imported> {
    let (own, theirs) = (cx.shape(method)?.signature.clone(), cx.shape(replacement)?.signature.clone());
    let floats = |signature: &Signature| {
        let types = signature.params.iter().map(|param| param.ty).chain(signature.results.iter().copied());
        (signature.params.len(), types.map(|ty| ty.uses_vector_register().then_some(ty)).collect::<Vec<_>>())
    };
    if floats(&own) != floats(&theirs) {
        return invalid!("its replacement {} does not pass its arguments alike", cx.types.method_display(replacement));
    }
    let mut emit = Emitter::new(cx, own.clone());
    let args = emit
        .ir
        .params()
        .into_iter()
        .zip(&theirs.params)
        .map(|(arg, param)| emit.ir.resize(arg, param.ty, false))
        .collect();
    let callee = emit.symbol(Code::Method(replacement));
    let results = emit.ir.call(callee, theirs, args);
    let results = results.into_iter().zip(own.results).map(|(result, ty)| emit.ir.resize(result, ty, false)).collect();
    emit.ir.terminate(Terminator::Return(results));
    Ok(emit.finish())
}
