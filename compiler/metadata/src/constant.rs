//! Values in the Constant table and in attribute blobs.

use crate::error::malformed;
use crate::reader::{Reader, code_units};
use crate::{Primitive, Result};

const ELEMENT_TYPE_CLASS: u8 = 0x12;

#[derive(Clone, Debug, PartialEq)]
pub enum ConstantValue {
    /// A `bool`, `char` or integer, extended to 64 bits according to its type.
    Integer(Primitive, i64),
    F32(f32),
    F64(f64),
    String(Vec<u16>),
    Null,
}

impl ConstantValue {
    pub(crate) fn decode(element_type: u8, blob: &[u8]) -> Result<Self> {
        match Primitive::from_element_type(element_type) {
            Some(Primitive::String) => Ok(Self::String(code_units(blob))),
            Some(primitive) => Self::read_scalar(&mut Reader::new(blob, "constant"), primitive),
            None if element_type == ELEMENT_TYPE_CLASS => Ok(Self::Null),
            None => malformed!("a constant has the invalid type {element_type:#04x}"),
        }
    }

    pub(crate) fn read_scalar(reader: &mut Reader, primitive: Primitive) -> Result<Self> {
        let value = match primitive {
            Primitive::Bool | Primitive::U8 => reader.u8()?.into(),
            Primitive::I8 => (reader.u8()? as i8).into(),
            Primitive::Char | Primitive::U16 => reader.u16()?.into(),
            Primitive::I16 => (reader.u16()? as i16).into(),
            Primitive::U32 => reader.u32()?.into(),
            Primitive::I32 => (reader.u32()? as i32).into(),
            Primitive::I64 | Primitive::U64 => reader.u64()? as i64,
            Primitive::F32 => return Ok(Self::F32(f32::from_bits(reader.u32()?))),
            Primitive::F64 => return Ok(Self::F64(f64::from_bits(reader.u64()?))),
            _ => malformed!("a constant cannot have the type {}", primitive.keyword()),
        };
        Ok(Self::Integer(primitive, value))
    }
}
