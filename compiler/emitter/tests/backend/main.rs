//! Compiles small functions and runs them.

mod arithmetic;
mod branches;
mod convention;
mod harness;
