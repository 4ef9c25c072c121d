//! Arithmetic, logic and comparison of corresponding lanes, under the names that the portable classes give them.

use cilc_ir::{BinaryOp, Builtin, Conversion, Operand, Predicate, UnaryOp};
use cilc_target::Feature;

use super::Operation;

impl Operation<'_, '_> {
    /// An argument that is a number stands for a vector of it.
    pub fn lanewise(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        if let (Some(op), &[value, count]) = (shift_named(name), args) {
            return Some(self.shift(op, value, count));
        }
        let (ty, count) = (self.ty, self.ty.lane_count());
        let spread =
            |&arg| if self.type_of(arg) == ty.lane() && ty.is_vector() { self.ir().splat(arg, count) } else { arg };
        let args: Vec<Operand> = args.iter().map(spread).collect();
        match args[..] {
            [a] => self.of_one(name, a),
            [a, b] => self.of_two(name, a, b),
            [a, b, c] => self.of_three(name, a, b, c),
            _ => None,
        }
    }

    fn of_one(&mut self, name: &str, a: Operand) -> Option<Operand> {
        let float = self.is_float();
        Some(match name {
            "op_UnaryPlus" => a,
            "op_UnaryNegation" | "Negate" => self.ir().unary(UnaryOp::Negate, a),
            "op_OnesComplement" | "OnesComplement" => self.complement(a),
            "Abs" if float || self.signed => self.builtin(Builtin::Abs, &[a]),
            "Sqrt" | "SquareRoot" if float => self.builtin(Builtin::Sqrt, &[a]),
            "Floor" if float => self.builtin(Builtin::Floor, &[a]),
            "Ceiling" if float => self.builtin(Builtin::Ceiling, &[a]),
            "Round" if float => self.builtin(Builtin::RoundToEven, &[a]),
            "Truncate" if float => self.builtin(Builtin::RoundTowardZero, &[a]),
            "Abs" | "Floor" | "Ceiling" | "Round" | "Truncate" => a,
            "IsZero" => self.comparison_mask(Predicate::Eq, a, Operand::Const(self.ty, 0)),
            "IsNaN" => self.comparison_mask(Predicate::Ne, a, a),
            "IsNegative" | "IsPositive" if float || self.signed => {
                let predicate = if name == "IsNegative" { Predicate::Lt } else { Predicate::Ge };
                let bits = self.as_integers(a);
                self.comparison_mask(predicate, bits, Operand::Const(self.ty.as_integers(), 0))
            }
            _ => return None,
        })
    }

    fn of_two(&mut self, name: &str, a: Operand, b: Operand) -> Option<Operand> {
        let (float, signed) = (self.is_float(), self.signed);
        let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
        Some(match name {
            "AddSaturate" if !float => {
                self.builtin(by_sign(Builtin::AddSaturating, Builtin::AddSaturatingUnsigned), &[a, b])
            }
            "SubtractSaturate" if !float => {
                self.builtin(by_sign(Builtin::SubSaturating, Builtin::SubSaturatingUnsigned), &[a, b])
            }
            "op_Addition" | "Add" | "AddSaturate" => self.ir().binary(BinaryOp::Add, a, b),
            "op_Subtraction" | "Subtract" | "SubtractSaturate" => self.ir().binary(BinaryOp::Sub, a, b),
            "op_Multiply" | "Multiply" => self.ir().binary(BinaryOp::Mul, a, b),
            // x86 cannot divide vectors of integers, and the software does it with the right exceptions.
            "op_Division" | "Divide" if float => self.ir().binary(BinaryOp::Div, a, b),
            "op_BitwiseAnd" | "BitwiseAnd" => self.bitwise(BinaryOp::And, a, b),
            "op_BitwiseOr" | "BitwiseOr" => self.bitwise(BinaryOp::Or, a, b),
            "op_ExclusiveOr" | "Xor" => self.bitwise(BinaryOp::Xor, a, b),
            "AndNot" => self.and_not(a, b),
            "Min" | "MinNative" | "MinNumber" if !float => {
                self.builtin(by_sign(Builtin::Min, Builtin::MinUnsigned), &[a, b])
            }
            "Max" | "MaxNative" | "MaxNumber" if !float => {
                self.builtin(by_sign(Builtin::Max, Builtin::MaxUnsigned), &[a, b])
            }
            "Min" => self.builtin(Builtin::Min, &[a, b]),
            "Max" => self.builtin(Builtin::Max, &[a, b]),
            // As x86 has it: the second operand, unless the first is strictly the one.
            "MinNative" | "MaxNative" => {
                let is_first = self.ir().compare(if name == "MinNative" { Predicate::Lt } else { Predicate::Gt }, a, b);
                self.ir().select(is_first, a, b)
            }
            "CopySign" if float => self.builtin(Builtin::CopySign, &[a, b]),
            _ => self.comparison_mask(self.predicate_named(name)?, a, b),
        })
    }

    fn of_three(&mut self, name: &str, a: Operand, b: Operand, c: Operand) -> Option<Operand> {
        Some(match name {
            "ConditionalSelect" => {
                let (chosen, others) = (self.bitwise(BinaryOp::And, b, a), self.and_not(c, a));
                self.bitwise(BinaryOp::Or, chosen, others)
            }
            "FusedMultiplyAdd" => self.builtin(Builtin::FusedMultiplyAdd, &[a, b, c]),
            "MultiplyAddEstimate" if self.is_float() && self.has(Feature::Fma) => {
                self.builtin(Builtin::FusedMultiplyAdd, &[a, b, c])
            }
            "MultiplyAddEstimate" => {
                let product = self.ir().binary(BinaryOp::Mul, a, b);
                self.ir().binary(BinaryOp::Add, product, c)
            }
            "Clamp" | "ClampNative" => {
                let (max, min) = if name == "Clamp" { ("Max", "Min") } else { ("MaxNative", "MinNative") };
                let raised = self.of_two(max, a, b)?;
                self.of_two(min, raised, c)?
            }
            _ => return None,
        })
    }

    /// The predicate of `Equals`, `LessThan` and their like, for these lanes.
    pub fn predicate_named(&self, name: &str) -> Option<Predicate> {
        let (ordered, unsigned) = match name {
            "Equals" => (Predicate::Eq, Predicate::Eq),
            "LessThan" => (Predicate::Lt, Predicate::LtUn),
            "LessThanOrEqual" => (Predicate::Le, Predicate::LeUn),
            "GreaterThan" => (Predicate::Gt, Predicate::GtUn),
            "GreaterThanOrEqual" => (Predicate::Ge, Predicate::GeUn),
            _ => return None,
        };
        Some(if self.signed || self.is_float() { ordered } else { unsigned })
    }

    /// Integers with every bit set in the lanes where the comparison holds.
    pub fn comparison_mask(&mut self, predicate: Predicate, a: Operand, b: Operand) -> Operand {
        let (holds, ty) = (self.ir().compare(predicate, a, b), self.type_of(a).as_integers());
        self.ir().convert(Conversion::SignExtend, holds, ty)
    }

    /// Which lanes have their highest bit set.
    pub fn sign_bits(&mut self, vector: Operand) -> Operand {
        let bits = self.as_integers(vector);
        let zero = Operand::Const(self.type_of(bits), 0);
        self.ir().compare(Predicate::Lt, bits, zero)
    }

    /// Takes floats too, and gives integers.
    pub fn bitwise(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let (a, b) = (self.as_integers(a), self.as_integers(b));
        self.ir().binary(op, a, b)
    }

    pub fn and_not(&mut self, a: Operand, cleared: Operand) -> Operand {
        let kept = self.complement(cleared);
        self.bitwise(BinaryOp::And, a, kept)
    }

    fn complement(&mut self, a: Operand) -> Operand {
        let bits = self.as_integers(a);
        self.ir().unary(UnaryOp::Not, bits)
    }

    /// The count, or a vector of them, is taken modulo the width of a lane. Floats shift as signed integers.
    fn shift(&mut self, op: BinaryOp, value: Operand, count: Operand) -> Operand {
        let ty = self.ty.as_integers();
        let is_unsigned = !self.signed && !self.is_float();
        let op = if op == BinaryOp::ShiftRight && is_unsigned { BinaryOp::ShiftRightUnsigned } else { op };
        let last_bit = Operand::int(self.type_of(count), (ty.lane().bits() - 1).into());
        let mut counts = self.ir().binary(BinaryOp::And, count, last_bit);
        if !self.is_vector(counts) {
            let count = self.ir().resize(counts, ty.lane(), false);
            counts = self.ir().splat(count, ty.lane_count());
        }
        self.bitwise(op, value, counts)
    }
}

fn shift_named(name: &str) -> Option<BinaryOp> {
    match name {
        "op_LeftShift" | "ShiftLeft" => Some(BinaryOp::ShiftLeft),
        "op_RightShift" | "ShiftRightArithmetic" => Some(BinaryOp::ShiftRight),
        "op_UnsignedRightShift" | "ShiftRightLogical" => Some(BinaryOp::ShiftRightUnsigned),
        _ => None,
    }
}
