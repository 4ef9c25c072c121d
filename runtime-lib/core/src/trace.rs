//! Names the frames at a return address, from the table that [`cilc_abi::trace`] describes.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use cilc_abi::trace::{ChunkHeader, Frame, Link, Method, RUN_TIME, Row, Table, method_flags};

use crate::inflate::{Inflater, inflate};
use crate::{os, program};

/// One of the methods that are active at an address, inlined or not. The managed code has a copy of this declaration.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TraceFrame {
    /// An address that stands for the compiled function that it is part of.
    function: usize,
    /// Texts that end with a zero byte, or null.
    assembly: *const u8,
    bare_name: *const u8,
    file: *const u8,
    line: u32,
    column: u32,
    /// In the MethodDef table, or 0.
    row: u32,
    /// -1 if unknown.
    il_offset: i32,
    /// From the start of the compiled function to the return address.
    native_offset: u32,
    /// See [`cilc_abi::trace::method_flags`].
    flags: u32,
    record: &'static Frame,
}

/// # Safety
/// The link is in a record, and leads to a `T` if to anything.
unsafe fn follow<T>(link: &'static Link) -> Option<&'static T> {
    // SAFETY: by the contract.
    (link.0 != 0).then(|| unsafe { &*core::ptr::from_ref(link).byte_offset(link.0 as isize).cast() })
}

fn method_of(frame: &'static Frame) -> &'static Method {
    // SAFETY: every frame has one.
    unsafe { follow(&frame.method).unwrap_unchecked() }
}

fn outer_of(frame: &'static Frame) -> Option<&'static Frame> {
    // SAFETY: the field leads to a frame.
    unsafe { follow(&frame.outer) }
}

fn text_or_null(link: &'static Link) -> *const u8 {
    if link.0 == 0 { core::ptr::null() } else { core::ptr::from_ref(link).wrapping_byte_offset(link.0 as isize).cast() }
}

/// One of the section, with its header.
#[derive(Clone, Copy)]
struct Chunk(&'static [u8]);

impl Chunk {
    fn header(self) -> &'static ChunkHeader {
        // SAFETY: a chunk starts with it, and is aligned for it.
        unsafe { &*self.0.as_ptr().cast() }
    }

    fn start(self) -> usize {
        (&raw const self.header().start as usize).wrapping_add_signed(self.header().start as isize)
    }

    /// Gives the first row.
    #[inline(never)]
    fn unpack(self) -> Option<*mut Row> {
        let (header, stream) = (self.header(), self.0.get(size_of::<ChunkHeader>()..)?);
        let room = header.unpacked_size().next_multiple_of(os::memory::PAGE_SIZE);
        let copy = os::memory::map(room + size_of::<Inflater>())?;
        // SAFETY: the mapping is new. It holds the copy for good, and meanwhile the inflater's state.
        unsafe {
            let (state, unpacked) =
                ((copy + room) as *mut Inflater, core::slice::from_raw_parts_mut(copy as *mut u8, room));
            state.write(Inflater::new());
            inflate(&mut *state, stream, unpacked);
            os::memory::unmap(copy + room..copy + room + size_of::<Inflater>());
            header.write_tables(unpacked);
        }
        Some((copy + header.offset_of(Table::Rows)) as *mut Row)
    }
}

fn chunks(mut table: &'static [u8]) -> impl Iterator<Item = Chunk> {
    core::iter::from_fn(move || {
        // The linker may pad between the chunks of different object files.
        while let Some(rest) = table.strip_prefix(&[0; 4]) {
            table = rest;
        }
        table.split_off(..u32::from_le_bytes(*table.first_chunk()?) as usize).map(Chunk)
    })
}

/// The chunks, sorted by address.
#[derive(Clone, Copy)]
struct Index(&'static [Indexed]);

struct Indexed {
    /// The address of its code.
    start: usize,
    packed: Chunk,
    /// Null until it is needed. Two threads may both unpack it.
    rows: AtomicPtr<Row>,
}

impl Indexed {
    fn rows(&self) -> Option<&'static [Row]> {
        if self.rows.load(Acquire).is_null() {
            self.rows.store(self.packed.unpack()?, Release);
        }
        let count = self.packed.header().counts[Table::Rows as usize] as usize;
        // SAFETY: it is what `unpack` gave.
        Some(unsafe { core::slice::from_raw_parts(self.rows.load(Acquire), count) })
    }
}

impl Index {
    /// It is made on first use, with no lock and no `malloc`, since that use may be in a signal handler.
    fn of_program() -> Index {
        static MADE: AtomicPtr<Index> = AtomicPtr::new(core::ptr::null_mut());
        // SAFETY: only what `new` gives is stored there.
        let made = unsafe { MADE.load(Acquire).as_ref() }.or_else(|| {
            Index::new(program::trace_table())
                .inspect(|&index| MADE.store(core::ptr::from_ref(index).cast_mut(), Release))
        });
        made.copied().unwrap_or(Index(&[]))
    }

    fn new(table: &'static [u8]) -> Option<&'static Index> {
        let capacity = chunks(table).count();
        let index = os::memory::map(size_of::<Index>() + capacity * size_of::<Indexed>())? as *mut Index;
        let entries = index.wrapping_add(1).cast::<Indexed>();
        let mut count = 0;
        // SAFETY: the mapping is new and never freed. It has room for the index, followed by an entry for each chunk.
        unsafe {
            for (start, chunk) in chunks(table).map(|chunk| (chunk.start(), chunk)) {
                // An insertion sort, since the linker mostly keeps code and chunks in the same order.
                let place = core::slice::from_raw_parts(entries, count).partition_point(|entry| entry.start < start);
                entries.add(place).copy_to(entries.add(place + 1), count - place);
                entries.add(place).write(Indexed { start, packed: chunk, rows: AtomicPtr::default() });
                count += 1;
            }
            index.write(Index(core::slice::from_raw_parts(entries, count)));
            index.as_ref()
        }
    }

    /// The innermost frame at an address, and the start of its function.
    fn frame_at(self, address: usize) -> Option<(&'static Frame, usize)> {
        let indexed = self.0.get(self.0.partition_point(|entry| entry.start <= address).checked_sub(1)?)?;
        let rows = indexed.rows()?;
        let rows = rows.get(..=rows.partition_point(|row| row.end as usize <= address - indexed.start))?;
        let before_function = rows.iter().rev().skip_while(|row| row.starts_function == 0).nth(1);
        // SAFETY: the field leads to a frame.
        let frame = unsafe { follow(&rows.last()?.frame)? };
        Some((frame, indexed.start + before_function.map_or(0, |row| row.end as usize)))
    }
}

impl TraceFrame {
    /// The innermost frame at a return address.
    fn find(index: Index, return_address: usize) -> Option<TraceFrame> {
        if return_address & RUN_TIME != 0 {
            // SAFETY: the run-time compiler has made the record, and keeps it for good.
            let frame = unsafe { ((return_address & !RUN_TIME) as *const Frame).as_ref()? };
            // Each compiled function has records of its own.
            let outermost = core::iter::successors(Some(frame), |frame| outer_of(frame)).last()?;
            return Some(TraceFrame::new(frame, core::ptr::from_ref(method_of(outermost)).addr(), 0));
        }
        let (frame, function) = index.frame_at(return_address.wrapping_sub(1))?;
        Some(TraceFrame::new(frame, function, (return_address - function) as u32))
    }

    #[inline(never)]
    fn new(record: &'static Frame, function: usize, native_offset: u32) -> TraceFrame {
        let method = method_of(record);
        TraceFrame {
            function,
            assembly: text_or_null(&method.assembly),
            bare_name: text_or_null(&method.bare_name),
            file: text_or_null(&record.file),
            line: record.line,
            column: record.column,
            row: method.row,
            il_offset: record.il_offset as i32 - 1,
            native_offset,
            flags: method.flags,
            record,
        }
    }

    fn outer(&self) -> Option<TraceFrame> {
        Some(TraceFrame::new(outer_of(self.record)?, self.function, self.native_offset))
    }

    fn name_parts(&self) -> impl Iterator<Item = &'static [u8]> {
        let parts = method_of(self.record).name.iter().map(text_or_null).filter(|part| !part.is_null());
        // SAFETY: each is a text.
        parts.map(|part| unsafe { CStr::from_ptr(part.cast()) }.to_bytes())
    }
}

/// False if no method has a frame there.
#[unsafe(no_mangle)]
extern "C" fn cilc_trace_find(return_address: usize, frame: &mut MaybeUninit<TraceFrame>) -> bool {
    TraceFrame::find(Index::of_program(), return_address).map(|found| frame.write(found)).is_some()
}

/// Moves to the method that this one is inlined into, if any.
#[unsafe(no_mangle)]
extern "C" fn cilc_trace_outer(frame: &mut TraceFrame) -> bool {
    frame.outer().map(|outer| *frame = outer).is_some()
}

/// One of the texts that add up to the method's name; null after the last.
#[unsafe(no_mangle)]
extern "C" fn cilc_trace_name_part(frame: &TraceFrame, index: usize) -> *const u8 {
    frame.name_parts().nth(index).map_or(core::ptr::null(), <[u8]>::as_ptr)
}

/// Prints a crashed thread's stack, with a runaway recursion shown only once.
pub fn report_stack(addresses: &[usize]) {
    const RULE: &[u8] = b"--------------------------------\n";
    let Some(cycle) = Cycle::find(addresses) else { return report_frames(addresses) };
    report_frames(&addresses[..cycle.start]);
    os::report(b"Repeated ");
    os::report_number(cycle.repeats);
    os::report(b" times:\n");
    os::report(RULE);
    report_frames(&addresses[cycle.start..][..cycle.length]);
    os::report(RULE);
    report_frames(&addresses[cycle.start + cycle.length * cycle.repeats..]);
}

#[inline(never)]
fn report_frames(addresses: &[usize]) {
    const MOST_FRAMES: usize = 500;
    for &address in addresses.iter().take(MOST_FRAMES) {
        let frames = core::iter::successors(TraceFrame::find(Index::of_program(), address), TraceFrame::outer);
        for frame in frames.filter(|frame| frame.flags & method_flags::HIDDEN == 0) {
            os::report(b"   at ");
            frame.name_parts().for_each(os::report);
            os::report(b"\n");
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Cycle {
    start: usize,
    length: usize,
    repeats: usize,
}

impl Cycle {
    /// The first short cycle near the top that makes up at least half of the stack.
    fn find(addresses: &[usize]) -> Option<Cycle> {
        const REACH: usize = 64;
        (0..REACH.min(addresses.len())).find_map(|start| {
            (1..REACH).find_map(|length| {
                let pairs = addresses[start..].iter().zip(addresses.get(start + length..)?);
                let repeats = pairs.take_while(|(earlier, later)| earlier == later).count() / length + 1;
                (repeats > 2 && 2 * repeats * length >= addresses.len()).then_some(Cycle { start, length, repeats })
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The columns of a chunk at 0x1000 with one function: 10 bytes of `A.F()` inlined into `A.G()`, then 5 with no frame.
    #[rustfmt::skip]
    const INLINED: &[u8] = &[
        /* methods */ 0, 1,  0, 0,  0, 0, 0,  0, 0, 0,
        /* their names */ 3, b'A', b'.', 0, 1, 2,  4, b'G', 0, b'F', 0, 1, 1,  3, b'(', b')', 0, 1, 2,
        /* frames */ 1, 3,  0, 1,  0, 0,  0, 7,  0, 3,  2, b'a', 0, 0, 1,
        /* rows */ 10, 5,  1, 0,  3, 0,
    ];

    /// Those of a chunk at 0x800, which has 4 bytes of `H` there and again at 0x900.
    #[rustfmt::skip]
    const DETAILED: &[u8] = &[
        /* method */ 0,  9,  0, 0,  0, 0,  2, b'H', 0, 1,  0, 0,  0, 0,
        /* frames */ 1, 1,  0, 0,  6, 0,  0, 0,  0, 0,  0, 0, 0,
        /* rows */ 4, 0xFC, 1, 4,  1, 0, 1,  1, 0, 3,
    ];

    fn find(offset: usize) -> Option<TraceFrame> {
        let mut table = Vec::new();
        for (start, columns, counts) in [(0x1000, INLINED, [2, 2, 2]), (0x800, DETAILED, [1, 2, 3])] {
            let mut stream = miniz_oxide::deflate::compress_to_vec(columns, 6);
            stream.resize(stream.len().next_multiple_of(4), 0);
            let header = [size_of::<ChunkHeader>() + stream.len(), start - table.len() - 4, columns.len()];
            table.extend(header.into_iter().chain(counts).flat_map(|word| (word as u32).to_le_bytes()).chain(stream));
        }
        // The allocator aligns it.
        let table = table.leak();
        TraceFrame::find(*Index::new(table).unwrap(), table.as_ptr() as usize + offset)
    }

    fn frames_at(offset: usize) -> Vec<(String, u32, u32)> {
        let name = |frame: &TraceFrame| String::from_utf8(frame.name_parts().flatten().copied().collect()).unwrap();
        let frames = core::iter::successors(find(offset), TraceFrame::outer);
        frames.map(|frame| (name(&frame), frame.line, frame.flags)).collect()
    }

    #[test]
    fn a_return_address_belongs_to_the_row_before_it() {
        let inlined = [("A.F()".to_owned(), 7, 1), ("A.G()".to_owned(), 0, 0)];
        assert_eq!(frames_at(0x1001), inlined);
        assert_eq!(frames_at(0x100A), inlined);
        for outside in [0x800, 0x805, 0x1000, 0x100B, 0x2000] {
            assert_eq!(frames_at(outside), []);
        }
    }

    #[test]
    fn a_detailed_frame_has_its_method_and_offsets() {
        let details = |offset| find(offset).map(|frame| (frame.row, frame.il_offset, frame.native_offset));
        assert_eq!([0x803, 0x904, 0x1001].map(details), [Some((9, 5, 3)), Some((9, -1, 4)), Some((0, -1, 1))]);
    }

    #[test]
    fn finds_a_recursion_below_other_frames() {
        let stack: Vec<usize> = [1, 2].into_iter().chain([3, 4, 4].repeat(100)).chain([5]).collect();
        assert_eq!(Cycle::find(&stack), Some(Cycle { start: 2, length: 3, repeats: 100 }));
        assert_eq!(Cycle::find(&[1, 2, 3, 4]), None);
    }
}
