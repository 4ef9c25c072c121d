//! The symbols that emitted code can name: the program's, and after those some of the runtime's.

use std::borrow::Cow;

use cilc_abi::{exception, heap};
use cilc_emitter::{Linked, Runtime};
use cilc_ir::{Definition, EntityRef, Operand, Program, Storage, SymbolId};

use crate::names::{is_ours, object_name};

const RUNTIME: [(&str, Linked); 8] = [
    (heap::ALLOCATE_OBJECT, Linked::Near),
    (heap::ALLOCATE_ARRAY, Linked::Near),
    (heap::ALLOCATION_CONTEXT, Linked::ThreadLocal),
    (heap::CARDS, Linked::Near),
    (exception::RESUME, Linked::Near),
    (exception::PERSONALITY, Linked::Near),
    ("memmove", Linked::Imported),
    ("memset", Linked::Imported),
];

pub struct Symbols<'p>(&'p Program);

impl<'p> Symbols<'p> {
    pub fn of(program: &'p Program) -> Symbols<'p> {
        Symbols(program)
    }

    pub fn is_library(&self) -> bool {
        !self.0.interface.is_empty()
    }

    /// Whether a library offers its host a function of this name, which the host's linker may then bind to another.
    fn offers(&self, name: &str) -> bool {
        self.0.interface.iter().any(|&offered| self.0.symbols[offered].name == name)
    }

    /// One of [`RUNTIME`].
    pub fn named(&self, name: &str) -> SymbolId {
        let position = RUNTIME.iter().position(|&(listed, _)| listed == name);
        SymbolId::new(self.0.symbols.len() + position.expect("the name is listed"))
    }

    pub fn of_the_runtime(&self) -> impl Iterator<Item = SymbolId> {
        (self.0.symbols.len()..).take(RUNTIME.len()).map(SymbolId::new)
    }

    pub fn runtime(&self) -> Runtime {
        let named = |name| Operand::Symbol(self.named(name));
        Runtime {
            allocate_object: named(heap::ALLOCATE_OBJECT),
            allocate_array: named(heap::ALLOCATE_ARRAY),
            allocation_context: (!self.is_library()).then(|| named(heap::ALLOCATION_CONTEXT)),
            cards: named(heap::CARDS),
            resume: named(exception::RESUME),
            memmove: named("memmove"),
            memset: named("memset"),
        }
    }

    pub fn name(&self, id: SymbolId) -> Cow<'p, str> {
        self.0.symbols.get(id).map_or_else(|| self.of_runtime(id).0.into(), object_name)
    }

    /// Whether no code but the program's knows it.
    pub fn is_ours(&self, id: SymbolId) -> bool {
        self.0.symbols.get(id).is_some_and(is_ours)
    }

    pub fn link(&self, id: SymbolId) -> Linked {
        let Some(symbol) = self.0.symbols.get(id) else { return self.of_runtime(id).1 };
        match symbol.definition {
            Definition::Data(ref data) if data.storage == Storage::ThreadLocal => Linked::ThreadLocal,
            Definition::ExternalData { thread_local: true } => Linked::ThreadLocal,
            _ if symbol.is_emitted() && !(symbol.exported && self.offers(&symbol.name)) => Linked::Near,
            _ => Linked::Imported,
        }
    }

    pub fn is_thread_local(&self, id: SymbolId) -> bool {
        self.link(id) == Linked::ThreadLocal
    }

    fn of_runtime(&self, id: SymbolId) -> (&'static str, Linked) {
        RUNTIME[id.index() - self.0.symbols.len()]
    }
}
