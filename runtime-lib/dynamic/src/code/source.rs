//! Imports functions, and gives the frames of loaded and generated methods a way back to those.

use cilc_abi::open::GENERATED_FRAME;
use cilc_abi::trace::method_flags;
use cilc_import::Imported;
use cilc_ir::{EntityRef, FrameDetail, Function, TraceOrigin};
use cilc_items::Code;
use cilc_types::{AssemblyId, Error, MethodId};

use crate::vm::{self, Vm};

/// Marks the number of a dynamic method, which is its serial. That of any other is its id.
const DYNAMIC: u32 = 1 << 31;

/// Lets all that is compiled from now on be aborted, even in a program that the build did not see ask for that.
#[unsafe(no_mangle)]
extern "C" fn cilc_compile_abort_polls() {
    vm::with(|vm| vm.cx.polls_for_aborts.set(true));
}

/// With an `error`, the function only throws that.
pub fn import(vm: &Vm, code: &Code, error: Option<&Error>) -> Imported {
    let imported = error.map_or_else(|| vm.cx.import(code), |error| vm.cx.refuse(code, error.clone().into()));
    let mut imported = imported.unwrap_or_else(|failure| panic!("the runtime's C# cannot even report this: {failure}"));
    imported.function.library = true;
    if let Code::Method(method) = *code {
        note_origin(vm, &mut imported.function, method);
    }
    imported
}

/// See [`cilc_import::Context::import_shared`].
pub fn import_shared(vm: &Vm, canonical: MethodId) -> Option<Function> {
    let mut function = vm.cx.import_shared(canonical)?.function;
    note_origin(vm, &mut function, canonical);
    Some(function)
}

fn note_origin(vm: &Vm, function: &mut Function, method: MethodId) {
    let assembly = vm.types.method_assembly(method);
    function.library = assembly != vm.cx.options.input && !vm.types.is_unlisted(assembly);
    if vm.types.is_unlisted(assembly) {
        number_frame(vm, function, method);
    }
    if vm.cx.polls_for_aborts.get() {
        function.trace_origin.flags |= method_flags::DEFERS_ABORTS;
    }
}

/// See [`method_flags::NUMBERED`].
pub fn numbered_method(vm: &Vm, number: u32) -> Option<MethodId> {
    if number & DYNAMIC != 0 {
        vm.dynamic_methods.borrow().with_serial(number & !DYNAMIC)
    } else if number & GENERATED_FRAME != 0 {
        vm.dynamic_methods.borrow().with_precompiled(number & !GENERATED_FRAME)
    } else {
        Some(MethodId::new(number as usize))
    }
}

fn number_frame(vm: &Vm, function: &mut Function, method: MethodId) {
    if let Some(declared) = vm.dynamic_methods.borrow().get(method) {
        let assembly = (declared.assembly != AssemblyId::CORELIB).then(|| vm.types.assembly_name(declared.assembly));
        let detail = Some(Box::new(FrameDetail { row: declared.serial | DYNAMIC, ..FrameDetail::default() }));
        function.trace_name = Some(declared.line.clone());
        function.trace_origin = TraceOrigin { assembly, flags: method_flags::NUMBERED, detail };
    } else if let Some(detail) = &mut function.trace_origin.detail
        && let Some(open) =
            vm.types.method_definition(method).and_then(|definition| vm.types.open_method(definition).ok())
    {
        detail.row = open.index() as u32;
        function.trace_origin.flags |= method_flags::NUMBERED;
    }
}
