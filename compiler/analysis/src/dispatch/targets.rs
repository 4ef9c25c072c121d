//! Guesses, from the whole program, where each virtual or delegate call goes.
//!
//! A call with few targets tests for all that are small. Of many targets, it tests for those that are common in most
//! programs: the leaves of a tree, and the enumerators of arrays and lists.

use cilc_import::Context;
use cilc_ir::{Function, Inlining, Op, Operand, SymbolId};
use cilc_items::{Code, DataItem, Item};
use cilc_types::TypeId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::guards::{Guess, Guesses};
use super::variables::{VirtualCall, virtual_calls};
use crate::ownership::is_library;
use crate::reach::{Reached, Receiver};

/// With more targets than this and nothing to rank them by, the tests would cost more than they save.
const MAX_TARGETS: usize = 3;
/// In IR instructions. A direct call that is not inlined gains next to nothing over an indirect one.
const MAX_TARGET_SIZE: usize = 80;
/// Looking through more classes than this at each call would take long, and find too many targets.
const MAX_NARROWED_CLASSES: usize = 64;
const COMMON_ENUMERATORS: [&str; 2] =
    ["System.SZGenericArrayEnumerator`1", "System.Collections.Generic.List`1+Enumerator"];

pub struct Targets {
    selectors: FxHashMap<SymbolId, Selector>,
    of_delegate: FxHashMap<TypeId, Guess>,
    /// The generic definitions of [`COMMON_ENUMERATORS`].
    common_enumerators: Vec<TypeId>,
}

struct Selector {
    /// Its position in [`Reached::answers`].
    position: usize,
    target_of: FxHashMap<Receiver, SymbolId>,
    /// For each target, its receiver if it has only one.
    only_receiver: FxHashMap<SymbolId, Option<Receiver>>,
    /// What holds for every call of it.
    guess: Option<Guess>,
}

impl Targets {
    pub fn new(cx: &Context, reached: &Reached) -> crate::Result<Targets> {
        let mut selectors = FxHashMap::default();
        for (position, &(selector, ref answers)) in reached.answers.iter().enumerate() {
            let mut only_receiver = FxHashMap::default();
            for &(receiver, target) in answers {
                only_receiver.entry(target).and_modify(|only| *only = None).or_insert(Some(receiver));
            }
            let targets = distinct(answers.iter().map(|&(_, target)| target));
            let guess = among_few(cx, reached, &targets).or_else(|| leaves_of_tree(cx, reached, selector, &targets));
            let target_of = answers.iter().copied().collect();
            selectors.insert(selector, Selector { position, target_of, only_receiver, guess });
        }
        let of_delegate = (reached.delegate_targets.iter())
            .filter_map(|(&ty, targets)| Some((ty, among_few(cx, reached, &distinct(targets.iter().copied()))?)));
        let common_enumerators = COMMON_ENUMERATORS.iter().map(|name| cx.types.corelib_type(name));
        let common_enumerators = common_enumerators.collect::<Result<_, _>>()?;
        Ok(Targets { selectors, of_delegate: of_delegate.collect(), common_enumerators })
    }

    /// The guesses for one function, before its dispatch instructions are replaced.
    pub fn guess(&self, cx: &Context, reached: &Reached, symbol: SymbolId, function: &Function) -> Guesses {
        let virtual_calls = virtual_calls(function, |selector| self.selectors[&selector].target_of.len());
        let virtual_calls = virtual_calls.iter().filter_map(|call| {
            let general = self.selectors[&call.selector].guess.clone();
            Some((call.code, general.or_else(|| self.narrowed(cx, reached, call))?))
        });
        let delegate_calls = (reached.delegate_calls[symbol].iter())
            .filter_map(|&(code, ty)| Some((code, self.of_delegate.get(&ty)?.clone())));
        virtual_calls.chain(delegate_calls).collect()
    }

    fn narrowed(&self, cx: &Context, reached: &Reached, call: &VirtualCall) -> Option<Guess> {
        let (_, classes) = &reached.answers[self.selectors[&call.narrowest].position];
        if classes.len() > MAX_NARROWED_CLASSES {
            return None;
        }
        let target_of = &self.selectors[&call.selector].target_of;
        let targets = |wanted: &dyn Fn(Receiver) -> bool| {
            let classes = classes.iter().map(|&(class, _)| class).filter(|&class| wanted(class));
            distinct(classes.filter_map(|class| target_of.get(&class).copied()))
        };
        let is_common = |class| matches!(class, Receiver::Type(ty) if self.common_enumerators.contains(&cx.types.generic_definition(ty)));
        among_few(cx, reached, &targets(&|_| true))
            .or_else(|| Some(Guess { complete: false, ..among_few(cx, reached, &targets(&is_common))? }))
    }

    /// The method table of the one class that answers a selector with this target.
    pub fn only_class(&self, cx: &Context, selector: SymbolId, target: SymbolId) -> Option<SymbolId> {
        match (*self.selectors[&selector].only_receiver.get(&target)?)? {
            Receiver::Type(ty) if !cx.types.is_interface(ty) => Some(cx.symbol(DataItem::Type(ty))),
            _ => None,
        }
    }
}

fn distinct(targets: impl Iterator<Item = SymbolId>) -> Vec<SymbolId> {
    let mut seen = FxHashSet::default();
    targets.filter(|&target| seen.insert(target)).collect()
}

fn among_few(cx: &Context, reached: &Reached, targets: &[SymbolId]) -> Option<Guess> {
    (targets.len() <= MAX_TARGETS).then(|| {
        let inlinable: Vec<_> = targets.iter().copied().filter(|&target| is_inlinable(cx, reached, target)).collect();
        Guess { complete: inlinable.len() == targets.len(), targets: inlinable }
    })
}

/// A method that most classes answer by calling it on other objects walks a tree. However many kinds of node there
/// are, about half of the nodes are leaves, so if there are few kinds of those, each is common.
fn leaves_of_tree(cx: &Context, reached: &Reached, selector: SymbolId, targets: &[SymbolId]) -> Option<Guess> {
    if targets.iter().any(|&target| is_library(cx, &cx.item(target))) {
        return None;
    }
    let recurses = |&target: &SymbolId| {
        let blocks = reached.functions[target].iter().flat_map(|function| function.blocks.values());
        let mut insts = blocks.flat_map(|block| &block.insts);
        insts.any(|inst| matches!(inst.op, Op::Dispatch { selector: called, .. } if called == selector))
    };
    let (branches, leaves): (Vec<_>, Vec<_>) = targets.iter().copied().partition(recurses);
    let guess = among_few(cx, reached, &leaves).filter(|_| branches.len() >= leaves.len())?;
    Some(Guess { complete: false, ..guess })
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
            && let Some(Guess { targets, .. }) = guesses.get_mut(&code)
        {
            let fits = |target: &Function| {
                (&target.signature.params, &target.signature.results)
                    == (&call.signature.params, &call.signature.results)
            };
            targets.retain(|&target| reached.functions[target].as_deref().is_some_and(fits));
        }
    }
    guesses.retain(|_, guess| !guess.targets.is_empty());
}
