//! A function as its callers see it: optimised, but with no guards yet, and with what the inliner asks of it.

use std::sync::OnceLock;

use cilc_ir::inspection::Refusal;
use cilc_ir::{BlockHeat, BlockId, Call, Function, Heat, Inlining, Op, Position, SecondaryMap, SymbolId, Terminator};

use super::{Caller, size_of_function};
use crate::escape::Summary;

/// The callees that can be inlined so far.
pub trait Bodies {
    fn get(&self, id: SymbolId) -> Option<&Body>;
}

#[derive(Default)]
pub struct BodyTable(Vec<Option<Box<Body>>>);

pub struct Body {
    pub symbol: SymbolId,
    /// It is [compact](Function::compact).
    pub function: Function,
    /// In roughly machine instructions.
    pub size: u32,
    /// See [`frame_size`].
    pub frame: u32,
    pub heat: SecondaryMap<BlockId, Heat>,
    pub calls_itself: bool,
    pub has_tail_call: bool,
    pub has_one_caller: bool,
    pub has_vectors: bool,
    is_recursive: bool,
    grows_its_frame: bool,
    summary: OnceLock<Summary>,
}

/// The bytes of a function's slots that stay in memory.
pub fn frame_size(function: &Function) -> u32 {
    function.slots.values().filter(|slot| slot.scalar.is_none()).fold(0, |sum, slot| sum.saturating_add(slot.size))
}

impl Bodies for BodyTable {
    fn get(&self, id: SymbolId) -> Option<&Body> {
        self.0.get(cilc_ir::EntityRef::index(id))?.as_deref()
    }
}

impl BodyTable {
    pub fn insert(&mut self, id: SymbolId, body: Body) {
        let index = cilc_ir::EntityRef::index(id);
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some(Box::new(body));
    }

    pub fn remove(&mut self, id: SymbolId) {
        self.0.get_mut(cilc_ir::EntityRef::index(id)).map(Option::take);
    }
}

impl Body {
    pub fn new(Caller { symbol, is_recursive, has_one_caller, .. }: Caller, function: Function) -> Body {
        let blocks = BlockHeat::of(&function);
        let mut calls = function.blocks.values().flat_map(|block| block.calls());
        let calls_itself = calls.any(|(call, _)| call.callee.as_symbol() == Some(symbol));
        drop(calls);
        let has_tail_call = function.blocks.values().any(|block| matches!(block.terminator, Terminator::TailCall(_)));
        let grows_its_frame = function.insts().any(|inst| matches!(inst.op, Op::StackAlloc(_)));
        let (size, frame) = (size_of_function(&function, &blocks), frame_size(&function));
        let (heat, summary) = (blocks.heat, OnceLock::new());
        Body {
            symbol,
            has_vectors: function.has_vectors(),
            function,
            size,
            frame,
            heat,
            calls_itself,
            has_tail_call,
            has_one_caller,
            is_recursive,
            grows_its_frame,
            summary,
        }
    }

    /// What keeps it from being inlined anywhere.
    pub fn obstacle(&self) -> Option<Refusal> {
        if self.function.inlining == Inlining::Never || self.grows_its_frame {
            return Some(Refusal::Forbidden);
        }
        // A thrower is small, but inlining it would only move cold code into hot code.
        self.function.signature.never_returns.then_some(Refusal::NeverReturns)
    }

    /// Whether inlining it would only bring another call of it. A tail call leaves no frame by which to notice a cycle.
    pub fn recurs_when_inlined(&self) -> bool {
        self.calls_itself || self.is_recursive && self.has_tail_call
    }

    pub fn accepts(&self, call: &Call) -> bool {
        let (own, passed) = (&self.function.signature, &call.signature);
        (own.convention, &own.params, &own.results) == (passed.convention, &passed.params, &passed.results)
    }

    /// The function that a thunk passes its call on to.
    pub fn forwards_to(&self) -> Option<SymbolId> {
        let Terminator::TailCall(call) = &self.function.blocks[Function::ENTRY].terminator else { return None };
        call.callee.as_symbol()
    }

    /// The function that a thunk has inlined. A thunk has neither a frame nor CIL.
    pub fn behind_thunk(&self) -> Option<SymbolId> {
        let first = self.function.inlined_calls.values().next().filter(|_| self.function.trace_name.is_none())?;
        (first.at == Position::default()).then_some(first.callee)
    }

    /// What it does with the pointers that it gets.
    pub fn escape_summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::of(&self.function))
    }
}
