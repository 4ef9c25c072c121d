//! Makes of LLVM's DWARF the table that stack traces come from, in the format of [`cilc_abi::trace`].

pub mod chunk;
mod columns;
mod inlining;
pub mod lines;

use std::mem::offset_of;

use cilc_abi::trace::{ChunkHeader, SECTION};
use cilc_ir::IlOffset;
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use self::chunk::{Chunk, Frame, Place};
use crate::names::Spelling;
use crate::object_file::{self, Target};
use crate::{Result, Unit};

pub type ObjectFile<'a> = ElfFile64<'a, LittleEndian>;

/// `code` is the section that the chunk describes.
pub fn add_section(object: &mut object_file::Object, chunk: Vec<u8>, code: usize) {
    let section = object.add_retained(SECTION, align_of::<ChunkHeader>(), chunk);
    object.add_distance(section, offset_of!(ChunkHeader, start), Target::Section(code), 0);
}

/// `spelling` is the one that the object was compiled with, and `start` the offset of its code from the chunk's.
pub fn add_functions(chunk: &mut Chunk, file: &ObjectFile, unit: &Unit, spelling: Spelling, start: u64) -> Result {
    let mut functions: Vec<_> = file.symbols().filter(|s| s.kind() == SymbolKind::Text && s.size() > 0).collect();
    functions.sort_by_key(|function| function.address());
    if unit.has_source() {
        add_rows_with_lines(chunk, file, unit, &functions, start)
    } else {
        add_rows(chunk, file, unit, spelling, &functions, start)
    }
}

fn add_rows(
    chunk: &mut Chunk,
    file: &ObjectFile,
    unit: &Unit,
    spelling: Spelling,
    functions: &[ElfSymbol64<LittleEndian>],
    start: u64,
) -> Result {
    let frame_of = |&id| Some((spelling.of(unit.program, id), unit.program.frame_of(id)?));
    let by_symbol: FxHashMap<_, _> = unit.frames.iter().filter_map(frame_of).collect();
    let mut inlined = inlining::read(file)?;
    let lines = if unit.has_il_offsets() { inlining::read_lines(file)? } else { Vec::new() };

    for function in functions {
        // Without source, a line is an IL offset plus one.
        let mut frame = |&(symbol, caller): &(&str, Frame), line: u32| {
            let place = Place { at: line.checked_sub(1).map(IlOffset), ..Place::default() };
            by_symbol.get(symbol).map_or(caller, |&own| chunk.frame(own, caller, place))
        };
        let calls = inlined.remove(&function.address()).unwrap_or_default();
        // The function and each call inlined in it, with the frame of its caller.
        let mut bodies = vec![(function.name()?, Frame::default())];
        // The innermost body of each byte. A call is listed after the one it is inside, and so paints over it.
        let mut body_at = vec![0; function.size() as usize];
        let mut enclosing = vec![0];
        for call in &calls {
            enclosing.truncate(call.depth);
            let caller = frame(&bodies[enclosing[enclosing.len() - 1]], call.line);
            enclosing.push(bodies.len());
            for range in &call.ranges {
                body_at.iter_mut().take(range.end).skip(range.start).for_each(|byte| *byte = bodies.len());
            }
            bodies.push((&call.callee, caller));
        }
        let places = with_lines(&body_at, &lines, function.address());
        let rows = places.chunk_by(|a, b| a == b).map(|run| (run.len(), frame(&bodies[run[0].0], run[0].1)));
        let rows: Vec<_> = rows.collect();
        chunk.add_function((start + function.address()) as usize, &rows);
    }
    Ok(())
}

/// Pairs each byte's body with its line, or 0. A line holds until the next, but only in the body where it starts.
fn with_lines(body_at: &[usize], lines: &[(u64, u32)], start: u64) -> Vec<(usize, u32)> {
    let mut ahead = lines[lines.partition_point(|&(address, _)| address < start)..].iter().peekable();
    let mut current = (0, 0);
    let place = |(address, &body): (u64, &usize)| {
        while let Some(&(_, line)) = ahead.next_if(|row| row.0 <= address) {
            current = (body, line);
        }
        if current.0 == body { current } else { (body, 0) }
    };
    (start..).zip(body_at).map(place).collect()
}

fn add_rows_with_lines(
    chunk: &mut Chunk,
    file: &ObjectFile,
    unit: &Unit,
    functions: &[ElfSymbol64<LittleEndian>],
    start: u64,
) -> Result {
    for (function, runs) in functions.iter().zip(lines::read(file, unit, functions)?) {
        let mut frame = |caller, frame: &lines::Frame| {
            let Some(function) = unit.program.frame_of(frame.function) else { return caller };
            let lines::Frame { ref file, line, column, .. } = *frame;
            let source = unit.program.debug.functions[frame.function].as_ref();
            let point =
                source.and_then(|source| source.points.iter().find(|at| (at.line, at.column) == (line, column)));
            chunk.frame(function, caller, Place { at: point.map(|point| point.at), file, line, column })
        };
        let rows = runs.iter().map(|(length, frames)| (*length, frames.iter().fold(Frame::default(), &mut frame)));
        let rows: Vec<_> = rows.collect();
        chunk.add_function((start + function.address()) as usize, &rows);
    }
    Ok(())
}
