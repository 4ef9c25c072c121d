//! Calls between managed and native code, in both directions.

use cilc_abi::exception::FILTER_FRAMES;
use cilc_ir::{Access, Convention, Inlining, Likely, Op, Operand, Param, Signature, Terminator, Ty};
use cilc_metadata::flags;
use cilc_types::{AssemblyId, MethodId, PInvokeImport, TypeId, TypeKind};

use super::c_abi::NativeShape;
use crate::context::{Context, Imported};
use crate::emit::{Emitter, Kind, Value};
use crate::error::{Result, unsupported};
use crate::item::{Catch, Code, DataItem, Item};

const INTEROP: &str = "System.Runtime.InteropServices";
/// What `cilc_enter_managed` may save in its caller's frame.
const SAVED_TRANSITION_SIZE: u32 = 128;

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
    NativeShape::new(cx, signature.params, signature.return_type)
}

/// The body of a P/Invoke.
pub fn call_import(
    emit: &mut Emitter,
    method: MethodId,
    import: &PInvokeImport,
    args: &[Value],
) -> Result<Option<Value>> {
    let types = emit.types;
    let assembly = types.method_assembly(method);
    let cell = emit.symbol(DataItem::ImportCell(method));
    let known = emit.ir.load(Ty::Ptr, cell, Access::ANY);
    let unresolved = emit.ir.is_zero(known);
    emit.when(unresolved, Some(Likely::False), |emit| {
        let exact_spelling = Value::int32((import.flags & flags::pinvoke::EXACT_SPELLING != 0).into());
        let record = Value::native(emit.symbol(DataItem::Assembly(assembly)));
        emit.call_helper(
            "ResolvePInvoke",
            &[Value::native(cell), emit.text(import.library), emit.text(import.entry_point), exact_spelling, record],
        )
    })?;
    let code = emit.ir.load(Ty::Ptr, cell, Access::ANY);

    let mut signature = types.signature(method)?;
    signature.suppresses_gc_transition = types.has_attribute(method, INTEROP, "SuppressGCTransitionAttribute");
    if import.flags & flags::pinvoke::SET_LAST_ERROR == 0 {
        return call_unmanaged(emit, assembly, code, signature, args);
    }
    let marshal = types.corelib_type("System.Runtime.InteropServices.Marshal")?;
    emit.call(types.find_method(marshal, "SetLastSystemError", 1)?, &[Value::int32(0)])?;
    let result = call_unmanaged(emit, assembly, code, signature, args)?;
    let error = emit.evaluate(types.find_method(marshal, "GetLastSystemError", 0)?, &[])?;
    emit.call(types.find_method(marshal, "SetLastPInvokeError", 1)?, &[error])?;
    Ok(result)
}

/// Calls native code on behalf of `assembly`, whose attributes say whether the arguments are marshalled.
pub fn call_unmanaged(
    emit: &mut Emitter,
    assembly: AssemblyId,
    code: Operand,
    signature: cilc_types::Signature,
    args: &[Value],
) -> Result<Option<Value>> {
    let cx = emit.cx;
    let is_marshalled = !cx.is_system(assembly)
        && !cx.types.has_attribute(assembly, "System.Runtime.CompilerServices", "DisableRuntimeMarshallingAttribute");
    for &ty in signature.params.iter().chain([&signature.return_type]).filter(|_| is_marshalled) {
        if !is_blittable(cx, ty)? {
            return unsupported!(
                "marshalling {} is not supported; pass blittable types, or use LibraryImport",
                cx.types.type_display(ty)
            );
        }
    }
    let shape = NativeShape::new(cx, signature.params, signature.return_type)?;
    let native = Signature { never_throws: true, ..shape.signature.clone() };
    shape.call(emit, args, |emit, mut operands| {
        if signature.suppresses_gc_transition {
            return emit.ir.call(code, native, operands);
        }
        operands.insert(0, code);
        let stub = emit.symbol(Code::NativeCall(native.clone()));
        emit.ir.call(stub, native_call_signature(&native), operands)
    })
}

fn is_blittable(cx: &Context, ty: TypeId) -> Result<bool> {
    let types = cx.types;
    Ok(match types.kind(ty) {
        TypeKind::ByRef(target) => is_blittable(cx, target)?,
        _ if [TypeId::BOOL, TypeId::CHAR].contains(&ty) || types.is_reference_type(ty) => false,
        TypeKind::Named(..) if !types.is_enum(ty) => types
            .instance_fields(ty)
            .try_fold(true, |all, field| Result::Ok(all && is_blittable(cx, types.field_type(field)?)?))?,
        _ => true,
    })
}

fn native_call_signature(native: &Signature) -> Signature {
    let params = [Ty::Ptr].into_iter().chain(native.params.iter().map(|param| param.ty)).map(Param::plain).collect();
    Signature { convention: Convention::Managed, params, ..native.clone() }
}

/// The frame that the collector scans from while a thread is in native code. It is never inlined, so that the frames
/// above it stay still.
pub fn native_call(cx: &Context, native: &Signature) -> Imported {
    let mut emit = Emitter::new(cx, native_call_signature(native));
    emit.ir.function.inlining = Inlining::Never;
    let params = emit.ir.params();
    emit.call_external("cilc_enter_native", Vec::new(), None);
    let results = emit.ir.call(params[0], native.clone(), params[1..].to_vec());
    emit.call_external("cilc_leave_native", Vec::new(), None);
    for (&arg, _) in params[1..].iter().zip(&native.params).filter(|(_, param)| param.ty == Ty::Ptr) {
        emit.ir.effect(Op::KeepAlive(arg));
    }
    emit.ir.terminate(Terminator::Return(results.to_vec()));
    emit.finish()
}

/// Where native code calls an `[UnmanagedCallersOnly]` method. An exception that gets this far ends the process.
pub fn native_entry(cx: &Context, method: MethodId) -> Result<Imported> {
    let shape = native_shape(cx, method)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    emit.ir.function.inlining = Inlining::Never;
    let saved = Operand::Slot(emit.ir.memory_slot(SAVED_TRANSITION_SIZE, 16));
    emit.call_external("cilc_enter_managed", vec![saved], None);
    let (head, record) =
        (emit.symbol(Item::ExternalThreadLocal(FILTER_FRAMES)), Operand::Slot(emit.ir.memory_slot(8, 8)));
    let outer = emit.ir.load(Ty::Ptr, head, Access::ANY);
    emit.ir.store(record, outer, Access::ANY);
    emit.ir.store(head, record, Access::ANY);

    let landing = emit.ir.new_block(None);
    let body = emit.ir.new_block(Some(landing));
    emit.ir.jump(body);
    emit.ir.switch_to(landing);
    emit.ir.function.blocks[landing].catches =
        Some(vec![cx.symbol(DataItem::Catch(Catch::Filter(cx.symbol(Code::NativeEntryFilter))))]);
    emit.ir.value(Op::CaughtException, Ty::Ptr);
    emit.call_external("abort", Vec::new(), None);

    emit.ir.switch_to(body);
    let args = shape.receive_arguments(&mut emit)?;
    let result = emit.call(method, &args)?;
    emit.ir.store(head, outer, Access::ANY);
    emit.call_external("cilc_leave_managed", vec![saved], None);
    shape.return_result(&mut emit, result)?;
    Ok(emit.finish())
}

pub fn native_entry_filter(cx: &Context) -> Result<Imported> {
    let mut emit = Emitter::new(cx, crate::il::filter_signature());
    let accepts = emit.evaluate_helper("UnhandledFilter", &[Value::new(Kind::Object, emit.ir.params()[0])])?;
    emit.ir.terminate(Terminator::Return(vec![accepts.operand]));
    Ok(emit.finish())
}
