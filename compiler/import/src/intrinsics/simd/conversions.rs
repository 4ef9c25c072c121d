//! The portable conversions between the types of lanes.

use cilc_ir::{BinaryOp, Builtin, Conversion, Operand, Predicate, Ty, X86};

use super::Operation;

impl Operation<'_, '_> {
    pub fn conversion(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        let (to, half) = (self.result_ty(), self.ty.lane_count() / 2);
        Some(match (name, args) {
            ("ConvertToSingle" | "ConvertToDouble", &[vector]) => self.convert_lanes(vector, self.signed),
            ("ConvertToInt32", &[vector]) => self.saturate_to_int32(vector),
            ("ConvertToInt32Native", &[vector]) => self.truncate_to_int32(vector),
            ("ConvertToInt64" | "ConvertToInt64Native", &[vector]) => {
                self.ir().convert(Conversion::FloatToSigned, vector, to)
            }
            (_, &[vector]) if name.starts_with("ConvertToUInt") => {
                self.ir().convert(Conversion::FloatToUnsigned, vector, to)
            }
            ("WidenLower" | "WidenUpper", &[vector]) => {
                let lanes = self.ir().slice(vector, if name == "WidenLower" { 0 } else { half }, half);
                self.convert_lanes(lanes, self.signed)
            }
            ("Narrow" | "NarrowWithSaturation", &[lower, upper]) => {
                let mut lanes = self.ir().concatenate(lower, upper);
                if name == "NarrowWithSaturation" && !self.is_float() {
                    lanes = self.clamp_to_width(lanes, to.lane().bits());
                }
                self.convert_lanes(lanes, self.signed)
            }
            _ => return None,
        })
    }

    /// Converts each lane to that of the result, which is not an integer if the source is a float.
    pub fn convert_lanes(&mut self, source: Operand, signed: bool) -> Operand {
        let from = self.type_of(source);
        let to = from.with_lane(self.result_ty().lane());
        let conversion = match (from.lane().is_float(), to.lane().is_float()) {
            (true, _) => Conversion::FloatToFloat,
            (false, true) if signed => Conversion::SignedToFloat,
            (false, true) => Conversion::UnsignedToFloat,
            _ if to.size() < from.size() => Conversion::Truncate,
            _ if signed => Conversion::SignExtend,
            _ => Conversion::ZeroExtend,
        };
        self.ir().convert(conversion, source, to)
    }

    /// Limits each lane to what so many bits can hold.
    pub fn clamp_to_width(&mut self, lanes: Operand, bits: u32) -> Operand {
        let ty = self.type_of(lanes);
        if !self.signed {
            return self.builtin(Builtin::MinUnsigned, &[lanes, Operand::int(ty, (1 << bits) - 1)]);
        }
        let lowered = self.builtin(Builtin::Min, &[lanes, Operand::int(ty, (1 << (bits - 1)) - 1)]);
        self.builtin(Builtin::Max, &[lowered, Operand::int(ty, -(1 << (bits - 1)))])
    }

    /// What the processor gives: the lowest integer for NaN and for whatever is out of range.
    fn truncate_to_int32(&mut self, floats: Operand) -> Operand {
        let ty = self.type_of(floats);
        if ty.size() > self.register_size() {
            let half = ty.lane_count() / 2;
            let [lower, upper] = [0, half].map(|start| {
                let part = self.ir().slice(floats, start, half);
                self.truncate_to_int32(part)
            });
            return self.ir().concatenate(lower, upper);
        }
        let name = if ty.size() == 16 { X86::Cvttps2dq } else { X86::Cvttps2dq256 };
        self.instruction(name, &[floats], ty.as_integers())
    }

    /// The plain conversion would go one lane at a time.
    fn saturate_to_int32(&mut self, floats: Operand) -> Operand {
        let truncated = self.truncate_to_int32(floats);
        let limit = Operand::float(self.ty, (1_u64 << (Ty::I32.bits() - 1)) as f64);
        let too_large = self.comparison_mask(Predicate::Ge, floats, limit);
        let is_number = self.comparison_mask(Predicate::Eq, floats, floats);
        // The complement of the lowest integer is the highest.
        let saturated = self.bitwise(BinaryOp::Xor, truncated, too_large);
        self.bitwise(BinaryOp::And, saturated, is_number)
    }
}
