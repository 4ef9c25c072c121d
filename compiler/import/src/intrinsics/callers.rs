//! Calls whose result depends on who makes them. CoreCLR walks the stack to learn that; the importer knows already.
//! A call through a delegate or reflection still walks the stack, in `Callers.cs`.

use cilc_ir::Tier;
use cilc_items::DataItem;
use cilc_metadata::Token;
use cilc_types::{AssemblyId, MethodId, TypeId, TypeSystem};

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
    let assembly = types.method_assembly(method);
    if !emit.cx.is_platform(assembly) {
        // The unused parts of its frame would keep what the caller's earlier calls left there.
        if may_call_the_collector(types, method) {
            prepare_to_collect(emit);
        }
        return Ok(None);
    }
    match (types.type_name(types.method_owner(method)), types.method_name(method)) {
        _ if assembly != AssemblyId::CORELIB => emit.cx.environment.expand_call(emit, caller, method, args),
        ("Assembly", "GetExecutingAssembly") if args.is_empty() => emit.assembly_of(caller).map(Some),
        ("ArrayPool`1", "get_Shared")
            if emit.cx.is_interpreting() && emit.cx.is_platform(types.method_assembly(caller)) =>
        {
            let pool =
                types.instantiate(emit.cx.support_type("ScratchPool`1")?, types.type_args(types.method_owner(method)));
            emit.new_default(pool).map(Some)
        }
        // The frames on the way to the collector would lie over what the caller's earlier calls left behind.
        ("GC", "Collect" | "GetTotalMemory") if !emit.cx.is_platform(types.method_assembly(caller)) => {
            prepare_to_collect(emit);
            Ok(None)
        }
        // So would those in which a thread of the pool waits or runs a task's continuations, over what the task left.
        names @ (("LowLevelLifoSemaphore", "Wait") | ("Task", "Finish"))
            if names.0 != "Task" || types.method_name(caller) == "ExecuteWithThreadLocal" =>
        {
            emit.call_external("cilc_wipe_dead_stack", Vec::new(), None);
            Ok(None)
        }
        ("Type", "GetType") if let Some(ty) = constant_type(emit, caller, method, args) => {
            Ok(Some(emit.type_object(ty)))
        }
        _ => emit.cx.environment.expand_call(emit, caller, method, args),
    }
}

/// A method that asks for a collection expects its finished callees to keep nothing alive. Their frames can be wiped, but
/// not the variables of those that were inlined.
fn prepare_to_collect(emit: &mut Emitter) {
    emit.call_external("cilc_wipe_dead_stack", Vec::new(), None);
    emit.ir.function.tier = Tier::Script;
}

/// It looks at bytes, not instructions, since it is asked about every call and a wrong yes does no harm.
fn may_call_the_collector(types: &TypeSystem, method: MethodId) -> bool {
    const CALL: u8 = 0x28;
    let Some(definition) = types.method_definition(method) else { return false };
    let metadata = types.metadata(definition.assembly);
    let is_collector = |&[opcode, token @ ..]: &[u8; 5]| {
        let row = metadata.row(Token(u32::from_le_bytes(token))).filter(|_| opcode == CALL);
        row.map(|row| metadata.member_ref(row)).is_some_and(|member| {
            matches!(member.name, "Collect" | "GetTotalMemory")
                && metadata.type_name(member.parent) == Some(("System", "GC"))
        })
    };
    types.body(method).ok().flatten().is_some_and(|body| body.code.array_windows().any(is_collector))
}

/// The type that `Type.GetType` is sure to find, which then needs no metadata at run time.
fn constant_type(emit: &Emitter, caller: MethodId, method: MethodId, args: &[Value]) -> Option<TypeId> {
    let (&[name] | &[name, _], true) = (args, emit.types.is_static(method)) else { return None };
    let assembly = emit.types.method_assembly(caller);
    // Our parser skips an assembly's version, and does not check type arguments against their constraints.
    let is_plain = |name: &String| emit.cx.is_platform(assembly) || !name.contains(['=', '[']);
    emit.types.parse_type_name(assembly, &emit.constant_text(name).filter(is_plain)?).ok()
}

impl Emitter<'_> {
    /// The `Assembly` object that a method belongs to.
    pub fn assembly_of(&mut self, method: MethodId) -> Result<Value> {
        let record = Value::native(self.symbol(DataItem::Assembly(self.types.method_assembly(method))));
        let expose = self.types.find_method(self.cx.support_type("Assemblies")?, "AssemblyOf", 1)?;
        self.evaluate(expose, &[record])
    }
}
