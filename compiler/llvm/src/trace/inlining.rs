//! Reads from an object's DWARF which calls were inlined, and where their code went.

use std::ops::Range;

use gimli::{AttributeValue, EndianSlice, LittleEndian, Reader, RelocateReader, constants};
use object::read::RelocationMap;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::ObjectFile;
use crate::Result;

pub struct InlinedCall {
    /// The symbol of the function that was inlined.
    pub callee: String,
    /// 1 for a call that the function itself made.
    pub depth: usize,
    /// The caller's line, or 0.
    pub line: u32,
    /// In bytes from the start of the function.
    pub ranges: Vec<Range<usize>>,
}

/// The inlined calls of each function, by its address. A call is followed by the calls inside it.
pub fn read(file: &ObjectFile) -> Result<FxHashMap<u64, Vec<InlinedCall>>> {
    let sections = load_sections(file)?;
    let dwarf = borrow_sections(&sections);
    let mut functions = FxHashMap::default();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        read_unit(dwarf.unit(header)?.unit_ref(&dwarf), &mut functions)?;
    }
    Ok(functions)
}

/// The addresses at which a line other than 0 starts, rising.
pub fn read_lines(file: &ObjectFile) -> Result<Vec<(u64, u32)>> {
    let sections = load_sections(file)?;
    let dwarf = borrow_sections(&sections);
    let (mut lines, mut headers) = (Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let Some(program) = dwarf.unit(header)?.line_program else { continue };
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            lines.extend(row.line().filter(|_| !row.end_sequence()).map(|line| (row.address(), line.get() as u32)));
        }
    }
    lines.sort_by_key(|&(address, _)| address);
    Ok(lines)
}

type Sections<'a> = gimli::DwarfSections<(&'a [u8], Relocations)>;

pub fn load_sections<'a>(file: &ObjectFile<'a>) -> Result<Sections<'a>> {
    gimli::DwarfSections::load(|id| {
        Ok(match file.section_by_name(id.name()) {
            Some(section) => (section.data()?, Relocations(section.relocation_map()?)),
            None => (&[][..], Relocations(RelocationMap::default())),
        })
    })
}

pub fn borrow_sections<'a>(sections: &'a Sections) -> gimli::Dwarf<impl Reader + 'a> {
    sections.borrow(|(data, relocations)| RelocateReader::new(EndianSlice::new(data, LittleEndian), relocations))
}

fn read_unit<R: Reader>(unit: gimli::UnitRef<R>, functions: &mut FxHashMap<u64, Vec<InlinedCall>>) -> Result {
    let (mut entries, mut depth, mut function_start) = (unit.entries(), 0, 0);
    while let Some((step, entry)) = entries.next_dfs()? {
        depth += step;
        if entry.tag() == constants::DW_TAG_subprogram {
            function_start = unit.die_ranges(entry)?.next()?.map_or(0, |range| range.begin);
        } else if entry.tag() == constants::DW_TAG_inlined_subroutine
            && let Some(AttributeValue::UnitRef(origin)) = entry.attr_value(constants::DW_AT_abstract_origin)?
            && let Some(name) = unit.entry(origin)?.attr_value(constants::DW_AT_name)?
        {
            let callee = unit.attr_string(name)?.to_string_lossy()?.into_owned();
            let line = entry.attr_value(constants::DW_AT_call_line)?.and_then(|line| line.udata_value()).unwrap_or(0);
            let mut call = InlinedCall { callee, depth: depth as usize - 1, line: line as u32, ranges: Vec::new() };
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(range) = ranges.next()? {
                call.ranges.push((range.begin - function_start) as usize..(range.end - function_start) as usize);
            }
            functions.entry(function_start).or_default().push(call);
        }
    }
    Ok(())
}

#[derive(Debug)]
pub struct Relocations(RelocationMap);

impl gimli::Relocate for &Relocations {
    fn relocate_address(&self, offset: usize, value: u64) -> gimli::Result<u64> {
        Ok(self.0.relocate(offset as u64, value))
    }

    fn relocate_offset(&self, offset: usize, value: usize) -> gimli::Result<usize> {
        Ok(self.0.relocate(offset as u64, value as u64) as usize)
    }
}
