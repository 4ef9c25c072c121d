//! Writes a listing for people and for tools.

mod diff;
mod html;
mod text;

pub use self::diff::diff;
pub use self::html::html;
pub use self::text::text;
use crate::model::{Instruction, Listing};

/// Which parts of a method to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Parts {
    pub source: bool,
    pub il: bool,
    pub llvm: bool,
    pub asm: bool,
    pub notes: bool,
}

/// Always has the same members: a part that is not wanted is empty or null.
pub fn json(mut listing: Listing, parts: Parts) -> String {
    keep_only(&mut listing, parts);
    serde_json::to_string_pretty(&listing).expect("the model has only strings, numbers and lists") + "\n"
}

fn keep_only(listing: &mut Listing, parts: Parts) {
    for method in &mut listing.methods {
        method.il.take_if(|_| !parts.il);
        method.llvm.take_if(|_| !parts.llvm);
        method.code.take_if(|_| !parts.asm);
        method.notes.retain(|_| parts.notes);
        method.statements.iter_mut().for_each(|statement| drop(statement.source.take_if(|_| !parts.source)));
    }
}

impl Instruction {
    /// The mnemonic and the operands, in columns.
    fn text(&self) -> String {
        format!("{:<7} {}", self.mnemonic, self.operands).trim_end().to_owned()
    }
}
