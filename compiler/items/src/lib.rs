//! Everything that compiled code can name, apart from how it is made.
//!
//! An [`Item`] gets a symbol from the [`SymbolTable`] when it is first mentioned, and a definition only if it turns out
//! to be reachable.

mod helper;
mod invokers;
mod item;
mod names;
mod subject;
mod table;

pub use helper::Helper;
pub use item::{Catch, Code, DataItem, Item, Selector, TypeTable};
pub use names::{digest, preview};
pub use subject::Subject;
pub use table::SymbolTable;
