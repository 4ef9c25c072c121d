//! An image without its headers and native code, as an executable carries it. ReadyToRun code is most of a framework
//! assembly's file.
//!
//! Every part keeps its address, in a section of its own. The sections' bytes are cut into pieces, which are compressed
//! apart so that a program unpacks only those that it reads. The format is `u32`s and then the compressed pieces:
//!
//! - the address of the CLI header, the platform, and the numbers of sections and of pieces;
//! - the address and size of each section;
//! - for each piece its size, its [`Coding`] or zero, its size when coded, and its size when that is compressed.

use std::ops::Range;
use std::sync::OnceLock;

use super::{CLI_HEADER_SIZE, Image, Platform, Section, data_from, place_of};
use crate::coding::{Coding, Columns};
use crate::reader::Reader;
use crate::store::{Keep, Piece, Store};
use crate::{MethodDefRow, Result};

const FAT_HEADER_SIZE: u32 = 12;
/// That, padding, and the header of the clauses.
const MAX_BODY_OVERHEAD: u32 = FAT_HEADER_SIZE + 3 + 4;
const FAT_CLAUSE_SIZE: u32 = 24;
/// Parts this close share a section, since finding an address takes a search of all.
const MAX_GAP: u32 = 1024;
/// A piece ends at the first chance after this many bytes. Smaller ones would compress worse.
const PIECE_SIZE: usize = 20 << 10;
const IDLE_PIECE_SIZE: usize = 150 << 10;
/// A table or a heap of this many bytes is a piece of its own.
const LARGE_PART: usize = 1024;
/// Fewer would not repay the streams that they are coded in.
const MANY_BODIES: usize = 4;

/// Where the bytes of the sections may be cut, by offset.
#[derive(Default)]
struct Cuts {
    chances: Vec<usize>,
    unbroken: Vec<Range<usize>>,
    /// What is a piece of its own.
    apart: Vec<(Range<usize>, Option<Coding>)>,
}

impl Cuts {
    fn pieces(mut self, size: usize, piece_size: usize) -> Vec<(Range<usize>, Option<Coding>)> {
        self.chances.push(size);
        self.chances.sort_unstable();
        self.chances.dedup();
        self.unbroken.sort_unstable_by_key(|range| range.start);
        let (mut unbroken, mut covered) = (self.unbroken.iter().peekable(), 0);
        self.chances.retain(|&chance| {
            while let Some(range) = unbroken.next_if(|range| range.start < chance) {
                covered = covered.max(range.end);
            }
            chance >= covered
        });
        let (mut pieces, mut start) = (Vec::new(), 0);
        for (index, &end) in self.chances.iter().enumerate() {
            let next = self.chances.get(index + 1).map_or(usize::MAX, |next| next - end);
            let is_border = self.apart.iter().any(|(part, _)| part.start == end || part.end == end);
            if start < end && (end - start >= piece_size || next >= piece_size || is_border) {
                let table = self.apart.iter().find(|(table, _)| *table == (start..end));
                pieces.push((start..end, table.and_then(|&(_, coding)| coding)));
                start = end;
            }
        }
        pieces
    }
}

impl Image {
    /// `static_data` are the addresses that fields refer to, whose sizes only a type system knows. `level` is zstd's.
    /// The code of an idle assembly is seldom read, so it gets a form that is smaller, and slower to unpack.
    pub fn pack(&self, static_data: &[Range<u32>], level: i32, is_idle: bool) -> Result<Vec<u8>> {
        let mut header = Reader::new(self.data(self.cli_header_rva, CLI_HEADER_SIZE)?, "CLI header").at(8);
        let metadata = (header.u32()?, header.u32()?);
        let mut header = header.at(24);
        let resources = (header.u32()?, header.u32()?);
        let bodies = self.metadata.rows::<MethodDefRow>().filter_map(|method| {
            let body = self.method_body(method).ok()??;
            let overhead = if body.clauses.is_empty() { FAT_HEADER_SIZE } else { MAX_BODY_OVERHEAD };
            let (rva, code) = (self.metadata.method_def(method).rva, body.code.len() as u32);
            Some((rva, overhead + code + FAT_CLAUSE_SIZE * body.clauses.len() as u32))
        });
        let range = |(start, size): (u32, u32)| start..start.saturating_add(size);
        let bodies = Vec::from_iter(bodies.map(range));
        // In any other file, which section a field's data lies in means something, and little would be saved.
        let whole = self.sections.iter().filter(|_| !self.is_ready_to_run());
        let (with_metadata, others): (Vec<_>, Vec<_>) =
            whole.map(|it| range((it.virtual_address, it.file_size))).partition(|it| it.contains(&self.metadata_rva));
        let mut unbroken = vec![range((self.cli_header_rva, CLI_HEADER_SIZE))];
        unbroken.extend(static_data.iter().cloned().chain(others).chain(self.resource_places().map(range)));
        let sections = self.join([&unbroken[..], &bodies, &with_metadata, &[metadata, resources].map(range)].concat());

        let offset_of = |rva: u32| {
            let before = sections.iter().take_while(|(start, _)| *start <= rva);
            before.map(|(start, bytes)| bytes.len().min((rva - start) as usize)).sum::<usize>()
        };
        let shift = offset_of(self.metadata_rva).wrapping_sub(place_of(&self.sections, self.metadata_rva)?.start);
        let mut cuts = Cuts::default();
        for (bytes, offsets) in self.metadata.parts() {
            let place = bytes.place().start.wrapping_add(shift)..bytes.place().end.wrapping_add(shift);
            let coding = (!offsets.is_empty()).then(|| Coding::Table(Columns::of(offsets)));
            cuts.apart.extend((place.len() >= LARGE_PART).then(|| (place.clone(), coding)));
            cuts.chances.extend([place.start, place.end]);
            cuts.unbroken.push(place);
        }
        // Opening an image reads both headers, and none of the bodies or resources that lie round them.
        let (header, tables) = (offset_of(self.cli_header_rva), offset_of(metadata.0));
        cuts.apart.extend([header..header + CLI_HEADER_SIZE as usize, tables..tables].map(|it| (it, None)));
        cuts.chances.push(header + CLI_HEADER_SIZE as usize);
        // The sizes of bodies are only bounds, but no compiler starts one inside another.
        cuts.chances.extend(bodies.iter().chain(&unbroken).chain([&range(metadata)]).map(|it| offset_of(it.start)));
        cuts.unbroken.extend(unbroken.iter().map(|it| offset_of(it.start)..offset_of(it.end)));

        let bytes = sections.iter().flat_map(|(_, bytes)| *bytes).copied().collect::<Vec<u8>>();
        let mut starts = Vec::from_iter(bodies.iter().filter(|_| is_idle).map(|body| offset_of(body.start)));
        starts.sort_unstable();
        let mut compressor = zstd::bulk::Compressor::new(level).expect("every level is valid");
        let pieces = cuts.pieces(bytes.len(), if is_idle { IDLE_PIECE_SIZE } else { PIECE_SIZE });
        let (mut entries, mut contents) = (Vec::new(), Vec::new());
        for &(ref place, coding) in &pieces {
            let [first, last] = [place.start, place.end].map(|bound| starts.partition_point(|&start| start < bound));
            let coding = coding.or((last - first >= MANY_BODIES).then_some(Coding::Bodies));
            let (piece, starts) = (&bytes[place.clone()], starts[first..last].iter().map(|it| it - place.start));
            let frames = coding.map_or_else(|| vec![piece.to_vec()], |coding| coding.encode(piece, starts));
            let before = contents.len();
            contents.extend(frames.iter().flat_map(|it| compressor.compress(it).expect("any bytes can be compressed")));
            let [size, coded, compressed] = [place.len(), frames.iter().map(Vec::len).sum(), contents.len() - before];
            entries.extend([size as u32, coding.map_or(0, Coding::to_word), coded as u32, compressed as u32]);
        }

        let counts = [self.cli_header_rva, self.platform().to_word(), sections.len() as u32, pieces.len() as u32];
        let places = sections.iter().flat_map(|&(address, bytes)| [address, bytes.len() as u32]);
        let words = counts.into_iter().chain(places).chain(entries);
        Ok([words.flat_map(u32::to_le_bytes).collect(), contents].concat())
    }

    /// The bytes must be those that packing gave: the rows in them are not checked again.
    pub fn unpack(packed: &'static [u8], keep: Keep) -> Result<Image> {
        let mut reader = Reader::new(packed, "packed image");
        let (cli_header_rva, platform) = (reader.u32()?, reader.u32()?);
        let (section_count, piece_count) = (reader.u32()? as usize, reader.u32()? as usize);
        let mut contents = Reader::new(packed, "packed image").at(16 + 8 * section_count + 16 * piece_count);
        let (mut sections, mut file_offset) = (Vec::new(), 0);
        for _ in 0..section_count {
            let (virtual_address, size) = (reader.u32()?, reader.u32()?);
            sections.push(Section { virtual_address, virtual_size: size, file_offset, file_size: size });
            file_offset = file_offset.saturating_add(size);
        }
        let (mut pieces, mut start) = (Vec::new(), 0);
        for _ in 0..piece_count {
            let (size, coding) = (reader.u32()? as usize, Coding::from_word(reader.u32()?));
            let (coded_size, compressed) = (reader.u32()? as usize, contents.bytes(reader.u32()? as usize)?);
            pieces.push(Piece { start, size, coding, coded_size, compressed, plain: OnceLock::new(), keep });
            start += size;
        }
        let packed_platform = Some(Platform::from_word(platform));
        Ok(Image { packed_platform, ..Image::read(Store::Packed(pieces.leak()), sections, cli_header_rva)? })
    }

    /// The address and size of each resource, with its length.
    fn resource_places(&self) -> impl Iterator<Item = (u32, u32)> {
        self.embedded_resources().filter_map(|resource| {
            let rva = self.resources_rva.saturating_add(resource.offset);
            let length = Reader::new(self.data(rva, 4).ok()?, "manifest resource").u32().ok()?;
            Some((rva, length.saturating_add(4)))
        })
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
