//! Encodes one chunk of the trace table, sharing equal records.

use std::mem::offset_of;

use cilc_abi::trace::{ChunkHeader, FunctionEntry, method_flags};
use cilc_ir::{Function, TraceOrigin};
use rustc_hash::FxHashMap;

/// The offset that names no record.
pub const NONE: usize = 0;

pub struct Chunk {
    bytes: Vec<u8>,
    records: FxHashMap<Vec<u8>, usize>,
}

impl Chunk {
    pub fn new(function_count: usize) -> Chunk {
        let mut chunk = Chunk { bytes: vec![0; Chunk::entry(function_count)], records: FxHashMap::default() };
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
    pub fn set_rows(&mut self, function: usize, rows: Vec<(usize, usize)>) {
        let record = self.numbers([rows.len()].into_iter().chain(rows.into_iter().flat_map(<[usize; 2]>::from)));
        self.set_word(Chunk::entry(function) + offset_of!(FunctionEntry, rows), record);
    }

    /// `place` is a file and a line that is not 0. A hidden function leaves its caller's frame as the innermost.
    pub fn frame(&mut self, function: &Function, caller: usize, place: Option<(&str, u32)>) -> usize {
        const NO_LINE: usize = 0;
        let Some(trace_name) = &function.trace_name else { return caller };
        let TraceOrigin { assembly, is_async } = function.trace_origin;
        let flags = if is_async { method_flags::ASYNC as usize } else { 0 };
        let assembly = assembly.map_or(NONE, |name| self.text(name));
        // The type, the method and the parameters are separate texts, since each recurs.
        let (path, parameters) = trace_name.split_at(trace_name.find('(').unwrap_or(trace_name.len()));
        let (ty, method) = path.split_at(path.rfind('.').unwrap_or(0));
        let parts = [ty, method, parameters].into_iter().filter(|part| !part.is_empty());
        let texts: Vec<_> = parts.map(|part| self.text(part)).collect();
        let method = self.numbers([flags, assembly].into_iter().chain(texts).chain([NONE]));
        let Some((file, line)) = place else { return self.numbers([method, caller, NO_LINE]) };
        let file = self.text(file);
        self.numbers([method, caller, line as usize, file])
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.resize(self.bytes.len().next_multiple_of(align_of::<ChunkHeader>()), 0);
        self.set_word(offset_of!(ChunkHeader, size), self.bytes.len());
        self.bytes
    }

    fn text(&mut self, text: &str) -> usize {
        self.record([text.as_bytes(), &[0]].concat())
    }

    fn numbers(&mut self, numbers: impl IntoIterator<Item = usize>) -> usize {
        let mut record = Vec::new();
        for number in numbers {
            gimli::leb128::write::unsigned(&mut record, number as u64).expect("writing to memory cannot fail");
        }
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
