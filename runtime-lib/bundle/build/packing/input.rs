//! The sections of an object in which each function and each variable has one of its own.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use object::read::elf::{ElfFile64, ElfSection64};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags, elf};

use super::EXPORT_PREFIX;

/// The index that the object gives it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SectionId(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SymbolId(usize);

pub struct Input<'a> {
    /// Only those that are loaded.
    pub sections: BTreeMap<SectionId, Section<'a>>,
    pub symbols: BTreeMap<SymbolId, Symbol<'a>>,
}

pub struct Section<'a> {
    pub name: &'a str,
    pub kind: Kind,
    /// Empty if it is zeroed.
    pub bytes: &'a [u8],
    pub size: u64,
    pub alignment: u64,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Code,
    Constants,
    /// Constants that hold addresses.
    Tables,
    Variables,
    Zeroed,
    ThreadVariables,
    ThreadZeroed,
    Initializers,
    Frames,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: SymbolId,
    pub addend: i64,
}

pub struct Symbol<'a> {
    /// Empty for that of a section.
    pub name: &'a str,
    /// With the offset there. `None` if the symbol is undefined.
    pub place: Option<(SectionId, u64)>,
    pub size: u64,
    pub kind: object::SymbolKind,
    pub is_weak: bool,
    pub is_export: bool,
}

impl<'a> Input<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Input<'a>> {
        let file = ElfFile64::<LittleEndian>::parse(bytes)?;
        let mut sections = BTreeMap::new();
        for section in file.sections() {
            let Some(kind) = kind_of(&section)? else { continue };
            let relocations = section.relocations().filter_map(|(offset, relocation)| {
                let RelocationFlags::Elf { r_type: kind @ 1.. } = relocation.flags() else { return None };
                let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
                Some(Relocation { offset, kind, symbol: SymbolId(symbol.0), addend: relocation.addend() })
            });
            let (name, bytes, size, alignment) = (section.name()?, section.data()?, section.size(), section.align());
            let read = Section { name, kind, bytes, size, alignment, relocations: relocations.collect() };
            sections.insert(SectionId(section.index().0), read);
        }
        let mut symbols = BTreeMap::new();
        for symbol in file.symbols() {
            let place = symbol.section_index().map(|section| (SectionId(section.0), symbol.address()));
            if place.map_or(symbol.is_undefined(), |(section, _)| sections.contains_key(&section)) {
                let (name, size, kind, is_weak) = (symbol.name()?, symbol.size(), symbol.kind(), symbol.is_weak());
                let is_export = place.is_some() && symbol.is_global() && name.starts_with(EXPORT_PREFIX);
                symbols.insert(SymbolId(symbol.index().0), Symbol { name, place, size, kind, is_weak, is_export });
            }
        }
        Ok(Input { sections, symbols })
    }

    /// `None` if the symbol is undefined.
    pub fn section_of(&self, symbol: SymbolId) -> Option<SectionId> {
        Some(self.symbols[&symbol].place?.0)
    }

    pub fn export(&self, name: &str) -> Result<SymbolId> {
        let found = self.symbols.iter().find(|(_, symbol)| symbol.is_export && symbol.name == name);
        found.map(|(&id, _)| id).with_context(|| format!("{name} is not defined"))
    }
}

fn kind_of(section: &ElfSection64<LittleEndian>) -> Result<Option<Kind>> {
    let SectionFlags::Elf { sh_flags } = section.flags() else { unreachable!("the file is ELF") };
    let has = |flag: u32| sh_flags & u64::from(flag) != 0;
    let is_zeroed = section.file_range().is_none();
    Ok(Some(match section.name()? {
        name if !has(elf::SHF_ALLOC) || name.starts_with(".note") || name.starts_with(".debug") => return Ok(None),
        ".eh_frame" => Kind::Frames,
        name if name.starts_with(".init_array") => Kind::Initializers,
        _ if has(elf::SHF_EXECINSTR) => Kind::Code,
        _ if has(elf::SHF_TLS) && is_zeroed => Kind::ThreadZeroed,
        _ if has(elf::SHF_TLS) => Kind::ThreadVariables,
        _ if is_zeroed => Kind::Zeroed,
        name if name.starts_with(".data.rel.ro") => Kind::Tables,
        name if name.starts_with(".data") => Kind::Variables,
        _ if !has(elf::SHF_WRITE) => Kind::Constants,
        name => bail!("the section {name} is of an unknown kind"),
    }))
}
