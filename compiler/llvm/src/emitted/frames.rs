//! The chunk of the trace table for emitted functions, whose calls are known with no help from DWARF.

use cilc_ir::{IlOffset, InlinedCallId, Program};
use rustc_hash::FxHashMap;

use super::Emitted;
use crate::trace::chunk::{Chunk, Frame, Place};

/// `starts` has the offset of each function's code. Gives `None` if no function shows in a trace.
pub fn chunk(program: &Program, functions: &[Emitted], starts: &[usize]) -> Option<Vec<u8>> {
    let has_name = |id| program.frame_of(id).is_some_and(|(name, _)| name.is_some());
    let shows = |emitted: &Emitted| has_name(emitted.symbol) || !emitted.inlined_calls.is_empty();
    let mut chunk = Chunk::default();
    for (emitted, &offset) in functions.iter().zip(starts).filter(|(emitted, _)| shows(emitted)) {
        let mut frames = Frames { program, emitted, chunk: &mut chunk, known: FxHashMap::default() };
        let (mut rows, mut start) = (Vec::new(), 0);
        for site in &emitted.code.sites {
            let end = site.return_offset as usize;
            rows.push((end - std::mem::replace(&mut start, end), frames.at(site.at.inlined, Some(site.at.offset))));
        }
        rows.extend(
            (start < emitted.code.bytes.len()).then(|| (emitted.code.bytes.len() - start, frames.at(None, None))),
        );
        chunk.add_function(offset, &rows);
    }
    functions.iter().any(shows).then(|| chunk.finish())
}

struct Frames<'a> {
    program: &'a Program,
    emitted: &'a Emitted,
    chunk: &'a mut Chunk,
    known: FxHashMap<(Option<InlinedCallId>, Option<IlOffset>), Frame>,
}

impl Frames<'_> {
    fn at(&mut self, inlined: Option<InlinedCallId>, offset: Option<IlOffset>) -> Frame {
        let call = inlined.map(|id| self.emitted.inlined_calls[id]);
        let own = self.program.frame_of(call.map_or(self.emitted.symbol, |call| call.callee));
        let statement = own.zip(offset).and_then(|((_, origin), offset)| origin.statement_at(offset));
        if let Some(&frame) = self.known.get(&(inlined, statement)) {
            return frame;
        }
        let caller = call.map_or(Frame::default(), |call| self.at(call.at.inlined, Some(call.at.offset)));
        let frame =
            own.map_or(caller, |own| self.chunk.frame(own, caller, Place { at: statement, ..Place::default() }));
        self.known.insert((inlined, statement), frame);
        frame
    }
}
