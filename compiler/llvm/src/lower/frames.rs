//! Turns a position, with its chain of inlined calls, into a debug location with the same chain.

use std::cell::OnceCell;
use std::rc::Rc;

use cilc_ir::{Function, InlinedCallId, Position, PrimaryMap, SymbolId};
use inkwell::debug_info::DILocation;
use inkwell::values::FunctionValue;

use super::locations::{Locations, Scopes};

/// The scopes of one function, and of each call that was inlined in it.
pub struct Frames<'a, 'ctx> {
    pub own: Rc<Scopes<'a, 'ctx>>,
    inlined: PrimaryMap<InlinedCallId, InlinedFrame<'a, 'ctx>>,
}

struct InlinedFrame<'a, 'ctx> {
    callee: Rc<Scopes<'a, 'ctx>>,
    /// That of the call. Most inlined code has no call of its own, and never needs it.
    location: OnceCell<DILocation<'ctx>>,
}

impl<'a, 'ctx> Frames<'a, 'ctx> {
    /// Gives `None` if the function needs no locations.
    pub fn new(
        locations: &mut Locations<'a, 'ctx>,
        symbol: SymbolId,
        function: &Function,
        llvm: FunctionValue<'ctx>,
    ) -> Option<Self> {
        let own = locations.describe(symbol, llvm)?;
        let frame = |call: &cilc_ir::InlinedCall| InlinedFrame {
            callee: locations.scopes_of(call.callee),
            location: OnceCell::new(),
        };
        Some(Frames { own, inlined: function.inlined_calls.values().map(frame).collect() })
    }

    pub fn scopes_at(&self, at: Position) -> &Scopes<'a, 'ctx> {
        at.inlined.map_or(&self.own, |call| &self.inlined[call].callee)
    }

    pub fn location(&self, locations: &Locations<'a, 'ctx>, function: &Function, at: Position) -> DILocation<'ctx> {
        let of_call = |call| {
            *self.inlined[call]
                .location
                .get_or_init(|| self.location(locations, function, function.inlined_calls[call].at))
        };
        locations.at(self.scopes_at(at), at.offset, at.inlined.map(of_call))
    }
}
