//! Decides which definitions are emitted, and with what linkage.
//!
//! Demand starts at the data and the exported functions. A function is private if only its own unit mentions it.

use cilc_ir::{Definition, EntityRef, Program, SecondaryMap, Storage, SymbolId, Tier};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Linkage;
use super::partition::Partition;

/// A table of numbers up to this size is copied to the units that mention it, where an unrolled loop may read it.
const MAX_COPIED_BYTES: u32 = 512;

pub struct Demand {
    /// By group and then by name: unlike ids, this order is stable.
    pub needed: Vec<SymbolId>,
    /// By symbol. Reading all the code is most of the work, so it is done once, on every thread.
    mentions: Vec<Vec<SymbolId>>,
}

pub fn for_each_mention(program: &Program, id: SymbolId, mut visit: impl FnMut(SymbolId)) {
    match &program.symbols[id].definition {
        Definition::Function(function) => function.for_each_symbol(&mut visit),
        Definition::Data(data) => data.pointers.iter().for_each(|pointer| visit(pointer.target)),
        _ => {}
    }
}

fn is_root(program: &Program, id: SymbolId) -> bool {
    program.symbols[id].exported || program.data(id).is_some()
}

impl Demand {
    pub fn of(program: &Program) -> Demand {
        let mentions_of = |index| {
            let mut mentions = Vec::new();
            for_each_mention(program, SymbolId::new(index), |used| mentions.push(used));
            mentions
        };
        let mentions: Vec<_> = (0..program.symbols.len()).into_par_iter().map(mentions_of).collect();
        let mut pending: Vec<_> = program.symbols.keys().filter(|&id| is_root(program, id)).collect();
        let (mut needed, mut is_seen) = (Vec::new(), SecondaryMap::<SymbolId, bool>::new());
        while let Some(id) = pending.pop() {
            if program.symbols[id].is_emitted() && !std::mem::replace(&mut is_seen[id], true) {
                needed.push(id);
                pending.extend(mentions[id.index()].iter().filter(|&&used| !is_seen[used]));
            }
        }
        Demand { needed: in_order(program, needed), mentions }
    }

    /// The members of each unit: its own in name order, and then the copies as it mentions them.
    pub fn members(&self, program: &Program, partition: &Partition) -> Vec<Vec<(SymbolId, Linkage)>> {
        let (mut is_public, mut copied) = (SecondaryMap::<SymbolId, bool>::new(), FxHashSet::default());
        let mut copies = vec![Vec::new(); partition.units.len()];
        for &id in &self.needed {
            let unit = partition.home_of[id];
            for &used in &self.mentions[id.index()] {
                let is_elsewhere = partition.home_of[used] != unit;
                is_public[used] |= is_elsewhere;
                if is_elsewhere
                    && partition.units[unit].tier != Tier::Cold
                    && is_small_table(program, used)
                    && copied.insert((unit, used))
                {
                    copies[unit].push((used, Linkage::Copy));
                }
            }
        }
        let mut members = vec![Vec::new(); partition.units.len()];
        for &id in &self.needed {
            let is_private = program.function(id).is_some() && !is_public[id] && !is_root(program, id);
            let linkage = if is_private { Linkage::Private } else { Linkage::Public };
            members[partition.home_of[id]].push((id, linkage));
        }
        members.iter_mut().zip(copies).for_each(|(own, copies)| own.extend(copies));
        members
    }
}

/// Names are long and start alike, so each is compared only with the few of its group.
fn in_order(program: &Program, symbols: Vec<SymbolId>) -> Vec<SymbolId> {
    let mut groups = FxHashMap::<&str, Vec<(&str, SymbolId)>>::default();
    for (id, symbol) in symbols.into_iter().map(|id| (id, &program.symbols[id])) {
        groups.entry(&symbol.group).or_default().push((&symbol.name, id));
    }
    let mut groups = Vec::from_iter(groups);
    groups.par_sort_unstable_by_key(|&(group, _)| group);
    groups.par_iter_mut().for_each(|(_, members)| members.sort_unstable());
    groups.into_iter().flat_map(|(_, members)| members).map(|(_, id)| id).collect()
}

fn is_small_table(program: &Program, id: SymbolId) -> bool {
    program.data(id).is_some_and(|data| {
        data.storage == Storage::Constant && data.size <= MAX_COPIED_BYTES && data.pointers.is_empty()
    })
}
