//! Reads from `.eh_frame` how to get from a frame to its caller's.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, LittleEndian, ParsedEhFrameHdr, Pointer, Register,
    RegisterRule, UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow, X86_64,
};

use crate::program;

/// The registers that calls preserve.
pub const PRESERVED: [Register; 6] = [X86_64::RBX, X86_64::RBP, X86_64::R12, X86_64::R13, X86_64::R14, X86_64::R15];

/// The one form of rule that compilers emit: the caller's stack pointer is `base + offset`, and the rest lies near it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub base: Base,
    pub offset: i32,
    /// From the caller's stack pointer. Zero for a register that was left alone.
    pub saved_at: [i32; 6],
    /// The bytes of arguments that a landing pad expects to be gone.
    pub pushed_arguments: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    StackPointer,
    FramePointer,
}

/// Where a managed function's landing pads are described.
pub struct Handlers {
    pub function: usize,
    pub lsda: usize,
}

type Bytes = EndianSlice<'static, LittleEndian>;

pub struct Tables {
    bases: BaseAddresses,
    index: ParsedEhFrameHdr<Bytes>,
    frames: EhFrame<Bytes>,
}

/// Room on the stack for the rules of all general registers.
struct Storage;

impl UnwindContextStorage<usize> for Storage {
    type Rules = [(Register, RegisterRule<usize>); 17];
    type Stack = [UnwindTableRow<usize, Storage>; 4];
}

impl Tables {
    pub fn of_program() -> Option<Tables> {
        let index_address = program::unwind_index()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index_address as u64);
        let index = EhFrameHdr::new(program::constants_from(index_address)?, LittleEndian).parse(&bases, 8).ok()?;
        let frames_address = index.eh_frame_ptr().direct().ok()?;
        let frames = EhFrame::new(program::constants_from(frames_address as usize)?, LittleEndian);
        Some(Tables { bases: bases.set_eh_frame(frames_address), index, frames })
    }

    /// `None` outside the executable, and for the outermost frame.
    #[inline(never)]
    pub fn describe(&self, return_address: usize) -> Option<(Rule, Option<Handlers>)> {
        // The call may be the last instruction of its function.
        let call = return_address.wrapping_sub(1) as u64;
        let entry =
            self.index.table()?.fde_for_address(&self.frames, &self.bases, call, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::<usize, Storage>::new_in();
        let row = entry.unwind_info_for_address(&self.frames, &self.bases, &mut context, call).ok()?;
        let is_managed = entry.personality().map(resolve) == Some(super::cilc_personality as *const () as usize);
        let lsda = entry.lsda().filter(|_| is_managed).map(resolve);
        Some((simplify(row)?, lsda.map(|lsda| Handlers { function: entry.initial_address() as usize, lsda })))
    }
}

fn simplify(row: &UnwindTableRow<usize, Storage>) -> Option<Rule> {
    let (base, offset) = match *row.cfa() {
        CfaRule::RegisterAndOffset { register: X86_64::RSP, offset } => (Base::StackPointer, offset),
        CfaRule::RegisterAndOffset { register: X86_64::RBP, offset } => (Base::FramePointer, offset),
        _ => return None,
    };
    if !matches!(row.register(X86_64::RA), RegisterRule::Offset(-8)) {
        return None;
    }
    let mut saved_at = [0; 6];
    for (slot, register) in saved_at.iter_mut().zip(PRESERVED) {
        match row.register(register) {
            RegisterRule::Offset(offset) => *slot = offset.try_into().ok()?,
            RegisterRule::Undefined | RegisterRule::SameValue => {}
            _ => return None,
        }
    }
    Some(Rule { base, offset: offset.try_into().ok()?, saved_at, pushed_arguments: row.saved_args_size() as u32 })
}

fn resolve(pointer: Pointer) -> usize {
    match pointer {
        Pointer::Direct(address) => address as usize,
        // SAFETY: the linker made it the address of a pointer.
        Pointer::Indirect(address) => unsafe { (address as *const usize).read() },
    }
}
