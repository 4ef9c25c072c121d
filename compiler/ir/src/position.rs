//! Where a piece of IR came from: a CIL instruction, and the chain of inlined calls that led to it.

use std::fmt;
use std::num::NonZeroU32;

use cranelift_entity::EntityRef;

use crate::{Function, SymbolId};

/// The offset of a CIL instruction in its method; zero in code that has no CIL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct IlOffset(pub u32);

/// Every instruction has an `Option` of one, which counting from one keeps to four bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct InlinedCallId(NonZeroU32);

impl EntityRef for InlinedCallId {
    fn new(index: usize) -> InlinedCallId {
        InlinedCallId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl fmt::Display for InlinedCallId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "inlined{}", self.index())
    }
}

impl fmt::Debug for InlinedCallId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Position {
    pub offset: IlOffset,
    /// The call whose callee the offset is in. `None` means the function itself.
    pub inlined: Option<InlinedCallId>,
}

/// A call that was replaced by its callee's body. It still has a frame in stack traces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct InlinedCall {
    pub callee: SymbolId,
    /// If this names another inlined call, that one has a lower id.
    pub at: Position,
}

impl Position {
    /// In the function's own CIL.
    pub fn own(offset: u32) -> Position {
        Position { offset: IlOffset(offset), inlined: None }
    }
}

impl Function {
    /// The inlined calls that a position is inside, innermost first.
    pub fn calls_around(&self, at: Position) -> impl Iterator<Item = &InlinedCall> {
        let call = |at: Position| at.inlined.map(|id| &self.inlined_calls[id]);
        std::iter::successors(call(at), move |inner| call(inner.at))
    }
}
