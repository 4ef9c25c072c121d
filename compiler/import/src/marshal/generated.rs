//! `Cilc.Marshalling.Generated`: what the marshallers ask of the compiler.

use cilc_ir::{Operand, Ty};
use cilc_items::{Code, DataItem, TypeTable};
use cilc_types::TypeId;

use super::layout::{self, NativeLayout, has_layout};
use super::transfer::Transfer;
use super::{Declaration, Form, Refusal, Verdict, support_type};
use crate::emit::{DECLINED, DONE, Emitter, Expansion, Kind, Site, Value, gives};
use crate::error::Result;

const NONE: i32 = -1;

pub fn expand(emit: &mut Emitter, site: &Site) -> Expansion {
    emit.require_exact(site.type_args)?;
    let result = match (site.name, site.type_args, site.args) {
        ("HasLayout", &[ty], _) => Value::int32(has_layout(emit.types, ty).into()),
        ("NativeSize", &[ty], _) => match measurable_layout(emit, ty)? {
            Some(layout) => Value::int32(layout.native.size(emit.cx)? as i32),
            None => Value::int32(NONE),
        },
        ("NativeOffset", &[ty], &[name]) => offset(emit, ty, name)?,
        ("Construct", &[ty], _) => construct(emit, ty)?,
        ("FieldsToNative", &[ty], &[fields, transfer]) => return convert(emit, ty, "ToNative", fields, transfer),
        ("FieldsToManaged", &[ty], &[fields, transfer]) => return convert(emit, ty, "ToManaged", fields, transfer),
        ("FreeFields", &[ty], &[transfer]) => {
            return convert(emit, ty, "Free", Value::new(Kind::Byref, Operand::NULL), transfer);
        }
        ("DelegateEntry", &[ty], _) => Value::native(emit.symbol(Code::DelegateEntry(ty))),
        ("NativeInvoker", &[ty], _) => match Declaration::of_delegate(emit.cx, ty)?.outgoing(emit.cx) {
            Ok(_) => Value::native(emit.symbol(Code::NativeDelegate(ty))),
            Err(refusal) => refusal.throw(emit).and(Ok(Value::native(Operand::NULL)))?,
        },
        ("StructureTable", ..) => Value::native(emit.symbol(DataItem::TypeTable(TypeTable::Structures))),
        ("CallbackTable", ..) => Value::native(emit.symbol(DataItem::TypeTable(TypeTable::Callbacks))),
        ("AddExternalTypes" | "AddProxyTypes", &[group], &[map]) => {
            return super::type_maps::fill(emit, group, map, site.name == "AddProxyTypes").and(DONE);
        }
        _ => return DECLINED,
    };
    gives(result)
}

fn layout_of(emit: &Emitter, ty: TypeId) -> Verdict<NativeLayout> {
    if has_layout(emit.types, ty) { layout::of(emit.cx, ty, 0) } else { Refusal::because(super::rules::AUTO_LAYOUT) }
}

fn measurable_layout(emit: &mut Emitter, ty: TypeId) -> Result<Option<NativeLayout>> {
    match layout_of(emit, ty) {
        Err(refusal @ (Refusal::Problem(_) | Refusal::Recursion(_))) => refusal.throw(emit).and(Ok(None)),
        verdict => Ok(verdict.ok()),
    }
}

/// A class does not show the private fields of its bases, and its own hide theirs.
fn offset(emit: &mut Emitter, ty: TypeId, name: Value) -> Result<Value> {
    use cilc_metadata::flags::field::{ACCESS_MASK, PRIVATE};
    let types = emit.types;
    let mut members = measurable_layout(emit, ty)?.map_or(Vec::new(), |layout| layout.members);
    members.dedup_by_key(|member| member.field);
    members.retain(|member| member.field.owner == ty || types.field_flags(member.field) & ACCESS_MASK != PRIVATE);
    let equals = types.find_method(TypeId::STRING, "op_Equality", 2)?;
    let mut found = Operand::i32(NONE);
    for member in members {
        let matches = emit.evaluate(equals, &[name, emit.text(types.field_name(member.field))])?;
        let matches = emit.truth(matches)?;
        found = emit.ir.select(matches, Operand::i32(member.native_offset as i32), found);
    }
    Ok(Value::new(Kind::Int32, found))
}

fn construct(emit: &mut Emitter, ty: TypeId) -> Result<Value> {
    let types = emit.types;
    let reason = match types.default_constructor(ty) {
        _ if types.is_abstract(ty) => "Cannot create an abstract class",
        Some(_) => return emit.new_default(ty),
        None if types.is_value_type(ty) => return emit.default_value(ty),
        None => "No parameterless constructor defined",
    };
    let message =
        format!("Cannot dynamically create an instance of type '{}'. Reason: {reason}.", types.type_to_string(ty));
    emit.throw_new("System.MissingMethodException", Some(&message))?;
    emit.default_value(ty)
}

/// Runs one step for every field.
fn convert(emit: &mut Emitter, ty: TypeId, step: &str, fields: Value, whole: Value) -> Expansion {
    let layout = match layout::of(emit.cx, ty, 0) {
        Ok(layout) => layout,
        Err(refusal) => return refusal.throw(emit).and(DONE),
    };
    let transfer_type = support_type(emit.cx, "Transfer", &[])?;
    let (start, cleanup) =
        (emit.read_field(whole, transfer_type, "Address")?, emit.read_field(whole, transfer_type, "Cleanup")?);
    let (native, managed) = (emit.coerce(start, Ty::Ptr)?, emit.coerce(fields, Ty::Ptr)?);
    let copy = |emit: &mut Emitter, native, managed, size| match step {
        "ToNative" => emit.ir.copy(native, managed, size),
        "ToManaged" => emit.ir.copy(managed, native, size),
        _ => {}
    };
    let size = layout.native.size(emit.cx)?;
    if layout.is_blittable {
        copy(emit, native, managed, size);
        return DONE;
    }
    if step == "ToNative" {
        // What a null field, or a conversion that throws, leaves unwritten must be harmless to free.
        emit.ir.zero(native, size);
    }
    for member in &layout.members {
        let native = emit.ir.field(native, member.native_offset);
        let managed = if step == "Free" { managed } else { emit.ir.field(managed, member.managed_offset) };
        match &member.form {
            Form::Blittable => copy(emit, native, managed, emit.cx.repr(emit.types.field_type(member.field)?)?.size()),
            Form::Converted(marshaller) => {
                Transfer::new(emit, marshaller, Value::new(Kind::Byref, managed), native, Some(cleanup))?
                    .run(emit, step)?
            }
        }
    }
    if step == "Free" {
        emit.ir.zero(native, size);
    }
    DONE
}
