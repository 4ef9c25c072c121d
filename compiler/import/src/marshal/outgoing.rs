//! A call to native code: convert the arguments, call, convert what comes back, and release it all whatever happens.

use cilc_ir::{Likely, Op, Operand, Predicate, Terminator, Ty};
use cilc_items::Code;
use cilc_types::AssemblyId;
use cilc_types::TypeId;

use super::plan::{Crossing, Declaration, Plan};
use super::transfer::{Transfer, cleared_variable, require_target};
use super::{Extra, support_type};
use crate::emit::{Callee, Emitter, Kind, Place, Value};
use crate::error::Result;
use crate::native::call_with_transition;

struct Call<'c> {
    plan: &'c Plan,
    args: &'c [Value],
    /// One for each parameter that is converted.
    transfers: Vec<Option<Transfer>>,
    /// The result's variable and transfer, if it is converted.
    result: Option<(Place, Transfer)>,
    cleanup: Option<Value>,
}

/// A plan that is not direct needs a function of its own, with no exception handlers.
pub fn call_native(emit: &mut Emitter, plan: &Plan, code: Operand, args: &[Value]) -> Result<Option<Value>> {
    let call = Call::new(emit, plan, args)?;
    let outer = call.begin_protection(emit)?;
    let native_args = call.send(emit)?;
    let returned = call.invoke(emit, code, native_args)?;
    let result = call.receive(emit, returned)?;
    if let Some(outer) = outer {
        emit.ir.jump(outer);
        emit.ir.switch_to(outer);
        call.release(emit)?;
    }
    for arg in args.iter().filter(|arg| arg.kind == Kind::Object) {
        emit.ir.effect(Op::KeepAlive(arg.operand));
    }
    Ok(result)
}

impl<'c> Call<'c> {
    fn new(emit: &mut Emitter, plan: &'c Plan, args: &'c [Value]) -> Result<Call<'c>> {
        let has_fields =
            |crossing: &Crossing| crossing.marshaller.as_ref().is_some_and(|it| it.extra == Extra::Cleanup);
        let cleanup = plan.params.iter().any(has_fields).then(|| cleared_variable(emit, TypeId::OBJECT)).transpose()?;
        let cleanup = cleanup.map(Place::byref);
        let mut transfers = Vec::new();
        for (param, &arg) in plan.params.iter().zip(args) {
            let Some(marshaller) = &param.marshaller else {
                transfers.push(None);
                continue;
            };
            let managed = if param.by_reference {
                require_target(emit, arg).and(Ok(arg))?
            } else {
                emit.in_memory(arg, param.ty)?.byref()
            };
            let native = marshaller.native.zeroed(emit)?;
            transfers.push(Some(Transfer::new(
                emit,
                marshaller,
                managed,
                native,
                cleanup.filter(|_| has_fields(param)),
            )?));
        }
        let mut result = None;
        if let Some(marshaller) = &plan.result.marshaller {
            let (variable, native) = (cleared_variable(emit, plan.result.ty)?, marshaller.native.zeroed(emit)?);
            result = Some((variable, Transfer::new(emit, marshaller, variable.byref(), native, None)?));
        }
        Ok(Call { plan, args, transfers, result, cleanup })
    }

    fn all_transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.transfers.iter().flatten().chain(self.result.as_ref().map(|(_, transfer)| transfer))
    }

    /// Starts a `try` whose `finally` releases everything, if anything needs that. Gives a block outside it.
    fn begin_protection(&self, emit: &mut Emitter) -> Result<Option<cilc_ir::BlockId>> {
        if !self.all_transfers().any(|transfer| transfer.has(emit, "Free")) {
            return Ok(None);
        }
        let (landing, after) = (emit.ir.new_block(None), emit.ir.new_block(None));
        let body = emit.ir.new_block(Some(landing));
        emit.ir.jump(body);
        emit.ir.switch_to(landing);
        emit.ir.function.blocks[landing].catches = Some(Vec::new());
        let exception = emit.ir.value(Op::CaughtException, Ty::Ptr);
        self.release(emit)?;
        emit.ir.terminate(Terminator::Resume(exception));
        emit.ir.switch_to(body);
        Ok(Some(after))
    }

    fn send(&self, emit: &mut Emitter) -> Result<Vec<Value>> {
        let mut native_args = Vec::new();
        for ((param, transfer), &arg) in self.plan.params.iter().zip(&self.transfers).zip(self.args) {
            let Some(transfer) = transfer else {
                native_args.push(arg);
                continue;
            };
            if param.by_reference && param.is_out {
                transfer.run(emit, "Prepare")?;
            }
            if !param.is_in && !param.by_reference && transfer.has(emit, "Reserve") {
                transfer.run(emit, "Reserve")?;
            } else if param.is_in || !param.by_reference {
                transfer.run(emit, "ToNative")?;
            }
            let address = transfer.native;
            native_args.push(if param.by_reference {
                Value::native(address)
            } else {
                param.native().load(emit, address)?
            });
        }
        self.result.iter().try_for_each(|(_, transfer)| transfer.run(emit, "Prepare"))?;
        Ok(native_args)
    }

    /// Gives the native result, unless it is where its transfer expects it.
    fn invoke(&self, emit: &mut Emitter, code: Operand, mut args: Vec<Value>) -> Result<Option<Value>> {
        let (plan, native_result) = (self.plan, self.plan.result.native());
        let converted = self.result.map(|(_, transfer)| transfer.native);
        if plan.preserves_signature {
            let returned = self.call_keeping_errno(emit, code, &args)?;
            let (Some(address), Some(value)) = (converted, returned) else { return Ok(returned) };
            return native_result.store(emit, address, value).and(Ok(None));
        }
        let is_direct = converted.is_none() && plan.result.ty != TypeId::VOID;
        let direct = is_direct.then(|| native_result.zeroed(emit)).transpose()?;
        args.extend(converted.or(direct).map(Value::native));
        let status = self.call_keeping_errno(emit, code, &args)?.expect("the function returns an HRESULT");
        let has_failed = emit.ir.compare(Predicate::Lt, status.operand, Operand::i32(0));
        emit.when(has_failed, Some(Likely::False), |emit| {
            call_marshal(emit, "ThrowExceptionForHR", &[status]).map(drop)
        })?;
        direct.map(|address| native_result.load(emit, address)).transpose()
    }

    fn call_keeping_errno(&self, emit: &mut Emitter, code: Operand, args: &[Value]) -> Result<Option<Value>> {
        let plan = self.plan;
        if plan.sets_last_error {
            call_marshal(emit, "SetLastSystemError", &[Value::int32(0)])?;
        }
        let result =
            call_with_transition(emit, &plan.shape, code, args, !plan.suppresses_gc_transition, plan.may_throw)?;
        if plan.sets_last_error {
            let error = call_marshal(emit, "GetLastSystemError", &[])?;
            call_marshal(emit, "SetLastPInvokeError", error.as_slice())?;
        }
        Ok(result)
    }

    fn receive(&self, emit: &mut Emitter, returned: Option<Value>) -> Result<Option<Value>> {
        self.result.iter().try_for_each(|(_, transfer)| transfer.run(emit, "ToManaged"))?;
        for (param, transfer) in self.plan.params.iter().zip(&self.transfers) {
            if let (Some(transfer), true) = (transfer, param.is_out) {
                transfer.measure(emit, param.length, self.args)?;
                transfer.run(emit, if param.by_reference { "ToManaged" } else { "ReadBack" })?;
            }
        }
        self.result.map_or(Ok(returned), |(variable, _)| emit.take(variable).map(Some))
    }

    fn release(&self, emit: &mut Emitter) -> Result<()> {
        self.all_transfers().try_for_each(|transfer| transfer.run(emit, "Free"))?;
        if let Some(cleanup) = self.cleanup {
            emit.call(emit.types.find_method(support_type(emit.cx, "Transfer", &[])?, "Finish", 1)?, &[cleanup])?;
        }
        Ok(())
    }
}

fn call_marshal(emit: &mut Emitter, name: &str, args: &[Value]) -> Result<Option<Value>> {
    let marshal = emit.types.corelib_type("System.Runtime.InteropServices.Marshal")?;
    emit.call(emit.types.find_method(marshal, name, args.len())?, args)
}

/// An unmanaged `calli` in `assembly`, whose attributes say whether the arguments are marshalled.
pub fn call_unmanaged(
    emit: &mut Emitter,
    assembly: AssemblyId,
    code: Operand,
    signature: cilc_types::Signature,
    args: &[Value],
) -> Result<Option<Value>> {
    match Declaration::of_call(assembly, signature).outgoing(emit.cx) {
        Ok(plan) if plan.is_direct() => call_native(emit, &plan, code, args),
        Ok(_) => {
            let pointer = emit.types.function_pointer(signature);
            let shape = emit.cx.shape_of([pointer].iter().chain(signature.params).copied(), signature.return_type)?;
            let stub = Callee::Code(emit.symbol(Code::UnmanagedCall(pointer, assembly)), shape);
            emit.invoke(stub, &[&[Value::native(code)], args].concat())
        }
        Err(refusal) => refusal.throw_instead_of_call(emit, signature.return_type),
    }
}
