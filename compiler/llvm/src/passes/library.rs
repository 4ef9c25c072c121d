//! Makes a module fit for a library: its exports are visible, and its thread-local variables may be anywhere.
//!
//! This runs last, since earlier passes declare variables. Linking into an executable undoes the cost.

use inkwell::module::{Linkage, Module};
use inkwell::{GlobalVisibility, ThreadLocalMode};

use cilc_ir::Program;

pub fn run(module: &Module, program: &Program) {
    for variable in module.get_globals().filter(|variable| variable.is_thread_local()) {
        variable.set_thread_local_mode(Some(ThreadLocalMode::LocalDynamicTLSModel));
        if variable.get_linkage() == Linkage::External {
            variable.set_visibility(GlobalVisibility::Hidden);
        }
    }
    // A linker takes the strictest visibility among a symbol's mentions, so declarations need this too.
    for function in program.interface.iter().filter_map(|&id| module.get_function(&program.symbols[id].name)) {
        function.as_global_value().set_visibility(GlobalVisibility::Default);
    }
}
