//! A whole program: every symbol, with its definition.

use cranelift_entity::PrimaryMap;
use strum::{Display, EnumString};

use crate::debug::DebugInfo;
use crate::{Function, Signature, SymbolId};

#[derive(Debug, Default)]
pub struct Program {
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    pub debug: DebugInfo,
    /// The functions that a library offers its host. An executable has none.
    pub interface: Vec<SymbolId>,
    /// The data that gives an open program's interpreter the address of every function. It says nothing of their use.
    pub address_list: Option<SymbolId>,
}

#[derive(Debug)]
pub struct Symbol {
    /// Unique, readable, and the same from one build to the next.
    pub name: String,
    /// Symbols of one group belong in one compilation unit: it is the name of the type that declares them.
    pub group: String,
    /// Known by name to the runtime or to native code, so it must survive even if the program never mentions it.
    pub exported: bool,
    pub definition: Definition,
}

#[derive(Debug)]
pub enum Definition {
    Function(Box<Function>),
    Data(Data),
    /// Defined by the runtime or the C library.
    ExternalFunction(Signature),
    ExternalData {
        thread_local: bool,
    },
    /// Nothing in the program mentions it.
    Unused,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Data {
    pub storage: Storage,
    pub align: u32,
    pub size: u32,
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// Sorted by offset.
    pub pointers: Vec<Pointer>,
}

/// Eight bytes that hold the address of `target`, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub offset: u32,
    pub target: SymbolId,
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Storage {
    Constant,
    Writable,
    /// Writable, and scanned by the collector.
    Root,
    /// An object that the collector scans for as long as something refers to it. No code may name it.
    Collectable,
    /// A string, whose size ends at its terminator. Its characters can be written, and its length cannot.
    Literal,
    /// Zero at the start of each thread, and scanned by the collector.
    ThreadLocal,
}
