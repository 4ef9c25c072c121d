//! The table that turns a return address into the frames of a stack trace.
//!
//! The section [`SECTION`] holds any number of self-contained chunks, each aligned to 4 bytes. A chunk is a
//! [`ChunkHeader`], its [`FunctionEntry`]s by rising address, and then records. The functions of two chunks do not
//! interleave. Records consist of unsigned LEB128 numbers and name each other by offset from the start of the chunk,
//! with 0 for none, so equal records can be shared.
//!
//! In the section, the records of each chunk are packed: the `u32` size of the whole chunk as it was, and then they as one
//! DEFLATE stream. The header has the size that the chunk takes there.
//!
//! | Record | Contents |
//! |---|---|
//! | rows | A count. Then per row: its length in bytes of code, and its innermost *frame* |
//! | frame | Its *method*; the *frame* that it is inlined into; if the method is detailed, its IL offset plus one, or 0; its line, and unless that is 0, its column and the *text* of its file |
//! | method | Its [`method_flags`]; the *text* of its assembly's simple name; if it is detailed, its row in the MethodDef table and the *text* of its bare name; *text*s that add up to its name; then 0 |
//! | text | UTF-8 that ends with a zero byte |
//!
//! Rows follow each other from the start of the function. Only the last byte of a call is ever looked up, so a row may
//! run from the end of one call to the end of the next. A name reads as it does after `at` in a trace:
//! `Program.Main(String[] args)`. Stubs and the runtime's own methods get no frame.

/// Read-only. The runtime finds it by its `__start_` and `__stop_` symbols, so it needs `SHF_GNU_RETAIN`. It may be absent.
pub const SECTION: &str = "cilc_trace";

/// Marks what stands for a return address in code that was compiled at run time, and may since have been freed. The other
/// bits are zero if it has no frame. Otherwise they are the address of a `u32`, the offset of its *frame* in a chunk that
/// has no functions. That record follows at once.
pub const RUN_TIME: usize = 1 << 63;

#[repr(C)]
pub struct ChunkHeader {
    /// Of the whole chunk, a multiple of 4.
    pub size: u32,
    pub function_count: u32,
}

#[repr(C)]
pub struct FunctionEntry {
    /// The function's address less that of this field, which the linker settles: nothing is relocated at start-up.
    pub start: i32,
    /// The offset of its rows.
    pub rows: u32,
}

pub mod method_flags {
    /// The body of an `async` method, after which a trace does not mark where an exception was rethrown.
    pub const ASYNC: u32 = 0x1;
    /// The text of a trace leaves it out, unless it is the last frame.
    pub const HIDDEN: u32 = 0x2;
    /// Part of the framework, which `dotnet` runs as optimised code from the start.
    pub const FRAMEWORK: u32 = 0x4;
    /// A method of the framework that `dotnet` has inlined wherever the framework calls it, so it has no frame there.
    pub const INLINED_IN_FRAMEWORK: u32 = 0x8;
    /// In the namespace `System.Diagnostics`, whose frames a captured stack does not start with.
    pub const DIAGNOSTICS: u32 = 0x10;
    /// The records have the fields that only `StackFrame` and `Exception.TargetSite` read.
    pub const DETAILED: u32 = 0x20;
    /// The method was loaded or generated at run time. In the place of a row, it has the runtime's own number for it.
    pub const NUMBERED: u32 = 0x40;
}
