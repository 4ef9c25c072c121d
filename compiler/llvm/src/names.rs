//! How a symbol's name is spelled in the output.

use std::borrow::Cow;
use std::fmt::Write;

use cilc_ir::{Definition, Symbol};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// As readable as the linker allows.
    Object,
    /// Needs no quotes, which GNU `as` accepts in some places only.
    Assembly,
}

impl Spelling {
    /// Different symbols get different names. Those that other code knows keep theirs.
    pub fn of(self, symbol: &Symbol) -> Cow<'_, str> {
        let ours = matches!(symbol.definition, Definition::Function(_) | Definition::Data(_)) && !symbol.exported;
        match self {
            _ if !ours => Cow::Borrowed(&symbol.name),
            Spelling::Object => for_object(&symbol.name),
            Spelling::Assembly => Cow::Owned(for_assembly(&symbol.name)),
        }
    }
}

/// What the symbol is called in an executable.
pub fn object_name(symbol: &Symbol) -> Cow<'_, str> {
    Spelling::Object.of(symbol)
}

fn for_object(name: &str) -> Cow<'_, str> {
    // A linker takes what follows `@` for a version. LLVM takes `.L` for a label and `llvm.` for an intrinsic.
    let reserved_start = name.starts_with(".L") || name.starts_with("llvm.");
    let is_special = |(at, letter): (usize, char)| {
        matches!(letter, '@' | '%') || letter.is_ascii_control() || at == 0 && reserved_start
    };
    if !name.char_indices().any(is_special) {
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
