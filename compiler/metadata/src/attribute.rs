//! The arguments of a custom attribute (ECMA-335 II.23.3).
//!
//! The blob does not describe itself: the caller supplies the constructor's parameter types, and
//! the underlying type of any enum that the blob names.

use crate::error::malformed;
use crate::reader::Reader;
use crate::{ConstantValue, Primitive, Result};

const PROLOG: u16 = 1;
const NAMED_FIELD: u8 = 0x53;
const MAX_NESTING: u32 = 16;

/// How an argument is stored. An enum is stored as its underlying primitive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AttributeType {
    /// `Primitive::Object` stands for a value that is preceded by its type.
    Primitive(Primitive),
    Type,
    Array(Box<AttributeType>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum AttributeValue {
    Scalar(ConstantValue),
    String(&'static str),
    /// A `System.Type`, by its possibly assembly-qualified name.
    Type(&'static str),
    Array(Vec<AttributeValue>),
    Null,
}

impl AttributeValue {
    /// The text of a string, or the name of a type.
    pub fn as_str(&self) -> Option<&'static str> {
        match self {
            Self::String(text) | Self::Type(text) => Some(text),
            _ => None,
        }
    }

    /// The value of an integer, enum, `char` or `bool`.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Scalar(ConstantValue::Integer(_, value)) => Some(*value),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedArgument {
    pub name: &'static str,
    pub is_field: bool,
    pub value: AttributeValue,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AttributeArguments {
    pub fixed: Vec<AttributeValue>,
    pub named: Vec<NamedArgument>,
}

impl AttributeArguments {
    pub fn named(&self, name: &str) -> Option<&AttributeValue> {
        self.named.iter().find(|argument| argument.name == name).map(|argument| &argument.value)
    }
}

pub fn decode_attribute(
    blob: &'static [u8],
    params: &[AttributeType],
    enum_underlying: &dyn Fn(&str) -> Option<Primitive>,
) -> Result<AttributeArguments> {
    if blob.is_empty() && params.is_empty() {
        return Ok(AttributeArguments::default());
    }
    let mut decoder = Decoder { reader: Reader::new(blob, "custom attribute"), enum_underlying };
    if decoder.reader.u16()? != PROLOG {
        malformed!("a custom attribute lacks its prolog");
    }
    let fixed = params.iter().map(|param| decoder.value(param, 0)).collect::<Result<_>>()?;
    let named = (0..decoder.reader.u16()?).map(|_| decoder.named()).collect::<Result<_>>()?;
    Ok(AttributeArguments { fixed, named })
}

struct Decoder<'a> {
    reader: Reader<'static>,
    enum_underlying: &'a dyn Fn(&str) -> Option<Primitive>,
}

impl Decoder<'_> {
    fn named(&mut self) -> Result<NamedArgument> {
        let is_field = self.reader.u8()? == NAMED_FIELD;
        let ty = self.stored_type()?;
        let name = self.reader.nullable_string()?.unwrap_or_default();
        Ok(NamedArgument { name, is_field, value: self.value(&ty, 0)? })
    }

    fn stored_type(&mut self) -> Result<AttributeType> {
        let is_array = self.reader.accept(0x1d);
        let element = match self.reader.u8()? {
            0x50 => AttributeType::Type,
            0x51 => AttributeType::Primitive(Primitive::Object),
            0x55 => {
                let name = self.reader.nullable_string()?.unwrap_or_default();
                match (self.enum_underlying)(name) {
                    Some(underlying) => AttributeType::Primitive(underlying),
                    None => malformed!("a custom attribute uses the unknown enum {name}"),
                }
            }
            code => match Primitive::from_element_type(code) {
                Some(primitive) => AttributeType::Primitive(primitive),
                None => malformed!("invalid type {code:#04x} in a custom attribute"),
            },
        };
        Ok(if is_array { AttributeType::Array(Box::new(element)) } else { element })
    }

    fn value(&mut self, ty: &AttributeType, depth: u32) -> Result<AttributeValue> {
        if depth > MAX_NESTING {
            malformed!("a custom attribute nests more than {MAX_NESTING} values");
        }
        Ok(match ty {
            AttributeType::Primitive(Primitive::Object) => {
                let actual = self.stored_type()?;
                self.value(&actual, depth + 1)?
            }
            AttributeType::Primitive(Primitive::String) => {
                self.reader.nullable_string()?.map_or(AttributeValue::Null, AttributeValue::String)
            }
            AttributeType::Type => self.reader.nullable_string()?.map_or(AttributeValue::Null, AttributeValue::Type),
            AttributeType::Primitive(primitive) => {
                AttributeValue::Scalar(ConstantValue::read_scalar(&mut self.reader, *primitive)?)
            }
            AttributeType::Array(element) => match self.reader.u32()? {
                u32::MAX => AttributeValue::Null,
                count => {
                    AttributeValue::Array((0..count).map(|_| self.value(element, depth + 1)).collect::<Result<_>>()?)
                }
            },
        })
    }
}
