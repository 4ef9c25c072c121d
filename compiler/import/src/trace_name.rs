//! A method's line in a stack trace, as `System.Diagnostics.StackTrace` writes it.

use cilc_ir::{Function, TraceOrigin};
use cilc_metadata::flags;
use cilc_types::{AssemblyId, MethodId, TypeId, TypeKind, TypeSystem};

use crate::context::Context;

/// Makes a function appear in traces as this method.
pub fn give(cx: &Context, function: &mut Function, method: MethodId) {
    let (types, assembly) = (cx.types, cx.types.method_assembly(method));
    let is_machine = |ty| types.corelib_name(ty) == Some(("System.Runtime.CompilerServices", "IAsyncStateMachine"));
    function.trace_name = types
        .method_definition(method)
        .and_then(|definition| cx.trace_names.borrow_mut().entry(definition).or_insert_with(|| of(cx, method)).clone());
    function.trace_origin = TraceOrigin {
        assembly: (assembly != AssemblyId::CORELIB).then(|| types.assembly_name(assembly)),
        is_async: types.method_name(method) == "MoveNext"
            && types.declared_interfaces(types.method_owner(method)).any(is_machine),
    };
}

/// `None` for a method that traces leave out.
pub fn of(cx: &Context, method: MethodId) -> Option<String> {
    let types = cx.types;
    let method = types.open_method(types.method_definition(method)?).ok()?;
    let owner = types.method_owner(method);
    let is_hidden = types.method_assembly(method) == cx.options.support
        || types.method_impl_flags(method) & flags::method_impl::AGGRESSIVE_INLINING != 0
        || types.has_attribute(method, "System.Diagnostics", "StackTraceHiddenAttribute")
        || types.has_attribute(owner, "System.Diagnostics", "StackTraceHiddenAttribute");
    if is_hidden {
        return None;
    }
    match state_machine_source(types, method) {
        Some((source, true)) => Some(format!("{}+{}()", describe(types, source)?, types.method_name(method))),
        Some((source, false)) => describe(types, source),
        None => describe(types, method),
    }
}

/// The async method or iterator that a state machine's method was made from, and whether it is an iterator.
fn state_machine_source(types: &TypeSystem, method: MethodId) -> Option<(MethodId, bool)> {
    let machine = types.method_owner(method);
    let source_name = types.type_name(machine).strip_prefix('<')?.rsplit_once(">d")?.0;
    let suffix = format!("+{}", types.type_name(machine));
    types.methods_named(types.declaring_type(machine)?, source_name).find_map(|source| {
        let kinds = [
            ("AsyncStateMachineAttribute", false),
            ("IteratorStateMachineAttribute", true),
            ("AsyncIteratorStateMachineAttribute", true),
        ];
        kinds.into_iter().find_map(|(attribute, is_iterator)| {
            let arguments = types.attribute(source, "System.Runtime.CompilerServices", attribute).ok()??;
            arguments.fixed.first()?.as_str()?.ends_with(&suffix).then_some((source, is_iterator))
        })
    })
}

fn describe(types: &TypeSystem, method: MethodId) -> Option<String> {
    let owner = types.definition_full_name(types.definition(types.method_owner(method))?).replace('+', ".");
    let type_parameters: Vec<&str> =
        types.method_args(method).iter().map(|&parameter| types.type_name(parameter)).collect();
    let type_parameters =
        if type_parameters.is_empty() { String::new() } else { format!("[{}]", type_parameters.join(",")) };
    let rows = types.parameter_rows(method).ok()?;
    let parameter = |(&ty, row): (&TypeId, &cilc_types::Parameter)| {
        format!("{} {}", short_name(types, ty), row.name).trim_end().to_owned()
    };
    let parameters: Vec<String> = types.signature(method).ok()?.params.iter().zip(&rows[1..]).map(parameter).collect();
    Some(format!("{owner}.{}{type_parameters}({})", types.method_name(method), parameters.join(", ")))
}

/// `Type.Name`.
fn short_name(types: &TypeSystem, ty: TypeId) -> String {
    match types.kind(ty) {
        TypeKind::Vector(element) => format!("{}[]", short_name(types, element)),
        TypeKind::Array(element, 1) => format!("{}[*]", short_name(types, element)),
        TypeKind::Array(element, rank) => format!("{}[{}]", short_name(types, element), ",".repeat(rank as usize - 1)),
        TypeKind::Pointer(target) => format!("{}*", short_name(types, target)),
        TypeKind::ByRef(target) => format!("{}&", short_name(types, target)),
        _ => types.type_name(ty).to_owned(),
    }
}
