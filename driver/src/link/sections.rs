//! Gives some sections of an ELF file other contents.

use std::borrow::Cow;

use object::read::elf::{FileHeader, SectionHeader, SectionTable, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, U32, elf, pod};

pub type Header = elf::FileHeader64<LE>;
pub type Symbol = elf::Sym64<LE>;

/// No table in a file asks for more.
const ALIGNMENT: usize = 8;

pub struct File<'f> {
    pub bytes: &'f [u8],
    pub sections: SectionTable<'f, Header>,
    pub symbols: SymbolTable<'f, Header>,
}

/// A table of symbols in the making. The locals must be added first.
pub struct SymbolList {
    symbols: Vec<Symbol>,
    names: Vec<u8>,
}

pub struct Editor<'f> {
    file: &'f File<'f>,
    /// The bytes before this stay where they are.
    first_change: usize,
    sections: Vec<(elf::SectionHeader64<LE>, Cow<'f, [u8]>)>,
}

impl<'f> File<'f> {
    pub fn parse(bytes: &'f [u8]) -> object::Result<File<'f>> {
        let sections = Header::parse(bytes)?.sections(LE, bytes)?;
        Ok(File { bytes, sections, symbols: sections.symbols(LE, bytes, elf::SHT_SYMTAB)? })
    }

    pub fn edit(&self) -> object::Result<Editor<'_>> {
        let with_contents = |header: &elf::SectionHeader64<LE>| Ok((*header, header.data(LE, self.bytes)?.into()));
        let sections = self.sections.iter().map(with_contents).collect::<object::Result<_>>()?;
        Ok(Editor { file: self, first_change: Header::parse(self.bytes)?.e_shoff(LE) as usize, sections })
    }
}

impl Default for SymbolList {
    fn default() -> SymbolList {
        SymbolList::with_capacity(0, 0)
    }
}

impl SymbolList {
    pub fn with_capacity(symbols: usize, letters: usize) -> SymbolList {
        let mut names = Vec::with_capacity(1 + symbols + letters);
        names.push(0);
        SymbolList { symbols: Vec::with_capacity(symbols), names }
    }

    /// Gives its index.
    pub fn add(&mut self, symbol: Symbol, name: &[u8]) -> u32 {
        let st_name = self.add_name(name);
        self.symbols.push(Symbol { st_name, ..symbol });
        self.symbols.len() as u32 - 1
    }

    fn add_name(&mut self, name: &[u8]) -> U32<LE> {
        if name.is_empty() {
            return U32::default();
        }
        let start = self.names.len();
        self.names.extend(name);
        self.names.push(0);
        U32::new(LE, start as u32)
    }
}

impl Editor<'_> {
    pub fn header(&mut self, section: SectionIndex) -> &mut elf::SectionHeader64<LE> {
        &mut self.sections[section.0].0
    }

    /// All that follows the section may move, so in a linked file none of that may be in a segment.
    pub fn replace(&mut self, section: SectionIndex, contents: Vec<u8>) {
        let (header, old) = &mut self.sections[section.0];
        self.first_change = self.first_change.min(header.sh_offset(LE) as usize).max(size_of::<Header>());
        header.sh_size.set(LE, contents.len() as u64);
        *old = contents.into();
    }

    pub fn replace_symbols(&mut self, mut list: SymbolList) -> object::Result<()> {
        let File { bytes, sections, symbols: old } = self.file;
        // LLVM has the names of sections and of symbols in one table.
        if Header::parse(*bytes)?.section_strings_index(LE, *bytes)? == old.string_section() {
            for (header, _) in &mut self.sections {
                header.sh_name = list.add_name(sections.section_name(LE, header)?);
            }
        }
        let locals = list.symbols.partition_point(|symbol| symbol.st_bind() == elf::STB_LOCAL);
        self.header(old.section()).sh_info.set(LE, locals as u32);
        self.replace(old.section(), pod::bytes_of_slice(&list.symbols).to_vec());
        self.replace(old.string_section(), list.names);
        Ok(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        let moves = |header: &elf::SectionHeader64<LE>| {
            header.sh_type(LE) != elf::SHT_NOBITS && header.sh_offset(LE) as usize >= self.first_change
        };
        let moved: usize = self.sections.iter().filter(|it| moves(&it.0)).map(|it| it.1.len() + ALIGNMENT).sum();
        let mut output = Vec::with_capacity(self.first_change + moved + ALIGNMENT + size_of_val(&*self.sections));
        output.extend(&self.file.bytes[..self.first_change]);
        let mut append = |bytes: &[u8]| {
            let offset = output.len().next_multiple_of(ALIGNMENT);
            output.resize(offset, 0);
            output.extend(bytes);
            offset as u64
        };
        for (header, contents) in self.sections.iter_mut().filter(|it| moves(&it.0)) {
            header.sh_offset.set(LE, append(contents));
        }
        let headers = append(pod::bytes_of_slice(&Vec::from_iter(self.sections.iter().map(|it| it.0))));
        let (header, _) = pod::from_bytes_mut::<Header>(&mut output).expect("the file was parsed");
        header.e_shoff.set(LE, headers);
        output
    }
}
