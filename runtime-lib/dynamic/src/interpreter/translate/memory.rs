//! Addresses, loads, stores and atomics. An access at a known offset in a slot is a move within the frame.

use cilc_ir::{Access, AtomicOp, Operand, Ty, ValueId};

use super::Translator;
use super::cells::Location;
use crate::interpreter::routine::{Cell, Instruction, Memory, Three};

enum Address {
    Frame(Cell),
    /// The value of a cell, plus an offset.
    Relative(Cell, i32),
}

impl Translator<'_> {
    pub(super) fn offset(&mut self, base: Operand, index: Operand, scale: u32, result: ValueId) {
        let bytes = index.as_signed().and_then(|index| i32::try_from(index.checked_mul(scale.into())?).ok());
        let Some(offset) = bytes else { return self.index(base, index, scale, result) };
        match self.locate(base) {
            Location::AddressOf(cell) if offset >= 0 => self.cells.define_as_address(result, cell.plus(offset as u32)),
            base => {
                let (base, to) = (self.hold(base), self.cells.define(result));
                self.emit(Instruction::Offset { to, base, offset });
                self.last_result = Some(result);
            }
        }
    }

    fn index(&mut self, base: Operand, index: Operand, scale: u32, result: ValueId) {
        let cells = self.three(base, index, result);
        if let Ok(scale) = scale.try_into() {
            return self.emit(Instruction::Index(scale, cells));
        }
        let scale = self.cells.number(scale.into());
        self.emit(Instruction::Multiply(0, Three { a: scale, ..cells }));
        self.emit(Instruction::Add(0, Three { b: cells.to, ..cells }));
    }

    /// The access must be the next instruction.
    fn address(&mut self, operand: Operand) -> Address {
        if let Some(Instruction::Offset { base, offset, .. }) = self.sole_definition(operand) {
            self.take_back(operand);
            return Address::Relative(base, offset);
        }
        match self.locate(operand) {
            Location::AddressOf(cell) => Address::Frame(cell),
            location => Address::Relative(self.hold(location), 0),
        }
    }

    pub(super) fn load(&mut self, address: Operand, result: ValueId) {
        let ty = self.function.values[result];
        if ty.is_vector() {
            let (from, to) = (self.locate(address), self.cells.define(result));
            return self.copy_vector(Location::AddressOf(to), from, ty);
        }
        let (address, value) = (self.address(address), self.cells.define(result));
        self.emit(match address {
            Address::Frame(from) => Instruction::LoadSlot { size: ty.size() as u8, to: value, from },
            Address::Relative(base, offset) => {
                let loads = [Instruction::Load8, Instruction::Load16, Instruction::Load32, Instruction::Load64];
                loads[ty.size().ilog2() as usize](Memory { value, base, offset })
            }
        });
    }

    pub(super) fn store(&mut self, address: Operand, stored: Operand, access: Access) {
        let (ty, value) = (self.function.type_of(stored), self.cell(stored));
        if ty.is_vector() {
            let to = self.locate(address);
            return self.copy_vector(to, Location::AddressOf(value), ty);
        }
        match self.address(address) {
            Address::Frame(to) => self.emit(Instruction::StoreSlot { size: ty.size() as u8, to, from: value }),
            Address::Relative(base, offset) => {
                let stores = [Instruction::Store8, Instruction::Store16, Instruction::Store32, Instruction::Store64];
                self.emit(stores[ty.size().ilog2() as usize](Memory { value, base, offset }));
                if (access.reference || access.volatile && ty == Ty::Ptr) && stored != Operand::NULL {
                    self.emit(Instruction::MarkCard { base, offset });
                }
            }
        }
    }

    fn copy_vector(&mut self, to: Location, from: Location, ty: Ty) {
        let (to, from, size) = (self.hold(to), self.hold(from), self.cells.number(ty.size().into()));
        self.emit(Instruction::Copy { to, from, size });
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, address: Operand, value: Operand, result: ValueId) {
        let (ty, cells) = (self.function.values[result], self.three(address, value, result));
        self.emit(Instruction::Atomic(op, ty.size() as u8, cells));
        self.mark_if_reference(ty, cells.a);
    }

    pub(super) fn compare_exchange(&mut self, address: Operand, expected: Operand, value: Operand, result: ValueId) {
        let (ty, expected) = (self.function.values[result], self.cell(expected));
        let cells = self.three(address, value, result);
        self.emit(Instruction::Move { unused: 0, to: cells.to, from: expected });
        self.emit(Instruction::CompareExchange(ty.size() as u8, cells));
        self.mark_if_reference(ty, cells.a);
    }

    fn mark_if_reference(&mut self, ty: Ty, base: Cell) {
        if ty == Ty::Ptr {
            self.emit(Instruction::MarkCard { base, offset: 0 });
        }
    }
}
