//! Compiles a unit with [`cilc_emitter`], which is many times as fast as LLVM and makes plainer code. Units of
//! tables need no backend at all.

mod elf;
mod frames;
mod handlers;
mod symbols;
mod tables;
mod unwind;

use cilc_emitter::{Code, Goal, Request, Target};
use cilc_ir::{Data, Function, IlOffset, Position, Program, SymbolId, Tier};
use cilc_target::Features;

pub use self::symbols::Symbols;
use crate::{OptLevel, Options, Result, Unit};

/// A function as the emitter left it, and its code.
pub struct Emitted {
    pub symbol: SymbolId,
    pub function: Function,
    pub code: Code,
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
        Emitted { symbol, function, code }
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
    pub(crate) fn pack(&self) -> Result<Vec<u8>> {
        let tables = self.members.iter().filter_map(|member| Some((member.symbol, self.program.data(member.symbol)?)));
        elf::of_tables(&Symbols::of(self.program), &Vec::from_iter(tables))
    }

    /// Gives the finished object, and its functions.
    pub(crate) fn emit(&self, explains: bool) -> Result<(Vec<u8>, Vec<Emitted>)> {
        let emitter = Emitter::new(self.program, self.options);
        let compile = |symbol| Some(emitter.compile(symbol, self.program.function(symbol)?, explains));
        let mut functions = Vec::from_iter(self.members.iter().filter_map(|member| compile(member.symbol)));
        // Those without handlers can then share their unwind information.
        functions.sort_by_key(|emitted| emitted.code.sites.iter().any(|site| site.landing.is_some()));
        Ok((elf::of_functions(self, &emitter.symbols, &functions)?, functions))
    }
}
