//! Compiles a unit as a build does, and reports on some of its functions. Only locations and remarks are added, and
//! neither changes the code.

pub mod remarks;

use cilc_abi::heap::CARDS;
use cilc_ir::inspection::{FunctionReport, Inspection, Origin, Position};
use cilc_ir::{Definition, Function, IlOffset, Operand, SymbolId};
use inkwell::context::Context;
use inkwell::values::{AnyValue, BasicValueEnum, FunctionValue};
use object::Object;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lower::Workspace;
use crate::names::{Spelling, object_name};
use crate::plan::{Inline, Linkage};
use crate::raw::{Node, Opcode};
use crate::trace::{ObjectFile, lines};
use crate::{Error, Format, Result, Unit, compile, raw_debug};

impl Unit<'_> {
    /// Whether the function's own code is in this unit, if it is anywhere.
    pub fn may_emit(&self, function: SymbolId) -> bool {
        let member = self.members.iter().find(|member| member.symbol == function);
        member.is_some_and(|member| match member.linkage {
            Linkage::Public => true,
            Linkage::Private => member.inline != Inline::Always,
            Linkage::Copy => false,
        })
    }

    /// Drops the members that these functions do not lead to. LLVM then sees fewer callers, and may inline otherwise.
    pub fn narrow_to(&mut self, functions: &[SymbolId]) {
        let members: FxHashSet<_> = self.members.iter().map(|member| member.symbol).collect();
        let (mut needed, mut pending) = (FxHashSet::default(), functions.to_vec());
        while let Some(id) = pending.pop() {
            match &self.program.symbols[id].definition {
                _ if !members.contains(&id) || !needed.insert(id) => {}
                Definition::Function(function) => function.for_each_symbol(&mut |used| pending.push(used)),
                Definition::Data(data) => pending.extend(data.pointers.iter().map(|pointer| pointer.target)),
                _ => {}
            }
        }
        self.members.retain(|member| needed.contains(&member.symbol));
    }

    /// The unit must be planned with `keep_dwarf`. From the first call on, LLVM makes remarks throughout the process.
    pub fn inspect(&self, functions: &[SymbolId]) -> Result<Inspection> {
        let context = Context::create();
        remarks::listen(&context);
        let workspace = Workspace::new(&context);
        let machine = compile::optimize(&workspace, self, Format::Object, Spelling::Object)?;

        let symbols =
            self.program.symbols.iter().filter(|(_, symbol)| !matches!(symbol.definition, Definition::Unused));
        let symbols = symbols.map(|(id, symbol)| (object_name(symbol).into_owned(), id)).collect();
        let mut remarks = remarks::take(self, &symbols);
        let report = |&symbol: &SymbolId| self.report(&workspace, symbol, &mut remarks);
        let mut functions: Vec<_> = functions.iter().filter_map(report).collect();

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
            llvm: without_locations(&function.print_to_string().to_string()),
            origins: Vec::new(),
            write_barriers: barriers.map(origin).collect(),
            constant_result: constant_result(function, source),
            remarks: remarks.remove(&symbol).unwrap_or_default(),
        })
    }

    /// Undoes the numbering of `lower::locations`.
    fn position_in_file(&self, file: &str, line: u32) -> Option<Position> {
        Some(position(self.members.get(file.parse::<usize>().ok()?)?.symbol, line))
    }
}

fn position(function: SymbolId, line: u32) -> Position {
    Position { function, at: line.checked_sub(1).map(IlOffset) }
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
