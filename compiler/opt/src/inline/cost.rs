//! Estimates how much code a function is, in roughly machine instructions: as a whole, and at one call.

use cilc_ir::{
    BlockHeat, BlockId, Call, Conversion, Function, Heat, NULL_PAGE_SIZE, Op, Operand, Predicate, SecondaryMap,
    Terminator, ValueId, fold,
};

use super::{Body, Snapshot};
use crate::classes::classes_of;
use crate::facts::Facts;

/// Only a callee within this multiple of the limit is examined with the arguments of a call.
const MAX_SHRINKAGE: u32 = 8;
/// What it is worth that an indirect call becomes direct.
const DEVIRTUALIZATION_BONUS: u32 = 20;
/// The same for a call of a delegate, which is mostly the body of a loop and small enough to inline.
const KNOWN_DELEGATE_BONUS: u32 = 60;
/// What it is worth that an argument's allocation may go.
const ALLOCATION_BONUS: u32 = 20;

/// What the caller knows of a value.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Knowledge {
    #[default]
    Nothing,
    Constant(Operand),
    /// An address in the caller's frame, whose loads and stores may become values.
    Variable,
    /// The same for an object that the caller has just made.
    NewObject,
    /// A reference whose class is proven.
    Class,
    /// A field of an object that is data of the program, or what that holds. It is code only if the object is a delegate.
    PartOfData,
}

impl Knowledge {
    pub fn of(argument: Operand, snapshot: &Snapshot, facts: &Facts) -> Knowledge {
        let Snapshot { function, sources, .. } = snapshot;
        let has_one_class = || {
            classes_of(argument, function, sources, facts, |operand| operand)
                .is_some_and(|set| set.is_proof && set.classes.len() == 1)
        };
        match (argument, sources.address(argument).root) {
            (Operand::Const(..) | Operand::Symbol(_), _) => Knowledge::Constant(argument),
            (_, Operand::Slot(_)) => Knowledge::Variable,
            (_, root) if sources.is_allocation(root) => Knowledge::NewObject,
            _ if function.type_of(argument) == cilc_ir::Ty::Ptr && has_one_class() => Knowledge::Class,
            _ => Knowledge::Nothing,
        }
    }

    fn is_local(self) -> bool {
        matches!(self, Knowledge::Variable | Knowledge::NewObject)
    }
}

pub fn size_of_function(function: &Function, blocks: &BlockHeat) -> u32 {
    let of_block = |&id: &BlockId| {
        let block = &function.blocks[id];
        let insts: u32 = block.insts.iter().map(|inst| size_of_op(function, &inst.op)).sum();
        weigh(insts + size_of_terminator(&block.terminator), blocks.heat[id])
    };
    blocks.order.iter().map(of_block).sum()
}

/// Code that leads to a throw takes room, but none in the caches.
fn weigh(size: u32, heat: Heat) -> u32 {
    if heat == Heat::Exceptional { size / 2 } else { size }
}

pub fn size_of_call(call: &Call) -> u32 {
    5 + call.args.len() as u32
}

fn size_of_op(function: &Function, op: &Op) -> u32 {
    match op {
        Op::Load(Operand::Slot(slot), _) | Op::Store { address: Operand::Slot(slot), .. } => {
            u32::from(function.slots[*slot].scalar.is_none())
        }
        Op::Offset { .. } | Op::Assume(_) | Op::CaughtException => 0,
        Op::Convert(Conversion::Truncate | Conversion::ZeroExtend | Conversion::Reinterpret, _) => 0,
        Op::Dispatch { .. } => 2,
        Op::Store { access, .. } if access.reference => 3,
        Op::Copy { .. } | Op::Fill { .. } | Op::EnsureInitialized { .. } => 3,
        Op::IsInstance { .. } => 5,
        Op::NewObject { .. } | Op::NewArray { .. } => 8,
        Op::Call(call) => size_of_call(call),
        _ => 1,
    }
}

fn size_of_terminator(terminator: &Terminator) -> u32 {
    match terminator {
        Terminator::Jump(..) | Terminator::Return(_) | Terminator::Unreachable => 0,
        Terminator::Branch { .. } | Terminator::Resume(_) => 1,
        Terminator::Switch { targets, .. } => 3 + targets.len() as u32 / 2,
        Terminator::TailCall(call) => size_of_call(call),
    }
}

/// The size of a callee once the arguments of a call have been folded into it, less what that gains the caller.
pub fn cost_at_call(body: &Body, arguments: impl FnOnce() -> Vec<Knowledge>, limit: u32) -> u32 {
    let arguments = if body.size <= MAX_SHRINKAGE * limit { arguments() } else { Vec::new() };
    if arguments.iter().all(|&argument| argument == Knowledge::Nothing) {
        return body.size;
    }
    let function = &body.function;
    let bonus = if arguments.contains(&Knowledge::NewObject) { ALLOCATION_BONUS } else { 0 };
    let mut estimate = Estimate { function, values: SecondaryMap::new(), bonus };
    function.values.keys().zip(arguments).for_each(|(param, argument)| estimate.values[param] = argument);
    let (mut is_live, mut size) = (SecondaryMap::<BlockId, bool>::new(), 0);
    is_live[Function::ENTRY] = true;
    // The blocks are in reverse postorder, so each comes after all that can make it live.
    for (id, block) in function.blocks.iter() {
        if !is_live[id] {
            continue;
        }
        let insts: u32 = block.insts.iter().map(|inst| estimate.size_of(&inst.op, inst.results.first().copied())).sum();
        let decided = match block.terminator {
            Terminator::Branch { condition, if_true, if_false, .. } => {
                estimate.number(condition).map(|truth| if truth != 0 { if_true } else { if_false })
            }
            Terminator::Switch { index, ref targets, default, .. } => {
                estimate.number(index).map(|index| targets.get(index as usize).copied().unwrap_or(default))
            }
            _ => None,
        };
        size += weigh(insts + decided.map_or(size_of_terminator(&block.terminator), |_| 0), body.heat[id]);
        let is_taken = |&next: &BlockId| decided.is_none_or(|only| next == only || Some(next) == block.unwind);
        block.successors().filter(is_taken).for_each(|next| is_live[next] = true);
    }
    // However much is gained, a callee of twice the limit is too large.
    size.saturating_sub(estimate.bonus.min(limit))
}

struct Estimate<'a> {
    function: &'a Function,
    values: SecondaryMap<ValueId, Knowledge>,
    bonus: u32,
}

impl Estimate<'_> {
    fn of(&self, operand: Operand) -> Knowledge {
        match operand {
            Operand::Value(value) => self.values[value],
            Operand::Slot(_) => Knowledge::Nothing,
            constant => Knowledge::Constant(constant),
        }
    }

    fn operand(&self, operand: Operand) -> Operand {
        if let Knowledge::Constant(constant) = self.of(operand) { constant } else { operand }
    }

    fn number(&self, operand: Operand) -> Option<u64> {
        self.operand(operand).as_unsigned()
    }

    fn size_of(&mut self, op: &Op, result: Option<ValueId>) -> u32 {
        let Some(known) = self.fold(op, result) else { return size_of_op(self.function, op) };
        result.inspect(|&result| self.values[result] = known);
        0
    }

    /// What is known of the result, if the operation would go.
    fn fold(&mut self, op: &Op, result: Option<ValueId>) -> Option<Knowledge> {
        let constant = match *op {
            Op::Binary(op, a, b) => fold::binary(op, self.operand(a), self.operand(b)),
            Op::Unary(op, a) => fold::unary(op, self.operand(a)),
            Op::Convert(conversion, a) => fold::convert(conversion, self.operand(a), self.function.values[result?]),
            Op::Compare(predicate, a, Operand::Const(_, 0 | NULL_PAGE_SIZE)) if self.of(a).is_local() => {
                Some(Operand::bool(!matches!(predicate, Predicate::Eq | Predicate::LtUn)))
            }
            Op::Compare(predicate, a, b) => {
                fold::compare(predicate, self.operand(a), self.operand(b)).map(Operand::bool)
            }
            Op::Check { fails, .. } => return (self.number(fails)? == 0).then_some(Knowledge::Nothing),
            Op::Offset { base, .. } if self.operand(base).as_symbol().is_some() => return Some(Knowledge::PartOfData),
            Op::Load(address, _) if self.of(address) == Knowledge::PartOfData => {
                self.values[result?] = Knowledge::PartOfData;
                None
            }
            Op::Call(ref call) if self.of(call.callee) == Knowledge::PartOfData => {
                self.bonus += KNOWN_DELEGATE_BONUS;
                None
            }
            Op::Offset { base, index, .. } => {
                return self.number(index).and(Some(self.of(base)).filter(|base| base.is_local()));
            }
            Op::Load(address, _) | Op::Store { address, .. } => {
                return self.of(address).is_local().then_some(Knowledge::Nothing);
            }
            Op::Dispatch { object, .. } | Op::IsInstance { object, .. }
                if !matches!(self.of(object), Knowledge::Nothing | Knowledge::PartOfData) =>
            {
                self.bonus += DEVIRTUALIZATION_BONUS;
                return Some(Knowledge::Nothing);
            }
            _ => None,
        };
        constant.filter(|constant| constant.as_value().is_none()).map(Knowledge::Constant)
    }
}
