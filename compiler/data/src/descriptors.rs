//! Method tables and type descriptors: the part of a type that compiled code, the collector and the framework read.

use std::mem::{offset_of, size_of};

use cilc_abi::object::{ARRAY_DATA_OFFSET, BASE_SIZE_EXCESS, FIELDS_OFFSET, MIN_BASE_SIZE, STRING_DATA_OFFSET};
use cilc_abi::types::{AuxiliaryData, MethodTable, TypeDesc, auxiliary_flags, flags};
use cilc_ir::{Storage, SymbolId};
use cilc_items::DataItem;
use cilc_types::{Dispatch, Primitive, Result, TypeId, TypeKind, TypeSystem};

use crate::{Address, DataWriter, Extra, Writer, element_type};

/// The words that the bitmap form of a reference map can describe.
const BITMAP_WORDS: u32 = 63;

/// The sizes and references of a type. An open type, or one whose fields do not load, has none.
#[derive(Default)]
pub struct Shape {
    pub base_size: u32,
    component_size: Option<u32>,
    /// From the first field or element.
    pub references: Vec<u32>,
}

impl DataWriter<'_> {
    pub(crate) fn method_table(&mut self, own: SymbolId, ty: TypeId) -> Result<Writer> {
        let types = self.types;
        let shape = Shape::of(types, ty).unwrap_or_default();
        let mut table = dispatch_table(self.surroundings.dispatch_entries(ty));
        table.u16(offset_of!(MethodTable, origin), self.surroundings.origin(ty));
        table.u32(offset_of!(MethodTable, flags), type_flags(types, ty, &shape, self.surroundings.is_constructed(ty)));
        table.u32(offset_of!(MethodTable, base_size), shape.base_size);
        table.optional_pointer(offset_of!(MethodTable, parent), types.base(ty).map(|base| self.handle(base)));
        write_reference_map(&mut table, own, &self.traced_offsets(ty, &shape)?);
        table.pointer(offset_of!(MethodTable, auxiliary), self.auxiliary_data(ty));
        match types.element_type(ty) {
            Some(element) => table.pointer(offset_of!(MethodTable, element), self.handle(element)),
            None => table.pointer(offset_of!(MethodTable, record), self.type_record(ty)?),
        }
        match types.nullable_inner(ty).filter(|_| !types.is_open(ty)) {
            Some(inner) => {
                let dictionaries = table.array(own, offset_of!(MethodTable, element), 8);
                table.pointers(own, dictionaries, &[self.handle(inner)]);
                table.u32(
                    offset_of!(MethodTable, interfaces),
                    types.field_offset(types.find_field(ty, "value")?).unwrap_or(0),
                );
                table.u32(offset_of!(MethodTable, interfaces) + 4, types.layout(inner).map_or(0, |layout| layout.size));
            }
            None => self.write_interfaces(&mut table, own, ty),
        }
        Ok(table)
    }

    /// A delegate also keeps its code alive: see [`cilc_abi::heap::KEEPER_GRANULE`].
    fn traced_offsets(&self, ty: TypeId, shape: &Shape) -> Result<Vec<u32>> {
        let (types, mut offsets) = (self.types, shape.references.clone());
        if self.surroundings.can_unload() && types.is_delegate(ty) && !offsets.is_empty() {
            let delegate = types.corelib_type("System.Delegate")?;
            for name in ["_methodPtr", "_methodPtrAux"] {
                offsets.push(types.field_offset(types.find_field(delegate, name)?)? - FIELDS_OFFSET);
            }
            offsets.sort_unstable();
        }
        Ok(offsets)
    }

    /// The runtime fills in what depends on the element type.
    pub fn array_template(&self, own: SymbolId, entries: &[(u32, SymbolId)]) -> Writer {
        let array = self.types.known().array;
        let mut table = dispatch_table(entries);
        table.pointer(offset_of!(MethodTable, parent), self.handle(array));
        self.write_interfaces(&mut table, own, array);
        table
    }

    fn write_interfaces(&self, table: &mut Writer, own: SymbolId, ty: TypeId) {
        let interfaces: Vec<Address> =
            self.surroundings.listed_interfaces(ty).into_iter().map(|interface| self.handle(interface)).collect();
        table.u16(offset_of!(MethodTable, interface_count), interfaces.len() as u16);
        table.pointers(own, offset_of!(MethodTable, interfaces), &interfaces);
    }

    fn auxiliary_data(&mut self, ty: TypeId) -> Address {
        use auxiliary_flags::*;
        let mut flags = INITIALIZED | BITWISE_EQUALITY_CHECKED | STREAM_OVERRIDES_CHECKED;
        if !self.types.is_open(ty) && self.types.is_value_type(ty) && self.is_equal_by_bits(ty).unwrap_or(false) {
            flags |= BITWISE_EQUALITY;
        }
        for (flag, methods) in
            [(STREAM_READ_OVERRIDDEN, ["BeginRead", "EndRead"]), (STREAM_WRITE_OVERRIDDEN, ["BeginWrite", "EndWrite"])]
        {
            let stream =
                self.types.ancestors(ty).find(|&class| self.types.corelib_name(class) == Some(("System.IO", "Stream")));
            if stream
                .is_some_and(|stream| self.surroundings.is_constructed(ty) && self.overrides_any(ty, stream, &methods))
            {
                flags |= flag;
            }
        }
        let mut data = Writer::new(Storage::Writable, size_of::<AuxiliaryData>());
        data.u32(offset_of!(AuxiliaryData, flags), flags);
        data.optional_pointer(offset_of!(AuxiliaryData, runtime_type), self.address(DataItem::TypeObject(ty)));
        self.extra(Extra::Auxiliary(ty), data.finish())
    }

    fn overrides_any(&self, ty: TypeId, base: TypeId, names: &[&str]) -> bool {
        let types = self.types;
        let mut virtuals =
            names.iter().flat_map(|name| types.methods_named(base, name)).filter(|&method| types.is_virtual(method));
        virtuals.any(
            |method| !matches!(types.resolve_virtual(ty, method), Ok(Dispatch::Resolved(target)) if target == method),
        )
    }

    /// CoreCLR's rule for when `ValueType.Equals` may compare bytes.
    fn is_equal_by_bits(&self, ty: TypeId) -> Result<bool> {
        let types = self.types;
        let layout = types.layout(ty)?;
        let has_own_equality = self.overrides_any(ty, types.known().value_type, &["Equals", "GetHashCode"]);
        if !layout.references.is_empty() || types.inline_array_length(ty)?.is_some() || has_own_equality {
            return Ok(false);
        }
        let mut covered = 0;
        for field in types.instance_fields(ty) {
            let field_type = types.field_type(field)?;
            let is_struct = types.is_value_type(field_type) && types.scalar(field_type).is_none();
            if [TypeId::F32, TypeId::F64].contains(&field_type) || (is_struct && !self.is_equal_by_bits(field_type)?) {
                return Ok(false);
            }
            covered += types.layout(field_type)?.size;
        }
        Ok(covered == layout.size)
    }

    pub(crate) fn type_desc(&mut self, ty: TypeId) -> Result<Writer> {
        let mut desc = Writer::new(Storage::Writable, size_of::<TypeDesc>());
        desc.u32(offset_of!(TypeDesc, element_type), element_type(self.types, ty).into());
        desc.optional_pointer(offset_of!(TypeDesc, runtime_type), self.address(DataItem::TypeObject(ty)));
        match self.types.element_type(ty) {
            Some(pointee) => desc.pointer(offset_of!(TypeDesc, pointee), self.handle(pointee)),
            None => desc.pointer(offset_of!(TypeDesc, record), self.type_record(ty)?),
        }
        Ok(desc)
    }
}

impl Shape {
    pub fn of(types: &TypeSystem, ty: TypeId) -> Option<Shape> {
        let array = |element, rank: u32| {
            let layout = types.layout(element).ok().filter(|_| !types.is_open(element));
            let (size, references) = layout.map_or((0, Vec::new()), |layout| (layout.size, layout.references.to_vec()));
            Shape { base_size: BASE_SIZE_EXCESS + ARRAY_DATA_OFFSET + rank * 8, component_size: Some(size), references }
        };
        match types.kind(ty) {
            TypeKind::Vector(element) => Some(array(element, 0)),
            TypeKind::Array(element, rank) => Some(array(element, rank)),
            TypeKind::Primitive(Primitive::String) => Some(Shape {
                base_size: BASE_SIZE_EXCESS + STRING_DATA_OFFSET + 2,
                component_size: Some(2),
                references: Vec::new(),
            }),
            _ if types.is_open(ty) || types.is_interface(ty) => None,
            _ => {
                let layout = types.object_layout(ty).ok()?;
                let references = layout.references.iter().map(|offset| offset - FIELDS_OFFSET).collect();
                Some(Shape {
                    base_size: (BASE_SIZE_EXCESS + layout.size.next_multiple_of(8)).max(MIN_BASE_SIZE),
                    component_size: None,
                    references,
                })
            }
        }
    }
}

/// The flags of a method table.
pub fn type_flags(types: &TypeSystem, ty: TypeId, shape: &Shape, is_constructed: bool) -> u32 {
    let when = |condition: bool, flag: u32| if condition { flag } else { 0 };
    let category = match types.kind(ty) {
        TypeKind::Vector(_) => flags::VECTOR,
        TypeKind::Array(..) => flags::MULTI_DIMENSIONAL_ARRAY,
        _ if types.is_interface(ty) => flags::INTERFACE,
        _ if types.is_enum(ty) => flags::ENUM,
        _ if types.scalar(ty).is_some() || ty == TypeId::VOID => flags::PRIMITIVE,
        _ if types.nullable_inner(ty).is_some() && !types.is_open(ty) => flags::NULLABLE,
        _ => when(types.is_value_type(ty), flags::STRUCT),
    };
    let is_definition = types.is_generic_definition(ty);
    let low = match shape.component_size {
        Some(size) => flags::HAS_COMPONENT_SIZE | (size & u32::from(u16::MAX)),
        None => {
            when(types.is_byref_like(ty), flags::BYREF_LIKE)
                | when(types.default_constructor(ty).is_some(), flags::HAS_DEFAULT_CONSTRUCTOR)
                | when(!types.type_args(ty).is_empty(), flags::GENERIC_INSTANTIATION)
                | when(is_definition, flags::GENERIC_DEFINITION)
        }
    };
    category
        | low
        | when(!shape.references.is_empty(), flags::CONTAINS_REFERENCES)
        | when(types.is_open(ty), flags::CONTAINS_GENERIC_VARIABLES)
        | when(is_dynamically_castable(types, ty), flags::DYNAMICALLY_CASTABLE)
        | when(is_constructed && types.has_finalizer(ty), flags::HAS_FINALIZER)
}

fn write_reference_map(table: &mut Writer, own: SymbolId, references: &[u32]) {
    let field = offset_of!(MethodTable, references);
    match references.last() {
        None => {}
        Some(last) if last / 8 < BITMAP_WORDS => {
            table.u64(field, references.iter().fold(1, |bits, offset| bits | 2 << (offset / 8)))
        }
        Some(_) => {
            let start = table.array(own, field, 4 + references.len() * 4);
            let words = [references.len() as u32].into_iter().chain(references.iter().copied());
            table.bytes(start, &words.flat_map(u32::to_le_bytes).collect::<Vec<u8>>());
        }
    }
}

/// A method table with nothing but its dispatch table filled in.
fn dispatch_table(entries: &[(u32, SymbolId)]) -> Writer {
    let length = entries.iter().map(|&(position, _)| position + 1).max().unwrap_or(0);
    let offset = |position: u32| size_of::<MethodTable>() + position as usize * 8;
    let mut table = Writer::new(Storage::Constant, offset(length));
    table.u32(offset_of!(MethodTable, dispatch_length), length);
    entries.iter().for_each(|&(position, code)| table.pointer(offset(position), Address(code, 0)));
    table
}

/// Whether a class implements `IDynamicInterfaceCastable`, or an interface may serve the objects of one.
pub fn is_dynamically_castable(types: &TypeSystem, ty: TypeId) -> bool {
    let decides = || types.interfaces(ty).iter().any(|&interface| is_castable_interface(types, interface));
    if types.is_interface(ty) { is_dynamic_implementation(types, ty) } else { types.is_reference_type(ty) && decides() }
}

fn is_castable_interface(types: &TypeSystem, ty: TypeId) -> bool {
    types.corelib_name(ty) == Some(("System.Runtime.InteropServices", "IDynamicInterfaceCastable"))
}

pub fn is_dynamic_implementation(types: &TypeSystem, ty: TypeId) -> bool {
    types.is_interface(ty)
        && !types.is_open(ty)
        && types.has_attribute(ty, "System.Runtime.InteropServices", "DynamicInterfaceCastableImplementationAttribute")
}
