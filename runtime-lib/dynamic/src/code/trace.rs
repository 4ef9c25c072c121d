//! The frames of one function's calls, as the records that [`cilc_abi::trace`] describes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cilc_abi::trace::{COLUMNS, Coding, RUN_TIME, Table};
use cilc_ir::{Function, IlOffset, InlinedCallId, Position, SymbolId};
use cilc_opt::Incremental;
use rustc_hash::FxHashMap;

use crate::vm::Vm;

const NONE: u32 = 0;

/// The offset of a frame's record, or zero if no method shows.
#[derive(Clone, Copy)]
pub struct FrameId(u32);

pub struct Traces {
    start: usize,
    /// Empty if the chunk lies in an arena, which an exception keeps alive.
    chunk: Box<[u32]>,
    /// An exception may have an address in the chunk, and outlive the code.
    is_referred_to: AtomicBool,
}

pub struct Builder<'a> {
    symbol: SymbolId,
    function: &'a Function,
    optimizer: &'a Incremental,
    bytes: Vec<u8>,
    /// `None` is the function itself.
    methods: FxHashMap<Option<SymbolId>, u32>,
    frames: FxHashMap<(Option<InlinedCallId>, Option<IlOffset>), u32>,
}

/// Only the function's own statements are known here.
pub fn start_of_statement(function: &Function, at: Position) -> Position {
    let statement = function.trace_origin.statement_at(at.offset).filter(|_| at.inlined.is_none());
    Position { offset: statement.unwrap_or(at.offset), ..at }
}

impl Traces {
    /// See [`RUN_TIME`].
    pub fn address(&self, FrameId(offset): FrameId) -> usize {
        self.is_referred_to.store(true, Relaxed);
        RUN_TIME | if offset == NONE { 0 } else { self.start + offset as usize }
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        if *self.is_referred_to.get_mut() {
            Box::leak(std::mem::take(&mut self.chunk));
        }
    }
}

impl<'a> Builder<'a> {
    pub fn new(symbol: SymbolId, function: &'a Function, optimizer: &'a Incremental) -> Builder<'a> {
        let (methods, frames) = Default::default();
        // Nothing may have the offset that stands for none.
        Builder { symbol, function, optimizer, bytes: vec![0], methods, frames }
    }

    pub fn own_frame(&mut self) -> FrameId {
        FrameId(self.frame(None, None))
    }

    pub fn frame_at(&mut self, at: Position) -> FrameId {
        FrameId(self.frame(at.inlined, Some(at.offset)))
    }

    pub fn finish(mut self, vm: &Vm) -> Traces {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let mut chunk: Box<[u32]> = self.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let mut start = chunk.as_ptr() as usize;
        if vm.keeper_of(self.symbol).is_some() {
            start = vm.allocate_beside(self.symbol, self.bytes.len());
            // SAFETY: the place is new, and has room.
            unsafe { (start as *mut u32).copy_from_nonoverlapping(chunk.as_ptr(), chunk.len()) };
            chunk = Box::default();
        }
        Traces { start, chunk, is_referred_to: AtomicBool::new(false) }
    }

    fn frame(&mut self, inlined: Option<InlinedCallId>, offset: Option<IlOffset>) -> u32 {
        let call = inlined.map(|id| self.function.inlined_calls[id]);
        let shown = call.map_or(self.function, |call| self.optimizer.inlined(call.callee));
        let statement = offset.and_then(|offset| shown.trace_origin.statement_at(offset));
        if let Some(&known) = self.frames.get(&(inlined, statement)) {
            return known;
        }
        let outer = call.map_or(NONE, |call| self.frame_at(call.at).0);
        let Some(method) = self.method(call.map(|call| call.callee), shown) else { return outer };
        let start = self.record(Table::Frames, &[method, outer, statement.map_or(0, |start| start.0 + 1), 0, 0, NONE]);
        self.frames.insert((inlined, statement), start);
        start
    }

    /// A function with no name has no frame.
    fn method(&mut self, symbol: Option<SymbolId>, function: &Function) -> Option<u32> {
        if let Some(&known) = self.methods.get(&symbol) {
            return Some(known);
        }
        let (name, origin) = (self.text(function.trace_name.as_ref()?), &function.trace_origin);
        let assembly = origin.assembly.map_or(NONE, |assembly| self.text(assembly));
        let row = origin.detail.as_ref().map_or(NONE, |detail| detail.row);
        let record = self.record(Table::Methods, &[origin.flags, row, assembly, NONE, name, NONE, NONE]);
        self.methods.insert(symbol, record);
        Some(record)
    }

    fn text(&mut self, text: &str) -> u32 {
        let start = self.bytes.len() as u32;
        self.bytes.extend(text.bytes().chain([0]));
        start
    }

    /// A field that is a link is given as the offset of its target.
    fn record(&mut self, table: Table, fields: &[u32]) -> u32 {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let start = self.bytes.len() as u32;
        for (&field, coding) in fields.iter().zip(COLUMNS[table as usize]) {
            let is_link = matches!(coding, Coding::Record(_) | Coding::Text) && field != NONE;
            let word = if is_link { field.wrapping_sub(self.bytes.len() as u32) } else { field };
            self.bytes.extend(word.to_le_bytes());
        }
        start
    }
}
