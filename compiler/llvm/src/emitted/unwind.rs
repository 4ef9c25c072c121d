//! Describes emitted frames in `.eh_frame`, at every instruction, since profilers and signals stop anywhere.

use cilc_emitter::{Code, FrameState};
use gimli::constants::{DW_EH_PE_pcrel, DW_EH_PE_sdata4};
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation, RelocationTarget,
};
use gimli::{DwEhPe, Encoding, Format, LittleEndian, Register, X86_64};

use super::Emitted;
use crate::Result;

pub const ALIGNMENT: u8 = 4;
/// Neighbours share an entry, whose header and place in the index outweigh a function's rules. An unwinder has to read the
/// rules of all that come before its own.
const FUNCTIONS_PER_ENTRY: usize = 32;
const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
/// In the order of [`Code::saved_at`].
const PRESERVED: [Register; 6] = [X86_64::RBX, X86_64::RBP, X86_64::R12, X86_64::R13, X86_64::R14, X86_64::R15];

#[derive(Clone, Copy)]
pub enum Anchor {
    Code,
    Handlers,
    Personality,
}

/// An offset that must hold the distance to a place, which is so many bytes into an anchor.
pub type Reference = (usize, Anchor, i64);

struct Section {
    writer: EndianVec<LittleEndian>,
    references: Vec<Reference>,
}

impl Anchor {
    const ALL: [Anchor; 3] = [Anchor::Code, Anchor::Handlers, Anchor::Personality];

    fn plus(self, offset: usize) -> Address {
        Address::Symbol { symbol: self as usize, addend: offset as i64 }
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.writer
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.writer
    }

    fn relocate(&mut self, relocation: Relocation) {
        let RelocationTarget::Symbol(anchor) = relocation.target else { unreachable!("it names no DWARF section") };
        self.references.push((relocation.offset, Anchor::ALL[anchor], relocation.addend));
    }
}

/// `starts` and `handlers` have the offset of each function's code, and of its table of handlers.
pub fn describe(
    functions: &[Emitted],
    starts: &[usize],
    handlers: &[Option<usize>],
) -> Result<(Vec<u8>, Vec<Reference>)> {
    let mut table = FrameTable::default();
    let [plain, with_handlers] = [false, true].map(|has_handlers| table.add_cie(common_entry(has_handlers)));
    let placed = Vec::from_iter(functions.iter().map(|emitted| &emitted.code).zip(starts).zip(handlers));
    let runs = placed.chunk_by(|(_, a), (_, b)| a.is_none() && b.is_none());
    for run in runs.flat_map(|run| run.chunks(FUNCTIONS_PER_ENTRY)) {
        let (((_, &first), handlers), ((last, last_start), _)) = (run[0], run[run.len() - 1]);
        let length = last_start + last.bytes.len() - first;
        let mut entry = FrameDescriptionEntry::new(Anchor::Code.plus(first), length as u32);
        entry.lsda = handlers.map(|offset| Anchor::Handlers.plus(offset));
        for (position, ((code, start), _)) in run.iter().enumerate() {
            add_rules(&mut entry, code, (*start - first) as u32, position + 1 < run.len());
        }
        table.add_fde(if handlers.is_some() { with_handlers } else { plain }, entry);
    }
    let mut section = EhFrame(Section { writer: EndianVec::new(LittleEndian), references: Vec::new() });
    table.write_eh_frame(&mut section)?;
    Ok((section.0.writer.into_vec(), section.0.references))
}

fn common_entry(has_handlers: bool) -> CommonInformationEntry {
    // No address is absolute, so their size only decides the padding.
    let encoding = Encoding { address_size: ALIGNMENT, format: Format::Dwarf32, version: 1 };
    let mut entry = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
    entry.fde_address_encoding = RELATIVE;
    if has_handlers {
        (entry.personality, entry.lsda_encoding) = (Some((RELATIVE, Anchor::Personality.plus(0))), Some(RELATIVE));
    }
    entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, 8));
    entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -8));
    entry
}

/// A register that has been popped is still in its place, which is in the red zone.
///
/// A function that is followed by another leaves the rules as it found them.
fn add_rules(entry: &mut FrameDescriptionEntry, code: &Code, start: u32, is_followed: bool) {
    use CallFrameInstruction::{Cfa, CfaOffset, CfaRegister, Offset, RememberState, RestoreState};
    let (mut before, length) = (FrameState::Absent, code.bytes.len() as u32);
    let mut states = &code.frame_states[..code.frame_states.partition_point(|&(offset, _)| offset < length)];
    let last_exit = match *states {
        [] => return,
        [ref earlier @ .., (offset, FrameState::Absent)] if is_followed => {
            states = earlier;
            offset
        }
        _ => length,
    };
    if is_followed {
        entry.add_instruction(start + states[0].0, RememberState);
    }
    for &(offset, state) in states {
        let mut add = |rule| entry.add_instruction(start + offset, rule);
        match (std::mem::replace(&mut before, state), state) {
            (_, FrameState::Pushed) => [CfaOffset(16), Offset(X86_64::RBP, -16)].into_iter().for_each(add),
            (_, FrameState::Linked) => add(CfaRegister(X86_64::RBP)),
            (FrameState::Linked, FrameState::Whole) => {
                let saved = PRESERVED.into_iter().zip(code.saved_at);
                saved
                    .filter(|&(register, at)| register != X86_64::RBP && at != 0)
                    .for_each(|it| add(Offset(it.0, it.1)))
            }
            (_, FrameState::Whole) => add(Cfa(X86_64::RBP, 16)),
            (_, FrameState::Absent) => add(Cfa(X86_64::RSP, 8)),
        }
    }
    if is_followed {
        entry.add_instruction(start + last_exit, RestoreState);
    }
}
