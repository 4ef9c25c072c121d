//! The C# mirrors in `runtime-lib/corelib/Abi` must agree with `cilc-abi`. This reads them from the compiled assembly.

use std::collections::BTreeMap;
use std::mem::offset_of;

use cilc_abi::{object, open, program, types};
use cilc_metadata::{ConstantValue, Metadata, Row, TypeDefRow};
use cilc_runtime_bundle::SUPPORT_ASSEMBLY;
use cilc_test_support::open_image;

type Numbers = BTreeMap<String, u64>;

/// Checks the size of a mirror, and that it has exactly these fields at these offsets.
macro_rules! assert_record {
    ($metadata:expr, $mirror:literal, $record:ty: $($field:ident)*) => {
        let offsets = numbers(&[$((stringify!($field), offset_of!($record, $field) as u64)),*]);
        assert_eq!(record($metadata, $mirror), (size_of::<$record>() as u32, offsets), $mirror);
    };
}

/// Checks that a mirror has exactly these constants.
macro_rules! assert_constants {
    ($metadata:expr, $mirror:literal: $($module:ident::$constant:ident)*) => {
        let values = numbers(&[$((stringify!($constant), u64::from($module::$constant))),*]);
        assert_eq!(constants($metadata, $mirror), values, $mirror);
    };
}

/// Checks that an enum and its mirror have exactly these members.
macro_rules! assert_enum {
    ($metadata:expr, $mirror:literal, $enum:ty: $($member:ident)*) => {
        let value = |member: $enum| match member { $(<$enum>::$member)|* => member as u64 };
        assert_eq!(constants($metadata, $mirror), numbers(&[$((stringify!($member), value(<$enum>::$member))),*]));
    };
}

#[test]
fn type_records_match() {
    let image = open_image(SUPPORT_ASSEMBLY);
    let metadata = image.metadata();
    assert_record!(metadata, "MethodTableRecord", types::MethodTable:
        flags base_size dispatch_length origin interface_count parent references auxiliary record element interfaces);
    assert_record!(metadata, "AuxiliaryData", types::AuxiliaryData: flags runtime_type);
    assert_record!(metadata, "TypeDescRecord", types::TypeDesc: element_type runtime_type pointee record);
    assert_record!(metadata, "TypeRecord", types::TypeRecord:
        attributes element_type flags argument_count metadata_token member_count name namespace assembly
        declaring_type definition arguments variances members initializer default_constructor value_size);
    assert_record!(metadata, "EnumMember", types::EnumMember: value name);
    assert_record!(metadata, "FieldRecord", types::FieldRecord: offset field_type);
    assert_record!(metadata, "AssemblyRecord", types::AssemblyRecord:
        exposed_assembly exposed_module simple_name full_name is_framework search_path);
}

#[test]
fn program_records_match() {
    let image = open_image(SUPPORT_ASSEMBLY);
    let metadata = image.metadata();
    assert_record!(metadata, "ProgramRecord", program::ProgramRecord:
        cpu_name cpu_features entry_assembly properties libraries array_types literals vector_template array_template);
    assert_record!(metadata, "Table", program::Table: entries count);
    assert_record!(metadata, "Property", program::Property: key value);
    assert_record!(metadata, "EmbeddedLibrary", program::EmbeddedLibrary: name bytes size file_size is_deflated);
}

#[test]
fn constants_match() {
    use cilc_abi::trace::method_flags;
    use types::{auxiliary_flags, flags, origin, record_flags};

    let image = open_image(SUPPORT_ASSEMBLY);
    let metadata = image.metadata();
    assert_constants!(metadata, "TypeFlags":
        flags::HAS_COMPONENT_SIZE flags::CONTAINS_GENERIC_VARIABLES flags::DYNAMICALLY_CASTABLE
        flags::CONTAINS_REFERENCES flags::CATEGORY_MASK flags::MULTI_DIMENSIONAL_ARRAY flags::VECTOR);
    assert_constants!(metadata, "AuxiliaryFlags": auxiliary_flags::INITIALIZED);
    assert_constants!(metadata, "RecordFlags":
        record_flags::CONSTRUCTED record_flags::FLAGS_ENUM record_flags::HIDDEN_DEFAULT_CONSTRUCTOR
        record_flags::INLINE_ARRAY);
    assert_constants!(metadata, "FrameFlags":
        method_flags::ASYNC method_flags::HIDDEN method_flags::FRAMEWORK method_flags::INLINED_IN_FRAMEWORK
        method_flags::DIAGNOSTICS method_flags::DEFERS_ABORTS method_flags::NUMBERED);
    assert_constants!(metadata, "Origin": origin::ANALYZED origin::RUN_TIME);
    assert_constants!(metadata, "AbiLayout": types::TYPE_DESC_TAG object::MIN_BASE_SIZE);
    assert_enum!(metadata, "FailureClass", open::FailureClass:
        Argument BadImageFormat FileLoad FileNotFound MissingField MissingMethod TypeLoad Verification);
    assert_enum!(metadata, "Entry", open::Entry: Direct OnObject Open FunctionPointer Selector Invoker Shift);
}

fn mirror(metadata: &Metadata, name: &str) -> TypeDefRow {
    let is_mirror = |row: &TypeDefRow| metadata.type_name(row.token()) == Some(("Cilc", name));
    metadata.rows().find(is_mirror).unwrap_or_else(|| panic!("there is no type Cilc.{name}"))
}

/// The size of a struct, and the offsets of its fields.
fn record(metadata: &Metadata, name: &str) -> (u32, Numbers) {
    let owner = mirror(metadata, name);
    let offsets = metadata
        .fields_of(owner)
        .map(|field| (normalize(metadata.field(field).name), metadata.explicit_offset_of(field).unwrap().into()));
    (metadata.layout_of(owner).unwrap().size, offsets.collect())
}

fn constants(metadata: &Metadata, name: &str) -> Numbers {
    let fields = metadata.fields_of(mirror(metadata, name)).filter(|&field| metadata.field(field).name != "value__");
    let values = fields.map(|field| {
        let Some(ConstantValue::Integer(_, value)) = metadata.constant_of(field.token()).unwrap() else {
            panic!("Cilc.{name} has a field that is not an integer constant");
        };
        (normalize(metadata.field(field).name), value as u64)
    });
    values.collect()
}

fn numbers(named: &[(&str, u64)]) -> Numbers {
    named.iter().map(|&(name, number)| (normalize(name), number)).collect()
}

/// Makes `base_size`, `BASE_SIZE` and `BaseSize` one name.
fn normalize(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}
