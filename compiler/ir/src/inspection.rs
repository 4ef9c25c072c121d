//! What a backend can tell of the code that it made, in the IR's terms. Listings are built from this.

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
    /// The optimised LLVM IR.
    pub llvm: String,
    /// Where the code from each offset on came from, by rising offset.
    pub origins: Vec<(u32, Origin)>,
    pub write_barriers: Vec<Origin>,
    /// What it returns, if that is always the same number.
    pub constant_result: Option<Operand>,
    pub remarks: Vec<Remark>,
}

/// A position in the function itself, then one in each call inlined there. Empty for code that has no origin.
pub type Origin = Vec<Position>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub function: SymbolId,
    /// `None` if the optimiser merged the code of several instructions.
    pub at: Option<IlOffset>,
}

/// A decision of the optimiser about the call or loop at a position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub position: Position,
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Inlined { callee: SymbolId },
    TooCostlyToInline { callee: SymbolId, cost: i64, limit: i64 },
    Vectorized { width: u32, interleaved: u32 },
    NotVectorized(Obstacle),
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
