//! The frame, and the code that enters and leaves it.
//!
//! ```text
//!          stack arguments, return address
//!   rbp -> the caller's rbp, and the other preserved registers that are used
//!          values, slots, and registers that are saved round calls
//!          what StackAlloc has reserved
//!   rsp -> outgoing stack arguments
//! ```

use cilc_ir::{Block, Call, Op, Operand, ParamRole, SecondaryMap, SlotId, Terminator, Ty, ValueId};

use super::locations::Location;
use super::tail_calls::{SPARE_ROOM, needs_stump};
use super::{Emitter, Plan};
use crate::Blank;
use crate::allocation::{Home, Register};
use crate::assembler::{Alu, Condition, Gpr, Memory, R11, RAX, RBP, RSP};
use crate::convention::PRESERVED_REGISTERS;

pub const ALIGNMENT: u32 = 16;
/// No guard page is smaller, so a stack that grows by no more than this between accesses cannot skip one.
const PROBE_INTERVAL: u32 = 4096;
/// Bounds what is reserved after the prologue has been written.
const MAX_LATE_BYTES: u32 = 1024;
/// No stack has room for more, and no displacement may wrap.
const MAX_SIZE: u32 = 1 << 30;
/// From `rbp` to the stack arguments.
pub const ARGUMENTS: i32 = 16;

pub struct Frame {
    preserved: Vec<Gpr>,
    size: u32,
    outgoing: u32,
    /// That of the stack pointer, which is more than the usual where a wide vector is passed on the stack.
    alignment: u32,
    pub values: SecondaryMap<ValueId, i32>,
    pub slots: SecondaryMap<SlotId, i32>,
    /// By the number of the register. Zero until it is needed.
    saves: [i32; 32],
    /// That of the widest value in a vector register, or in pieces in several.
    pub vector_width: u32,
    /// Where the stack pointer is kept for the landing blocks, if it moves.
    stack_pointer: Option<Memory>,
    /// The displacements that are to hold the frame's size, negated.
    size_fields: Vec<u32>,
}

impl Frame {
    pub fn new(Plan { function, target, layout, allocation, .. }: &Plan) -> Frame {
        let is_used = |&register: &Gpr| allocation.is_used(Register::General(register));
        let preserved: Vec<Gpr> = PRESERVED_REGISTERS.into_iter().filter(is_used).collect();
        let calls = layout.order.iter().flat_map(|&id| function.blocks[id].calls());
        let may_use_stack = |(call, _): &(&Call, _)| {
            call.args.len() > 1 || call.signature.params.iter().any(|it| it.role != ParamRole::Plain)
        };
        let (mut outgoing, mut alignment) = (0, ALIGNMENT);
        for arguments in calls.filter(may_use_stack).map(|(call, _)| target.arguments(&call.signature)) {
            outgoing = outgoing.max(arguments.stack_size);
            alignment = alignment.max(arguments.stack_alignment());
        }
        let widest = function.values.values().filter(|ty| ty.is_vector()).map(|ty| ty.size()).max();
        let (values, slots, saves, stack_pointer, size_fields) = Default::default();
        let mut frame = Frame {
            size: 8 * preserved.len() as u32,
            preserved,
            // A callee that pops its arguments has a word of them even when it takes none.
            outgoing: outgoing.max(if target.callee_pops { 8 } else { 0 }).next_multiple_of(alignment),
            alignment,
            vector_width: widest
                .map_or(8, |size| size.next_power_of_two().clamp(16, target.features.vector_register_size().min(32))),
            values,
            slots,
            saves,
            stack_pointer,
            size_fields,
        };
        for (value, _) in allocation.homes.iter().filter(|&(_, &home)| home == Home::Frame) {
            let ty = function.values[value];
            frame.values[value] = frame.reserve(if ty.is_vector() { ty.size().next_multiple_of(16) } else { 8 }, 8);
        }
        for (id, slot) in &function.slots {
            frame.slots[id] = frame.reserve(slot.size.max(1), slot.align);
        }
        if function.insts().any(|inst| matches!(inst.op, Op::StackAlloc(_))) {
            frame.stack_pointer = Some(RBP.plus(frame.reserve(8, 8)));
        }
        let leaves_stump = |block: &Block| matches!(&block.terminator, Terminator::TailCall(call) if needs_stump(target, &function.signature, &call.signature));
        if function.blocks.values().any(leaves_stump) {
            frame.size = frame.size.max(SPARE_ROOM);
        }
        frame
    }

    fn reserve(&mut self, size: u32, align: u32) -> i32 {
        self.size = self.size.saturating_add(size).min(MAX_SIZE).next_multiple_of(align.clamp(8, ALIGNMENT));
        -(self.size as i32)
    }

    /// Where a register is kept while something else needs it.
    pub fn save_of(&mut self, register: Register) -> Memory {
        if self.saves[register.number()] == 0 {
            let size = if let Register::Vector(_) = register { self.vector_width } else { 8 };
            self.saves[register.number()] = self.reserve(size, 8);
        }
        RBP.plus(self.saves[register.number()])
    }

    /// A new place for a vector.
    pub fn temporary(&mut self, size: u32) -> i32 {
        self.reserve(size.next_multiple_of(16), 8)
    }

    pub fn saved_at(&self) -> [i32; 6] {
        let of = |register: Gpr| {
            self.preserved.iter().zip(1..).find(|it| *it.0 == register).map_or(0, |(_, rank)| -ARGUMENTS - 8 * rank)
        };
        let [rbx, r12, r13, r14, r15] = PRESERVED_REGISTERS.map(of);
        [rbx, -ARGUMENTS, r12, r13, r14, r15]
    }
}

impl Emitter<'_> {
    pub(super) fn prologue(&mut self, expired: Option<usize>) {
        if let Some(expired) = expired {
            self.leave_blank(R11, Blank::Counter);
            self.asm.alu_immediate(Alu::Sub, 4, R11.plus(0), 1);
            self.leave_to(&[0x0F, 0x84], expired);
        }
        self.asm.with_register(4, &[], 0x50, RBP);
        self.asm.load(8, RBP, RSP);
        self.frame.preserved.iter().for_each(|&register| self.asm.with_register(4, &[], 0x50, register));
        if self.frame.size + self.frame.outgoing + MAX_LATE_BYTES > PROBE_INTERVAL {
            self.bottom_of_frame(RAX);
            self.grow_stack();
        } else {
            self.bottom_of_frame(RSP);
        }
        self.frame.stack_pointer.inspect(|&kept| self.asm.store(8, kept, RSP));
        self.receive_arguments();
    }

    fn bottom_of_frame(&mut self, to: Gpr) {
        self.asm.lea(to, RBP.plus(i32::MIN));
        self.frame.size_fields.push(self.asm.here() - 4);
        if self.frame.alignment > ALIGNMENT {
            self.asm.alu_immediate(Alu::And, 8, to, -(self.frame.alignment as i32));
        }
    }

    pub(super) fn settle_frame_size(&mut self) {
        let size = self.frame.size.next_multiple_of(ALIGNMENT) + self.frame.outgoing;
        self.frame.size_fields.iter().for_each(|&at| self.asm.patch(at, size.wrapping_neg()));
    }

    /// Lowers the stack pointer to `rax`, touching each page, so that an overflow faults next to the stack pointer.
    fn grow_stack(&mut self) {
        let [again, rest] = [(); 2].map(|()| self.asm.label());
        self.asm.bind(again);
        self.asm.lea(R11, RSP.plus(-(PROBE_INTERVAL as i32)));
        self.asm.alu(Alu::Cmp, 8, R11, RAX);
        self.asm.jump_if(Condition::BELOW_OR_EQUAL, rest);
        self.asm.load(8, RSP, R11);
        self.asm.test(4, RAX, RSP.plus(0));
        self.asm.jump(again);
        self.asm.bind(rest);
        self.asm.load(8, RSP, RAX);
        self.asm.test(4, RAX, RSP.plus(0));
    }

    pub(super) fn stack_alloc(&mut self, size: Operand, result: ValueId) {
        let size = self.rm(size, R11);
        self.asm.load(8, RAX, RSP);
        self.asm.alu(Alu::Sub, 8, RAX, size);
        // A size beyond the address space overflows the stack like any other that is too large.
        self.asm.set(R11, 0);
        self.asm.move_if(Condition::BELOW, RAX, R11);
        self.asm.alu_immediate(Alu::And, 8, RAX, -(self.frame.alignment as i32));
        self.grow_stack();
        self.frame.stack_pointer.inspect(|&kept| self.asm.store(8, kept, RSP));
        self.transfer(self.location_of(result), Location::Address(RSP.plus(self.frame.outgoing as i32)), Ty::Ptr);
    }

    /// Starts a landing block, and keeps the exception in `rax`. A tail call may have moved the stack pointer.
    pub(super) fn land(&mut self) {
        match self.frame.stack_pointer {
            Some(kept) => self.asm.load(8, RSP, kept),
            None => self.bottom_of_frame(RSP),
        }
        self.restore_registers(self.step.point);
    }

    pub(super) fn restore_preserved(&mut self) {
        self.frame
            .preserved
            .iter()
            .zip(1..)
            .for_each(|(&register, rank)| self.asm.load(8, register, RBP.plus(-8 * rank)));
    }

    /// Leaves the return address on top of the stack.
    pub(super) fn epilogue(&mut self) {
        const LEAVE: u8 = 0xC9;
        self.restore_preserved();
        self.asm.raw(&[LEAVE]);
    }
}
