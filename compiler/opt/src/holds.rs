//! Decides which holds are worth their store.
//!
//! A hold keeps an object in a slot of the frame until its method returns, as `dotnet`'s unoptimised code does. It stops
//! neither inlining nor escape analysis. It stays wherever a call or a loop follows, beside which a store is nothing, and
//! goes from the loops in which it would be felt. An inlined method need not hold what its caller does.

use cilc_ir::{
    BlockId, ControlFlow, Function, InlinedCallId, Inst, InstIndex, Op, Operand, Retention, SecondaryMap, SlotId,
    SymbolId, ValueId,
};
use rustc_hash::FxHashSet;

use crate::sources::{Source, Sources};

/// Bounds the search for what follows a hold.
const MAX_BLOCKS_SEARCHED: usize = 24;

/// `None` is the function itself.
type Method = Option<InlinedCallId>;

struct Judge<'a> {
    function: &'a Function,
    sources: Sources,
    defined_in: SecondaryMap<ValueId, Option<BlockId>>,
    /// Each loop's blocks, and whether it makes a call.
    loops: Vec<(FxHashSet<BlockId>, bool)>,
    innermost_loop: SecondaryMap<BlockId, Option<usize>>,
    calls_itself: bool,
}

/// `symbol` is the function's own.
pub fn prune(function: &mut Function, symbol: SymbolId) {
    let mut stores = SecondaryMap::<SlotId, Vec<(InstIndex, Operand)>>::new();
    for (id, block) in &function.blocks {
        for (index, inst) in block.insts.iter().enumerate() {
            held_by(function, inst).inspect(|&(slot, object)| stores[slot].push(((id, index), object)));
        }
    }
    if stores.is_empty() {
        return;
    }
    let judge = Judge::new(function, symbol);
    let lasting = FxHashSet::from_iter(stores.values().filter_map(|stores| judge.lasting_hold(stores)));
    let adds_nothing = |at, object| judge.callers(at).any(|caller| lasting.contains(&(object, caller)));
    let mut dropped = FxHashSet::default();
    for (slot, stores) in stores.iter() {
        // An inlined method has no catch, so an exception ends it. The inliner marks only its return.
        let ends_at_a_throw = stores.iter().any(|&(_, object)| object == Operand::NULL);
        let lasts = |at| judge.is_followed_by_time(at, slot, ends_at_a_throw);
        let is_useful =
            stores.iter().any(|&(at, object)| judge.is_in_heap(object) && !adds_nothing(at, object) && lasts(at));
        let is_kept = is_useful && !stores.iter().any(|&((block, _), object)| judge.is_costly(block, object));
        let is_needed = |at, object| is_kept && (judge.is_in_heap(object) || lasts(at));
        dropped.extend(stores.iter().filter(|&&(at, object)| !is_needed(at, object)).map(|&(at, _)| at));
    }
    if dropped.is_empty() {
        return;
    }
    for (id, block) in function.blocks.iter_mut() {
        let mut indexes = 0..;
        block.insts.retain(|_| indexes.next().is_some_and(|index| !dropped.contains(&(id, index))));
    }
    function.simplify();
}

/// The slot and the object of a hold.
fn held_by(function: &Function, inst: &Inst) -> Option<(SlotId, Operand)> {
    let Op::Store { address: Operand::Slot(slot), value, .. } = inst.op else { return None };
    (function.slots[slot].retention == Some(Retention::Hold)).then_some((slot, value))
}

/// A check and an initializer seldom call out, and an allocation runs none of the program.
fn takes_time(inst: &Inst) -> bool {
    matches!(&inst.op, Op::Call(call) if !call.signature.pure)
}

impl<'a> Judge<'a> {
    fn new(function: &'a Function, symbol: SymbolId) -> Judge<'a> {
        let (mut defined_in, mut innermost_loop, mut loops) = (SecondaryMap::new(), SecondaryMap::new(), Vec::new());
        for (id, block) in &function.blocks {
            block
                .params
                .iter()
                .chain(block.insts.iter().flat_map(|inst| &inst.results))
                .for_each(|&value| defined_in[value] = Some(id));
        }
        for each in ControlFlow::of(function).loops() {
            each.blocks.iter().for_each(|&block| innermost_loop[block] = Some(loops.len()));
            let makes_calls = each.blocks.iter().any(|&block| function.blocks[block].insts.iter().any(takes_time));
            loops.push((each.blocks.into_iter().collect(), makes_calls));
        }
        let mut calls = function.blocks.values().flat_map(|block| block.calls());
        let calls_itself = calls.any(|(call, _)| call.callee == Operand::Symbol(symbol));
        Judge { function, sources: Sources::of(function), defined_in, loops, innermost_loop, calls_itself }
    }

    fn is_in_heap(&self, object: Operand) -> bool {
        self.sources.address(object).root.as_value().is_some()
    }

    fn method_at(&self, (block, index): InstIndex) -> Method {
        self.function.blocks[block].insts[index].at.inlined
    }

    /// The methods that the one at an instruction has been inlined into.
    fn callers(&self, at: InstIndex) -> impl Iterator<Item = Method> {
        let caller = |method: &Method| method.map(|call| self.function.inlined_calls[call].at.inlined);
        std::iter::successors(Some(self.method_at(at)), caller).skip(1)
    }

    /// The object and the method of a slot that holds just that one, from when it is known until the method returns.
    fn lasting_hold(&self, stores: &[(InstIndex, Operand)]) -> Option<(Operand, Method)> {
        let &(at, object) = stores.iter().find(|&&(_, object)| object != Operand::NULL)?;
        let (method, value) = (self.method_at(at), object.as_value()?);
        let is_return = |other| self.callers(at).any(|caller| caller == self.method_at(other));
        let is_only = stores.iter().all(|&(other, stored)| other == at || stored == Operand::NULL && is_return(other));
        (is_only && self.defined_in[value].unwrap_or(Function::ENTRY) == at.0).then_some((object, method))
    }

    /// What code that repeats only reads from memory, or is passed, has had another owner every time.
    fn is_costly(&self, block: BlockId, object: Operand) -> bool {
        let root = self.sources.address(object).root;
        let made_in = root
            .as_value()
            .and_then(|value| self.defined_in[value])
            .filter(|_| !matches!(self.sources.get(root), Source::Load(..)));
        match self.innermost_loop[block].map(|around| &self.loops[around]) {
            Some((_, false)) => true,
            _ if !self.is_in_heap(object) => false,
            Some((blocks, true)) => made_in.is_none_or(|block| !blocks.contains(&block)),
            None => self.calls_itself && made_in.is_none(),
        }
    }

    /// Whether a call or a loop may come after `start`, before the slot is next written or the function returns.
    fn is_followed_by_time(&self, start: InstIndex, slot: SlotId, ends_at_a_throw: bool) -> bool {
        let replaces = |inst: &Inst| held_by(self.function, inst).is_some_and(|(other, _)| other == slot);
        let (mut pending, mut seen) = (vec![(start.0, start.1 + 1)], FxHashSet::default());
        while let Some((id, first)) = pending.pop() {
            let block = &self.function.blocks[id];
            let has_entered_loop =
                self.innermost_loop[id].is_some_and(|around| !self.loops[around].0.contains(&start.0));
            let mut rest = block.insts[first..].iter();
            match rest.find(|inst| takes_time(inst) || replaces(inst)) {
                Some(inst) if takes_time(inst) => return true,
                Some(_) => continue,
                None if has_entered_loop || seen.len() > MAX_BLOCKS_SEARCHED => return true,
                None => {}
            }
            let successors = block.successors().filter(|&next| !(ends_at_a_throw && Some(next) == block.unwind));
            pending.extend(successors.filter(|&next| seen.insert(next)).map(|next| (next, 0)));
        }
        false
    }
}
