//! The table that turns a return address into the frames of a stack trace.
//!
//! The section [`SECTION`] holds any number of self-contained chunks, each aligned to 4 bytes. A chunk describes one run of
//! code, by its [`Method`]s, [`Frame`]s and [`Row`]s. In the file it is a [`ChunkHeader`], and then one DEFLATE stream with
//! a column for each field of each kind of record, in the order of [`COLUMNS`]. Columns pack to half of what records do.

/// Read-only. The runtime finds it by its `__start_` and `__stop_` symbols, so it needs `SHF_GNU_RETAIN`. It may be absent.
pub const SECTION: &str = "cilc_trace";

/// Marks what stands for a return address in code that was compiled at run time, and may since have been freed. The other
/// bits are the address of its [`Frame`], or zero if it has none.
pub const RUN_TIME: usize = 1 << 63;

#[repr(C)]
pub struct ChunkHeader {
    /// Of the whole chunk, a multiple of 4.
    pub size: u32,
    /// The address of its code less that of this field, which the linker settles: nothing is relocated at start-up.
    pub start: i32,
    /// Of the columns, once they are inflated.
    pub columns_size: u32,
    /// By [`Table`].
    pub counts: [u32; 3],
}

/// The distance in bytes from this field to a record or a text, or zero for none. A text is UTF-8, and then a zero byte.
#[repr(transparent)]
pub struct Link(pub i32);

/// Stubs and the runtime's own methods have none.
#[repr(C)]
pub struct Method {
    /// See [`method_flags`].
    pub flags: u32,
    /// In the MethodDef table, or 0 if the program cannot ask for it.
    pub row: u32,
    /// Its simple name, or none for the core library.
    pub assembly: Link,
    pub bare_name: Link,
    /// Texts that add up to what follows `at` in a trace: `Program.Main(String[] args)`.
    pub name: [Link; 3],
}

#[repr(C)]
pub struct Frame {
    pub method: Link,
    /// The frame that it is inlined into.
    pub outer: Link,
    /// One more than the offset, or 0 if that is unknown.
    pub il_offset: u32,
    /// 0 if unknown, and then so are the column and the file.
    pub line: u32,
    pub column: u32,
    pub file: Link,
}

/// Only the last byte of a call is ever looked up, so a row may run from the end of one call to the end of the next.
#[repr(C)]
pub struct Row {
    /// From the start of the chunk's code. It starts where the row before it ends.
    pub end: u32,
    /// 1 or 0.
    pub starts_function: u32,
    /// The innermost.
    pub frame: Link,
}

#[derive(Clone, Copy)]
pub enum Table {
    Methods,
    Frames,
    Rows,
}

/// What a column has for each record, as an unsigned LEB128 number.
#[derive(Clone, Copy)]
pub enum Coding {
    Number,
    /// What the field adds to that of the record before.
    Rise,
    /// 0 for none. Otherwise one more than the zigzag form of the target's index less the highest that the column has had.
    Record(Table),
    /// 0 for none, 1 for the next new text, or one more than how many records back the same text is. The column starts
    /// with the size of its new texts, and those.
    Text,
}

/// By [`Table`], and then by field.
pub const COLUMNS: [&[Coding]; 3] = {
    use Coding::{Number, Record, Rise, Text};
    [
        &[Number, Number, Text, Text, Text, Text, Text],
        &[Record(Table::Methods), Record(Table::Frames), Number, Number, Number, Text],
        &[Rise, Number, Record(Table::Frames)],
    ]
};

const FIELD_SIZE: usize = size_of::<u32>();

const _: () = assert!(
    size_of::<Method>() == Table::Methods.record_size()
        && size_of::<Frame>() == Table::Frames.record_size()
        && size_of::<Row>() == Table::Rows.record_size()
);

impl Table {
    pub const ALL: [Table; 3] = [Table::Methods, Table::Frames, Table::Rows];

    const fn record_size(self) -> usize {
        COLUMNS[self as usize].len() * FIELD_SIZE
    }
}

/// A chunk is unpacked to its inflated columns, which hold the texts, and then each of its tables.
impl ChunkHeader {
    pub fn offset_of(&self, table: Table) -> usize {
        self.size_with(&Table::ALL[..table as usize])
    }

    pub fn unpacked_size(&self) -> usize {
        self.size_with(&Table::ALL)
    }

    fn size_with(&self, tables: &[Table]) -> usize {
        let size = |&table: &Table| self.counts[table as usize] as usize * table.record_size();
        (self.columns_size as usize).next_multiple_of(FIELD_SIZE) + tables.iter().map(size).sum::<usize>()
    }

    /// Fills in the tables of a chunk that has only its columns so far.
    pub fn write_tables(&self, unpacked: &mut [u8]) {
        let mut reader = Reader { unpacked, at: 0 };
        for table in Table::ALL {
            for (field, &coding) in COLUMNS[table as usize].iter().enumerate() {
                self.write_column(&mut reader, table, field, coding);
            }
        }
    }

    fn write_column(&self, reader: &mut Reader, table: Table, field: usize, coding: Coding) {
        // The sum, the highest index or the next new text.
        let mut state = 0;
        if let Coding::Text = coding {
            let size = reader.number();
            (state, reader.at) = (reader.at, reader.at + size);
        }
        for record in 0..self.counts[table as usize] as usize {
            let place = self.offset_of(table) + record * table.record_size() + field * FIELD_SIZE;
            let value = match (coding, reader.number()) {
                (Coding::Number, number) => number,
                (Coding::Rise, rise) => {
                    state += rise;
                    state
                }
                (_, 0) => 0,
                (Coding::Record(target), code) => {
                    let index = if code % 2 == 1 { state + code / 2 } else { state - code / 2 };
                    state = state.max(index);
                    (self.offset_of(target) + index * target.record_size()).wrapping_sub(place)
                }
                (Coding::Text, 1) => {
                    let link = state.wrapping_sub(place);
                    state += reader.unpacked[state..].iter().take_while(|&&byte| byte != 0).count() + 1;
                    link
                }
                (Coding::Text, code) => {
                    let distance = (code - 1) * table.record_size();
                    let earlier = core::array::from_fn(|byte| reader.unpacked[place - distance + byte]);
                    (u32::from_le_bytes(earlier) as usize).wrapping_sub(distance)
                }
            };
            reader.unpacked[place..][..FIELD_SIZE].copy_from_slice(&(value as u32).to_le_bytes());
        }
    }
}

struct Reader<'a> {
    unpacked: &'a mut [u8],
    at: usize,
}

impl Reader<'_> {
    fn number(&mut self) -> usize {
        let length = self.unpacked[self.at..].iter().take_while(|&&byte| byte >= 0x80).count() + 1;
        self.at += length;
        self.unpacked[self.at - length..self.at].iter().rfold(0, |number, &byte| number << 7 | usize::from(byte & 0x7F))
    }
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
    /// Compiled at run time with the calls that hold back an abort during its `finally` blocks.
    pub const DEFERS_ABORTS: u32 = 0x20;
    /// The method was loaded or generated at run time. In the place of a row, it has the runtime's own number for it.
    pub const NUMBERED: u32 = 0x40;
}
