//! Compiles a unit with [`cilc_emitter`], which is many times as fast as LLVM and makes plainer code. Units of
//! tables need no backend at all.

mod elf;
mod frames;
mod handlers;
mod reuse;
mod symbols;
mod tables;
mod unwind;

use std::collections::BTreeMap;

use cilc_emitter::{Code, Goal, Request, Target};
use cilc_ir::{
    BlockId, Data, Function, IlOffset, InlinedCall, InlinedCallId, Position, PrimaryMap, Program, SymbolId, Tier,
};
use cilc_target::Features;
use serde::{Deserialize, Serialize};

pub use self::symbols::Symbols;
use crate::plan::Member;
use crate::{OptLevel, Options, Result, Reuse, Unit};

/// A function's code, and what that refers to in the function as the emitter left it.
#[derive(Serialize, Deserialize)]
pub struct Emitted {
    pub symbol: SymbolId,
    pub code: Code,
    pub inlined_calls: PrimaryMap<InlinedCallId, InlinedCall>,
    /// Those of each landing block.
    pub catches: BTreeMap<BlockId, Vec<SymbolId>>,
}

pub struct Emitter<'p> {
    program: &'p Program,
    options: Options,
    symbols: Symbols<'p>,
    target: Target,
}

impl<'p> Emitter<'p> {
    pub fn new(program: &'p Program, options: Options) -> Emitter<'p> {
        let (symbols, features) = (Symbols::of(program), Features::from_names(options.cpu.features()));
        let target = Target { features, callee_pops: program.callee_pops, runtime: symbols.runtime() };
        Emitter { program, options, symbols, target }
    }

    /// It writes no debug information, and cannot find a library's thread-local variables.
    pub fn can_compile(&self, symbol: SymbolId, function: &Function) -> bool {
        let mut frames = function.inlined_calls.values().map(|call| call.callee).chain([symbol]);
        let mut is_linkable = true;
        if self.symbols.is_library() {
            function.for_each_symbol(&mut |used| is_linkable &= !self.symbols.is_thread_local(used));
        }
        is_linkable
            && frames.all(|id| self.program.debug.functions[id].is_none())
            && cilc_emitter::is_relocatable(function, &self.target)
    }

    /// `None` for data that is not packed.
    pub fn section_of_table(&self, data: &Data) -> Option<&'static str> {
        tables::section_of(&self.symbols, data)
    }

    fn compile(&self, symbol: SymbolId, function: &Function, explains: bool) -> Emitted {
        let is_for_speed = self.options.opt_level == OptLevel::O2 && function.tier > Tier::Cold;
        let request = Request {
            target: &self.target,
            link: &|symbol| self.symbols.link(symbol),
            goal: if is_for_speed { Goal::Speed } else { Goal::Size },
            representative: &|function, at| self.representative(function, at),
            expired: None,
            is_for_object: true,
            explains,
        };
        let mut function = function.clone();
        if self.options.opt_level != OptLevel::O0 {
            cilc_opt::thread_jumps(&mut function);
            debug_assert_eq!(cilc_ir::verify(&function), Ok(()), "in {}", self.program.symbols[symbol].name);
        }
        let code = cilc_emitter::compile(&mut function, request);
        let catches = function.blocks.into_iter().filter_map(|(id, block)| Some((id, block.catches?))).collect();
        Emitted { symbol, code, inlined_calls: function.inlined_calls, catches }
    }

    /// A trace tells the statements of a method apart only if the program can ask for their offsets.
    fn representative(&self, function: &Function, at: Position) -> Position {
        let inlined = at.inlined.and_then(|call| self.program.frame_of(function.inlined_calls[call].callee));
        let origin = inlined.map_or(&function.trace_origin, |(_, origin)| origin);
        let statement = origin.statement_at(at.offset).filter(|_| origin.has_exact_offsets());
        Position { offset: statement.unwrap_or(IlOffset(0)), ..at }
    }
}

impl Unit<'_> {
    /// Gives the finished object.
    pub(crate) fn pack(&self) -> Vec<u8> {
        let tables = self.members.iter().filter_map(|member| Some((member.symbol, self.program.data(member.symbol)?)));
        elf::of_tables(&Symbols::of(self.program), &Vec::from_iter(tables))
    }

    /// Gives the finished object.
    pub(crate) fn emit(&self, mut reuse: Option<&mut Reuse>) -> Result<Vec<u8>> {
        let compile = |emitter: &Emitter, symbol, function: &Function| match reuse.as_deref_mut() {
            Some(reuse) => emitter.compile_or_reuse(symbol, function, reuse),
            None => Ok(emitter.compile(symbol, function, false)),
        };
        Ok(self.emit_with(compile)?.0)
    }

    /// Gives the finished object, and its functions with where their code came from.
    pub(crate) fn emit_and_explain(&self) -> Result<(Vec<u8>, Vec<Emitted>)> {
        self.emit_with(|emitter, symbol, function| Ok(emitter.compile(symbol, function, true)))
    }

    fn emit_with(
        &self,
        mut compile: impl FnMut(&Emitter, SymbolId, &Function) -> Result<Emitted>,
    ) -> Result<(Vec<u8>, Vec<Emitted>)> {
        let emitter = Emitter::new(self.program, self.options);
        let compile = |member: &Member| Some(compile(&emitter, member.symbol, self.program.function(member.symbol)?));
        let mut functions = self.members.iter().filter_map(compile).collect::<Result<Vec<_>>>()?;
        // Those without handlers can then share their unwind information.
        functions.sort_by_key(|emitted| emitted.code.sites.iter().any(|site| site.landing.is_some()));
        Ok((elf::of_functions(self, &emitter.symbols, &functions)?, functions))
    }
}
