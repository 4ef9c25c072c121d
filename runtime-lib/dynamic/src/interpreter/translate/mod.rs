//! Turns a function's IR into a [`Routine`], in one pass after counting the uses of its values.
//!
//! An instruction whose one use comes right after it may be taken back and made part of that use: a comparison joins
//! its branch, and a constant offset joins its load or store.

mod arithmetic;
mod calls;
mod cells;
mod control;
mod memory;

use cilc_ir::{BlockId, EntityRef, Function, IlOffset, Inst, Op, Operand, SymbolId, ValueId};

use self::calls::Landing;
use self::cells::{Cells, Location};
use super::activation::FRAME_ALIGNMENT;
use super::routine::{Cell, Instruction, Routine, Target};
use super::{Runtime, trace};
use crate::vm::Resolved;

pub fn translate(function: &Function, runtime: &'static Runtime, resolve: &dyn Fn(SymbolId) -> Resolved) -> Routine {
    let (order, signature) = (function.reverse_postorder(), &function.signature);
    let mut cells = Cells::new(function, &order);
    let homes = signature.params.iter().enumerate().map(|(index, &param)| (param, cells.define(ValueId::new(index))));
    let parameters = runtime.abi.assign(homes);
    let incoming_size = runtime.abi.stack_size(signature.convention, &parameters);
    let routine = Routine {
        code: Vec::with_capacity(function.inst_count()),
        image: Vec::new(),
        outgoing_size: 0,
        stack_size: 0,
        parameter_width: parameters.width,
        parameters,
        incoming_size,
        popped: if runtime.abi.pops(signature.convention) { incoming_size } else { 0 },
        calls: Vec::new(),
        returns: Vec::new(),
        dispatches: Vec::new(),
        computations: Vec::new(),
        runtime,
    };
    let mut translator = Translator {
        function,
        resolve,
        routine,
        cells,
        labels: vec![Target(0); function.blocks.len()],
        last_result: None,
        unwind: None,
        landings: Vec::new(),
        throws: Vec::new(),
        trace_address: trace::pseudo_address(function.trace_name.as_deref(), &function.trace_origin),
        statement: None,
    };
    for (position, &block) in order.iter().enumerate() {
        translator.block(block, order.get(position + 1).copied());
    }
    translator.finish()
}

struct Translator<'a> {
    function: &'a Function,
    resolve: &'a dyn Fn(SymbolId) -> Resolved,
    routine: Routine,
    cells: Cells,
    /// The position of each label. The first are the blocks.
    labels: Vec<Target>,
    /// The value that the last instruction computes, if that can be taken back.
    last_result: Option<ValueId>,
    /// The current block's landing block.
    unwind: Option<BlockId>,
    landings: Vec<Landing>,
    /// Where failed checks go, for each thrower, landing block and statement.
    throws: Vec<(Throw, Target)>,
    trace_address: usize,
    /// The start of the statement being translated.
    statement: Option<IlOffset>,
}

type Throw = (SymbolId, Option<BlockId>, Option<IlOffset>);

impl Translator<'_> {
    fn block(&mut self, id: BlockId, following: Option<BlockId>) {
        let block = &self.function.blocks[id];
        self.place(label_of(id));
        self.unwind = block.unwind;
        for inst in &block.insts {
            self.cells.finish_instruction();
            self.statement = self.function.trace_origin.statement_at(inst.at.offset);
            self.instruction(id, inst);
        }
        self.statement = self.function.trace_origin.statement_at(block.terminator_at.offset);
        self.cells.finish_instruction();
        self.terminator(&block.terminator, following);
    }

    fn instruction(&mut self, block: BlockId, inst: &Inst) {
        let result = || inst.results[0];
        match inst.op {
            Op::Convert(..) if self.cells.is_alias(result()) => {}
            Op::Binary(..) | Op::Unary(..) | Op::Compare(..) | Op::Convert(..) | Op::Select { .. } => {
                self.arithmetic(&inst.op, result())
            }
            Op::Overflowing(op, a, b) => self.overflowing(op, a, b, result(), inst.results[1]),
            Op::Builtin(..) | Op::Vector(..) => self.computation(&inst.op, result()),
            Op::Machine(op, ref operands) => self.machine(op, operands, inst),
            Op::Offset { base, index, scale, .. } => self.offset(base, index, scale, result()),
            Op::Load(address, _) => self.load(address, result()),
            Op::Store { address, value, access } => self.store(address, value, access),
            Op::Copy { to, from, size, .. } => {
                let [to, from, size] = [to, from, size].map(|operand| self.cell(operand));
                self.emit(Instruction::Copy { to, from, size });
            }
            Op::Fill { to, byte, size } => {
                let [to, byte, size] = [to, byte, size].map(|operand| self.cell(operand));
                self.emit(Instruction::Fill { to, byte, size });
            }
            Op::Atomic { op, address, value } => self.atomic(op, address, value, result()),
            Op::CompareExchange { address, expected, value } => {
                self.compare_exchange(address, expected, value, result())
            }
            Op::Fence(cilc_ir::Fence::Full) => self.emit(Instruction::Fence),
            // The processor keeps the other orders by itself.
            Op::Fence(_) => {}
            Op::StackAlloc(size) => {
                let (size, to) = (self.cell(size), self.cells.define(result()));
                self.emit(Instruction::StackAlloc { to, size });
            }
            Op::NewObject { method_table, size } => self.new_object(method_table, size, result()),
            Op::NewArray { method_table, length, element_size, header_size } => {
                self.new_array(method_table, length, element_size, header_size, result())
            }
            Op::KeepAlive(operand) | Op::Assume(operand) => _ = self.locate(operand),
            Op::Check { fails, thrower, .. } => self.check(fails, thrower),
            Op::EnsureInitialized { state, initializer } => self.ensure_initialized(state, initializer),
            Op::Call(ref call) => self.call(call, &inst.results),
            Op::Dispatch { object, selector, .. } => self.dispatch(object, selector, result()),
            Op::IsInstance { .. } => unreachable!("lowering has made it a call"),
            Op::CaughtException => self.caught_exception(block, result()),
        }
    }

    fn finish(mut self) -> Routine {
        self.add_throws();
        let mut routine = self.routine;
        let settle = |target: &mut Target| *target = self.labels[target.0 as usize];
        routine.code.iter_mut().filter_map(Instruction::target_mut).for_each(settle);
        routine.calls.iter_mut().filter_map(|call| Some(&mut call.landing.as_mut()?.0)).for_each(settle);
        routine.image = self.cells.image;
        routine.calls.shrink_to_fit();
        routine.returns.shrink_to_fit();
        routine.image.shrink_to_fit();
        routine.stack_size = size_of_val(&routine.image[..]) + routine.outgoing_size.next_multiple_of(FRAME_ALIGNMENT);
        routine
    }

    fn emit(&mut self, instruction: Instruction) {
        self.routine.code.push(instruction);
        self.last_result = None;
    }

    /// Gives the last instruction, if this operand is all that needs it.
    fn sole_definition(&self, operand: Operand) -> Option<Instruction> {
        self.last_result.filter(|&value| self.cells.is_only_use(operand, value))?;
        self.routine.code.last().copied()
    }

    /// Removes the [`Self::sole_definition`] of an operand. Its own operands are intact until the next is emitted.
    fn take_back(&mut self, operand: Operand) {
        self.locate(operand);
        self.routine.code.pop();
        self.last_result = None;
    }

    fn new_label(&mut self) -> Target {
        self.labels.push(Target(0));
        Target(self.labels.len() as u32 - 1)
    }

    fn place(&mut self, label: Target) {
        self.labels[label.0 as usize] = Target(self.routine.code.len() as u32);
        self.last_result = None;
    }

    /// Each operand of an instruction must pass through here once, since that counts the uses of values.
    fn locate(&mut self, operand: Operand) -> Location {
        match operand {
            Operand::Value(value) => self.cells.take(value),
            Operand::Const(ty, bits) if ty.is_vector() => Location::In(self.cells.splat(ty, bits)),
            Operand::Const(_, bits) => Location::Number(bits),
            Operand::Slot(slot) => Location::AddressOf(self.cells.slot(slot)),
            Operand::Symbol(symbol) => match (self.resolve)(symbol) {
                Resolved::Address(address) => Location::Number(address as u64),
                Resolved::FilterFrames => Location::In(self.filter_frames()),
            },
        }
    }

    fn cell(&mut self, operand: Operand) -> Cell {
        let location = self.locate(operand);
        self.hold(location)
    }

    /// A cell that has the operand's value.
    fn hold(&mut self, location: Location) -> Cell {
        match location {
            Location::In(cell) => cell,
            Location::Number(bits) => self.cells.number(bits),
            Location::AddressOf(cell) => {
                let to = self.cells.scratch();
                self.emit(Instruction::AddressOf { to, cell });
                to
            }
        }
    }

    fn address_of(&self, symbol: SymbolId) -> usize {
        match (self.resolve)(symbol) {
            Resolved::Address(address) => address,
            Resolved::FilterFrames => unreachable!("a thread-local variable is only ever an operand"),
        }
    }
}

fn label_of(block: BlockId) -> Target {
    Target(block.index() as u32)
}
