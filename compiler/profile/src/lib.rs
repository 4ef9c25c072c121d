//! Profile-guided optimisation, for the build and for the run-time compiler.
//!
//! Counting and applying both work on functions as they are imported, and name a place by its IL offset. So counts fit
//! every instantiation of a method, at any optimisation level. A profile only ever sets weights and names likely
//! targets: whatever it says, the program means the same.
//!
//! | Module | Job |
//! |---|---|
//! | `key` | Names a method by its definition and its control flow |
//! | `sites`, `instrument` | What is counted in a function, and the code that counts it |
//! | `counts`, `format`, `version1` | A profile, and its file |
//! | `guide` | Puts counts on a function |
//! | `distill` | Makes the framework's profile out of those of the training programs |

mod counts;
mod distill;
mod format;
mod guide;
mod instrument;
mod key;
mod sites;
pub mod version1;

pub use crate::counts::{CallCounts, Counts, FunctionName, Profile, least_hot_work};
pub use crate::distill::distill;
pub use crate::format::{Damage, heading};
pub use crate::guide::{annotate_calls, blocks_that_ran, observed, weigh_branches};
pub use crate::instrument::{Counting, Targets, runtime_signature};
pub use crate::key::{Keys, MethodKey, il_of};
pub use crate::sites::{counter_bytes, sites};
