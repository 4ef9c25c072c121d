//! The operations that only compute a value.

use cilc_ir::{BinaryOp, Conversion, Op, Operand, OverflowOp, Predicate, Ty, UnaryOp, ValueId};

use super::Translator;
use crate::interpreter::lanes::Computation;
use crate::interpreter::routine::{Instruction, Relation, Three, unused_bits};

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, op: &Op, result: ValueId) {
        let ty = self.function.values[result];
        match *op {
            _ if ty.is_vector() => self.computation(op, result),
            Op::Binary(op, a, b) => self.binary(op, a, b, result),
            Op::Unary(UnaryOp::Not, a) => self.binary(BinaryOp::Xor, a, Operand::int(ty, -1), result),
            Op::Unary(UnaryOp::Negate, a) if ty.is_float() => {
                let cells = self.three(a, Operand::Const(ty, 1 << (ty.bits() - 1)), result);
                self.emit(Instruction::Xor(cells));
            }
            Op::Unary(UnaryOp::Negate, a) => self.binary(BinaryOp::Sub, Operand::Const(ty, 0), a, result),
            Op::Compare(predicate, a, b) => self.compare(predicate, a, b, result),
            Op::Convert(conversion, a) if !self.function.type_of(a).is_vector() => self.convert(conversion, a, result),
            Op::Select { condition, if_true, if_false } => {
                let [condition, from, otherwise] = [condition, if_true, if_false].map(|operand| self.cell(operand));
                let to = self.cells.define(result);
                self.emit(Instruction::Move { unused: 0, to, from: otherwise });
                self.emit(Instruction::MoveIf { to, condition, from });
            }
            _ => self.computation(op, result),
        }
    }

    pub(super) fn three(&mut self, a: Operand, b: Operand, result: ValueId) -> Three {
        Three { a: self.cell(a), b: self.cell(b), to: self.cells.define(result) }
    }

    fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand, result: ValueId) {
        let cells = self.three(a, b, result);
        self.emit(binary_instruction(op, self.function.values[result], cells));
    }

    pub(super) fn overflowing(&mut self, op: OverflowOp, a: Operand, b: Operand, result: ValueId, flag: ValueId) {
        let wrapping = match op {
            OverflowOp::Add | OverflowOp::AddUnsigned => BinaryOp::Add,
            OverflowOp::Sub | OverflowOp::SubUnsigned => BinaryOp::Sub,
            OverflowOp::Mul | OverflowOp::MulUnsigned => BinaryOp::Mul,
        };
        let (ty, cells, to) = (self.function.values[result], self.three(a, b, result), self.cells.define(flag));
        self.emit(binary_instruction(wrapping, ty, cells));
        self.emit(Instruction::Overflows(op, ty, Three { to, ..cells }));
    }

    fn compare(&mut self, predicate: Predicate, a: Operand, b: Operand, result: ValueId) {
        use Predicate::*;
        let (ty, mut cells) = (self.function.type_of(a), self.three(a, b, result));
        if ty.is_float() {
            return self.emit(Instruction::CompareFloats(predicate, ty, cells));
        }
        if matches!(predicate, Gt | Ge | GtUn | GeUn) {
            (cells.a, cells.b) = (cells.b, cells.a);
        }
        let relation = match predicate {
            Eq => Relation::Equal,
            Ne => Relation::NotEqual,
            Lt | Gt if ty != Ty::Ptr => Relation::Less,
            Le | Ge if ty != Ty::Ptr => Relation::LessOrEqual,
            Lt | Gt | LtUn | GtUn => Relation::Below,
            Le | Ge | LeUn | GeUn => Relation::BelowOrEqual,
        };
        self.emit(Instruction::Compare(relation, unused_bits(ty), cells));
        self.last_result = Some(result);
    }

    fn convert(&mut self, conversion: Conversion, a: Operand, result: ValueId) {
        let (from_ty, ty) = (self.function.type_of(a), self.function.values[result]);
        let (from, to, unused) = (self.cell(a), self.cells.define(result), unused_bits(ty));
        self.emit(match conversion {
            Conversion::Truncate | Conversion::ZeroExtend | Conversion::Reinterpret => {
                Instruction::Move { unused, to, from }
            }
            Conversion::SignExtend => Instruction::SignExtend { from_unused: unused_bits(from_ty), unused, to, from },
            _ => Instruction::Convert { conversion, from_ty, ty, to, from },
        });
    }

    pub(super) fn computation(&mut self, op: &Op, result: ValueId) {
        let mut operands = Vec::new();
        op.for_each_operand(&mut |&operand| operands.push((self.function.type_of(operand), self.cell(operand))));
        let result = (self.function.values[result], self.cells.define(result));
        self.emit(Instruction::Compute(self.routine.computations.len() as u32));
        self.routine.computations.push(Computation { op: op.clone(), operands, result });
    }
}

fn binary_instruction(op: BinaryOp, ty: Ty, cells: Three) -> Instruction {
    let unused = unused_bits(ty);
    match op {
        _ if ty == Ty::F32 => Instruction::Single(op, cells),
        _ if ty == Ty::F64 => Instruction::Double(op, cells),
        BinaryOp::Add => Instruction::Add(unused, cells),
        BinaryOp::Sub => Instruction::Subtract(unused, cells),
        BinaryOp::Mul => Instruction::Multiply(unused, cells),
        BinaryOp::Div => Instruction::Divide(unused, cells),
        BinaryOp::Rem => Instruction::Remainder(unused, cells),
        BinaryOp::DivUnsigned => Instruction::DivideUnsigned(cells),
        BinaryOp::RemUnsigned => Instruction::RemainderUnsigned(cells),
        BinaryOp::And => Instruction::And(cells),
        BinaryOp::Or => Instruction::Or(cells),
        BinaryOp::Xor => Instruction::Xor(cells),
        BinaryOp::ShiftLeft => Instruction::ShiftLeft(unused, cells),
        BinaryOp::ShiftRight => Instruction::ShiftRight(unused, cells),
        BinaryOp::ShiftRightUnsigned => Instruction::ShiftRightUnsigned(cells),
    }
}
