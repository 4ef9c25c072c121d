//! Arithmetic in the vector registers, on floats and on vectors.

use cilc_ir::{BinaryOp, Builtin, Conversion, Operand, Predicate, Ty, ValueId, X86};
use cilc_target::Feature;

use super::Emitter;
use super::locations::{Location, XMM14, XMM15, bytes_of};
use crate::assembler::{Condition, RAX, Simd, Xmm};
use crate::vector_ops::{self, floating};

const FROM_GPR: Simd = Simd::new(0x66, 1, 0x6E);
const TO_GPR: Simd = Simd::new(0x66, 1, 0x7E);
pub const XOR: Simd = Simd::new(0, 1, 0x57);
const LEGAL: &str = "legalising leaves only what has an instruction";

impl Emitter<'_> {
    /// Gives the register that has the result, which is `to` unless that is needed for `b`.
    fn combine(&mut self, (op, immediate): (Simd, Option<u8>), a: Operand, b: Operand, mut to: Xmm) -> Xmm {
        let ty = self.type_of(a);
        let b = self.xmm(b, XMM14);
        let mut first = self.xmm(a, XMM15);
        if !self.has(Feature::Avx) {
            to = if to == b && first != b { XMM15 } else { to };
            self.transfer(Location::Xmm(to), Location::Xmm(first), ty);
            first = to;
        }
        self.asm.simd(op, ty.size(), to.0, Some(first), b);
        self.asm.raw(immediate.as_slice());
        to
    }

    fn define_combined(&mut self, instruction: (Simd, Option<u8>), a: Operand, b: Operand, result: ValueId) {
        let to = self.combine(instruction, a, b, self.vector_target(result));
        self.define_vector(result, to);
    }

    pub(super) fn floating_binary(&mut self, op: BinaryOp, a: Operand, b: Operand, result: ValueId) {
        let ty = self.type_of(a);
        match (vector_ops::shift(op, ty), b) {
            (Some(shift), Operand::Const(_, count)) => {
                self.define_combined((shift, None), a, Operand::Const(Ty::F64, count), result)
            }
            _ => self.define_combined((vector_ops::binary(op, ty).expect(LEGAL), None), a, b, result),
        }
    }

    pub(super) fn machine(&mut self, instruction: X86, args: &[Operand], result: ValueId) {
        self.define_combined((vector_ops::machine(instruction).expect(LEGAL), None), args[0], args[1], result);
    }

    pub(super) fn floating_negate(&mut self, a: Operand, result: ValueId) {
        let ty = self.type_of(a);
        self.floating_binary(BinaryOp::Xor, a, Operand::Const(ty, 1 << (ty.lane().bits() - 1)), result);
    }

    pub(super) fn floating_builtin(&mut self, builtin: Builtin, args: &[Operand], result: ValueId) {
        let (ty, to) = (self.type_of(args[0]), self.vector_target(result));
        match (builtin, args) {
            (Builtin::Abs, &[a]) if ty.lane().is_float() => {
                self.floating_binary(BinaryOp::And, a, Operand::Const(ty, u64::MAX >> (65 - ty.lane().bits())), result)
            }
            (_, &[a, b, c]) => {
                // `vfmadd231` adds to its first operand, and its last may be in memory.
                let op = Simd::new(0x66, 2, 0xB8 | u8::from(!ty.is_vector())).sized(ty.lane().size());
                self.transfer(Location::Xmm(XMM15), self.location(c), ty);
                let a = self.xmm(a, XMM14);
                let b = match self.location(b) {
                    Location::Memory(memory) => memory.into(),
                    Location::Constant(own, bits) => self.constant(bytes_of(own, bits)),
                    _ => self.xmm(b, XMM14).into(),
                };
                self.asm.simd(op, ty.size(), XMM15.0, Some(a), b);
                self.define_vector(result, XMM15);
            }
            (_, &[a, b]) => self.define_combined(vector_ops::builtin(builtin, ty).expect(LEGAL), a, b, result),
            _ => {
                let ((op, immediate), a) = (vector_ops::builtin(builtin, ty).expect(LEGAL), self.xmm(args[0], XMM14));
                // A scalar instruction takes its upper lanes from another source, which it would have to wait for.
                self.asm.simd(op, ty.size(), to.0, (!ty.is_vector()).then_some(a), a);
                self.asm.raw(immediate.as_slice());
                self.define_vector(result, to);
            }
        }
    }

    pub(super) fn compare_lanes(&mut self, predicate: Predicate, a: Operand, b: Operand, result: ValueId) {
        self.define_combined(vector_ops::comparison(predicate, self.type_of(a)).expect(LEGAL), a, b, result);
    }

    /// Sets the flags. An unordered pair reads as below and equal at once.
    pub(super) fn compare_floats(&mut self, predicate: Predicate, a: Operand, b: Operand) -> Condition {
        let ty = self.type_of(a);
        let condition = match predicate {
            Predicate::Eq | Predicate::Ne => {
                let mask = self.combine(vector_ops::comparison(predicate, ty).expect(LEGAL), a, b, XMM15);
                self.asm.simd(TO_GPR, 4, mask.0, None, RAX);
                self.asm.test(4, RAX, RAX);
                return Condition::NOT_EQUAL;
            }
            Predicate::Gt => Condition::ABOVE,
            Predicate::Ge => Condition::ABOVE_OR_EQUAL,
            Predicate::LtUn => Condition::BELOW,
            Predicate::LeUn => Condition::BELOW_OR_EQUAL,
            _ => return self.compare_floats(vector_ops::swapped(predicate), b, a),
        };
        let (a, b) = (self.xmm(a, XMM15), self.xmm(b, XMM14));
        self.asm.simd(Simd::new(if ty == Ty::F64 { 0x66 } else { 0 }, 1, 0x2E), 16, a.0, None, b);
        condition
    }

    pub(super) fn floating_convert(&mut self, conversion: Conversion, a: Operand, result: ValueId) {
        let (from, ty, to) = (self.type_of(a), self.plan.function.values[result], self.vector_target(result));
        match conversion {
            Conversion::Reinterpret if ty.uses_vector_register() => return self.bits_to_vector(a, result),
            Conversion::Reinterpret => return self.vector_to_bits(a, result),
            Conversion::FloatToSigned => {
                let (a, to) = (self.xmm(a, XMM14), self.target(result));
                self.asm.simd(floating(0x2C, from).sized(8), 16, to.0, None, a);
                return self.define(result, to);
            }
            Conversion::FloatToFloat => {
                let a = self.xmm(a, XMM14);
                self.asm.simd(floating(0x5A, from), 16, to.0, Some(a), a);
            }
            _ if ty.is_vector() => {
                let a = self.xmm(a, XMM14);
                self.asm.simd(Simd::new(0, 1, 0x5B), ty.size(), to.0, None, a);
            }
            _ => {
                let a = self.rm(a, RAX);
                // The conversion keeps the upper lanes, and would wait for whatever wrote them last.
                self.asm.simd(XOR, 16, to.0, Some(to), to);
                self.asm.simd(floating(0x2A, ty).sized(8), 16, to.0, Some(to), a);
            }
        }
        self.define_vector(result, to);
    }

    fn bits_to_vector(&mut self, a: Operand, result: ValueId) {
        let a = self.gpr(a, RAX);
        match self.location_of(result) {
            Location::Xmm(to) => self.asm.simd(FROM_GPR.sized(8), 16, to.0, None, a),
            _ => self.define(result, a),
        }
    }

    fn vector_to_bits(&mut self, a: Operand, result: ValueId) {
        let (size, to) = (self.type_of(a).size(), self.target(result));
        let a = self.xmm(a, XMM14);
        self.asm.simd(TO_GPR.sized(size), 16, a.0, None, to);
        self.define_wrapped(result, to);
    }

    pub(super) fn splat(&mut self, lane: Operand, result: ValueId) {
        let (ty, to) = (self.plan.function.values[result], self.vector_target(result));
        let lane = if ty.lane().is_float() {
            self.xmm(lane, XMM14)
        } else {
            let bits = self.gpr(lane, RAX);
            self.asm.simd(FROM_GPR.sized(8), 16, XMM14.0, None, bits);
            XMM14
        };
        let opcode = [0x78, 0x79, 0x58, 0x59][ty.lane().size().ilog2() as usize];
        self.asm.simd(Simd::new(0x66, 2, opcode), ty.size(), to.0, None, lane);
        self.define_vector(result, to);
    }

    pub(super) fn mask_bits(&mut self, mask: Operand, result: ValueId) {
        let (ty, to) = (self.type_of(mask), self.target(result));
        let op = match ty.lane() {
            Ty::I8 => Simd::new(0x66, 1, 0xD7),
            Ty::I32 => Simd::new(0, 1, 0x50),
            _ => Simd::new(0x66, 1, 0x50),
        };
        let mask = self.xmm(mask, XMM14);
        self.asm.simd(op, ty.size(), to.0, None, mask);
        self.define(result, to);
    }
}
