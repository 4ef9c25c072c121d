//! Gives every symbol a home unit.
//!
//! Symbols of one kind are taken in name order, which keeps a namespace together, and cut into runs. Where a run ends
//! depends on a hash of the group there, so that after an edit the cuts soon fall where they fell before.
//!
//! Generic code is what an edit adds and removes, so it has units of its own. It is ordered by its type
//! arguments first: all that a new `List<Order>` or `Where<Order>` brings in then lands in one place.

use std::hash::BuildHasher;

use cilc_ir::{Definition, SecondaryMap, Symbol, SymbolId};

use super::Tier;
use super::survey::Survey;

/// The mean size of a unit's own functions. Bigger units copy less from each other; smaller ones rebuild faster.
const CODE_PER_UNIT: u64 = 8000;
/// The same for the framework, which gains little from being compiled together.
const LIBRARY_CODE_PER_UNIT: u64 = 4000;
/// The same for generic code, which edits disturb the most.
const GENERIC_CODE_PER_UNIT: u64 = 1200;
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// A long `Main` takes as long as all that it calls, and is edited more.
    Script,
    Application,
    ApplicationGeneric,
    Library,
    Generic,
    Cold,
    ColdGeneric,
    Data,
}

/// Where a symbol stands in the order that is cut into units.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'p> {
    kind: Kind,
    type_arguments: &'p str,
    group: &'p str,
}

impl<'p> Place<'p> {
    fn of(survey: &Survey<'p>, id: SymbolId) -> Place<'p> {
        let Symbol { name, group, .. } = &survey.program.symbols[id];
        let (kind, type_arguments) = match (survey.summaries[id].tier, first_type_arguments(name)) {
            _ if survey.function(id).is_none() => (Kind::Data, ""),
            (Tier::Application, _) if survey.scripts.contains(&id) => (Kind::Script, ""),
            (Tier::Application, None) => (Kind::Application, ""),
            (Tier::Application, Some(arguments)) => (Kind::ApplicationGeneric, arguments),
            (Tier::Library, None) => (Kind::Library, ""),
            (Tier::Library, Some(arguments)) => (Kind::Generic, arguments),
            (Tier::Cold, None) => (Kind::Cold, ""),
            (Tier::Cold, Some(arguments)) => (Kind::ColdGeneric, arguments),
        };
        Place { kind, type_arguments, group }
    }
}

/// Those of a function's type, else its own, up to the first `>`. A `<` that starts a name, as in `<>c`, is no list.
fn first_type_arguments(name: &str) -> Option<&str> {
    let path = &name[..name.find('(').unwrap_or(name.len())];
    let opens_list = |&(at, _): &(usize, &str)| at > 0 && !path[..at].ends_with(['.', '<']);
    let (start, _) = path.match_indices('<').find(opens_list)?;
    path[start + 1..].split('>').next()
}

impl Partition {
    pub fn whole() -> Partition {
        let whole = Home { name: "program".to_owned(), tier: Tier::Application };
        Partition { units: vec![whole], home_of: SecondaryMap::new() }
    }

    pub fn split(survey: &Survey) -> Partition {
        let mut partition = Partition { units: Vec::new(), home_of: SecondaryMap::new() };
        let mut placed: Vec<_> = survey.defined.iter().map(|&id| (Place::of(survey, id), id)).collect();
        placed.sort_by_key(|&(place, _)| place);
        placed.chunk_by(|(a, _), (b, _)| a.kind == b.kind).for_each(|of_kind| partition.cut(survey, of_kind));
        partition
    }

    fn cut(&mut self, survey: &Survey, symbols: &[(Place, SymbolId)]) {
        let (label, tier, target) = match symbols[0].0.kind {
            Kind::Script => ("script", Tier::Application, CODE_PER_UNIT),
            Kind::Application => ("application", Tier::Application, CODE_PER_UNIT),
            Kind::ApplicationGeneric => ("application generic", Tier::Application, GENERIC_CODE_PER_UNIT),
            Kind::Library => ("library", Tier::Library, LIBRARY_CODE_PER_UNIT),
            Kind::Generic => ("generic", Tier::Library, GENERIC_CODE_PER_UNIT),
            Kind::Cold => ("cold", Tier::Cold, CODE_PER_UNIT),
            Kind::ColdGeneric => ("cold generic", Tier::Cold, GENERIC_CODE_PER_UNIT),
            Kind::Data => ("data", Tier::Cold, DATA_PER_UNIT),
        };
        let mut filled = None;
        for group in symbols.chunk_by(|(a, _), (b, _)| a == b) {
            let Place { type_arguments, group: name, .. } = group[0].0;
            let mut group_size = 0;
            for &(_, id) in group {
                let before = filled.filter(|&size| size < 2 * target).unwrap_or_else(|| {
                    self.units.push(Home { name: format!("{label} {name}"), tier });
                    0
                });
                let size = size_of(survey, id);
                self.home_of[id] = self.units.len() - 1;
                filled = Some(before + size);
                group_size += size;
            }
            if rustc_hash::FxBuildHasher.hash_one((type_arguments, name)) % (target / 2) < group_size {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lists_before_the_parameters_are_type_arguments() {
        assert_eq!(first_type_arguments("Dictionary<string, Order>.Find<int>(string)"), Some("string, Order"));
        assert_eq!(first_type_arguments("Enumerable.<Zip>d__4<Order>.MoveNext()"), Some("Order"));
        assert_eq!(first_type_arguments("Console.<>c.<<Open>g__Try|1>b__0(Span<char>)"), None);
    }
}
