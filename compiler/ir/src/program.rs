//! A whole program: every symbol, with its definition.

use std::hash::{Hash, Hasher};

use cranelift_entity::PrimaryMap;
use strum::{Display, EnumString};

use crate::debug::DebugInfo;
use crate::{Function, Hierarchy, Operand, Signature, SymbolId, TraceOrigin, Ty};

const PLACEHOLDER: &str = "unused.";

#[derive(Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(bound(deserialize = "'de: 'static")))]
pub struct Program {
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    /// Empty once the program has been lowered.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub hierarchy: Hierarchy,
    pub debug: DebugInfo,
    /// Some tail call passes arguments on the stack, so every managed function must pop its own.
    pub callee_pops: bool,
    /// The functions that a library offers its host. An executable has none.
    pub interface: Vec<SymbolId>,
    /// The data that gives the run-time compiler the address of every function that has code. It says nothing of their use.
    pub address_list: Option<SymbolId>,
    /// The functions that reflection or the run-time compiler's code is expected to call.
    pub run_time_roots: Vec<SymbolId>,
    /// The functions that the optimiser may leave to the run-time compiler.
    pub deferrable: Vec<SymbolId>,
}

#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(bound(deserialize = "'de: 'static")))]
pub struct Symbol {
    /// Unique, readable, and the same from one build to the next.
    pub name: String,
    /// Symbols of one group belong in one compilation unit: it is the name of the type that declares them.
    pub group: String,
    /// For generic code, the names of its type arguments; otherwise empty. Code with the same ones is kept together.
    pub type_arguments: String,
    /// Known by name to the runtime or to native code, so it must survive even if the program never mentions it.
    pub exported: bool,
    pub definition: Definition,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(bound(deserialize = "'de: 'static")))]
pub enum Definition {
    Function(Box<Function>),
    /// A function that has no code of its own, since every call of it was inlined. The fields are those of [`Function`].
    Inlined {
        trace_name: Option<String>,
        trace_origin: TraceOrigin,
    },
    /// A function that is left to the run-time compiler. Its code is one jump.
    Deferred(Signature),
    Data(Data),
    /// Defined by the runtime or the C library.
    ExternalFunction(Signature),
    ExternalData {
        thread_local: bool,
    },
    /// Nothing in the program mentions it.
    Unused,
}

impl Program {
    pub fn function(&self, id: SymbolId) -> Option<&Function> {
        match &self.symbols[id].definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn data(&self, id: SymbolId) -> Option<&Data> {
        match &self.symbols.get(id)?.definition {
            Definition::Data(data) => Some(data),
            _ => None,
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = (SymbolId, &Function)> {
        self.symbols.keys().filter_map(|id| Some((id, self.function(id)?)))
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = (SymbolId, &mut Function)> {
        self.symbols.iter_mut().filter_map(|(id, symbol)| match &mut symbol.definition {
            Definition::Function(function) => Some((id, &mut **function)),
            _ => None,
        })
    }

    /// The `trace_name` and `trace_origin` of a function, whether or not it has code of its own.
    pub fn frame_of(&self, id: SymbolId) -> Option<(Option<&str>, &TraceOrigin)> {
        match &self.symbols[id].definition {
            Definition::Function(function) => Some((function.trace_name.as_deref(), &function.trace_origin)),
            Definition::Inlined { trace_name, trace_origin } => Some((trace_name.as_deref(), trace_origin)),
            _ => None,
        }
    }
}

impl Symbol {
    /// Whether the program itself gives it an address.
    pub fn is_emitted(&self) -> bool {
        matches!(self.definition, Definition::Function(_) | Definition::Deferred(_) | Definition::Data(_))
    }

    /// What has an id, but is no part of the program. Nothing is known of it.
    pub fn placeholder(index: usize) -> Symbol {
        Symbol::new(format!("{PLACEHOLDER}{index}"), Definition::Unused)
    }

    pub fn is_placeholder(&self) -> bool {
        matches!(self.definition, Definition::Unused)
            && self.name.strip_prefix(PLACEHOLDER).is_some_and(|index| index.parse::<usize>().is_ok())
    }

    /// One that is named after this, and compiled near it.
    pub fn derive(&self, suffix: &str, definition: Definition) -> Symbol {
        let (group, type_arguments) = (self.group.clone(), self.type_arguments.clone());
        Symbol { group, type_arguments, ..Symbol::new(format!("{}.{suffix}", self.name), definition) }
    }

    /// One that belongs to no group, and is not exported.
    pub fn new(name: String, definition: Definition) -> Symbol {
        Symbol { name, group: String::new(), type_arguments: String::new(), exported: false, definition }
    }
}

impl Data {
    /// The scalar at `offset`, if an operand can express it.
    pub fn read(&self, offset: u32, ty: Ty) -> Option<Operand> {
        let (start, end) = (offset, offset.checked_add(ty.size()).filter(|&end| end <= self.size)?);
        let next = self.pointers.get(self.pointers.partition_point(|pointer| pointer.offset + 8 <= start));
        if let Some(pointer) = next.filter(|pointer| pointer.offset < end) {
            return (ty == Ty::Ptr && pointer.offset == start && pointer.addend == 0)
                .then_some(Operand::Symbol(pointer.target));
        }
        let byte = |at: u32| u64::from(self.bytes.get(at as usize).copied().unwrap_or(0));
        (!ty.is_vector()).then(|| Operand::Const(ty, (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at))))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pointer {
    pub offset: u32,
    pub target: SymbolId,
    pub addend: i32,
}

/// Only a symbol may hash as an `i32`.
impl Hash for Pointer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.offset, self.target, self.addend.cast_unsigned()).hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
