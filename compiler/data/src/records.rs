//! Type records: the names and other facts behind the reflection that a closed program has.

use std::mem::{offset_of, size_of};

use cilc_abi::types::{EnumMember, FieldRecord, TypeRecord, record_flags};
use cilc_ir::Storage;
use cilc_items::{Code, DataItem};
use cilc_metadata::Row;
use cilc_types::{GenericOwner, Primitive, Result, TypeId, TypeKind, TypeSystem, Variance};

use crate::{Address, DataWriter, Extra, Writer};

impl DataWriter<'_> {
    pub(crate) fn type_record(&mut self, ty: TypeId) -> Result<Address> {
        let types = self.types;
        let is_function_pointer = matches!(types.kind(ty), TypeKind::FunctionPointer(_));
        let name =
            if is_function_pointer { self.text(&types.type_to_string(ty)) } else { self.text(types.type_name(ty)) };
        let namespace = self.text(types.type_namespace(ty));
        // From here on no other extra symbol is made, so the record's own id is known.
        let own = self.next_extra();

        let mut record = Writer::new(Storage::Constant, size_of::<TypeRecord>());
        record.u32(offset_of!(TypeRecord, attributes), types.type_flags(ty));
        record.u8(offset_of!(TypeRecord, element_type), element_type(types, ty));
        record.u8(offset_of!(TypeRecord, flags), self.record_flags(ty));
        let token = types.type_token(ty).or_else(|| types.generic_param_row(ty).map(Row::token));
        record.u32(offset_of!(TypeRecord, metadata_token), token.map_or(0, |token| token.0));
        record.pointer(offset_of!(TypeRecord, name), name);
        record.pointer(offset_of!(TypeRecord, namespace), namespace);
        record.optional_pointer(
            offset_of!(TypeRecord, assembly),
            self.address(DataItem::Assembly(types.type_assembly(ty))),
        );
        let declaring = match types.kind(ty) {
            TypeKind::Parameter(GenericOwner::Type(owner), _) => Some(types.open_type(owner)?),
            TypeKind::Parameter(GenericOwner::Method(owner), _) => Some(types.method_owner(types.open_method(owner)?)),
            _ => types.declaring_type(ty),
        };
        record.optional_pointer(
            offset_of!(TypeRecord, declaring_type),
            declaring.map(|declaring| self.handle(declaring)),
        );
        record.optional_pointer(offset_of!(TypeRecord, initializer), self.address(Code::Initializer(ty)));
        let constructor = types.default_constructor(ty).filter(|_| self.surroundings.records_constructors());
        record.optional_pointer(
            offset_of!(TypeRecord, default_constructor),
            constructor.and_then(|method| self.address(Code::Method(method))),
        );
        if types.is_value_type(ty) && !types.is_open(ty) {
            record.u32(offset_of!(TypeRecord, value_size), types.layout(ty).map_or(0, |layout| layout.size));
        }

        let arguments: Vec<Address> = types.type_args(ty).iter().map(|&argument| self.handle(argument)).collect();
        record.u16(offset_of!(TypeRecord, argument_count), arguments.len() as u16);
        record.pointers(own, offset_of!(TypeRecord, arguments), &arguments);
        if !arguments.is_empty() && !types.is_generic_definition(ty) {
            record.pointer(offset_of!(TypeRecord, definition), self.handle(types.generic_definition(ty)));
        }
        if types.has_variance(ty) {
            let code = |variance: &Variance| match variance {
                Variance::Invariant => 0,
                Variance::Covariant => 1,
                Variance::Contravariant => 2,
            };
            let start = record.array(own, offset_of!(TypeRecord, variances), arguments.len());
            record.bytes(start, &types.variance(ty).iter().map(code).collect::<Vec<u8>>());
        }

        if types.is_enum(ty) {
            let members = types.enum_literals(ty)?;
            let unused_bits = 64
                - types.enum_underlying(ty).map_or(Ok(8), |underlying| {
                    types.layout(TypeId::primitive(underlying)).map(|layout| layout.size)
                })? * 8;
            for (at, (name, value)) in member_array::<EnumMember>(&mut record, own, members.len()).zip(members) {
                record.u64(at + offset_of!(EnumMember, value), (value as u64) << unused_bits >> unused_bits);
                record.text(own, at + offset_of!(EnumMember, name), name);
            }
        } else if self.surroundings.is_constructed(ty) && !types.is_open(ty) {
            let fields = compared_fields(types, ty);
            for (at, (offset, field_type)) in member_array::<FieldRecord>(&mut record, own, fields.len()).zip(fields) {
                record.u64(at + offset_of!(FieldRecord, offset), offset.into());
                record.pointer(at + offset_of!(FieldRecord, field_type), self.handle(field_type));
            }
        }
        Ok(self.extra(Extra::Record(ty), record.finish()))
    }

    fn record_flags(&self, ty: TypeId) -> u8 {
        let types = self.types;
        let facts = [
            (record_flags::CONSTRUCTED, self.surroundings.is_constructed(ty)),
            (record_flags::FLAGS_ENUM, types.is_enum(ty) && types.has_attribute(ty, "System", "FlagsAttribute")),
            (
                record_flags::HIDDEN_DEFAULT_CONSTRUCTOR,
                types.default_constructor(ty).is_some_and(|method| !types.is_public_method(method)),
            ),
            (
                record_flags::INLINE_ARRAY,
                types.is_value_type(ty) && matches!(types.inline_array_length(ty), Ok(Some(_))),
            ),
        ];
        facts.into_iter().filter(|&(_, holds)| holds).map(|(flag, _)| flag).sum()
    }
}

/// Adds the array of a record's members, and gives the offset of each.
fn member_array<T>(record: &mut Writer, own: cilc_ir::SymbolId, count: usize) -> impl Iterator<Item = usize> + use<T> {
    record.u32(offset_of!(TypeRecord, member_count), count as u32);
    let start = if count == 0 { 0 } else { record.array(own, offset_of!(TypeRecord, members), count * size_of::<T>()) };
    (0..count).map(move |index| start + index * size_of::<T>())
}

/// The `CorElementType` of ECMA-335 II.23.1.16, in the sense of `TypeRecord::element_type`.
pub fn element_type(types: &TypeSystem, ty: TypeId) -> u8 {
    match types.kind(ty) {
        _ if let Some(scalar) = types.scalar(ty) => scalar as u8,
        TypeKind::Primitive(primitive @ Primitive::Void) => primitive as u8,
        TypeKind::Pointer(_) => 0x0f,
        TypeKind::ByRef(_) => 0x10,
        TypeKind::Parameter(GenericOwner::Type(_), _) => 0x13,
        TypeKind::Array(..) => 0x14,
        TypeKind::FunctionPointer(_) => 0x1b,
        TypeKind::Vector(_) => 0x1d,
        TypeKind::Parameter(GenericOwner::Method(_), _) => 0x1e,
        _ if types.is_value_type(ty) => 0x11,
        _ => 0x12,
    }
}

/// The offset and type of each field that `ValueType.Equals` may have to compare in a box of this type.
pub fn compared_fields(types: &TypeSystem, ty: TypeId) -> Vec<(u32, TypeId)> {
    let is_struct = matches!(types.kind(ty), TypeKind::Named(..)) && types.is_value_type(ty) && !types.is_enum(ty);
    // A program's own struct may override both and still call the base methods.
    if !is_struct || (types.is_framework(types.type_assembly(ty)) && overrides_equality(types, ty)) {
        return Vec::new();
    }
    let record = |field| {
        let declared = types.field_type(field).ok()?;
        let compared = if types.is_value_type(declared) {
            declared
        } else if types.is_reference_type(declared) {
            TypeId::OBJECT
        } else {
            TypeId::USIZE
        };
        Some((types.field_offset(field).ok()?, compared))
    };
    types.instance_fields(ty).filter_map(record).collect()
}

pub fn overrides_equality(types: &TypeSystem, ty: TypeId) -> bool {
    ["Equals", "GetHashCode"]
        .into_iter()
        .all(|name| types.methods_named(ty, name).any(|method| types.is_virtual(method)))
}
