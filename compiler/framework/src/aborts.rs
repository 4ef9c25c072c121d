//! Decides whether a program's code polls for aborts, which costs some speed.

use cilc_metadata::{Image, Row, TypeRefRow};

/// The property that turns the polls on.
pub const ABORT_POLLS: &str = "Cilc.AbortPolls";

/// Whether an assembly of the application refers to the one class that can abort a thread. One that must also run on
/// older frameworks has that class's name in a literal instead.
pub fn can_abort(assembly: &Image) -> bool {
    let metadata = assembly.metadata();
    let mut named = metadata.rows::<TypeRefRow>().filter_map(|row| metadata.type_name(row.token()));
    let literal = Vec::from_iter("System.Runtime.ControlledExecution".encode_utf16().flat_map(u16::to_le_bytes));
    named.any(|name| name == ("System.Runtime", "ControlledExecution"))
        || memchr::memmem::find(assembly.bytes(), &literal).is_some()
}
