//! The conversions of AVX-512. A result with more lanes than the source has zeros in the rest.

use cilc_ir::{Operand, Ty};

use crate::error::Result;
use crate::intrinsics::simd::Operation;

impl Operation<'_, '_> {
    pub(super) fn avx512_conversion(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        let is_scalar = name.starts_with("ConvertScalar");
        let (source, to) = (self.params[usize::from(is_scalar)], self.result_ty());
        let names_rounding = args.len() > 1 + usize::from(is_scalar);
        if names_rounding || source.ty.lane().is_float() && !to.lane().is_float() {
            let is_packed = !is_scalar && to.is_vector();
            let truncation = if name.ends_with("WithTruncation") { "t" } else { "" };
            let from = abbreviation(source.ty.lane(), source.signed, is_packed);
            let to = abbreviation(to.lane(), self.is_result_signed(), is_packed);
            return self.evex(&format!("vcvt{truncation}{from}2{to}"), args);
        }
        if is_scalar {
            let converted = self.convert_lanes(args[1], source.signed);
            return Ok(Some(self.ir().insert_lane(args[0], Operand::i32(0), converted)));
        }
        let mut lanes = self.ir().slice(args[0], 0, to.lane_count().min(source.ty.lane_count()));
        if name.ends_with("WithSaturation") {
            lanes = self.clamp_to_width(lanes, to.lane().bits());
        }
        let converted = self.convert_lanes(lanes, source.signed);
        Ok(Some(self.ir().slice(converted, 0, to.lane_count())))
    }
}

/// What a conversion's mnemonic calls a type.
fn abbreviation(lane: Ty, signed: bool, is_packed: bool) -> String {
    let (kind, sign) = (if is_packed { 'p' } else { 's' }, if signed { "" } else { "u" });
    match lane {
        Ty::F32 => format!("{kind}s"),
        Ty::F64 => format!("{kind}d"),
        _ if !is_packed => format!("{sign}si"),
        Ty::I32 => format!("{sign}dq"),
        _ => format!("{sign}qq"),
    }
}
