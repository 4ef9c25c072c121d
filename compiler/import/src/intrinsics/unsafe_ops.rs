//! `System.Runtime.CompilerServices.Unsafe`.

use cilc_ir::{Operand, Ty, UnaryOp};
use cilc_metadata::{ArithmeticOp, Comparison, Overflow};
use cilc_types::{TypeId, TypeKind};

use super::{DECLINED, DONE, Expansion, Site, gives};
use crate::emit::{Author, Emitter, Fact, Kind, Place, Value};
use crate::error::Result;

pub fn expand(emit: &mut Emitter, site: &Site) -> Expansion {
    let ty = site.type_args.first().copied().unwrap_or(TypeId::U8);
    let size = emit.cx.repr(ty)?.size();
    match (site.name, site.args) {
        ("SizeOf", []) => gives(Value::int32(size as i32)),
        ("NullRef", []) => gives(Value::new(Kind::Byref, Operand::NULL)),
        ("SkipInit", _) => DONE,
        ("As", &[object]) if site.type_args.len() == 1 => {
            emit.note_unchecked_cast(object, ty);
            // The new class is not taken as a fact, since the object need not really have it.
            gives(object.knowing(Fact::Unknown))
        }
        ("As" | "AsRef" | "AsPointer", &[address]) => {
            match (site.type_args, site.name) {
                (&[from, to], _) => emit.note_reinterpretation(from, to)?,
                (_, "AsRef") if address.kind.is_integer() => emit.note_untyped_access(ty)?,
                _ => {}
            }
            let same = Value::new(result_kind(emit, site)?, emit.coerce(address, Ty::Ptr)?);
            gives(Value { non_null: address.non_null, ..same })
        }
        ("BitCast", &[value]) => bit_cast(emit, value, ty, site.type_args[1]),
        ("Add", &[base, count]) => offset(emit, site, base, count, size, false),
        ("Subtract", &[base, count]) => offset(emit, site, base, count, size, true),
        ("AddByteOffset", &[base, count]) => offset(emit, site, base, count, 1, false),
        ("SubtractByteOffset", &[base, count]) => offset(emit, site, base, count, 1, true),
        ("ByteOffset", &[origin, target]) => {
            emit.measures_distances |= emit.author == Author::Program;
            let origin = Value::new(Kind::Byref, emit.coerce(origin, Ty::Ptr)?);
            gives(emit.arithmetic(ArithmeticOp::Sub(Overflow::Wrap), target, origin)?)
        }
        ("AreSame", &[a, b]) => compare(emit, Comparison::Eq, a, b),
        ("IsAddressLessThan", &[a, b]) => compare(emit, Comparison::LtUn, a, b),
        ("IsAddressGreaterThan", &[a, b]) => compare(emit, Comparison::GtUn, a, b),
        ("IsNullRef", &[a]) => compare(emit, Comparison::Eq, a, Value::native(Operand::NULL)),
        ("Read" | "ReadUnaligned", &[from]) => gives(read(emit, from, ty)?),
        ("Write" | "WriteUnaligned", &[to, value]) => write(emit, to, value, ty),
        ("Copy", &[to, from]) => {
            let value = read(emit, from, ty)?;
            write(emit, to, value, ty)
        }
        ("CopyBlock" | "CopyBlockUnaligned", &[to, from, size]) => emit.copy_block(to, from, size).and(DONE),
        ("InitBlock" | "InitBlockUnaligned", &[to, byte, size]) => emit.fill_block(to, byte, size).and(DONE),
        ("Unbox", &[object]) => gives(emit.unbox(object, ty)?.byref()),
        _ => DECLINED,
    }
}

/// Whether the method returns a byref or a pointer. What that points to may have any type.
fn result_kind(emit: &Emitter, site: &Site) -> Result<Kind> {
    let is_byref = matches!(emit.types.kind(emit.types.signature(site.method)?.return_type), TypeKind::ByRef(_));
    Ok(if is_byref { Kind::Byref } else { Kind::NativeInt })
}

fn offset(emit: &mut Emitter, site: &Site, base: Value, count: Value, scale: u32, backwards: bool) -> Expansion {
    let mut count = emit.coerce(count, Ty::I64)?;
    if backwards {
        count = emit.ir.unary(UnaryOp::Negate, count);
    }
    gives(emit.step_address(base, count, scale, result_kind(emit, site)?)?)
}

fn compare(emit: &mut Emitter, comparison: Comparison, a: Value, b: Value) -> Expansion {
    let holds = emit.compare(comparison, a, b)?;
    gives(emit.boolean(holds))
}

fn read(emit: &mut Emitter, from: Value, ty: TypeId) -> Result<Value> {
    emit.note_untyped_access(ty)?;
    let place = emit.pointee(from, ty)?;
    emit.load(place)
}

fn write(emit: &mut Emitter, to: Value, value: Value, ty: TypeId) -> Expansion {
    emit.note_untyped_access(ty)?;
    let place = emit.pointee(to, ty)?;
    emit.store(place, value).and(DONE)
}

/// Unsuitable types are left to the method's own code, which throws.
fn bit_cast(emit: &mut Emitter, value: Value, from: TypeId, to: TypeId) -> Expansion {
    let same_size = emit.cx.repr(from)?.size() == emit.cx.repr(to)?.size();
    if !same_size || !emit.types.is_value_type(from) || !emit.types.is_value_type(to) {
        return DECLINED;
    }
    if from == to || value.kind == Kind::Vector && emit.cx.repr(to)?.is_vector() {
        return gives(emit.as_stored(value, to)?);
    }
    emit.note_reinterpretation(from, to)?;
    let place = emit.in_memory(value, from)?;
    gives(emit.load(Place { ty: to, ..place })?)
}
