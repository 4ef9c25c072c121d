//! Divides an executable's bytes among its symbols and sections, so that each byte is counted exactly once.
//!
//! A symbol claims its contents, its unwind information, and its entry and name in the symbol table. A section gets
//! what no symbol claims within it, and the rest is the file's headers and padding.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::UnwindSection;
use object::read::elf::{ElfFile64, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind, elf};

type File<'a> = ElfFile64<'a, LittleEndian>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy)]
pub enum Holder<'a> {
    Symbol(&'a str),
    Section(&'a str),
    File,
}

pub struct Entry<'a> {
    pub holder: Holder<'a>,
    pub bytes: u64,
}

type Claim<'a> = (Range<u64>, Holder<'a>);

/// `unstripped` has the symbols of `executable`, and may be the same file.
pub fn divide<'a>(executable: &'a [u8], unstripped: &'a [u8]) -> Result<Vec<Entry<'a>>> {
    let (file, with_symbols) = (File::parse(executable)?, File::parse(unstripped)?);
    let mut claims = contents(&file, &with_symbols)?;
    claims.extend(unwind_information(&file, &with_symbols)?);
    claims.extend(symbol_table(&file)?);
    for section in file.sections() {
        if let Some((start, size)) = section.file_range() {
            claims.push((start..start + size, Holder::Section(section.name()?)));
        }
    }
    claims.push((0..executable.len() as u64, Holder::File));
    Ok(settle(claims, executable.len()))
}

/// Where claims overlap, the earlier has the bytes.
fn settle(claims: Vec<Claim>, length: usize) -> Vec<Entry> {
    let mut is_free = vec![true; length];
    let entries = claims.into_iter().map(|(range, holder)| {
        let claimed = is_free.iter_mut().take(range.end as usize).skip(range.start as usize);
        Entry { holder, bytes: claimed.map(|is_free| u64::from(std::mem::take(is_free))).sum() }
    });
    entries.filter(|entry| entry.bytes > 0).collect()
}

fn contents<'a>(file: &File<'a>, with_symbols: &File<'a>) -> Result<Vec<Claim<'a>>> {
    let mut claims = Vec::new();
    for symbol in with_symbols.symbols().filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data)) {
        let Some(index) = symbol.section_index() else { continue };
        let Some(section) = file.section_by_name(with_symbols.section_by_index(index)?.name()?) else { continue };
        // Data that starts as zeros takes no room in the file.
        let Some((section_start, _)) = section.file_range() else { continue };
        let start = section_start + symbol.address() - section.address();
        claims.push((start..start + symbol.size(), Holder::Symbol(symbol.name()?)));
    }
    Ok(claims)
}

fn unwind_information<'a>(file: &File<'a>, with_symbols: &File<'a>) -> Result<Vec<Claim<'a>>> {
    /// An entry starts with its length, which does not count itself.
    const LENGTH_FIELD: usize = 4;
    let Some(section) = file.section_by_name(".eh_frame") else { return Ok(Vec::new()) };
    let functions = with_symbols.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let names: BTreeMap<_, _> = functions.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?))).collect();

    let frames = gimli::EhFrame::new(section.data()?, gimli::LittleEndian);
    let bases = gimli::BaseAddresses::default().set_eh_frame(section.address());
    let section_start = section.file_range().map_or(0, |(start, _)| start);
    let (mut entries, mut claims) = (frames.entries(&bases), Vec::new());
    while let Some(entry) = entries.next()? {
        let gimli::CieOrFde::Fde(partial) = entry else { continue };
        let frame = partial.parse(gimli::EhFrame::cie_from_offset)?;
        let start = section_start + frame.offset() as u64;
        let range = start..start + (LENGTH_FIELD + frame.entry_len()) as u64;
        // An entry that several functions share stays with the section.
        let mut described = names.range(frame.initial_address()..frame.end_address());
        if let (Some((_, &name)), None) = (described.next(), described.next()) {
            claims.push((range, Holder::Symbol(name)));
        }
    }
    Ok(claims)
}

fn symbol_table<'a>(file: &File<'a>) -> Result<Vec<Claim<'a>>> {
    const ENTRY: u64 = size_of::<elf::Sym64<LittleEndian>>() as u64;
    let start_of = |name| Some(file.section_by_name(name)?.file_range()?.0);
    let Some((table, names)) = start_of(".symtab").zip(start_of(".strtab")) else { return Ok(Vec::new()) };
    let mut claims = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
        let name = symbol.name()?;
        let entry = table + symbol.index().0 as u64 * ENTRY;
        let text = names + u64::from(symbol.elf_symbol().st_name(LittleEndian));
        claims.extend([entry..entry + ENTRY, text..text + name.len() as u64 + 1].map(|at| (at, Holder::Symbol(name))));
    }
    Ok(claims)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_claims_count_each_byte_once() {
        let claims = [2..5, 4..7, 3..4, 0..10].map(|range| (range, Holder::File));
        assert_eq!(Vec::from_iter(settle(claims.into(), 10).iter().map(|entry| entry.bytes)), [3, 2, 5]);
    }
}
