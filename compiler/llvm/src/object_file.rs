//! Writes a relocatable ELF file.
//!
//! `object`'s writer cannot say that constants may be merged, and spends most of its time on sorting the symbols' names.

use std::borrow::Cow;

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::read::elf::Sym;
use object::{I64, LittleEndian as LE, U16, U32, U64};

pub const CODE_PADDING: u8 = 0xCC;

#[derive(Default)]
pub struct Object<'a> {
    pub sections: Vec<Section<'a>>,
    locals: Vec<Symbol<'a>>,
    globals: Vec<Symbol<'a>>,
}

/// In its entry, a section is one more than its position.
type Symbol<'a> = (Cow<'a, str>, Sym64<LE>);

pub struct Section<'a> {
    pub name: &'a [u8],
    /// It has the size, which is not that of the contents if the section takes no room in the file.
    pub header: SectionHeader64<LE>,
    pub contents: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The signature of the group that it is alone in.
    pub group: Option<Target>,
}

pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub target: Target,
    pub addend: i64,
}

/// A symbol, by its position among those of its kind.
#[derive(Clone, Copy)]
pub enum Target {
    Section(usize),
    Local(usize),
    Global(usize),
}

/// Somewhere in one of the sections.
#[derive(Clone, Copy)]
pub struct Place {
    pub section: usize,
    pub offset: u64,
}

impl<'a> Object<'a> {
    /// Gives its position.
    pub fn add_section(&mut self, name: &'a str, flags: u32, alignment: usize, contents: Vec<u8>) -> usize {
        let mut header = new_header(elf::SHT_PROGBITS, flags, alignment, 0);
        header.sh_size.set(LE, contents.len() as u64);
        self.sections.push(Section { name: name.as_bytes(), header, contents, relocations: Vec::new(), group: None });
        self.sections.len() - 1
    }

    /// The same for writable zeros.
    pub fn add_zeros(&mut self, name: &'a str, alignment: usize, size: usize) -> usize {
        let position = self.add_section(name, elf::SHF_ALLOC | elf::SHF_WRITE, alignment, Vec::new());
        let header = &mut self.sections[position].header;
        (header.sh_type, header.sh_size) = (U32::new(LE, elf::SHT_NOBITS), U64::new(LE, size as u64));
        position
    }

    /// The same for constants that nothing mentions but by the symbols at the ends of their section.
    pub fn add_retained(&mut self, name: &'a str, alignment: usize, contents: Vec<u8>) -> usize {
        self.add_section(name, elf::SHF_ALLOC | elf::SHF_GNU_RETAIN, alignment, contents)
    }

    /// Has the linker write there the distance to a symbol.
    pub fn add_distance(&mut self, section: usize, offset: usize, target: Target, addend: i64) {
        let relocation = Relocation { offset: offset as u64, kind: elf::R_X86_64_PC32, target, addend };
        self.sections[section].relocations.push(relocation);
    }

    /// It starts out undefined.
    pub fn add_symbol(&mut self, name: Cow<'a, str>, st_info: u8, st_other: u8) -> Target {
        let symbol = Sym64 { st_info, st_other, ..Sym64::default() };
        let (list, target): (_, fn(usize) -> Target) =
            if symbol.is_local() { (&mut self.locals, Target::Local) } else { (&mut self.globals, Target::Global) };
        list.push((name, symbol));
        target(list.len() - 1)
    }

    /// `kind` is one of ELF's types of symbol.
    pub fn define(&mut self, target: Target, kind: u8, place: Place, size: u64) {
        let (_, symbol) = match target {
            Target::Section(_) => unreachable!("it has its place"),
            Target::Local(position) => &mut self.locals[position],
            Target::Global(position) => &mut self.globals[position],
        };
        symbol.set_st_info(symbol.st_bind(), kind);
        symbol.st_shndx.set(LE, place.section as u16 + 1);
        (symbol.st_value, symbol.st_size) = (U64::new(LE, place.offset), U64::new(LE, size));
    }

    pub fn write(&self) -> Vec<u8> {
        Writer::new(self).write()
    }
}

/// The sections are the null one, the symbols, the strings, the groups, the object's own, and their relocations. The
/// symbols are the null one, one for each of its own sections, the locals and the globals.
struct Writer<'w> {
    object: &'w Object<'w>,
    output: Vec<u8>,
    headers: Vec<SectionHeader64<LE>>,
    /// The pieces of that table, after its first zero.
    strings: Vec<&'w [u8]>,
    strings_size: usize,
    first_own: usize,
}

const SYMBOLS: usize = 1;
const STRINGS: usize = 2;
/// Room for the headers of an ordinary object.
const SPARE: usize = 4096;

impl<'w> Writer<'w> {
    fn new(object: &'w Object<'w>) -> Writer<'w> {
        let groups = object.sections.iter().filter(|section| section.group.is_some()).count();
        let (sections, symbols) = (object.sections.iter(), object.locals.iter().chain(&object.globals));
        let of_section = |it: &Section| it.contents.len() + size_of::<Rela64<LE>>() * it.relocations.len();
        let of_symbol = |(name, symbol): &Symbol| name.len() + 1 + size_of_val(symbol);
        let mut output =
            Vec::with_capacity(sections.map(of_section).chain(symbols.map(of_symbol)).sum::<usize>() + SPARE);
        output.resize(size_of::<FileHeader64<LE>>(), 0);
        let headers = vec![new_header(elf::SHT_NULL, 0, 0, 0)];
        Writer { object, output, headers, strings: Vec::new(), strings_size: 1, first_own: STRINGS + 1 + groups }
    }

    fn write(mut self) -> Vec<u8> {
        self.add_symbols();
        self.add(&[b".strtab"], new_header(elf::SHT_STRTAB, 0, 1, 0), &[]);
        self.add_groups();
        for section in &self.object.sections {
            self.add(&[section.name], section.header, &section.contents).sh_size = section.header.sh_size;
        }
        self.add_relocations();
        let Writer { mut output, mut headers, strings, strings_size, .. } = self;
        headers[STRINGS].sh_offset.set(LE, output.len() as u64);
        headers[STRINGS].sh_size.set(LE, strings_size as u64);
        output.push(0);
        strings.iter().for_each(|piece| output.extend_from_slice(piece));

        let header = file_header(append(&mut output, bytes_of_slice(&headers)), headers.len());
        output[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
        output
    }

    fn add_symbols(&mut self) {
        let Object { sections, locals, globals, .. } = self.object;
        let mut symbols = vec![Sym64::default()];
        symbols.extend((0..sections.len()).map(|position| Sym64 {
            st_info: elf::STT_SECTION,
            st_shndx: U16::new(LE, (self.first_own + position) as u16),
            ..Sym64::default()
        }));
        for (name, symbol) in locals.iter().chain(globals) {
            let position = symbol.st_shndx(LE).checked_sub(1);
            let st_shndx = U16::new(LE, position.map_or(elf::SHN_UNDEF, |it| it + self.first_own as u16));
            symbols.push(Sym64 { st_name: self.add_string(&[name.as_bytes()]), st_shndx, ..*symbol });
        }
        let (header, first_global) = (new_header(elf::SHT_SYMTAB, 0, 8, size_of::<Sym64<LE>>()), Target::Global(0));
        let header = linked(header, STRINGS, self.index_of(first_global));
        self.add(&[b".symtab"], header, bytes_of_slice(&symbols));
    }

    fn add_groups(&mut self) {
        let sections = &self.object.sections;
        let mut relocations = self.first_own + sections.len();
        for (position, section) in sections.iter().enumerate() {
            let own = (!section.relocations.is_empty()).then_some(relocations as u32);
            relocations += own.iter().count();
            let Some(signature) = section.group else { continue };
            let words = [elf::GRP_COMDAT, (self.first_own + position) as u32].into_iter().chain(own);
            let header = linked(new_header(elf::SHT_GROUP, 0, 4, 4), SYMBOLS, self.index_of(signature));
            self.add(&[b".group"], header, &Vec::from_iter(words.flat_map(u32::to_le_bytes)));
        }
    }

    fn add_relocations(&mut self) {
        let sections = self.object.sections.iter().enumerate();
        for (position, section) in sections.filter(|(_, it)| !it.relocations.is_empty()) {
            let relocations = Vec::from_iter(section.relocations.iter().map(|relocation| Rela64 {
                r_offset: U64::new(LE, relocation.offset),
                r_info: Rela64::r_info(LE, false, self.index_of(relocation.target) as u32, relocation.kind),
                r_addend: I64::new(LE, relocation.addend),
            }));
            let flags = elf::SHF_INFO_LINK | section.group.map_or(0, |_| elf::SHF_GROUP);
            let header = new_header(elf::SHT_RELA, flags, 8, size_of::<Rela64<LE>>());
            let header = linked(header, SYMBOLS, self.first_own + position);
            self.add(&[b".rela", section.name], header, bytes_of_slice(&relocations));
        }
    }

    fn index_of(&self, target: Target) -> usize {
        let Object { sections, locals, .. } = self.object;
        1 + match target {
            Target::Section(position) => position,
            Target::Local(position) => sections.len() + position,
            Target::Global(position) => sections.len() + locals.len() + position,
        }
    }

    fn add(&mut self, name: &[&'w [u8]], header: SectionHeader64<LE>, contents: &[u8]) -> &mut SectionHeader64<LE> {
        let [sh_offset, sh_size] =
            [append(&mut self.output, contents), contents.len() as u64].map(|it| U64::new(LE, it));
        let sh_name = self.add_string(name);
        self.headers.push_mut(SectionHeader64 { sh_name, sh_offset, sh_size, ..header })
    }

    fn add_string(&mut self, pieces: &[&'w [u8]]) -> U32<LE> {
        let start = self.strings_size as u32;
        self.strings.extend(pieces.iter().copied().chain([&[0][..]]));
        self.strings_size += pieces.iter().map(|piece| piece.len()).sum::<usize>() + 1;
        U32::new(LE, start)
    }
}

fn file_header(sections_offset: u64, section_count: usize) -> FileHeader64<LE> {
    FileHeader64 {
        e_ident: elf::Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            // The linker honours `SHF_GNU_RETAIN` only in an object of this ABI.
            os_abi: elf::ELFOSABI_GNU,
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: U16::new(LE, elf::ET_REL),
        e_machine: U16::new(LE, elf::EM_X86_64),
        e_version: U32::new(LE, elf::EV_CURRENT.into()),
        e_entry: U64::default(),
        e_phoff: U64::default(),
        e_shoff: U64::new(LE, sections_offset),
        e_flags: U32::default(),
        e_ehsize: U16::new(LE, size_of::<FileHeader64<LE>>() as u16),
        e_phentsize: U16::default(),
        e_phnum: U16::default(),
        e_shentsize: U16::new(LE, size_of::<SectionHeader64<LE>>() as u16),
        e_shnum: U16::new(LE, section_count as u16),
        e_shstrndx: U16::new(LE, STRINGS as u16),
    }
}

fn new_header(kind: u32, flags: u32, alignment: usize, entry_size: usize) -> SectionHeader64<LE> {
    SectionHeader64 {
        sh_type: U32::new(LE, kind),
        sh_flags: U64::new(LE, flags.into()),
        sh_addralign: U64::new(LE, alignment as u64),
        sh_entsize: U64::new(LE, entry_size as u64),
        sh_name: U32::default(),
        sh_addr: U64::default(),
        sh_offset: U64::default(),
        sh_size: U64::default(),
        sh_link: U32::default(),
        sh_info: U32::default(),
    }
}

fn linked(header: SectionHeader64<LE>, link: usize, info: usize) -> SectionHeader64<LE> {
    SectionHeader64 { sh_link: U32::new(LE, link as u32), sh_info: U32::new(LE, info as u32), ..header }
}

fn append(output: &mut Vec<u8>, bytes: &[u8]) -> u64 {
    let offset = output.len().next_multiple_of(8);
    output.resize(offset, 0);
    output.extend_from_slice(bytes);
    offset as u64
}
