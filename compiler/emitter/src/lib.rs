//! The quick backend: low IR in, x86-64 out, in a few linear passes. It makes all of the run-time compiler's code, and
//! that of a build's functions which would not repay LLVM's time.
//!
//! | Module | Job |
//! |---|---|
//! | `if_conversion` | Replaces short branches by conditional moves |
//! | `barriers` | Drops write barriers that a new object does not need |
//! | `legalize` | Rewrites the operations that have no instruction into ones that do |
//! | `layout` | Orders the blocks, and guesses how often each runs |
//! | `selection` | Folds addresses, loads and comparisons into the instructions that use them |
//! | `ranges`, `allocation` | Give each value one register, or a place in the frame, for its whole life |
//! | `emit` | Writes the code, with `assembler` and `convention` |
//! | `relaxation` | Shortens the branches |
//! | `instructions` | The x86 instructions that are called instead of being encoded |
//!
//! Stacks are scanned conservatively, so the code needs no stack maps. Every function that makes a call has a frame
//! pointer.

mod allocation;
mod assembler;
mod barriers;
mod code;
mod convention;
mod emit;
mod evex;
mod if_conversion;
mod instructions;
mod layout;
mod legalize;
mod ranges;
mod relaxation;
mod selection;
mod vector_ops;

use cilc_ir::{Function, Operand, Position, SymbolId, Ty};
use cilc_target::{Feature, Features};

pub use self::code::{Blank, CallSite, Code, FrameState, Reference, Relocation};
pub use self::legalize::{is_relocatable, pointer};

pub struct Target {
    /// At least those of x86-64-v2.
    pub features: Features,
    /// See [`cilc_abi::open::OpenProgramRecord::callee_pops`].
    pub callee_pops: bool,
    pub runtime: Runtime,
}

/// The symbols in [`cilc_abi::heap`] and [`cilc_abi::exception`], and two of the C library's, or else their addresses.
pub struct Runtime {
    pub allocate_object: Operand,
    pub allocate_array: Operand,
    /// An address is from the thread pointer. In a library that may differ between threads, and is then `None`.
    pub allocation_context: Option<Operand>,
    pub cards: Operand,
    pub resume: Operand,
    pub memmove: Operand,
    pub memset: Operand,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Linked {
    Address(usize),
    /// The code gets a [`Blank`] for it.
    Later,
    /// The thread-local [`cilc_abi::exception::FILTER_FRAMES`], whose address the C function at this address gives.
    FilterFrames(usize),
    /// The linker puts it in the same file as the code, and outside the heap. This and the rest get a [`Relocation`].
    Near,
    /// It may be in another file.
    Imported,
    /// One of an executable's own.
    ThreadLocal,
}

/// What the code is made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// To be ready soon.
    Quick,
    Size,
    Speed,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub target: &'a Target,
    pub link: &'a dyn Fn(SymbolId) -> Linked,
    pub goal: Goal,
    /// Gives one position for all those that a stack trace need not tell apart, which may then share a call that throws.
    pub representative: &'a dyn Fn(&Function, Position) -> Position,
    /// With an address, the function counts its calls down. The one that brings it to zero goes there instead, with the
    /// counter in `r11`.
    pub expired: Option<usize>,
    /// The code goes into an object file, so it has no [`Code::jumps`]. It has [`Code::frame_states`], and no frame at all
    /// if it needs none. The function must be [relocatable](is_relocatable).
    pub is_for_object: bool,
    /// Fills [`Code::positions`], [`Code::jump_tables`] and [`Code::write_barriers`].
    pub explains: bool,
}

/// Leaves the function as it was compiled, to which the blocks and positions of the result refer.
pub fn compile(function: &mut Function, request: Request) -> Code {
    if request.goal != Goal::Quick {
        if_conversion::run(function);
        barriers::drop_needless(function);
    }
    legalize::run(function, request);
    let layout = layout::Layout::of(function, request.goal);
    let selection = selection::Selection::of(function, &layout, request.goal);
    let ranges = ranges::Ranges::of(function, &layout, &selection);
    let allocation = allocation::allocate(function, request, &ranges);
    emit::run(&emit::Plan { function, request, layout: &layout, selection: &selection, allocation: &allocation })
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

impl Request<'_> {
    /// What stands for a symbol in the code.
    fn operand(self, symbol: SymbolId) -> Operand {
        if let Linked::Address(address) = (self.link)(symbol) { pointer(address) } else { Operand::Symbol(symbol) }
    }
}
