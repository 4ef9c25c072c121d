//! Calls and returns.

use cilc_ir::{Call, EntityRef, Operand, Ty, ValueId};

use super::frame::ARGUMENTS;
use super::locations::{Location, Moves};
use super::{Emitter, Step};
use crate::allocation::Register;
use crate::assembler::{Alu, Gpr, R11, RAX, RBP, RSP, Rm};
use crate::convention::{Assignment, Part, Place};
use crate::ranges::DURING;
use crate::{FrameState, Goal, Linked, Reference, evex};

/// The opcode of a transfer to a constant, and the operation of the opcode FF that does the same by a register.
pub type Transfer = (u8, u8);
pub const CALL: Transfer = (0xE8, 2);
pub const JUMP: Transfer = (0xE9, 4);

/// The location and type of one part of a value.
fn part_of(whole: Location, ty: Ty, part: &Part) -> (Location, Ty) {
    if !ty.is_vector() || part.size == ty.size() {
        return (whole, ty);
    }
    let piece = |ty: Ty| Ty::vector(ty.lane(), part.size / ty.lane().size());
    match whole {
        Location::Memory(home) => (Location::Memory(home.plus(part.offset)), piece(ty)),
        Location::Constant(own, bits) => (Location::Constant(piece(own), bits), piece(ty)),
        _ => (whole, piece(ty)),
    }
}

impl Emitter<'_> {
    pub(super) fn call(&mut self, call: &Call, results: &[ValueId]) {
        let (target, signature, during) = (self.plan.request.target, &call.signature, self.step.point + DURING);
        match self.step.unwind {
            _ if !signature.never_returns => self.save_registers(during),
            Some(landing) => self.save_registers(self.start_of(landing).1),
            None => {}
        }
        let arguments = target.arguments(signature);
        self.send(&call.args, &arguments, Some(call.callee));
        match evex::of_callee(call.callee) {
            Some(instruction) => evex::encode(&mut self.asm, instruction, call),
            None => self.enter(call.callee, CALL),
        }
        let unwind = self.step.unwind.filter(|_| !signature.never_throws);
        self.sites.push((self.asm.here(), Step { unwind, ..self.step }));
        if signature.never_returns {
            self.has_ended = Some(self.step.point);
            return;
        }
        if target.pops(signature) {
            self.asm.lea(RSP, RSP.plus(-(arguments.stack_size as i32)));
        }
        self.receive(results.iter().copied(), &target.results(&signature.results));
        self.restore_registers(during);
    }

    /// A callee that is not direct is in `r11`.
    pub(super) fn enter(&mut self, callee: Operand, (direct, indirect): Transfer) {
        match self.location(callee) {
            Location::Constant(_, address) if self.is_direct(callee) => self.leave_to(&[direct], address as usize),
            Location::Symbol(symbol) if self.is_direct(callee) => {
                self.asm.raw(&[direct]);
                self.asm.refer(Reference::Call, symbol, 0);
            }
            _ => self.asm.op(4, &[0xFF], indirect, R11),
        }
    }

    fn is_direct(&self, callee: Operand) -> bool {
        match self.location(callee) {
            Location::Symbol(symbol) => (self.plan.request.link)(symbol) != Linked::Later,
            other => matches!(other, Location::Constant(..)) && !self.plan.request.is_for_object,
        }
    }

    pub(super) fn leave_to(&mut self, opcode: &[u8], address: usize) {
        self.asm.raw(opcode);
        self.asm.raw(&[0; 4]);
        self.code.jumps.push((self.asm.here(), address));
    }

    fn save_registers(&mut self, point: u32) {
        for register in self.plan.allocation.volatile_at(point) {
            let save = self.frame.save_of(register);
            match register {
                Register::General(register) => self.asm.store(8, save, register),
                Register::Vector(register) => self.asm.store_vector(self.frame.vector_width, save, register),
            }
        }
    }

    pub(super) fn restore_registers(&mut self, point: u32) {
        for register in self.plan.allocation.volatile_at(point) {
            let save = self.frame.save_of(register);
            match register {
                Register::General(register) => self.asm.load(8, register, save),
                Register::Vector(register) => self.asm.load_vector(self.frame.vector_width, register, save),
            }
        }
    }

    /// Puts arguments or results in their places, those for the stack at its top.
    pub(super) fn send(&mut self, values: &[Operand], assignment: &Assignment, callee: Option<Operand>) {
        const CLEAR_UPPER_HALVES: [u8; 3] = [0xC5, 0xF8, 0x77];
        let mut moves = Moves::new();
        for part in &assignment.parts {
            let value = values[part.index];
            let (from, ty) = part_of(self.location(value), self.type_of(value), part);
            match part.place {
                Place::Gpr(to) => moves.push((Location::Gpr(to), from, ty)),
                Place::Xmm(to) => moves.push((Location::Xmm(to), from, ty)),
                Place::Stack(offset) => self.transfer(Location::Memory(RSP.plus(offset as i32)), from, ty),
                Place::Copied(offset) => {
                    let from = self.gpr(value, RAX).plus(0);
                    self.copy_bytes(RSP.plus(offset as i32), from, part.size, R11);
                }
            }
        }
        let indirect = callee.filter(|&callee| !self.is_direct(callee)).map(|callee| self.location(callee));
        moves.extend(indirect.map(|callee| (Location::Gpr(R11), callee, Ty::Ptr)));
        self.transfer_all(moves);
        // Code that uses SSE is slow while the upper halves of the registers are in use.
        if self.frame.vector_width > 16 && !assignment.is_wide() {
            self.asm.raw(&CLEAR_UPPER_HALVES);
        }
    }

    pub(super) fn receive_arguments(&mut self) {
        let signature = &self.plan.function.signature;
        self.receive((0..signature.params.len()).map(ValueId::new), &self.plan.request.target.arguments(signature));
    }

    /// Other code leaves anything in the bits above a narrow integer.
    fn receive(&mut self, values: impl Iterator<Item = ValueId> + Clone, assignment: &Assignment) {
        let mut moves = Moves::new();
        for part in &assignment.parts {
            let Some(value) =
                values.clone().nth(part.index).filter(|&value| self.location_of(value) != Location::Nowhere)
            else {
                continue;
            };
            let (to, ty) = part_of(self.location_of(value), self.plan.function.values[value], part);
            let (is_narrow, on_stack) = (ty.is_int() && ty.size() < 8, |offset: u32| RBP.plus(ARGUMENTS).plus(offset));
            let from = match part.place {
                Place::Gpr(register) if let (true, Location::Gpr(own), 1) = (is_narrow, to, assignment.parts.len()) => {
                    return self.narrow(ty, own, register);
                }
                Place::Gpr(register) => {
                    if is_narrow {
                        self.narrow(ty, register, register);
                    }
                    Location::Gpr(register)
                }
                Place::Xmm(register) => Location::Xmm(register),
                Place::Stack(offset) => {
                    if is_narrow {
                        self.narrow(ty, RAX, on_stack(offset));
                        self.asm.store(8, on_stack(offset), RAX);
                    }
                    Location::Memory(on_stack(offset))
                }
                Place::Copied(offset) => Location::Address(on_stack(offset)),
            };
            moves.push((to, from, ty));
        }
        self.transfer_all(moves);
    }

    fn narrow(&mut self, ty: Ty, to: Gpr, from: impl Into<Rm>) {
        self.asm.load(ty.size(), to, from);
        if ty == Ty::Bool {
            self.asm.alu_immediate(Alu::And, 4, to, 1);
        }
    }

    pub(super) fn return_results(&mut self, results: &[Operand]) {
        self.send(results, &self.plan.request.target.results(&self.plan.function.signature.results), None);
        match self.epilogue {
            Some(shared) => self.asm.jump(shared),
            None => {
                self.epilogue =
                    (self.plan.request.goal == Goal::Size && !self.frame.is_omitted).then(|| self.asm.label());
                self.epilogue.inspect(|&shared| self.asm.bind(shared));
                self.leave();
            }
        }
    }

    pub(super) fn leave(&mut self) {
        const RETURN: u8 = 0xC3;
        const RETURN_AND_POP: u8 = 0xC2;
        let (target, signature) = (self.plan.request.target, &self.plan.function.signature);
        self.epilogue();
        let popped = if target.pops(signature) { target.arguments(signature).stack_size } else { 0 };
        match u16::try_from(popped).map(u16::to_le_bytes) {
            Ok([0, 0]) => self.asm.raw(&[RETURN]),
            Ok([low, high]) => self.asm.raw(&[RETURN_AND_POP, low, high]),
            Err(_) => {
                self.asm.pop(R11);
                self.asm.lea(RSP, RSP.plus(popped as i32));
                // A return, unlike a jump, keeps the processor's prediction of returns in step.
                self.asm.push(R11);
                self.asm.raw(&[RETURN]);
            }
        }
        self.note(FrameState::Whole);
    }
}
