//! The structures and constants that compiled code and the runtime share.

#![no_std]

pub mod exception;
pub mod heap;
pub mod object;
pub mod open;
pub mod packed_runtime;
pub mod profile;
pub mod program;
pub mod tables;
pub mod trace;
pub mod types;
