//! Joins the objects of a unit's parts into one, as `ld -r` would, and adds the trace section.

use std::borrow::Cow;

use object::elf::{self, SectionHeader64};
use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, U64};
use rustc_hash::FxHashMap;

use crate::lower::CODE_SECTION;
use crate::object_file::{CODE_PADDING, Object, Place, Relocation, Section, Target};
use crate::trace::{self, ObjectFile};
use crate::{Error, Result};

/// Gives a symbol's new name.
pub type Rename<'r, 'a> = &'r dyn Fn(&str) -> Option<Cow<'a, str>>;

#[derive(Default)]
pub struct Joined<'a> {
    object: Object<'a>,
    /// By name and flags.
    sections: FxHashMap<(&'a [u8], u64), usize>,
    globals: FxHashMap<Cow<'a, str>, Target>,
}

impl<'a> Joined<'a> {
    /// Gives the offset of the part's code.
    pub fn add(&mut self, file: &ObjectFile<'a>, keep_dwarf: bool, rename: Rename<'_, 'a>) -> Result<u64> {
        let (sections, symbols) = (file.elf_section_table(), file.elf_symbol_table());
        let place = |header| self.add_section(file, header, keep_dwarf);
        let places = sections.iter().map(place).collect::<Result<Vec<_>>>()?;
        let target = |(index, _)| self.add_symbol(file, index, &places, rename);
        let targets = symbols.enumerate().map(target).collect::<Result<Vec<_>>>()?;

        for header in sections.iter() {
            if let Some((relocations, _)) = header.rela(LE, file.data())?
                && let Some(Place { section, offset }) = places[header.sh_info(LE) as usize]
            {
                self.object.sections[section].relocations.extend(relocations.iter().map(|it| {
                    let (target, shift) = targets[it.r_sym(LE, false) as usize].expect("only DWARF names DWARF");
                    let addend = it.r_addend.get(LE).wrapping_add_unsigned(shift);
                    Relocation { offset: offset + it.r_offset.get(LE), kind: it.r_type(LE, false), target, addend }
                }));
            } else if let Some((_, members)) = header.group(LE, file.data())? {
                // LLVM's only group has the pointer to the personality routine.
                for place in members.iter().filter_map(|member| places[member.get(LE) as usize]) {
                    self.object.sections[place.section].group = targets[header.sh_info(LE) as usize].map(|it| it.0);
                }
            }
        }
        let code = sections.section_by_name(LE, CODE_SECTION.as_bytes());
        Ok(code.and_then(|(SectionIndex(index), _)| places[index]).map_or(0, |place| place.offset))
    }

    /// `chunk` is that of the trace table for the code, if there is any.
    pub fn finish(mut self, chunk: Option<Vec<u8>>) -> Vec<u8> {
        let code = self.object.sections.iter().position(|section| section.name == CODE_SECTION.as_bytes());
        chunk.zip(code).into_iter().for_each(|(chunk, code)| trace::add_section(&mut self.object, chunk, code));
        self.object.write()
    }

    /// `None` for a section that is dropped, or that is made anew.
    fn add_section(
        &mut self,
        file: &ObjectFile<'a>,
        header: &SectionHeader64<LE>,
        keep_dwarf: bool,
    ) -> Result<Option<Place>> {
        let (name, flags) = (file.elf_section_table().section_name(LE, header)?, header.sh_flags(LE));
        let has = |flag: u32| flags & u64::from(flag) != 0;
        let is_note_or_dwarf = header.sh_type(LE) == elf::SHT_PROGBITS && (keep_dwarf || !name.starts_with(b".debug_"));
        let is_repeated = has(elf::SHF_GROUP) && self.sections.contains_key(&(name, flags));
        if !has(elf::SHF_ALLOC) && !is_note_or_dwarf || is_repeated {
            return Ok(None);
        }
        let section = *self.sections.entry((name, flags)).or_insert_with(|| {
            let header = SectionHeader64 { sh_size: U64::default(), ..*header };
            self.object.sections.push(Section {
                name,
                header,
                contents: Vec::new(),
                relocations: Vec::new(),
                group: None,
            });
            self.object.sections.len() - 1
        });
        let joined = &mut self.object.sections[section];
        let offset = joined.header.sh_size(LE).next_multiple_of(header.sh_addralign(LE).max(1));
        joined.header.sh_size.set(LE, offset + header.sh_size(LE));
        joined.header.sh_addralign.set(LE, joined.header.sh_addralign(LE).max(header.sh_addralign(LE)));
        if header.sh_type(LE) != elf::SHT_NOBITS {
            joined.contents.resize(offset as usize, if has(elf::SHF_EXECINSTR) { CODE_PADDING } else { 0 });
            joined.contents.extend(header.data(LE, file.data())?);
        }
        Ok(Some(Place { section, offset }))
    }

    /// Also gives what a reference to the symbol must add. `None` if it has gone with its section.
    fn add_symbol(
        &mut self,
        file: &ObjectFile<'a>,
        index: SymbolIndex,
        places: &[Option<Place>],
        rename: Rename<'_, 'a>,
    ) -> Result<Option<(Target, u64)>> {
        let table = file.elf_symbol_table();
        let symbol = &table.symbols()[index.0];
        let place = table.symbol_section(LE, symbol, index)?.and_then(|section| places[section.0]);
        if symbol.st_type() == elf::STT_SECTION || symbol.is_local() && place.is_none() {
            return Ok(place.map(|place| (Target::Section(place.section), place.offset)));
        }
        let name = str::from_utf8(table.symbol_name(LE, symbol)?).map_err(|cause| Error::Llvm(cause.to_string()))?;
        let name = rename(name).unwrap_or(Cow::Borrowed(name));
        let mut add = |name: &Cow<'a, str>| self.object.add_symbol(name.clone(), symbol.st_info, symbol.st_other);
        let target = if symbol.is_local() { add(&name) } else { *self.globals.entry(name).or_insert_with_key(add) };
        if let Some(Place { section, offset }) = place {
            let place = Place { section, offset: offset + symbol.st_value(LE) };
            self.object.define(target, symbol.st_type(), place, symbol.st_size(LE));
        }
        Ok(Some((target, 0)))
    }
}
