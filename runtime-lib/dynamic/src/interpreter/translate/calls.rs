//! Calls and returns, and the operations that are calls: of the runtime, or of a machine instruction.

use std::sync::OnceLock;

use cilc_abi::exception::{CatchDescriptor, InterpretedCall};
use cilc_ir::{Access, BlockId, Call, Convention, Inst, MachineOp, Operand, Param, SymbolId, Ty, ValueId};
use smallvec::SmallVec;

use super::cells::Location;
use super::{Translator, label_of};
use crate::interpreter::routine::{CallSite, Callee, Cell, DispatchSite, Instruction, Target, Three};
use crate::interpreter::{trampoline, x86};

type Values = SmallVec<[(Param, Cell); 8]>;

#[derive(Clone, Copy)]
pub struct Landing {
    block: BlockId,
    exception: Cell,
    catches: &'static [CatchDescriptor],
}

/// A call whose operands are in cells.
struct Outgoing<'a> {
    callee: Callee,
    convention: Convention,
    arguments: &'a [(Param, Cell)],
    results: &'a [(Param, Cell)],
    /// Whether the current block's handlers apply.
    is_protected: bool,
}

impl Translator<'_> {
    pub(super) fn call(&mut self, call: &Call, results: &[ValueId]) {
        let (callee, arguments, results) = (self.callee(call), self.arguments(call), self.results(results));
        let (convention, is_protected) = (call.signature.convention, !call.signature.never_throws);
        let site =
            self.add_site(Outgoing { callee, convention, arguments: &arguments, results: &results, is_protected });
        self.emit(Instruction::Call(site));
    }

    pub(super) fn tail_call(&mut self, call: &Call) {
        let (callee, arguments, convention) = (self.callee(call), self.arguments(call), call.signature.convention);
        let results: Values =
            call.signature.results.iter().map(|&ty| (Param::plain(ty), self.cells.extend(ty.size(), 1))).collect();
        let outgoing = Outgoing { callee, convention, arguments: &arguments, results: &results, is_protected: false };
        let site = self.add_site(outgoing);
        self.emit(Instruction::TailCall(site));
        self.return_cells(results);
    }

    pub(super) fn return_results(&mut self, results: &[Operand]) {
        let results = self.plain_values(results);
        self.return_cells(results);
    }

    fn return_cells(&mut self, results: Values) {
        self.emit(Instruction::Return(self.routine.returns.len() as u32));
        self.routine.returns.push(self.routine.runtime.abi.assign(results.into_iter()));
    }

    pub(super) fn call_without_arguments(&mut self, symbol: SymbolId) {
        let (callee, convention) = (Callee::Known(self.address_of(symbol)), Convention::Managed);
        let site = self.add_site(Outgoing { callee, convention, arguments: &[], results: &[], is_protected: true });
        self.emit(Instruction::Call(site));
    }

    fn call_c(&mut self, code: usize, arguments: &[(Param, Cell)], results: &[(Param, Cell)], is_protected: bool) {
        let (callee, convention) = (Callee::Known(code), Convention::C);
        let site = self.add_site(Outgoing { callee, convention, arguments, results, is_protected });
        self.emit(Instruction::Call(site));
    }

    fn callee(&mut self, call: &Call) -> Callee {
        match self.locate(call.callee) {
            Location::Number(code) => Callee::Known(code as usize),
            location => Callee::In(self.hold(location)),
        }
    }

    fn arguments(&mut self, call: &Call) -> Values {
        call.signature.params.iter().zip(&call.args).map(|(&param, &operand)| (param, self.cell(operand))).collect()
    }

    fn plain_values(&mut self, operands: &[Operand]) -> Values {
        operands.iter().map(|&operand| (Param::plain(self.function.type_of(operand)), self.cell(operand))).collect()
    }

    fn results(&mut self, values: &[ValueId]) -> Values {
        values.iter().map(|&value| (Param::plain(self.function.values[value]), self.cells.define(value))).collect()
    }

    /// The call must be the next instruction.
    fn add_site(&mut self, call: Outgoing) -> u32 {
        let landing = self.unwind.filter(|_| call.is_protected).map(|block| self.landing(block));
        let catches = landing.map_or(&[][..], |landing| landing.catches);
        let unwinding = InterpretedCall {
            trace_address: super::trace::in_statement(self.trace_address, self.statement),
            landing_pad: landing.map_or(0, |_| trampoline::landing_pad()),
            catches: catches.as_ptr(),
            catch_count: catches.len(),
        };
        let (abi, routine) = (self.routine.runtime.abi, &mut self.routine);
        let [arguments, results] = [call.arguments, call.results].map(|values| abi.assign(values.iter().copied()));
        let stack_size = abi.stack_size(call.convention, &arguments);
        routine.outgoing_size = routine.outgoing_size.max(stack_size);
        routine.calls.push(CallSite {
            unwinding,
            callee: call.callee,
            arguments,
            results,
            stack_size,
            next: Target(routine.code.len() as u32 + 1),
            landing: landing.map(|landing| (label_of(landing.block), landing.exception)),
        });
        routine.calls.len() as u32 - 1
    }

    fn landing(&mut self, block: BlockId) -> Landing {
        if let Some(&known) = self.landings.iter().rev().find(|landing| landing.block == block) {
            return known;
        }
        // SAFETY: a catch symbol is the address of a descriptor.
        let descriptor = |&catch: &SymbolId| unsafe { (self.address_of(catch) as *const CatchDescriptor).read() };
        let catches = self.function.blocks[block].catches.iter().flatten().map(descriptor).collect::<Vec<_>>().leak();
        let landing = Landing { block, exception: self.cells.extend(Ty::Ptr.size(), 1), catches };
        self.landings.push(landing);
        landing
    }

    pub(super) fn caught_exception(&mut self, block: BlockId, result: ValueId) {
        let (from, to) = (self.landing(block).exception, self.cells.define(result));
        self.emit(Instruction::Move { unused: 0, to, from });
    }

    pub(super) fn resume(&mut self, exception: Operand) {
        let arguments = self.plain_values(&[exception]);
        self.call_c(self.routine.runtime.resume, &arguments, &[], false);
        self.emit(Instruction::Unreachable);
    }

    pub(super) fn filter_frames(&mut self) -> Cell {
        let address = self.cells.scratch();
        self.call_c(self.routine.runtime.find_filter_frames, &[], &[(Param::plain(Ty::Ptr), address)], false);
        address
    }

    pub(super) fn dispatch(&mut self, object: Operand, selector: SymbolId, result: ValueId) {
        let (object, to, selector) = (self.cell(object), self.cells.define(result), self.address_of(selector));
        self.emit(Instruction::Dispatch { to, object, site: self.routine.dispatches.len() as u32 });
        self.routine.dispatches.push(DispatchSite { selector, first: OnceLock::new() });
    }

    pub(super) fn new_object(&mut self, method_table: Operand, size: u32, result: ValueId) {
        let arguments = self.plain_values(&[method_table, Operand::i64(size.into())]);
        let results = self.results(&[result]);
        self.call_c(self.routine.runtime.allocate_object, &arguments, &results, true);
    }

    pub(super) fn new_array(&mut self, table: Operand, length: Operand, element: u32, header: u32, result: ValueId) {
        let (table, length, size) = (self.cell(table), self.cell(length), self.cells.scratch());
        let [element, header] = [element, header].map(|size| self.cells.number(size.into()));
        self.emit(Instruction::Multiply(0, Three { to: size, a: length, b: element }));
        self.emit(Instruction::Add(0, Three { to: size, a: size, b: header }));
        let arguments = [table, size, length].map(|cell| (Param::plain(Ty::I64), cell));
        let results = self.results(&[result]);
        self.call_c(self.routine.runtime.allocate_array, &arguments, &results, true);
    }

    /// What only advises the caches is an ordinary access, or nothing.
    pub(super) fn machine(&mut self, op: MachineOp, operands: &[Operand], inst: &Inst) {
        match op {
            MachineOp::Compute(name) | MachineOp::Effect(name) => {
                let code = x86::find(name, operands.last().and_then(|last| last.as_unsigned()))
                    .unwrap_or_else(|| panic!("the interpreter lacks the instruction {name}"));
                let (arguments, results) = (self.plain_values(operands), self.results(&inst.results));
                self.call_c(code, &arguments, &results, false);
            }
            MachineOp::Prefetch(_) => _ = self.locate(operands[0]),
            MachineOp::LoadNonTemporal => self.load(operands[0], inst.results[0]),
            MachineOp::StoreNonTemporal => self.store(operands[0], operands[1], Access::ANY),
            MachineOp::MultiplyHigh | MachineOp::DivideWide => self.computation(&inst.op, inst.results[0]),
        }
    }
}
