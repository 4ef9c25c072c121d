//! Estimates which library functions a program will spend its time in, without a profile of that program.
//!
//! The application's code is taken to run often, unless it can run only once. From there each call passes on its
//! caller's level, raised by a loop and lowered by the branches and the other targets on the way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cilc_ir::{Annotation, BlockHeat, Frequencies, Function, Heat, Loop, Op, Program, SecondaryMap, SymbolId, Usage};
use rustc_hash::FxHashMap;

use crate::Functions;

/// The binary logarithm of how often something runs, beside the application's loops.
pub type Level = i32;

pub const NEVER: Level = -64;
const ONCE: Level = -16;
/// That of what reflection is expected to call, and of what the runtime does.
const REFLECTED: Level = -6;
const CALLED_BACK: Level = -5;
/// Below this the framework's loops raise nothing. They would make much of the code that fills a cache, which runs once.
const LEAST_TO_GAIN: Level = -4;
/// The most that the loops of one function add, and that having many targets takes away.
const MAX_LOOP_GAIN: Level = 6;
const MAX_DISPATCH_LOSS: Level = 5;

/// This many instantiations of one method can each be as hot as it is.
const FEW_INSTANTIATIONS: usize = 4;
/// The same for those that the application leads to by a short way.
const MANY_INSTANTIATIONS: usize = 16;

/// How a function or a selector passes on its level. A delegate type counts as a selector.
#[derive(Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Node {
    callees: Vec<(SymbolId, Level)>,
    /// That of its busiest block.
    peak: Level,
}

/// The level of the busiest block of each function. `callbacks` are the functions that the runtime calls.
pub fn estimate<'n>(
    program: &Program,
    functions: &Functions,
    of_function: impl Fn(SymbolId) -> Option<&'n Node>,
    runs_once: &SecondaryMap<SymbolId, bool>,
    callbacks: impl Iterator<Item = SymbolId>,
) -> SecondaryMap<SymbolId, Level> {
    let present: Vec<_> = functions.iter().filter_map(|(id, function)| Some((id, function.as_deref()?))).collect();
    let mut of_selectors = FxHashMap::default();
    let answers =
        program.hierarchy.selectors.iter().map(|(&id, answers)| (id, answers.iter().map(|it| it.1).collect()));
    for (selector, mut targets) in answers.chain(program.hierarchy.delegates.clone()) {
        targets.sort_unstable();
        targets.dedup();
        let loss = (targets.len().max(1).ilog2() as Level).min(MAX_DISPATCH_LOSS);
        of_selectors
            .insert(selector, Node { callees: targets.into_iter().map(|target| (target, -loss)).collect(), peak: 0 });
    }
    let node = |id| of_function(id).or_else(|| of_selectors.get(&id));
    let callees = |id| node(id).into_iter().flat_map(|node| &node.callees);

    let mut pending: BinaryHeap<(Level, SymbolId)> = program.run_time_roots.iter().map(|&id| (REFLECTED, id)).collect();
    pending.extend(callbacks.map(|id| (CALLED_BACK, id)));
    for &(id, _) in present.iter().filter(|(_, function)| !function.library) {
        for &(callee, gain) in callees(id) {
            // Nothing says how long a call of an unfamiliar library takes.
            let is_unfamiliar =
                functions[callee].as_ref().is_some_and(|callee| matches!(callee.usage, Usage::Unknown | Usage::Unseen));
            pending.push((if runs_once[id] && gain <= 0 && !is_unfamiliar { ONCE } else { 0 }, callee));
        }
    }
    let mut levels = SecondaryMap::with_default(NEVER);
    present.iter().filter(|(_, function)| !function.library).for_each(|&(id, _)| levels[id] = 0);
    while let Some((level, id)) = pending.pop() {
        if level > levels[id] && functions[id].as_ref().is_none_or(|function| function.library) {
            levels[id] = level;
            let is_framework = functions[id].as_ref().is_some_and(|function| function.usage != Usage::Unknown);
            let most = if is_framework && level < LEAST_TO_GAIN { level } else { 0 };
            pending.extend(callees(id).map(|&(callee, gain)| ((level + gain).min(most), callee)));
        }
    }
    let reached = Vec::from_iter(present.into_iter().filter(|&(id, _)| levels[id] > NEVER));
    reached.iter().for_each(|&(id, _)| levels[id] += node(id).map_or(0, |node| node.peak));
    share_among_instantiations(&reached, &mut levels);
    levels
}

/// The instantiations of a method share its work, and the guesses at what reflection will run can come to scores of them.
fn share_among_instantiations(functions: &[(SymbolId, &Function)], levels: &mut SecondaryMap<SymbolId, Level>) {
    let mut instantiations = FxHashMap::<_, Vec<_>>::default();
    for (id, name) in functions.iter().filter_map(|&(id, function)| Some((id, function.trace_name.as_ref()?))) {
        instantiations.entry(name).or_default().push((id, levels[id]));
    }
    for all in instantiations.values_mut().filter(|all| all.len() > FEW_INSTANTIATIONS) {
        all.sort_unstable_by_key(|&(_, level)| Reverse(level));
        for &(id, level) in all.iter() {
            let rivals = all.partition_point(|&(_, other)| other >= level);
            if level < LEAST_TO_GAIN || rivals > MANY_INSTANTIATIONS {
                levels[id] -= rivals.div_ceil(FEW_INSTANTIATIONS).ilog2() as Level;
            }
        }
    }
}

impl Node {
    pub fn symbols_mut(&mut self) -> impl Iterator<Item = &mut SymbolId> {
        self.callees.iter_mut().map(|(id, _)| id)
    }

    pub fn of(function: &Function, blocks: &BlockHeat, loops: &[Loop]) -> Node {
        let (frequencies, mut node) = (Frequencies::of(function, blocks, loops), Node::default());
        for &id in blocks.order.iter().filter(|&&id| blocks.heat[id] > Heat::Rare) {
            let level = match blocks.heat[id] {
                Heat::InLoop if !function.library => MAX_LOOP_GAIN,
                _ => (frequencies.of_block[id].log2().round() as Level).clamp(NEVER, MAX_LOOP_GAIN),
            };
            node.peak = node.peak.max(level);
            // Otherwise the loops on a long way through code that no program runs would bring the level back to the top.
            let level = if function.usage == Usage::Unseen { level.min(1) - 1 } else { level };
            let block = &function.blocks[id];
            for (call, _) in block.calls() {
                match function.annotation(call.callee) {
                    Some(&Annotation::DelegateCode(ty)) => node.callees.push((ty, level)),
                    Some(Annotation::Observed(observed)) => {
                        node.callees.extend(observed.targets.iter().map(|it| (it.0, level)))
                    }
                    _ => node.callees.extend(call.callee.as_symbol().map(|callee| (callee, level))),
                }
            }
            let selector =
                |op: &Op| if let Op::Dispatch { selector, .. } = *op { Some((selector, level)) } else { None };
            node.callees.extend(block.insts.iter().filter_map(|inst| selector(&inst.op)));
        }
        node
    }
}
