//! The packed form of an executable's *tables*: its data that holds addresses, such as method tables, literals and statics.
//!
//! Relocating them would copy each of their pages at start-up anyway. So the file has them at a fraction of their size,
//! and the runtime unpacks them before it does anything else. [`PACKED_SECTION`] is a run of steps, each of which gives
//! the next words of a table. A step starts with an unsigned LEB128 number: its [`Step`] in the low [`STEP_BITS`], and
//! above those its *count*. A *distance* is an `i32` from its own first byte, which the linker fills in.

/// Starts out as zeroes, in whole pages, and is read-only once it has been unpacked. It may be absent.
pub const SECTION: &str = "cilc_tables";
/// The same for those that stay writable, unless they are the collector's roots.
pub const WRITABLE_SECTION: &str = "cilc_writable_tables";
pub const PACKED_SECTION: &str = "cilc_packed_tables";
pub const STEP_BITS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Leaves as many words zero as the count says.
    Zeroes,
    /// Repeats that many words. A LEB128 number says how many words back they start, and they may overlap the new.
    Repeat,
    /// One word, of which that many bytes follow.
    Number,
    /// The address of the byte that is the count ahead of this word.
    Ahead,
    /// The same for one behind it.
    Behind,
    /// As many words as the count says, each from four bytes that are widened to 16 bits. Most text is like that.
    Narrow,
    /// The address that a distance leads to; or if the count is 1, the word there.
    Near,
    /// Goes on with the tables that a distance leads to.
    Start,
}

impl Step {
    pub const ALL: [Step; 1 << STEP_BITS] =
        [Step::Zeroes, Step::Repeat, Step::Number, Step::Ahead, Step::Behind, Step::Narrow, Step::Near, Step::Start];
}
