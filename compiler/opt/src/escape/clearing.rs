//! Clears an object in the frame after its last use. The collector scans the whole frame, so what the object refers to
//! would otherwise stay alive for as long as the function runs.

use cilc_ir::{BlockHeat, BlockId, ControlFlow, Function, Heat, Inst, Op, Operand, SlotId, Ty};
use rustc_hash::FxHashSet;

use crate::sources::Sources;

/// `names` may lead to the object, which is about to move to `slot`. A loop that makes the object counts as one use.
pub fn clear_when_dead(
    function: &mut Function,
    sources: &Sources,
    blocks: &BlockHeat,
    names: &FxHashSet<Operand>,
    slot: SlotId,
) {
    let is_name = |operand: Operand| names.contains(&sources.address(operand).root);
    let Some(holds) = holds_that_end(function, is_name) else { return };
    let is_use = |inst: &Inst| {
        let mut is_used = inst.results.iter().any(|&result| is_name(Operand::Value(result)));
        inst.op.for_each_operand(&mut |&operand| is_used |= is_name(operand) || holds.contains(&operand));
        is_used
    };
    let ends_with_use = |id: BlockId| {
        let mut is_used = false;
        function.blocks[id].terminator.for_each_operand(&mut |&operand| is_used |= is_name(operand));
        is_used
    };
    let flow = ControlFlow::of(function);
    let uses = |&id: &BlockId| ends_with_use(id) || function.blocks[id].insts.iter().any(is_use);
    let (mut pending, mut live): (Vec<_>, _) =
        (blocks.order.iter().copied().filter(uses).collect(), FxHashSet::default());
    while let Some(id) = pending.pop() {
        if live.insert(id) {
            pending.extend(&flow.predecessors[id]);
        }
    }
    let is_live_at_end =
        |id: BlockId| ends_with_use(id) || function.blocks[id].successors().any(|next| live.contains(&next));
    let place = |&id: &BlockId| {
        let block = &function.blocks[id];
        if !live.contains(&id) {
            let has_just_died = flow.predecessors[id].iter().any(|&from| is_live_at_end(from));
            return has_just_died.then_some((id, usize::from(block.catches.is_some()).min(block.insts.len())));
        }
        let last_use = block.insts.iter().rposition(is_use).filter(|_| !is_live_at_end(id))?;
        Some((id, last_use + 1))
    };
    let returns_at_once = |&(id, index): &(BlockId, usize)| {
        let block = &function.blocks[id];
        block.successors().next().is_none() && !block.insts[index..].iter().any(|inst| matches!(inst.op, Op::Call(_)))
    };
    let usual = blocks.order.iter().filter(|&&id| blocks.heat[id] != Heat::Exceptional);
    let places: Vec<_> = usual.filter_map(place).filter(|place| !returns_at_once(place)).collect();
    for (id, index) in places {
        let size = Operand::i64(function.slots[slot].size.into());
        let op = Op::Fill { to: Operand::Slot(slot), byte: Operand::int(Ty::I8, 0), size };
        let block = &mut function.blocks[id];
        block.insts.insert(index, Inst { op, results: Default::default(), at: block.terminator_at });
    }
}

/// The slots that hold or pin the object, or `None` if one of them does so until the function returns.
fn holds_that_end(function: &Function, is_name: impl Fn(Operand) -> bool) -> Option<FxHashSet<Operand>> {
    let stores = function.insts().filter_map(|inst| match inst.op {
        Op::Store { address: address @ Operand::Slot(slot), value, .. } => {
            function.slots[slot].retention.map(|_| (address, value))
        }
        _ => None,
    });
    let stores: Vec<_> = stores.collect();
    let holds: FxHashSet<_> = stores.iter().filter(|&&(_, value)| is_name(value)).map(|&(hold, _)| hold).collect();
    holds.iter().all(|&hold| stores.contains(&(hold, Operand::NULL))).then_some(holds)
}
