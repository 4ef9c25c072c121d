//! Monitors and wait handles. Both put a thread to sleep through its [`crate::thread::ThreadControl`], so that it can
//! be interrupted and does not hold up collections. Named mutexes are apart from these, since other processes share them.

mod monitor;
mod named_mutex;
mod shared_file;
#[cfg(test)]
mod tests;
mod waitable;

pub use monitor::thinly_locked_objects;
pub use named_mutex::abandon_named_mutexes;
pub use waitable::Waitable;
