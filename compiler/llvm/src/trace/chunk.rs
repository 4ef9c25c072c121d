//! Encodes one chunk of the trace table, sharing equal records.

use std::mem::offset_of;

use cilc_abi::trace::{ChunkHeader, FunctionEntry, method_flags};
use cilc_ir::{IlOffset, TraceOrigin, trace_name_parts};
use rustc_hash::FxHashMap;

use crate::leb128;

/// The offset that names no record.
const NONE: usize = 0;

/// A frame's record. The default is no frame.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Frame {
    record: usize,
    is_framework: bool,
}

/// Where in its method a frame is.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub at: Option<IlOffset>,
    pub file: &'a str,
    /// 0 if unknown, and then the file and the column mean nothing.
    pub line: u32,
    pub column: u32,
}

pub struct Chunk {
    function_count: usize,
    bytes: Vec<u8>,
    records: FxHashMap<Vec<u8>, usize>,
}

impl Chunk {
    pub fn new(function_count: usize) -> Chunk {
        let mut chunk =
            Chunk { function_count, bytes: vec![0; Chunk::entry(function_count)], records: FxHashMap::default() };
        chunk.set_word(offset_of!(ChunkHeader, function_count), function_count);
        chunk
    }

    fn entry(function: usize) -> usize {
        size_of::<ChunkHeader>() + function * size_of::<FunctionEntry>()
    }

    /// Where the linker must write a function's relative address.
    pub fn start_field(function: usize) -> usize {
        Chunk::entry(function) + offset_of!(FunctionEntry, start)
    }

    /// Each row is a length in bytes and a frame.
    pub fn set_rows(&mut self, function: usize, rows: &[(usize, Frame)]) {
        let joined = rows.chunk_by(|a, b| a.1 == b.1);
        let rows: Vec<[usize; 2]> = joined.map(|run| [run.iter().map(|row| row.0).sum(), run[0].1.record]).collect();
        let record = self.numbers([rows.len()].into_iter().chain(rows.into_iter().flatten()));
        self.set_word(Chunk::entry(function) + offset_of!(FunctionEntry, rows), record);
    }

    /// A function that has no frame leaves its caller's as the innermost.
    pub fn frame(&mut self, function: (Option<&str>, &TraceOrigin), caller: Frame, place: Place) -> Frame {
        let (Some(trace_name), origin) = function else { return caller };
        if origin.flags & method_flags::INLINED_IN_FRAMEWORK != 0 && caller.is_framework {
            return caller;
        }
        let mut numbers = vec![self.method(trace_name, origin), caller.record];
        if origin.detail.is_some() {
            numbers.push(place.at.and_then(|at| origin.statement_at(at)).map_or(0, |start| start.0 as usize + 1));
        }
        numbers.push(place.line as usize);
        if place.line != 0 {
            numbers.extend([place.column as usize, self.text(place.file)]);
        }
        Frame { record: self.numbers(numbers), is_framework: origin.flags & method_flags::FRAMEWORK != 0 }
    }

    fn method(&mut self, trace_name: &str, origin: &TraceOrigin) -> usize {
        let mut numbers = vec![origin.flags as usize, origin.assembly.map_or(NONE, |name| self.text(name))];
        if let Some(detail) = &origin.detail {
            numbers[0] |= method_flags::DETAILED as usize;
            numbers.extend([detail.row as usize, detail.bare_name.map_or(NONE, |name| self.text(name))]);
        }
        numbers.extend(
            trace_name_parts(trace_name).into_iter().filter(|part| !part.is_empty()).map(|part| self.text(part)),
        );
        self.numbers(numbers.into_iter().chain([NONE]))
    }

    /// Packs the records.
    pub fn finish(mut self) -> Vec<u8> {
        const LEVEL: u8 = 6;
        let size = self.bytes.len() as u32;
        let records = self.bytes.split_off(Chunk::entry(self.function_count));
        self.bytes.extend(size.to_le_bytes().into_iter().chain(miniz_oxide::deflate::compress_to_vec(&records, LEVEL)));
        self.bytes.resize(self.bytes.len().next_multiple_of(align_of::<ChunkHeader>()), 0);
        self.set_word(offset_of!(ChunkHeader, size), self.bytes.len());
        self.bytes
    }

    fn text(&mut self, text: &str) -> usize {
        self.record([text.as_bytes(), &[0]].concat())
    }

    fn numbers(&mut self, numbers: impl IntoIterator<Item = usize>) -> usize {
        let mut record = Vec::new();
        numbers.into_iter().for_each(|number| leb128::unsigned(&mut record, number));
        self.record(record)
    }

    fn record(&mut self, record: Vec<u8>) -> usize {
        *self.records.entry(record).or_insert_with_key(|record| {
            self.bytes.extend_from_slice(record);
            self.bytes.len() - record.len()
        })
    }

    fn set_word(&mut self, at: usize, value: usize) {
        self.bytes[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes());
    }
}
