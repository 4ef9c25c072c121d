//! Where a piece of IR came from: a CIL instruction, and the chain of inlined calls that led to it.

use cranelift_entity::entity_impl;

use crate::{Function, SymbolId};

/// The offset of a CIL instruction in its method; zero in code that has no CIL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct IlOffset(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct InlinedCallId(u32);
entity_impl!(InlinedCallId, "inlined");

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
