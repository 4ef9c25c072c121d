//! Compiles hand-built IR, and runs it against a mock runtime or reads the code.

mod harness;
mod heap;
mod loops;
mod operations;
mod profile;
mod threads;
mod units;
