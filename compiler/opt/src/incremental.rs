//! Optimises one function at a time, for a compiler that never sees the whole program.
//!
//! It runs the passes that need no class hierarchy. Callees are imported when a call of them is first met, and kept.

use cilc_ir::{BlockHeat, Function, Heat, Hierarchy, Program, SecondaryMap, SymbolId, Tier, World};
use rustc_hash::FxHashMap;

use crate::facts::Facts;
use crate::inline::{Bodies, Body, Caller, Inliner};
use crate::{fold, holds, scalars};

/// How many callees may be in the making at once. Those beyond wait until their caller has been inlined.
const MAX_DEPTH: usize = 6;
const MAX_ROUNDS: usize = 3;

/// Gives the function for a symbol, if it may be small enough to inline.
type Import<'a> = &'a dyn Fn(SymbolId) -> Option<Function>;

pub struct Incremental {
    /// It has no symbols.
    program: Program,
    bodies: Bodies,
    is_examined: SecondaryMap<SymbolId, bool>,
}

impl Default for Incremental {
    fn default() -> Incremental {
        let hierarchy = Hierarchy { world: World::Unknown, ..Hierarchy::default() };
        let program = Program { hierarchy, ..Program::default() };
        Incremental { program, bodies: Bodies::default(), is_examined: SecondaryMap::new() }
    }
}

impl Incremental {
    /// The function's `tier` says how much is inlined into it.
    pub fn optimize(&mut self, symbol: SymbolId, function: &mut Function, import: Import) {
        self.improve(symbol, function, import, 0);
    }

    /// For a symbol that will serve another function.
    pub fn forget(&mut self, symbol: SymbolId) {
        self.bodies.remove(symbol);
        self.is_examined[symbol] = false;
    }

    /// What a call that was inlined stands for.
    pub fn inlined(&self, callee: SymbolId) -> &Function {
        &self.bodies.get(callee).expect("only bodies are inlined").function
    }

    fn improve(&mut self, symbol: SymbolId, function: &mut Function, import: Import, depth: usize) -> Caller {
        function.simplify();
        scalars::construct_ssa(function);
        fold::to_fixpoint(function, &self.facts());
        let is_recursive = likely_callees(function).contains(&symbol);
        let caller = Caller { symbol, is_recursive, has_one_caller: false, for_size: false };
        for round in 0..MAX_ROUNDS {
            let has_found_more = depth < MAX_DEPTH && self.examine_callees(function, import, depth + 1);
            if round > 0 && !has_found_more {
                break;
            }
            let throws = |callee| self.bodies.get(callee).is_some_and(|body| body.function.signature.never_returns);
            function.cut_after_last_calls(throws);
            Inliner::new(&self.facts(), &self.bodies, caller, function).run(function);
        }
        holds::prune(function, symbol);
        function.compact();
        caller
    }

    /// Says whether any has a body that it lacked.
    fn examine_callees(&mut self, function: &Function, import: Import, depth: usize) -> bool {
        let mut has_found_more = false;
        for symbol in likely_callees(function) {
            let is_new = !std::mem::replace(&mut self.is_examined[symbol], true);
            let Some(mut callee) = is_new.then(|| import(symbol)).flatten() else { continue };
            callee.tier = Tier::Warm;
            let depth = if callee.never_returns() { MAX_DEPTH } else { depth };
            let caller = self.improve(symbol, &mut callee, import, depth);
            callee.signature.never_returns = callee.never_returns();
            self.bodies.insert(symbol, Body::new(caller, callee));
            has_found_more = true;
        }
        has_found_more
    }

    fn facts(&self) -> Facts<'_> {
        Facts::new(&self.program, FxHashMap::default())
    }
}

fn likely_callees(function: &Function) -> Vec<SymbolId> {
    let BlockHeat { order, heat, .. } = BlockHeat::of(function);
    let calls = order.into_iter().filter(|&id| heat[id] > Heat::Rare).flat_map(|id| function.blocks[id].calls());
    calls.filter_map(|(call, _)| call.callee.as_symbol()).collect()
}
