//! Appends the trace section to a finished object, and renames its symbols.
//!
//! `object`'s editor rejects the section groups that LLVM writes. Appending needs little, though: every existing byte
//! and index stays as it is, and the tables that change go at the end.

use std::borrow::Cow;
use std::mem::offset_of;

use cilc_abi::trace::{ChunkHeader, SECTION};
use object::elf::{self, FileHeader64, Rela64, SectionHeader64};
use object::pod::{bytes_of, bytes_of_slice};
use object::read::elf::SectionHeader;
use object::{I64, LittleEndian as LE, SymbolIndex, U32, U64};

use super::ObjectFile;
use crate::Result;

/// `start` is the first function, if there is any. `rename` gives a symbol's new name.
pub fn with_table<'n>(
    file: &ObjectFile,
    table: &[u8],
    start: Option<SymbolIndex>,
    keep_dwarf: bool,
    rename: &dyn Fn(&str) -> Option<Cow<'n, str>>,
) -> Result<Vec<u8>> {
    let mut output = file.data().to_vec();
    let sections = file.elf_section_table();
    let mut headers: Vec<SectionHeader64<LE>> = sections.iter().copied().collect();
    for header in &mut headers {
        let name = sections.section_name(LE, header)?;
        if !keep_dwarf && name.strip_prefix(b".rela").unwrap_or(name).starts_with(b".debug_") {
            header.sh_flags.set(LE, header.sh_flags(LE) | u64::from(elf::SHF_EXCLUDE));
        }
    }

    let symbol_table = file.elf_symbol_table();
    let (symbols_index, strings_index) = (symbol_table.section().0, symbol_table.string_section().0);
    let mut symbols = symbol_table.symbols().to_vec();
    let mut strings = headers[strings_index].data(LE, file.data())?.to_vec();
    for symbol in &mut symbols {
        if let Some(name) = str::from_utf8(symbol_table.symbol_name(LE, symbol)?).ok().and_then(rename) {
            symbol.st_name.set(LE, strings.len() as u32);
            strings.extend(name.bytes().chain([0]));
        }
    }
    place(&mut output, &mut headers[symbols_index], bytes_of_slice(&symbols));
    place(&mut output, &mut headers[strings_index], &strings);

    // One string serves as both names.
    let names_index = usize::from(file.elf_header().e_shstrndx.get(LE));
    let old_names = headers[names_index].data(LE, &*output)?;
    let relocations_name = old_names.len() as u32;
    let names = [old_names, b".rela", SECTION.as_bytes(), b"\0"].concat();
    place(&mut output, &mut headers[names_index], &names);

    let flags = elf::SHF_ALLOC | elf::SHF_GNU_RETAIN;
    let name = relocations_name + ".rela".len() as u32;
    let mut table_header = new_header(name, elf::SHT_PROGBITS, flags, align_of::<ChunkHeader>());
    place(&mut output, &mut table_header, table);

    let relocation = start.map(|symbol| Rela64 {
        r_offset: U64::new(LE, offset_of!(ChunkHeader, start) as u64),
        r_info: Rela64::r_info(LE, false, symbol.0 as u32, elf::R_X86_64_PC32),
        r_addend: I64::new(LE, 0),
    });
    let mut relocations_header = new_header(relocations_name, elf::SHT_RELA, elf::SHF_INFO_LINK, 8);
    relocations_header.sh_link.set(LE, symbols_index as u32);
    relocations_header.sh_info.set(LE, headers.len() as u32);
    relocations_header.sh_entsize.set(LE, size_of::<Rela64<LE>>() as u64);
    place(&mut output, &mut relocations_header, bytes_of_slice(relocation.as_slice()));
    if start.is_some() {
        headers.extend([table_header, relocations_header]);
    }

    let mut file_header: FileHeader64<LE> = *file.elf_header();
    file_header.e_shoff.set(LE, append(&mut output, bytes_of_slice(&headers)));
    file_header.e_shnum.set(LE, headers.len() as u16);
    // The linker honours `SHF_GNU_RETAIN` only in an object of this ABI.
    file_header.e_ident.os_abi = elf::ELFOSABI_GNU;
    output[..size_of_val(&file_header)].copy_from_slice(bytes_of(&file_header));
    Ok(output)
}

fn new_header(name: u32, kind: u32, flags: u32, alignment: usize) -> SectionHeader64<LE> {
    SectionHeader64 {
        sh_name: U32::new(LE, name),
        sh_type: U32::new(LE, kind),
        sh_flags: U64::new(LE, flags.into()),
        sh_addralign: U64::new(LE, alignment as u64),
        sh_addr: U64::default(),
        sh_offset: U64::default(),
        sh_size: U64::default(),
        sh_link: U32::default(),
        sh_info: U32::default(),
        sh_entsize: U64::default(),
    }
}

/// Appends a section's contents, and points its header at them.
fn place(output: &mut Vec<u8>, header: &mut SectionHeader64<LE>, contents: &[u8]) {
    header.sh_offset.set(LE, append(output, contents));
    header.sh_size.set(LE, contents.len() as u64);
}

fn append(output: &mut Vec<u8>, bytes: &[u8]) -> u64 {
    let offset = output.len().next_multiple_of(8);
    output.resize(offset, 0);
    output.extend_from_slice(bytes);
    offset as u64
}
