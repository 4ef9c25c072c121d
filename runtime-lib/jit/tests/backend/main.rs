//! Compiles small functions and runs them.

mod arithmetic;
mod convention;
mod harness;
