//! Applies the program's own profile, and the framework's to the functions that this has nothing on.

use cilc_import::Context;
use cilc_ir::{Function, Inlining, Observed, SymbolId, Usage};
use cilc_profile::version1::Shape;
use cilc_profile::{Counts, MethodKey, Profile, annotate_calls, il_of, least_hot_work, observed, weigh_branches};
use cilc_reach::{Functions, Reached};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Profiling, Subject, fingerprint, subjects};
use crate::Request;
use crate::ownership::is_library;

/// The busiest functions are hot, until they account for this much of all that was counted.
const HOT_SHARE: f64 = 0.999;
/// If a program has more of a usual target, the framework's profile does not say enough about which is called.
const MAX_INSTANTIATIONS: usize = 2;

/// The profile is of another program, or of another version of this one.
#[derive(Clone, Copy, Debug)]
pub struct Staleness {
    /// How many functions it has counts for,
    pub recorded: usize,
    /// and how many of those are unchanged.
    pub usable: usize,
}

pub fn apply(cx: &Context, request: &Request, reached: &Reached, functions: &mut Functions) -> Option<Staleness> {
    let (subjects, projects) = (subjects(cx, reached), request.reflection.projects);
    let named = subjects.iter().filter(|_| matches!(request.profiling, Profiling::Use(_)));
    let by_name: FxHashMap<&str, &Subject> = named.map(|subject| (&*subject.name.name, subject)).collect();
    let (own, staleness) = match request.profiling {
        Profiling::Use(profile) => {
            let (own, is_whole) = own_counts(cx, profile, &by_name, functions);
            let is_fresh = is_whole && profile.fingerprints.iter().all(|&it| it == fingerprint(cx, reached, projects));
            let recorded =
                profile.functions.len() + profile.version1.iter().map(|run| run.functions.len()).sum::<usize>();
            let staleness = (!is_fresh).then_some(Staleness { recorded, usable: own.len() });
            (Some(own), staleness)
        }
        Profiling::Off | Profiling::Generate => (None, None),
    };
    let hot_work = least_hot_work(own.iter().flat_map(FxHashMap::values).map(Counts::work).collect(), HOT_SHARE);
    let (typical, popular) = (Typical::new(reached, &subjects), request.framework_profile.popular_targets());

    for subject in &subjects {
        let Some(function) = functions[subject.symbol].as_deref_mut() else { continue };
        function.popularity = popular.get(&subject.name.key).copied().unwrap_or(0);
        if let Some(counts) = own.as_ref().and_then(|own| own.get(&subject.symbol)) {
            weigh_branches(function, il_of(cx, &subject.code), &counts.branches);
            (function.hot, function.usage) = (!function.cold && counts.work() >= hot_work, Usage::Light);
            let is_hot = function.hot;
            annotate_calls(function, |offset, _| {
                let call = counts.calls.get(&offset).filter(|call| is_hot && call.total > 0)?;
                let targets = call.targets.iter().map(|(target, &count)| (target, count));
                Some(observed(call.total, targets, |target| Some(by_name.get(&*target.name)?.symbol)))
            });
        } else if is_library(cx, request.reflection.favored_projects, &cx.item(subject.symbol)) {
            let elsewhere = request.framework_profile.of_method(subject.name.key);
            // A stale profile cannot tell code that never ran from code that is new. And other input may well choose
            // another of the framework's workhorses.
            let never_runs = own.is_some() && staleness.is_none() && !elsewhere.is_some_and(|counts| counts.is_heavy);
            function.cold |= never_runs && function.inlining == Inlining::Default;
            if let Some(counts) = elsewhere {
                weigh_branches(function, il_of(cx, &subject.code), &counts.branches);
                typical.apply(function, counts);
            } else if cx
                .item(subject.symbol)
                .owner(cx.types)
                .is_some_and(|ty| cx.is_platform(cx.types.type_assembly(ty)))
            {
                function.usage = Usage::Unseen;
            }
        }
    }
    staleness
}

/// Also says whether all that the program has of the profile still fits.
fn own_counts(
    cx: &Context,
    profile: &Profile,
    by_name: &FxHashMap<&str, &Subject>,
    functions: &Functions,
) -> (FxHashMap<SymbolId, Counts>, bool) {
    let (mut own, mut is_whole) = (FxHashMap::<SymbolId, Counts>::default(), true);
    for (name, counts) in &profile.functions {
        match by_name.get(&*name.name) {
            Some(subject) if subject.name.key == name.key => _ = own.insert(subject.symbol, counts.clone()),
            other => is_whole &= other.is_none(),
        }
    }
    for run in &profile.version1 {
        let shape = |(name, subject): (&&str, &&Subject)| {
            Some(Shape::of(functions[subject.symbol].as_deref()?).fingerprint(name))
        };
        is_whole &= by_name.iter().filter_map(shape).fold(0, u64::wrapping_add) == run.fingerprint;
        for (counts, subject) in run.functions.iter().filter_map(|counts| Some((counts, by_name.get(&*counts.name)?))) {
            let mut sum = own.get(&subject.symbol).cloned().unwrap_or_default();
            let function = functions[subject.symbol].as_deref();
            if function.is_some_and(|function| counts.migrate(function, il_of(cx, &subject.code), &mut sum)) {
                own.insert(subject.symbol, sum);
            }
        }
    }
    (own, is_whole)
}

/// Finds in this program the targets that the framework's profile names by their definitions.
struct Typical {
    /// The instantiations, by selector and key.
    targets: FxHashMap<(SymbolId, MethodKey), Vec<SymbolId>>,
}

impl Typical {
    fn new(reached: &Reached, subjects: &[Subject]) -> Typical {
        let named: FxHashMap<_, _> = subjects.iter().map(|it| (it.symbol, &it.name)).collect();
        let mut targets = FxHashMap::<_, Vec<_>>::default();
        for (selector, answers) in &reached.answers {
            for target in answers.iter().map(|&(_, target)| target).collect::<FxHashSet<_>>() {
                targets.entry((*selector, named[&target].key)).or_default().push(target);
            }
        }
        targets.retain(|_, instantiations| instantiations.len() <= MAX_INSTANTIATIONS);
        targets.values_mut().for_each(|instantiations| instantiations.sort_by_key(|target| &named[target].name));
        Typical { targets }
    }

    fn apply(&self, function: &mut Function, counts: &Counts) {
        function.usage = if counts.is_heavy { Usage::Heavy } else { Usage::Light };
        annotate_calls(function, |offset, selector| {
            let (call, selector) = (counts.calls.get(&offset)?, selector?);
            let targets =
                call.targets.iter().filter_map(|(it, count)| Some((self.targets.get(&(selector, it.key))?, count)));
            let shares =
                targets.flat_map(|(all, count)| all.iter().map(move |&target| (target, count / all.len() as u64)));
            Some(Observed { is_elsewhere: true, ..observed(call.total, shares, Some) })
                .filter(|it| !it.targets.is_empty())
        });
    }
}
