//! Our own passes over LLVM IR. `pipeline` says when each runs.

pub mod allocation;
pub mod atomics;
pub mod barrier;
pub mod cfg;
pub mod derived;
mod edit;
pub mod float_sums;
pub mod initialization;
pub mod library;
pub mod polling;
pub mod publication;
pub mod recurrences;
pub mod shared_copies;
pub mod tail_calls;
pub mod unwinding;
pub mod versioning;
