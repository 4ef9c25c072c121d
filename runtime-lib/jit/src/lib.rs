//! The backend of the run-time compiler: low IR in, x86-64 out, in a few linear passes.
//!
//! | Module | Job |
//! |---|---|
//! | `if_conversion` | Replaces short branches by conditional moves |
//! | `legalize` | Rewrites the operations that have no instruction into ones that do |
//! | `layout` | Orders the blocks, and guesses how often each runs |
//! | `selection` | Folds addresses and comparisons into the instructions that use them |
//! | `ranges`, `allocation` | Give each value one register, or a place in the frame, for its whole life |
//! | `emit` | Writes the code, with `assembler` and `convention` |
//! | `instructions` | The x86 instructions that are called instead of being encoded |
//!
//! Stacks are scanned conservatively, so the code needs no stack maps. Every function has a frame pointer.

mod allocation;
mod assembler;
mod convention;
mod emit;
mod evex;
mod if_conversion;
mod instructions;
mod layout;
mod legalize;
mod ranges;
mod selection;
mod vector_ops;

use cilc_ir::{BlockId, Function, Operand, Position, SymbolId, Ty};
use cilc_target::{Feature, Features};

pub struct Target {
    /// At least those of x86-64-v2.
    pub features: Features,
    /// See [`cilc_abi::open::OpenProgramRecord::callee_pops`].
    pub callee_pops: bool,
    pub runtime: Runtime,
}

/// The addresses of the symbols in [`cilc_abi::heap`] and [`cilc_abi::exception`].
#[derive(Default)]
pub struct Runtime {
    pub allocate_object: usize,
    pub allocate_array: usize,
    /// From the thread pointer. In a shared library it may differ between threads, and is then `None`.
    pub allocation_context: Option<i32>,
    pub cards: usize,
    pub resume: usize,
    /// A C function that gives the address of the calling thread's list.
    pub find_filter_frames: usize,
}

#[derive(Clone, Copy)]
pub enum Linked {
    Address(usize),
    /// The code gets a [`Blank`] for it.
    Later,
    /// The thread-local [`cilc_abi::exception::FILTER_FRAMES`].
    FilterFrames,
}

/// What an address in the code is of, which each copy of the code may have another for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blank {
    Symbol(SymbolId),
    /// The `u32` in which the function counts its calls down.
    Counter,
}

/// It runs at any address, once its `jumps` and `blanks` are filled in.
pub struct Code {
    pub bytes: Vec<u8>,
    /// The end of each 32-bit displacement that leads out of the function, and the address that it must reach.
    pub jumps: Vec<(u32, usize)>,
    /// With the offset of each one's eight bytes.
    pub blanks: Vec<(Blank, u32)>,
    /// By rising offset.
    pub sites: Vec<CallSite>,
    /// Where the frame keeps `rbx`, `rbp` and `r12` to `r15`, from the caller's stack pointer. Zero for one left alone.
    pub saved_at: [i32; 6],
}

pub struct CallSite {
    pub return_offset: u32,
    pub at: Position,
    /// The landing block for exceptions, and its offset.
    pub landing: Option<(BlockId, u32)>,
}

/// Leaves the function as it was compiled, to which the blocks and positions of the result refer.
///
/// With `expired`, the function counts its calls down. The one that brings it to zero goes to that address instead, with
/// the counter in `r11`.
pub fn compile(
    function: &mut Function,
    target: &Target,
    link: &dyn Fn(SymbolId) -> Linked,
    expired: Option<usize>,
) -> Code {
    if expired.is_none() {
        if_conversion::run(function);
    }
    legalize::run(function, target, link);
    let layout = layout::Layout::of(function, expired.is_none());
    let selection = selection::Selection::of(function, &layout);
    let ranges = ranges::Ranges::of(function, &layout, &selection);
    let allocation = allocation::allocate(function, target, &ranges);
    emit::run(
        &emit::Plan { function, target, link, layout: &layout, selection: &selection, allocation: &allocation },
        expired,
    )
}

impl Target {
    fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// Whether a float or vector fits a register exactly. Any other always lives in the frame.
    fn fits_vector_register(&self, ty: Ty) -> bool {
        matches!(ty.size(), 4 | 8 | 16) || ty.size() == 32 && self.has(Feature::Avx)
    }
}

impl Linked {
    /// What stands for a symbol that is not thread-local.
    fn operand(self, symbol: SymbolId) -> Operand {
        match self {
            Linked::Address(address) => legalize::pointer(address),
            Linked::Later => Operand::Symbol(symbol),
            Linked::FilterFrames => unreachable!("it has no one address"),
        }
    }
}
