//! Calls between managed and native code, in both directions.

use cilc_abi::exception::FILTER_FRAMES;
use cilc_ir::{Access, Inlining, Likely, Op, Operand, Signature, Terminator, Ty};
use cilc_items::{Catch, Code, DataItem, Helper, Item};
use cilc_types::{AssemblyId, MethodId, PInvokeImport, TypeId, TypeKind};

use crate::context::{Context, Imported};
use crate::convention::Shape;
use crate::emit::{Emitter, Kind, Value};
use crate::error::Result;
use crate::marshal::{self, Declaration};
use crate::native::{CType, NativeShape, native_call_signature};

/// What `cilc_enter_managed` may save in its caller's frame.
const SAVED_TRANSITION_SIZE: u32 = 128;
/// The record that a way in from native code shares with its filter is a `FilterFrame`, an [`Escape`], and what was saved.
const ESCAPE_OFFSET: u32 = 8;
const SAVED_TRANSITION_OFFSET: u32 = 16;

/// How far an exception may go from a call that native code made. One that would have to go further ends the process.
#[derive(Clone, Copy)]
enum Escape {
    /// To a managed caller that used the function pointer itself.
    ToDirectCaller,
    /// To the nearest managed frame. On `dotnet` it is the VM that refuses a signature, and its exceptions pass C's frames.
    PastNativeFrames,
}

/// The body of a `[RuntimeImport]` method.
pub fn call_runtime(emit: &mut Emitter, method: MethodId, symbol: &str, args: &[Value]) -> Result<Option<Value>> {
    let shape = native_shape(emit.cx, method)?;
    let callee = emit.symbol(Item::External(symbol.into()));
    shape.call(emit, args, |emit, operands| emit.ir.call(callee, shape.signature.clone(), operands))
}

pub fn runtime_entry(cx: &Context, method: MethodId) -> Result<Imported> {
    let shape = native_shape(cx, method)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let args = shape.receive_arguments(&mut emit)?;
    let result = emit.call(method, &args)?;
    shape.return_result(&mut emit, result)?;
    Ok(emit.finish())
}

fn native_shape(cx: &Context, method: MethodId) -> Result<NativeShape> {
    let signature = cx.types.signature(method)?;
    NativeShape::new(
        cx,
        signature.params.iter().copied().map(CType::Managed).collect(),
        CType::Managed(signature.return_type),
    )
}

/// The body of a P/Invoke.
pub fn call_import(
    emit: &mut Emitter,
    method: MethodId,
    import: &PInvokeImport,
    args: &[Value],
) -> Result<Option<Value>> {
    let plan = match Declaration::of_import(emit.cx, method, import)?.outgoing(emit.cx) {
        Ok(plan) => plan,
        Err(refusal) => return refusal.throw_instead_of_call(emit, emit.types.signature(method)?.return_type),
    };
    let cell = emit.symbol(DataItem::ImportCell(method));
    let known = emit.ir.load(Ty::Ptr, cell, Access::ANY);
    let unresolved = emit.ir.is_zero(known);
    emit.when(unresolved, Some(Likely::False), |emit| {
        let search_path = Value::int32(search_path(emit.cx, method).unwrap_or(-1));
        let record = Value::native(emit.symbol(DataItem::Assembly(emit.types.method_assembly(method))));
        emit.call_helper(
            Helper::ResolvePInvoke,
            &[Value::native(cell), emit.text(import.library), emit.text(import.entry_point), search_path, record],
        )
    })?;
    let code = emit.ir.load(Ty::Ptr, cell, Access::ANY);
    let result = marshal::call_native(emit, &plan, code, args)?;
    // Native code cannot be aborted, so a thread that was in it notices as it returns.
    if emit.cx.polls_for_aborts.get() && !emit.cx.is_platform(emit.types.method_assembly(method)) {
        emit.call_aborts("Poll", &[])?;
    }
    Ok(result)
}

/// The `DllImportSearchPath` of a P/Invoke. The framework's libraries are found in the default places.
fn search_path(cx: &Context, method: MethodId) -> Option<i32> {
    let assembly = Some(cx.types.method_assembly(method)).filter(|&assembly| !cx.is_platform(assembly))?;
    cx.types.search_path(method).or_else(|| cx.types.search_path(assembly))
}

pub fn unmanaged_call(cx: &Context, pointer: TypeId, assembly: AssemblyId) -> Result<Imported> {
    let TypeKind::FunctionPointer(&signature) = cx.types.kind(pointer) else {
        unreachable!("the type was made from the signature of a call")
    };
    let shape = cx.shape_of([pointer].iter().chain(signature.params).copied(), signature.return_type)?;
    outgoing_stub(cx, &shape, &Declaration::of_call(assembly, signature), |_, pointer| Ok(pointer.operand))
}

pub fn native_delegate(cx: &Context, ty: TypeId) -> Result<Imported> {
    let shape = cx.shape(cx.invoke_method(ty)?)?;
    outgoing_stub(cx, &shape, &Declaration::of_delegate(cx, ty)?, |emit, delegate| {
        emit.delegate_code(delegate.not_null(), "_methodPtrAux")
    })
}

/// A function that finds native code through its first argument, and passes it the others.
fn outgoing_stub(
    cx: &Context,
    shape: &Shape,
    declaration: &Declaration,
    find_code: impl FnOnce(&mut Emitter, Value) -> Result<Operand>,
) -> Result<Imported> {
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let args = emit.receive_arguments(shape)?;
    let code = find_code(&mut emit, args[0])?;
    let result = match declaration.outgoing(cx) {
        Ok(plan) => marshal::call_native(&mut emit, &plan, code, &args[1..])?,
        Err(refusal) => refusal.throw_instead_of_call(&mut emit, shape.result.0)?,
    };
    emit.return_result(shape, result)?;
    Ok(emit.finish())
}

/// The frame that the collector scans from while a thread is in native code. It is never inlined, so that the frames
/// above it stay still.
pub fn native_call(cx: &Context, native: &Signature) -> Imported {
    let mut emit = Emitter::new(cx, native_call_signature(native));
    emit.ir.function.inlining = Inlining::Never;
    let params = emit.ir.params();
    let enter = if native.never_throws { "cilc_enter_native" } else { "cilc_enter_throwing_native" };
    emit.call_external(enter, Vec::new(), None);
    let results = emit.ir.call(params[0], native.clone(), params[1..].to_vec());
    emit.call_external("cilc_leave_native", Vec::new(), None);
    for (&arg, _) in params[1..].iter().zip(&native.params).filter(|(_, param)| param.ty == Ty::Ptr) {
        emit.ir.effect(Op::KeepAlive(arg));
    }
    emit.ir.terminate(Terminator::Return(results.to_vec()));
    emit.finish()
}

/// Where native code calls an `[UnmanagedCallersOnly]` method.
pub fn native_entry(cx: &Context, method: MethodId) -> Result<Imported> {
    entry(cx, &native_shape(cx, method)?, Escape::ToDirectCaller, |emit, args| emit.call(method, args))
}

/// Where a thunk sends native code that calls a delegate.
pub fn delegate_entry(cx: &Context, ty: TypeId) -> Result<Imported> {
    match Declaration::of_delegate(cx, ty)?.incoming(cx) {
        Ok(plan) => entry(cx, &plan.shape, Escape::ToDirectCaller, |emit, args| {
            let called = cx.types.find_method(marshal::support_type(cx, "Thunks", &[])?, "Called", 0)?;
            let delegate = emit.evaluate(called, &[])?.not_null();
            marshal::answer_call(emit, &plan, (cx.invoke_method(ty)?, delegate), args)
        }),
        Err(refusal) => {
            let shape = NativeShape::new(cx, Vec::new(), CType::Managed(TypeId::VOID))?;
            entry(cx, &shape, Escape::PastNativeFrames, |emit, _| refusal.throw_instead_of_call(emit, TypeId::VOID))
        }
    }
}

/// Runs `run` as managed code, on any thread.
fn entry(
    cx: &Context,
    shape: &NativeShape,
    escape: Escape,
    run: impl FnOnce(&mut Emitter, &[Value]) -> Result<Option<Value>>,
) -> Result<Imported> {
    let mut emit = Emitter::new(cx, shape.signature.clone());
    emit.ir.function.inlining = Inlining::Never;
    let record = Operand::Slot(emit.ir.memory_slot(SAVED_TRANSITION_OFFSET + SAVED_TRANSITION_SIZE, 16));
    let (escape_address, saved) =
        (emit.ir.field(record, ESCAPE_OFFSET), emit.ir.field(record, SAVED_TRANSITION_OFFSET));
    emit.ir.store(escape_address, Operand::i32(escape as i32), Access::ANY);
    emit.call_external("cilc_enter_managed", vec![saved], None);
    let head = emit.symbol(Item::ExternalThreadLocal(FILTER_FRAMES));
    let outer = emit.ir.load(Ty::Ptr, head, Access::ANY);
    emit.ir.store(record, outer, Access::ANY);
    emit.ir.store(head, record, Access::ANY);

    let landing = emit.ir.new_block(None);
    let body = emit.ir.new_block(Some(landing));
    emit.ir.jump(body);
    emit.ir.switch_to(landing);
    emit.ir.function.blocks[landing].catches =
        Some(vec![cx.symbol(DataItem::Catch(Catch::Filter(cx.symbol(Code::NativeEntryFilter))))]);
    let exception = emit.ir.value(Op::CaughtException, Ty::Ptr);
    emit.ir.store(head, outer, Access::ANY);
    emit.call_external("cilc_throw_from_entry", vec![exception, saved], None);

    emit.ir.switch_to(body);
    let args = shape.receive_arguments(&mut emit)?;
    let result = run(&mut emit, &args)?;
    emit.ir.store(head, outer, Access::ANY);
    emit.call_external("cilc_leave_managed", vec![saved], None);
    shape.return_result(&mut emit, result)?;
    Ok(emit.finish())
}

pub fn native_entry_filter(cx: &Context) -> Result<Imported> {
    let mut emit = Emitter::new(cx, crate::il::filter_signature());
    let (exception, record) = (Value::new(Kind::Object, emit.ir.params()[0]), emit.ir.params()[1]);
    let (escape_address, saved) =
        (emit.ir.field(record, ESCAPE_OFFSET), emit.ir.field(record, SAVED_TRANSITION_OFFSET));
    let escape = emit.ir.load(Ty::I32, escape_address, Access::ANY);
    let can_throw = emit.call_external("cilc_can_throw_from_entry", vec![saved, escape], Some(Ty::I32));
    let is_unhandled = emit.ir.is_zero(can_throw.expect("it has a result"));
    emit.when(is_unhandled, None, |emit| emit.call_helper(Helper::UnhandledFilter, &[exception]))?;
    emit.ir.terminate(Terminator::Return(vec![Operand::i32(1)]));
    Ok(emit.finish())
}
