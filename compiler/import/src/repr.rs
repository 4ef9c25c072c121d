//! How the values of a type are held: as one scalar, or as bytes that may be split into a few scalars.
//!
//! A SIMD vector of numbers counts as a scalar, since it lives in a register.

use std::rc::Rc;

use cilc_ir::{Region, Ty};
use cilc_metadata::flags;
use cilc_types::{Layout, Primitive, TypeId, TypeKind, TypeSystem};

use crate::error::{Result, invalid};

/// The stack types of ECMA-335 III.1.1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int32,
    Int64,
    /// An `I64`, or a `Ptr` for as long as it is only used as an address, so that the optimiser can tell what it points into.
    NativeInt,
    /// An `F32` or an `F64`.
    Float,
    Object,
    Byref,
    /// A struct that is held in a SIMD register.
    Vector,
    Struct(TypeId),
}

impl Kind {
    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Int32 | Kind::Int64 | Kind::NativeInt)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Kind::Int32 => "an int32",
            Kind::Int64 => "an int64",
            Kind::NativeInt => "a native int",
            Kind::Float => "a float",
            Kind::Object => "an object reference",
            Kind::Byref => "a managed pointer",
            Kind::Vector => "a vector",
            Kind::Struct(_) => "a struct",
        }
    }
}

/// The most scalars that a struct is moved as; larger ones are copied as memory.
const MAX_PARTS: usize = 8;

#[derive(Clone, Debug)]
pub enum Repr {
    Void,
    Scalar(Scalar),
    Struct(Rc<StructRepr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// In memory and between functions.
    pub ty: Ty,
    pub kind: Kind,
    /// How a narrow integer, or the lanes of a vector, widen.
    pub signed: bool,
}

#[derive(Debug)]
pub struct StructRepr {
    pub layout: Layout,
    /// Scalars that together hold the value, by rising offset; empty if there would be too many.
    pub parts: Vec<Part>,
    /// Whether each part is a field, rather than just a run of bytes.
    pub parts_are_fields: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub offset: u32,
    pub ty: Ty,
    pub reference: bool,
}

impl Repr {
    pub fn of(types: &TypeSystem, ty: TypeId) -> Result<Repr> {
        let scalar = |ty, kind| Ok(Repr::Scalar(Scalar { ty, kind, signed: true }));
        if let Some(primitive) = types.scalar(ty) {
            return Ok(Repr::Scalar(Scalar::of(primitive)));
        }
        if let Some(vector) = Scalar::vector(types, ty) {
            return Ok(Repr::Scalar(vector));
        }
        match types.kind(ty) {
            TypeKind::Primitive(Primitive::Void) => Ok(Repr::Void),
            TypeKind::ByRef(_) => scalar(Ty::Ptr, Kind::Byref),
            TypeKind::Pointer(_) | TypeKind::FunctionPointer(_) => scalar(Ty::Ptr, Kind::NativeInt),
            TypeKind::Parameter(..) => invalid!("a generic parameter has no type argument"),
            _ if types.is_value_type(ty) => Ok(Repr::Struct(Rc::new(StructRepr::of(types, ty)?))),
            _ => scalar(Ty::Ptr, Kind::Object),
        }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Repr::Scalar(Scalar { kind: Kind::Vector, .. }))
    }

    /// Where the elements of an array of such values lie.
    pub fn element_region(&self) -> Region {
        match self {
            Repr::Scalar(scalar) if scalar.kind == Kind::NativeInt => Region::Element(Ty::I64),
            Repr::Scalar(scalar) if scalar.kind != Kind::Vector => Region::Element(scalar.ty),
            _ => Region::StructElement,
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Repr::Void => 0,
            Repr::Scalar(scalar) => scalar.ty.size(),
            Repr::Struct(repr) => repr.layout.size,
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            Repr::Struct(repr) => repr.layout.align,
            _ => self.size().max(1),
        }
    }
}

impl Scalar {
    /// A type that the SIMD vectors can hold.
    pub fn lane(ty: TypeId) -> Option<Scalar> {
        let primitive = ty.as_primitive().filter(|primitive| primitive.scalar_size().is_some())?;
        (!matches!(primitive, Primitive::Bool | Primitive::Char)).then(|| Scalar::of(primitive))
    }

    /// `Vector64<T>` stays a struct, as x86 has no such registers. So do vectors of other things than numbers, whose
    /// every operation throws.
    fn vector(types: &TypeSystem, ty: TypeId) -> Option<Scalar> {
        let size = match types.corelib_name(ty)? {
            ("System.Runtime.Intrinsics", "Vector128`1") => 16,
            ("System.Runtime.Intrinsics", "Vector256`1") => 32,
            ("System.Runtime.Intrinsics", "Vector512`1") => 64,
            ("System.Numerics", "Vector`1") => types.options().vector_size,
            _ => return None,
        };
        let lane = Scalar::lane(*types.type_args(ty).first()?)?;
        Some(Scalar { ty: Ty::vector(lane.ty, size / lane.ty.size()), kind: Kind::Vector, signed: lane.signed })
    }

    fn of(primitive: Primitive) -> Scalar {
        use Primitive::*;
        let (ty, kind) = match primitive {
            Bool | I8 | U8 => (Ty::I8, Kind::Int32),
            Char | I16 | U16 => (Ty::I16, Kind::Int32),
            I32 | U32 => (Ty::I32, Kind::Int32),
            I64 | U64 => (Ty::I64, Kind::Int64),
            F32 => (Ty::F32, Kind::Float),
            F64 => (Ty::F64, Kind::Float),
            _ => (Ty::I64, Kind::NativeInt),
        };
        Scalar { ty, kind, signed: matches!(primitive, I8 | I16 | I32 | I64 | ISize) }
    }
}

impl StructRepr {
    fn of(types: &TypeSystem, ty: TypeId) -> Result<StructRepr> {
        let layout = types.layout(ty)?;
        if layout.size as usize > MAX_PARTS * 8 {
            return Ok(StructRepr { layout, parts: Vec::new(), parts_are_fields: false });
        }
        let fields = field_parts(types, ty, layout)?.filter(|parts| (1..=MAX_PARTS).contains(&parts.len()));
        let parts_are_fields = fields.is_some();
        Ok(StructRepr { layout, parts: fields.unwrap_or_else(|| word_parts(layout)), parts_are_fields })
    }

    /// Whether some bytes belong to no part.
    pub fn has_padding(&self) -> bool {
        self.parts.iter().map(|part| part.ty.size()).sum::<u32>() < self.layout.size
    }
}

/// The primitive fields of a struct, nested ones included. `None` if its other bytes may matter too.
fn field_parts(types: &TypeSystem, ty: TypeId, layout: Layout) -> Result<Option<Vec<Part>>> {
    if types.type_flags(ty) & flags::type_def::EXPLICIT_LAYOUT != 0 || types.inline_array_length(ty)?.is_some() {
        return Ok(None);
    }
    let (mut parts, mut end, mut widest) = (Vec::new(), 0, 1);
    for field in types.instance_fields(ty) {
        let (offset, repr) = (types.field_offset(field)?, Repr::of(types, types.field_type(field)?)?);
        (end, widest) = (end.max(offset + repr.size()), widest.max(repr.align().min(layout.align)));
        match repr {
            Repr::Scalar(scalar) => parts.push(Part { offset, ty: scalar.ty, reference: scalar.kind == Kind::Object }),
            Repr::Struct(inner) if inner.parts_are_fields => {
                parts.extend(inner.parts.iter().map(|&part| Part { offset: offset + part.offset, ..part }));
            }
            _ => return Ok(None),
        }
    }
    parts.sort_by_key(|part| part.offset);
    // A struct that declares itself larger than its fields, such as a fixed buffer, keeps data in the rest.
    Ok((layout.size <= end.next_multiple_of(widest)).then_some(parts))
}

/// Covers every byte with the widest integers that fit, and each reference or byref with a pointer.
fn word_parts(layout: Layout) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut offset = 0;
    while let Some(integer) =
        [Ty::I64, Ty::I32, Ty::I16, Ty::I8].into_iter().find(|ty| offset + ty.size() <= layout.size)
    {
        let reference = layout.references.contains(&offset);
        let ty = if reference || layout.byrefs.contains(&offset) { Ty::Ptr } else { integer };
        parts.push(Part { offset, ty, reference });
        offset += ty.size();
    }
    parts
}
