//! Runs one function: its values, its slots and its control flow.

use std::collections::HashMap;

use cilc_ir::{
    AtomicOp, BinaryOp, BlockId, Call, Conversion, EntityRef, Function, Inst, Op, Operand, Predicate, SlotId,
    Terminator, Ty, ValueId,
};
use smallvec::SmallVec;

use crate::vectors::{Lanes, Typed};
use crate::{Fault, Machine, Word, Words, addresses, numbers, vectors};

type WordOf<M> = Word<<M as Machine>::Base>;
type Result<T, M> = std::result::Result<T, <M as Machine>::Error>;

/// Calls go through [`Machine::call`], on the native stack; tail calls do too.
pub fn run<M: Machine>(machine: &mut M, function: &Function, args: &[WordOf<M>]) -> Result<Words<M::Base>, M> {
    let (values, slots) = (vec![Word::ZERO; function.values.len()], vec![None; function.slots.len()]);
    let mut frame = Frame { machine, function, values, vectors: HashMap::new(), slots };
    frame.define(function.values.keys().take(function.signature.params.len()), args)?;
    let mut current = Function::ENTRY;
    loop {
        let block = &function.blocks[current];
        frame.machine.spend(block.insts.len() + 1)?;
        block.insts.iter().try_for_each(|inst| frame.execute(inst))?;
        current = match &block.terminator {
            Terminator::Return(results) => return frame.operands(results),
            Terminator::TailCall(call) => return frame.call(call),
            other => frame.successor(other)?,
        };
    }
}

struct Frame<'f, M: Machine> {
    machine: &'f mut M,
    function: &'f Function,
    values: Vec<WordOf<M>>,
    vectors: HashMap<ValueId, Lanes>,
    /// The value of a scalar slot, or the address of any other. `None` until it is first used.
    slots: Vec<Option<WordOf<M>>>,
}

impl<M: Machine> Frame<'_, M> {
    fn successor(&mut self, terminator: &Terminator) -> Result<BlockId, M> {
        Ok(match *terminator {
            Terminator::Jump(target, ref args) if args.is_empty() => target,
            Terminator::Branch { condition, if_true, .. } if self.number(condition)? != 0 => if_true,
            Terminator::Branch { if_false, .. } => if_false,
            Terminator::Switch { index, ref targets, default, .. } => {
                targets.get(self.number(index)? as usize).copied().unwrap_or(default)
            }
            _ => return Err(Fault::Undefined.into()),
        })
    }

    fn execute(&mut self, inst: &Inst) -> Result<(), M> {
        let results = match (&inst.op, &inst.results[..]) {
            (Op::Call(call), _) => self.call(call)?,
            _ if self.involves_vectors(inst) => self.on_vectors(inst)?,
            (&Op::Overflowing(op, a, b), _) => {
                let (result, overflowed) =
                    numbers::overflowing(op, self.type_of(a)?, self.number(a)?, self.number(b)?)?;
                [result, overflowed.into()].into_iter().map(Word::number).collect()
            }
            (op, &[result]) => {
                self.values[result.index()] = self.compute(op, self.type_of(Operand::Value(result))?)?;
                return Ok(());
            }
            (op, _) => return self.perform(op),
        };
        self.define(inst.results.iter().copied(), &results)
    }

    fn define(&mut self, values: impl Iterator<Item = ValueId>, mut words: &[WordOf<M>]) -> Result<(), M> {
        for value in values {
            let ty = self.function.values[value];
            let own = words.split_off(..ty.lane_count() as usize).ok_or(Fault::Undefined)?;
            if ty.is_vector() {
                self.vectors.insert(value, own.iter().map(|word| Ok(word.as_number()?)).collect::<Result<_, M>>()?);
            } else {
                self.values[value.index()] = own[0];
            }
        }
        if words.is_empty() { Ok(()) } else { Err(Fault::Undefined.into()) }
    }

    fn involves_vectors(&self, inst: &Inst) -> bool {
        let mut found = matches!(inst.op, Op::Machine(..));
        inst.op.for_each_operand(&mut |&operand| found |= self.function.type_of(operand).is_vector());
        found || inst.results.iter().any(|&result| self.function.values[result].is_vector())
    }

    fn on_vectors(&mut self, inst: &Inst) -> Result<Words<M::Base>, M> {
        let result = inst.results.first().map(|&result| self.function.values[result]);
        match (&inst.op, result) {
            (&Op::Load(address, _), Some(ty)) => {
                let (start, size) = (self.operand(address)?, ty.lane().size());
                (0..ty.lane_count()).map(|lane| self.machine.load(start.offset((lane * size).into()), size)).collect()
            }
            (&Op::Store { address, value, .. }, None) => {
                let (start, Typed { ty, lanes }) = (self.operand(address)?, self.typed(value)?);
                let size = ty.lane().size();
                for (lane, bits) in (0..).zip(lanes) {
                    self.machine.store(start.offset(lane * u64::from(size)), size, Word::number(bits))?;
                }
                Ok(Words::new())
            }
            (op, Some(ty)) => {
                let mut args = Vec::new();
                op.for_each_operand(&mut |&operand| args.push(self.typed(operand)));
                let args = args.into_iter().collect::<Result<Vec<_>, M>>()?;
                Ok(vectors::compute(op, ty, &args)?.into_iter().map(Word::number).collect())
            }
            _ => Err(Fault::Unsupported.into()),
        }
    }

    fn typed(&mut self, operand: Operand) -> Result<Typed, M> {
        let ty = self.function.type_of(operand);
        let lanes = match operand {
            Operand::Value(value) if ty.is_vector() => self.vectors.get(&value).ok_or(Fault::Undefined)?.clone(),
            _ => Lanes::from_elem(self.number(operand)?, ty.lane_count() as usize),
        };
        Ok(Typed { ty, lanes })
    }

    /// An operation with one result, of type `ty`.
    fn compute(&mut self, op: &Op, ty: Ty) -> Result<WordOf<M>, M> {
        Ok(match *op {
            Op::Binary(op, a, b) => {
                let (a, b) = (self.operand(a)?, self.operand(b)?);
                self.binary(op, ty, a, b)?
            }
            Op::Unary(op, a) => Word::number(numbers::unary(op, ty, self.number(a)?)?),
            Op::Compare(predicate, a, b) => {
                Word::number(compare(predicate, self.type_of(a)?, self.operand(a)?, self.operand(b)?)?.into())
            }
            Op::Convert(Conversion::Reinterpret, a) if !ty.is_float() => self.operand(a)?,
            Op::Convert(conversion, a) => {
                Word::number(numbers::convert(conversion, self.type_of(a)?, ty, self.number(a)?)?)
            }
            Op::Select { condition, if_true, .. } if self.number(condition)? != 0 => self.operand(if_true)?,
            Op::Select { if_false, .. } => self.operand(if_false)?,
            Op::Builtin(builtin, ref args) => {
                let args = args.iter().map(|&arg| self.number(arg)).collect::<Result<SmallVec<[u64; 3]>, M>>()?;
                Word::number(numbers::builtin(builtin, ty, &args)?)
            }
            Op::Offset { base, index, scale, .. } => {
                let (base, index) = (self.operand(base)?, self.operand(index)?);
                let distance =
                    if scale == 1 { index } else { Word::number(index.as_number()?.wrapping_mul(scale.into())) };
                self.binary(BinaryOp::Add, Ty::I64, base, distance)?
            }
            Op::Load(address, _) => self.load(address, ty)?,
            Op::Atomic { op, address, value } => self.update(op, address, value)?,
            Op::CompareExchange { address, expected, value } => {
                let (old, new) = (self.load(address, ty)?, self.operand(value)?);
                if compare(Predicate::Eq, ty, old, self.operand(expected)?)? {
                    self.store(address, ty, new)?;
                }
                old
            }
            _ => self.ask_machine(op)?,
        })
    }

    fn ask_machine(&mut self, op: &Op) -> Result<WordOf<M>, M> {
        match *op {
            Op::StackAlloc(size) => self.number(size).and_then(|size| self.machine.reserve(size)),
            Op::NewObject { method_table, size } => {
                self.operand(method_table).and_then(|table| self.machine.allocate(table, size.into(), None))
            }
            Op::NewArray { method_table, length, element_size, header_size } => {
                let (table, length) = (self.operand(method_table)?, self.number(length)?);
                let size = u64::from(header_size) + length * u64::from(element_size);
                self.machine.allocate(table, size, Some(length as u32))
            }
            Op::Dispatch { object, selector, .. } => {
                self.operand(object).and_then(|object| self.machine.dispatch(object, selector))
            }
            Op::IsInstance { object, tested, .. } => {
                let object = self.operand(object)?;
                Ok(if self.machine.is_instance(object, tested)? { object } else { Word::ZERO })
            }
            _ => Err(Fault::Unsupported.into()),
        }
    }

    /// An operation with no result.
    fn perform(&mut self, op: &Op) -> Result<(), M> {
        match *op {
            Op::Store { address, value, .. } => {
                let word = self.operand(value)?;
                self.store(address, self.type_of(value)?, word)
            }
            Op::Copy { size, .. } | Op::Fill { size, .. } if self.number(size)? == 0 => Ok(()),
            Op::Copy { to, from, size, .. } => {
                let (to, from, size) = (self.operand(to)?, self.operand(from)?, self.number(size)?);
                self.machine.copy(to, from, size)
            }
            Op::Fill { to, byte, size } => {
                let (to, byte, size) = (self.operand(to)?, self.number(byte)?, self.number(size)?);
                self.machine.fill(to, byte as u8, size)
            }
            Op::Check { fails, thrower, .. } if self.number(fails)? != 0 => {
                let thrower = self.machine.symbol(thrower);
                self.machine.call(thrower, &[]).and(Err(Fault::Undefined.into()))
            }
            Op::EnsureInitialized { state, initializer } => self.machine.ensure_initialized(state, initializer),
            Op::Check { .. } | Op::Assume(_) | Op::Fence(_) | Op::KeepAlive(_) => Ok(()),
            _ => Err(Fault::Unsupported.into()),
        }
    }

    fn call(&mut self, call: &Call) -> Result<Words<M::Base>, M> {
        let (code, args) = (self.operand(call.callee)?, self.operands(&call.args)?);
        self.machine.call(code, &args)
    }

    fn binary(&self, op: BinaryOp, ty: Ty, a: WordOf<M>, b: WordOf<M>) -> Result<WordOf<M>, M> {
        Ok(match (a.base, b.base) {
            (None, None) => Word::number(numbers::binary(op, ty, a.bits, b.bits)?),
            _ => addresses::binary(self.machine, op, a, b)?,
        })
    }

    /// Only one thread runs, so an atomic operation is a load and a store.
    fn update(&mut self, op: AtomicOp, address: Operand, value: Operand) -> Result<WordOf<M>, M> {
        let ty = self.type_of(value)?;
        let (old, value) = (self.load(address, ty)?, self.operand(value)?);
        let new = match op {
            AtomicOp::Exchange => value,
            AtomicOp::Add => self.binary(BinaryOp::Add, ty, old, value)?,
            AtomicOp::And => self.binary(BinaryOp::And, ty, old, value)?,
            AtomicOp::Or => self.binary(BinaryOp::Or, ty, old, value)?,
        };
        self.store(address, ty, new).and(Ok(old))
    }

    fn scalar_slot(&self, address: Operand) -> Option<SlotId> {
        let Operand::Slot(slot) = address else { return None };
        self.function.slots[slot].scalar.filter(|ty| !ty.is_vector()).and(Some(slot))
    }

    fn load(&mut self, address: Operand, ty: Ty) -> Result<WordOf<M>, M> {
        match self.scalar_slot(address) {
            Some(slot) => Ok(self.slots[slot.index()].unwrap_or(Word::ZERO)),
            None => self.operand(address).and_then(|address| self.machine.load(address, ty.size())),
        }
    }

    fn store(&mut self, address: Operand, ty: Ty, value: WordOf<M>) -> Result<(), M> {
        let Some(slot) = self.scalar_slot(address) else {
            return self.operand(address).and_then(|address| self.machine.store(address, ty.size(), value));
        };
        self.slots[slot.index()] = Some(value);
        Ok(())
    }

    /// The type of an operand that fits in a [`Word`].
    fn type_of(&self, operand: Operand) -> Result<Ty, M> {
        let ty = self.function.type_of(operand);
        if ty.is_int() || ty.is_float() || ty == Ty::Ptr { Ok(ty) } else { Err(Fault::Unsupported.into()) }
    }

    fn operand(&mut self, operand: Operand) -> Result<WordOf<M>, M> {
        Ok(match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Const(_, bits) => Word::number(bits),
            Operand::Symbol(symbol) => self.machine.symbol(symbol),
            Operand::Slot(_) if self.scalar_slot(operand).is_some() => return Err(Fault::Undefined.into()),
            Operand::Slot(slot) => match self.slots[slot.index()] {
                Some(address) => address,
                None => *self.slots[slot.index()].insert(self.machine.reserve(self.function.slots[slot].size.into())?),
            },
        })
    }

    fn operands(&mut self, operands: &[Operand]) -> Result<Words<M::Base>, M> {
        let mut words = Words::new();
        for &operand in operands {
            match self.function.type_of(operand).is_vector() {
                true => words.extend(self.typed(operand)?.lanes.into_iter().map(Word::number)),
                false => words.push(self.operand(operand)?),
            }
        }
        Ok(words)
    }

    fn number(&mut self, operand: Operand) -> Result<u64, M> {
        Ok(self.operand(operand)?.as_number()?)
    }
}

fn compare<B: Eq>(predicate: Predicate, ty: Ty, a: Word<B>, b: Word<B>) -> std::result::Result<bool, Fault> {
    match (&a.base, &b.base) {
        (None, None) => numbers::compare(predicate, ty, a.bits, b.bits),
        _ => addresses::compare(predicate, a, b),
    }
}
