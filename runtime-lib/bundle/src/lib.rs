//! Builds the runtime and carries it inside the compiler. The build script, in `build/`, does the work.

/// `Cilc.Runtime.dll`, compiled from `runtime-lib/corelib`. It is an input of every compilation.
pub static SUPPORT_ASSEMBLY: &[u8] = include_bytes!(env!("CILC_SUPPORT_ASSEMBLY"));

/// The static library of `runtime-lib/core`, for baseline x86-64. It is linked into every executable.
pub static RUNTIME_ARCHIVE: &[u8] = include_bytes!(env!("CILC_RUNTIME_ARCHIVE"));

/// The static library of `runtime-lib/dynamic`, which only open programs are linked with.
pub static DYNAMIC_ARCHIVE: &[u8] = include_bytes!(env!("CILC_DYNAMIC_ARCHIVE"));

/// The same with most of its code compressed.
pub static PACKED_DYNAMIC_ARCHIVE: &[u8] = include_bytes!(env!("CILC_PACKED_DYNAMIC_ARCHIVE"));

/// The licence notices of the Rust code in those libraries, as JSON.
pub static NOTICES: &str = include_str!(env!("CILC_RUNTIME_NOTICES"));
