//! The x86 arithmetic, comparisons and conversions that portable operations can express.

use cilc_ir::{BinaryOp, Builtin, Operand, Predicate, Ty, UnaryOp, X86};

use crate::intrinsics::simd::Operation;

/// Methods that are a portable operation under another name.
const SYNONYMS: [(&str, &str); 10] = [
    ("And", "BitwiseAnd"),
    ("Max", "MaxNative"),
    ("Min", "MinNative"),
    ("MultiplyAdd", "FusedMultiplyAdd"),
    ("MultiplyLow", "Multiply"),
    ("Or", "BitwiseOr"),
    ("RoundToNearestInteger", "Round"),
    ("RoundToNegativeInfinity", "Floor"),
    ("RoundToPositiveInfinity", "Ceiling"),
    ("RoundToZero", "Truncate"),
];

/// What follows `Compare` in a method's name. A negated relation holds for NaN.
const RELATIONS: [(&str, Predicate); 10] = [
    ("Equal", Predicate::Eq),
    ("NotEqual", Predicate::Ne),
    ("LessThan", Predicate::Lt),
    ("LessThanOrEqual", Predicate::Le),
    ("GreaterThan", Predicate::Gt),
    ("GreaterThanOrEqual", Predicate::Ge),
    ("NotLessThan", Predicate::GeUn),
    ("NotLessThanOrEqual", Predicate::GtUn),
    ("NotGreaterThan", Predicate::LeUn),
    ("NotGreaterThanOrEqual", Predicate::LtUn),
];

fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
}

impl Operation<'_, '_> {
    pub(super) fn x86_arithmetic(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        Some(match (name, args) {
            (_, &[a, b]) if let Some(relation) = name.strip_prefix("Compare") => self.x86_comparison(relation, a, b)?,
            _ if name.starts_with("Convert") => self.x86_conversion(name, args)?,
            ("AndNot", &[cleared, a]) => self.and_not(a, cleared),
            ("MoveMask", &[vector]) => self.most_significant_bits(vector),
            ("RoundCurrentDirection", &[a]) => self.builtin(Builtin::RoundByMode, &[a]),
            ("Multiply", &[a, b]) if !self.is_float() => {
                let (a, b) = (self.widen_even_lanes(a), self.widen_even_lanes(b));
                self.ir().binary(BinaryOp::Mul, a, b)
            }
            ("MultiplyHigh", _) => {
                let [narrow, wide] =
                    if self.signed { [X86::Pmulhw, X86::Pmulhw256] } else { [X86::Pmulhuw, X86::Pmulhuw256] };
                self.instruction(if self.ty.size() == 32 { wide } else { narrow }, args, self.ty)
            }
            ("MultiplySubtractAdd", &[a, b, c]) => {
                let negated = self.ir().unary(UnaryOp::Negate, c);
                self.instruction(super::table::find("MultiplyAddSubtract", self.ty)?, &[a, b, negated], self.ty)
            }
            ("MultiplySubtract" | "MultiplyAddNegated" | "MultiplySubtractNegated", &[a, b, c]) => {
                let a = if name.ends_with("Negated") { self.ir().unary(UnaryOp::Negate, a) } else { a };
                let c = if name.contains("Subtract") { self.ir().unary(UnaryOp::Negate, c) } else { c };
                self.builtin(Builtin::FusedMultiplyAdd, &[a, b, c])
            }
            ("BlendVariable", &[a, b, mask]) => {
                // Integers of every width are chosen byte by byte.
                let lane = if self.is_float() { self.ty.lane() } else { Ty::I8 };
                let [a, b, mask] = [a, b, mask].map(|vector| self.ir().relane(vector, lane));
                let is_second = self.sign_bits(mask);
                self.ir().select(is_second, b, a)
            }
            _ if args.iter().all(|&arg| self.is_vector(arg)) => {
                self.lanewise(look_up(&SYNONYMS, name).unwrap_or(name), args)?
            }
            _ => return None,
        })
    }

    fn x86_comparison(&mut self, relation: &str, a: Operand, b: Operand) -> Option<Operand> {
        // The two forms differ only in a floating-point exception, which .NET keeps masked.
        if let Some(relation) = relation.strip_prefix("ScalarOrdered").or(relation.strip_prefix("ScalarUnordered")) {
            let (a, b) = (self.first_lane(a), self.first_lane(b));
            return Some(self.ir().compare(look_up(&RELATIONS, relation)?, a, b));
        }
        let (is_number, both) = match relation {
            "Ordered" => (Predicate::Eq, BinaryOp::And),
            "Unordered" => (Predicate::Ne, BinaryOp::Or),
            _ => {
                return Some(self.comparison_mask(
                    self.predicate_named(relation).or(look_up(&RELATIONS, relation))?,
                    a,
                    b,
                ));
            }
        };
        let [a, b] = [a, b].map(|vector| self.comparison_mask(is_number, vector, vector));
        Some(self.bitwise(both, a, b))
    }

    /// Those from floats to integers are in the table.
    fn x86_conversion(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        Some(match *args {
            [vector] if name.starts_with("ConvertToVector") => {
                let count = self.result_ty().lane_count();
                let lanes = self.ir().slice(vector, 0, count);
                self.convert_lanes(lanes, self.signed)
            }
            [vector] if self.is_vector(vector) => self.first_lane(vector),
            [number] => self.alone(number),
            [upper, source] => {
                let number = if self.is_vector(source) { self.first_lane(source) } else { source };
                let converted = self.convert_lanes(number, true);
                self.ir().insert_lane(upper, Operand::i32(0), converted)
            }
            _ => return None,
        })
    }

    fn widen_even_lanes(&mut self, vector: Operand) -> Operand {
        let pairs = self.ir().relane(vector, Ty::I64);
        let half = Operand::int(self.type_of(pairs), Ty::I32.bits().into());
        let raised = self.ir().binary(BinaryOp::ShiftLeft, pairs, half);
        let shift = if self.signed { BinaryOp::ShiftRight } else { BinaryOp::ShiftRightUnsigned };
        self.ir().binary(shift, raised, half)
    }
}
