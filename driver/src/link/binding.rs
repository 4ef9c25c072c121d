//! Binds the units' references to each other, so that the linker never sees their symbols.
//!
//! A service has 80,000, with names of a hundred bytes, and `ld` and `objcopy` would spend most of their time on those.
//! So each section gets one symbol at its start, its *anchor*, and a reference to what is in the section becomes one to
//! the anchor, with a larger addend. Afterwards the anchors say where the sections went, and the symbols replace them.

use std::collections::hash_map::Entry;
use std::ops::Range;

use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, U16, U64, elf, pod};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::damaged;
use super::sections::{File, Symbol, SymbolList};
use crate::diagnostics::Result;

/// No C identifier starts like this.
const ANCHOR_PREFIX: &str = "cilc#anchor ";

/// The relocations that depend only on the sum of a symbol and an addend. A call of a hidden function needs no PLT.
const ADDITIVE: [u32; 8] = [
    elf::R_X86_64_64,
    elf::R_X86_64_32,
    elf::R_X86_64_PC64,
    elf::R_X86_64_PC32,
    elf::R_X86_64_PLT32,
    elf::R_X86_64_TPOFF32,
    elf::R_X86_64_DTPOFF32,
    elf::R_X86_64_DTPOFF64,
];

/// The symbols that were kept from the linker.
#[derive(Default)]
pub struct Withheld {
    /// Each has an offset in its section for a value, and a part of `names`.
    symbols: Vec<(Anchor, Symbol, Range<usize>)>,
    names: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Anchor {
    unit: usize,
    section: SectionIndex,
}

#[derive(Clone, Copy)]
struct Place {
    anchor: Anchor,
    offset: u64,
    is_thread_local: bool,
}

struct Unit<'u> {
    index: usize,
    file: File<'u>,
    /// By symbol.
    names: Vec<&'u [u8]>,
    /// By symbol: whether something here needs the symbol itself, and not only its address.
    is_pinned: Vec<bool>,
}

/// Where the global symbols are. One that is left to the linker has `None`, or no entry.
type Globals<'u> = FxHashMap<&'u [u8], Option<Place>>;

/// Gives `write` the index and the new object of each unit, in no order.
pub fn bind(objects: &[Vec<u8>], write: impl Fn(usize, &[u8]) -> Result<()> + Sync) -> Result<Withheld> {
    let units = objects.par_iter().enumerate().map(Unit::parse).collect::<object::Result<Vec<_>>>().map_err(damaged)?;
    let mut globals = Globals::default();
    globals.reserve(units.iter().map(|unit| unit.names.len()).sum::<usize>() / 2);
    units.iter().for_each(|unit| unit.add_globals(&mut globals));
    let rewrite = |unit: &Unit| {
        let places = Vec::from_iter(unit.file.symbols.enumerate().map(|(index, _)| unit.bound_place(index, &globals)));
        write(unit.index, &unit.rewrite(&places).map_err(damaged)?)?;
        Ok(places)
    };
    let places = units.par_iter().map(rewrite).collect::<Result<Vec<_>>>()?;

    // The names are megabytes, and growing would touch twice that.
    let defined =
        units.iter().flat_map(|unit| unit.file.symbols.iter().zip(&unit.names)).filter(|it| !it.0.is_undefined(LE));
    let (count, letters) = defined.fold((0, 0), |(count, letters), (_, name)| (count + 1, letters + name.len()));
    let mut withheld = Withheld { symbols: Vec::with_capacity(count), names: Vec::with_capacity(letters) };
    for (unit, places) in units.iter().zip(places) {
        for ((symbol, name), place) in unit.file.symbols.iter().zip(&unit.names).zip(places) {
            let Some(place) = place.filter(|_| !symbol.is_undefined(LE)) else { continue };
            let start = withheld.names.len();
            withheld.names.extend(*name);
            withheld.symbols.push((place.anchor, *symbol, start..withheld.names.len()));
        }
    }
    Ok(withheld)
}

impl<'u> Unit<'u> {
    fn parse((index, object): (usize, &'u Vec<u8>)) -> object::Result<Unit<'u>> {
        let file = File::parse(object)?;
        let names = file.symbols.iter().map(|it| file.symbols.symbol_name(LE, it)).collect::<object::Result<_>>()?;
        let mut is_pinned = vec![false; file.symbols.len()];
        for section in file.sections.iter() {
            let relocations = section.rela(LE, object.as_slice())?.map_or(&[][..], |(relocations, _)| relocations);
            let uses = relocations.iter().map(|it| (it.r_sym(LE, false), !ADDITIVE.contains(&it.r_type(LE, false))));
            let signature = (section.sh_type(LE) == elf::SHT_GROUP).then(|| (section.sh_info(LE), true));
            for (symbol, pins) in uses.chain(signature).filter(|&(symbol, _)| symbol != 0) {
                file.symbols.symbol(SymbolIndex(symbol as usize))?;
                is_pinned[symbol as usize] |= pins;
            }
        }
        Ok(Unit { index, file, names, is_pinned })
    }

    fn add_globals(&self, globals: &mut Globals<'u>) {
        for (index, symbol) in self.file.symbols.enumerate().filter(|(_, symbol)| !symbol.is_local()) {
            if !symbol.is_undefined(LE) || self.is_pinned[index.0] {
                match globals.entry(self.names[index.0]) {
                    Entry::Vacant(entry) => _ = entry.insert(self.own_place(index)),
                    // If there are two definitions, the linker will say so.
                    Entry::Occupied(mut entry) => _ = entry.insert(None),
                }
            }
        }
    }

    /// `None` unless the symbol is defined here, for the units alone, in a section that the linker will keep in one piece.
    fn own_place(&self, index: SymbolIndex) -> Option<Place> {
        let symbol = &self.file.symbols.symbols()[index.0];
        let section = self.file.symbols.symbol_section(LE, symbol, index).ok()??;
        let flags = self.file.sections.section(section).ok()?.sh_flags(LE) as u32;
        let is_whole = flags & (elf::SHF_ALLOC | elf::SHF_MERGE | elf::SHF_GROUP) == elf::SHF_ALLOC;
        let is_hidden = symbol.is_local() || !symbol.is_weak() && symbol.st_visibility() == elf::STV_HIDDEN;
        // The runtime can name only what C can.
        let is_managed = self.names[index.0].iter().any(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
        let is_bindable = symbol.st_type() != elf::STT_SECTION && !self.is_pinned[index.0];
        let anchor = Anchor { unit: self.index, section };
        let place = Place { anchor, offset: symbol.st_value(LE), is_thread_local: flags & elf::SHF_TLS != 0 };
        (is_whole && is_hidden && is_managed && is_bindable).then_some(place)
    }

    /// `None` if the symbol is left to the linker.
    fn bound_place(&self, index: SymbolIndex, globals: &Globals) -> Option<Place> {
        let is_local = self.file.symbols.symbols()[index.0].is_local();
        if is_local { self.own_place(index) } else { *globals.get(self.names[index.0])? }
    }

    /// `places` is by symbol.
    fn rewrite(&self, places: &[Option<Place>]) -> object::Result<Vec<u8>> {
        let (mut table, mut renumbered) = (SymbolList::default(), vec![0; places.len()]);
        let mut anchors = FxHashMap::default();
        for (index, symbol) in self.file.symbols.iter().enumerate().filter(|&(index, _)| places[index].is_none()) {
            renumbered[index] = table.add(*symbol, self.names[index]);
        }
        for (index, place) in places.iter().enumerate().filter_map(|(index, place)| Some((index, (*place)?))) {
            let add = || table.add(self.anchor_symbol(place), place.anchor.name().as_bytes());
            renumbered[index] = *anchors.entry(place.anchor).or_insert_with(add);
        }

        let mut editor = self.file.edit()?;
        for (index, section) in self.file.sections.enumerate() {
            if let Some((relocations, _)) = section.rela(LE, self.file.bytes)? {
                let mut relocations = relocations.to_vec();
                for relocation in &mut relocations {
                    let (symbol, kind) = (relocation.r_sym(LE, false) as usize, relocation.r_type(LE, false));
                    let offset = places[symbol].map_or(0, |place| place.offset);
                    relocation.r_addend.set(LE, relocation.r_addend.get(LE).wrapping_add_unsigned(offset));
                    relocation.set_r_info(LE, false, renumbered[symbol], kind);
                }
                editor.replace(index, pod::bytes_of_slice(&relocations).to_vec());
            } else if section.sh_type(LE) == elf::SHT_GROUP {
                editor.header(index).sh_info.set(LE, renumbered[section.sh_info(LE) as usize]);
            }
        }
        editor.replace_symbols(table)?;
        Ok(editor.finish())
    }

    fn anchor_symbol(&self, Place { anchor, is_thread_local, .. }: Place) -> Symbol {
        let section = if anchor.unit == self.index { anchor.section.0 as u16 } else { elf::SHN_UNDEF };
        let mut symbol = Symbol { st_other: elf::STV_HIDDEN, st_shndx: U16::new(LE, section), ..Symbol::default() };
        symbol.set_st_info(elf::STB_GLOBAL, if is_thread_local { elf::STT_TLS } else { elf::STT_NOTYPE });
        symbol
    }
}

impl Anchor {
    fn name(self) -> String {
        format!("{ANCHOR_PREFIX}{} {}", self.unit, self.section.0)
    }

    fn from_name(name: &[u8]) -> Option<Anchor> {
        let (unit, section) = str::from_utf8(name.strip_prefix(ANCHOR_PREFIX.as_bytes())?).ok()?.split_once(' ')?;
        Some(Anchor { unit: unit.parse().ok()?, section: SectionIndex(section.parse().ok()?) })
    }
}

impl Withheld {
    /// `linked` is the linker's output, or the file of symbols that was made of that.
    pub fn restore(&self, linked: Vec<u8>) -> object::Result<Vec<u8>> {
        if self.symbols.is_empty() {
            return Ok(linked);
        }
        let file = File::parse(&linked)?;
        // The user's `cc` may be a wrapper that strips.
        if file.symbols.is_empty() {
            return Ok(linked);
        }
        let (mut anchors, mut others) = (FxHashMap::default(), Vec::new());
        for symbol in file.symbols.iter() {
            let name = file.symbols.symbol_name(LE, symbol)?;
            match Anchor::from_name(name) {
                Some(anchor) => _ = anchors.insert(anchor, symbol),
                None => others.push((*symbol, name)),
            }
        }
        // A section that nothing needs has gone, with its anchor.
        let own = self.symbols.iter().filter_map(|(anchor, symbol, name)| {
            let start = anchors.get(anchor).filter(|start| !start.is_undefined(LE))?;
            let st_value = U64::new(LE, start.st_value(LE) + symbol.st_value(LE));
            Some((Symbol { st_value, st_shndx: start.st_shndx, ..*symbol }, &self.names[name.clone()]))
        });
        // A local symbol is taken to be of the source file that was last named, so ours come before any of those.
        let mut all = Vec::from_iter(others.iter().take(1).copied().chain(own).chain(others.iter().skip(1).copied()));
        all.sort_by_key(|(symbol, _)| !symbol.is_local());
        let mut table = SymbolList::with_capacity(all.len(), all.iter().map(|(_, name)| name.len()).sum());
        all.into_iter().for_each(|(symbol, name)| _ = table.add(symbol, name));
        let mut editor = file.edit()?;
        editor.replace_symbols(table)?;
        Ok(editor.finish())
    }
}
