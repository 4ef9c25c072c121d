//! What the optimiser and the backend can tell of the code that they made, in the IR's terms. Listings are built from this.

use std::collections::HashMap;

use crate::{IlOffset, Operand, SymbolId};

/// One object file, and an account of some of its functions.
pub struct Inspection {
    /// Relocatable ELF.
    pub object: Vec<u8>,
    /// The program's symbols by their names in the object.
    pub symbols: HashMap<String, SymbolId>,
    /// Those of the functions asked about that have code of their own here.
    pub functions: Vec<FunctionReport>,
}

pub struct FunctionReport {
    pub symbol: SymbolId,
    /// Its name in the object.
    pub name: String,
    /// The backend's own form of the function, once optimised, as text.
    pub backend_ir: String,
    /// Where the code from each offset on came from, by rising offset.
    pub origins: Vec<(u32, Origin)>,
    /// The jump tables that follow its code and have no relocations: the offset of each, and those of its targets.
    pub jump_tables: Vec<(u32, Vec<u32>)>,
    pub write_barriers: Vec<Origin>,
    /// What it returns, if that is always the same number.
    pub constant_result: Option<Operand>,
    pub remarks: Vec<Remark>,
}

/// A position in the function itself, then one in each call inlined there. Empty for code that has no origin.
pub type Origin = Vec<MethodOffset>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodOffset {
    pub function: SymbolId,
    /// `None` if the optimiser merged the code of several instructions.
    pub at: Option<IlOffset>,
}

/// A decision of the optimiser about the call, allocation or loop at a position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub position: MethodOffset,
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Inlined {
        callee: SymbolId,
    },
    NotInlined {
        callee: SymbolId,
        refusal: Refusal,
    },
    /// An indirect call is left.
    NotDevirtualized(Uncertainty),
    /// An object stays in the heap because of what happens at `place`, which may be in another function.
    Escapes {
        escape: Escape,
        place: MethodOffset,
    },
    Vectorized {
        width: u32,
        interleaved: u32,
    },
    NotVectorized(Obstacle),
}

/// Why a call is not inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The callee is marked so, or needs a frame of its own.
    Forbidden,
    NeverReturns,
    /// The callee takes other arguments than the call passes.
    Mismatch,
    Recursive,
    /// Both are in roughly machine instructions.
    TooLarge {
        cost: u32,
        limit: u32,
    },
    /// The call seldom runs, and the callee is larger than a call.
    Seldom,
    /// The callee has vectors, which would keep the caller from the emitter.
    Vectors,
    CallerTooLarge,
    FrameTooLarge,
    /// The call came to light only in the inliner's last round.
    TooDeep,
}

/// Why a call stays indirect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncertainty {
    /// The likely targets are called directly, and this call is for the others.
    Fallback,
    /// More targets can arrive here than are worth a test each.
    ManyTargets,
    /// None of the few targets would be inlined, so testing for them would gain nothing.
    NothingToInline,
    Seldom,
    Unknown,
}

/// Why an object cannot live in the frame of the function that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    /// It, or an object that holds it, is stored in memory that outlives the frame.
    Stored,
    Returned,
    /// It is passed to code that the compiler cannot see.
    PassedToUnknown,
    /// Its address is used as a number.
    AddressTaken,
    /// It may still be in use when the loop makes the next one.
    OutlivesIteration,
    /// It merges with other objects, whose classes are then told apart at run time.
    Merged,
    /// It is too large for what is left of the frame, or its size is not a constant.
    TooLarge,
    /// Following it any further would take too long.
    TooFar,
    /// Its function runs once or seldom, so that the frame would only keep alive what the object refers to.
    NoGain,
}

/// Why a loop is not vectorised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    EarlyExit,
    UnknownCount,
    Call,
    Dependence,
    CarriedValue,
    FloatOrder,
    UnsupportedAccess,
    ControlFlow,
    NoGain,
    /// In the optimiser's own words.
    Other(String),
}
