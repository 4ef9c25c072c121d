//! How the result is returned, what was computed at compile time, and which divisions are left.

use cilc_ir::{BinaryOp, Op, Operand, Terminator, Ty};
use cilc_metadata::{ArithmeticOp, BranchCondition, Instruction};
use cilc_types::{Primitive, TypeId};
use iced_x86::Mnemonic;

use super::Notes;
use crate::model::NoteKind;

const INTEGER_RESULTS: [[&str; 4]; 3] =
    [["al", "ax", "eax", "rax"], ["dl", "dx", "edx", "rdx"], ["cl", "cx", "ecx", "rcx"]];

impl Notes<'_> {
    pub(super) fn on_values(&mut self) {
        if let Some(text) = self.describe_result() {
            self.add(NoteKind::Return, None, text);
        }
        for (block, inst) in self.all_insts() {
            use Mnemonic::*;
            let kind = match inst.x86.mnemonic() {
                Div | Idiv => "integer",
                Divss | Divsd | Divps | Divpd | Vdivss | Vdivsd | Vdivps | Vdivpd => "floating-point",
                _ => continue,
            };
            let text = format!("{kind} division{}", self.in_loop(block));
            self.add_found(NoteKind::Division, inst.origin, Some(block), text);
        }
        if self.names.compiled.optimized {
            self.on_folding();
        }
    }

    fn describe_result(&self) -> Option<String> {
        let (signature, ty) = (&self.function.signature, self.types.signature(self.method).ok()?.return_type);
        if ty == TypeId::VOID || signature.never_returns {
            return None;
        }
        let name = self.type_name(ty);
        if signature.results.is_empty() {
            let size = self.types.layout(ty).ok()?.size;
            return Some(format!("returns {name}, {size} bytes, in the caller's slot, whose address comes in rdi"));
        }
        let (mut integers, mut floats) = (INTEGER_RESULTS.iter(), 0..);
        let registers = signature.results.iter().map(|&part| match register_width(part) {
            Some(width) => Some(integers.next()?[width].to_owned()),
            None => Some(format!("xmm{}", floats.next()?)),
        });
        let registers = registers.collect::<Option<Vec<_>>>()?.join(", ");
        Some(match self.report.constant_result.and_then(|value| show_constant(value, self.types.scalar(ty)?)) {
            Some(value) => format!("returns the constant {value} in {registers}: it was computed at compile time"),
            None => format!("returns {name} in {registers}"),
        })
    }

    fn on_folding(&mut self) {
        for (at, site) in self.own_sites() {
            let text = match site.instruction {
                Instruction::Arithmetic(
                    ArithmeticOp::Div | ArithmeticOp::DivUnsigned | ArithmeticOp::Rem | ArithmeticOp::RemUnsigned,
                ) if !self.may_hold(&[NoteKind::Division], at) => self.ops_at(at).find_map(describe_division),
                Instruction::LoadStatic(token) if self.is_live(at) && self.ops_at(at).next().is_none() => {
                    let field = self.types.resolve_field(site.context, token).ok();
                    let field = field.filter(|&field| self.types.is_init_only(field));
                    field.map(|field| format!("{} is known at compile time", self.types.field_name(field)))
                }
                Instruction::Branch { condition, .. } if condition != BranchCondition::Always => {
                    let is_decided = self.is_live(at) && !self.branches_at(at);
                    is_decided.then(|| "the condition is known at compile time, so it is not tested".to_owned())
                }
                _ => None,
            };
            if let Some(text) = text {
                self.add(NoteKind::Folded, Some(at), text);
            }
        }
    }

    /// Whether an instruction can be reached, going by the branches that the IR still has.
    pub(super) fn is_live(&self, at: cilc_ir::IlOffset) -> bool {
        let Some(body) = self.body(self.method) else { return false };
        // Either it leaves a trace up to the end of its basic block, or nothing that was folded comes before it.
        let ends_block = |instruction: &Instruction| !instruction.targets().is_empty() || !instruction.falls_through();
        let (before, after) = body.code.split_at(body.code.partition_point(|&(offset, _)| offset < at.0));
        let start = before.iter().rfind(|(_, instruction)| ends_block(instruction)).map(|&(offset, _)| offset + 1);
        let end = after.iter().find(|(_, instruction)| ends_block(instruction)).map_or(u32::MAX, |&(offset, _)| offset);
        let Some(start) = start else { return true };
        let blocks = self.function.blocks.values();
        let mut offsets = blocks.flat_map(|block| block.insts.iter().map(|inst| inst.at).chain([block.terminator_at]));
        offsets.any(|at| (start..=end).contains(&at.offset.0))
    }

    fn branches_at(&self, at: cilc_ir::IlOffset) -> bool {
        let mut blocks = self.function.blocks.values();
        self.ops_at(at).next().is_some()
            || blocks.any(|block| block.terminator_at.offset == at && !matches!(block.terminator, Terminator::Jump(..)))
    }
}

/// The column of [`INTEGER_RESULTS`] for a result, unless it goes in a vector register.
fn register_width(ty: Ty) -> Option<usize> {
    (ty.is_int() || ty == Ty::Ptr).then(|| ty.size().ilog2() as usize)
}

fn describe_division(op: &Op) -> Option<String> {
    use BinaryOp::*;
    let &Op::Binary(op @ (Div | Rem | DivUnsigned | RemUnsigned), _, divisor) = op else { return None };
    let is_signed = matches!(op, Div | Rem);
    let divisor: i128 = if is_signed { divisor.as_signed()?.into() } else { divisor.as_unsigned()?.into() };
    let way = match (op, divisor.unsigned_abs().is_power_of_two()) {
        (Div, true) => "a shift does, after a correction that rounds a negative number towards zero",
        (Rem, true) => "a mask does, with a correction for negative numbers",
        (DivUnsigned, true) => "a shift does",
        (_, true) => "a mask does",
        (_, false) => "a multiplication by its scaled reciprocal does",
    };
    Some(format!("dividing by {divisor} needs no divide instruction: {way}"))
}

fn show_constant(value: Operand, ty: Primitive) -> Option<String> {
    let Operand::Const(_, bits) = value else { return None };
    Some(match ty {
        Primitive::F64 => format!("{:?}", f64::from_bits(bits)),
        Primitive::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Primitive::Bool => (bits != 0).to_string(),
        _ if ty.is_signed_integer() => value.as_signed()?.to_string(),
        _ => bits.to_string(),
    })
}
