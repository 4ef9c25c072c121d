//! Signature blobs as trees whose tokens are still unresolved (ECMA-335 II.23.2).

use crate::error::malformed;
use crate::reader::Reader;
use crate::{Result, Table, Token};

/// Deeper signatures are rejected, so that recursion over one is bounded.
pub(crate) const MAX_NESTING: u32 = 128;
const MAX_RANK: u32 = 32;

pub(crate) const FIELD: u8 = 0x06;
pub(crate) const LOCALS: u8 = 0x07;
const PROPERTY: u8 = 0x08;
const INSTANTIATION: u8 = 0x0a;
pub(crate) const GENERIC: u8 = 0x10;
pub(crate) const HAS_THIS: u8 = 0x20;
const EXPLICIT_THIS: u8 = 0x40;
pub(crate) const SENTINEL: u8 = 0x41;

/// The types that signatures spell with one byte. The discriminant is that `ELEMENT_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Primitive {
    Void = 0x01,
    Bool = 0x02,
    Char = 0x03,
    I8 = 0x04,
    U8 = 0x05,
    I16 = 0x06,
    U16 = 0x07,
    I32 = 0x08,
    U32 = 0x09,
    I64 = 0x0a,
    U64 = 0x0b,
    F32 = 0x0c,
    F64 = 0x0d,
    String = 0x0e,
    TypedReference = 0x16,
    ISize = 0x18,
    USize = 0x19,
    Object = 0x1c,
}

impl Primitive {
    pub const ALL: [Self; 18] = {
        use Primitive::*;
        [Void, Bool, Char, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, String, TypedReference, ISize, USize, Object]
    };

    pub fn from_element_type(code: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|&primitive| primitive as u8 == code)
    }

    /// The name of the type in the `System` namespace.
    pub fn type_name(self) -> &'static str {
        self.names().0
    }

    /// The name that C# gives the type.
    pub fn keyword(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Void => ("Void", "void"),
            Self::Bool => ("Boolean", "bool"),
            Self::Char => ("Char", "char"),
            Self::I8 => ("SByte", "sbyte"),
            Self::U8 => ("Byte", "byte"),
            Self::I16 => ("Int16", "short"),
            Self::U16 => ("UInt16", "ushort"),
            Self::I32 => ("Int32", "int"),
            Self::U32 => ("UInt32", "uint"),
            Self::I64 => ("Int64", "long"),
            Self::U64 => ("UInt64", "ulong"),
            Self::F32 => ("Single", "float"),
            Self::F64 => ("Double", "double"),
            Self::String => ("String", "string"),
            Self::TypedReference => ("TypedReference", "System.TypedReference"),
            Self::ISize => ("IntPtr", "nint"),
            Self::USize => ("UIntPtr", "nuint"),
            Self::Object => ("Object", "object"),
        }
    }

    /// The size on a 64-bit target of a number, `bool` or `char`; `None` for the other types.
    pub fn scalar_size(self) -> Option<u32> {
        match self {
            Self::Bool | Self::I8 | Self::U8 => Some(1),
            Self::Char | Self::I16 | Self::U16 => Some(2),
            Self::I32 | Self::U32 | Self::F32 => Some(4),
            Self::I64 | Self::U64 | Self::F64 | Self::ISize | Self::USize => Some(8),
            Self::Void | Self::String | Self::TypedReference | Self::Object => None,
        }
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::ISize)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeSig {
    Primitive(Primitive),
    /// A TypeDef or TypeRef.
    Named(Token),
    Instance(Token, Vec<TypeSig>),
    Vector(Box<TypeSig>),
    /// Element and rank. Declared bounds are no part of a type's identity, and are dropped.
    Array(Box<TypeSig>, u32),
    Pointer(Box<TypeSig>),
    ByRef(Box<TypeSig>),
    FunctionPointer(Box<MethodSig>),
    TypeParameter(u32),
    MethodParameter(u32),
    Modified {
        required: bool,
        modifier: Token,
        inner: Box<TypeSig>,
    },
    Pinned(Box<TypeSig>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CallKind {
    Managed,
    VarArgs,
    C,
    StdCall,
    ThisCall,
    FastCall,
    /// The platform's default, refined by `CallConv*` modifiers on the return type.
    Unmanaged,
}

impl CallKind {
    pub fn is_unmanaged(self) -> bool {
        !matches!(self, Self::Managed | Self::VarArgs)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodSig {
    pub call_kind: CallKind,
    pub has_this: bool,
    /// `this` is spelled out as the first parameter.
    pub explicit_this: bool,
    pub generic_arity: u32,
    pub return_type: TypeSig,
    pub params: Vec<TypeSig>,
    /// How many of `params` precede the extra arguments of a vararg call.
    pub fixed_params: usize,
}

impl MethodSig {
    pub fn decode(blob: &[u8]) -> Result<Self> {
        read_method(&mut Reader::new(blob, "method signature"), 0)
    }

    /// Decodes a property's signature, which is that of its getter in all but the first byte.
    pub fn decode_property(blob: &[u8]) -> Result<Self> {
        match blob.split_first() {
            Some((&header, rest)) if header & !HAS_THIS == PROPERTY => {
                Self::decode(&[&[header & HAS_THIS], rest].concat())
            }
            _ => malformed!("expected a property signature"),
        }
    }

    /// The generic arity and the parameter count, without decoding any type.
    pub fn decode_counts(blob: &[u8]) -> Result<(u32, u32)> {
        let mut reader = Reader::new(blob, "method signature");
        let arity = if reader.u8()? & GENERIC != 0 { reader.compressed()? } else { 0 };
        Ok((arity, reader.compressed()?))
    }
}

impl TypeSig {
    /// Decodes a TypeSpec.
    pub fn decode(blob: &[u8]) -> Result<Self> {
        read_type(&mut Reader::new(blob, "type signature"), 0)
    }

    /// Tells a MemberRef to a field from one to a method.
    pub fn is_field_signature(blob: &[u8]) -> bool {
        blob.first() == Some(&FIELD)
    }

    /// Whether a field signature says outright that the field holds an object reference.
    pub fn is_reference_field(blob: &[u8]) -> bool {
        let mut reader = Reader::new(blob, "field signature").at(1);
        while (reader.accept(0x1f) || reader.accept(0x20)) && reader.compressed().is_ok() {}
        let _is_instantiation = reader.accept(0x15);
        // string, class, array, object, vector
        matches!(reader.peek(), Some(0x0e | 0x12 | 0x14 | 0x1c | 0x1d))
    }

    pub fn decode_field(blob: &[u8]) -> Result<Self> {
        read_type(&mut expect_kind(blob, FIELD, "field signature")?, 0)
    }

    pub fn decode_locals(blob: &[u8]) -> Result<Vec<Self>> {
        read_list(&mut expect_kind(blob, LOCALS, "signature of locals")?, 0)
    }

    /// Decodes the type arguments of a MethodSpec.
    pub fn decode_instantiation(blob: &[u8]) -> Result<Vec<Self>> {
        read_list(&mut expect_kind(blob, INSTANTIATION, "method instantiation")?, 0)
    }

    /// The type under any custom modifiers.
    pub fn unmodified(&self) -> &Self {
        match self {
            Self::Modified { inner, .. } => inner.unmodified(),
            _ => self,
        }
    }

    /// The custom modifiers in front of the type, outermost first.
    pub fn modifiers(&self) -> impl Iterator<Item = Token> {
        let mut current = self;
        std::iter::from_fn(move || {
            let Self::Modified { modifier, inner, .. } = current else { return None };
            current = inner;
            Some(*modifier)
        })
    }
}

fn expect_kind<'a>(blob: &'a [u8], kind: u8, subject: &'static str) -> Result<Reader<'a>> {
    let mut reader = Reader::new(blob, subject);
    if !reader.accept(kind) {
        malformed!("expected a {subject}");
    }
    Ok(reader)
}

fn read_method(reader: &mut Reader, depth: u32) -> Result<MethodSig> {
    let header = reader.u8()?;
    let call_kind = match header & 0xf {
        0 => CallKind::Managed,
        1 => CallKind::C,
        2 => CallKind::StdCall,
        3 => CallKind::ThisCall,
        4 => CallKind::FastCall,
        5 => CallKind::VarArgs,
        9 => CallKind::Unmanaged,
        _ => malformed!("expected a method signature, found kind {header:#04x}"),
    };
    let generic_arity = if header & GENERIC != 0 { reader.compressed()? } else { 0 };
    let count = reader.compressed()? as usize;
    let return_type = read_type(reader, depth)?;
    let mut params = Vec::new();
    let mut fixed_params = count;
    for index in 0..count {
        if reader.accept(SENTINEL) {
            fixed_params = index;
        }
        params.push(read_type(reader, depth)?);
    }
    let (has_this, explicit_this) = (header & HAS_THIS != 0, header & EXPLICIT_THIS != 0);
    Ok(MethodSig { call_kind, has_this, explicit_this, generic_arity, return_type, params, fixed_params })
}

fn read_list(reader: &mut Reader, depth: u32) -> Result<Vec<TypeSig>> {
    (0..reader.compressed()?).map(|_| read_type(reader, depth)).collect()
}

fn read_type(reader: &mut Reader, depth: u32) -> Result<TypeSig> {
    if depth > MAX_NESTING {
        malformed!("a signature nests more than {MAX_NESTING} types");
    }
    let inner = |reader: &mut Reader| read_type(reader, depth + 1).map(Box::new);
    Ok(match reader.u8()? {
        0x0f => TypeSig::Pointer(inner(reader)?),
        0x10 => TypeSig::ByRef(inner(reader)?),
        0x11 | 0x12 => TypeSig::Named(read_token(reader)?),
        0x13 => TypeSig::TypeParameter(reader.compressed()?),
        0x14 => TypeSig::Array(inner(reader)?, read_shape(reader)?),
        0x15 => {
            let _class_or_value_type = reader.u8()?;
            TypeSig::Instance(read_token(reader)?, read_list(reader, depth + 1)?)
        }
        0x1b => TypeSig::FunctionPointer(Box::new(read_method(reader, depth + 1)?)),
        0x1d => TypeSig::Vector(inner(reader)?),
        0x1e => TypeSig::MethodParameter(reader.compressed()?),
        code @ (0x1f | 0x20) => {
            TypeSig::Modified { required: code == 0x1f, modifier: read_token(reader)?, inner: inner(reader)? }
        }
        0x45 => TypeSig::Pinned(inner(reader)?),
        code => match Primitive::from_element_type(code) {
            Some(primitive) => TypeSig::Primitive(primitive),
            None => malformed!("invalid element type {code:#04x} in a signature"),
        },
    })
}

pub(crate) fn read_token(reader: &mut Reader) -> Result<Token> {
    let coded = reader.compressed()?;
    let row = coded >> 2;
    match [Table::TypeDef, Table::TypeRef, Table::TypeSpec].get(coded as usize & 3) {
        Some(&table) if row < 1 << 24 => Ok(Token::new(table, row)),
        _ => malformed!("invalid type token in a signature"),
    }
}

/// Reads an array shape and returns its rank.
pub(crate) fn read_shape(reader: &mut Reader) -> Result<u32> {
    let rank = reader.compressed()?;
    if !(1..=MAX_RANK).contains(&rank) {
        malformed!("an array has rank {rank}");
    }
    for _sizes_then_lower_bounds in 0..2 {
        for _ in 0..reader.compressed()? {
            reader.compressed()?;
        }
    }
    Ok(rank)
}
