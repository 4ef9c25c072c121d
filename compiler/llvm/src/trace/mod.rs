//! Adds to an object the table that stack traces are made from, in the format of [`cilc_abi::trace`], and gives its
//! numbered symbols their names.

mod chunk;
mod elf;
mod inlining;
pub mod lines;

use cilc_ir::Definition;
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use self::chunk::{Chunk, NONE};
use crate::names::{Spelling, object_name};
use crate::{Result, Unit};

pub type ObjectFile<'a> = ElfFile64<'a, LittleEndian>;

/// `spelling` is the one that the object was compiled with.
pub fn add_table(object: &[u8], unit: &Unit, spelling: Spelling) -> Result<Vec<u8>> {
    let file = ObjectFile::parse(object)?;
    let mut functions: Vec<_> = file.symbols().filter(|s| s.kind() == SymbolKind::Text && s.size() > 0).collect();
    functions.sort_by_key(|function| function.address());
    let mut chunk = Chunk::new(functions.len());
    if unit.has_source() {
        add_rows_with_lines(&mut chunk, &file, unit, &functions)?;
    } else {
        add_rows(&mut chunk, &file, unit, spelling, &functions)?;
    }
    let starts: Vec<_> =
        functions.iter().enumerate().map(|(i, function)| (Chunk::start_field(i), function.index())).collect();
    let rename = |name: &str| Some(object_name(&unit.program.symbols[spelling.numbered_symbol(name)?]));
    elf::with_table(&file, &chunk.finish(), &starts, unit.is_described(), &rename)
}

fn add_rows(
    chunk: &mut Chunk,
    file: &ObjectFile,
    unit: &Unit,
    spelling: Spelling,
    functions: &[ElfSymbol64<LittleEndian>],
) -> Result {
    let by_symbol: FxHashMap<_, _> = (unit.members.iter())
        .filter_map(|member| match &unit.program.symbols[member.symbol].definition {
            Definition::Function(function) => Some((spelling.of(unit.program, member.symbol), &**function)),
            _ => None,
        })
        .collect();
    let mut inlined = inlining::read(file)?;

    for (index, function) in functions.iter().enumerate() {
        let mut frame =
            |symbol: &str, caller| by_symbol.get(symbol).map_or(caller, |own| chunk.frame(own, caller, None));
        // The innermost frame of each byte. A call is listed after the one it is inside, and so paints over it.
        let mut frames = vec![frame(function.name()?, NONE); function.size() as usize];
        let mut callers = vec![frames[0]];
        for call in inlined.remove(&function.address()).unwrap_or_default() {
            callers.truncate(call.depth);
            let own = frame(&call.callee, callers[callers.len() - 1]);
            callers.push(own);
            for range in call.ranges {
                frames.iter_mut().take(range.end).skip(range.start).for_each(|byte| *byte = own);
            }
        }
        chunk.set_rows(index, frames.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0])).collect());
    }
    Ok(())
}

fn add_rows_with_lines(
    chunk: &mut Chunk,
    file: &ObjectFile,
    unit: &Unit,
    functions: &[ElfSymbol64<LittleEndian>],
) -> Result {
    for (index, runs) in lines::read(file, unit, functions)?.into_iter().enumerate() {
        let mut frame = |caller, frame: &lines::Frame| {
            let Definition::Function(function) = &unit.program.symbols[frame.function].definition else {
                return caller;
            };
            let place = (frame.line != 0).then_some((frame.file.as_str(), frame.line));
            chunk.frame(function, caller, place)
        };
        let rows = runs.iter().map(|(length, frames)| (*length, frames.iter().fold(NONE, &mut frame))).collect();
        chunk.set_rows(index, rows);
    }
    Ok(())
}
