//! Gives every symbol a home unit.
//!
//! Symbols of one kind are taken in name order, which keeps a namespace together, and cut into runs. This is
//! content-defined chunking: where a run ends depends on a hash of the group there, so that after an edit the cuts soon
//! fall where they fell before.
//!
//! Generic code is what an edit adds and removes, so it has units of its own. It is ordered by its type
//! arguments first: all that a new `List<Order>` or `Where<Order>` brings in then lands in one place.

use std::hash::BuildHasher;

use cilc_ir::{Definition, Program, SecondaryMap, Symbol, SymbolId, Tier};
use rayon::prelude::*;

use super::huge::is_huge;
use super::{Backend, tier_of};
use crate::emitted::Emitter;
use crate::{OptLevel, Options};

/// The mean size of a unit, in IR instructions. Each unit has a cost of its own, but smaller ones rebuild faster.
const CODE_PER_UNIT: u64 = 12_000;
/// The same for the application, which every edit changes.
const APPLICATION_CODE_PER_UNIT: u64 = 2500;
/// The same for the hot code of libraries. It takes LLVM the longest, and an edit changes what is hot.
const HOT_LIBRARY_CODE_PER_UNIT: u64 = 1000;
/// The same for the framework, which gains little from being compiled together.
const LIBRARY_CODE_PER_UNIT: u64 = 8000;
/// The same for generic code, which edits disturb the most.
const GENERIC_CODE_PER_UNIT: u64 = 1000;
/// The same for the emitter. A larger unit shares more of its trace table, but an edit touches code all over them.
const EMITTED_CODE_PER_UNIT: u64 = 16_000;
/// The same for data, which is counted in symbols and pointers.
const DATA_PER_UNIT: u64 = 5000;
/// The same for packed tables, which are not cached, and repeat each other.
const TABLES_PER_UNIT: u64 = 200_000;

pub struct Partition {
    pub units: Vec<Home>,
    pub home_of: SecondaryMap<SymbolId, usize>,
}

pub struct Home {
    pub name: String,
    pub backend: Backend,
    pub tier: Tier,
    /// Whether it is for [huge](super::huge) functions.
    pub is_huge: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// A long `Main` takes as long as all that it calls, and is edited more.
    Script,
    Application,
    ApplicationGeneric,
    HotLibrary,
    Library,
    Generic,
    Cold,
    ColdGeneric,
    Huge,
    Emitted,
    Data,
    /// By their section.
    Tables(&'static str),
}

/// Where a symbol stands in the order that is cut into units.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place<'p> {
    kind: Kind,
    type_arguments: &'p str,
    group: &'p str,
}

impl<'p> Place<'p> {
    fn of(program: &'p Program, id: SymbolId, opt_level: OptLevel, emitter: &Emitter) -> Place<'p> {
        let Symbol { name, group, type_arguments, .. } = &program.symbols[id];
        let Some(function) = program.function(id) else {
            let section = program.data(id).and_then(|data| emitter.section_of_table(data));
            // Much of the data has no type, such as the assemblies that a program carries.
            let group = if group.is_empty() && section.is_none() { name } else { group };
            return Place { kind: section.map_or(Kind::Data, Kind::Tables), type_arguments: "", group };
        };
        let (tier, is_huge) = (tier_of(program, id, opt_level), opt_level != OptLevel::O0 && is_huge(function));
        let is_plain = tier == Tier::Cold || is_huge || function.suits_emitter();
        let (kind, type_arguments) = match (tier, type_arguments.as_str()) {
            _ if is_plain && emitter.can_compile(id, function) => (Kind::Emitted, ""),
            _ if is_huge => (Kind::Huge, ""),
            (Tier::Script, _) => (Kind::Script, ""),
            (Tier::Hot, "") if function.library => (Kind::HotLibrary, ""),
            (Tier::Hot, "") => (Kind::Application, ""),
            (Tier::Hot, arguments) => (Kind::ApplicationGeneric, arguments),
            (Tier::Warm, "") => (Kind::Library, ""),
            (Tier::Warm, arguments) => (Kind::Generic, arguments),
            (Tier::Cold, "") => (Kind::Cold, ""),
            (Tier::Cold, arguments) => (Kind::ColdGeneric, arguments),
        };
        Place { kind, type_arguments, group }
    }
}

impl Partition {
    pub fn whole() -> Partition {
        let whole = Home { name: "program".to_owned(), backend: Backend::Llvm, tier: Tier::Hot, is_huge: false };
        Partition { units: vec![whole], home_of: SecondaryMap::new() }
    }

    pub fn split(program: &Program, symbols: &[SymbolId], options: &Options) -> Partition {
        let emitter = Emitter::new(program, *options);
        let mut partition = Partition { units: Vec::new(), home_of: SecondaryMap::new() };
        let mut placed: Vec<_> =
            symbols.par_iter().map(|&id| (Place::of(program, id, options.opt_level, &emitter), id)).collect();
        // They come in the order of their groups, which this sort keeps.
        placed.sort_by_key(|&(place, _)| (place.kind, Some(place.type_arguments).filter(|it| !it.is_empty())));
        placed.chunk_by(|(a, _), (b, _)| a.kind == b.kind).for_each(|of_kind| partition.cut(program, of_kind));
        partition
    }

    fn cut(&mut self, program: &Program, symbols: &[(Place, SymbolId)]) {
        let (label, tier, target) = match symbols[0].0.kind {
            Kind::Script => ("script", Tier::Hot, CODE_PER_UNIT),
            Kind::Application => ("application", Tier::Hot, APPLICATION_CODE_PER_UNIT),
            Kind::ApplicationGeneric => ("application generic", Tier::Hot, GENERIC_CODE_PER_UNIT),
            Kind::HotLibrary => ("hot library", Tier::Hot, HOT_LIBRARY_CODE_PER_UNIT),
            Kind::Library => ("library", Tier::Warm, LIBRARY_CODE_PER_UNIT),
            Kind::Generic => ("generic", Tier::Warm, GENERIC_CODE_PER_UNIT),
            Kind::Cold => ("cold", Tier::Cold, CODE_PER_UNIT),
            Kind::ColdGeneric => ("cold generic", Tier::Cold, GENERIC_CODE_PER_UNIT),
            Kind::Huge => ("huge", Tier::Cold, CODE_PER_UNIT),
            Kind::Emitted => ("emitted", Tier::Cold, EMITTED_CODE_PER_UNIT),
            Kind::Tables(_) => ("tables", Tier::Cold, TABLES_PER_UNIT),
            Kind::Data => ("data", Tier::Cold, DATA_PER_UNIT),
        };
        let (mut filled, is_huge) = (None, symbols[0].0.kind == Kind::Huge);
        let backend = match symbols[0].0.kind {
            Kind::Emitted => Backend::Emitter,
            Kind::Tables(_) => Backend::Packer,
            _ => Backend::Llvm,
        };
        for group in symbols.chunk_by(|(a, _), (b, _)| a == b) {
            let Place { type_arguments, group: name, .. } = group[0].0;
            let mut group_size = 0;
            for &(_, id) in group {
                let before = filled.filter(|&size| size < 2 * target).unwrap_or_else(|| {
                    self.units.push(Home { name: format!("{label} {name}"), backend, tier, is_huge });
                    0
                });
                let size = size_of(program, id);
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

pub fn size_of(program: &Program, id: SymbolId) -> u64 {
    match &program.symbols[id].definition {
        Definition::Data(data) => (2 + data.pointers.len() + data.bytes.len() / 256) as u64,
        Definition::Function(function) => 5 + function.inst_count() as u64,
        Definition::Deferred(_) => 4,
        _ => 0,
    }
}
