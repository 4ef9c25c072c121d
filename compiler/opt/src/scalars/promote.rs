//! Builds pruned SSA from the scalar slots, by the dominance frontiers of Cytron and others.
//!
//! A landing block can have no parameters, since an exception enters it from the middle of a block. Where it would need
//! one, it loads the variable from its slot instead. So all stores stay, and go only if no such load is left.

use std::mem;

use cilc_ir::{
    Access, Block, BlockId, ControlFlow, Frontiers, Function, Inst, Op, Operand, Replacements, SecondaryMap, SlotId,
    Terminator, ValueId,
};
use smallvec::SmallVec;

/// The blocks that use one slot.
#[derive(Clone, Default)]
struct Variable {
    is_promotable: bool,
    stored_in: SmallVec<[BlockId; 2]>,
    /// Those that load it before they store to it.
    needed_in: SmallVec<[BlockId; 2]>,
}

/// For each block, the variables that get a new value at its start.
type Merges = SecondaryMap<BlockId, Vec<(SlotId, ValueId)>>;

/// Says whether the function has fewer loads now.
pub fn run(function: &mut Function) -> bool {
    let variables = find_variables(function);
    if !variables.values().any(|variable| variable.is_promotable) {
        return false;
    }
    let flow = ControlFlow::of(function);
    let mut placer = Placer { flow: &flow, frontiers: flow.frontiers(function), marks: SecondaryMap::new() };
    let mut merges = Merges::new();
    for (slot, variable) in variables.iter().filter(|(_, variable)| variable.is_promotable) {
        let ty = function.slots[slot].scalar.expect("only scalars are promotable");
        for block in placer.merge_blocks(function, slot, variable) {
            merges[block].push((slot, function.values.push(ty)));
        }
    }
    let removed = rename(function, &flow, &variables, &merges);
    removed > define_merges(function, &merges)
}

fn find_variables(function: &Function) -> SecondaryMap<SlotId, Variable> {
    let mut variables = SecondaryMap::<SlotId, Variable>::new();
    function
        .slots
        .iter()
        .for_each(|(id, slot)| variables[id].is_promotable = slot.scalar.is_some() && slot.retention.is_none());
    let expose = |variables: &mut SecondaryMap<SlotId, Variable>, operand: Operand| {
        if let Operand::Slot(slot) = operand {
            variables[slot].is_promotable = false;
        }
    };
    for (id, block) in &function.blocks {
        for inst in &block.insts {
            match inst.op {
                Op::Load(Operand::Slot(slot), Access { volatile: false, .. }) => {
                    let Variable { stored_in, needed_in, .. } = &mut variables[slot];
                    if stored_in.last() != Some(&id) && needed_in.last() != Some(&id) {
                        needed_in.push(id);
                    }
                }
                Op::Store { address: Operand::Slot(slot), value, access: Access { volatile: false, .. } } => {
                    expose(&mut variables, value);
                    if variables[slot].stored_in.last() != Some(&id) {
                        variables[slot].stored_in.push(id);
                    }
                }
                ref other => other.for_each_operand(&mut |&operand| expose(&mut variables, operand)),
            }
        }
        block.terminator.for_each_operand(&mut |&operand| expose(&mut variables, operand));
    }
    variables
}

struct Placer<'a> {
    flow: &'a ControlFlow,
    frontiers: Frontiers<'a>,
    marks: SecondaryMap<BlockId, Marks>,
}

/// Each holds the last variable that it was true of, so that nothing has to be cleared for the next.
#[derive(Clone, Copy, Default)]
struct Marks {
    stores: Option<SlotId>,
    merges: Option<SlotId>,
    is_live_in: Option<SlotId>,
}

impl Placer<'_> {
    /// The blocks where different values of a variable meet, and where it is still needed.
    fn merge_blocks(&mut self, function: &Function, slot: SlotId, variable: &Variable) -> Vec<BlockId> {
        let (mut merges, mut pending) = (Vec::new(), Vec::new());
        for &block in variable.stored_in.iter().filter(|_| !variable.needed_in.is_empty()) {
            self.marks[block].stores = Some(slot);
            // An exception may come before the store or after it.
            pending.extend(self.frontiers.of_end(block).iter().copied().chain(function.blocks[block].unwind));
        }
        while let Some(block) = pending.pop() {
            if self.marks[block].merges.replace(slot) != Some(slot) {
                merges.push(block);
                pending.extend(self.frontiers.of_start(block));
            }
        }
        pending.extend(variable.needed_in.iter().filter(|_| !merges.is_empty()));
        while let Some(block) = pending.pop() {
            if self.marks[block].is_live_in.replace(slot) != Some(slot) {
                pending.extend(
                    self.flow.predecessors[block].iter().filter(|&&from| self.marks[from].stores != Some(slot)),
                );
            }
        }
        merges.retain(|&block| self.marks[block].is_live_in == Some(slot));
        merges
    }
}

/// Replaces the loads and gives the jumps their arguments. Says how many loads went.
fn rename(
    function: &mut Function,
    flow: &ControlFlow,
    variables: &SecondaryMap<SlotId, Variable>,
    merges: &Merges,
) -> usize {
    // A variable that was never stored to may have any value.
    let zeros = function.slots.values().map(|slot| slot.scalar.map_or(Operand::NULL, |ty| Operand::Const(ty, 0)));
    let mut current: cilc_ir::PrimaryMap<SlotId, Operand> = zeros.collect();
    let (mut overwritten, mut scopes) = (Vec::new(), Vec::new());
    let (mut replacements, mut removed) = (Replacements::default(), 0);
    for visit in flow.walk() {
        if let Some(&length) = scopes.get(visit.depth) {
            overwritten.drain(length..).rev().for_each(|(slot, value)| current[slot] = value);
            scopes.truncate(visit.depth);
        }
        scopes.push(overwritten.len());
        for &(slot, value) in merges[visit.block].iter().filter(|_| visit.starts) {
            overwritten.push((slot, mem::replace(&mut current[slot], Operand::Value(value))));
        }
        if !visit.ends {
            continue;
        }
        function.blocks[visit.block].insts.retain(|inst| match inst.op {
            Op::Load(Operand::Slot(slot), _) if variables[slot].is_promotable => {
                replacements.set(inst.results[0], current[slot]);
                removed += 1;
                false
            }
            Op::Store { address: Operand::Slot(slot), value, .. } if variables[slot].is_promotable => {
                overwritten.push((slot, mem::replace(&mut current[slot], replacements.resolve(value))));
                true
            }
            _ => true,
        });
        pass_arguments(function, visit.block, |target| merges[target].iter().map(|&(slot, _)| current[slot]).collect());
    }
    function.replace_values(&replacements);
    removed
}

/// An edge that is no jump gets a block of its own, which jumps.
fn pass_arguments(function: &mut Function, from: BlockId, arguments: impl Fn(BlockId) -> Vec<Operand>) {
    let mut terminator = mem::replace(&mut function.blocks[from].terminator, Terminator::Unreachable);
    if let Terminator::Jump(target, args) = &mut terminator {
        args.extend(arguments(*target));
    } else {
        let mut edges = rustc_hash::FxHashMap::default();
        terminator.for_each_successor_mut(&mut |target| {
            let args = arguments(*target);
            if !args.is_empty() {
                let empty = Block::new(None, function.blocks[from].terminator_at);
                let edge = Block { terminator: Terminator::Jump(*target, args), ..empty };
                *target = *edges.entry(*target).or_insert_with(|| function.blocks.push(edge));
            }
        });
    }
    function.blocks[from].terminator = terminator;
}

/// Says how many loads that took.
fn define_merges(function: &mut Function, merges: &Merges) -> usize {
    let mut loads = 0;
    for (id, merged) in merges.iter() {
        let block = &mut function.blocks[id];
        if block.catches.is_none() {
            block.params.extend(merged.iter().map(|&(_, value)| value));
            continue;
        }
        let (start, at) = match block.insts.first() {
            Some(first) => (usize::from(first.op == Op::CaughtException), first.at),
            None => (0, block.terminator_at),
        };
        let load =
            |&(slot, value)| Inst { op: Op::Load(Operand::Slot(slot), Access::ANY), results: [value][..].into(), at };
        block.insts.splice(start..start, merged.iter().map(load));
        loads += merged.len();
    }
    loads
}
