//! ECMA-335 metadata, method bodies and portable PDBs, decoded on demand from borrowed bytes.
//!
//! The bytes are `'static`: whoever opens a file keeps it mapped for the life of the process.
//! [`Metadata::parse`] checks every table cell once, so reading a row cannot fail. What lives in
//! blobs (signatures, attributes) and in method bodies is checked when it is decoded.

mod attribute;
mod body;
mod coding;
mod constant;
mod error;
pub mod flags;
mod growing;
mod guid_seed;
mod image;
mod instruction;
mod marshal;
mod metadata;
mod opcodes;
mod pdb;
mod queries;
mod reader;
mod resources;
mod rewrite;
mod schema;
mod signature;
mod store;
mod token;

pub use attribute::{AttributeArguments, AttributeType, AttributeValue, NamedArgument, decode_attribute};
pub use body::{ClauseKind, ExceptionClause, MethodBody};
pub use constant::ConstantValue;
pub use error::{Error, Result};
pub use growing::{Cell, Growing};
pub use image::{AssemblyIdentity, DataBlock, Image, Platform, Section};
pub use instruction::{ArithmeticOp, BranchCondition, Comparison, Instruction, Operand, Overflow};
pub use marshal::{MarshalInfo, NativeType};
pub use metadata::Metadata;
pub use opcodes::{decode, mnemonic};
pub use pdb::SequencePoint;
pub use resources::string_resource;
pub use rewrite::{NamedType, compress, rewrite_signature};
pub use schema::*;
pub use signature::{CallKind, MethodSig, Primitive, TypeSig};
pub use store::{Keep, keep_on_heap};
pub use token::{Row, RowRange, Token};
