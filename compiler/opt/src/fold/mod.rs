//! Constant propagation and value numbering, in one walk down the dominator tree.
//!
//! Each instruction first gets its operands replaced. Then `rules` tries to find its result, `memory` looks for an
//! earlier access to the same place, and `scope` for an equal instruction that dominates it. A branch or a check adds
//! its condition to the scope. A block is skipped if no edge to it can be taken.

mod memory;
mod rules;
mod scope;

use std::mem;

use cilc_ir::{BlockId, ControlFlow, Function, Inst, Op, Operand, Predicate, SecondaryMap, Terminator, Ty, ValueId};
use smallvec::SmallVec;

use self::memory::Memory;
use self::scope::Scope;
use crate::facts::Facts;
use crate::scalars;
use crate::sources::{Source, Sources};

/// Each round can take apart one more level of objects, such as an enumerator, its delegate and that one's closure.
const MAX_ROUNDS: usize = 6;

/// Folds and replaces memory by scalars in turn, since each gives the other more to do.
pub fn to_fixpoint(function: &mut Function, facts: &Facts) {
    for round in 1.. {
        let has_lost_edges = Folder::new(function, facts).run();
        function.simplify();
        if round == MAX_ROUNDS || !(scalars::replace(function) || has_lost_edges) {
            break;
        }
    }
    function.simplify_again();
}

/// Leaves memory as it is.
pub fn once(function: &mut Function, facts: &Facts) {
    Folder::new(function, facts).run();
    function.simplify();
}

struct Folder<'a> {
    function: &'a mut Function,
    facts: &'a Facts<'a>,
    flow: ControlFlow,
    sources: Sources,
    scope: Scope,
    states: SecondaryMap<BlockId, State>,
    /// A block may now have fewer predecessors than the walk took it to have.
    has_lost_edges: bool,
}

#[derive(Clone, Default)]
enum State {
    #[default]
    Pending,
    Dead,
    /// With what is known of memory at its start.
    Started(Memory),
    /// With what is known of memory at its end.
    Done(Memory),
}

impl<'a> Folder<'a> {
    fn new(function: &'a mut Function, facts: &'a Facts<'a>) -> Folder<'a> {
        let (flow, sources) = (ControlFlow::of(function), Sources::of(function));
        Folder {
            function,
            facts,
            flow,
            sources,
            scope: Scope::default(),
            states: SecondaryMap::new(),
            has_lost_edges: false,
        }
    }

    /// Says whether another walk could find more.
    fn run(mut self) -> bool {
        for visit in self.flow.walk() {
            self.scope.enter(visit.depth);
            if visit.starts {
                self.states[visit.block] = self.start(visit.block);
            }
            if let (true, State::Started(memory)) = (visit.ends, &mut self.states[visit.block]) {
                let memory = mem::take(memory);
                self.states[visit.block] = State::Done(self.fold_block(visit.block, memory));
            }
        }
        self.has_lost_edges && self.function.blocks.values().any(|block| !block.params.is_empty())
    }

    /// Whether an edge can still be taken. One from a block that the walk has yet to finish can.
    fn is_live(&self, from: BlockId, to: BlockId) -> bool {
        match self.states[from] {
            State::Dead => false,
            State::Done(_) => self.function.blocks[from].successors().any(|next| next == to),
            State::Pending | State::Started(_) => true,
        }
    }

    fn start(&mut self, block: BlockId) -> State {
        let mut live: SmallVec<[BlockId; 4]> = self.flow.predecessors[block].iter().copied().collect();
        live.dedup();
        live.retain(|from| self.is_live(*from, block));
        let entries: SmallVec<[BlockId; 4]> =
            live.iter().copied().filter(|&from| !self.flow.dominates(block, from)).collect();
        if entries.is_empty() && block != Function::ENTRY {
            return State::Dead;
        }
        self.replace_trivial_params(block, &live);
        let (&[from], None) = (&entries[..], &self.function.blocks[block].catches) else {
            return State::Started(Memory::default());
        };
        let State::Done(memory) = &self.states[from] else { return State::Started(Memory::default()) };
        // A loop may change memory, but not a value from before it.
        let memory = if live.len() == 1 { memory.clone() } else { Memory::default() };
        if let Terminator::Branch { condition, if_true, .. } = self.function.blocks[from].terminator {
            self.assume(condition, if_true == block);
        }
        State::Started(memory)
    }

    /// A parameter that gets one value, or itself, is that value.
    fn replace_trivial_params(&mut self, block: BlockId, live: &[BlockId]) {
        let blocks = &self.function.blocks;
        let Some(&done) = live.iter().find(|&&from| matches!(self.states[from], State::Done(_))) else { return };
        for (index, &param) in blocks[block].params.iter().enumerate() {
            let argument = |from: BlockId| match &blocks[from].terminator {
                Terminator::Jump(_, args) => args[index],
                _ => unreachable!("only jumps lead to parameters"),
            };
            let only = argument(done);
            if live.iter().all(|&from| [only, Operand::Value(param)].contains(&argument(from))) {
                self.scope.replace(param, only);
            }
        }
    }

    fn fold_block(&mut self, id: BlockId, mut memory: Memory) -> Memory {
        let mut insts = mem::take(&mut self.function.blocks[id].insts);
        let mut always_throws = false;
        insts.retain_mut(|inst| {
            let is_kept = !always_throws && self.fold_inst(inst, &mut memory);
            always_throws |= is_kept && matches!(inst.op, Op::Check { fails: Operand::Const(..), .. });
            is_kept
        });
        let block = &mut self.function.blocks[id];
        block.insts = insts;
        block.terminator.for_each_operand_mut(&mut |operand| *operand = self.scope.resolve(*operand));
        let decided = if always_throws { Some(Terminator::Unreachable) } else { rules::only_way(&block.terminator) };
        if let Some(terminator) = decided {
            block.terminator = terminator;
            self.has_lost_edges = true;
        }
        memory
    }

    /// Says whether the instruction stays.
    fn fold_inst(&mut self, inst: &mut Inst, memory: &mut Memory) -> bool {
        inst.op.for_each_operand_mut(&mut |operand| *operand = self.scope.resolve(*operand));
        match (&inst.op, &inst.results[..]) {
            (&Op::Check { fails: Operand::Const(_, 0), .. } | &Op::Assume(Operand::Const(_, 1)), _) => return false,
            (&Op::Check { fails, .. }, _) => self.assume(fails, false),
            (&Op::Overflowing(op, a, b), &[result, overflowed])
                if let Some((value, has_overflowed)) = cilc_ir::fold::overflowing(op, a, b) =>
            {
                self.scope.replace(result, value);
                self.scope.replace(overflowed, Operand::bool(has_overflowed));
                return false;
            }
            (_, &[result]) => {
                if let Some(known) = self.known_result(&mut inst.op, result, memory) {
                    self.scope.replace(result, known);
                    return false;
                }
            }
            _ => {}
        }
        self.sources.record(inst);
        memory.update(inst, self.function, &self.sources);
        true
    }

    /// May also change the operation into a simpler one with the same result.
    fn known_result(&mut self, op: &mut Op, result: ValueId, memory: &Memory) -> Option<Operand> {
        let ty = self.function.values[result];
        if let Some(known) = self.simplify(op, ty) {
            return Some(known);
        }
        match *op {
            Op::Load(address, access) if !access.region.is_fixed() => {
                memory.value_at(address, ty, &self.sources).filter(|_| !access.volatile)
            }
            // Each of these has an annotation of its own, from a profile.
            Op::Dispatch { .. } => None,
            Op::Binary(..) | Op::Unary(..) | Op::Compare(..) | Op::Convert(..) | Op::Select { .. } => {
                self.scope.number(op, ty, result)
            }
            Op::Offset { .. } | Op::Load(..) | Op::IsInstance { search: cilc_ir::TypeSearch::Parents, .. } => {
                self.scope.number(op, ty, result)
            }
            _ => None,
        }
    }

    /// Notes what follows, from here down the dominator tree, from the value of a `Bool`.
    fn assume(&mut self, condition: Operand, holds: bool) {
        let Operand::Value(value) = self.scope.resolve(condition) else { return };
        self.scope.assume_value(value, Operand::bool(holds));
        match self.sources.get(Operand::Value(value)) {
            Source::Not(inner) => self.assume(inner, !holds),
            Source::Compare(predicate, a, b) if !self.function.type_of(a).is_float() => {
                let truth = if holds { predicate } else { predicate.negated() };
                self.scope.assume_result(Op::Compare(truth, a, b), Ty::Bool, Operand::bool(true));
                self.scope.assume_result(Op::Compare(truth.negated(), a, b), Ty::Bool, Operand::bool(false));
                if let (Predicate::Eq, Operand::Value(a), Operand::Symbol(_)) = (truth, self.scope.resolve(a), b) {
                    self.scope.assume_value(a, b);
                }
            }
            _ => {}
        }
    }
}
