//! Debug locations, which serve stack traces, listings and debuggers.
//!
//! In a unit with no source, a function is its symbol's name, its file is its position among the unit's frames, and a
//! line is an IL offset plus one. In a unit with source, they are what a debugger expects, and the rest is on line 0.

use std::ops::Range;
use std::rc::Rc;

use cilc_ir::debug::{FunctionSource, SourcePoint};
use cilc_ir::{IlOffset, SymbolId, TraceOrigin, Variable};
use inkwell::attributes::AttributeLoc;
use inkwell::debug_info::{
    AsDIScope, DIFile, DIFlags, DIFlagsConstants, DILocation, DIScope, DISubprogram, DWARFEmissionKind,
    DWARFSourceLanguage, DebugInfoBuilder, debug_metadata_version,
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
    scopes: FxHashMap<SymbolId, Rc<Scopes<'a, 'ctx>>>,
}

/// Where the instructions of one function are.
pub struct Scopes<'a, 'ctx> {
    pub source: Option<&'a FunctionSource>,
    /// If false, only calls get a location. That is all a stack trace needs, and it compiles faster.
    pub everywhere: bool,
    origin: Option<&'a TraceOrigin>,
    subprogram: DISubprogram<'ctx>,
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
        let positions = unit.frames.iter().copied().zip(0..).collect();
        Locations { workspace, unit, spelling, builder, types, has_source, positions, scopes: FxHashMap::default() }
    }

    /// Describes a function that the unit defines, unless it has no source and nothing is inlined.
    pub fn describe(&mut self, symbol: SymbolId, function: FunctionValue<'ctx>) -> Option<Rc<Scopes<'a, 'ctx>>> {
        if self.has_source && self.unit.options.opt_level == OptLevel::O0 {
            let inlines = self.unit.program.function(symbol).is_some_and(|code| !code.inlined_calls.is_empty());
            if self.unit.program.debug.functions[symbol].is_none() && !inlines {
                return None;
            }
            // gdb's `step` recognises a prologue by this, and would otherwise stop before the arguments are stored.
            let attribute = self.workspace.context.create_string_attribute("frame-pointer", "all");
            function.add_attribute(AttributeLoc::Function, attribute);
        }
        let scopes = self.scopes_of(symbol);
        function.set_subprogram(scopes.subprogram);
        Some(scopes)
    }

    /// A function has the same scopes in its own code, and wherever it is inlined.
    pub fn scopes_of(&mut self, symbol: SymbolId) -> Rc<Scopes<'a, 'ctx>> {
        if !self.scopes.contains_key(&symbol) {
            self.scopes.insert(symbol, Rc::new(self.new_scopes(symbol)));
        }
        self.scopes[&symbol].clone()
    }

    fn new_scopes(&self, symbol: SymbolId) -> Scopes<'a, 'ctx> {
        let Unit { program, options, .. } = *self.unit;
        let origin = program.frame_of(symbol).map(|(_, origin)| origin);
        let Some(source) = program.debug.functions[symbol].as_deref() else {
            let file = self.builder.create_file(&self.positions[&symbol].to_string(), "");
            let subprogram = self.subprogram(&self.spelling.of(program, symbol), file, (!self.has_source).into());
            let nested = vec![(IlOffset(0)..IlOffset(u32::MAX), vec![subprogram.as_debug_info_scope()])];
            return Scopes {
                source: None,
                everywhere: self.has_source || options.keep_dwarf,
                origin,
                subprogram,
                nested,
            };
        };
        let files: Vec<_> = source.files.iter().map(|path| self.builder.create_file(path, "")).collect();
        let subprogram = self.subprogram(&source.name, files[0], source.point_at(source.scopes[0].range.start).line);
        let mut scopes = Scopes { source: Some(source), everywhere: true, origin, subprogram, nested: Vec::new() };
        for scope in &source.scopes {
            let SourcePoint { line, column, .. } = source.point_at(scope.range.start);
            let block =
                |outer, file| self.builder.create_lexical_block(outer, file, line, column).as_debug_info_scope();
            let own = match scopes.nested.is_empty() {
                true => subprogram.as_debug_info_scope(),
                false => block(scopes.around(scope.range.start)[0], files[0]),
            };
            let in_other_files = files[1..].iter().map(|&file| block(own, file));
            scopes.nested.push((scope.range.clone(), [own].into_iter().chain(in_other_files).collect()));
        }
        scopes
    }

    fn subprogram(&self, name: &str, file: DIFile<'ctx>, line: u32) -> DISubprogram<'ctx> {
        let ty = self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
        let (scope, optimized) = (file.as_debug_info_scope(), self.unit.options.opt_level != OptLevel::O0);
        self.builder.create_function(scope, name, None, file, line, ty, false, true, line, DIFlags::ZERO, optimized)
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
                raw_debug::declare(
                    builder,
                    home,
                    variable,
                    builder.create_debug_location(self.workspace.context, line, 0, scope, None),
                    block,
                );
            }
        }
        Ok(())
    }

    /// `call` is the location of the call that the function was inlined at.
    pub fn at(&self, scopes: &Scopes<'a, 'ctx>, at: IlOffset, call: Option<DILocation<'ctx>>) -> DILocation<'ctx> {
        let (file, line, column) = match scopes.source.map(|source| source.point_at(at)) {
            Some(point) => (point.file, point.line, point.column),
            None => (0, if self.has_source { 0 } else { at.0 + 1 }, 0),
        };
        self.builder.create_debug_location(self.workspace.context, line, column, scopes.around(at)[file], call)
    }

    pub fn finish(&self) {
        self.builder.finalize();
    }
}

impl<'ctx> Scopes<'_, 'ctx> {
    /// The line that a stack trace must tell from others, so that two never share a call that throws: a source line
    /// under `-g`, or else a statement whose IL offset the program can ask for.
    pub fn line(&self, at: IlOffset) -> Option<u32> {
        match self.source {
            Some(source) => Some(source.point_at(at).line),
            None => self.origin.filter(|_| self.has_exact_offsets())?.statement_at(at).map(|start| start.0),
        }
    }

    pub fn has_exact_offsets(&self) -> bool {
        self.origin.is_some_and(TraceOrigin::has_exact_offsets)
    }

    /// The innermost scope that holds an instruction, in each file.
    fn around(&self, at: IlOffset) -> &[DIScope<'ctx>] {
        &self.nested.iter().rfind(|(range, _)| range.contains(&at)).unwrap_or(&self.nested[0]).1
    }
}

impl Unit<'_> {
    /// Whether any of its functions has source lines, which takes `-g` and a PDB.
    pub(crate) fn has_source(&self) -> bool {
        self.frames.iter().any(|&id| self.program.debug.functions[id].is_some())
    }

    /// Whether the frames of its functions give IL offsets.
    pub(crate) fn has_il_offsets(&self) -> bool {
        self.frames.iter().filter_map(|&id| self.program.frame_of(id)).any(|(_, origin)| origin.detail.is_some())
    }

    /// Whether its object keeps its DWARF.
    pub(crate) fn is_described(&self) -> bool {
        self.options.keep_dwarf || self.has_source()
    }
}
