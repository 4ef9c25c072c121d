//! Compiles a unit as a build does, and reports on some of its functions. Only locations and remarks are added, and
//! neither changes the code.

pub mod remarks;

use cilc_abi::heap::CARDS;
use cilc_ir::inspection::{FunctionReport, Inspection, MethodOffset, Origin};
use cilc_ir::{Definition, Function, IlOffset, Operand, Position, SymbolId};
use inkwell::context::Context;
use inkwell::values::{AnyValue, BasicValueEnum, FunctionValue};
use object::Object;
use rustc_hash::FxHashMap;

use crate::emitted::Emitted;
use crate::lower::Workspace;
use crate::names::{Spelling, object_name};
use crate::plan::Backend;
use crate::raw::{Node, Opcode};
use crate::trace::{ObjectFile, lines};
use crate::{Error, Format, Result, Unit, compile, raw_debug};

const NOT_BY_LLVM: &str = "; The machine code comes from cilc's own emitter. This is what LLVM would have had.";

impl Unit<'_> {
    /// The unit must be planned with `keep_dwarf`. From the first call on, LLVM makes remarks throughout the process.
    pub fn inspect(&self, wanted: &[SymbolId]) -> Result<Inspection> {
        let context = Context::create();
        remarks::listen(&context);
        let workspace = Workspace::new(&context);
        let machine = compile::optimize(&workspace, self, Format::Object, Spelling::Object)?;

        let symbols =
            self.program.symbols.iter().filter(|(_, symbol)| !matches!(symbol.definition, Definition::Unused));
        let symbols = symbols.map(|(id, symbol)| (object_name(symbol).into_owned(), id)).collect();
        let mut remarks = remarks::take(self, &symbols);
        let report = |&symbol: &SymbolId| self.report(&workspace, symbol, &mut remarks);
        let mut functions: Vec<_> = wanted.iter().filter_map(report).collect();

        if self.backend == Backend::Emitter {
            let (object, emitted) = self.emit_and_explain()?;
            let report = |emitted: &Emitted| self.report_emitted(emitted, &functions);
            let functions = emitted.iter().filter(|it| wanted.contains(&it.symbol)).map(report).collect();
            return Ok(Inspection { object, symbols, functions });
        }
        let object = compile::generate(&workspace, &machine, inkwell::targets::FileType::Object)?;
        if let Some(problem) = remarks::take_error() {
            return Err(Error::Llvm(problem));
        }
        let file = ObjectFile::parse(&*object)?;
        functions.retain(|report| file.symbol_by_name(&report.name).is_some());
        let emitted: Vec<_> = functions.iter().filter_map(|report| file.symbol_by_name(&report.name)).collect();
        for (report, runs) in functions.iter_mut().zip(lines::read(&file, self, &emitted)?) {
            let mut offset = 0;
            for (length, frames) in runs {
                report
                    .origins
                    .push((offset, frames.iter().map(|frame| position(frame.function, frame.line)).collect()));
                offset += length as u32;
            }
        }
        Ok(Inspection { object, symbols, functions })
    }

    fn report(
        &self,
        workspace: &Workspace,
        symbol: SymbolId,
        remarks: &mut FxHashMap<SymbolId, Vec<cilc_ir::inspection::Remark>>,
    ) -> Option<FunctionReport> {
        let Definition::Function(source) = &self.program.symbols[symbol].definition else { return None };
        let name = object_name(&self.program.symbols[symbol]).into_owned();
        let function = workspace.module.get_function(&name).filter(|function| function.count_basic_blocks() > 0)?;
        let barriers = workspace.module.get_global(CARDS).into_iter();
        let barriers = barriers.flat_map(|cards| raw_debug::locations_of_users(function, cards.as_pointer_value()));
        let origin = |chain: Vec<(String, u32)>| -> Origin {
            chain.iter().rev().filter_map(|(file, line)| self.position_in_file(file, *line)).collect()
        };
        Some(FunctionReport {
            symbol,
            name,
            backend_ir: without_locations(&function.print_to_string().to_string()),
            origins: Vec::new(),
            jump_tables: Vec::new(),
            write_barriers: barriers.map(origin).collect(),
            constant_result: constant_result(function, source),
            remarks: remarks.remove(&symbol).unwrap_or_default(),
        })
    }

    /// `by_llvm` has what LLVM would have made of the function, which says more than the emitter's input does.
    fn report_emitted(
        &self,
        Emitted { symbol, code, inlined_calls, .. }: &Emitted,
        by_llvm: &[FunctionReport],
    ) -> FunctionReport {
        let by_llvm = by_llvm.iter().find(|report| report.symbol == *symbol);
        let origin = |at: Position| {
            let outwards = std::iter::successors(Some(at), |at| Some(inlined_calls[at.inlined?].at));
            let place = |at: Position| MethodOffset {
                function: at.inlined.map_or(*symbol, |call| inlined_calls[call].callee),
                at: Some(at.offset),
            };
            Vec::from_iter(outwards.map(place)).into_iter().rev().collect()
        };
        let mut origins = vec![(0, vec![MethodOffset { function: *symbol, at: None }])];
        for &(offset, at) in &code.positions {
            origins.pop_if(|&mut (last, _)| last == offset);
            origins.push((offset, origin(at)));
        }
        FunctionReport {
            symbol: *symbol,
            name: object_name(&self.program.symbols[*symbol]).into_owned(),
            backend_ir: format!("{NOT_BY_LLVM}\n{}", by_llvm.map_or("", |report| &report.backend_ir)),
            origins,
            jump_tables: code.jump_tables.clone(),
            write_barriers: code.write_barriers.iter().copied().map(origin).collect(),
            constant_result: by_llvm.and_then(|report| report.constant_result),
            remarks: Vec::new(),
        }
    }

    /// Undoes the numbering of `lower::locations`.
    fn position_in_file(&self, file: &str, line: u32) -> Option<MethodOffset> {
        Some(position(*self.frames.get(file.parse::<usize>().ok()?)?, line))
    }
}

fn position(function: SymbolId, line: u32) -> MethodOffset {
    MethodOffset { function, at: line.checked_sub(1).map(IlOffset) }
}

fn constant_result(function: FunctionValue, source: &Function) -> Option<Operand> {
    let [ty] = source.signature.results[..] else { return None };
    let returns = function.get_basic_block_iter().map(Node::terminator).filter(|last| last.is(Opcode::LLVMRet));
    let mut results = returns.map(|last| last.operands().next());
    let result = results.next()??;
    if !results.all(|other| other == Some(result)) {
        return None;
    }
    match result.basic() {
        BasicValueEnum::FloatValue(value) => Some(Operand::float(ty, value.get_constant()?.0)),
        _ if ty.is_int() => Some(Operand::int(ty, result.as_signed()?)),
        _ => None,
    }
}

/// The numbers of metadata nodes mean nothing without the rest of the module.
fn without_locations(llvm: &str) -> String {
    let lines = llvm.lines().map(|line| match line.rfind(" !dbg ") {
        Some(start) if line.starts_with("define") => format!("{} {{\n", &line[..start]),
        _ => {
            let is_attachment = |part: &&str| part.starts_with('!') && !part.contains('"');
            let attachments = line.rsplit(", ").take_while(is_attachment).map(|part| part.len() + ", ".len());
            format!("{}\n", &line[..line.len().saturating_sub(attachments.sum())])
        }
    });
    lines.collect()
}
