//! How a symbol's name is spelled in the output.

use std::borrow::Cow;
use std::fmt::Write;

use cilc_ir::{Definition, Program, Symbol, SymbolId};

use crate::numbering::Numbering;

/// No C identifier starts like this.
const NUMBERED: &str = "cilc#";

#[derive(Clone, Copy)]
pub enum Spelling<'n> {
    /// As readable as the linker allows.
    Object,
    /// Needs no quotes, which GNU `as` accepts in some places only.
    Assembly,
    /// By the unit's own numbers, so that an object does not depend on names.
    Numbered(&'n Numbering),
}

impl Spelling<'_> {
    /// Different symbols get different names. Those that other code knows keep theirs.
    pub fn of(self, program: &Program, id: SymbolId) -> Cow<'_, str> {
        let symbol = &program.symbols[id];
        match self {
            Spelling::Assembly if is_ours(symbol) => Cow::Owned(for_assembly(&symbol.name)),
            Spelling::Numbered(numbering) if is_ours(symbol) => Cow::Owned(format!("{NUMBERED}{}", numbering.of(id))),
            _ => object_name(symbol),
        }
    }

    /// The symbol behind a name that [`Spelling::Numbered`] gave.
    pub fn numbered_symbol(self, name: &str) -> Option<SymbolId> {
        let Spelling::Numbered(numbering) = self else { return None };
        numbering.symbols().get(name.strip_prefix(NUMBERED)?.parse::<usize>().ok()?).copied()
    }
}

/// What the symbol is called in an executable.
pub fn object_name(symbol: &Symbol) -> Cow<'_, str> {
    if is_ours(symbol) { for_object(&symbol.name) } else { Cow::Borrowed(&symbol.name) }
}

pub fn is_ours(symbol: &Symbol) -> bool {
    (symbol.is_emitted() || matches!(symbol.definition, Definition::Inlined { .. })) && !symbol.exported
}

fn for_object(name: &str) -> Cow<'_, str> {
    // A linker takes what follows `@` for a version. LLVM takes `.L` for a label and `llvm.` for an intrinsic.
    let reserved_start = name.starts_with(".L") || name.starts_with("llvm.");
    let is_special_byte = |byte: u8| (byte < b' ') | matches!(byte, b'@' | b'%' | 0x7F);
    let is_special =
        |(at, letter): (usize, char)| u8::try_from(letter).is_ok_and(is_special_byte) || at == 0 && reserved_start;
    // This test has no branch, so it takes many bytes at once.
    let may_be_special = name.bytes().fold(false, |any, byte| any | is_special_byte(byte));
    if !may_be_special && !reserved_start {
        return Cow::Borrowed(name);
    }
    let mut escaped = String::with_capacity(name.len() + 8);
    for (at, letter) in name.char_indices() {
        if is_special((at, letter)) {
            let _ = write!(escaped, "%{:02X}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    Cow::Owned(escaped)
}

fn for_assembly(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("_{}.{}", words.collect::<Vec<_>>().join("_"), &blake3::hash(name.as_bytes()).to_hex()[..12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_escape_only_what_tools_would_misread() {
        assert_eq!(for_object("List<int>.Add(é)"), "List<int>.Add(é)");
        assert_eq!(for_object("main@12%\0"), "main%4012%25%00");
        assert_eq!(for_object("llvm.Tool.Run()"), "%6Clvm.Tool.Run()");
    }

    #[test]
    fn assembly_tells_apart_names_that_differ_in_punctuation() {
        assert!(for_assembly("F(int[])").starts_with("_F_int."));
        assert_ne!(for_assembly("F(int[])"), for_assembly("F(int&)"));
    }
}
