//! Finds the long functions that run once, such as a `Main` that is a script. Only their loops can be hot.

use cilc_ir::{SecondaryMap, SymbolId};
use rustc_hash::FxHashSet;

use super::heat::Heat;
use super::survey::{Mention, Survey};

/// In about machine instructions. Generous inlining costs a shorter function little time, and may help its loops.
const LONG: u32 = 1000;

/// A function runs once if its only mention is a call, outside any loop, from one that does. The runtime's
/// entry points count as such, since `Main` and the initialisers are all the user's code that they call by name.
pub fn long_functions(survey: &Survey) -> FxHashSet<SymbolId> {
    let mut mention_counts = SecondaryMap::<SymbolId, u32>::new();
    for summary in survey.summaries.values() {
        summary.mentions.iter().for_each(|&(target, _)| mention_counts[target] += 1);
    }
    let is_start = |id: &SymbolId| survey.program.symbols[*id].exported && !survey.program.interface.contains(id);
    let mut pending: Vec<_> = survey.defined.iter().copied().filter(is_start).collect();
    let mut long = FxHashSet::default();
    while let Some(id) = pending.pop() {
        let summary = &survey.summaries[id];
        if summary.own_size >= LONG && survey.function(id).is_some_and(|function| !function.hot) {
            long.insert(id);
        }
        let only_calls = summary
            .mentions
            .iter()
            .filter(|&&(target, how)| how == Mention::Call(Heat::Normal) && mention_counts[target] == 1);
        pending.extend(only_calls.map(|&(callee, _)| callee).filter(|callee| !is_start(callee)));
    }
    long
}
