//! The core library's intrinsics on objects, strings, spans and arrays, and the choices that it would otherwise make by
//! reflection.

use cilc_abi::object::{ARRAY_DATA_OFFSET, STRING_DATA_OFFSET};
use cilc_ir::{BinaryOp, Op, Operand, Predicate, Ty};
use cilc_items::{Code, DataItem, Helper, Item};
use cilc_metadata::{ArithmeticOp, Comparison};
use cilc_types::{FieldId, TypeId, TypeKind};

use super::type_queries::known_type;
use super::{DECLINED, DONE, Expansion, Site, gives, gives_bool};
use crate::emit::{Emitter, Expanded, Fact, Kind, Place, Storage, Value};
use crate::error::Result;

pub fn expand(emit: &mut Emitter, site: &Site, class: &str) -> Expansion {
    let types = emit.types;
    match (class, site.name, site.args) {
        ("Object", ".ctor", _) => DONE,
        ("Object", "GetType", &[this]) => match emit.exact_class(this) {
            Some(class) => emit.dereference(this).and(gives(emit.type_object(class))),
            None => DECLINED,
        },
        ("String", "get_Length", &[this]) => gives(Value::new(Kind::Int32, string_length(emit, this)?)),
        ("String", "get_Chars", &[this, index]) => character(emit, this, index),
        ("Span`1" | "ReadOnlySpan`1", "get_Item", &[this, index]) => span_element(emit, site.owner, this, index),
        ("MemoryMarshal", "GetArrayDataReference", &[array]) if !site.type_args.is_empty() => {
            let object = emit.dereference(array)?;
            gives(Value::new(Kind::Byref, emit.ir.field(object, ARRAY_DATA_OFFSET)).not_null())
        }
        ("SpanHelpers", "Memmove", &[to, from, size]) => emit.copy_block(to, from, size).and(DONE),
        ("SpanHelpers", "ClearWithoutReferences", &[to, size]) => emit.fill_block(to, Value::int32(0), size).and(DONE),
        ("Buffer", "BulkMoveWithWriteBarrier", &[to, from, size]) => {
            let bytes = emit.unsigned_size(size)?;
            emit.dereference_block(&[to, from], bytes)?;
            emit.call_helper(Helper::BulkMoveWithWriteBarrier, site.args).and(DONE)
        }
        ("GC", "KeepAlive", &[object]) => {
            emit.ir.effect(Op::KeepAlive(object.operand));
            DONE
        }
        // The framework's stubs for a program without event sources leave this test to run time.
        ("EventSource", "IsEnabled", _) if !emit.cx.bindings.has_event_sources() => gives_bool(false),
        ("NativeRuntimeEventSource", name, _) if name.starts_with("Log") && types.is_static(site.method) => DONE,
        ("Enum", "HasFlag", &[value, flag]) => has_flag(emit, value, flag),
        ("RuntimeHelpers", _, _) => runtime_helper(emit, site),
        ("Activator", "CreateInstance", []) if site.type_args.len() == 1 => create_instance(emit, site.type_args[0]),
        ("ComparerHelpers", "CreateDefaultComparer" | "CreateDefaultEqualityComparer", &[ty]) => {
            let Some(ty) = known_type(emit, ty) else { return DECLINED };
            emit.require_exact(&[ty])?;
            let choose = if site.name == "CreateDefaultComparer" {
                cilc_framework::default_comparer
            } else {
                cilc_framework::default_equality_comparer
            };
            gives(emit.new_default(choose(types, ty)?)?)
        }
        ("ArraySortHelper`1" | "ArraySortHelper`2", "CreateArraySortHelper", []) => {
            let args = types.type_args(site.owner);
            emit.require_exact(args)?;
            gives(emit.new_default(cilc_framework::array_sort_helper(types, args[0], args.get(1).copied())?)?)
        }
        _ => DECLINED,
    }
}

fn runtime_helper(emit: &mut Emitter, site: &Site) -> Expansion {
    let types = emit.types;
    match (site.name, site.type_args, site.args) {
        ("GetMethodTable", _, &[object]) => {
            let object = emit.dereference(object)?;
            gives(Value::native(emit.method_table(object)).not_null())
        }
        ("IsReferenceOrContainsReferences", &[ty], _) => {
            gives_bool(types.contains_references(ty)? || types.contains_byrefs(ty)?)
        }
        ("IsBitwiseEquatable", &[ty], _) => {
            let is_integer =
                types.scalar(ty).is_some_and(|scalar| ![TypeId::F32, TypeId::F64].contains(&TypeId::primitive(scalar)));
            gives_bool(is_integer || types.corelib_name(ty) == Some(("System.Text", "Rune")))
        }
        ("IsKnownConstant", _, _) => gives_bool(false),
        ("EnumEquals", &[ty], &[a, b]) => {
            let (a, b) = (emit.as_stored(a, ty)?, emit.as_stored(b, ty)?);
            let equal = emit.compare(Comparison::Eq, a, b)?;
            gives(emit.boolean(equal))
        }
        ("EnumCompareTo", &[ty], &[a, b]) => {
            let Some(underlying) = types.enum_underlying(ty).map(TypeId::primitive) else { return DECLINED };
            let this = emit.in_memory(a, underlying)?.byref();
            emit.call(types.find_method_with_params(underlying, "CompareTo", &[underlying])?, &[this, b])
                .map(Expanded::To)
        }
        ("InitializeArray", _, &[array, Value { fact: Fact::FieldHandle(field), .. }]) => {
            initialize_array(emit, array, field)
        }
        ("CreateSpan", &[element], &[Value { fact: Fact::FieldHandle(field), .. }]) => {
            let Some(data) = types.field_data(field)? else { return DECLINED };
            let length = Value::int32((data.len() as u32 / emit.cx.repr(element)?.size()) as i32);
            let start = Value::new(Kind::Byref, emit.symbol(DataItem::Static(field)));
            let span = types.instantiate(types.known().read_only_span, &[element]);
            gives(emit.struct_with(span, &[("_reference", start), ("_length", length)])?)
        }
        _ => DECLINED,
    }
}

fn string_length(emit: &mut Emitter, string: Value) -> Result<Operand> {
    if let Some(Item::Data(DataItem::Literal(text))) = emit.item_of(string.operand) {
        return Ok(Operand::i32(text.len() as i32));
    }
    let object = emit.dereference(string)?;
    Ok(emit.length(object))
}

fn character(emit: &mut Emitter, string: Value, index: Value) -> Expansion {
    let length = string_length(emit, string)?;
    let index = emit.checked_index(index, length)?;
    let characters = emit.ir.field(string.operand, STRING_DATA_OFFSET);
    let address = emit.ir.index(characters, index, 2, true);
    // Only byrefs and pointers write to strings, so any region but theirs will do.
    gives(emit.load(Place::new(address, TypeId::CHAR, Storage::Shared(cilc_ir::Region::Field(STRING_DATA_OFFSET))))?)
}

fn span_element(emit: &mut Emitter, span: TypeId, this: Value, index: Value) -> Expansion {
    let length = emit.read_field(this, span, "_length")?;
    let index = emit.checked_index(index, length.operand)?;
    let start = emit.read_field(this, span, "_reference")?;
    let (start, element) = (emit.dereference(start)?, emit.types.type_args(span)[0]);
    let address = emit.ir.index(start, index, emit.cx.repr(element)?.size(), true);
    gives(Place::new(address, element, Storage::ANY).byref())
}

fn has_flag(emit: &mut Emitter, value: Value, flag: Value) -> Expansion {
    let (Some((ty, value)), Some((flag_type, flag))) = (emit.value_in_box(value), emit.value_in_box(flag)) else {
        return DECLINED;
    };
    if ty != flag_type || !emit.types.is_enum(ty) {
        return DECLINED;
    }
    let (value, flag) = (emit.as_stored(value, ty)?, emit.as_stored(flag, ty)?);
    let common = emit.arithmetic(ArithmeticOp::And, value, flag)?;
    let has_all = emit.compare(Comparison::Eq, common, flag)?;
    gives(emit.boolean(has_all))
}

fn initialize_array(emit: &mut Emitter, array: Value, field: FieldId) -> Expansion {
    let types = emit.types;
    let Some(data) = types.field_data(field)? else { return DECLINED };
    let from = emit.symbol(DataItem::Static(field));
    let in_general = |emit: &mut Emitter| {
        emit.call_helper(Helper::InitializeArrayFrom, &[array, Value::native(from), Value::int32(data.len() as i32)])
    };
    let (element, data_offset) = match array.class().map(|class| types.kind(class)) {
        Some(TypeKind::Vector(element)) if types.scalar(element).is_some() => (element, ARRAY_DATA_OFFSET),
        Some(TypeKind::Array(element, rank @ 2..)) if types.scalar(element).is_some() => {
            (element, ARRAY_DATA_OFFSET + rank * 8)
        }
        _ => return in_general(emit).and(DONE),
    };
    let object = emit.dereference(array)?;
    // A grid's total may not fit an `i32`, so it is read as the framework does, and not as a length.
    let address = emit.ir.field(object, cilc_abi::object::LENGTH_OFFSET);
    let is_vector = data_offset == ARRAY_DATA_OFFSET;
    let length = if is_vector { emit.length(object) } else { emit.ir.load(Ty::I32, address, cilc_ir::Access::ANY) };
    let length = emit.ir.resize(length, Ty::I64, false);
    let size = emit.ir.binary(BinaryOp::Mul, length, Operand::i64(emit.cx.repr(element)?.size().into()));
    let too_long = emit.ir.compare(Predicate::GtUn, size, Operand::i64(data.len() as i64));
    emit.when(too_long, Some(cilc_ir::Likely::False), |emit| in_general(emit).map(|()| emit.end_path()))?;
    let to = emit.ir.field(object, data_offset);
    emit.ir.effect(Op::Copy { to, from, size, overlapping: false });
    DONE
}

/// `new T()`.
fn create_instance(emit: &mut Emitter, ty: TypeId) -> Expansion {
    let types = emit.types;
    emit.require_exact(&[ty])?;
    match types.default_constructor(ty) {
        Some(constructor) if types.is_public_method(constructor) && !types.is_abstract(ty) => {
            let construct = types.instantiate_method(emit.cx.helper(Helper::Construct)?, &[ty]);
            return emit.call(construct, &[Value::native(emit.symbol(Code::DefaultConstructor(ty)))]).map(Expanded::To);
        }
        None if types.is_value_type(ty) => {}
        _ => emit.throw_with(Helper::ThrowNoDefaultConstructor, &[emit.type_object(ty)])?,
    }
    gives(emit.default_value(ty)?)
}
