//! Calls whose result depends on who makes them. CoreCLR walks the stack to learn that; the importer knows already.
//! A call through a delegate or reflection still walks the stack, in `Callers.cs`.

use cilc_items::DataItem;
use cilc_types::{AssemblyId, MethodId};

use super::lookups;
use crate::emit::{Emitter, Value};
use crate::error::Result;

/// The result of the call, if it was expanded.
pub fn expand_for_caller(
    emit: &mut Emitter,
    caller: MethodId,
    method: MethodId,
    args: &[Value],
) -> Result<Option<Value>> {
    let types = emit.types;
    if types.method_assembly(method) != AssemblyId::CORELIB {
        return Ok(None);
    }
    if let Some(result) = lookups::resolve(emit, caller, method, args)? {
        return Ok(Some(result));
    }
    let is_open = emit.cx.options.world.is_open();
    match (types.type_name(types.method_owner(method)), types.method_name(method)) {
        ("Assembly", "GetExecutingAssembly") if args.is_empty() => assembly_of(emit, caller).map(Some),
        // The frames on the way to the collector would lie over what the caller's earlier calls left behind.
        ("GC", "Collect" | "GetTotalMemory") if !emit.cx.is_system(types.method_assembly(caller)) => {
            emit.call_external("cilc_wipe_dead_stack", Vec::new(), None);
            Ok(None)
        }
        ("MethodBase", "GetCurrentMethod") if is_open && args.is_empty() => {
            let Some(definition) = types.method_definition(caller) else { return Ok(None) };
            let handle = Value::native(emit.symbol(DataItem::MethodHandle(types.open_method(definition)?)));
            let expose = types.find_method(emit.cx.support_type("Callers")?, "MethodAt", 1)?;
            emit.evaluate(expose, &[handle]).map(Some)
        }
        ("Type", "GetType") if is_open && types.is_static(method) => {
            let params = [types.signature(method)?.params, &[types.corelib_type("System.Reflection.RuntimeAssembly")?]];
            let find =
                types.find_method_with_params(emit.cx.support_type("TypeSearch")?, "GetType", &params.concat())?;
            let assembly = assembly_of(emit, caller)?;
            emit.evaluate(find, &[args, &[assembly]].concat()).map(Some)
        }
        _ => lookups::demand_metadata(emit, caller, method, args).map(|()| None),
    }
}

fn assembly_of(emit: &mut Emitter, method: MethodId) -> Result<Value> {
    let record = Value::native(emit.symbol(DataItem::Assembly(emit.types.method_assembly(method))));
    let expose = emit.types.find_method(emit.cx.support_type("Assemblies")?, "AssemblyOf", 1)?;
    emit.evaluate(expose, &[record])
}
