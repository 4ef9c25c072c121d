//! A function's machine code, and what its user must know to place it and to unwind it.

use cilc_ir::{BlockId, Position, SymbolId};

/// It runs at any address, once its `jumps`, `blanks` and `relocations` are filled in.
#[derive(Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Code {
    pub bytes: Vec<u8>,
    /// How many of those are instructions. The rest are tables and constants.
    pub length: u32,
    /// The end of each 32-bit displacement that leads out of the function, and the address that it must reach.
    pub jumps: Vec<(u32, usize)>,
    /// With the offset of each one's eight bytes.
    pub blanks: Vec<(Blank, u32)>,
    pub relocations: Vec<Relocation>,
    /// By rising offset.
    pub sites: Vec<CallSite>,
    /// Where the frame keeps `rbx`, `rbp` and `r12` to `r15`, from the caller's stack pointer. Zero for one left alone.
    pub saved_at: [i32; 6],
    /// Each holds from its offset until the next. Before the first, the frame is absent.
    pub frame_states: Vec<(u32, FrameState)>,
    /// Where the code from each offset on came from.
    pub positions: Vec<(u32, Position)>,
    /// The offset of each jump table, and those of its targets.
    pub jump_tables: Vec<(u32, Vec<u32>)>,
    pub write_barriers: Vec<Position>,
}

/// What an address in the code is of, which each copy of the code may have another for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Blank {
    Symbol(SymbolId),
    /// The `u32` in which the function counts its calls down.
    Counter,
}

/// Four bytes for the linker to fill in, as ELF has them.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Relocation {
    pub offset: u32,
    pub reference: Reference,
    pub symbol: SymbolId,
    pub addend: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Reference {
    /// The distance to the symbol.
    Relative,
    /// The same, or that to a stub which jumps there.
    Call,
    /// The distance to a word that holds its address.
    Indirect,
    /// Its distance from the thread pointer.
    ThreadLocal,
}

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CallSite {
    pub return_offset: u32,
    pub at: Position,
    /// The landing block for exceptions, and its offset.
    pub landing: Option<(BlockId, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum FrameState {
    /// The return address is on top of the stack.
    Absent,
    /// The caller's `rbp` is on top of that.
    Pushed,
    /// `rbp` points to it.
    Linked,
    /// The other registers of [`Code::saved_at`] are there too.
    Whole,
}
