//! Decides how early each section may be needed.
//!
//! Data has the stage of the earliest section that refers to it. Code need not, since a call can go through a stub.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use cilc_abi::packed_runtime::UNPACK;

use super::input::{Input, Kind, Section, SectionId};

/// Functions that are never packed, though what they call may be.
const RESIDENT: [&str; 4] = [
    // Unpacking keeps neither `r11` nor wide vectors, in which these take arguments.
    "cilc_enter_deferred",
    "cilc_dynamic::code::entry::compile_and_go_on",
    // These are asked before there is a type system, the first even in a signal's handler.
    "cilc_find_run_time_call",
    "cilc_keeper_at",
];

/// Parts of the names of the functions that the second layer starts with. The type system only takes the addresses of the
/// importer's and of lowering's, and the last prints a panic.
const COMPILER: [&str; 4] =
    ["cilc_dynamic::code::Compiler::compile", "cilc_import::importer::expand", "cilc_lower::", "BacktraceLock>::print"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Resident,
    TypeSystem,
    Compiler,
}

pub type Stages = BTreeMap<SectionId, Stage>;

struct Search<'a> {
    input: &'a Input<'a>,
    references: BTreeMap<SectionId, Vec<SectionId>>,
    stages: Stages,
}

pub fn all_resident(input: &Input) -> Stages {
    input.sections.keys().map(|&section| (section, Stage::Resident)).collect()
}

pub fn assign(input: &Input) -> Result<Stages> {
    let sections = |is_wanted: &dyn Fn(&Section) -> bool| {
        Vec::from_iter(input.sections.iter().filter(|(_, section)| is_wanted(section)).map(|(&id, _)| id))
    };
    let is_gate = |section: &Section| COMPILER.iter().any(|name| function_in(section).contains(name));
    let mut search = Search { input, references: references(input), stages: Stages::new() };

    // These run before any layer can be unpacked.
    let mut first = sections(&|section| section.kind == Kind::Initializers);
    first.extend(input.section_of(input.export(UNPACK)?));
    search.spread(first, Stage::Resident, |_| true);

    let exports = Vec::from_iter(input.symbols.values().filter(|it| it.is_export).filter_map(|it| Some(it.place?.0)));
    let (mut entries, mut resident): (Vec<_>, Vec<_>) =
        exports.into_iter().partition(|section| input.sections[section].kind == Kind::Code);
    let named = sections(&|section| RESIDENT.contains(&&*function_in(section)));
    ensure!(named.len() == RESIDENT.len(), "one of {RESIDENT:?} is not defined");
    resident.extend(named);
    entries.extend(search.spread(resident, Stage::Resident, |section| section.kind != Kind::Code));

    let gates = search.spread(entries, Stage::TypeSystem, |section| !is_gate(section));
    search.spread(gates, Stage::Compiler, |_| true);
    // Nothing refers to the frame descriptions. An unwinder reads only those of functions that are running.
    search.stages.extend(sections(&|section| section.kind == Kind::Frames).into_iter().map(|it| (it, Stage::Compiler)));
    search.spread(sections(&|_| true), Stage::Compiler, |_| true);
    Ok(search.stages)
}

/// Empty for data.
fn function_in(section: &Section) -> String {
    format!("{:#}", rustc_demangle::demangle(section.name.strip_prefix(".text.").unwrap_or_default()))
}

impl Search<'_> {
    /// Gives the stage to the roots and what they lead to, unless they have one. Returns where it was not to go.
    fn spread(&mut self, roots: Vec<SectionId>, stage: Stage, may_enter: impl Fn(&Section) -> bool) -> Vec<SectionId> {
        let (mut pending, mut refused) = (roots, Vec::new());
        while let Some(section) = pending.pop() {
            if self.stages.contains_key(&section) {
                continue;
            }
            self.stages.insert(section, stage);
            for &next in &self.references[&section] {
                if may_enter(&self.input.sections[&next]) { pending.push(next) } else { refused.push(next) }
            }
        }
        refused
    }
}

/// A function also counts as referring to its handlers' table and its personality, which its frame description names.
fn references(input: &Input) -> BTreeMap<SectionId, Vec<SectionId>> {
    let targets = |section: &Section| section.relocations.iter().filter_map(|it| input.section_of(it.symbol)).collect();
    let mut references: BTreeMap<_, Vec<_>> = input.sections.iter().map(|(&id, it)| (id, targets(it))).collect();
    for frames in input.sections.values().filter(|section| section.kind == Kind::Frames) {
        let named = BTreeMap::from_iter(frames.relocations.iter().map(|it| (it.offset as usize, it.symbol)));
        let word = |at: usize| Some(u32::from_le_bytes(*frames.bytes.get(at..)?.first_chunk()?) as usize);
        let named_by_record = |at: usize| {
            let end = at + 4 + word(at).unwrap_or_default();
            named.range(at..end).filter_map(|(_, &symbol)| input.section_of(symbol))
        };
        let mut at = 0;
        while let Some(length @ 1..) = word(at) {
            // The second word of a description is the distance back to its common entry, where that word is zero.
            let mut own = named_by_record(at);
            if let (Some(distance @ 1..), Some(function)) = (word(at + 4), own.next()) {
                references.entry(function).or_default().extend(own.chain(named_by_record(at + 4 - distance)));
            }
            at += 4 + length;
        }
    }
    references
}
