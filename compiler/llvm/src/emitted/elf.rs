//! Puts emitted functions into an ELF object, with the sections that LLVM's objects have; or else packed tables.

use std::borrow::Cow;

use cilc_abi::exception;
use cilc_abi::program::ROOTS_SECTION;
use cilc_emitter::{Linked, Reference};
use cilc_ir::{Data, SymbolId, Tier};
use object::elf;
use rustc_hash::FxHashMap;

use super::symbols::Symbols;
use super::tables::{self, Packed};
use super::unwind::{self, Anchor};
use super::{Emitted, frames, handlers};
use crate::lower::CODE_SECTION;
use crate::object_file::{CODE_PADDING, Object, Place, Relocation, Target};
use crate::plan::Linkage;
use crate::{OptLevel, Result, Unit, trace};

const HOT_ALIGNMENT: usize = 16;

struct Writer<'a> {
    object: Object<'a>,
    symbols: &'a Symbols<'a>,
    /// Those that other code knows. They are by name, since the program may mention the ones that the emitter does.
    declared: FxHashMap<Cow<'a, str>, Target>,
    by_id: FxHashMap<SymbolId, Target>,
}

pub fn of_functions(unit: &Unit, symbols: &Symbols, functions: &[Emitted]) -> Result<Vec<u8>> {
    let mut writer = Writer::new(symbols);
    let (text, starts) = writer.add_code(unit, functions);
    writer.add_unwinding(functions, text, &starts)?;
    if let Some(chunk) = frames::chunk(unit.program, functions, &starts) {
        trace::add_section(&mut writer.object, chunk, text);
    }
    Ok(writer.object.write())
}

pub fn of_tables(symbols: &Symbols, all: &[(SymbolId, &Data)]) -> Vec<u8> {
    let (mut writer, (offsets, size)) = (Writer::new(symbols), tables::lay_out(all));
    let section = tables::section_of(symbols, all[0].1).expect("the unit has tables of one section");
    // The runtime gives whole pages their memory at once, and then their protection.
    let least = if section == ROOTS_SECTION { size_of::<u64>() } else { tables::PAGE_SIZE };
    let alignment = all.iter().map(|(_, data)| data.align as usize).fold(least, usize::max);
    let unpacked = writer.object.add_zeros(section, alignment, size.next_multiple_of(alignment));
    for (&(id, data), &offset) in all.iter().zip(&offsets) {
        writer.define(id, elf::STT_OBJECT, unpacked, offset, data.size);
    }
    let Packed { steps, distances, start } = tables::pack(symbols, all, &offsets);
    let packed = writer.object.add_retained(cilc_abi::tables::PACKED_SECTION, 1, steps);
    writer.object.add_distance(packed, start, Target::Section(unpacked), 0);
    for (offset, target, addend) in distances {
        let kind = if symbols.link(target) == Linked::Imported { elf::R_X86_64_GOTPCREL } else { elf::R_X86_64_PC32 };
        writer.add_relocation(packed, offset, kind, target, addend);
    }
    writer.object.write()
}

impl<'a> Writer<'a> {
    fn new(symbols: &'a Symbols) -> Writer<'a> {
        let mut object = Object::default();
        object.add_section(".note.GNU-stack", 0, 1, Vec::new());
        Writer { object, symbols, declared: FxHashMap::default(), by_id: FxHashMap::default() }
    }

    /// Gives the section, and where each function starts in it.
    fn add_code(&mut self, unit: &Unit, functions: &[Emitted]) -> (usize, Vec<usize>) {
        for member in unit.members.iter().filter(|member| member.linkage == Linkage::Private) {
            let local = self.object.add_symbol(self.symbols.name(member.symbol), elf::STB_LOCAL << 4, elf::STV_DEFAULT);
            self.by_id.insert(member.symbol, local);
        }
        let (mut bytes, mut starts) = (Vec::new(), Vec::new());
        for Emitted { symbol, code, .. } in functions {
            let is_hot = unit.program.function(*symbol).is_some_and(|function| function.tier == Tier::Hot);
            if is_hot && unit.options.opt_level == OptLevel::O2 {
                bytes.resize(bytes.len().next_multiple_of(HOT_ALIGNMENT), CODE_PADDING);
            }
            starts.push(bytes.len());
            bytes.extend_from_slice(&code.bytes);
        }
        let text = self.object.add_section(CODE_SECTION, elf::SHF_ALLOC | elf::SHF_EXECINSTR, HOT_ALIGNMENT, bytes);
        for (Emitted { symbol, code, .. }, &start) in functions.iter().zip(&starts) {
            self.define(*symbol, elf::STT_FUNC, text, start, code.length);
            for used in &code.relocations {
                let kind = match used.reference {
                    Reference::Relative => elf::R_X86_64_PC32,
                    Reference::Call => elf::R_X86_64_PLT32,
                    Reference::Indirect => elf::R_X86_64_GOTPCREL,
                    Reference::ThreadLocal => elf::R_X86_64_TPOFF32,
                };
                self.add_relocation(text, start + used.offset as usize, kind, used.symbol, used.addend);
            }
        }
        (text, starts)
    }

    fn add_unwinding(&mut self, functions: &[Emitted], text: usize, starts: &[usize]) -> Result {
        let mut handlers = handlers::Tables::default();
        let tables = Vec::from_iter(functions.iter().map(|emitted| handlers.add(emitted)));
        let handlers_section = self.object.add_section(".gcc_except_table", elf::SHF_ALLOC, 1, handlers.bytes);
        for (offset, catch) in handlers.catches {
            self.add_relocation(handlers_section, offset, elf::R_X86_64_PC32, catch, 0);
        }

        let (bytes, references) = unwind::describe(functions, starts, &tables)?;
        let section = self.object.add_section(".eh_frame", elf::SHF_ALLOC, unwind::ALIGNMENT.into(), bytes);
        for (offset, anchor, addend) in references {
            let target = match anchor {
                Anchor::Code => Target::Section(text),
                Anchor::Handlers => Target::Section(handlers_section),
                Anchor::Personality => self.declare(self.symbols.named(exception::PERSONALITY)),
            };
            self.object.add_distance(section, offset, target, addend);
        }
        Ok(())
    }

    fn add_relocation(&mut self, section: usize, offset: usize, kind: u32, symbol: SymbolId, addend: i32) {
        let relocation =
            Relocation { offset: offset as u64, kind, target: self.declare(symbol), addend: addend.into() };
        self.object.sections[section].relocations.push(relocation);
    }

    fn define(&mut self, id: SymbolId, kind: u8, section: usize, offset: usize, size: u32) {
        let target = self.declare(id);
        self.object.define(target, kind, Place { section, offset: offset as u64 }, size.into());
    }

    fn declare(&mut self, id: SymbolId) -> Target {
        let Writer { object, symbols, declared, by_id } = self;
        let mut add = |name: Cow<'a, str>| {
            let linked = symbols.link(id);
            let kind = if linked == Linked::ThreadLocal { elf::STT_TLS } else { elf::STT_NOTYPE };
            let visibility = if linked == Linked::Imported { elf::STV_DEFAULT } else { elf::STV_HIDDEN };
            object.add_symbol(name, elf::STB_GLOBAL << 4 | kind, visibility)
        };
        *by_id.entry(id).or_insert_with(|| match symbols.is_ours(id) {
            true => add(symbols.name(id)),
            false => *declared.entry(symbols.name(id)).or_insert_with_key(|name| add(name.clone())),
        })
    }
}
