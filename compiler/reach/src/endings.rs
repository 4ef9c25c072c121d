//! Finds the functions that never return, such as the framework's throw helpers, so that the code after calls to them
//! can be cut off. Running during reachability, that also keeps the code's callees out of the program.

use cilc_import::{Context, Imported};
use cilc_ir::{Function, Op, SymbolId, Terminator};
use cilc_items::{Code, Item};
use rustc_hash::FxHashMap;

use crate::{Imports, nesting};

/// CIL's `ret`, with which nearly every method that returns ends.
const RET: u8 = 0x2A;
/// A method this short may be a guard that a feature switch has left with nothing but its call to a thrower.
const MAX_GUARD_BYTES: usize = 16;
/// How many guards may lead to a thrower, and how many methods of any kind.
const MAX_GUARD_DEPTH: u32 = 2;
const MAX_DEPTH: u32 = 4;

/// Looks ahead of the search, at the methods that are likely not to return.
pub struct Endings<'a> {
    importer: &'a Imports<'a>,
    /// By symbol and depth, so that no answer depends on who asked first.
    answers: FxHashMap<(SymbolId, u32), bool>,
    /// Kept for when the search gets there.
    imports: FxHashMap<SymbolId, Imported>,
}

impl<'a> Endings<'a> {
    pub fn new(importer: &'a Imports<'a>) -> Self {
        Endings { importer, answers: FxHashMap::default(), imports: FxHashMap::default() }
    }

    /// Whether a function is known to end only by throwing.
    pub fn never_returns(&mut self, cx: &Context, symbol: SymbolId) -> bool {
        self.never_returns_at(cx, symbol, 0)
    }

    pub fn take_import(&mut self, symbol: SymbolId) -> Option<Imported> {
        self.imports.remove(&symbol)
    }

    fn never_returns_at(&mut self, cx: &Context, symbol: SymbolId, depth: u32) -> bool {
        if let Some(&known) = self.answers.get(&(symbol, depth)) {
            return known;
        }
        let answer = self.import_if_likely(cx, symbol, depth).is_some_and(|imported| {
            let answer = !can_return(&imported.function, |callee| self.never_returns_at(cx, callee, depth + 1));
            self.imports.insert(symbol, imported);
            answer
        });
        self.answers.insert((symbol, depth), answer);
        answer
    }

    fn import_if_likely(&mut self, cx: &Context, symbol: SymbolId, depth: u32) -> Option<Imported> {
        let Item::Code(code @ Code::Method(method)) = cx.item(symbol) else { return None };
        let il = cx.types.body(method).ok()??.code;
        let is_likely = if il.last() == Some(&RET) {
            il.len() <= MAX_GUARD_BYTES && depth < MAX_GUARD_DEPTH
        } else {
            depth < MAX_DEPTH
        };
        (is_likely && !nesting::is_deep(cx, method))
            .then(|| self.imports.remove(&symbol).or_else(|| self.importer.get(cx, &code).ok()))?
    }
}

/// Whether a path from the entry returns without a call for which `is_last` holds.
fn can_return(function: &Function, mut is_last: impl FnMut(SymbolId) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![Function::ENTRY], cilc_ir::SecondaryMap::new());
    while let Some(id) = pending.pop() {
        let block = &function.blocks[id];
        let mut ends_path = |op: &Op| matches!(op, Op::Call(call) if call.callee.as_symbol().is_some_and(&mut is_last));
        match block.terminator {
            _ if std::mem::replace(&mut seen[id], true) => {}
            _ if block.insts.iter().any(|inst| ends_path(&inst.op)) => pending.extend(block.unwind),
            Terminator::Return(_) | Terminator::TailCall(_) => return true,
            _ => pending.extend(block.successors()),
        }
    }
    false
}
