//! .NET types as the structs and pointers that a debugger knows.

use std::collections::VecDeque;

use cilc_abi::object::{ARRAY_DATA_OFFSET, LENGTH_OFFSET, STRING_DATA_OFFSET};
use cilc_ir::PrimaryMap;
use cilc_ir::debug::{DebugField, DebugType, DebugTypeId, Encoding, TypeShape};
use cilc_types::{POINTER_SIZE, Primitive, TypeId, TypeKind, TypeSystem};
use rustc_hash::FxHashMap;

/// Objects more references than this away from any variable get no fields. Generic classes can go on for ever.
const MAX_DISTANCE: u32 = 4;

pub struct TypeTable<'t> {
    types: &'t TypeSystem,
    described: PrimaryMap<DebugTypeId, DebugType>,
    values: FxHashMap<TypeId, DebugTypeId>,
    /// The targets of references and pointers, still to be filled in, nearest first.
    pending: VecDeque<(TypeId, DebugTypeId, u32)>,
    distance: u32,
}

impl<'t> TypeTable<'t> {
    pub fn new(types: &'t TypeSystem) -> Self {
        let (described, values, pending) = Default::default();
        TypeTable { types, described, values, pending, distance: 0 }
    }

    /// The type of a variable or field.
    pub fn value(&mut self, ty: TypeId) -> DebugTypeId {
        if let Some(&known) = self.values.get(&ty) {
            return known;
        }
        let described = self.describe_value(ty);
        let id = self.described.push(described);
        self.values.insert(ty, id);
        id
    }

    pub fn finish(mut self) -> PrimaryMap<DebugTypeId, DebugType> {
        while let Some((ty, id, distance)) = self.pending.pop_front().filter(|pending| pending.2 < MAX_DISTANCE) {
            self.distance = distance + 1;
            self.described[id] = match self.types.kind(ty) {
                TypeKind::Pointer(target) | TypeKind::ByRef(target) => {
                    let value = self.value(target);
                    self.described[value].clone()
                }
                _ => self.describe_object(ty),
            };
        }
        self.described
    }

    fn describe_value(&mut self, ty: TypeId) -> DebugType {
        let types = self.types;
        // A debugger takes a type called `char` for C's, whatever its size.
        let name = if ty == TypeId::CHAR { "char16_t".to_owned() } else { types.type_display(ty) };
        let Ok(layout) = types.layout(ty) else { return opaque(name) };
        let shape = match (types.scalar(ty), types.kind(ty)) {
            (Some(underlying), _) if types.is_enum(ty) => {
                let literals = types.enum_literals(ty).unwrap_or_default();
                let members = literals.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
                TypeShape::Enum { underlying: self.value(TypeId::primitive(underlying)), members }
            }
            (Some(primitive), _) => TypeShape::Scalar(encoding_of(primitive)),
            (_, TypeKind::FunctionPointer(_)) => TypeShape::Scalar(Encoding::Unsigned),
            _ if types.is_value_type(ty) => TypeShape::Record(self.fields(ty)),
            _ => {
                let target = self.described.push(opaque(name.clone()));
                self.pending.push_back((ty, target, self.distance));
                return DebugType { name, size: POINTER_SIZE, shape: TypeShape::Pointer(target) };
            }
        };
        DebugType { name, size: layout.size, shape }
    }

    fn describe_object(&mut self, ty: TypeId) -> DebugType {
        let types = self.types;
        let (fields, size) = match types.kind(ty) {
            TypeKind::Primitive(Primitive::String) => self.sequence("Chars", TypeId::CHAR, STRING_DATA_OFFSET),
            TypeKind::Vector(element) => self.sequence("Items", element, ARRAY_DATA_OFFSET),
            // A length and a lower bound for each dimension come first.
            TypeKind::Array(element, rank) => self.sequence("Items", element, ARRAY_DATA_OFFSET + rank * 8),
            _ => {
                let Ok(layout) = types.object_layout(ty) else { return opaque(types.type_display(ty)) };
                let mut fields: Vec<_> = types.ancestors(ty).flat_map(|class| self.fields(class)).collect();
                fields.sort_by_key(|field| field.offset);
                (fields, layout.size)
            }
        };
        DebugType { name: types.type_display(ty), size, shape: TypeShape::Record(fields) }
    }

    fn sequence(&mut self, name: &str, element: TypeId, offset: u32) -> (Vec<DebugField>, u32) {
        let shape = TypeShape::Elements(self.value(element));
        let elements = self.described.push(DebugType { name: String::new(), size: 0, shape });
        let length = DebugField { name: "Length".to_owned(), offset: LENGTH_OFFSET, ty: self.value(TypeId::I32) };
        (vec![length, DebugField { name: name.to_owned(), offset, ty: elements }], offset)
    }

    fn fields(&mut self, owner: TypeId) -> Vec<DebugField> {
        let types = self.types;
        let fields = types.instance_fields(owner).filter_map(|field| {
            let (offset, ty) = (types.field_offset(field).ok()?, types.field_type(field).ok()?);
            Some(DebugField { name: source_name(types.field_name(field)).to_owned(), offset, ty: self.value(ty) })
        });
        fields.collect()
    }
}

fn opaque(name: String) -> DebugType {
    DebugType { name, size: 0, shape: TypeShape::Record(Vec::new()) }
}

fn encoding_of(primitive: Primitive) -> Encoding {
    match primitive {
        Primitive::Bool => Encoding::Boolean,
        Primitive::Char => Encoding::Character,
        Primitive::F32 | Primitive::F64 => Encoding::Float,
        _ if primitive.is_signed_integer() => Encoding::Signed,
        _ => Encoding::Unsigned,
    }
}

/// The property or variable that a field of the compiler's stands for, since no debugger can parse `<Name>k__…`.
fn source_name(field: &str) -> &str {
    let inner = field.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    inner.map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(field)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_fields_take_the_name_in_the_source() {
        let fields = ["<Name>k__BackingField", "<sum>5__2", "<>1__state", "count"];
        assert_eq!(fields.map(source_name), ["Name", "sum", "<>1__state", "count"]);
    }
}
