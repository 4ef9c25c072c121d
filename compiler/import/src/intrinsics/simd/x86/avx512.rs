//! The methods of AVX-512, and of the sets that came with it. What has no rule here is a wider form of an older method.

use cilc_ir::{BinaryOp, Builtin, Evex, MachineOp, Op, Operand, Predicate, Ty};

use super::COMPARISON_MODES;
use crate::error::Result;
use crate::intrinsics::simd::operation::{Lowered, Operation};

/// `FloatRoundingMode` has four values, which end here.
const ROUNDING_MODES_END: u32 = 12;

/// Methods on floats, by the stem of their mnemonics. Each may have a `Scalar` form.
const ON_FLOATS: [(&str, &str); 12] = [
    ("Classify", "vfpclass"),
    ("Fixup", "vfixupimm"),
    ("FusedMultiplyAddSubtract", "vfmaddsub213"),
    ("FusedMultiplySubtractAdd", "vfmsubadd213"),
    ("GetExponent", "vgetexp"),
    ("GetMantissa", "vgetmant"),
    ("Range", "vrange"),
    ("Reciprocal14", "vrcp14"),
    ("ReciprocalSqrt14", "vrsqrt14"),
    ("Reduce", "vreduce"),
    ("RoundScale", "vrndscale"),
    ("Scale", "vscalef"),
];

/// The same for those that are portable unless they name a way of rounding.
const ROUNDED: [(&str, &str); 9] = [
    ("Add", "vadd"),
    ("Divide", "vdiv"),
    ("FusedMultiplyAdd", "vfmadd213"),
    ("FusedMultiplyAddNegated", "vfnmadd213"),
    ("FusedMultiplySubtract", "vfmsub213"),
    ("FusedMultiplySubtractNegated", "vfnmsub213"),
    ("Multiply", "vmul"),
    ("Sqrt", "vsqrt"),
    ("Subtract", "vsub"),
];

impl Operation<'_, '_> {
    pub(super) fn avx512(&mut self, name: &str) -> Result<Lowered> {
        let args = self.args.clone();
        if let Some(lowered) = self.under_mask(name, &args) {
            return Ok(lowered);
        }
        let result = match name {
            _ if name.starts_with("Convert") => self.avx512_conversion(name, &args)?,
            _ if let Some(result) = self.on_any_lanes(name, &args) => Some(result),
            _ if self.is_float() => self.on_float_lanes(name, &args)?,
            _ => self.on_integer_lanes(name, &args)?,
        };
        result.map_or_else(|| self.x86(name.strip_prefix("Fused").unwrap_or(name)), |value| Ok(Lowered::Value(value)))
    }

    /// The last argument may be an immediate or a way of rounding, which need not be a constant.
    pub(super) fn evex(&mut self, mnemonic: &str, args: &[Operand]) -> Result<Option<Operand>> {
        let Ok(instruction) = mnemonic.parse::<Evex>() else { return Ok(None) };
        let [ref sources @ .., control] = *args else { return Ok(None) };
        if self.type_of(control) != Ty::I8 {
            return Ok(Some(self.emit_evex(instruction, args.to_vec())));
        }
        let (limit, distinct) = match mnemonic {
            "vcmpps" | "vcmppd" => (Some(COMPARISON_MODES), COMPARISON_MODES),
            _ if mnemonic.starts_with("vrange") || mnemonic.starts_with("vgetmant") => (Some(16), 16),
            _ if instruction.has_immediate() => (None, 1 << u8::BITS),
            _ => (Some(ROUNDING_MODES_END), 4),
        };
        limit.map_or(Ok(()), |limit| self.require_below(control, limit))?;
        Ok(Some(self.for_immediate(
            control,
            |value| value % distinct,
            |this, &value| this.emit_evex(instruction, [sources, &[Operand::int(Ty::I8, value.into())]].concat()),
        )))
    }

    fn emit_evex(&mut self, instruction: Evex, operands: Vec<Operand>) -> Operand {
        let (op, ty) = (Op::Machine(MachineOp::Evex(instruction), operands), self.result_ty());
        if instruction.form() != cilc_ir::evex::Form::Testing {
            return self.ir().value(op, ty);
        }
        let (ty, bits) = (ty.as_integers(), self.ir().value(op, Ty::I64));
        let bits = self.ir().resize(bits, ty.lane(), false);
        let everywhere = self.ir().splat(bits, ty.lane_count());
        let own = self.ir().build_vector((0..ty.lane_count()).map(|lane| Operand::int(ty.lane(), 1 << lane)).collect());
        let own = self.ir().binary(BinaryOp::And, everywhere, own);
        self.comparison_mask(Predicate::Ne, own, Operand::Const(ty, 0))
    }

    /// What mnemonics call a lane of integers of this width.
    fn lane_letter(&self) -> char {
        ['b', 'w', 'd', 'q'][self.ty.lane().size().ilog2() as usize]
    }

    /// A mask has the highest bits of a vector's lanes. With one, a null address need not be touched.
    fn under_mask(&mut self, name: &str, args: &[Operand]) -> Option<Lowered> {
        let (&[first, mask, last], letter, bits) = (args, self.lane_letter(), self.ty.lane().bits()) else {
            return None;
        };
        let (mnemonic, [to, from]) = match name {
            "MaskLoad" | "MaskLoadAligned" => (format!("vmovdqu{bits}"), [last, first]),
            "MaskStore" | "MaskStoreAligned" => (format!("vmovdqu{bits}_store"), [first, last]),
            "Compress" | "CompressStore" => (format!("vpcompress{letter}"), [first, last]),
            "Expand" => (format!("vpexpand{letter}"), [first, last]),
            "ExpandLoad" => (format!("vpexpand{letter}"), [last, first]),
            _ => return None,
        };
        let chosen = self.sign_bits(mask);
        let mask = self.ir().mask_bits(chosen);
        Some(self.effect(MachineOp::Evex(mnemonic.parse().ok()?), vec![to, from, mask]))
    }

    fn on_any_lanes(&mut self, name: &str, args: &[Operand]) -> Option<Operand> {
        Some(match (name, args) {
            // The JIT gives the narrower ones the older instruction, which goes by bytes.
            ("BlendVariable", &[a, b, mask]) if self.ty.size() == 64 => {
                let is_second = self.sign_bits(mask);
                self.ir().select(is_second, b, a)
            }
            ("PermuteVar2x64" | "PermuteVar4x32", _) => {
                let mnemonic = if self.ty.lane() == Ty::F32 { "vpermilps" } else { "vpermilpd" };
                self.emit_evex(mnemonic.parse().ok()?, args.to_vec())
            }
            (_, &[table, indices]) if name.starts_with("PermuteVar") => self.permute_across_blocks(table, indices)?,
            (_, [_, _, _]) if name.starts_with("PermuteVar") => {
                self.emit_evex(format!("vpermt2{}", self.lane_letter()).parse().ok()?, args.to_vec())
            }
            _ => return None,
        })
    }

    pub fn permute_across_blocks(&mut self, table: Operand, indices: Operand) -> Option<Operand> {
        Some(self.emit_evex(format!("vperm{}", self.lane_letter()).parse().ok()?, vec![indices, table]))
    }

    fn on_float_lanes(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        let (family, kind) = name.strip_suffix("Scalar").map_or((name, 'p'), |family| (family, 's'));
        let vectors = args.iter().filter(|&&arg| self.is_vector(arg)).count();
        let rounded = ROUNDED.iter().filter(|_| vectors < args.len());
        let stem = match ON_FLOATS.iter().chain(rounded).find(|row| row.0 == family) {
            Some(&(_, stem)) => stem,
            None if name == "Compare" => "vcmp",
            None if name == "TernaryLogic" => return self.evex("vpternlogd", args),
            None => return Ok(None),
        };
        // With only one vector, the upper lanes come from that too.
        let upper = Some(args[0]).filter(|_| kind == 's' && vectors == 1 && family != "Classify");
        let precision = if self.ty.lane() == Ty::F32 { 's' } else { 'd' };
        self.evex(&format!("{stem}{kind}{precision}"), &[upper.as_slice(), args].concat())
    }

    fn on_integer_lanes(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        let (letter, is_byte) = (self.lane_letter(), self.ty.lane() == Ty::I8);
        let mnemonic = match (name, args) {
            ("LeadingZeroCount", _) => return Ok(Some(self.builtin(Builtin::LeadingZeros, args))),
            (_, &[value, count]) if name.starts_with("Rotate") => {
                let op = if name.starts_with("RotateLeft") { Builtin::RotateLeft } else { Builtin::RotateRight };
                let counts = if self.is_vector(count) { count } else { self.in_every_lane(count) };
                return Ok(Some(self.builtin(op, &[value, counts])));
            }
            (_, &[value, count]) if name.starts_with("Shift") && !name.ends_with("128BitLane") => {
                return self.wide_shift(name, value, count);
            }
            ("Average", _) => &format!("vpavg{letter}"),
            ("CarrylessMultiply", _) => "vpclmulqdq",
            ("DetectConflicts", _) => &format!("vpconflict{letter}"),
            ("GaloisFieldAffineTransform", _) => "vgf2p8affineqb",
            ("GaloisFieldAffineTransformInverse", _) => "vgf2p8affineinvqb",
            ("GaloisFieldMultiply", _) => "vgf2p8mulb",
            ("MultiShift", _) => "vpmultishiftqb",
            ("MultiplyAddAdjacent", _) => ["vpmaddwd", "vpmaddubsw"][usize::from(is_byte)],
            ("MultiplyHigh", _) => ["vpmulhuw", "vpmulhw"][usize::from(self.signed)],
            ("MultiplyHighRoundScale", _) => "vpmulhrsw",
            (_, &[_, factor, _]) if let Some(rest) = name.strip_prefix("MultiplyWideningAndAdd") => {
                let factors = if self.type_of(factor).lane() == Ty::I8 { "bus" } else { "wss" };
                &format!("vpdp{factors}d{}", if rest == "Saturate" { "s" } else { "" })
            }
            ("PackSignedSaturate", _) => ["vpackssdw", "vpacksswb"][usize::from(letter == 'w')],
            ("PackUnsignedSaturate", _) => ["vpackusdw", "vpackuswb"][usize::from(letter == 'w')],
            ("Shuffle", _) if is_byte => "vpshufb",
            ("SumAbsoluteDifferences", _) => "vpsadbw",
            ("SumAbsoluteDifferencesInBlock32", _) => "vdbpsadbw",
            ("TernaryLogic", _) => "vpternlogd",
            _ => return Ok(None),
        };
        self.evex(mnemonic, args)
    }

    fn in_every_lane(&mut self, number: Operand) -> Operand {
        let ty = self.ty;
        let lane = self.ir().resize(number, ty.lane(), false);
        self.ir().splat(lane, ty.lane_count())
    }

    /// The count may exceed the width of a lane.
    fn wide_shift(&mut self, name: &str, value: Operand, count: Operand) -> Result<Option<Operand>> {
        let (direction, each) = name.strip_suffix("Variable").map_or((name, ""), |direction| (direction, "v"));
        let (op, stem) = match direction {
            "ShiftLeftLogical" => (BinaryOp::ShiftLeft, "vpsll"),
            "ShiftRightLogical" => (BinaryOp::ShiftRightUnsigned, "vpsrl"),
            _ => (BinaryOp::ShiftRight, "vpsra"),
        };
        let counts = match count {
            Operand::Const(Ty::I8, bits) if bits < self.ty.lane().bits().into() => {
                let counts = self.in_every_lane(count);
                return Ok(Some(self.ir().binary(op, value, counts)));
            }
            _ if self.is_vector(count) => count,
            _ => {
                let count = self.ir().resize(count, Ty::I64, false);
                self.ir().build_vector(vec![count, Operand::i64(0)])
            }
        };
        self.evex(&format!("{stem}{each}{}", self.lane_letter()), &[value, counts])
    }
}
