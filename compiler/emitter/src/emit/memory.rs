//! Addresses, loads, stores, atomics and allocation. [`cilc_abi::heap`] gives the order of the collector's sequences.

use std::mem::offset_of;

use cilc_abi::heap::{CARD_DIRTY, CARD_SHIFT, Run, cell_size, size_class};
use cilc_ir::{Access, AtomicOp, Call, Fence, Operand, SymbolId, Ty, ValueId};

use super::floats::XOR;
use super::locations::{Location, XMM15, bytes_of, pieces};
use super::{Emitter, SlowPath};
use crate::Linked;
use crate::assembler::{Alu, Condition, Gpr, Memory, R11, RAX, RBP, RCX, RDX, RSI, RSP, Rm};
use crate::legalize::c_signature;
use crate::selection::Address;

const LOCK: u8 = 0xF0;

impl Emitter<'_> {
    /// The result may use `scratch` but no other register that the emitter owns. The way there may use `other` too.
    fn memory_at(&mut self, Address { base, index, offset }: Address, scratch: Gpr, other: Gpr) -> Memory {
        let mut memory = match self.location(base) {
            Location::Address(slot) => slot.plus(offset as u32),
            Location::Symbol(symbol) if index.is_none() && self.is_near(symbol) => {
                Memory::at(symbol).plus(offset as u32)
            }
            _ => self.gpr(base, scratch).plus(offset),
        };
        if let Some((index, scale)) = index {
            let index = self.gpr(index, if memory.base == scratch { other } else { scratch });
            memory.index = Some((index, scale));
            if index == other {
                self.asm.lea(scratch, memory);
                return scratch.plus(0);
            }
        }
        memory
    }

    fn is_near(&self, symbol: SymbolId) -> bool {
        (self.plan.request.link)(symbol) == Linked::Near
    }

    /// Leaves `rax` free.
    pub(super) fn memory(&mut self, address: Operand) -> Memory {
        self.memory_at(self.plan.selection.address(address), R11, RAX)
    }

    pub(super) fn offset(&mut self, base: Operand, index: Operand, scale: u32, result: ValueId) {
        let (memory, to) =
            (self.memory_at(self.plan.selection.offset(base, index, scale), R11, RAX), self.target(result));
        self.asm.lea(to, memory);
        self.define(result, to);
    }

    pub(super) fn load(&mut self, address: Operand, result: ValueId) {
        let (ty, memory) = (self.plan.function.values[result], self.memory(address));
        match self.location_of(result) {
            Location::Xmm(to) => self.asm.load_vector(ty.size(), to, memory),
            Location::Memory(home) if ty.is_vector() => self.copy_bytes(home, memory, ty.size(), RAX),
            Location::Nowhere if ty.is_vector() => {}
            _ => {
                let to = self.target(result);
                self.asm.load(ty.size(), to, memory);
                self.define(result, to);
            }
        }
    }

    pub(super) fn store(&mut self, address: Operand, value: Operand, access: Access) {
        let (ty, memory) = (self.type_of(value), self.memory(address));
        match self.location(value) {
            Location::Xmm(from) => self.asm.store_vector(ty.size(), memory, from),
            Location::Memory(home) if ty.is_vector() => self.copy_bytes(memory, home, ty.size(), RAX),
            Location::Constant(own, bits) if own.is_vector() => self.store_bytes(memory, &bytes_of(own, bits), RAX),
            _ if let Some(small) = self.immediate(value, ty.size()) => {
                self.asm.store_immediate(ty.size(), memory, small)
            }
            _ => {
                let from = self.gpr(value, RAX);
                self.asm.store(ty.size(), memory, from);
            }
        }
        if access.reference || access.volatile {
            self.mark_card(memory, value);
        }
    }

    /// The value is still where it was, so a collection before the mark finds it. Only `r11` changes.
    fn mark_card(&mut self, stored_to: Memory, value: Operand) {
        const SHIFT_RIGHT: u8 = 5;
        // That is the base of both slots and symbols, neither of which is in the heap.
        if self.type_of(value) != Ty::Ptr || value.as_value().is_none() || stored_to.base == RBP {
            return;
        }
        if self.plan.request.explains {
            self.code.write_barriers.push(self.step.at);
        }
        let cards = match self.plan.request.target.runtime.cards {
            Operand::Symbol(symbol) => Rm::AddressOf(symbol),
            address => self.constant(address.as_unsigned().unwrap_or_default().to_le_bytes().into()),
        };
        self.asm.op(4, &[0x8D], R11.0, stored_to);
        self.asm.op(4, &[0xC1], SHIFT_RIGHT, R11);
        self.asm.raw(&[CARD_SHIFT as u8]);
        self.asm.alu(Alu::Add, 8, R11, cards);
        self.asm.store_immediate(1, R11.plus(0), CARD_DIRTY.into());
    }

    pub(super) fn copy(&mut self, to: Operand, from: Operand, size: Operand) {
        let (size, from) = (short_size(size), self.plan.selection.address(from));
        let to = self.memory(to);
        let uses =
            |memory: Memory, register| memory.base == register || memory.index.is_some_and(|it| it.0 == register);
        let is_in_register = |this: &Self, operand| matches!(this.location(operand), Location::Gpr(_));
        if size % 4 == 0 && from.index.is_none_or(|(index, _)| is_in_register(self, index)) {
            let from = self.memory_at(from, RAX, RAX);
            return self.copy_bytes(to, from, size, RAX);
        }
        // This takes a third register.
        let is_needed = |this: &Self, register| {
            let holds = |operand| this.location(operand) == Location::Gpr(register);
            uses(to, register) || holds(from.base) || from.index.is_some_and(|(index, _)| holds(index))
        };
        let mut candidates = [RCX, RDX, RSI, Gpr(7), Gpr(8)].into_iter();
        let spare = candidates.find(|&register| !is_needed(self, register)).expect("two addresses have four registers");
        self.borrowing(spare, |this| {
            let from = this.memory_at(from, RAX, spare);
            this.copy_bytes(to, from, size, spare);
        });
    }

    pub(super) fn clear(&mut self, to: Operand, size: Operand) {
        let (to, size) = (self.memory(to), short_size(size));
        if size >= 16 {
            self.asm.simd(XOR, 16, XMM15.0, Some(XMM15), XMM15);
        }
        for (offset, size) in pieces(size, 16) {
            match size {
                16 => self.asm.store_vector(size, to.plus(offset), XMM15),
                _ => self.asm.store_immediate(size, to.plus(offset), 0),
            }
        }
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, address: Operand, value: Operand, result: ValueId) {
        let (size, memory) = (self.type_of(value).size(), self.memory(address));
        self.put(RAX, value);
        if op == AtomicOp::Exchange {
            self.asm.sized_op(size, 0x87, RAX.0, memory);
        } else {
            self.asm.raw(&[LOCK]);
            self.asm.op(size, &[0x0F, 0xC0 | u8::from(size > 1)], RAX.0, memory);
        }
        self.mark_card(memory, value);
        self.define_wrapped(result, RAX);
    }

    pub(super) fn compare_exchange(&mut self, address: Operand, expected: Operand, value: Operand, result: ValueId) {
        let size = self.type_of(value).size();
        self.put(R11, address);
        self.put(RAX, expected);
        self.borrowing(RCX, |this| {
            this.put(RCX, value);
            this.asm.raw(&[LOCK]);
            this.asm.op(size, &[0x0F, 0xB0 | u8::from(size > 1)], RCX.0, R11.plus(0));
            this.mark_card(R11.plus(0), value);
        });
        self.define_wrapped(result, RAX);
    }

    /// x86 keeps the other orders by itself.
    pub(super) fn fence(&mut self, fence: Fence) {
        if fence == Fence::Full {
            self.asm.raw(&[LOCK]);
            self.asm.alu_immediate(Alu::Or, 4, RSP.plus(0), 0);
        }
    }

    pub(super) fn new_object(&mut self, method_table: Operand, size: u32, result: ValueId) {
        let (runtime, class) = (&self.plan.request.target.runtime, size_class(size as usize));
        let context = runtime.allocation_context.expect("legalising made a call of it otherwise");
        let run = context.as_signed().unwrap_or(0) as i32 + (class * size_of::<Run>()) as i32;
        let [cursor, limit] = [offset_of!(Run, cursor), offset_of!(Run, limit)]
            .map(|field| Rm::Thread(context.as_symbol(), run + field as i32));
        let [start, rest] = [(); 2].map(|()| self.asm.label());
        self.asm.load(8, RAX, cursor);
        self.asm.lea(R11, RAX.plus(cell_size(class) as i32));
        self.asm.alu(Alu::Cmp, 8, R11, limit);
        self.asm.jump_if(Condition::ABOVE, start);
        self.asm.store(8, cursor, R11);
        let table = self.gpr(method_table, R11);
        self.asm.store(8, RAX.plus(0), table);
        self.define(result, RAX);
        self.asm.bind(rest);
        let (callee, signature) = (runtime.allocate_object, c_signature(&[Ty::Ptr, Ty::I64], &[Ty::Ptr]));
        let call = Call { callee, signature, args: vec![method_table, Operand::i64(size.into())] };
        self.slow_paths.push(SlowPath { start, step: self.step, call, result: Some(result), rest: Some(rest) });
    }
}

fn short_size(size: Operand) -> u32 {
    size.as_unsigned().expect("legalising leaves only constant sizes") as u32
}
