//! How a method appears in stack traces: its line, as `System.Diagnostics.StackTrace` writes it, and its identity.

use cilc_abi::trace::method_flags;
use cilc_ir::{FrameDetail, Function, IlOffset, TraceOrigin};
use cilc_metadata::{Row, flags};
use cilc_types::{AssemblyId, MethodId, TypeId, TypeKind, TypeSystem};

use crate::context::Context;

const DIAGNOSTICS: &str = "System.Diagnostics";

/// Makes a function appear in traces as this method.
pub fn give(cx: &Context, function: &mut Function, method: MethodId) {
    let types = cx.types;
    let mut statements = function.trace_origin.detail.take().map(|detail| detail.statements).unwrap_or_default();
    (function.trace_name, function.trace_origin) = Default::default();
    let shown = shown_as(cx, method).and_then(|shown| types.method_definition(shown));
    let Some((definition, Ok(method))) = shown.map(|definition| (definition, types.open_method(definition))) else {
        return;
    };
    let mut known = cx.trace_names.borrow_mut();
    let (name, flags) = known.entry(definition).or_insert_with(|| (line_of(types, method), flags_of(types, method)));
    statements.sort_unstable();
    statements.dedup();
    function.trace_name.clone_from(name);
    function.trace_origin = TraceOrigin {
        assembly: (definition.assembly != AssemblyId::CORELIB).then(|| types.assembly_name(definition.assembly)),
        flags: *flags,
        detail: Some(Box::new(FrameDetail {
            row: definition.row.token().row(),
            bare_name: Some(types.method_name(method)),
            statements,
            is_exact: false,
        })),
    };
}

/// Notes that a statement of the function's method starts here.
pub fn start_statement(function: &mut Function, at: IlOffset) {
    function.trace_origin.detail.get_or_insert_default().statements.push(at);
}

/// What a program can ask of its stack frames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrameUse {
    Text,
    Details,
    IlOffsets,
}

impl FrameUse {
    /// Gives a function what this use needs, and no more.
    pub fn apply(self, function: &mut Function) {
        let origin = &mut function.trace_origin;
        if self != FrameUse::Text {
            // Keeping every call of a library apart would cost too much.
            origin
                .detail
                .iter_mut()
                .for_each(|detail| detail.is_exact = self == FrameUse::IlOffsets && !function.library);
            return;
        }
        origin.detail = None;
        // The text of a trace shows a hidden method only if it is the one that catches.
        let catches =
            || function.blocks.values().any(|block| block.catches.as_ref().is_some_and(|list| !list.is_empty()));
        if origin.flags & method_flags::HIDDEN != 0 && !catches() {
            (function.trace_name, origin.flags) = (None, 0);
        }
    }
}

/// The runtime's own methods have no frame, unless one does the job of a method that `dotnet` has a frame for.
fn shown_as(cx: &Context, method: MethodId) -> Option<MethodId> {
    if cx.types.method_assembly(method) != cx.options.support {
        return Some(method);
    }
    let arguments = cx.types.attribute(method, "Cilc", "ShownAsAttribute").ok()??;
    let [owner, name] = &arguments.fixed[..] else { return None };
    cx.types.methods_named(cx.types.corelib_type(owner.as_str()?).ok()?, name.as_str()?).next()
}

fn flags_of(types: &TypeSystem, method: MethodId) -> u32 {
    let owner = types.method_owner(method);
    let is_machine = |ty| types.corelib_name(ty) == Some(("System.Runtime.CompilerServices", "IAsyncStateMachine"));
    let is_async = types.method_name(method) == "MoveNext" && types.declared_interfaces(owner).any(is_machine);
    let inlines = types.method_impl_flags(method) & flags::method_impl::AGGRESSIVE_INLINING != 0;
    let is_hidden = inlines
        || types.has_attribute(method, DIAGNOSTICS, "StackTraceHiddenAttribute")
        || types.has_attribute(owner, DIAGNOSTICS, "StackTraceHiddenAttribute");
    let is_framework = types.is_framework(types.method_assembly(method));
    let outermost = std::iter::successors(Some(owner), |&ty| types.declaring_type(ty)).last().unwrap_or(owner);
    let flags = [
        (is_async, method_flags::ASYNC),
        (is_hidden, method_flags::HIDDEN),
        (is_framework, method_flags::FRAMEWORK),
        (is_framework && inlines, method_flags::INLINED_IN_FRAMEWORK),
        (types.type_namespace(outermost) == DIAGNOSTICS, method_flags::DIAGNOSTICS),
    ];
    flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)).sum()
}

fn line_of(types: &TypeSystem, method: MethodId) -> Option<String> {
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
