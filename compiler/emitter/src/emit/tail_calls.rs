//! Tail calls, in constant stack.
//!
//! Where callers pop the arguments, a tail call may need more room for them than it was given. It then leaves behind
//! the stump of its frame, with [`SPARE_ROOM`] bytes for arguments. Later tail calls know that by the return address.

use cilc_ir::{Call, Signature, Terminator};

use super::Emitter;
use super::calls::{CALL, JUMP};
use super::frame::{ALIGNMENT, ARGUMENTS};
use super::locations::XMM15;
use crate::assembler::{Alu, Condition, Gpr, Memory, RAX, RBP, RSP};
use crate::convention::Place;
use crate::{FrameState, Target};

pub const SPARE_ROOM: u32 = 1024;
const RETURN_ADDRESS: Gpr = Gpr(10);

/// What is left of the function that a stump belonged to. An unwinder looks at the byte before a return address.
#[unsafe(naked)]
unsafe extern "C" fn stump() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_def_cfa rbp, 16",
        ".cfi_offset rbp, -16",
        "nop",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

impl Target {
    /// Whether a terminator of a function with this signature is a tail call that needs more room for its arguments.
    pub(crate) fn leaves_stump(&self, caller: &Signature, terminator: &Terminator) -> bool {
        matches!(terminator, Terminator::TailCall(call) if needs_stump(self, caller, &call.signature))
    }
}

fn needs_stump(target: &Target, caller: &Signature, callee: &Signature) -> bool {
    !target.pops(caller) && target.arguments(callee).stack_size > target.arguments(caller).stack_size
}

impl Emitter<'_> {
    pub(super) fn tail_call(&mut self, call: &Call) {
        let (target, own_signature) = (self.plan.request.target, &self.plan.function.signature);
        let (received, new) = (target.arguments(own_signature), target.arguments(&call.signature));
        let own = received.stack_size;
        // Wide vectors on the stack stay aligned only if they take the very place of others.
        let stays_aligned = new.stack_alignment() == ALIGNMENT
            || own == new.stack_size && received.stack_alignment() >= new.stack_alignment();
        self.send(&call.args, &new, Some(call.callee));
        let (pops, needs_stump) = (target.pops(own_signature), needs_stump(target, own_signature, &call.signature));
        if !stays_aligned || pops != target.pops(&call.signature) || needs_stump && new.stack_size > SPARE_ROOM {
            self.enter(call.callee, CALL);
            self.sites.push((self.asm.here(), self.step));
            return self.leave();
        }
        // The return address can stay where it is if the arguments are all in registers, and as many words are popped.
        if new.parts.iter().all(|part| matches!(part.place, Place::Gpr(_) | Place::Xmm(_)))
            && (!pops || own == new.stack_size)
        {
            self.epilogue();
            self.enter(call.callee, JUMP);
            return self.note(FrameState::Whole);
        }
        self.restore_preserved();
        if needs_stump {
            let has_one = self.asm.label();
            self.asm.set(RETURN_ADDRESS, stump as *const () as u64 + 1);
            self.asm.alu(Alu::Cmp, 8, RETURN_ADDRESS, RBP.plus(8));
            self.asm.jump_if(Condition::EQUAL, has_one);
            self.move_arguments(RBP.plus(-(SPARE_ROOM as i32)), new.stack_size);
            self.enter(call.callee, JUMP);
            self.asm.bind(has_one);
        }
        self.asm.load(8, RETURN_ADDRESS, RBP.plus(8));
        self.asm.load(8, RAX, RBP.plus(0));
        // The new arguments end where the old ones did, or start there if the caller pops them.
        let start = RBP.plus(ARGUMENTS + if pops { own as i32 - new.stack_size as i32 } else { 0 });
        self.move_arguments(start, new.stack_size);
        self.asm.load(8, RBP, RAX);
        self.note(FrameState::Absent);
        self.enter(call.callee, JUMP);
        self.note(FrameState::Whole);
    }

    /// Moves them up from the top of the stack, and puts the return address below them.
    fn move_arguments(&mut self, start: Memory, size: u32) {
        for offset in (0..size).step_by(8).rev() {
            self.asm.load_vector(8, XMM15, RSP.plus(offset as i32));
            self.asm.store_vector(8, start.plus(offset), XMM15);
        }
        self.asm.lea(RSP, start);
        self.asm.push(RETURN_ADDRESS);
    }
}
