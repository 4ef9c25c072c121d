//! The frame, and the code that enters and leaves it.
//!
//! ```text
//!          stack arguments, return address
//!   rbp -> the caller's rbp, and the other preserved registers that are used
//!          values, registers that are saved round calls, and slots
//!          what StackAlloc has reserved
//!   rsp -> outgoing stack arguments
//! ```

use cilc_ir::{BinaryOp, Call, Inst, Op, Operand, ParamRole, SecondaryMap, SlotId, Terminator, Ty, ValueId};

use smallvec::SmallVec;

use super::locations::Location;
use super::tail_calls::SPARE_ROOM;
use super::{Emitter, Plan};
use crate::allocation::{Home, Register};
use crate::assembler::{Alu, Condition, Gpr, Memory, R11, RAX, RBP, RSP};
use crate::convention::PRESERVED_REGISTERS;
use crate::relaxation::{Candidate, Form};
use crate::{Blank, FrameState};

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
    /// The function does without one.
    pub is_omitted: bool,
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
    /// The instructions among those that set the stack pointer, and whether it is then just below the preserved registers.
    adjustments: Vec<(u32, bool)>,
}

impl Frame {
    pub fn new(plan: &Plan) -> Frame {
        let (Plan { function, layout, allocation, .. }, target) = (plan, plan.request.target);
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
        let (values, slots, saves, stack_pointer, size_fields, adjustments, is_omitted) = Default::default();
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
            adjustments,
            is_omitted,
        };
        // What is used most comes first, where its displacement is short.
        let cells = -(frame.size as i32) - 8;
        frame.reserve(8 * allocation.cell_count(), 8);
        allocation.saved.iter().for_each(|&register| _ = frame.save_of(register));
        for (value, &home) in allocation.homes.iter() {
            let ty = function.values[value];
            frame.values[value] = match home {
                Home::Cell(cell) => cells - 8 * i32::from(cell),
                Home::Frame => frame.reserve(if ty.is_vector() { ty.size().next_multiple_of(16) } else { 8 }, 8),
                Home::None | Home::Register(_) => continue,
            };
        }
        for (id, slot) in &function.slots {
            frame.slots[id] = frame.reserve(slot.size.max(1), slot.align);
        }
        if function.insts().any(|inst| matches!(inst.op, Op::StackAlloc(_))) {
            frame.stack_pointer = Some(RBP.plus(frame.reserve(8, 8)));
        }
        if function.blocks.values().any(|block| target.leaves_stump(&function.signature, &block.terminator)) {
            frame.size = frame.size.max(SPARE_ROOM);
        }
        frame.is_omitted = plan.request.is_for_object && frame.size + frame.outgoing == 0 && is_leaf(plan);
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

/// Whether no instruction makes a call, or may come to need room in the frame.
fn is_leaf(Plan { function, layout, .. }: &Plan) -> bool {
    use BinaryOp::*;
    let is_plain = |inst: &Inst| match inst.op {
        Op::Binary(op, ..) => !matches!(op, Div | Rem | DivUnsigned | RemUnsigned),
        Op::Unary(..) | Op::Compare(..) | Op::Convert(..) | Op::Select { .. } | Op::Offset { .. } => true,
        Op::Load(..) | Op::Store { .. } | Op::Fill { .. } | Op::Fence(_) | Op::KeepAlive(_) => true,
        _ => false,
    };
    let mut blocks = layout.order.iter().map(|&id| &function.blocks[id]);
    !function.signature.has_stack_arguments()
        && function.signature.params.iter().all(|param| !matches!(param.role, ParamRole::ByValue(_)))
        && !function.has_vectors()
        && blocks.all(|block| {
            block.catches.is_none()
                && block.insts.iter().all(is_plain)
                && !matches!(block.terminator, Terminator::Resume(_))
        })
}

impl Emitter<'_> {
    pub(super) fn prologue(&mut self) {
        if self.frame.is_omitted {
            return self.receive_arguments();
        }
        if let Some(expired) = self.plan.request.expired {
            self.leave_blank(R11, Blank::Counter);
            self.asm.alu_immediate(Alu::Sub, 4, R11.plus(0), 1);
            self.leave_to(&[0x0F, 0x84], expired);
        }
        self.asm.push(RBP);
        self.note(FrameState::Pushed);
        self.asm.load(8, RBP, RSP);
        self.note(FrameState::Linked);
        self.frame.preserved.iter().for_each(|&register| self.asm.push(register));
        self.note(FrameState::Whole);
        if self.frame.size + self.frame.outgoing + MAX_LATE_BYTES > PROBE_INTERVAL {
            self.bottom_of_frame(RAX);
            self.grow_stack();
        } else {
            self.frame.adjustments.push((self.asm.here(), true));
            self.bottom_of_frame(RSP);
        }
        self.frame.stack_pointer.inspect(|&kept| self.asm.store(8, kept, RSP));
        self.receive_arguments();
    }

    /// Says what the frame is like from here on.
    pub(super) fn note(&mut self, state: FrameState) {
        if self.plan.request.is_for_object && !self.frame.is_omitted {
            self.code.frame_states.push((self.asm.here(), state));
        }
    }

    fn bottom_of_frame(&mut self, to: Gpr) {
        self.asm.lea(to, RBP.plus(i32::MIN));
        self.frame.size_fields.push(self.asm.here() - 4);
        if self.frame.alignment > ALIGNMENT {
            self.asm.alu_immediate(Alu::And, 8, to, -(self.frame.alignment as i32));
        }
    }

    /// Gives the shorter forms that the size allows.
    pub(super) fn settle_frame_size(&mut self) -> Vec<Candidate> {
        const LONG_FORM: u32 = 7;
        const STACK_POINTER_FROM_FRAME_POINTER: [u8; 3] = [0x48, 0x8D, 0x65];
        assert!(!self.frame.is_omitted || self.frame.size == 0, "a leaf needs no room");
        let size = self.frame.size.next_multiple_of(ALIGNMENT) + self.frame.outgoing;
        self.frame.size_fields.iter().for_each(|&at| self.asm.patch(at, size.wrapping_neg()));
        let shorter = |&(offset, follows_pushes): &(u32, bool)| {
            let bytes = match i8::try_from(-i64::from(size)).ok()? {
                _ if follows_pushes && size as usize == 8 * self.frame.preserved.len() => SmallVec::new(),
                short => STACK_POINTER_FROM_FRAME_POINTER.into_iter().chain([short as u8]).collect(),
            };
            Some(Candidate { offset, length: LONG_FORM, form: Form::Bytes(bytes) })
        };
        self.frame.adjustments.iter().filter_map(shorter).collect()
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
            None => {
                self.frame.adjustments.push((self.asm.here(), false));
                self.bottom_of_frame(RSP)
            }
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
        match self.frame.preserved.len() as i32 {
            _ if self.frame.is_omitted => return,
            0 | 1 => {
                self.restore_preserved();
                self.asm.raw(&[LEAVE]);
            }
            count => {
                self.asm.lea(RSP, RBP.plus(-8 * count));
                self.frame.preserved.iter().rev().chain([&RBP]).for_each(|&register| self.asm.pop(register));
            }
        }
        self.note(FrameState::Absent);
    }
}
