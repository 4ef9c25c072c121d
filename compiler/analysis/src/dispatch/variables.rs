//! Narrows the classes that a virtual call may meet, by what else the function calls on the same variable.
//!
//! Every enumerator in the program answers `IEnumerator.MoveNext`, but a `foreach` also calls `IEnumerator<T>.Current`,
//! which few do. The result is only a guess: a slot may be reused, and fields are told apart by their offset alone.

use cilc_ir::{Function, Op, Operand, Region, SlotId, SymbolId, ValueId};
use rustc_hash::FxHashMap;

pub struct VirtualCall {
    /// The value that the call takes as its callee.
    pub code: ValueId,
    pub selector: SymbolId,
    /// Of the selectors that are called on the same variable, the one that the fewest classes answer.
    pub narrowest: SymbolId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Local(SlotId),
    Field(Region),
    Other(Operand),
}

/// `breadth` tells how many classes answer a selector.
pub fn virtual_calls(function: &Function, breadth: impl Fn(SymbolId) -> usize) -> Vec<VirtualCall> {
    let insts = || function.blocks.values().flat_map(|block| &block.insts);
    let dispatches = insts().filter_map(|inst| match inst.op {
        Op::Dispatch { object, selector } => Some((inst.results[0], object, selector)),
        _ => None,
    });
    let dispatches: Vec<_> = dispatches.collect();
    if dispatches.is_empty() {
        return Vec::new();
    }
    let loads = insts().filter_map(|inst| match inst.op {
        Op::Load(Operand::Slot(slot), _) => Some((Operand::Value(inst.results[0]), Variable::Local(slot))),
        Op::Load(_, access) if matches!(access.region, Region::Field(_)) => {
            Some((Operand::Value(inst.results[0]), Variable::Field(access.region)))
        }
        _ => None,
    });
    let loads: FxHashMap<_, _> = loads.collect();
    let variable_of = |object| loads.get(&object).copied().unwrap_or(Variable::Other(object));
    let mut narrowest = FxHashMap::default();
    for &(_, object, selector) in &dispatches {
        let best = narrowest.entry(variable_of(object)).or_insert(selector);
        if breadth(selector) < breadth(*best) {
            *best = selector;
        }
    }
    let call = |(code, object, selector)| VirtualCall { code, selector, narrowest: narrowest[&variable_of(object)] };
    dispatches.into_iter().map(call).collect()
}

#[cfg(test)]
mod tests {
    use cilc_ir::{Access, Builder, EntityRef, Param, Signature, Ty};

    use super::*;

    #[test]
    fn only_calls_on_one_variable_narrow_each_other() {
        let mut builder = Builder::new(Signature { params: vec![Param::plain(Ty::Ptr)], ..Signature::default() });
        let this = builder.params()[0];
        for (offset, selector) in [(8, 30), (16, 20), (8, 2)] {
            let address = builder.field(this, offset);
            let object = builder.load(Ty::Ptr, address, Access::of(Region::Field(offset)));
            builder.value(Op::Dispatch { object, selector: SymbolId::new(selector) }, Ty::Ptr);
        }
        let calls = virtual_calls(&builder.function, SymbolId::index);
        assert_eq!(calls.iter().map(|call| call.narrowest.index()).collect::<Vec<_>>(), [2, 20, 2]);
    }
}
