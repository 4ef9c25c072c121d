//! Floating-point functions and bit operations.

use cilc_ir::{Access, BinaryOp, Builtin, Operand, Ty};
use cilc_target::Feature;
use cilc_types::TypeId;

use super::{DECLINED, DONE, Expansion, Site, gives};
use crate::emit::{Emitter, Expanded, Kind, Value};
use crate::error::Result;
use crate::repr::Repr;

/// CoreCLR calls these in the C library too, under their names in lower case, so the results are the same.
const LIBM: [&str; 19] = [
    "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atan2", "Atanh", "Cbrt", "Cos", "Cosh", "Exp", "Log", "Log10", "Log2",
    "Pow", "Sin", "Sinh", "Tan", "Tanh",
];

pub fn floating(emit: &mut Emitter, site: &Site) -> Expansion {
    let signature = emit.types.signature(site.method)?;
    let ty = match signature.params.first() {
        Some(&TypeId::F64) if !signature.has_this => Ty::F64,
        Some(&TypeId::F32) if !signature.has_this => Ty::F32,
        _ => return DECLINED,
    };
    let libm = |name: &str| format!("{}{}", name.to_lowercase(), if ty == Ty::F32 { "f" } else { "" });
    let has_fma = emit.cx.options.features.has(Feature::Fma);
    let builtin = match (site.name, site.args.len()) {
        ("Sqrt", 1) => Builtin::Sqrt,
        ("Abs", 1) => Builtin::Abs,
        ("Floor", 1) => Builtin::Floor,
        ("Ceiling", 1) => Builtin::Ceiling,
        ("Truncate", 1) => Builtin::RoundTowardZero,
        ("Round", 1) => Builtin::RoundToEven,
        ("CopySign", 2) => Builtin::CopySign,
        ("FusedMultiplyAdd", 3) => Builtin::FusedMultiplyAdd,
        ("MultiplyAddEstimate", 3) if has_fma => Builtin::FusedMultiplyAdd,
        ("MultiplyAddEstimate", 3) | ("ReciprocalEstimate" | "ReciprocalSqrtEstimate", 1) => {
            return estimate(emit, site, ty);
        }
        ("ConvertToIntegerNative", 1) => {
            // Out of range, the result is left to the platform; ours saturates.
            let saturating = emit.types.find_method(site.owner, "ConvertToInteger", 1)?;
            return emit.call(emit.types.instantiate_method(saturating, site.type_args), site.args).map(Expanded::To);
        }
        ("ModF", 2) => {
            let args = vec![emit.coerce(site.args[0], ty)?, emit.coerce(site.args[1], Ty::Ptr)?];
            return Ok(Expanded::To(emit.call_external(&libm("modf"), args, Some(ty)).map(float)));
        }
        ("SinCos", 3) => {
            for (name, &destination) in ["sin", "cos"].into_iter().zip(&site.args[1..]) {
                let (angle, address) = (emit.coerce(site.args[0], ty)?, emit.coerce(destination, Ty::Ptr)?);
                let result = emit.call_pure_external(&libm(name), vec![angle], ty);
                emit.ir.store(address, result, Access::ANY);
            }
            return DONE;
        }
        (name, count) if LIBM.contains(&name) && count == 1 + usize::from(matches!(name, "Pow" | "Atan2")) => {
            let args = operands(emit, site.args, ty)?;
            return gives(float(emit.call_pure_external(&libm(name), args, ty)));
        }
        _ => return DECLINED,
    };
    let args = operands(emit, site.args, ty)?;
    gives(float(emit.ir.builtin(builtin, &args)))
}

/// An exact result is as good an estimate as any.
fn estimate(emit: &mut Emitter, site: &Site, ty: Ty) -> Expansion {
    let args = operands(emit, site.args, ty)?;
    if let [a, b, c] = args[..] {
        let product = emit.ir.binary(BinaryOp::Mul, a, b);
        return gives(float(emit.ir.binary(BinaryOp::Add, product, c)));
    }
    let divisor = if site.name == "ReciprocalEstimate" { args[0] } else { emit.ir.builtin(Builtin::Sqrt, &args) };
    gives(float(emit.ir.binary(BinaryOp::Div, Operand::float(ty, 1.0), divisor)))
}

fn operands(emit: &mut Emitter, args: &[Value], ty: Ty) -> Result<Vec<Operand>> {
    args.iter().map(|&arg| emit.coerce(arg, ty)).collect()
}

fn float(operand: Operand) -> Value {
    Value::new(Kind::Float, operand)
}

pub fn bits(emit: &mut Emitter, site: &Site) -> Expansion {
    let signature = emit.types.signature(site.method)?;
    let Some(&first) = signature.params.first().filter(|&&first| emit.types.scalar(first).is_some()) else {
        return DECLINED;
    };
    let Repr::Scalar(scalar) = emit.cx.repr(first)? else { return DECLINED };
    let (builtin, count) = match (site.name, &site.args[1..]) {
        ("PopCount", []) => (Builtin::PopCount, None),
        ("ReverseEndianness", []) if scalar.ty.size() > 1 => (Builtin::ByteSwap, None),
        ("LeadingZeroCount" | "Log2", []) => (Builtin::LeadingZeros, None),
        ("TrailingZeroCount", []) => (Builtin::TrailingZeros, None),
        ("RotateLeft", &[count]) => (Builtin::RotateLeft, Some(emit.coerce(count, scalar.ty)?)),
        ("RotateRight", &[count]) => (Builtin::RotateRight, Some(emit.coerce(count, scalar.ty)?)),
        _ => return DECLINED,
    };
    let mut value = emit.narrow(site.args[0], scalar)?;
    if site.name == "Log2" {
        value = emit.ir.binary(BinaryOp::Or, value, Operand::int(scalar.ty, 1));
    }
    let args: Vec<Operand> = std::iter::once(value).chain(count).collect();
    let mut result = emit.ir.builtin(builtin, &args);
    if site.name == "Log2" {
        result = emit.ir.binary(BinaryOp::Xor, result, Operand::int(scalar.ty, i64::from(scalar.ty.bits() - 1)));
    }
    let result = emit.widen(result, scalar, first);
    gives(emit.as_stored(result, signature.return_type)?)
}
