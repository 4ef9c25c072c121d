//! Keeps the survivors of a minor collection young, for as long as most of them die before the next.
//!
//! The requests that a server has in flight would otherwise all become old garbage. Survivors *on probation* have their
//! marks, so between collections they are like old objects. The next collection starts by taking the marks away, and finds
//! the survivors again as the last did: the cards and the handles that lead to them were left dirty. None is on probation
//! during a cycle, or after a full collection.

use core::sync::atomic::Ordering::Relaxed;

use super::space::age;
use super::tracer::Tally;
use super::{Collection, Heap};
use crate::os::memory::AddressStack;

/// A collection that follows less allocation than this was asked for.
const LEAST_ALLOCATED: usize = 2 << 20;
/// To learn how many survive again, one in this many is looked at.
const SAMPLE_PERIOD: usize = 17;
/// The most collections that promote all, after a probation was in vain.
const LONGEST_RESPITE: u32 = 64;

#[derive(Default)]
pub struct Probation {
    /// The objects that are on it, or that the collection under way has found.
    pub survivors: AddressStack,
    tally: Tally,
    /// Of those that were on it when this collection started.
    sample: AddressStack,
    /// How many collections in a row have promoted nothing.
    streak: usize,
    /// In the last minor collection. Marking that many twice would cost too much.
    most_survived: bool,
    /// How many collections pass before the next try, and how many did before the last.
    respite: u32,
    last_respite: u32,
}

impl Heap {
    /// The roots must have been found first, since that goes by the marks.
    pub(super) fn revoke_probation(&mut self) {
        let (space, probation) = (self.space, &mut self.probation);
        probation.sample.clear();
        probation.survivors.as_slice().iter().step_by(SAMPLE_PERIOD).for_each(|&object| probation.sample.push(object));
        while let Some(object) = probation.survivors.pop() {
            space.old().clear_one_exclusive(object - space.base);
        }
        self.statistics.old.subtract(core::mem::take(&mut probation.tally));
    }

    /// Whether the collection that is starting should list its survivors.
    pub(super) fn considers_probation(&self, collection: Collection, allocated: usize) -> bool {
        let is_promising = self.probation.is_promising() && allocated >= LEAST_ALLOCATED;
        collection == Collection::Minor && self.cycle.is_none() && (is_promising || self.is_stressed)
    }

    /// Comes after the marking of a minor collection, and says whether its survivors stay young.
    pub(super) fn decide_probation(&mut self, are_listed: bool, survived: Tally, allocated: usize) -> bool {
        let (space, probation) = (self.space, &mut self.probation);
        probation.most_survived = survived.all > allocated / 2;
        probation.respite = probation.respite.saturating_sub(1);
        let again = probation.sample.as_slice().iter().filter(|&&object| space.is_old(object)).count() * SAMPLE_PERIOD;
        let pays = !probation.most_survived && 3 * again <= probation.survivors.len();
        let is_granted = if self.is_stressed { probation.streak < 2 } else { pays };
        if are_listed && is_granted {
            (probation.tally, probation.streak) = (survived, probation.streak + 1);
            return true;
        }
        if probation.is_running() {
            let was_in_vain = probation.streak == 1;
            probation.respite = if was_in_vain { (2 * probation.last_respite + 1).min(LONGEST_RESPITE) } else { 0 };
            probation.last_respite = probation.respite;
        }
        probation.end();
        false
    }

    /// For the sweep of a young block, which must stay young if it has such objects.
    pub(super) fn has_probationers(&self, block: usize) -> bool {
        self.probation.is_running() && self.space.ages[block].load(Relaxed) == age::SURVIVING
    }
}

impl Probation {
    pub fn is_running(&self) -> bool {
        self.streak != 0
    }

    pub fn is_promising(&self) -> bool {
        self.respite == 0 && !self.most_survived
    }

    pub fn end(&mut self) {
        self.streak = 0;
        self.survivors.clear();
        self.survivors.shrink();
    }
}
