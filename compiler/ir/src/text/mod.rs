//! The text form of the IR, for dumps and file tests. `docs/ir.md` describes it.
//!
//! ```text
//! @Length = fn(v0: ptr) -> i32
//! block0:
//!     v1: bool = compare.eq v0, null  ; IL_0001
//!     check.null v1, @ThrowNullReference  ; IL_0001
//!     v2: ptr = offset v0, 8_i64  ; IL_0001
//!     v3: i32 = load.length v2  ; IL_0001
//!     return v3  ; IL_0002
//! ```

mod classes;
mod cursor;
mod parse;
mod parse_body;
mod parse_op;
mod print;
mod print_op;

pub use cursor::ParseError;
pub use parse::parse;

/// A symbol's name needs no quotes if it has only such characters.
fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}
