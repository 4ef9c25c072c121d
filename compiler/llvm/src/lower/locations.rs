//! Debug locations: a function is its symbol's name, and a line is an IL offset plus one.

use cilc_ir::IlOffset;
use inkwell::debug_info::{
    AsDIScope, DICompileUnit, DIFlags, DIFlagsConstants, DIScope, DWARFEmissionKind, DWARFSourceLanguage,
    DebugInfoBuilder, debug_metadata_version,
};
use inkwell::module::FlagBehavior;
use inkwell::values::FunctionValue;

use super::Workspace;

pub struct Locations<'ctx> {
    builder: DebugInfoBuilder<'ctx>,
    unit: DICompileUnit<'ctx>,
    /// If false, only calls get a location. That is all a stack trace needs, and it compiles faster.
    pub everywhere: bool,
}

impl<'ctx> Locations<'ctx> {
    pub fn new(workspace: &Workspace<'ctx>, everywhere: bool) -> Self {
        let Workspace { module, context, .. } = workspace;
        for (flag, value) in [("Debug Info Version", debug_metadata_version()), ("Dwarf Version", 4)] {
            module.add_basic_value_flag(flag, FlagBehavior::Warning, context.i32_type().const_int(value.into(), false));
        }
        let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly);
        let (builder, unit) = module.create_debug_info_builder(
            true, language, "il", "", "cilc", true, "", 0, "", kind, 0, false, false, "", "",
        );
        Locations { builder, unit, everywhere }
    }

    /// Describes the function, and gives the scope of its instructions.
    pub fn describe(&self, function: FunctionValue<'ctx>) -> DIScope<'ctx> {
        let file = self.unit.get_file();
        let ty = self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
        let name = function.get_name().to_string_lossy();
        let scope = file.as_debug_info_scope();
        let subprogram =
            self.builder.create_function(scope, &name, None, file, 1, ty, false, true, 1, DIFlags::ZERO, true);
        function.set_subprogram(subprogram);
        subprogram.as_debug_info_scope()
    }

    /// Gives the instructions built from now on this location.
    pub fn set(&self, workspace: &Workspace<'ctx>, scope: DIScope<'ctx>, at: IlOffset) {
        let location = self.builder.create_debug_location(workspace.context, at.0 + 1, 0, scope, None);
        workspace.builder.set_current_debug_location(location);
    }

    pub fn finish(&self) {
        self.builder.finalize();
    }
}
