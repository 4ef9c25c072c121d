//! Whole-program facts that planning needs: who mentions whom, how big each function gets, and which ones are cold.

use cilc_ir::{Call, Definition, Function, Inlining, Op, Operand, Program, SecondaryMap, Symbol, SymbolId, Terminator};
use rustc_hash::FxHashSet;

use super::heat::{BlockHeat, Heat};
use super::{TailCalls, Tier, once};
use crate::OptLevel;

// Sizes are in roughly machine instructions, with the callees that would be inlined included.

/// No bigger than a call, so inlined even in cold code.
const TINY: u32 = 10;
/// LLVM is all but sure to inline a function of this size.
pub const SMALL: u32 = 50;
const LIMIT_IN_LOOP: u32 = 100;
const LIMIT_IN_APPLICATION: u32 = 250;
/// For what a profile found hot, which its guarded calls have made bigger.
const LIMIT_HOT: u32 = 600;
const LIMIT_AGGRESSIVE: u32 = 1000;
/// Sizes are counted before structs are taken apart, which shrinks a product of two matrices more than tenfold.
const LIMIT_AGGRESSIVE_IN_APPLICATION: u32 = 4000;
/// A bigger function gets the cheap pipeline, since several of LLVM's passes are worse than linear.
const HUGE: u32 = 30_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mention {
    Call(Heat),
    /// A call that is never inlined: to a thrower or an initializer.
    SlowPath,
    Address,
}

#[derive(Clone, Default)]
pub struct Summary {
    pub mentions: Vec<(SymbolId, Mention)>,
    pub own_size: u32,
    /// With what the library's and the application's limits would inline. `None` until it is known.
    inlined_size: [Option<u32>; 2],
    has_loop: bool,
    pub tier: Tier,
}

pub struct Survey<'p> {
    pub program: &'p Program,
    pub opt_level: OptLevel,
    /// The symbols that the program defines, by group and then by name: unlike ids, this order is stable.
    pub defined: Vec<SymbolId>,
    pub summaries: SecondaryMap<SymbolId, Summary>,
    pub tail_calls: TailCalls,
    /// The long functions that run once.
    pub scripts: FxHashSet<SymbolId>,
}

impl<'p> Survey<'p> {
    pub fn new(program: &'p Program, opt_level: OptLevel) -> Survey<'p> {
        let summaries = SecondaryMap::with_capacity(program.symbols.len());
        let mut survey = Survey {
            program,
            opt_level,
            defined: Vec::new(),
            summaries,
            tail_calls: TailCalls::InRegisters,
            scripts: FxHashSet::default(),
        };
        for (id, symbol) in program.symbols.iter() {
            match &symbol.definition {
                Definition::Function(function) => survey.summaries[id] = survey.summarize(function),
                Definition::Data(data) => {
                    let mentions = data.pointers.iter().map(|pointer| (pointer.target, Mention::Address)).collect();
                    survey.summaries[id] = Summary { mentions, ..Summary::default() };
                }
                _ => continue,
            }
            survey.defined.push(id);
        }
        survey.defined.sort_by_key(|&id| (&program.symbols[id].group, &program.symbols[id].name));
        if opt_level != OptLevel::O0 {
            survey.scripts = once::long_functions(&survey);
            survey.assign_tiers();
            survey.measure_inlining(Tier::Library);
            survey.measure_inlining(Tier::Application);
        }
        survey
    }

    pub fn function(&self, id: SymbolId) -> Option<&'p Function> {
        match &self.program.symbols[id].definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The size of a function once code of this tier has inlined its callees.
    pub fn inlined_size(&self, id: SymbolId, tier: Tier) -> u32 {
        self.summaries[id].inlined_size[usize::from(tier == Tier::Application)].unwrap_or(u32::MAX)
    }

    pub fn is_tiny(&self, id: SymbolId) -> bool {
        self.is_worth_inlining(id, Heat::Exceptional, Tier::Cold)
    }

    pub fn is_worth_inlining(&self, callee: SymbolId, site: Heat, tier: Tier) -> bool {
        self.size_limit(callee, site, tier).is_some_and(|limit| self.inlined_size(callee, tier) <= limit)
    }

    fn size_limit(&self, callee: SymbolId, site: Heat, tier: Tier) -> Option<u32> {
        let function = self.function(callee)?;
        // A thrower is small, but inlining it would only move cold code into hot code.
        if function.inlining == Inlining::Never || function.signature.never_returns {
            return None;
        }
        Some(match tier {
            _ if site <= Heat::Rare || function.cold => TINY,
            Tier::Cold => TINY,
            _ if self.opt_level == OptLevel::Os => 2 * TINY,
            Tier::Application if function.inlining == Inlining::Aggressive => LIMIT_AGGRESSIVE_IN_APPLICATION,
            _ if function.inlining == Inlining::Aggressive => LIMIT_AGGRESSIVE,
            Tier::Application if function.hot => LIMIT_HOT,
            Tier::Application => LIMIT_IN_APPLICATION,
            Tier::Library if site == Heat::InLoop => LIMIT_IN_LOOP,
            Tier::Library => SMALL,
        })
    }

    fn summarize(&mut self, function: &Function) -> Summary {
        let blocks = BlockHeat::of(function);
        let mut summary = Summary::default();
        for &id in &blocks.order {
            let (block, heat) = (&function.blocks[id], blocks.heat[id]);
            summary.has_loop |= heat == Heat::InLoop;
            block.catches.iter().flatten().for_each(|&catch| summary.mention_address(&Operand::Symbol(catch)));
            for inst in &block.insts {
                summary.own_size += size_of(function, &inst.op);
                match inst.op {
                    Op::Call(ref call) => summary.mention_call(call, heat),
                    Op::Check { thrower, .. } => summary.mentions.push((thrower, Mention::SlowPath)),
                    Op::EnsureInitialized { state, initializer } => {
                        summary.mentions.extend([(state, Mention::Address), (initializer, Mention::SlowPath)]);
                    }
                    ref op => op.for_each_operand(&mut |operand| summary.mention_address(operand)),
                }
            }
            summary.own_size += match &block.terminator {
                Terminator::Jump(_) | Terminator::Return(_) | Terminator::Unreachable => 0,
                Terminator::Branch { .. } | Terminator::Resume(_) => 1,
                Terminator::Switch { targets, .. } => 3 + targets.len() as u32 / 4,
                Terminator::TailCall(call) => size_of_call(call),
            };
            if let Terminator::TailCall(call) = &block.terminator {
                summary.mention_call(call, heat);
            } else {
                block.terminator.for_each_operand(&mut |operand| summary.mention_address(operand));
            }
        }
        if function.has_tail_call_on_stack() {
            self.tail_calls = TailCalls::OnStack;
        }
        summary
    }

    /// Everything starts out cold. Warmth spreads from the functions whose callers are unknown, and from the user's.
    fn assign_tiers(&mut self) {
        let symbols = &self.program.symbols;
        let mut pending = Vec::new();
        for &id in &self.defined {
            if symbols[id].exported || is_application(&symbols[id]) {
                pending.push(id);
            }
            let mentions = self.summaries[id].mentions.iter().filter(|_| Some(id) != self.program.address_list);
            pending.extend(mentions.filter(|(_, how)| *how == Mention::Address).map(|&(target, _)| target));
        }
        while let Some(id) = pending.pop() {
            let Some(function) = self.function(id) else { continue };
            let summary = &mut self.summaries[id];
            let application = is_application(&symbols[id]);
            // A loop in the user's static constructor runs once, but may run for long.
            let cold = if application { function.cold && !summary.has_loop } else { function.cold };
            if summary.tier == Tier::Cold && !cold {
                summary.tier = if application { Tier::Application } else { Tier::Library };
                let calls =
                    summary.mentions.iter().filter(|(_, how)| matches!(*how, Mention::Call(h) if h >= Heat::Rare));
                pending.extend(calls.map(|&(callee, _)| callee));
            }
        }
        for summary in self.summaries.values_mut().filter(|summary| summary.own_size > HUGE) {
            summary.tier = Tier::Cold;
        }
    }

    /// Sizes each function after its callees. Within a cycle, the call that closes it counts as not inlined.
    fn measure_inlining(&mut self, tier: Tier) {
        let mut entered = SecondaryMap::<SymbolId, bool>::new();
        let mut stack: Vec<_> = self.defined.iter().map(|&id| (id, false)).collect();
        while let Some((id, callees_done)) = stack.pop() {
            let calls = self.summaries[id].mentions.iter().filter_map(|&(callee, how)| match how {
                Mention::Call(heat) => Some((callee, self.size_limit(callee, heat, tier)?)),
                _ => None,
            });
            if callees_done {
                let sizes = calls.map(|(callee, limit)| Some(self.inlined_size(callee, tier)).filter(|&n| n <= limit));
                let size = sizes.flatten().fold(self.summaries[id].own_size, |sum, n| sum + n.saturating_sub(CALL));
                self.summaries[id].inlined_size[usize::from(tier == Tier::Application)] = Some(size);
            } else if !std::mem::replace(&mut entered[id], true) {
                stack.push((id, true));
                let candidates = calls.filter(|&(callee, limit)| self.summaries[callee].own_size <= limit);
                stack.extend(candidates.map(|(callee, _)| (callee, false)));
            }
        }
    }
}

impl Summary {
    fn mention_address(&mut self, operand: &Operand) {
        if let Operand::Symbol(symbol) = *operand {
            self.mentions.push((symbol, Mention::Address));
        }
    }

    fn mention_call(&mut self, call: &Call, heat: Heat) {
        if let Operand::Symbol(callee) = call.callee {
            self.mentions.push((callee, Mention::Call(heat)));
        }
        call.args.iter().for_each(|argument| self.mention_address(argument));
    }
}

/// Library code that a profile found hot deserves as much effort as the user's own.
pub fn is_application(symbol: &Symbol) -> bool {
    matches!(&symbol.definition, Definition::Function(function) if function.hot || !function.library)
}

const CALL: u32 = 3;

fn size_of_call(call: &Call) -> u32 {
    CALL + call.args.len() as u32 / 2
}

fn size_of(function: &Function, op: &Op) -> u32 {
    match op {
        Op::Load(Operand::Slot(slot), _) | Op::Store { address: Operand::Slot(slot), .. } => {
            u32::from(function.slots[*slot].scalar.is_none())
        }
        Op::Offset { .. } | Op::Convert(..) | Op::Assume(_) | Op::CaughtException => 0,
        Op::Copy { .. } | Op::Fill { .. } => 2,
        Op::Store { access, .. } if access.reference => 3,
        Op::EnsureInitialized { .. } => 3,
        Op::NewObject { .. } | Op::NewArray { .. } => 6,
        Op::Call(call) => size_of_call(call),
        _ => 1,
    }
}
