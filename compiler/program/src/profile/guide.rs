//! Applies a profile: weights on branches, which functions are hot or cold, and where indirect calls go.

use std::cmp::Reverse;
use std::sync::Arc;

use cilc_import::Context;
use cilc_ir::{Annotation, Function, Inlining, Likely, Observed, SymbolId, Terminator};
use cilc_reach::{Functions, Reached};
use rustc_hash::FxHashMap;

use super::format::{CallCounts, Counts, Profile};
use super::shape::counted_edges;
use super::{Subject, fingerprint, subjects};
use crate::ownership::is_library;

/// The busiest functions are hot, until they account for this much of all that was counted.
const HOT_SHARE: f64 = 0.999;
/// With less work than this, a function is not hot even if the run was short.
const MIN_HOT_WORK: f64 = 1000.0;
/// A longer chain of tests costs more in mispredictions than its rare targets gain. So a target gets a guard only if it
/// has this share of its call,
const MIN_TARGET_SHARE: f64 = 0.15;
/// and if the guards together catch this much. Otherwise most calls would pay for them and gain nothing.
const MIN_GUARDED_SHARE: f64 = 0.3;

/// The profile is of another program, or of another version of this one.
#[derive(Clone, Copy, Debug)]
pub struct Staleness {
    /// How many functions it has counts for,
    pub recorded: usize,
    /// and how many of those are unchanged.
    pub usable: usize,
}

pub fn apply(cx: &Context, reached: &Reached, functions: &mut Functions, profile: &Profile) -> Option<Staleness> {
    let subjects = subjects(reached, functions);
    let by_name: FxHashMap<&str, &Subject> = subjects.iter().map(|subject| (&*subject.name, subject)).collect();
    let usable: FxHashMap<SymbolId, (&Subject, &Counts)> = (profile.functions.iter())
        .filter_map(|counts| Some((*by_name.get(&*counts.name)?, counts)))
        .filter(|(subject, counts)| fits(subject, counts))
        .map(|(subject, counts)| (subject.symbol, (subject, counts)))
        .collect();
    let is_stale = profile.fingerprint != fingerprint(&subjects) || usable.len() != profile.functions.len();
    let staleness = is_stale.then_some(Staleness { recorded: profile.functions.len(), usable: usable.len() });
    let hot_work = least_hot_work(usable.values().map(|(_, counts)| work(counts)).collect());

    for subject in &subjects {
        let function = functions[subject.symbol].as_deref_mut().expect("a subject is a function");
        let Some((_, counts)) = usable.get(&subject.symbol) else {
            // A stale profile cannot tell code that never ran from code that is new.
            function.cold |=
                !is_stale && function.inlining == Inlining::Default && is_library(cx, &cx.item(subject.symbol));
            continue;
        };
        weigh_edges(function, &counts.counters[1..]);
        function.hot = !function.cold && work(counts) >= hot_work;
        if function.hot {
            let made = subject.shape.callees.iter().zip(&counts.calls).filter(|(_, call)| call.total > 0);
            for (&callee, call) in made {
                let observed = observed(call, |name| Some(by_name.get(name)?.symbol));
                function.annotations.insert(callee, Annotation::Observed(Arc::new(observed)));
            }
        }
    }
    tracing::info!(usable = usable.len(), "applied the profile");
    staleness
}

fn fits(Subject { shape, .. }: &Subject, counts: &Counts) -> bool {
    (shape.hash, shape.counters, shape.callees.len()) == (counts.shape, counts.counters.len(), counts.calls.len())
}

/// Roughly proportional to the time spent in a function itself.
fn work(counts: &Counts) -> f64 {
    counts.counters.iter().map(|&count| count as f64).sum()
}

fn least_hot_work(mut works: Vec<f64>) -> f64 {
    works.sort_by(|a, b| b.total_cmp(a));
    let mut wanted = works.iter().sum::<f64>() * HOT_SHARE;
    let last = works.into_iter().find(|work| {
        wanted -= work;
        wanted <= 0.0
    });
    last.unwrap_or(0.0).max(MIN_HOT_WORK)
}

/// A branch that never ran is left alone, and so is one that the importer knows to be a slow path.
fn weigh_edges(function: &mut Function, mut counters: &[u64]) {
    for block in function.blocks.values_mut() {
        let counts;
        (counts, counters) = counters.split_at(counted_edges(&block.terminator));
        match &mut block.terminator {
            _ if counts.iter().all(|&count| count == 0) => {}
            Terminator::Branch { hint: hint @ None, .. } => *hint = Some(Likely::Counted([counts[0], counts[1]])),
            Terminator::Switch { counts: taken, .. } => *taken = counts.to_vec(),
            _ => {}
        }
    }
}

fn observed(call: &CallCounts, symbol_of: impl Fn(&str) -> Option<SymbolId>) -> Observed {
    let share = |count: u64| count as f64 / call.total as f64;
    let common = call.targets.iter().filter(|(_, count)| share(*count) >= MIN_TARGET_SHARE);
    let mut targets: Vec<_> = common.filter_map(|(name, count)| Some((symbol_of(name)?, *count))).collect();
    targets.sort_by_key(|&(_, count)| Reverse(count));
    if targets.iter().map(|&(_, count)| share(count)).sum::<f64>() < MIN_GUARDED_SHARE {
        targets.clear();
    }
    Observed { total: call.total, targets }
}

#[cfg(test)]
mod tests {
    use cilc_ir::EntityRef;

    use super::*;

    #[test]
    fn only_the_common_targets_of_a_predictable_call_are_guarded() {
        let guarded = |total, counts: &[(&str, u64)]| {
            let targets = counts.iter().map(|&(name, count)| (name.to_owned(), count)).collect();
            let observed = observed(&CallCounts { total, targets }, |name| name.parse().ok().map(SymbolId::new));
            observed.targets.iter().map(|(symbol, _)| symbol.index()).collect::<Vec<_>>()
        };
        assert_eq!(guarded(1000, &[("1", 200), ("2", 5), ("gone", 95), ("3", 700)]), [3, 1]);
        assert!(guarded(1000, &[("1", 200), ("2", 100)]).is_empty());
    }

    #[test]
    fn the_long_tail_and_short_runs_are_not_hot() {
        assert_eq!(least_hot_work(vec![2e3, 1e9, 5e3, 1e7]), 1e7);
        assert_eq!(least_hot_work(vec![3.0, 50.0]), MIN_HOT_WORK);
    }
}
