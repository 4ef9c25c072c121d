//! Gives every symbol a home unit.
//!
//! Symbols of one kind are taken in name order, which keeps a namespace together, and cut into runs. Where a run ends
//! depends on a hash of the group there, so that after an edit the cuts soon fall where they fell before.

use std::hash::BuildHasher;

use cilc_ir::{Definition, SecondaryMap, SymbolId};

use super::Tier;
use super::survey::Survey;

/// The mean size of a unit's own functions. Bigger units copy less from each other; smaller ones rebuild faster.
const CODE_PER_UNIT: u64 = 8000;
/// The same for data, which is counted in symbols and pointers.
const DATA_PER_UNIT: u64 = 20_000;

pub struct Partition {
    pub units: Vec<Home>,
    pub home_of: SecondaryMap<SymbolId, usize>,
}

pub struct Home {
    pub name: String,
    pub tier: Tier,
}

impl Partition {
    pub fn whole() -> Partition {
        let whole = Home { name: "program".to_owned(), tier: Tier::Application };
        Partition { units: vec![whole], home_of: SecondaryMap::new() }
    }

    pub fn split(survey: &Survey) -> Partition {
        let mut partition = Partition { units: Vec::new(), home_of: SecondaryMap::new() };
        let (functions, data): (Vec<_>, Vec<_>) = survey.defined.iter().partition(|&&id| survey.function(id).is_some());
        for (label, tier) in [("application", Tier::Application), ("library", Tier::Library), ("cold", Tier::Cold)] {
            let of_tier: Vec<_> = functions.iter().copied().filter(|&id| survey.summaries[id].tier == tier).collect();
            partition.cut(survey, &of_tier, label, tier, CODE_PER_UNIT);
        }
        partition.cut(survey, &data, "data", Tier::Cold, DATA_PER_UNIT);
        partition
    }

    fn cut(&mut self, survey: &Survey, symbols: &[SymbolId], label: &str, tier: Tier, target: u64) {
        let group_of = |id: SymbolId| &survey.program.symbols[id].group;
        let mut filled = None;
        for group in symbols.chunk_by(|&a, &b| group_of(a) == group_of(b)) {
            let name = group_of(group[0]);
            let mut group_size = 0;
            for &id in group {
                let before = filled.filter(|&size| size < 2 * target).unwrap_or_else(|| {
                    self.units.push(Home { name: format!("{label} {name}"), tier });
                    0
                });
                let size = size_of(survey, id);
                self.home_of[id] = self.units.len() - 1;
                filled = Some(before + size);
                group_size += size;
            }
            if rustc_hash::FxBuildHasher.hash_one(name) % (target / 2) < group_size {
                filled = filled.filter(|&size| size < target / 2);
            }
        }
    }
}

pub fn size_of(survey: &Survey, id: SymbolId) -> u64 {
    match &survey.program.symbols[id].definition {
        Definition::Data(data) => (2 + data.pointers.len() + data.bytes.len() / 256) as u64,
        _ if survey.is_tiny(id) => 1,
        _ => 5 + u64::from(survey.summaries[id].own_size),
    }
}
