//! Guesses, from the whole program, where each virtual or delegate call goes.

use cilc_import::{Code, Context, Item};
use cilc_ir::{Function, Inlining, Op, Operand, SymbolId};
use cilc_types::TypeId;
use rustc_hash::FxHashMap;

use super::guards::Guesses;
use crate::reach::Reached;

/// With more targets than this and nothing to rank them by, the tests would cost more than they save.
const MAX_TARGETS: usize = 3;
/// In IR instructions. A direct call that is not inlined gains next to nothing over an indirect one.
const MAX_TARGET_SIZE: usize = 80;

pub struct Targets {
    of_selector: FxHashMap<SymbolId, Vec<SymbolId>>,
    of_delegate: FxHashMap<TypeId, Vec<SymbolId>>,
}

impl Targets {
    pub fn new(cx: &Context, reached: &Reached) -> Targets {
        let worthwhile = |mut targets: Vec<SymbolId>| {
            let mut distinct = Vec::new();
            for target in targets.drain(..) {
                if distinct.len() <= MAX_TARGETS && !distinct.contains(&target) {
                    distinct.push(target);
                }
            }
            let is_few = distinct.len() <= MAX_TARGETS;
            distinct.retain(|&target| is_few && is_inlinable(cx, reached, target));
            distinct
        };
        let of_selector = reached
            .answers
            .iter()
            .map(|(selector, answers)| (*selector, worthwhile(answers.iter().map(|&(_, target)| target).collect())));
        let of_delegate = reached.delegate_targets.iter().map(|(&ty, targets)| (ty, worthwhile(targets.clone())));
        Targets { of_selector: of_selector.collect(), of_delegate: of_delegate.collect() }
    }

    /// The guesses for one function, before its dispatch instructions are replaced.
    pub fn guess(&self, reached: &Reached, symbol: SymbolId, function: &Function) -> Guesses {
        let virtual_calls = function.blocks.values().flat_map(|block| &block.insts).filter_map(|inst| match inst.op {
            Op::Dispatch { selector, .. } => Some((inst.results[0], self.of_selector.get(&selector)?)),
            _ => None,
        });
        let delegate_calls =
            reached.delegate_calls[symbol].iter().filter_map(|&(code, ty)| Some((code, self.of_delegate.get(&ty)?)));
        virtual_calls
            .chain(delegate_calls)
            .filter(|(_, targets)| !targets.is_empty())
            .map(|(code, targets)| (code, targets.clone()))
            .collect()
    }
}

/// Whether a function, or the method behind a thunk, is likely to be inlined.
pub fn is_inlinable(cx: &Context, reached: &Reached, symbol: SymbolId) -> bool {
    let body = match cx.item(symbol) {
        Item::Code(Code::Unboxing(method) | Code::StaticDelegate(method)) => cx.existing_symbol(Code::Method(method)),
        _ => Some(symbol),
    };
    let is_small = |function: &Function| {
        function.inlining != Inlining::Never
            && !function.signature.never_returns
            && function.inst_count() <= MAX_TARGET_SIZE
    };
    [Some(symbol), body]
        .into_iter()
        .all(|symbol| symbol.and_then(|symbol| reached.functions[symbol].as_deref()).is_some_and(is_small))
}

/// Drops the guesses that do not take the arguments of their call: a thrower in a table, or a profile's stale entry.
pub fn keep_compatible(reached: &Reached, function: &Function, guesses: &mut Guesses) {
    for inst in function.blocks.values().flat_map(|block| &block.insts) {
        if let Op::Call(call) = &inst.op
            && let Operand::Value(code) = call.callee
            && let Some(targets) = guesses.get_mut(&code)
        {
            let fits = |target: &Function| {
                (&target.signature.params, &target.signature.results)
                    == (&call.signature.params, &call.signature.results)
            };
            targets.retain(|&target| reached.functions[target].as_deref().is_some_and(fits));
        }
    }
    guesses.retain(|_, targets| !targets.is_empty());
}
