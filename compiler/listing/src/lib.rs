//! Listings: a method's source, IL and machine code, joined, with notes on what the compiler did.
//!
//! | Step | Module |
//! |---|---|
//! | Find the methods that a pattern names | [`select`] |
//! | Read the IL, its stack depths and its source lines | `il` |
//! | Decode the object's code; find its blocks, loops and throw paths | `machine` |
//! | Compare the two, with the optimiser's remarks | `notes` |
//! | Write the [`model`] as text, JSON or HTML, or compare two methods | [`render`] |
//!
//! Whatever a note says is *in* the code is read from the decoded instructions, so it holds however the code was made.

mod il;
mod machine;
pub mod model;
mod notes;
pub mod render;
pub mod select;

use cilc_debuginfo::Symbols;
use cilc_ir::inspection::{FunctionReport, Inspection};
use cilc_ir::{Function, Program, SecondaryMap, SymbolId};
use cilc_items::Helper;
use cilc_metadata::{DocumentRow, Metadata};
use cilc_types::{MethodId, TypeSystem};

pub use self::machine::Syntax;
use self::model::{Method, Placement};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the object: {0}")]
    Object(#[from] object::Error),
    #[error("the object has no code for {0}")]
    NoCode(String),
}

/// Gives the text of source files.
pub trait Sources: Symbols {
    /// The lines of a document, if they can be had as they were compiled.
    fn lines(&self, pdb: &'static Metadata, document: DocumentRow) -> Option<std::rc::Rc<[String]>>;
}

/// What a symbol of the program stands for.
pub enum Subject {
    Method(MethodId),
    /// A method of the runtime's class of helpers, with which it is if the compiler inserts calls to it.
    Helper(MethodId, Option<Helper>),
    Literal(Vec<u16>),
    Other,
}

/// The program that some code was made from.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub program: &'a Program,
    /// Each function as it was imported, which says what the optimiser started from.
    pub imported: &'a SecondaryMap<SymbolId, Option<Function>>,
    pub subject: &'a dyn Fn(SymbolId) -> Subject,
    /// The methods that a virtual call can reach in this program, if the program is all there is.
    pub overrides: &'a dyn Fn(MethodId) -> Option<Vec<MethodId>>,
    pub optimized: bool,
}

pub struct Lister<'a> {
    pub types: &'a TypeSystem,
    pub sources: &'a dyn Sources,
    pub syntax: Syntax,
}

impl Lister<'_> {
    /// The method's source and IL alone.
    pub fn without_code(&self, method: MethodId, placement: Placement) -> Method {
        let (il, statements) = il::read(self.types, self.sources, method);
        Method { name: self.types.method_display(method), placement, statements, il, ..Method::default() }
    }

    pub fn with_code(
        &self,
        method: MethodId,
        placement: Placement,
        compiled: Compiled,
        inspection: &Inspection,
        report: &FunctionReport,
    ) -> Result<Method, Error> {
        let names = Names { types: self.types, compiled };
        let code = machine::Code::read(inspection, report, &names)?;
        let mut listed = self.without_code(method, placement);
        listed.notes = notes::write(method, &code, report, &names, &listed);
        listed.code = Some(machine::present(&code, &names, self.syntax));
        listed.llvm = Some(report.backend_ir.clone());
        Ok(listed)
    }
}

/// Looks up and names the program's symbols.
struct Names<'a> {
    types: &'a TypeSystem,
    compiled: Compiled<'a>,
}

impl Names<'_> {
    fn method(&self, symbol: SymbolId) -> Option<MethodId> {
        match (self.compiled.subject)(symbol) {
            Subject::Method(method) | Subject::Helper(method, _) => Some(method),
            _ => None,
        }
    }

    fn is_helper(&self, symbol: SymbolId) -> bool {
        matches!((self.compiled.subject)(symbol), Subject::Helper(..))
    }

    /// Which of the helpers that the compiler inserts calls to it is.
    fn helper(&self, symbol: SymbolId) -> Option<Helper> {
        if let Subject::Helper(_, helper) = (self.compiled.subject)(symbol) { helper } else { None }
    }

    /// As it was imported.
    fn function(&self, symbol: SymbolId) -> Option<&Function> {
        self.compiled.imported[symbol].as_ref()
    }

    fn of(&self, symbol: SymbolId) -> String {
        match (self.compiled.subject)(symbol) {
            Subject::Method(method) | Subject::Helper(method, _) => {
                select::short_member(&self.types.method_display(method))
            }
            Subject::Literal(text) => il::quote(&text),
            Subject::Other => select::short_member(&without_hash(&self.compiled.program.symbols[symbol].name)),
        }
    }
}

/// A symbol's name ends, or has a part that ends, with `~` and a hash that keeps it unique.
fn without_hash(name: &str) -> String {
    let mut parts = name.split('~');
    let first = parts.next().unwrap_or_default();
    [first].into_iter().chain(parts.map(|part| part.trim_start_matches(|c: char| c.is_ascii_hexdigit()))).collect()
}
