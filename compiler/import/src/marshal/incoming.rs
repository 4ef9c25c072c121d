//! A call from native code. Its arguments stay the caller's to free, and so is what it gets back.

use cilc_types::MethodId;

use super::plan::{Crossing, Plan};
use super::transfer::{Transfer, cleared_variable, require_target};
use crate::emit::{Emitter, Value};
use crate::error::Result;

/// Calls a delegate with the conversions of `native_args`, and gives the native result.
pub fn answer_call(
    emit: &mut Emitter,
    plan: &Plan,
    (invoke, delegate): (MethodId, Value),
    native_args: &[Value],
) -> Result<Option<Value>> {
    let (mut args, mut transfers) = (vec![delegate], Vec::new());
    for (param, &native_arg) in plan.params.iter().zip(native_args) {
        let Some(marshaller) = &param.marshaller else {
            args.push(native_arg);
            continue;
        };
        let native = if param.by_reference {
            require_target(emit, native_arg)?
        } else {
            let copy = marshaller.native.zeroed(emit)?;
            marshaller.native.store(emit, copy, native_arg).and(Ok(copy))?
        };
        let variable = cleared_variable(emit, param.ty)?;
        let transfer = Transfer::new(emit, marshaller, variable.byref(), native, None)?;
        if !param.is_in && !param.by_reference && transfer.has(emit, "Create") {
            transfer.measure(emit, param.length, native_args)?;
            transfer.run(emit, "Create")?;
        } else if param.is_in || !param.by_reference {
            transfer.measure(emit, param.length, native_args)?;
            transfer.run(emit, "ToManaged")?;
        }
        args.push(if param.by_reference { variable.byref() } else { emit.load(variable)? });
        transfers.push((param, transfer));
    }

    let result = emit.call(invoke, &args)?;
    transfers.into_iter().try_for_each(|(param, transfer)| hand_back(emit, param, transfer))?;
    let (Some(marshaller), Some(result)) = (&plan.result.marshaller, result) else { return Ok(result) };
    let (variable, native) = (emit.in_memory(result, plan.result.ty)?, marshaller.native.zeroed(emit)?);
    Transfer::new(emit, marshaller, variable.byref(), native, None)?.run(emit, "ToNative")?;
    marshaller.native.load(emit, native).map(Some)
}

fn hand_back(emit: &mut Emitter, param: &Crossing, transfer: Transfer) -> Result<()> {
    let steps: &[&str] = match (param.by_reference, param.is_in, param.is_out) {
        (_, _, false) => &["Discard"],
        (false, _, true) => &["WriteBack", "Discard"],
        (true, true, true) => &["Free", "ToNative"],
        (true, false, true) => &["ToNative"],
    };
    steps.iter().try_for_each(|step| transfer.run(emit, step))
}
