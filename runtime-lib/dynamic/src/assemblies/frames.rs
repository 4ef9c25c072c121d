//! The method of a stack frame, for `Callers.cs`. A frame that was inlined has no address of its own, so all that tells
//! its method is its assembly and its line in a trace.

use cilc_import::{DataItem, trace_name_of};
use cilc_types::{AssemblyId, MethodId, TypeDefId};

use super::Name;
use crate::vm::{self, Vm};

/// A method handle, or zero.
#[unsafe(no_mangle)]
extern "C" fn cilc_frame_method(assembly: Name, line: Name) -> usize {
    vm::with(|vm| {
        let method = vm.load_assembly(assembly.text(), "").and_then(|assembly| shown_as(vm, assembly, line.text()));
        method.map_or(0, |method| vm.address(DataItem::MethodHandle(method)))
    })
}

fn shown_as(vm: &Vm, assembly: AssemblyId, line: &str) -> Option<MethodId> {
    let (types, metadata) = (vm.types, vm.types.metadata(assembly));
    let is_named = |definition: TypeDefId| {
        line.contains(metadata.type_def(definition.row).name)
            && line.starts_with(&types.definition_full_name(definition).replace('+', "."))
    };
    // A state machine's methods are shown as the method that it was made from, which is in the enclosing type.
    let is_machine = |definition: TypeDefId| {
        metadata.type_def(definition.row).name.starts_with('<')
            && metadata.enclosing_type(definition.row).is_some_and(|row| is_named(TypeDefId { assembly, row }))
    };
    let owners = types.type_definitions(assembly).filter(|&definition| is_named(definition) || is_machine(definition));
    let is_step = |&method: &MethodId| types.method_name(method) == "MoveNext";
    let methods = owners.filter_map(|definition| types.open_type(definition).ok()).flat_map(|ty| types.methods(ty));
    let candidates = methods.filter(|method| is_step(method) || line.contains(types.method_name(*method)));
    // An async method and its state machine are shown alike, and nearly all of the code is the machine's.
    candidates
        .filter(|&method| trace_name_of(&vm.cx, method).as_deref() == Some(line))
        .min_by_key(|method| !is_step(method))
}
