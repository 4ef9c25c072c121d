//! Decides which definitions each unit holds, and with what linkage.
//!
//! Demand starts at the data and the exported functions. A unit that wants to inline a callee takes a copy; any other
//! mention from outside makes the callee *public*, so that its home must emit it. A function that is inlined
//! everywhere never becomes public, and is never emitted.

use cilc_ir::{Definition, Inlining, SecondaryMap, Storage, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::heat::Heat;
use super::partition::Partition;
use super::survey::{Mention, SMALL, Survey};
use super::{Inline, Linkage, Member, Tier};
use crate::OptLevel;

/// Constant data up to this size is copied to the units that mention it, so that loads from it fold.
const MAX_COPIED_BYTES: u32 = 512;

/// The members of each unit of the partition: its own in name order, and then those of others as it mentions them.
pub fn choose(survey: &Survey, partition: &Partition) -> Vec<Vec<Member>> {
    let mut demand = Demand {
        survey,
        partition,
        public: SecondaryMap::new(),
        holders: SecondaryMap::new(),
        held: FxHashMap::default(),
        pending: Vec::new(),
    };
    for &id in &survey.defined {
        if survey.program.symbols[id].exported || survey.function(id).is_none() {
            demand.publish(id);
        }
    }
    while let Some((unit, id)) = demand.pending.pop() {
        demand.follow_mentions(unit, id);
    }
    let mut own = vec![Vec::new(); partition.units.len()];
    for &id in survey.defined.iter().filter(|&&id| demand.held.contains_key(&(partition.home_of[id], id))) {
        own[partition.home_of[id]].push(id);
    }
    own.into_iter().enumerate().map(|(unit, own)| demand.members(unit, own)).collect()
}

struct Demand<'a> {
    survey: &'a Survey<'a>,
    partition: &'a Partition,
    public: SecondaryMap<SymbolId, bool>,
    /// How many units hold each definition.
    holders: SecondaryMap<SymbolId, u32>,
    /// For each definition in each unit, the tier whose inlining limits apply to it and to its callees.
    held: FxHashMap<(usize, SymbolId), Tier>,
    pending: Vec<(usize, SymbolId)>,
}

impl Demand<'_> {
    fn publish(&mut self, id: SymbolId) {
        if !std::mem::replace(&mut self.public[id], true) {
            let home = self.partition.home_of[id];
            self.hold(home, id, self.partition.units[home].tier);
        }
    }

    fn hold(&mut self, unit: usize, id: SymbolId, limits: Tier) {
        let before = self.held.get(&(unit, id)).copied();
        if before < Some(limits) {
            self.held.insert((unit, id), limits);
            self.pending.push((unit, id));
        }
        if before.is_none() {
            self.holders[id] += 1;
            // LLVM may decline to inline it, and then one shared body is better than one per unit.
            if self.holders[id] > 1 && self.survey.inlined_size(id, Tier::Library) > SMALL && !self.is_forced(id) {
                self.publish(id);
            }
        }
    }

    fn follow_mentions(&mut self, unit: usize, id: SymbolId) {
        let survey = self.survey;
        let (unit_tier, tier) = (self.partition.units[unit].tier, self.held[&(unit, id)]);
        let is_script = survey.scripts.contains(&id);
        let limits_at = |heat| if is_script && heat < Heat::InLoop { tier.min(Tier::Library) } else { tier };
        let from_code = survey.function(id).is_some();
        for &(target, mention) in &survey.summaries[id].mentions {
            match (&survey.program.symbols[target].definition, mention) {
                (Definition::Data(data), _) => {
                    let foldable = data.storage == Storage::Constant && data.size <= MAX_COPIED_BYTES;
                    if foldable && from_code && tier != Tier::Cold {
                        self.hold(unit, target, tier);
                    }
                }
                (Definition::Function(_), Mention::Address) => {
                    self.publish(target);
                    // Constant propagation may turn a virtual or delegate call into a direct one.
                    let user_code = tier == Tier::Application && survey.summaries[target].tier == Tier::Application;
                    if user_code && survey.is_worth_inlining(target, Heat::Normal, tier) {
                        self.hold(unit, target, tier);
                    }
                }
                (Definition::Function(_), _) if self.partition.home_of[target] == unit => {
                    self.hold(unit, target, unit_tier)
                }
                (_, Mention::Call(heat)) if survey.is_worth_inlining(target, heat, limits_at(heat)) => {
                    self.hold(unit, target, limits_at(heat))
                }
                (Definition::Function(_), _) => self.publish(target),
                _ => {}
            }
        }
    }

    fn is_forced(&self, id: SymbolId) -> bool {
        self.survey.function(id).is_some_and(|function| function.inlining == Inlining::Aggressive)
            && self.survey.is_worth_inlining(id, Heat::Normal, Tier::Library)
    }

    fn members(&self, unit: usize, mut symbols: Vec<SymbolId>) -> Vec<Member> {
        let mut listed = FxHashSet::from_iter(symbols.iter().copied());
        let mut members = Vec::new();
        while let Some(&id) = symbols.get(members.len()) {
            members.push(self.member(unit, id));
            let mentioned = self.survey.summaries[id].mentions.iter().map(|&(target, _)| target);
            symbols
                .extend(mentioned.filter(|&target| self.held.contains_key(&(unit, target)) && listed.insert(target)));
        }
        members
    }

    fn member(&self, unit: usize, symbol: SymbolId) -> Member {
        let survey = self.survey;
        let limits = self.held[&(unit, symbol)];
        let linkage = match self.public[symbol] {
            true if self.partition.home_of[symbol] == unit => Linkage::Public,
            true => Linkage::Copy,
            false => Linkage::Private,
        };
        let inline = match limits {
            _ if survey.is_tiny(symbol) => Inline::Always,
            Tier::Cold => Inline::Default,
            _ if self.is_forced(symbol) => Inline::AtWarmSites,
            Tier::Application if survey.is_worth_inlining(symbol, Heat::Normal, limits) => Inline::Generously,
            _ => Inline::Default,
        };
        let for_size = survey.opt_level == OptLevel::Os || survey.summaries[symbol].tier == Tier::Cold;
        Member { symbol, linkage, inline, for_size }
    }
}
