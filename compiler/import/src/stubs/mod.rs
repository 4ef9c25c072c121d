//! Builds every kind of function: decides where a method's body comes from, and makes the code that has no CIL.

mod dynamic_dispatch;
mod interop;
mod reflection;
mod run_time;
mod thunks;

use cilc_framework::{Accessor, AccessorTarget, Binding, Unbound};
use cilc_ir::{Inlining, Operand};
use cilc_items::{Code, DataItem, Helper};
use cilc_metadata::flags;
use cilc_types::{MethodId, TypeId, TypeSystem};

use crate::context::{Context, Imported};
use crate::emit::{Callee, Emitter, Expanded, Value};
use crate::error::{Failure, Problem, Result, unsupported};
use crate::il::{self, Part};
use crate::{intrinsics, trace_name};

type Built = std::result::Result<Imported, Failure>;

pub fn build(cx: &Context, code: &Code) -> Built {
    Ok(match *code {
        Code::Method(method) => return build_method(cx, method),
        Code::Filter(method, clause) => {
            let body = cx.types.body(method)?.expect("the filter was found in this body");
            let mut filter = il::import(cx, method, body, Part::Filter(clause))?;
            filter.function.cold = true;
            filter.function.trace_origin = Default::default();
            filter
        }
        Code::UnwrappedTest(class) => {
            let mut emit = Emitter::new(cx, il::filter_signature());
            let verdict = emit.test_unwrapped(emit.ir.params()[0], class)?;
            emit.ir.terminate(cilc_ir::Terminator::Return(vec![verdict]));
            emit.finish()
        }
        Code::Unboxing(method) => thunks::unboxing(cx, method)?,
        Code::StaticDelegate(method) => thunks::static_delegate(cx, method)?,
        Code::OpenDelegate(ty) => thunks::open_delegate(cx, ty)?,
        Code::Multicast(ty) => thunks::multicast(cx, ty)?,
        Code::Initializer(ty) => initializer(cx, ty)?,
        Code::ThreadStatic(field) => run_time::thread_static(cx, field)?,
        Code::DefaultConstructor(ty) => {
            let shape = cx.shape_of(std::iter::empty(), ty)?;
            let mut emit = Emitter::new(cx, shape.signature.clone());
            let instance = emit.new_default(ty)?;
            emit.return_result(&shape, Some(instance))?;
            emit.finish()
        }
        Code::NativeEntry(method) => interop::native_entry(cx, method)?,
        Code::DelegateEntry(ty) => interop::delegate_entry(cx, ty)?,
        Code::NativeDelegate(ty) => interop::native_delegate(cx, ty)?,
        Code::UnmanagedCall(pointer, assembly) => interop::unmanaged_call(cx, pointer, assembly)?,
        Code::DynamicDispatch(method) => dynamic_dispatch::forward(cx, method)?,
        Code::Invoker(pointer) => reflection::invoker(cx, pointer)?,
        Code::VirtualCall(method) => reflection::virtual_call(cx, method)?,
        Code::NativeEntryFilter => interop::native_entry_filter(cx)?,
        Code::RuntimeEntry(method) => interop::runtime_entry(cx, method)?,
        Code::NativeCall(ref signature) => interop::native_call(cx, signature),
    })
}

/// A function that throws what `dotnet` would on reaching code that it cannot compile.
pub fn build_failure(cx: &Context, code: &Code, failure: Failure) -> Built {
    let (signature, method) = match *code {
        // A method whose signature does not load has no callers, though a dispatch table may hold it.
        Code::Method(method) => {
            (cx.shape(method).map(|shape| shape.signature.clone()).unwrap_or_default(), Some(method))
        }
        Code::Filter(..) => (il::filter_signature(), None),
        _ => (cilc_ir::Signature::default(), None),
    };
    let name = method.map_or_else(|| "A method".to_owned(), |method| cx.types.method_display(method));
    let (class, message) = match &failure.problem {
        Problem::VarArgs => ("System.InvalidProgramException", Some(failure.problem.to_string())),
        Problem::AbstractInstance => ("System.InvalidOperationException", Some(failure.problem.to_string())),
        Problem::InvalidProgram(_) => ("System.InvalidProgramException", None),
        Problem::Load(error) => (error.exception_type(), Some(error.to_string())),
        problem => ("System.PlatformNotSupportedException", Some(format!("{name} was not compiled: {problem}."))),
    };
    let mut emit = Emitter::new(cx, signature);
    emit.throw_new(class, message.as_deref())?;
    let mut imported = emit.finish();
    method.inspect(|&method| trace_name::give(cx, &mut imported.function, method));
    Ok(Imported { failure: Some(failure), ..imported })
}

fn build_method(cx: &Context, method: MethodId) -> Built {
    let types = cx.types;
    let shape = cx.shape(method)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let args = emit.receive_arguments(&shape)?;
    let mut source = method;
    let mut imported = match (intrinsics::expand(&mut emit, method, &args)?, cx.bindings.binding(method)?) {
        (Expanded::To(result), _) => emit.return_result(&shape, result).map(|()| emit.finish())?,
        (Expanded::Declined, Binding::Own) if let Some(body) = types.body(method)? => {
            il::import(cx, method, body, Part::Method)?
        }
        (Expanded::Declined, Binding::Replaced(replacement)) => {
            source = replacement;
            if cx.shape(replacement)?.signature == shape.signature {
                build_method(cx, replacement)?
            } else {
                thunks::adapter(cx, method, replacement)?
            }
        }
        _ if types.is_canonical_method(method) => return Err(Problem::NotShareable.into()),
        (Expanded::Declined, binding) => {
            let result = synthesize(&mut emit, method, binding, args)?;
            emit.return_result(&shape, result)?;
            emit.finish()
        }
    };
    let (function, hints) = (&mut imported.function, types.method_impl_flags(source));
    if hints & (flags::method_impl::NO_INLINING | flags::method_impl::NO_OPTIMIZATION) != 0 {
        function.inlining = Inlining::Never;
    } else if hints & flags::method_impl::AGGRESSIVE_INLINING != 0 && function.inlining != Inlining::Never {
        function.inlining = Inlining::Aggressive;
    }
    function.cold = types.method_name(method) == ".cctor" && cx.is_platform(types.method_assembly(method));
    trace_name::give(cx, function, method);
    Ok(imported)
}

/// Emits the body of a method that has no CIL to use, and gives its result.
fn synthesize(emit: &mut Emitter, method: MethodId, binding: Binding, mut args: Vec<Value>) -> Result<Option<Value>> {
    let types = emit.types;
    let result_type = types.signature(method)?.return_type;
    match binding {
        Binding::RuntimeImport(symbol) => return interop::call_runtime(emit, method, symbol, &args),
        Binding::PInvoke(import) => return interop::call_import(emit, method, &import, &args),
        Binding::Accessor(accessor) => return access(emit, &accessor, args),
        Binding::Constant(value) => {
            return (result_type != TypeId::VOID).then(|| emit.constant(result_type, value.unwrap_or(0))).transpose();
        }
        Binding::Throw { exception, message } => emit.throw_new(exception, Some(&message))?,
        Binding::Unbound(_) if serves_reflection(types, method) => {
            emit.throw_with(Helper::ThrowMemberReflection, &[])?
        }
        Binding::Unbound(Unbound::FCall) => {
            return unsupported!("it is a call into CoreCLR that cilc does not provide");
        }
        Binding::Unbound(Unbound::QCall { entry_point }) => {
            return unsupported!("it calls CoreCLR's {entry_point}, which cilc does not provide");
        }
        _ if types.is_abstract_method(method) => {
            emit.throw_new("System.BadImageFormatException", Some("Bad IL format."))?
        }
        _ => match (emit.direct_callee(method, &mut args)?, types.method_definition(method)) {
            (callee @ Callee::Code(..), _) | (callee, None) => return emit.invoke(callee, &args),
            // BeginInvoke and EndInvoke.
            _ if types.is_delegate(types.method_owner(method)) => {
                emit.throw_new("System.PlatformNotSupportedException", None)?
            }
            _ => return unsupported!("it has no body"),
        },
    }
    (result_type != TypeId::VOID).then(|| emit.default_value(result_type)).transpose()
}

/// Much of the framework can reach member reflection and never does, so these calls into the VM are worth no warning.
fn serves_reflection(types: &TypeSystem, method: MethodId) -> bool {
    let owner = types.method_owner(method);
    let outermost = std::iter::successors(Some(owner), |&ty| types.declaring_type(ty)).last().unwrap_or(owner);
    let (namespace, name) = (types.type_namespace(outermost), types.type_name(outermost));
    let handles =
        ["RuntimeTypeHandle", "RuntimeMethodHandle", "RuntimeFieldHandle", "ModuleHandle", "Signature", "Delegate"];
    namespace.starts_with("System.Reflection")
        || namespace == "System.Runtime.Loader"
        || (namespace == "System" && handles.contains(&name))
}

/// The body of an `[UnsafeAccessor]` method.
fn access(emit: &mut Emitter, accessor: &Accessor, mut args: Vec<Value>) -> Result<Option<Value>> {
    for (arg, &ty) in args.iter_mut().zip(&accessor.params) {
        if emit.types.is_reference_type(ty) {
            *arg = emit.cast(*arg, ty)?;
        }
    }
    match accessor.target {
        AccessorTarget::Constructor(constructor) => emit.construct(constructor, &args).map(Some),
        AccessorTarget::Method(method) => {
            let callee = emit.virtual_callee(method, &mut args)?;
            emit.invoke(callee, &args)
        }
        AccessorTarget::StaticMethod(method) => emit.call(method, &args[1..]),
        AccessorTarget::Field(field) => Ok(Some(emit.field(args[0], field)?.byref())),
        AccessorTarget::StaticField(field) => Ok(Some(emit.static_field(field)?.byref())),
    }
}

fn initializer(cx: &Context, ty: TypeId) -> Result<Imported> {
    let shape = cx.shape_of(std::iter::empty(), TypeId::VOID)?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let constructor = cx.types.static_constructor(ty).expect("only types with a static constructor are initialised");
    let args: [Operand; 3] =
        [emit.symbol(DataItem::InitializationState(ty)), emit.symbol(Code::Method(constructor)), emit.type_handle(ty)];
    emit.call_helper(Helper::RunStaticConstructor, &args.map(Value::native))?;
    emit.return_result(&shape, None)?;
    let mut imported = emit.finish();
    (imported.function.cold, imported.function.inlining) = (true, Inlining::Never);
    Ok(imported)
}
