//! Decides how much effort each function deserves. That steers inlining here and the passes of the backend, and never
//! changes what a program does.

use cilc_ir::{Convention, Function, Heat, Program, SecondaryMap, SymbolId, Tier, Usage};

use crate::budget::Floors;
use crate::call_graph::{CallGraph, Mention, mentions_in_data};
use crate::hotness::{Level, NEVER};
use crate::{Functions, hotness};

// In roughly machine instructions, before inlining.

/// Generous inlining costs a shorter function little time, and may help its loops.
const LONG: u32 = 1000;
/// A bigger function is cold, since several of the backend's passes are worse than linear.
const HUGE: u32 = 30_000;

/// A loop that calls nothing larger is a kernel.
const SMALL: u32 = 30;

/// A function this small costs no more than the stub that would stand for it.
const TINY: u32 = 12;

/// Gives `None` for a library function that is no less warm than its callers.
fn by_level(usage: Usage, level: Level, is_open: bool) -> Option<Tier> {
    let [hot, warm] = match usage {
        Usage::Heavy => [-7, -14],
        Usage::Light => [Level::MAX, -3],
        Usage::Unknown => [-4, -16],
        Usage::Unseen => [-4, -6],
    };
    // Code that is compiled at run time may call what the estimate never comes to.
    let is_hidden = is_open && level == NEVER && usage == Usage::Heavy;
    if level >= hot { Some(Tier::Hot) } else { (level < warm && !is_hidden).then_some(Tier::Cold) }
}

/// For a library's hot function. The estimate is surer of those that the framework's profile found heavy.
fn is_plain(usage: Usage, level: Level) -> bool {
    level < if usage == Usage::Heavy { -4 } else { -1 }
}

/// Gives the functions that are to stay IL. Of the cold ones, only those that no training program ran are seldom needed to
/// start a program.
pub fn assign(program: &Program, functions: &mut Functions, graph: &CallGraph, helpers: &[SymbolId]) -> Vec<SymbolId> {
    let runs_once = find_single_runs(program, graph);
    let entries = mentions_in_data(program).chain(helpers.iter().chain(&program.run_time_roots).copied());
    let mut tiers = spread_warmth(program, functions, graph, entries.collect());
    let is_native = |id: SymbolId| functions[id].as_ref().is_some_and(|it| it.signature.convention == Convention::C);
    let callbacks =
        graph.functions().filter(|&id| (program.symbols[id].exported || is_native(id)) && !is_start(program, id));
    let node = |id| Some(&graph.summary(id)?.node);
    let levels = hotness::estimate(program, functions, node, &runs_once, callbacks.chain(helpers.iter().copied()));
    let is_open = program.address_list.is_some();
    let estimated = Vec::from_iter(graph.functions().filter(|&id| functions[id].as_ref().is_some_and(|it| !it.hot)));
    for &id in &estimated {
        if let Some(function) = functions[id].as_deref().filter(|it| it.library && !it.cold) {
            tiers[id] = by_level(function.usage, levels[id], is_open).unwrap_or(tiers[id]);
        }
    }
    let claims = |tier| {
        let claim = |&id: &SymbolId| Some((levels[id], graph.summary(id).filter(|_| tiers[id] == tier)?.size));
        estimated.iter().filter_map(claim).collect()
    };
    let floors = Floors::of(claims(Tier::Hot), claims(Tier::Warm));
    for id in estimated {
        tiers[id] = tiers[id].min(floors.highest_tier(levels[id], || has_kernel(id, graph)));
        let Some(function) = functions[id].as_deref_mut().filter(|_| tiers[id] == Tier::Hot) else { continue };
        function.hot = function.usage == Usage::Heavy;
        function.plain = function.library && is_plain(function.usage, levels[id]);
    }
    let stays_il = |&id: &SymbolId| {
        let is_unlikely = |function: &Function| function.usage == Usage::Unseen && tiers[id] == Tier::Cold;
        functions[id].as_deref().is_some_and(is_unlikely) && graph.summary(id).is_some_and(|it| it.size > TINY)
    };
    let deferred = program.deferrable.iter().copied().filter(stays_il).collect();
    for id in graph.functions() {
        let tier = &mut tiers[id];
        match functions[id].as_deref().zip(graph.summary(id)) {
            Some((_, summary)) if summary.size > HUGE => *tier = Tier::Cold,
            // The importer has asked for it.
            Some((function, _)) if function.tier == Tier::Script => *tier = function.tier.min(*tier),
            Some((function, summary))
                if *tier == Tier::Hot && runs_once[id] && summary.size >= LONG && !function.hot =>
            {
                *tier = Tier::Script
            }
            _ => {}
        }
        functions[id].iter_mut().for_each(|function| function.tier = *tier);
    }
    deferred
}

/// Whether it has a loop that does its own work: one that makes no object, and calls only small functions.
fn has_kernel(id: SymbolId, graph: &CallGraph) -> bool {
    let is_small = |&callee: &SymbolId| graph.summary(callee).is_none_or(|it| it.size <= SMALL && !it.has_loop);
    graph.summary(id).is_some_and(|it| it.plain_loops.iter().any(|callees| callees.iter().all(is_small)))
}

fn is_start(program: &Program, id: SymbolId) -> bool {
    cilc_abi::program::STARTS.contains(&program.symbols[id].name.as_str())
}

/// Library code that a profile found hot deserves as much effort as the user's own.
fn is_application(function: &Function) -> bool {
    function.hot || !function.library
}

/// Everything starts out cold. Warmth spreads from the functions whose callers are unknown, and from the user's.
fn spread_warmth(
    program: &Program,
    functions: &Functions,
    graph: &CallGraph,
    mut pending: Vec<SymbolId>,
) -> SecondaryMap<SymbolId, Tier> {
    for id in graph.functions() {
        if program.symbols[id].exported || functions[id].as_deref().is_some_and(is_application) {
            pending.push(id);
        }
        let mentions = graph.summary(id).into_iter().flat_map(|summary| &summary.mentions);
        pending.extend(mentions.filter(|(_, how)| *how == Mention::Address).map(|&(target, _)| target));
    }
    let mut tiers = SecondaryMap::with_default(Tier::Cold);
    while let Some(id) = pending.pop() {
        let Some((function, summary)) = functions[id].as_deref().zip(graph.summary(id)) else { continue };
        // A loop in the user's static constructor runs once, but may run for long.
        let is_cold = function.cold && !(is_application(function) && summary.has_loop);
        if tiers[id] == Tier::Cold && !is_cold {
            tiers[id] = if is_application(function) { Tier::Hot } else { Tier::Warm };
            let calls =
                summary.mentions.iter().filter(|(_, how)| matches!(*how, Mention::Call(heat) if heat >= Heat::Rare));
            pending.extend(calls.map(|&(callee, _)| callee));
        }
    }
    tiers
}

/// A function runs once if its only mention is a call, outside any loop, from one that does. The runtime's entry points
/// count as such, since `Main` and the initialisers are all the user's code that they call by name.
fn find_single_runs(program: &Program, graph: &CallGraph) -> SecondaryMap<SymbolId, bool> {
    let mentions = |id| graph.summary(id).into_iter().flat_map(|summary| &summary.mentions);
    let is_entry = |id: &SymbolId| program.symbols[*id].exported && !program.interface.contains(id);
    let mut pending: Vec<_> = graph.functions().filter(is_entry).collect();
    let mut runs_once = SecondaryMap::new();
    while let Some(id) = pending.pop() {
        let only_calls =
            mentions(id).filter(|&&(callee, how)| how == Mention::Call(Heat::Normal) && graph.has_one_caller(callee));
        for &(callee, _) in only_calls {
            runs_once[callee] = true;
            pending.push(callee);
        }
    }
    runs_once
}
