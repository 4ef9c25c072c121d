//! The attributes that metadata keeps as flags and rows of other tables (ECMA-335 II.21.2.1).

use cilc_metadata::{AttributeArguments, AttributeValue, Cell, CustomAttribute, Growing, Table, Token};
use cilc_types::{AssemblyId, TypeSystem};

use crate::failure::Result;

const IMPL_FLAGS_COLUMN: usize = 1;
const PRESERVE_SIGNATURE: u32 = 0x80;

/// The flag that an attribute with no arguments stands for, on a row of this table.
const FLAGS: [(&str, Table, u32); 11] = [
    ("SerializableAttribute", Table::TypeDef, 0x2000),
    ("ComImportAttribute", Table::TypeDef, 0x1000),
    ("NonSerializedAttribute", Table::Field, 0x80),
    ("InAttribute", Table::Param, 0x1),
    ("OutAttribute", Table::Param, 0x2),
    ("OptionalAttribute", Table::Param, 0x10),
    ("SpecialNameAttribute", Table::TypeDef, 0x400),
    ("SpecialNameAttribute", Table::MethodDef, 0x800),
    ("SpecialNameAttribute", Table::Field, 0x200),
    ("SpecialNameAttribute", Table::Property, 0x200),
    ("SpecialNameAttribute", Table::Event, 0x200),
];

/// False for an ordinary attribute.
pub fn apply(
    types: &TypeSystem,
    assembly: AssemblyId,
    parent: Token,
    constructor: Token,
    value: &[u8],
) -> Result<bool> {
    let (metadata, growing) = (types.metadata(assembly), types.growing(assembly)?);
    let attribute = CustomAttribute { parent: Some(parent), constructor, value: &[] };
    let (Some(table), Some(("System" | "System.Runtime.InteropServices" | "System.Runtime.CompilerServices", name))) =
        (parent.table(), metadata.attribute_name(&attribute))
    else {
        return Ok(false);
    };
    let arguments = || {
        types
            .attribute_arguments(assembly, CustomAttribute { value: value.to_vec().leak(), ..attribute })
            .map(Arguments)
    };
    let add_impl_flags = |flags: u32| {
        let before = metadata.row(parent).map_or(0, |row| metadata.method_def(row).impl_flags);
        growing.set(parent, IMPL_FLAGS_COLUMN, Cell::Number(u32::from(before) | flags))
    };
    match (name, table) {
        _ if let Some(&(.., flag)) = FLAGS.iter().find(|entry| (entry.0, entry.1) == (name, table)) => {
            growing.change_flags(parent, 0, flag)?
        }
        ("PreserveSigAttribute", Table::MethodDef) => add_impl_flags(PRESERVE_SIGNATURE)?,
        ("MethodImplAttribute", Table::MethodDef) => {
            let arguments = arguments()?;
            add_impl_flags(arguments.first() | arguments.number("MethodCodeType").unwrap_or(0))?
        }
        ("FieldOffsetAttribute", Table::Field) => {
            _ = growing.add(Table::FieldLayout, 0, &[arguments()?.first(), parent.0].map(Cell::Number))?
        }
        ("StructLayoutAttribute", Table::TypeDef) => struct_layout(growing, parent, &arguments()?)?,
        ("MarshalAsAttribute", Table::Field | Table::Param) => marshal_as(growing, parent, &arguments()?)?,
        ("DllImportAttribute", Table::MethodDef) => {
            let arguments = arguments()?;
            dll_import(growing, parent, &arguments)?;
            add_impl_flags(if arguments.number("PreserveSig") == Some(0) { 0 } else { PRESERVE_SIGNATURE })?
        }
        _ => return Ok(false),
    }
    Ok(true)
}

struct Arguments(AttributeArguments);

impl Arguments {
    fn first(&self) -> u32 {
        self.0.fixed.first().and_then(AttributeValue::as_integer).unwrap_or(0) as u32
    }

    fn number(&self, name: &str) -> Option<u32> {
        self.0.named(name)?.as_integer().map(|number| number as u32)
    }
}

fn struct_layout(growing: &Growing, ty: Token, arguments: &Arguments) -> Result<()> {
    const LAYOUT_AND_CHARACTER_SET: u32 = 0x3_0018;
    // Both enums are numbered in another order than the flags.
    let layout = [0x08, 0, 0x10].get(arguments.first() as usize).copied().unwrap_or(0);
    let characters = arguments.number("CharSet").map_or(0, |set| set.saturating_sub(2) << 16);
    growing.change_flags(ty, LAYOUT_AND_CHARACTER_SET, layout | characters)?;
    let [packing, size] = ["Pack", "Size"].map(|name| arguments.number(name).unwrap_or(0));
    if packing != 0 || size != 0 {
        growing.add(Table::ClassLayout, 0, &[packing, size, ty.0].map(Cell::Number))?;
    }
    Ok(())
}

fn dll_import(growing: &Growing, method: Token, arguments: &Arguments) -> Result<()> {
    const PINVOKE: u32 = 0x2000;
    let library = arguments.0.fixed.first().and_then(AttributeValue::as_str).unwrap_or_default();
    let entry_point = arguments.0.named("EntryPoint").and_then(AttributeValue::as_str).unwrap_or_default();
    let number = |name, default| arguments.number(name).unwrap_or(default);
    let flags = number("ExactSpelling", 0)
        | number("CharSet", 1).saturating_sub(1) << 1
        | number("SetLastError", 0) << 6
        | number("CallingConvention", 1) << 8;
    let scope = growing.add(Table::ModuleRef, 0, &[Cell::Bytes(library.as_bytes())])?;
    let cells =
        [Cell::Number(flags), Cell::Number(method.0), Cell::Bytes(entry_point.as_bytes()), Cell::Number(scope.0)];
    growing.add(Table::ImplMap, 0, &cells)?;
    Ok(growing.change_flags(method, 0, PINVOKE)?)
}

/// Writes the descriptor of II.23.4.
fn marshal_as(growing: &Growing, parent: Token, arguments: &Arguments) -> Result<()> {
    const FIXED_STRING: u32 = 0x17;
    const FIXED_ARRAY: u32 = 0x1E;
    const ARRAY: u32 = 0x2A;
    const CUSTOM: u32 = 0x2C;
    const ANY_ELEMENT: u32 = 0x50;
    let [size, element, position] = ["SizeConst", "ArraySubType", "SizeParamIndex"].map(|name| arguments.number(name));
    let numbers = match arguments.first() {
        FIXED_STRING => vec![size],
        FIXED_ARRAY => vec![size.or(Some(1)), element],
        ARRAY => vec![
            element.or(Some(ANY_ELEMENT)),
            position.or(size.and(Some(0))),
            size,
            size.and(Some(position.is_some().into())),
        ],
        _ => Vec::new(),
    };
    let mut blob: Vec<u8> =
        [Some(arguments.first())].into_iter().chain(numbers).flatten().flat_map(cilc_metadata::compress).collect();
    if arguments.first() == CUSTOM {
        let text = |name| arguments.0.named(name).and_then(AttributeValue::as_str);
        for text in [None, None, text("MarshalType").or(text("MarshalTypeRef")), text("MarshalCookie")]
            .map(Option::unwrap_or_default)
        {
            blob.extend(cilc_metadata::compress(text.len() as u32).into_iter().chain(text.bytes()));
        }
    }
    growing.add(Table::FieldMarshal, 0, &[Cell::Number(parent.0), Cell::Bytes(&blob)])?;
    Ok(growing.change_flags(parent, 0, if parent.table() == Some(Table::Field) { 0x1000 } else { 0x2000 })?)
}
