//! An image without its headers and native code, as an executable carries it. ReadyToRun code is most of a framework
//! assembly's file.
//!
//! Every part keeps its address, in a section of its own. The format is `u32`s and then the sections' bytes: the address
//! of the CLI header, the platform, the number of sections, and the address and size of each.

use std::ops::Range;

use super::{CLI_HEADER_SIZE, Image, Platform, Section, data_from};
use crate::reader::Reader;
use crate::{Metadata, MethodDefRow, Result};

/// A fat header, padding, and the header of the clauses.
const MAX_BODY_OVERHEAD: u32 = 12 + 3 + 4;
const FAT_CLAUSE_SIZE: u32 = 24;
/// Parts this close share a section, since finding an address takes a search of all.
const MAX_GAP: u32 = 1024;

impl Image {
    /// `static_data` are the addresses that fields refer to, whose sizes only a type system knows.
    pub fn pack(&self, static_data: impl Iterator<Item = Range<u32>>) -> Result<Vec<u8>> {
        let mut header = Reader::new(self.data(self.cli_header_rva, CLI_HEADER_SIZE)?, "CLI header").at(8);
        let metadata = (header.u32()?, header.u32()?);
        let mut header = header.at(24);
        let resources = (header.u32()?, header.u32()?);
        let bodies = self.metadata.rows::<MethodDefRow>().filter_map(|method| {
            let body = self.method_body(method).ok()??;
            let size = MAX_BODY_OVERHEAD + body.code.len() as u32 + FAT_CLAUSE_SIZE * body.clauses.len() as u32;
            Some((self.metadata.method_def(method).rva, size))
        });
        let parts = [(self.cli_header_rva, CLI_HEADER_SIZE), metadata, resources].into_iter().chain(bodies);
        // In any other file, which section a field's data lies in means something, and little would be saved.
        let whole = self.sections.iter().filter(|_| !self.is_ready_to_run());
        let parts = parts.chain(whole.map(|section| (section.virtual_address, section.file_size)));
        let parts = parts.map(|(start, size)| start..start.saturating_add(size)).chain(static_data);
        let sections = self.join(parts.collect());

        let places = sections.iter().flat_map(|&(address, bytes)| [address, bytes.len() as u32]);
        let words = [self.cli_header_rva, self.platform().to_word(), sections.len() as u32].into_iter().chain(places);
        let mut packed: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        sections.iter().for_each(|(_, bytes)| packed.extend_from_slice(bytes));
        Ok(packed)
    }

    /// The bytes must be those that packing gave: the rows in them are not checked again.
    pub fn unpack(packed: &'static [u8]) -> Result<Image> {
        let mut reader = Reader::new(packed, "packed image");
        let (cli_header_rva, platform, count) = (reader.u32()?, reader.u32()?, reader.u32()?);
        let mut file_offset = count.saturating_mul(8).saturating_add(12);
        let mut sections = Vec::new();
        for _ in 0..count {
            let (virtual_address, size) = (reader.u32()?, reader.u32()?);
            sections.push(Section { virtual_address, virtual_size: size, file_offset, file_size: size });
            file_offset = file_offset.saturating_add(size);
        }
        let packed_platform = Some(Platform::from_word(platform));
        Ok(Image { packed_platform, ..Image::read(packed, sections, cli_header_rva, Metadata::parse_again)? })
    }

    /// The address and bytes of each run of neighbouring parts. What lies outside the file is dropped.
    fn join(&self, mut parts: Vec<Range<u32>>) -> Vec<(u32, &'static [u8])> {
        parts.sort_by_key(|part| part.start);
        let mut runs: Vec<(u32, &'static [u8], usize)> = Vec::new();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            match runs.last_mut() {
                Some((start, rest, size))
                    if ((part.start - *start) as usize) < rest.len().min(*size + MAX_GAP as usize) =>
                {
                    *size = ((part.end - *start) as usize).max(*size);
                }
                _ => {
                    let rest = data_from(self.file, &self.sections, part.start);
                    runs.extend(rest.map(|rest| (part.start, rest, part.len())));
                }
            }
        }
        runs.into_iter().map(|(start, rest, size)| (start, &rest[..size.min(rest.len())])).collect()
    }
}
