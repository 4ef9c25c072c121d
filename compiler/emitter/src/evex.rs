//! Encodes the instructions of [`cilc_ir::evex`], as Intel's manual describes in volume 2, section 2.7.
//!
//! Each is treated as a call of a C function, with the instruction in the place of the `call`. So its vectors are in the
//! first three registers, its integers in `rdi` and `rsi`, and its result in the first vector register or `rax`.

use cilc_ir::evex::Form;
use cilc_ir::{Call, Evex, Operand, Ty};

use crate::assembler::Assembler;
use crate::convention::ARGUMENT_REGISTERS;

/// The mask register that is used, `k1`.
const MASK: u8 = 1;
const KMOVQ: [u8; 3] = [0xC4, 0xE1, 0xFB];

/// What stands for an instruction as a callee. No code has an address of this type.
pub fn as_callee(instruction: Evex) -> Operand {
    Operand::Const(Ty::I8, instruction.0.into())
}

pub fn of_callee(callee: Operand) -> Option<Evex> {
    if let Operand::Const(Ty::I8, number) = callee { Some(Evex(number as u8)) } else { None }
}

pub fn encode(asm: &mut Assembler, instruction: Evex, call: &Call) {
    let result = call.signature.results.first().copied();
    let control = if let [.., Operand::Const(Ty::I8, control)] = call.args[..] { Some(control as u8) } else { None };
    let mut operands = registers(&call.signature.params[..call.args.len() - usize::from(control.is_some())]);
    if let Some((mask, _)) = operands.pop_if(|_| instruction.is_masked()) {
        asm.raw(&[&KMOVQ[..], &[0x92, 0xC0 | MASK << 3 | mask]].concat());
    }
    let types = || operands.iter().map(|operand| operand.1).chain(result);
    let is_testing = instruction.form() == Form::Testing;
    let integer = types().find(|ty| ty.is_int()).filter(|_| !is_testing);
    let (length, is_wide) = (Evex::length(types()), integer.map_or(instruction.is_wide(), |ty| ty == Ty::I64));
    let (register, first, (last, last_type)) = match (instruction.form(), &operands[..]) {
        (Form::MaskedStore, &[to, (from, _)]) => (from, 0, to),
        (Form::MaskedLoad, &[_, from]) => (0, 0, from),
        (_, &[.., (first, _), last]) => (u8::from(is_testing) * MASK, first, last),
        _ => (u8::from(is_testing) * MASK, 0, operands[0]),
    };

    let sources = u8::from(is_wide) << 7 | (!first & 15) << 3 | instruction.prefix();
    let length_code = (length / 16).ilog2() as u8;
    if instruction.uses_vex(length) {
        asm.raw(&[0xC4, 0xE0 | instruction.map(), sources | length_code << 2]);
    } else {
        // A way of rounding takes the place of the length.
        let rounding = control.filter(|_| !instruction.has_immediate());
        let variant = rounding.map_or(length_code << 5, |rounding| (rounding % 4) << 5 | 0x10);
        let mask = u8::from(instruction.is_masked()) * MASK;
        asm.raw(&[0x62, 0xF0 | instruction.map(), sources | 4, variant | 8 | mask]);
    }
    asm.raw(&[instruction.opcode(), if last_type == Ty::Ptr { 0 } else { 0xC0 } | register << 3 | last]);
    asm.raw(control.filter(|_| instruction.has_immediate()).as_slice());
    if is_testing {
        asm.raw(&[&KMOVQ[..], &[0x93, 0xC0 | MASK]].concat());
    }
}

fn registers(params: &[cilc_ir::Param]) -> Vec<(u8, Ty)> {
    let (mut vectors, mut integers) = (0.., ARGUMENT_REGISTERS.iter().map(|register| register.0));
    let next =
        |param: &cilc_ir::Param| Some((if param.ty.is_vector() { vectors.next() } else { integers.next() }?, param.ty));
    params.iter().filter_map(next).collect()
}
