//! Names the methods that LLVM was working on, for the report of a crash.

use cilc_ir::{Definition, Program, Symbol};

use crate::Unit;

impl<'p> Unit<'p> {
    /// The functions that the unit may emit, the application's first.
    pub fn method_names(&self) -> Vec<&'p str> {
        function_names(self.members.iter().map(|member| &self.program.symbols[member.symbol]))
    }
}

/// The same for a program that is compiled as one file.
pub fn method_names(program: &Program) -> Vec<&str> {
    function_names(program.symbols.values())
}

fn function_names<'p>(symbols: impl Iterator<Item = &'p Symbol>) -> Vec<&'p str> {
    let mut functions: Vec<_> = symbols.filter(|symbol| matches!(symbol.definition, Definition::Function(_))).collect();
    functions.sort_by_key(|symbol| matches!(&symbol.definition, Definition::Function(function) if function.library));
    functions.into_iter().map(|symbol| symbol.name.as_str()).collect()
}
