//! Where arguments and results travel, as the ahead-of-time backend has them.
//!
//! Managed and C functions use the same registers and stack slots. They differ only in who pops the stack.

use cilc_ir::{Convention, Param, ParamRole, Signature, Ty};
use smallvec::SmallVec;

use crate::Target;
use crate::assembler::{Gpr, RAX, RBX, RCX, RDI, RDX, RSI, Xmm};

pub const ARGUMENT_REGISTERS: [Gpr; 6] = [RDI, RSI, RDX, RCX, Gpr(8), Gpr(9)];
const RESULT_REGISTERS: [Gpr; 3] = [RAX, RDX, RCX];
/// Without `rbp`.
pub const PRESERVED_REGISTERS: [Gpr; 5] = [RBX, Gpr(12), Gpr(13), Gpr(14), Gpr(15)];
const VECTOR_REGISTERS: u8 = 8;
const XMM_SIZE: u32 = 16;

#[derive(Clone, Copy)]
pub enum Place {
    Gpr(Gpr),
    Xmm(Xmm),
    /// From the start of the stack arguments.
    Stack(u32),
    /// The same for the bytes that the value points to.
    Copied(u32),
}

/// A value, or a piece of a vector that is wider than the registers.
#[derive(Clone, Copy)]
pub struct Part {
    /// The value's position in the list.
    pub index: usize,
    pub offset: u32,
    pub size: u32,
    pub place: Place,
}

#[derive(Default)]
pub struct Assignment {
    pub parts: SmallVec<[Part; 8]>,
    /// With the padding that a callee which pops its arguments expects.
    pub stack_size: u32,
    vectors: u8,
}

impl Target {
    pub(crate) fn pops(&self, signature: &Signature) -> bool {
        self.callee_pops && signature.convention == Convention::Managed
    }

    pub(crate) fn arguments(&self, signature: &Signature) -> Assignment {
        let mut assignment = self.assign(signature.params.iter().copied(), &ARGUMENT_REGISTERS);
        if self.pops(signature) {
            // With the return address it makes 16s, so a tail call that resizes it keeps the stack aligned.
            assignment.stack_size = (assignment.stack_size + 8).next_multiple_of(16) - 8;
        }
        assignment
    }

    /// There are never more than fit in registers.
    pub(crate) fn results(&self, types: &[Ty]) -> Assignment {
        self.assign(types.iter().copied().map(Param::plain), &RESULT_REGISTERS)
    }

    fn assign(&self, values: impl Iterator<Item = Param>, integers: &[Gpr]) -> Assignment {
        let (mut all, mut integers) = (Assignment::default(), integers.iter().copied());
        for (index, Param { ty, role }) in values.enumerate() {
            let size = if let ParamRole::ByValue(size) = role {
                size
            } else {
                ty.size().min(self.features.vector_register_size())
            };
            let pieces = if ty.is_vector() { ty.size().div_ceil(size) } else { 1 };
            for offset in (0..pieces).map(|piece| piece * size) {
                let room = if ty.is_vector() { size.next_multiple_of(XMM_SIZE) } else { 8 };
                let place = match role {
                    ParamRole::ByValue(_) => Some(Place::Copied(all.reserve(size.max(1).next_multiple_of(8), 8))),
                    _ if ty.uses_vector_register() => all.next_vector().map(Place::Xmm),
                    _ => integers.next().map(Place::Gpr),
                };
                let place = place.unwrap_or_else(|| Place::Stack(all.reserve(room, room)));
                all.parts.push(Part { index, offset, size, place });
            }
        }
        all
    }
}

impl Assignment {
    /// Whether it needs the upper halves of the vector registers.
    pub fn is_wide(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.place, Place::Xmm(_)) && part.size > XMM_SIZE)
    }

    /// What the callee assumes of the address of its stack arguments.
    pub fn stack_alignment(&self) -> u32 {
        let on_stack = self.parts.iter().filter(|part| matches!(part.place, Place::Stack(_)));
        on_stack.map(|part| part.size.next_power_of_two()).fold(XMM_SIZE, u32::max)
    }

    fn next_vector(&mut self) -> Option<Xmm> {
        (self.vectors < VECTOR_REGISTERS).then(|| {
            self.vectors += 1;
            Xmm(self.vectors - 1)
        })
    }

    fn reserve(&mut self, size: u32, align: u32) -> u32 {
        let start = self.stack_size.next_multiple_of(align);
        self.stack_size = start + size;
        start
    }
}
