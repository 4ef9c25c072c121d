//! Puts emitted functions into an ELF object, with the sections that LLVM's objects have; or else packed tables.

use std::borrow::Cow;
use std::mem::offset_of;

use cilc_abi::program::ROOTS_SECTION;
use cilc_abi::{exception, trace};
use cilc_emitter::{Linked, Reference};
use cilc_ir::{Data, SymbolId, Tier};
use object::write::{self, Object, Relocation, SectionId, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};
use rustc_hash::FxHashMap;

use super::symbols::Symbols;
use super::tables::{self, Packed};
use super::unwind::{self, Anchor};
use super::{Emitted, frames, handlers};
use crate::plan::Linkage;
use crate::{OptLevel, Result, Unit};

const HOT_ALIGNMENT: usize = 16;
const PADDING: u8 = 0xCC;

struct Writer<'a> {
    object: Object<'static>,
    symbols: &'a Symbols<'a>,
    /// Those that other code knows. They are by name, since the program may mention the ones that the emitter does.
    declared: FxHashMap<Cow<'a, str>, write::SymbolId>,
    by_id: FxHashMap<SymbolId, write::SymbolId>,
}

pub fn of_functions(unit: &Unit, symbols: &Symbols, functions: &[Emitted]) -> Result<Vec<u8>> {
    let mut writer = Writer::new(symbols);
    let (text, starts) = writer.add_code(unit, functions)?;
    writer.add_unwinding(functions, text, &starts)?;
    writer.add_frames(unit, functions, text, &starts)?;
    Ok(writer.object.write()?)
}

pub fn of_tables(symbols: &Symbols, all: &[(SymbolId, &Data)]) -> Result<Vec<u8>> {
    let (mut writer, (offsets, size)) = (Writer::new(symbols), tables::lay_out(all));
    let section = tables::section_of(symbols, all[0].1).expect("the unit has tables of one section");
    let unpacked = writer.object.add_section(Vec::new(), section.into(), SectionKind::UninitializedData);
    // The runtime gives whole pages their memory at once, and then their protection.
    let least = if section == ROOTS_SECTION { size_of::<u64>() } else { tables::PAGE_SIZE };
    let alignment = all.iter().map(|(_, data)| data.align as usize).fold(least, usize::max);
    writer.object.append_section_bss(unpacked, size.next_multiple_of(alignment) as u64, alignment as u64);
    for (&(id, data), &offset) in all.iter().zip(&offsets) {
        writer.define(id, SymbolKind::Data, unpacked, offset, data.size);
    }
    let Packed { steps, distances, start } = tables::pack(symbols, all, &offsets);
    let packed = writer.add_retained(cilc_abi::tables::PACKED_SECTION, steps, 1);
    let first = writer.object.section_symbol(unpacked);
    writer.add_distance(packed, start, first, 0)?;
    for (offset, target, addend) in distances {
        let r_type = if symbols.link(target) == Linked::Imported { elf::R_X86_64_GOTPCREL } else { elf::R_X86_64_PC32 };
        let target = writer.declare(target);
        writer.add_relocation(packed, offset, r_type, target, addend.into())?;
    }
    Ok(writer.object.write()?)
}

impl<'a> Writer<'a> {
    fn new(symbols: &'a Symbols) -> Writer<'a> {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        // The linker honours `SHF_GNU_RETAIN` only in an object of this ABI.
        object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: 0 };
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        Writer { object, symbols, declared: FxHashMap::default(), by_id: FxHashMap::default() }
    }

    /// Gives the section, and where each function starts in it.
    fn add_code(&mut self, unit: &Unit, functions: &[Emitted]) -> Result<(SectionId, Vec<usize>)> {
        let (text, mut bytes, mut starts) = (self.object.section_id(StandardSection::Text), Vec::new(), Vec::new());
        for Emitted { symbol, function, code } in functions {
            if function.tier == Tier::Hot && unit.options.opt_level == OptLevel::O2 {
                bytes.resize(bytes.len().next_multiple_of(HOT_ALIGNMENT), PADDING);
            }
            self.define(*symbol, SymbolKind::Text, text, bytes.len(), code.length);
            starts.push(bytes.len());
            bytes.extend_from_slice(&code.bytes);
        }
        for member in unit.members.iter().filter(|member| member.linkage == Linkage::Private) {
            self.object.symbol_mut(self.by_id[&member.symbol]).scope = SymbolScope::Compilation;
        }
        self.object.set_section_data(text, bytes, HOT_ALIGNMENT as u64);
        for (emitted, start) in functions.iter().zip(&starts) {
            for used in &emitted.code.relocations {
                let r_type = match used.reference {
                    Reference::Relative => elf::R_X86_64_PC32,
                    Reference::Call => elf::R_X86_64_PLT32,
                    Reference::Indirect => elf::R_X86_64_GOTPCREL,
                    Reference::ThreadLocal => elf::R_X86_64_TPOFF32,
                };
                let symbol = self.declare(used.symbol);
                self.add_relocation(text, start + used.offset as usize, r_type, symbol, used.addend.into())?;
            }
        }
        Ok((text, starts))
    }

    fn add_unwinding(&mut self, functions: &[Emitted], text: SectionId, starts: &[usize]) -> Result {
        let mut handlers = handlers::Tables::default();
        let tables = Vec::from_iter(functions.iter().map(|emitted| handlers.add(emitted)));
        let handlers_section = self.add_constants(".gcc_except_table", handlers.bytes, 1);
        for (offset, catch) in handlers.catches {
            let catch = self.declare(catch);
            self.add_distance(handlers_section, offset, catch, 0)?;
        }

        let (bytes, references) = unwind::describe(functions, starts, &tables)?;
        let section = self.add_constants(".eh_frame", bytes, unwind::ALIGNMENT.into());
        for (offset, anchor, addend) in references {
            let target = match anchor {
                Anchor::Code => self.object.section_symbol(text),
                Anchor::Handlers => self.object.section_symbol(handlers_section),
                Anchor::Personality => self.declare(self.symbols.named(exception::PERSONALITY)),
            };
            self.add_distance(section, offset, target, addend)?;
        }
        Ok(())
    }

    fn add_frames(&mut self, unit: &Unit, functions: &[Emitted], text: SectionId, starts: &[usize]) -> Result {
        let Some(bytes) = frames::chunk(unit.program, functions, starts) else { return Ok(()) };
        let section = self.add_retained(trace::SECTION, bytes, align_of::<trace::ChunkHeader>() as u64);
        let code = self.object.section_symbol(text);
        self.add_distance(section, offset_of!(trace::ChunkHeader, start), code, 0)
    }

    fn add_constants(&mut self, name: &str, bytes: Vec<u8>, alignment: u64) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
        self.object.set_section_data(section, bytes, alignment);
        section
    }

    /// For a section that nothing mentions but by the symbols at its ends.
    fn add_retained(&mut self, name: &str, bytes: Vec<u8>, alignment: u64) -> SectionId {
        let (section, sh_flags) = (self.add_constants(name, bytes, alignment), elf::SHF_ALLOC | elf::SHF_GNU_RETAIN);
        self.object.section_mut(section).flags = SectionFlags::Elf { sh_flags: sh_flags.into() };
        section
    }

    fn add_distance(&mut self, section: SectionId, offset: usize, symbol: write::SymbolId, addend: i64) -> Result {
        self.add_relocation(section, offset, elf::R_X86_64_PC32, symbol, addend)
    }

    fn add_relocation(
        &mut self,
        section: SectionId,
        offset: usize,
        r_type: u32,
        symbol: write::SymbolId,
        addend: i64,
    ) -> Result {
        let (offset, flags) = (offset as u64, RelocationFlags::Elf { r_type });
        Ok(self.object.add_relocation(section, Relocation { offset, symbol, addend, flags })?)
    }

    fn define(&mut self, id: SymbolId, kind: SymbolKind, section: SectionId, offset: usize, size: u32) {
        let symbol = self.declare(id);
        self.object.set_symbol_data(symbol, section, offset as u64, size.into());
        self.object.symbol_mut(symbol).kind = kind;
    }

    fn declare(&mut self, id: SymbolId) -> write::SymbolId {
        let Writer { object, symbols, declared, by_id } = self;
        let mut add = |name: &Cow<str>| {
            let linked = symbols.link(id);
            object.add_symbol(Symbol {
                name: name.as_bytes().to_vec(),
                value: 0,
                size: 0,
                kind: if linked == Linked::ThreadLocal { SymbolKind::Tls } else { SymbolKind::Unknown },
                scope: if linked == Linked::Imported { SymbolScope::Dynamic } else { SymbolScope::Linkage },
                weak: false,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        };
        *by_id.entry(id).or_insert_with(|| match symbols.is_ours(id) {
            true => add(&symbols.name(id)),
            false => *declared.entry(symbols.name(id)).or_insert_with_key(add),
        })
    }
}
