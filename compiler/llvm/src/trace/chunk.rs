//! Gathers one chunk of the trace table, sharing equal records.

use std::hash::Hash;

use cilc_abi::trace::method_flags;
use cilc_ir::{IlOffset, TraceOrigin, trace_name_parts};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::columns::{self, Field, Tables};

/// The default is no frame.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Frame {
    index: Field,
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

/// Its records have the fields of those in [`cilc_abi::trace`].
#[derive(Default)]
pub struct Chunk {
    texts: IndexSet<Box<str>, FxBuildHasher>,
    methods: IndexSet<[Field; 7], FxBuildHasher>,
    frames: IndexSet<[Field; 6], FxBuildHasher>,
    rows: Vec<[Field; 3]>,
}

impl Chunk {
    /// `start` counts from the chunk's code, and rises from one function to the next. Each row is a length in bytes and
    /// a frame.
    pub fn add_function(&mut self, start: usize, rows: &[(usize, Frame)]) {
        let mut end = start as Field;
        if self.rows.last().map_or(0, |&[end, ..]| end) < end {
            self.rows.push([end, 0, 0]);
        }
        for (position, run) in rows.chunk_by(|a, b| a.1 == b.1).enumerate() {
            end += run.iter().map(|&(length, _)| length as Field).sum::<Field>();
            self.rows.push([end, (position == 0).into(), run[0].1.index]);
        }
    }

    /// A function that has no frame leaves its caller's as the innermost.
    pub fn frame(&mut self, function: (Option<&str>, &TraceOrigin), caller: Frame, place: Place) -> Frame {
        let (Some(trace_name), origin) = function else { return caller };
        if origin.flags & method_flags::INLINED_IN_FRAMEWORK != 0 && caller.is_framework {
            return caller;
        }
        let il_offset = place.at.and_then(|at| origin.statement_at(at)).map_or(0, |start| start.0 + 1);
        let (column, file) = if place.line == 0 { (0, 0) } else { (place.column, self.text(place.file)) };
        let frame = [self.method(trace_name, origin), caller.index, il_offset, place.line, column, file];
        Frame { index: intern(&mut self.frames, frame), is_framework: origin.flags & method_flags::FRAMEWORK != 0 }
    }

    fn method(&mut self, trace_name: &str, origin: &TraceOrigin) -> Field {
        let (row, bare_name) = origin.detail.as_ref().map_or((0, None), |detail| (detail.row, detail.bare_name));
        let [assembly, bare_name] = [origin.assembly, bare_name].map(|name| name.map_or(0, |name| self.text(name)));
        let [ty, name, parameters] = trace_name_parts(trace_name).map(|part| self.text(part));
        intern(&mut self.methods, [origin.flags, row, assembly, bare_name, ty, name, parameters])
    }

    pub fn has_functions(&self) -> bool {
        !self.rows.is_empty()
    }

    /// The linker has yet to fill in where its code starts.
    pub fn finish(self) -> Vec<u8> {
        let (methods, frames) = (Vec::from_iter(self.methods), Vec::from_iter(self.frames));
        let records = [methods.as_flattened(), frames.as_flattened(), self.rows.as_flattened()];
        columns::pack(&Tables { records, texts: &Vec::from_iter(self.texts) })
    }

    fn text(&mut self, text: &str) -> Field {
        match self.texts.get_index_of(text) {
            Some(index) => index as Field + 1,
            None => intern(&mut self.texts, text.into()),
        }
    }
}

fn intern<T: Hash + Eq>(table: &mut IndexSet<T, FxBuildHasher>, record: T) -> Field {
    table.insert_full(record).0 as Field + 1
}
