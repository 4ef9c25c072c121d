//! Where operands are, and moving them.

use cilc_ir::{Operand, SymbolId, Ty, ValueId};
use smallvec::SmallVec;

use super::Emitter;
use crate::allocation::{Home, Register};
use crate::assembler::{Alu, Gpr, Memory, R11, RAX, RBP, Rm, Xmm};
use crate::{Blank, Linked};

pub const XMM14: Xmm = Xmm(14);
pub const XMM15: Xmm = Xmm(15);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// That of a result which nothing reads.
    Nowhere,
    Gpr(Gpr),
    Xmm(Xmm),
    /// In the frame, where an integer takes eight bytes.
    Memory(Memory),
    /// The value is this address.
    Address(Memory),
    Constant(Ty, u64),
    /// One whose address is not yet known.
    Symbol(SymbolId),
}

/// A target, a source, and the type of what moves.
pub type Moves = SmallVec<[(Location, Location, Ty); 8]>;

/// The bytes of a constant, which a vector repeats in each lane.
pub fn bytes_of(ty: Ty, bits: u64) -> Vec<u8> {
    bits.to_le_bytes()[..ty.lane().size() as usize].repeat(ty.lane_count() as usize)
}

impl Emitter<'_> {
    pub(super) fn location(&self, operand: Operand) -> Location {
        match self.plan.selection.resolve(operand) {
            Operand::Value(value) => self.location_of(value),
            Operand::Const(ty, bits) => Location::Constant(ty, bits),
            Operand::Slot(slot) => Location::Address(RBP.plus(self.frame.slots[slot])),
            Operand::Symbol(symbol) => Location::Symbol(symbol),
        }
    }

    pub(super) fn location_of(&self, value: ValueId) -> Location {
        match self.plan.allocation.homes[value] {
            Home::None => Location::Nowhere,
            Home::Register(Register::General(register)) => Location::Gpr(register),
            Home::Register(Register::Vector(register)) => Location::Xmm(register),
            Home::Cell(_) | Home::Frame => Location::Memory(RBP.plus(self.frame.values[value])),
        }
    }

    /// The operand as an instruction of this size would extend it from 32 bits.
    pub(super) fn immediate(&self, operand: Operand, size: u32) -> Option<i32> {
        let Location::Constant(_, bits) = self.location(operand) else { return None };
        if size < 8 { Some(bits as i32) } else { i32::try_from(bits as i64).ok() }
    }

    pub(super) fn put(&mut self, to: Gpr, operand: Operand) {
        self.transfer(Location::Gpr(to), self.location(operand), self.type_of(operand));
    }

    /// The operand's own register, or else `scratch`.
    pub(super) fn gpr(&mut self, operand: Operand, scratch: Gpr) -> Gpr {
        if let Location::Gpr(register) = self.location(operand) {
            return register;
        }
        self.put(scratch, operand);
        scratch
    }

    pub(super) fn rm(&mut self, operand: Operand, scratch: Gpr) -> Rm {
        if let Location::Memory(memory) = self.location(operand) {
            memory.into()
        } else {
            self.gpr(operand, scratch).into()
        }
    }

    pub(super) fn xmm(&mut self, operand: Operand, scratch: Xmm) -> Xmm {
        if let Location::Xmm(register) = self.location(operand) {
            return register;
        }
        self.transfer(Location::Xmm(scratch), self.location(operand), self.type_of(operand));
        scratch
    }

    /// Where to compute a result. [`Self::define`] must follow.
    pub(super) fn target(&self, result: ValueId) -> Gpr {
        if let Location::Gpr(register) = self.location_of(result) { register } else { RAX }
    }

    /// The same, if `later` is read after the result has first been written.
    pub(super) fn target_apart_from(&self, result: ValueId, later: Operand) -> Gpr {
        Some(self.target(result)).filter(|&own| self.location(later) != Location::Gpr(own)).unwrap_or(RAX)
    }

    pub(super) fn vector_target(&self, result: ValueId) -> Xmm {
        if let Location::Xmm(register) = self.location_of(result) { register } else { XMM15 }
    }

    pub(super) fn define(&mut self, result: ValueId, from: Gpr) {
        self.transfer(self.location_of(result), Location::Gpr(from), self.plan.function.values[result]);
    }

    /// The same, where the instruction may have left bits above a result of 8 or 16.
    pub(super) fn define_wrapped(&mut self, result: ValueId, from: Gpr) {
        let size = self.plan.function.values[result].size();
        if size < 4 {
            self.asm.load(size, from, from);
        }
        self.define(result, from);
    }

    pub(super) fn define_vector(&mut self, result: ValueId, from: Xmm) {
        self.transfer(self.location_of(result), Location::Xmm(from), self.plan.function.values[result]);
    }

    pub(super) fn leave_blank(&mut self, to: Gpr, blank: Blank) {
        self.asm.with_register(8, &[], 0xB8, to);
        self.code.blanks.push((blank, self.asm.here()));
        self.asm.raw(&[0; 8]);
    }

    fn put_address(&mut self, to: Gpr, symbol: SymbolId) {
        match (self.plan.request.link)(symbol) {
            Linked::Near => self.asm.lea(to, Memory::at(symbol)),
            Linked::Imported => self.asm.load(8, to, Rm::AddressOf(symbol)),
            Linked::ThreadLocal => self.asm.address_of_thread_local(to, symbol),
            Linked::Later => self.leave_blank(to, Blank::Symbol(symbol)),
            Linked::Address(_) | Linked::FilterFrames(_) => unreachable!("legalising replaces it"),
        }
    }

    pub(super) fn constant(&mut self, bytes: Vec<u8>) -> Rm {
        Rm::Label(*self.constants.entry(bytes).or_insert_with(|| self.asm.label()))
    }

    /// Leaves the flags as they are. A move to memory may use `r11` and `xmm15`.
    pub(super) fn transfer(&mut self, to: Location, from: Location, ty: Ty) {
        use Location::*;
        // What fits no register exactly has a place in the frame that is rounded up.
        let size = if ty.size() < 4 { 16 } else { ty.size().next_power_of_two() };
        match (to, from) {
            _ if to == from => {}
            (Nowhere, _) => {}
            (Gpr(to), Gpr(from)) => self.asm.copy(ty.size().max(4), to, from),
            (Gpr(to), Memory(from)) => self.asm.load(ty.size().max(4), to, from),
            (Gpr(to), Address(address)) => self.asm.lea(to, address),
            (Gpr(to), Constant(_, bits)) => self.asm.set(to, bits),
            (Gpr(to), Symbol(symbol)) => self.put_address(to, symbol),
            (Xmm(to), Xmm(from)) => self.asm.load_vector(size, to, from),
            (Xmm(to), Memory(from)) => self.asm.load_vector(size, to, from),
            (Xmm(to), Constant(own, bits)) => {
                let mut bytes = bytes_of(own, bits);
                bytes.resize(size as usize, 0);
                let constant = self.constant(bytes);
                self.asm.load_vector(size, to, constant);
            }
            (Memory(to), Gpr(from)) => self.asm.store(8, to, from),
            (Memory(to), Xmm(from)) => self.asm.store_vector(size, to, from),
            (Memory(to), Memory(from)) if ty.is_vector() => {
                self.copy_bytes(to, from, ty.size().next_multiple_of(16), R11)
            }
            (Memory(to), Constant(own, bits)) if own.is_vector() => self.store_bytes(to, &bytes_of(own, bits), R11),
            (Memory(to), Constant(_, bits)) if let Ok(small) = i32::try_from(bits as i64) => {
                self.asm.store_immediate(8, to, small)
            }
            (Memory(to), _) => {
                self.transfer(Gpr(R11), from, ty);
                self.asm.store(8, to, R11);
            }
            _ => unreachable!("no move changes the kind of register"),
        }
    }

    /// Makes the moves as if all at once, and changes the flags. If one goes to `rax` or `r11`, none may go to memory.
    pub(super) fn transfer_all(&mut self, mut moves: Moves) {
        moves.retain(|&mut (to, from, _)| to != from && to != Location::Nowhere);
        let spare = if moves.iter().any(|each| each.0 == Location::Gpr(RAX)) { R11 } else { RAX };
        while !moves.is_empty() {
            let is_free = |&(to, ..): &(Location, Location, Ty)| moves.iter().all(|other| other.1 != to);
            if let Some(index) = moves.iter().position(is_free) {
                match moves.remove(index) {
                    (Location::Gpr(to), Location::Constant(_, 0), _) => self.asm.alu(Alu::Xor, 4, to, to),
                    (to, from, ty) => self.transfer(to, from, ty),
                }
                continue;
            }
            // Only cycles are left, and one opens when a source is set aside.
            let (_, blocked, ty) = moves[0];
            let aside = match ty.uses_vector_register() {
                false => Location::Gpr(spare),
                true if self.plan.request.target.fits_vector_register(ty) => Location::Xmm(XMM14),
                true => Location::Memory(RBP.plus(self.frame.temporary(ty.size()))),
            };
            self.transfer(aside, blocked, ty);
            moves.iter_mut().filter(|each| each.1 == blocked).for_each(|each| each.1 = aside);
        }
    }

    /// Copies each aligned word whole.
    pub(super) fn copy_bytes(&mut self, to: Memory, from: Memory, size: u32, scratch: Gpr) {
        for (offset, size) in pieces(size, 16) {
            if size >= 4 {
                self.asm.load_vector(size, XMM15, from.plus(offset));
                self.asm.store_vector(size, to.plus(offset), XMM15);
            } else {
                self.asm.load(size, scratch, from.plus(offset));
                self.asm.store(size, to.plus(offset), scratch);
            }
        }
    }

    pub(super) fn store_bytes(&mut self, to: Memory, bytes: &[u8], scratch: Gpr) {
        for (offset, size) in pieces(bytes.len() as u32, 8) {
            let piece = bytes[offset as usize..][..size as usize].iter().rev();
            self.asm.set(scratch, piece.fold(0, |word, &byte| word << 8 | u64::from(byte)));
            self.asm.store(size, to.plus(offset), scratch);
        }
    }
}

/// Cuts a size into powers of two, the largest first. Gives the offset and size of each.
pub fn pieces(size: u32, largest: u32) -> impl Iterator<Item = (u32, u32)> {
    let piece_at = move |offset: u32| (offset < size).then(|| (offset, largest.min(1 << (size - offset).ilog2())));
    std::iter::successors(piece_at(0), move |&(offset, size)| piece_at(offset + size))
}
