//! Decides whether a program's code polls for aborts, which costs some speed.

use cilc_metadata::{Image, Row, TypeRefRow};

/// The property that turns the polls on.
pub const ABORT_POLLS: &str = "Cilc.AbortPolls";

/// Whether an assembly of the application refers to the one class that can abort a thread.
pub fn can_abort(assembly: &Image) -> bool {
    let metadata = assembly.metadata();
    let mut named = metadata.rows::<TypeRefRow>().filter_map(|row| metadata.type_name(row.token()));
    named.any(|name| name == ("System.Runtime", "ControlledExecution"))
}
