//! What one or more runs counted.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::{MethodKey, version1};

/// With less work than this, a function is not hot even if the run was short.
const MIN_HOT_WORK: f64 = 1000.0;
const MIN_POPULARITY: u32 = 3;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// That of each run.
    pub fingerprints: Vec<u64>,
    /// Those that ran.
    pub functions: BTreeMap<FunctionName, Counts>,
    /// Lines of a root list, for what was compiled at run time.
    pub roots: Vec<String>,
    /// The descriptions of the methods that were generated.
    pub generated: Vec<String>,
    pub version1: Vec<version1::Run>,
    pub(crate) types: FxHashSet<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FunctionName {
    pub key: MethodKey,
    /// That of its symbol.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub is_framework: bool,
    /// Only in the framework's profile, whose counts are no measure of work: some training program found it hot.
    pub is_heavy: bool,
    pub entries: u64,
    /// By IL offset, as are the calls.
    pub branches: BTreeMap<u32, Vec<u64>>,
    pub calls: BTreeMap<u32, CallCounts>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallCounts {
    pub total: u64,
    pub targets: BTreeMap<FunctionName, u64>,
}

impl Profile {
    /// The counts of some instantiation of a method.
    pub fn of_method(&self, key: MethodKey) -> Option<&Counts> {
        let first = self.functions.range(FunctionName { key, name: String::new() }..).next();
        first.filter(|(found, _)| found.key == key && key != MethodKey::default()).map(|(_, counts)| counts)
    }

    /// The methods that many calls have among their usual targets, each with the number of those calls.
    pub fn popular_targets(&self) -> BTreeMap<MethodKey, u32> {
        let mut sites = BTreeMap::new();
        let calls = self.functions.values().flat_map(|counts| counts.calls.values());
        calls.flat_map(|call| call.targets.keys()).for_each(|target| *sites.entry(target.key).or_default() += 1);
        sites.retain(|_, count| *count >= MIN_POPULARITY);
        sites
    }

    /// Whether any method of this one's type ran.
    pub fn has_type_of(&self, key: MethodKey) -> bool {
        self.types.contains(&key.of_type())
    }
}

impl Counts {
    /// Roughly proportional to the time spent in the function itself.
    pub fn work(&self) -> f64 {
        self.branches.values().flatten().chain([&self.entries]).map(|&count| count as f64).sum()
    }

    pub fn add_branch(&mut self, offset: u32, counts: &[u64]) {
        let sums = self.branches.entry(offset).or_default();
        sums.resize(sums.len().max(counts.len()), 0);
        sums.iter_mut().zip(counts).for_each(|(sum, &count)| add(sum, count));
    }
}

pub fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

/// That of the least of the busiest functions which together did this share of all the work.
pub fn least_hot_work(mut works: Vec<f64>, share: f64) -> f64 {
    works.sort_by(|a, b| b.total_cmp(a));
    let mut wanted = works.iter().sum::<f64>() * share;
    let last = works.into_iter().find(|work| {
        wanted -= work;
        wanted <= 0.0
    });
    last.unwrap_or(0.0).max(MIN_HOT_WORK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_long_tail_and_short_runs_are_not_hot() {
        assert_eq!(least_hot_work(vec![2e3, 1e9, 5e3, 1e7], 0.999), 1e7);
        assert_eq!(least_hot_work(vec![3.0, 50.0], 0.999), MIN_HOT_WORK);
    }
}
