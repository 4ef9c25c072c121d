//! Where the fields of a struct, or of a class with `[StructLayout]`, lie in native memory.

use cilc_metadata::flags::type_def::{AUTO_CLASS, EXPLICIT_LAYOUT, SEQUENTIAL_LAYOUT, UNICODE_CLASS};
use cilc_types::{FieldId, OBJECT_HEADER_SIZE, TypeId, TypeSystem};

use super::rules::{Position, Rules};
use super::{Form, Refusal, TYPE_LOAD_EXCEPTION, Verdict, unnested_name};
use crate::context::Context;
use crate::native::{CType, Record};

/// Structures nested deeper are taken to contain themselves, which a class or an inline array can do.
const MAX_DEPTH: u32 = 64;

pub struct NativeLayout {
    pub native: CType,
    /// Those of base classes first.
    pub members: Vec<Member>,
    pub is_blittable: bool,
}

#[derive(Clone)]
pub struct Member {
    pub field: FieldId,
    pub(super) form: Form,
    pub native_offset: u32,
    /// From the first byte of the fields.
    pub managed_offset: u32,
}

pub fn has_layout(types: &TypeSystem, ty: TypeId) -> bool {
    types.definition(ty).is_some() && types.type_flags(ty) & (SEQUENTIAL_LAYOUT | EXPLICIT_LAYOUT) != 0
}

/// The layout of a type that has one, inside `depth` other structures.
pub fn of(cx: &Context, ty: TypeId, depth: u32) -> Verdict<NativeLayout> {
    let types = cx.types;
    let Some(definition) = types.definition(ty).filter(|_| depth < MAX_DEPTH) else {
        return Err(Refusal::Recursion(ty));
    };
    let metadata = types.metadata(definition.assembly);
    let declared = metadata.layout_of(definition.row);
    let packing = declared.map(|layout| u32::from(layout.packing)).filter(|&packing| packing != 0);

    let (mut record, mut members) = (Record::new(packing), Vec::new());
    if let Some(base) = types.base(ty).filter(|&base| has_layout(types, base)) {
        let base = of(cx, base, depth + 1)?;
        if !base.members.is_empty() {
            record.append(cx, &base.native)?;
        }
        members = base.members;
    }
    let start = record.end();
    let is_explicit = types.type_flags(ty) & EXPLICIT_LAYOUT != 0;
    let header = if types.is_value_type(ty) { 0 } else { OBJECT_HEADER_SIZE };
    for field in types.instance_fields(ty) {
        let (field_type, form) = (types.field_type(field)?, field_form(cx, field, depth)?);
        let (native, managed_offset) = (form.native(field_type), types.field_offset(field)? - header);
        let copies = types.inline_array_length(ty)?.unwrap_or(1);
        let native_offset = match metadata.explicit_offset_of(field.row).filter(|_| is_explicit) {
            Some(offset) => record.place(cx, &native, start.saturating_add(offset))?,
            None => record.append(cx, &native.repeated(cx, copies)?)?,
        };
        // The elements of a blittable inline array are copied with the whole.
        let (native_size, managed_size) = (native.size(cx)?, types.layout(field_type)?.size);
        members.extend((0..if matches!(form, Form::Blittable) { 1 } else { copies }).map(|copy| Member {
            field,
            form: form.clone(),
            native_offset: native_offset + copy * native_size,
            managed_offset: managed_offset + copy * managed_size,
        }));
    }
    let lies_alike =
        |member: &Member| matches!(member.form, Form::Blittable) && member.native_offset == member.managed_offset;
    let is_blittable = members.iter().all(lies_alike);
    let native = match declared.map_or(0, |layout| layout.size) {
        _ if is_blittable && types.is_value_type(ty) => CType::Managed(ty),
        0 => record.finish(None),
        size => record.finish(Some(start.saturating_add(size))),
    };
    Ok(NativeLayout { native, members, is_blittable })
}

fn field_form(cx: &Context, field: FieldId, depth: u32) -> Verdict<Form> {
    let types = cx.types;
    let rules = Rules {
        cx,
        assembly: field.assembly,
        position: Position::Field,
        info: types.field_marshal(field)?,
        is_wide: types.type_flags(field.owner) & (UNICODE_CLASS | AUTO_CLASS) == UNICODE_CLASS,
        is_from_native: false,
        depth: depth + 1,
    };
    let subject = || format!("field '{}' of type '{}'", types.field_name(field), unnested_name(types, field.owner));
    rules.choose(types.field_type(field)?).map_err(|refusal| refusal.about(TYPE_LOAD_EXCEPTION, subject))
}
