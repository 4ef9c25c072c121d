//! Reads from an object's DWARF the line of each byte of code, in each of the calls that it was inlined through.

use cilc_ir::SymbolId;
use gimli::Reader;
use object::read::elf::ElfSymbol64;
use object::{LittleEndian, ObjectSymbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{ObjectFile, inlining};
use crate::names::object_name;
use crate::{Result, Unit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: SymbolId,
    pub file: String,
    /// 0 if unknown.
    pub line: u32,
    pub column: u32,
}

/// A number of bytes, and their frames, outermost first.
pub type Run = (usize, Vec<Frame>);

/// The runs of each of these functions of the object.
pub fn read(file: &ObjectFile, unit: &Unit, functions: &[ElfSymbol64<LittleEndian>]) -> Result<Vec<Vec<Run>>> {
    let sections = inlining::load_sections(file)?;
    let context = addr2line::Context::from_dwarf(inlining::borrow_sections(&sections))?;
    let members = Members::of(unit);
    let runs_of = |function: &ElfSymbol64<LittleEndian>| {
        let mut runs: Vec<Run> = Vec::new();
        let Some(own) = members.find(function.name()?, 0) else { return Ok(runs) };
        for address in function.address()..function.address() + function.size() {
            let frames = frames_at(&context, address, own, &members)?;
            match runs.last_mut() {
                Some((length, last)) if *last == frames => *length += 1,
                _ => runs.push((1, frames)),
            }
        }
        Ok(runs)
    };
    functions.iter().map(runs_of).collect()
}

fn frames_at<R: Reader>(
    context: &addr2line::Context<R>,
    address: u64,
    own: SymbolId,
    members: &Members,
) -> Result<Vec<Frame>> {
    let mut frames = Vec::new();
    let mut found = context.find_frames(address).skip_all_loads()?;
    while let Some(frame) = found.next()? {
        let column = frame.location.as_ref().and_then(|location| location.column).unwrap_or(0);
        let (file, line) = frame.location.map_or((None, None), |location| (location.file, location.line));
        let (file, line) = (file.unwrap_or_default().to_owned(), line.unwrap_or(0));
        let name = frame.function.as_ref().map(|function| function.raw_name()).transpose()?;
        frames.push(Frame {
            function: name.and_then(|name| members.find(&name, line)).unwrap_or(own),
            file,
            line,
            column,
        });
    }
    frames.reverse();
    match frames.first_mut() {
        Some(outermost) => outermost.function = own,
        None => frames.push(Frame { function: own, file: String::new(), line: 0, column: 0 }),
    }
    Ok(frames)
}

/// A unit's functions, inlined ones included, by their names in the symbol table and in DWARF.
struct Members<'a> {
    unit: &'a Unit<'a>,
    by_name: FxHashMap<String, SmallVec<[SymbolId; 1]>>,
}

impl<'a> Members<'a> {
    fn of(unit: &'a Unit<'a>) -> Self {
        let mut by_name: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
        for id in unit.frames.iter().copied() {
            let in_source = unit.program.debug.functions[id].as_ref().map(|source| source.name.clone());
            for name in in_source.into_iter().chain([object_name(&unit.program.symbols[id]).into_owned()]) {
                by_name.entry(name).or_default().push(id);
            }
        }
        Members { unit, by_name }
    }

    /// Overloads share their name in DWARF, and are told apart by their lines.
    fn find(&self, name: &str, line: u32) -> Option<SymbolId> {
        let namesakes = self.by_name.get(name)?;
        let has_line = |&&id: &&SymbolId| {
            let source = self.unit.program.debug.functions[id].as_ref();
            namesakes.len() == 1 || source.is_some_and(|source| source.points.iter().any(|point| point.line == line))
        };
        namesakes.iter().find(has_line).or(namesakes.first()).copied()
    }
}
