//! The reflection whose arguments decide whether a program can stay closed.
//!
//! A look-up of a constant name is done here, and needs no metadata at run time. The other way round, some methods work
//! in a closed program only on the types that it names, so a call with any other type makes the program open.

use cilc_import::{Emitter, Fact, Value, known_type};
use cilc_ir::Operand;
use cilc_items::Code;
use cilc_metadata::flags;
use cilc_types::{AssemblyId, MethodDefId, MethodId, TypeId};

use super::Result;

/// Members of `System.Reflection.BindingFlags`.
const INSTANCE: i64 = 0x04;
const PUBLIC: i64 = 0x10;
const NON_PUBLIC: i64 = 0x20;

/// The result of a call into the core library, if it is a look-up that is sure to succeed.
pub fn resolve(emit: &mut Emitter, caller: MethodId, method: MethodId, args: &[Value]) -> Result<Option<Value>> {
    let types = emit.types;
    // The stand-ins for members do only what the framework asks of them, so programs are not given any.
    if !emit.cx.is_platform(types.method_assembly(caller)) || types.method_assembly(method) != AssemblyId::CORELIB {
        return Ok(None);
    }
    match (types.type_name(types.method_owner(method)), types.method_name(method), args) {
        ("Type", "GetField", &[ty, name, binding]) => field(emit, ty, name, binding),
        ("Type", "GetProperty", &[ty, name]) => property(emit, ty, name),
        ("MemberInfo", "IsDefined", &[member, attribute, _]) if is_flags(emit, attribute) => {
            let test = types.find_method(emit.cx.support_type("KnownMembers")?, "IsFlagsEnum", 1)?;
            emit.evaluate(test, &[member]).map(Some)
        }
        _ => Ok(None),
    }
}

fn is_flags(emit: &Emitter, attribute: Value) -> bool {
    known_type(emit, attribute).and_then(|ty| emit.types.corelib_name(ty)) == Some(("System", "FlagsAttribute"))
}

/// A constant class and a constant name.
fn subject(emit: &Emitter, ty: Value, name: Value) -> Option<(TypeId, String)> {
    let class = known_type(emit, ty).filter(|&ty| emit.types.is_reference_type(ty) && !emit.types.is_open(ty))?;
    Some((class, emit.constant_text(name)?))
}

fn field(emit: &mut Emitter, ty: Value, name: Value, binding: Value) -> Result<Option<Value>> {
    let types = emit.types;
    let (Some((class, text)), Some(binding)) = (subject(emit, ty, name), binding.operand.as_signed()) else {
        return Ok(None);
    };
    let Some(field) = types.instance_fields(class).find(|&field| types.field_name(field) == text) else {
        return Ok(None);
    };
    let is_public = types.field_flags(field) & flags::field::ACCESS_MASK == flags::field::PUBLIC;
    let wanted = INSTANCE | if is_public { PUBLIC } else { NON_PUBLIC };
    if binding & wanted != wanted {
        return Ok(None);
    }
    let offset = Value::int32(emit.exposed_offset(field)? as i32);
    stand_in(emit, "KnownField`2", [class, types.field_type(field)?], [name, offset])
}

fn property(emit: &mut Emitter, ty: Value, name: Value) -> Result<Option<Value>> {
    let types = emit.types;
    let getter = subject(emit, ty, name).and_then(|(class, text)| {
        let definition = types.definition(class)?;
        let metadata = types.metadata(definition.assembly);
        let property = metadata.properties_of(definition.row).find(|&row| metadata.property(row).name == text)?;
        Some(types.method_on(class, MethodDefId { assembly: definition.assembly, row: metadata.getter_of(property)? }))
    });
    let is_plain = |&getter: &MethodId| {
        types.is_public_method(getter)
            && !types.is_static(getter)
            && !types.is_virtual(getter)
            && types.param_count(getter) == 0
    };
    let Some(getter) = getter.filter(is_plain) else { return Ok(None) };
    let code: Operand = emit.symbol(Code::Method(getter));
    let type_args = [types.method_owner(getter), types.signature(getter)?.return_type];
    stand_in(emit, "KnownProperty`2", type_args, [name, Value::native(code)])
}

/// An instance of one of the classes of `KnownMembers.cs`, given the member's owner and type.
fn stand_in(emit: &mut Emitter, class: &str, type_args: [TypeId; 2], args: [Value; 2]) -> Result<Option<Value>> {
    let (types, [_, value]) = (emit.types, type_args);
    if !types.is_reference_type(value) && types.scalar(value).is_none() {
        return Ok(None);
    }
    let class = types.instantiate(emit.cx.support_type(class)?, &type_args);
    emit.construct(types.find_method(class, ".ctor", 2)?, &args).map(Some)
}

/// Says what a call needs that a closed program may lack. For a method whose address is taken, `args` is empty.
pub fn demand_metadata(emit: &mut Emitter, caller: MethodId, method: MethodId, args: &[Value]) -> Result<()> {
    let types = emit.types;
    let owner = types.method_owner(method);
    if types.method_assembly(method) != AssemblyId::CORELIB
        || !types.method_args(method).is_empty()
        || types.method_owner(caller) == owner
        || types.method_assembly(caller) == emit.cx.options.support
    {
        return Ok(());
    }
    let is_by_program = !emit.cx.is_platform(types.method_assembly(caller));
    let demand = match (types.type_name(owner), types.method_name(method)) {
        ("Type" | "TypeInfo", "GetGenericArguments" | "get_GenericTypeArguments" | "get_GenericTypeParameters")
            if is_by_program =>
        {
            "GenericParameters"
        }
        ("Activator", "CreateInstance")
        | ("RuntimeHelpers", "GetUninitializedObject" | "RunClassConstructor")
        | (
            "Marshal",
            "SizeOf" | "OffsetOf" | "PtrToStructure" | "DestroyStructure" | "GetDelegateForFunctionPointer",
        ) if takes_unnamed_type(emit, method, args)? => "Metadata",
        // The framework does these only to enums and to the elements of other arrays.
        ("Array", "CreateInstance") | ("RuntimeHelpers", "Box")
            if is_by_program && takes_unnamed_type(emit, method, args)? =>
        {
            "Metadata"
        }
        _ => return Ok(()),
    };
    emit.call(types.find_method(emit.cx.support_type("Demands")?, demand, 0)?, &[]).map(drop)
}

/// Whether one of the arguments is a `Type` or type handle that is not a constant.
fn takes_unnamed_type(emit: &Emitter, method: MethodId, args: &[Value]) -> Result<bool> {
    let types = emit.types;
    let is_constant = |&arg: &Value| known_type(emit, arg).is_some() || matches!(arg.fact, Fact::TypeHandle(_));
    let mut params = types.signature(method)?.params.iter().enumerate();
    Ok(params.any(|(position, &param)| {
        matches!(types.corelib_name(param), Some(("System", "Type" | "RuntimeTypeHandle")))
            && !args.get(position).is_some_and(is_constant)
    }))
}
