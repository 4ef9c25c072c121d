//! What a debugger needs to know of a program: source lines, variables and their types. It never changes behaviour.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{IlOffset, SymbolId, Variable};

/// Empty unless the user asked for debug information.
#[derive(Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct DebugInfo {
    pub functions: SecondaryMap<SymbolId, Option<Box<FunctionSource>>>,
    pub types: PrimaryMap<DebugTypeId, DebugType>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct FunctionSource {
    /// Without parameters, so overloads share it.
    pub name: String,
    pub files: Vec<String>,
    /// By rising offset, and never empty. Each holds up to the next.
    pub points: Vec<SourcePoint>,
    /// The first is the whole function. A scope comes before those inside it.
    pub scopes: Vec<Scope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SourcePoint {
    pub at: IlOffset,
    /// A position in [`FunctionSource::files`].
    pub file: usize,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Scope {
    pub range: Range<IlOffset>,
    pub variables: Vec<NamedVariable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct NamedVariable {
    pub variable: Variable,
    pub name: String,
    pub ty: DebugTypeId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct DebugTypeId(u32);
entity_impl!(DebugTypeId, "type");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct DebugType {
    pub name: String,
    pub size: u32,
    pub shape: TypeShape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum TypeShape {
    Scalar(Encoding),
    Enum {
        underlying: DebugTypeId,
        members: Vec<(String, i64)>,
    },
    /// Only a pointer may lead back to a type that contains it.
    Pointer(DebugTypeId),
    Record(Vec<DebugField>),
    /// Any number of elements, at the end of a record.
    Elements(DebugTypeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Encoding {
    Boolean,
    Character,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct DebugField {
    pub name: String,
    pub offset: u32,
    pub ty: DebugTypeId,
}

impl FunctionSource {
    /// The statement that an instruction belongs to. Code ahead of the first statement counts as part of it.
    pub fn point_at(&self, at: IlOffset) -> SourcePoint {
        self.points[self.points.partition_point(|point| point.at <= at).saturating_sub(1)]
    }
}
