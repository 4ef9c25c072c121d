//! Optimises one function at a time, for a compiler that never sees the whole program.
//!
//! Callees are imported when a call of them is first met, and kept for a while. The hierarchy has only what was asked
//! of the host.

use cilc_ir::{
    Annotation, BlockHeat, Class, Function, Heat, Hierarchy, Op, Program, SecondaryMap, SymbolId, Tier, World,
};
use rustc_hash::FxHashSet;

use crate::facts::Facts;
use crate::findings::Findings;
use crate::inline::{Bodies, Body, BodyTable, Caller, Inliner};
use crate::{fold, guards, holds, scalars};

/// How many callees may be in the making at once. Those beyond wait until their caller has been inlined.
const MAX_DEPTH: usize = 6;
const MAX_ROUNDS: usize = 3;
/// With more instructions than this, the callees are dropped between two functions. Each takes about 200 bytes.
const MAX_KEPT: usize = 6000;

/// The program that is running.
pub trait Host {
    /// The function for a symbol, if it may be small enough to inline.
    fn import(&self, symbol: SymbolId) -> Option<Function>;
    /// The code that a class runs for a selector, if it has any.
    fn target(&self, class: SymbolId, selector: SymbolId) -> Option<SymbolId>;
    /// `None` if only an object of the class can tell.
    fn passes(&self, class: SymbolId, tested: SymbolId) -> Option<bool>;
}

pub struct Incremental {
    /// It has no symbols.
    program: Program,
    bodies: BodyTable,
    /// How many instructions those have had.
    kept: usize,
    is_examined: SecondaryMap<SymbolId, bool>,
    /// Each class with a selector or a tested type.
    asked: FxHashSet<(SymbolId, SymbolId)>,
}

impl Default for Incremental {
    fn default() -> Incremental {
        let hierarchy = Hierarchy { world: World::Unknown, ..Hierarchy::default() };
        let program = Program { hierarchy, ..Program::default() };
        Incremental {
            program,
            bodies: BodyTable::default(),
            kept: 0,
            is_examined: SecondaryMap::new(),
            asked: FxHashSet::default(),
        }
    }
}

impl Incremental {
    /// The function's `tier` says how much is inlined into it.
    pub fn optimize(&mut self, symbol: SymbolId, function: &mut Function, host: &dyn Host) {
        if self.kept > MAX_KEPT {
            *self = Incremental::default();
        }
        let caller = self.improve(symbol, function, host, 0);
        for _ in 0..guards::ROUNDS {
            self.ask_about_classes(function, host);
            let likely = observed_targets(function, &self.program.hierarchy);
            self.examine(likely, host, 1);
            if !self.with_facts(|facts| guards::insert(function, facts, &Inliner::new(facts, caller, function))) {
                break;
            }
            self.inline(caller, function, host, 0);
        }
        holds::prune(function, symbol);
        function.compact();
    }

    /// Has a callee imported again, now that more is known of it.
    pub fn renew(&mut self, symbol: SymbolId) {
        self.is_examined[symbol] = false;
    }

    /// For symbols that will serve other items.
    pub fn forget(&mut self, symbols: &FxHashSet<SymbolId>) {
        for &symbol in symbols {
            self.bodies.remove(symbol);
            self.renew(symbol);
        }
        let stays = |(class, other): &(SymbolId, SymbolId)| !symbols.contains(class) && !symbols.contains(other);
        let Hierarchy { classes, selectors, casts, .. } = &mut self.program.hierarchy;
        classes.retain(|class, _| !symbols.contains(class));
        selectors.retain(|selector, _| !symbols.contains(selector));
        selectors.values_mut().for_each(|answers| answers.retain(stays));
        casts.retain(|question, _| stays(question));
        self.asked.retain(stays);
    }

    /// What a call that was inlined stands for.
    pub fn inlined(&self, callee: SymbolId) -> &Function {
        &self.bodies.get(callee).expect("only bodies are inlined").function
    }

    fn improve(&mut self, symbol: SymbolId, function: &mut Function, host: &dyn Host, depth: usize) -> Caller {
        function.simplify();
        scalars::construct_ssa(function);
        self.with_facts(|facts| fold::to_fixpoint(function, facts));
        let is_recursive = likely_callees(function).contains(&symbol);
        let caller = Caller { symbol, is_recursive, has_one_caller: false, for_size: false, is_in_build: false };
        self.inline(caller, function, host, depth);
        caller
    }

    fn inline(&mut self, caller: Caller, function: &mut Function, host: &dyn Host, depth: usize) {
        for round in 0..MAX_ROUNDS {
            let has_learnt = self.ask_about_classes(function, host);
            if has_learnt {
                self.with_facts(|facts| fold::to_fixpoint(function, facts));
            }
            let has_found_more = depth < MAX_DEPTH && self.examine(likely_callees(function), host, depth + 1);
            if round > 0 && !has_found_more && !has_learnt {
                break;
            }
            let throws = |callee| self.bodies.get(callee).is_some_and(|body| body.function.signature.never_returns);
            function.cut_after_last_calls(throws);
            self.with_facts(|facts| Inliner::new(facts, caller, function).run(function));
        }
    }

    /// Says whether any has a body that it lacked.
    fn examine(&mut self, callees: Vec<SymbolId>, host: &dyn Host, depth: usize) -> bool {
        let mut has_found_more = false;
        for symbol in callees {
            let is_new = !std::mem::replace(&mut self.is_examined[symbol], true);
            let Some(mut callee) = is_new.then(|| host.import(symbol)).flatten() else { continue };
            callee.tier = if callee.hot { Tier::Hot } else { Tier::Warm };
            let depth = if callee.never_returns() { MAX_DEPTH } else { depth };
            let caller = self.improve(symbol, &mut callee, host, depth);
            holds::prune(&mut callee, symbol);
            callee.compact();
            callee.signature.never_returns = callee.never_returns();
            self.kept += callee.inst_count();
            self.bodies.insert(symbol, Body::new(caller, callee));
            has_found_more = true;
        }
        has_found_more
    }

    /// Pairs the classes that a function makes or was seen to meet with its selectors and type tests. Says whether any
    /// answer is new.
    fn ask_about_classes(&mut self, function: &Function, host: &dyn Host) -> bool {
        let (mut classes, mut selectors, mut tests) = (Vec::new(), Vec::new(), Vec::new());
        for inst in function.insts() {
            match inst.op {
                Op::NewObject { method_table, .. } | Op::NewArray { method_table, .. } => {
                    classes.extend(method_table.as_symbol())
                }
                Op::IsInstance { tested, .. } => tests.push(tested),
                Op::Dispatch { selector, .. } => {
                    selectors.push(selector);
                    if let Some(Annotation::Observed(observed)) = function.annotations.get(&inst.results[0]) {
                        classes.extend(observed.targets.iter().map(|&(class, _)| class));
                    }
                }
                _ => {}
            }
        }
        for list in [&mut classes, &mut selectors, &mut tests] {
            list.sort_unstable();
            list.dedup();
        }
        let (hierarchy, mut has_learnt) = (&mut self.program.hierarchy, false);
        for class in classes {
            hierarchy.classes.entry(class).or_insert(Class::default());
            for &selector in selectors.iter().filter(|&&selector| self.asked.insert((class, selector))) {
                let Some(target) = host.target(class, selector) else { continue };
                let answers = hierarchy.selectors.entry(selector).or_default();
                answers.insert(answers.partition_point(|&(other, _)| other < class), (class, target));
                has_learnt = true;
            }
            for &tested in tests.iter().filter(|&&tested| self.asked.insert((class, tested))) {
                hierarchy.casts.extend(host.passes(class, tested).map(|passes| ((class, tested), passes)));
                has_learnt = true;
            }
        }
        has_learnt
    }

    fn with_facts<T>(&self, passes: impl FnOnce(&Facts) -> T) -> T {
        passes(&Facts::new(&Findings::new(&self.program), &self.bodies))
    }
}

fn likely_callees(function: &Function) -> Vec<SymbolId> {
    let BlockHeat { order, heat, .. } = BlockHeat::of(function);
    let calls = order.into_iter().filter(|&id| heat[id] > Heat::Rare).flat_map(|id| function.blocks[id].calls());
    calls.filter_map(|(call, _)| call.callee.as_symbol()).collect()
}

/// The functions that its indirect calls were seen to run.
fn observed_targets(function: &Function, hierarchy: &Hierarchy) -> Vec<SymbolId> {
    let mut targets = Vec::new();
    for inst in function.insts() {
        let Some(Annotation::Observed(observed)) = inst.results.first().and_then(|code| function.annotations.get(code))
        else {
            continue;
        };
        targets.extend(observed.targets.iter().filter_map(|&(seen, _)| match inst.op {
            Op::Dispatch { selector, .. } => hierarchy.target(selector, seen),
            _ => Some(seen),
        }));
    }
    targets
}
