//! What stands in for the parts of the framework that CoreCLR supplies.
//!
//! The framework is compiled from its own IL, except where [`Bindings::binding`] says otherwise:
//! calls into the VM go to the support assembly, feature switches become constants, and
//! `[UnsafeAccessor]` methods are tied to their targets. Nothing here generates code.

mod aborts;
mod accessor;
mod bindings;
mod comparers;
mod folding;
mod linq;
mod observers;
mod replacement;
mod resources;
mod substitutions;
mod support;
mod switch_setters;
mod switches;

pub use aborts::{ABORT_POLLS, can_abort};
pub use accessor::{Accessor, AccessorTarget};
pub use bindings::{Binding, Bindings, Unbound};
pub use comparers::{array_sort_helper, default_comparer, default_equality_comparer};
pub use linq::chained_select;
pub use observers::{METRICS_ASSEMBLY, is_observable};
pub use support::{Export, ProgramKind};
pub use switch_setters::constant_switches;
pub use switches::{DYNAMIC_CODE, EVENT_SOURCES};
