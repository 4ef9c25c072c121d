//! Monitors and wait handles. Both put a thread to sleep through its [`crate::thread::ThreadControl`], so that it can
//! be interrupted and does not hold up collections.

mod monitor;
#[cfg(test)]
mod tests;
mod waitable;

pub use monitor::thinly_locked_objects;
pub use waitable::Waitable;
