//! Where each value is live, and what keeping it in the frame would cost.
//!
//! The start of a block, each instruction and each terminator take three points: at the first it reads, at the second a
//! call that it makes destroys registers, and at the third it writes.

use std::ops::Range;

use cilc_ir::{BlockId, EntityRef, Function, Op, Operand, SecondaryMap, Terminator, ValueId};
use smallvec::SmallVec;

use crate::assembler::Gpr;
use crate::convention::ARGUMENT_REGISTERS;
use crate::layout::{Layout, ONCE};
use crate::selection::Selection;

pub const POINTS: u32 = 3;
pub const DURING: u32 = 1;
const AFTER: u32 = 2;

#[derive(Clone, Default)]
pub struct Life {
    /// Empty if nothing reads it. They do not overlap.
    pub ranges: SmallVec<[Range<u32>; 2]>,
    /// The frequencies of its definition and its uses.
    pub weight: u64,
    /// Having the register of one of these saves a move.
    pub relatives: SmallVec<[ValueId; 2]>,
    /// The same for this register.
    pub passed_in: Option<Gpr>,
}

pub struct Ranges {
    pub lives: SecondaryMap<ValueId, Life>,
    /// For each step, the frequencies of all the calls before it.
    calls_before: Vec<u64>,
}

#[derive(Default)]
struct Walk {
    lives: SecondaryMap<ValueId, Life>,
    /// The block and the point.
    definitions: SecondaryMap<ValueId, Option<(BlockId, u32)>>,
    uses: Vec<(ValueId, BlockId, u32)>,
    extents: SecondaryMap<BlockId, (u32, u32)>,
    predecessors: SecondaryMap<BlockId, SmallVec<[BlockId; 2]>>,
    calls_before: Vec<u64>,
}

impl Ranges {
    pub fn of(function: &Function, layout: &Layout, selection: &Selection) -> Ranges {
        let mut walk = Walk { calls_before: vec![0], ..Walk::default() };
        walk.lives.resize(function.values.len());
        let params = || function.values.keys().take(function.signature.params.len());
        params().for_each(|param| walk.define(param, Function::ENTRY, ONCE));
        walk.prefer_argument_registers(function, params().map(Operand::Value));
        layout.order.iter().for_each(|&id| walk.read_block(function, selection, id, layout.frequency[id]));
        walk.extend_to_definitions();
        Ranges { lives: walk.lives, calls_before: walk.calls_before }
    }

    pub fn point_count(&self) -> u32 {
        self.calls_before.len() as u32 * POINTS
    }

    /// The frequencies of the calls that a value has to survive.
    pub fn calls_within(&self, life: &Life) -> u64 {
        let before = |point: u32| self.calls_before[((point + DURING) / POINTS) as usize];
        life.ranges.iter().map(|range| before(range.end) - before(range.start)).sum()
    }
}

impl Walk {
    fn point(&self) -> u32 {
        (self.calls_before.len() as u32 - 1) * POINTS
    }

    fn end_step(&mut self, calls: u64) {
        self.calls_before.push(self.calls_before[self.calls_before.len() - 1] + calls);
    }

    fn define(&mut self, value: ValueId, block: BlockId, frequency: u64) {
        self.definitions[value] = Some((block, self.point() + AFTER));
        self.lives[value].weight += frequency;
    }

    fn read(&mut self, selection: &Selection, operand: Operand, block: BlockId, frequency: u64) {
        let point = self.point();
        selection.for_each_input(operand, &mut |value| {
            self.uses.push((value, block, point));
            self.lives[value].weight += frequency;
        });
    }

    fn relate(&mut self, value: ValueId, other: Operand) {
        if let Operand::Value(other) = other {
            self.lives[value].relatives.push(other);
            self.lives[other].relatives.push(value);
        }
    }

    fn prefer_argument_registers(&mut self, function: &Function, args: impl Iterator<Item = Operand>) {
        let integers = args.filter(|&arg| !function.type_of(arg).uses_vector_register());
        for (arg, register) in integers.zip(ARGUMENT_REGISTERS) {
            arg.as_value().inspect(|&value| _ = self.lives[value].passed_in.get_or_insert(register));
        }
    }

    fn read_block(&mut self, function: &Function, selection: &Selection, id: BlockId, frequency: u64) {
        let (block, start) = (&function.blocks[id], self.point());
        block.params.iter().for_each(|&param| self.define(param, id, frequency));
        self.end_step(0);
        for inst in block.insts.iter().filter(|inst| selection.is_emitted(inst)) {
            inst.op.for_each_operand(&mut |&operand| self.read(selection, operand, id, frequency));
            inst.results.iter().for_each(|&result| self.define(result, id, frequency));
            match inst.op {
                Op::Binary(_, first, _)
                | Op::Unary(_, first)
                | Op::Convert(_, first)
                | Op::Select { if_false: first, .. } => self.relate(inst.results[0], selection.resolve(first)),
                Op::Call(ref call) => {
                    self.prefer_argument_registers(function, call.args.iter().map(|&arg| selection.resolve(arg)))
                }
                _ => {}
            }
            self.end_step(if matches!(inst.op, Op::Call(_)) { frequency } else { 0 });
        }
        block.terminator.for_each_operand(&mut |&operand| self.read(selection, operand, id, frequency));
        if let Terminator::Jump(target, args) = &block.terminator {
            let passed = function.blocks[*target].params.iter().zip(args);
            passed.for_each(|(&param, &arg)| self.relate(param, selection.resolve(arg)));
        }
        self.end_step(0);
        self.extents[id] = (start, self.point());
        block.successors().for_each(|next| self.predecessors[next].push(id));
    }

    /// Walks back from the uses of each value to its definition. What a landing block reads is thus live throughout the
    /// blocks that unwind to it.
    fn extend_to_definitions(&mut self) {
        self.uses.sort_unstable_by_key(|&(value, ..)| value.index());
        // The last value that was found live in each block, and which of its ranges is there.
        let mut latest = SecondaryMap::<BlockId, Option<(ValueId, usize)>>::new();
        let mut pending = Vec::new();
        for &(value, block, point) in &self.uses {
            let (home, defined_at) = self.definitions[value].expect("a value that is used is defined");
            let ranges = &mut self.lives[value].ranges;
            pending.push((block, point + DURING));
            while let Some((block, end)) = pending.pop() {
                if let Some((_, index)) = latest[block].filter(|&(owner, _)| owner == value) {
                    ranges[index].end = ranges[index].end.max(end);
                    continue;
                }
                latest[block] = Some((value, ranges.len()));
                ranges.push(if block == home { defined_at } else { self.extents[block].0 }..end);
                if block != home {
                    pending.extend(self.predecessors[block].iter().map(|&from| (from, self.extents[from].1)));
                }
            }
        }
    }
}
