//! The table that turns a return address into the frames of a stack trace.
//!
//! The section [`SECTION`] holds any number of self-contained chunks, each aligned to 4 bytes. A chunk is a
//! [`ChunkHeader`], its [`FunctionEntry`]s in any order, and then records. Records consist of unsigned LEB128 numbers
//! and name each other by offset from the start of the chunk, with 0 for none, so equal records can be shared.
//!
//! | Record | Contents |
//! |---|---|
//! | rows | A count. Then per row: its length in bytes of code, and its innermost *frame* |
//! | frame | Its *method*; the *frame* that it is inlined into; its line, and unless that is 0, the *text* of its file |
//! | method | Its [`method_flags`]; the *text* of its assembly's simple name; *text*s that add up to its name; then 0 |
//! | text | UTF-8 that ends with a zero byte |
//!
//! Rows follow each other from the start of the function. Only the last byte of a call is ever looked up, so a row may
//! run from the end of one call to the end of the next. Hidden methods get no frame. A name reads as it does after
//! `at` in a trace: `Program.Main(String[] args)`.

/// Read-only. The runtime finds it by its `__start_` and `__stop_` symbols, so it needs `SHF_GNU_RETAIN`. It may be absent.
pub const SECTION: &str = "cilc_trace";

/// Marks what stands for the return address of an interpreted method. The other bits are zero for a hidden method.
/// Otherwise they are the address of a chunk with no functions, whose first record is the method's *frame*.
pub const INTERPRETED: usize = 1 << 63;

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
}
