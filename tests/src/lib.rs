//! What the end-to-end tests share. They are in `cli/` and `programs/`, and run as tests of the `cilc` package.
//!
//! The SDK is called here without the driver's help, since `dotnet` is the oracle for the driver too.
//! Every function panics where it fails, with all that the tool said.

pub mod dotnet;
mod program;
mod sandbox;

pub use assert_cmd::Command;
pub use program::Program;
pub use sandbox::{Outcome, Sandbox};

/// A [`Sandbox`] for the `cilc` that Cargo built for the calling test. All share one cache, so the framework's code
/// is compiled few times.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_cilc"), concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"))
    };
}
