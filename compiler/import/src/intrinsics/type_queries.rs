//! Questions about a `typeof`, which generic code branches on throughout.

use cilc_items::{DataItem, Item};
use cilc_metadata::Comparison;
use cilc_types::{Dispatch, Primitive, TypeId, TypeKind};

use super::{DECLINED, Expansion, Site, gives, gives_bool};
use crate::emit::{Emitter, Fact, Value};

/// The type that a value is the `RuntimeType` of.
pub fn known_type(emit: &Emitter, value: Value) -> Option<TypeId> {
    if let Item::Data(DataItem::TypeObject(ty)) = emit.item_of(value.operand)? { Some(ty) } else { None }
}

pub fn expand(emit: &mut Emitter, site: &Site) -> Expansion {
    match (site.name, site.args) {
        ("GetTypeFromHandle", &[Value { fact: Fact::TypeHandle(ty), .. }]) => gives(emit.type_object(ty)),
        ("op_Equality" | "op_Inequality", &[a, b]) => {
            // A RuntimeType, like null, equals only itself.
            let by_identity =
                |value: Value| value.is_null() || emit.exact_class(value) == Some(emit.types.known().runtime_type);
            if !by_identity(a) && !by_identity(b) {
                return DECLINED;
            }
            let holds =
                emit.compare(if site.name == "op_Equality" { Comparison::Eq } else { Comparison::NeUn }, a, b)?;
            gives(emit.boolean(holds))
        }
        ("IsAssignableFrom", &[to, from]) | ("IsAssignableTo", &[from, to]) => {
            match (closed_type(emit, from), closed_type(emit, to)) {
                (Some(from), Some(to)) if emit.require_exact(&[from, to]).is_ok() => {
                    gives_bool(emit.types.can_cast(from, to) || emit.types.nullable_inner(to) == Some(from))
                }
                _ => DECLINED,
            }
        }
        // This is a call of the base method, or it would have been resolved to the override.
        _ if emit.types.resolve_virtual(emit.types.known().runtime_type, site.method)?
            != Dispatch::Resolved(site.method) =>
        {
            DECLINED
        }
        (name, &[this]) => closed_type(emit, this).map_or(DECLINED, |ty| property(emit, name, ty)),
        _ => DECLINED,
    }
}

fn closed_type(emit: &Emitter, value: Value) -> Option<TypeId> {
    known_type(emit, value).filter(|&ty| !emit.types.is_open(ty) && ty != TypeId::VOID)
}

fn property(emit: &mut Emitter, name: &str, ty: TypeId) -> Expansion {
    let types = emit.types;
    match name {
        "get_IsValueType" => gives_bool(types.is_value_type(ty)),
        "get_IsEnum" | "get_IsActualEnum" => gives_bool(types.is_enum(ty)),
        "get_IsPrimitive" => gives_bool(types.scalar(ty).is_some() && !types.is_enum(ty)),
        "get_IsByRefLike" => gives_bool(types.is_byref_like(ty)),
        "get_TypeHandle" => gives(emit.runtime_type_handle(ty)?),
        _ if matches!(types.kind(ty), TypeKind::Canonical(_)) => DECLINED,
        "get_IsInterface" => gives_bool(types.is_interface(ty)),
        "get_IsArray" => gives_bool(types.is_array(ty)),
        "get_IsGenericType" => gives_bool(!types.type_args(ty).is_empty()),
        "GetGenericTypeDefinition" if !types.type_args(ty).is_empty() => {
            gives(emit.type_object(types.generic_definition(ty)))
        }
        "GetEnumUnderlyingType" => types
            .enum_underlying(ty)
            .map_or(DECLINED, |underlying| gives(emit.type_object(TypeId::primitive(underlying)))),
        "GetTypeCode" => types.scalar(ty).map_or(DECLINED, |scalar| gives(Value::int32(type_code(scalar)))),
        _ => DECLINED,
    }
}

/// `System.TypeCode`, which numbers the primitives from `bool` to `double` one above their element types.
fn type_code(primitive: Primitive) -> i32 {
    const OBJECT: i32 = 1;
    if matches!(primitive, Primitive::ISize | Primitive::USize) { OBJECT } else { primitive as i32 + 1 }
}
