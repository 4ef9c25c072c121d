//! Puts emitted functions into an ELF object, with the tables that LLVM's objects have.

use std::borrow::Cow;

use cilc_abi::{exception, trace};
use cilc_emitter::{Linked, Reference};
use cilc_ir::{SymbolId, Tier};
use object::write::{self, Object, Relocation, SectionId, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};
use rustc_hash::FxHashMap;

use super::symbols::Symbols;
use super::unwind::{self, Anchor};
use super::{Emitted, frames, handlers};
use crate::plan::Linkage;
use crate::{OptLevel, Result, Unit};

const HOT_ALIGNMENT: usize = 16;
const PADDING: u8 = 0xCC;

struct Writer<'a> {
    object: Object<'static>,
    symbols: &'a Symbols<'a>,
    /// By name, since the program may also mention those of the runtime that the emitter does.
    declared: FxHashMap<Cow<'a, str>, write::SymbolId>,
    by_id: FxHashMap<SymbolId, write::SymbolId>,
}

pub fn write(unit: &Unit, symbols: &Symbols, functions: &[Emitted]) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    // The linker honours `SHF_GNU_RETAIN` only in an object of this ABI.
    object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: 0 };
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    let mut writer = Writer { object, symbols, declared: FxHashMap::default(), by_id: FxHashMap::default() };
    let (text, starts) = writer.add_code(unit, functions)?;
    writer.add_unwinding(functions, text, &starts)?;
    writer.add_frames(unit, functions, text, &starts)?;
    Ok(writer.object.write()?)
}

impl Writer<'_> {
    /// Gives the section, and where each function starts in it.
    fn add_code(&mut self, unit: &Unit, functions: &[Emitted]) -> Result<(SectionId, Vec<usize>)> {
        let (text, mut bytes, mut starts) = (self.object.section_id(StandardSection::Text), Vec::new(), Vec::new());
        for Emitted { symbol, function, code } in functions {
            if function.tier == Tier::Hot && unit.options.opt_level == OptLevel::O2 {
                bytes.resize(bytes.len().next_multiple_of(HOT_ALIGNMENT), PADDING);
            }
            let id = self.declare(*symbol);
            self.object.set_symbol_data(id, text, bytes.len() as u64, code.length.into());
            self.object.symbol_mut(id).kind = SymbolKind::Text;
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
                let (offset, symbol) = ((start + used.offset as usize) as u64, self.declare(used.symbol));
                let flags = RelocationFlags::Elf { r_type };
                self.object.add_relocation(text, Relocation { offset, symbol, addend: used.addend.into(), flags })?;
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
        let Some((bytes, fields)) = frames::chunk(unit.program, functions) else { return Ok(()) };
        let section = self.add_constants(trace::SECTION, bytes, align_of::<trace::ChunkHeader>() as u64);
        let sh_flags = (elf::SHF_ALLOC | elf::SHF_GNU_RETAIN).into();
        self.object.section_mut(section).flags = SectionFlags::Elf { sh_flags };
        let code = self.object.section_symbol(text);
        fields
            .into_iter()
            .try_for_each(|(offset, index)| self.add_distance(section, offset, code, starts[index] as i64))
    }

    fn add_constants(&mut self, name: &str, bytes: Vec<u8>, alignment: u64) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
        self.object.set_section_data(section, bytes, alignment);
        section
    }

    fn add_distance(&mut self, section: SectionId, offset: usize, symbol: write::SymbolId, addend: i64) -> Result {
        let flags = RelocationFlags::Elf { r_type: elf::R_X86_64_PC32 };
        Ok(self.object.add_relocation(section, Relocation { offset: offset as u64, symbol, addend, flags })?)
    }

    fn declare(&mut self, id: SymbolId) -> write::SymbolId {
        let Writer { object, symbols, declared, by_id } = self;
        let add = |name: &Cow<str>| {
            let linked = symbols.link(id);
            let is_visible = linked == Linked::Imported || symbols.is_offered(id);
            object.add_symbol(Symbol {
                name: name.as_bytes().to_vec(),
                value: 0,
                size: 0,
                kind: if linked == Linked::ThreadLocal { SymbolKind::Tls } else { SymbolKind::Unknown },
                scope: if is_visible { SymbolScope::Dynamic } else { SymbolScope::Linkage },
                weak: false,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        };
        *by_id.entry(id).or_insert_with(|| *declared.entry(symbols.name(id)).or_insert_with_key(add))
    }
}
