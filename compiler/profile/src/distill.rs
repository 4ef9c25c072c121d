//! Makes the framework's profile, which stands for programs in general, out of those of the training programs.
//!
//! Each instantiation in each program has one vote at each site, however often it ran.

use std::collections::BTreeMap;

use crate::counts::add;
use crate::{Counts, FunctionName, MethodKey, Profile, least_hot_work};

/// The methods that together do this share of a program's steady work are heavy.
const HEAVY_SHARE: f64 = 0.995;
/// A site that ran less often has less of a vote.
const VOTE: u64 = 1000;
/// With fewer votes a site is left out. With fewer than the second, an edge that was not taken may still be.
const MIN_VOTES: u64 = 20;
const CONFIDENT_VOTES: u64 = 200;
/// A target is kept if it has this share of the votes.
const MIN_TARGET_SHARE: f64 = 0.3;

/// Each program has the profile of a whole run, and that of a brief one. Their difference leaves out the set-up, which a
/// training program is too short to make negligible.
pub fn distill(programs: &[[Profile; 2]]) -> Profile {
    let mut methods = BTreeMap::<MethodKey, (String, Counts)>::new();
    for [program, brief] in programs {
        let functions = || {
            program.functions.iter().filter(|(name, counts)| counts.is_framework && name.key != MethodKey::default())
        };
        let mut works = BTreeMap::<MethodKey, f64>::new();
        functions().for_each(|(name, counts)| *works.entry(name.key).or_default() += counts.work());
        for (name, counts) in &brief.functions {
            works.entry(name.key).and_modify(|work| *work = (*work - counts.work()).max(0.0));
        }
        let least = least_hot_work(works.values().copied().collect(), HEAVY_SHARE);
        for (name, counts) in functions() {
            let (_, sum) = methods.entry(name.key).or_insert_with(|| (bare_name(&name.name), Counts::default()));
            sum.is_heavy |= works[&name.key] >= least.max(1.0);
            vote(sum, counts);
        }
    }
    let names: BTreeMap<_, _> = methods.iter().map(|(&key, (name, _))| (key, name.clone())).collect();
    let finish = |(key, (name, mut counts)): (MethodKey, (String, Counts))| {
        counts.branches.retain(|_, edges| edges.iter().sum::<u64>() >= MIN_VOTES);
        let doubtful = counts.branches.values_mut().filter(|edges| edges.iter().sum::<u64>() < CONFIDENT_VOTES);
        doubtful.flatten().for_each(|count| *count += 1);
        for call in counts.calls.values_mut() {
            let least = (call.total as f64 * MIN_TARGET_SHARE).max(CONFIDENT_VOTES as f64);
            let common = std::mem::take(&mut call.targets).into_iter().filter(|&(_, count)| count as f64 >= least);
            let named =
                |(it, count): (FunctionName, u64)| Some((FunctionName::new(it.key, names.get(&it.key)?), count));
            call.targets = common.filter_map(named).collect();
        }
        counts.calls.retain(|_, call| !call.targets.is_empty());
        (FunctionName { key, name }, counts)
    };
    Profile { functions: methods.into_iter().map(finish).collect(), ..Profile::default() }
}

fn vote(sum: &mut Counts, counts: &Counts) {
    let part =
        |count: u64, total: u64| (u128::from(count) * u128::from(total.min(VOTE))).div_ceil(total.max(1).into()) as u64;
    for (&offset, edges) in &counts.branches {
        let total = edges.iter().copied().fold(0, u64::saturating_add);
        sum.add_branch(offset, &Vec::from_iter(edges.iter().map(|&count| part(count, total))));
    }
    for (&offset, call) in &counts.calls {
        let sum = sum.calls.entry(offset).or_default();
        add(&mut sum.total, part(call.total, call.total));
        for (target, &count) in &call.targets {
            add(sum.targets.entry(FunctionName::new(target.key, "")).or_default(), part(count, call.total));
        }
    }
}

/// The type and the method, which are only there for people to read: `List.Add`.
fn bare_name(symbol: &str) -> String {
    let mut depth = 0_u32;
    let is_outside = |&letter: &char| {
        let before = depth;
        depth = depth.saturating_add_signed(i32::from(letter == '<') - i32::from(letter == '>'));
        before == 0 && depth == 0
    };
    let path: String = symbol.chars().filter(is_outside).take_while(|&letter| letter != '(').collect();
    let start = path
        .trim_end_matches(".ctor")
        .trim_end_matches(".cctor")
        .rmatch_indices('.')
        .nth(1)
        .map_or(0, |(at, _)| at + 1);
    path[start..].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(instantiations: &[(&str, bool, [u64; 2])]) -> Profile {
        let function = |&(name, is_framework, edges): &(&str, bool, [u64; 2])| {
            let counts =
                Counts { is_framework, entries: 1, branches: [(7, edges.to_vec())].into(), ..Counts::default() };
            (FunctionName::new(MethodKey(1 + u64::from(is_framework)), name), counts)
        };
        Profile { functions: instantiations.iter().map(function).collect(), ..Profile::default() }
    }

    #[test]
    fn a_long_run_has_no_more_say_than_a_short_one_and_the_application_has_none() {
        let first = program(&[("A.List<int>.Add(int)~1", true, [9_000_000, 0]), ("Own.Main()~2", false, [5, 5])]);
        let second = program(&[("A.List<B.C<long>>.Add(long)~3", true, [500, 1500])]);
        let distilled = distill(&[[first, program(&[])], [second, program(&[])]]);
        let [(name, counts)] = Vec::from_iter(distilled.functions).try_into().unwrap();
        assert_eq!(
            (name.name.as_str(), &counts.branches[&7][..], counts.is_heavy),
            ("List.Add", &[1250, 750][..], true)
        );
    }

    #[test]
    fn what_a_brief_run_does_as_much_of_is_not_heavy() {
        let distilled = distill(&[[(); 2].map(|()| program(&[("Cache.Fill()~1", true, [9_000_000, 0])]))]);
        assert!(!distilled.of_method(MethodKey(2)).unwrap().is_heavy);
    }

    #[test]
    fn few_runs_do_not_show_that_an_edge_is_never_taken() {
        let distilled = distill(&[[program(&[("List.Add(int)~1", true, [30, 0])]), program(&[])]]);
        assert_eq!(distilled.of_method(MethodKey(2)).unwrap().branches[&7], [31, 1]);
    }
}
