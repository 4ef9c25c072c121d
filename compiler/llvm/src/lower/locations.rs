//! Debug locations, which serve stack traces, listings and debuggers.
//!
//! In a unit with no source, a function is its symbol's name, its file is its position among the unit's members, and a
//! line is an IL offset plus one. In a unit with source, they are what a debugger expects, and the rest is on line 0.

use std::ops::Range;

use cilc_ir::debug::{FunctionSource, SourcePoint};
use cilc_ir::{Definition, Function, IlOffset, SymbolId, Variable};
use inkwell::attributes::AttributeLoc;
use inkwell::debug_info::{
    AsDIScope, DIFile, DIFlags, DIFlagsConstants, DILocation, DIScope, DWARFEmissionKind, DWARFSourceLanguage,
    DebugInfoBuilder, debug_metadata_version,
};
use inkwell::module::FlagBehavior;
use inkwell::values::{FunctionValue, PointerValue};
use rustc_hash::FxHashMap;

use super::Workspace;
use super::debug_types::DebugTypes;
use crate::names::Spelling;
use crate::{OptLevel, Result, Unit, raw_debug};

pub struct Locations<'a, 'ctx> {
    workspace: &'a Workspace<'ctx>,
    unit: &'a Unit<'a>,
    spelling: Spelling<'a>,
    builder: DebugInfoBuilder<'ctx>,
    types: DebugTypes<'a, 'ctx>,
    has_source: bool,
    positions: FxHashMap<SymbolId, usize>,
}

/// Where the instructions of one function are.
pub struct Scopes<'a, 'ctx> {
    pub source: Option<&'a FunctionSource>,
    /// If false, only calls get a location. That is all a stack trace needs, and it compiles faster.
    pub everywhere: bool,
    /// By the source's scope, and then by its file.
    nested: Vec<(Range<IlOffset>, Vec<DIScope<'ctx>>)>,
}

impl<'a, 'ctx> Locations<'a, 'ctx> {
    pub fn new(workspace: &'a Workspace<'ctx>, unit: &'a Unit<'a>, spelling: Spelling<'a>) -> Self {
        let Workspace { module, context, .. } = workspace;
        for (flag, value) in [("Debug Info Version", debug_metadata_version()), ("Dwarf Version", 4)] {
            module.add_basic_value_flag(flag, FlagBehavior::Warning, context.i32_type().const_int(value.into(), false));
        }
        let has_source = unit.has_source();
        let kind = if has_source { DWARFEmissionKind::Full } else { DWARFEmissionKind::LineTablesOnly };
        let (language, optimized) = (DWARFSourceLanguage::C99, unit.options.opt_level != OptLevel::O0);
        let (builder, compile_unit) = module.create_debug_info_builder(
            true, language, "managed", "", "cilc", optimized, "", 0, "", kind, 0, false, false, "", "",
        );
        let types = DebugTypes::new(context, compile_unit.get_file(), &unit.program.debug);
        let positions = unit.members.iter().enumerate().map(|(position, member)| (member.symbol, position)).collect();
        Locations { workspace, unit, spelling, builder, types, has_source, positions }
    }

    /// Describes the function, unless it has no source and nothing is inlined.
    pub fn describe(&self, symbol: SymbolId, function: FunctionValue<'ctx>) -> Option<Scopes<'a, 'ctx>> {
        let Unit { program, options, .. } = *self.unit;
        if let Some(source) = program.debug.functions[symbol].as_deref() {
            return Some(self.describe_source(source, function));
        }
        if self.has_source && options.opt_level == OptLevel::O0 {
            return None;
        }
        let file = self.builder.create_file(&self.positions[&symbol].to_string(), "");
        let scope = self.subprogram(function, &self.spelling.of(program, symbol), file, (!self.has_source).into());
        let nested = vec![(IlOffset(0)..IlOffset(u32::MAX), vec![scope])];
        Some(Scopes { source: None, everywhere: self.has_source || options.keep_dwarf, nested })
    }

    fn describe_source(&self, source: &'a FunctionSource, function: FunctionValue<'ctx>) -> Scopes<'a, 'ctx> {
        if self.unit.options.opt_level == OptLevel::O0 {
            // gdb's `step` recognises a prologue by this, and would otherwise stop before the arguments are stored.
            let attribute = self.workspace.context.create_string_attribute("frame-pointer", "all");
            function.add_attribute(AttributeLoc::Function, attribute);
        }
        let files: Vec<_> = source.files.iter().map(|path| self.builder.create_file(path, "")).collect();
        let mut scopes = Scopes { source: Some(source), everywhere: true, nested: Vec::new() };
        for scope in &source.scopes {
            let SourcePoint { line, column, .. } = source.point_at(scope.range.start);
            let block =
                |outer, file| self.builder.create_lexical_block(outer, file, line, column).as_debug_info_scope();
            let own = match scopes.nested.is_empty() {
                true => self.subprogram(function, &source.name, files[0], line),
                false => block(scopes.around(scope.range.start)[0], files[0]),
            };
            let in_other_files = files[1..].iter().map(|&file| block(own, file));
            scopes.nested.push((scope.range.clone(), [own].into_iter().chain(in_other_files).collect()));
        }
        scopes
    }

    fn subprogram(&self, function: FunctionValue<'ctx>, name: &str, file: DIFile<'ctx>, line: u32) -> DIScope<'ctx> {
        let ty = self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
        let (scope, optimized) = (file.as_debug_info_scope(), self.unit.options.opt_level != OptLevel::O0);
        let subprogram = self.builder.create_function(
            scope,
            name,
            None,
            file,
            line,
            ty,
            false,
            true,
            line,
            DIFlags::ZERO,
            optimized,
        );
        function.set_subprogram(subprogram);
        subprogram.as_debug_info_scope()
    }

    /// Declares, where the builder is, each named variable that has a home.
    pub fn declare_variables(
        &mut self,
        scopes: &Scopes<'a, 'ctx>,
        home_of: impl Fn(Variable) -> Option<PointerValue<'ctx>>,
    ) -> Result {
        let Some(source) = scopes.source else { return Ok(()) };
        let (builder, flags) = (&self.builder, DIFlags::ZERO);
        let file = builder.create_file(&source.files[0], "");
        let block = self.workspace.builder.get_insert_block().expect("the builder is in a block");
        for (described, (_, by_file)) in source.scopes.iter().zip(&scopes.nested) {
            let (scope, line) = (by_file[0], source.point_at(described.range.start).line);
            for named in &described.variables {
                let Some(home) = home_of(named.variable) else { continue };
                let (name, ty) = (&named.name, self.types.get(builder, named.ty)?);
                let variable = match named.variable {
                    Variable::Argument(number) => builder.create_parameter_variable(
                        scope,
                        name,
                        u32::from(number) + 1,
                        file,
                        line,
                        ty,
                        true,
                        flags,
                    ),
                    Variable::Local(_) => builder.create_auto_variable(scope, name, file, line, ty, true, flags, 0),
                };
                raw_debug::declare(builder, home, variable, self.location(scope, line, 0), block);
            }
        }
        Ok(())
    }

    /// Gives the instructions built from now on this location.
    pub fn set(&self, scopes: &Scopes<'a, 'ctx>, at: IlOffset) {
        let location = match scopes.source.map(|source| source.point_at(at)) {
            Some(point) => self.location(scopes.around(at)[point.file], point.line, point.column),
            None => self.location(scopes.around(at)[0], if self.has_source { 0 } else { at.0 + 1 }, 0),
        };
        self.workspace.builder.set_current_debug_location(location);
    }

    fn location(&self, scope: DIScope<'ctx>, line: u32, column: u32) -> DILocation<'ctx> {
        self.builder.create_debug_location(self.workspace.context, line, column, scope, None)
    }

    pub fn finish(&self) {
        self.builder.finalize();
    }
}

impl<'ctx> Scopes<'_, 'ctx> {
    /// The line that a stack trace must tell from others, so that two never share a call that throws: a source line
    /// under `-g`, or else a statement whose IL offset the program can ask for.
    pub fn line(&self, function: &Function, at: IlOffset) -> Option<u32> {
        match self.source {
            Some(source) => Some(source.point_at(at).line),
            None if !function.trace_origin.has_exact_offsets() => None,
            None => function.trace_origin.statement_at(at).map(|start| start.0),
        }
    }

    /// The innermost scope that holds an instruction, in each file.
    fn around(&self, at: IlOffset) -> &[DIScope<'ctx>] {
        &self.nested.iter().rfind(|(range, _)| range.contains(&at)).unwrap_or(&self.nested[0]).1
    }
}

impl Unit<'_> {
    /// Whether any of its functions has source lines, which takes `-g` and a PDB.
    pub(crate) fn has_source(&self) -> bool {
        self.members.iter().any(|member| self.program.debug.functions[member.symbol].is_some())
    }

    /// Whether the frames of its functions give IL offsets.
    pub(crate) fn has_il_offsets(&self) -> bool {
        self.members.iter().any(|member| match &self.program.symbols[member.symbol].definition {
            Definition::Function(function) => function.trace_origin.detail.is_some(),
            _ => false,
        })
    }

    /// Whether its object keeps its DWARF.
    pub(crate) fn is_described(&self) -> bool {
        self.options.keep_dwarf || self.has_source()
    }
}
