//! Names the frames at a return address, from the table that [`cilc_abi::trace`] describes.

use core::ffi::CStr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use cilc_abi::trace::{ChunkHeader, FunctionEntry, RUN_TIME, method_flags};
use gimli::{EndianSlice, LittleEndian, Reader};
use miniz_oxide::inflate::core::{DecompressorOxide, decompress, inflate_flags};

use crate::{os, program};

/// One of the methods that are active at an address, inlined or not. The managed code has a copy of this declaration.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TraceFrame {
    /// The address of the compiled function that it is part of.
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
    chunk: *const u8,
    /// The offsets of the method's name, and of the frame that it is inlined into.
    name: u32,
    outer: u32,
}

#[derive(Clone, Copy)]
struct Chunk(&'static [u8]);

/// Reads a record's numbers. A damaged one reads as zeroes, which end every list.
struct Record(EndianSlice<'static, LittleEndian>);

impl Record {
    #[inline(never)]
    fn next(&mut self) -> u32 {
        self.0.read_uleb128_u32().unwrap_or(0)
    }
}

impl Chunk {
    /// # Safety
    /// A chunk starts here.
    unsafe fn at(start: *const u8) -> Chunk {
        // SAFETY: by the contract.
        unsafe { Chunk(core::slice::from_raw_parts(start, (*start.cast::<ChunkHeader>()).size as usize)) }
    }

    fn functions(self) -> &'static [FunctionEntry] {
        let header = self.0.as_ptr().cast::<ChunkHeader>();
        // SAFETY: the entries follow the header.
        unsafe { core::slice::from_raw_parts(header.add(1).cast(), (*header).function_count as usize) }
    }

    /// A copy of one from the section, with its records unpacked, and no functions.
    fn unpack(self) -> Option<Chunk> {
        let start = size_of::<ChunkHeader>() + size_of_val(self.functions());
        let (size, stream) = self.0.get(start..)?.split_first_chunk()?;
        let size = u32::from_le_bytes(*size);
        let room = (size as usize).next_multiple_of(os::memory::PAGE_SIZE);
        let copy = os::memory::map(room + size_of::<DecompressorOxide>())?;
        // SAFETY: the mapping is new. It holds the copy for good, and meanwhile a state too large for a signal's stack.
        unsafe {
            let state = (copy + room) as *mut DecompressorOxide;
            state.write(DecompressorOxide::new());
            let records = core::slice::from_raw_parts_mut((copy + start) as *mut u8, size as usize - start);
            decompress(&mut *state, stream, records, 0, inflate_flags::TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF);
            os::memory::unmap(copy + room..copy + room + size_of::<DecompressorOxide>());
            (copy as *mut ChunkHeader).write(ChunkHeader { size, function_count: 0 });
            Some(Chunk::at(copy as *const u8))
        }
    }

    fn bytes_from(self, offset: u32) -> &'static [u8] {
        self.0.get(offset as usize..).unwrap_or_default()
    }

    fn record(self, offset: u32) -> Record {
        Record(EndianSlice::new(self.bytes_from(offset), LittleEndian))
    }

    fn text_or_null(self, offset: u32) -> *const u8 {
        if offset == 0 { core::ptr::null() } else { self.bytes_from(offset).as_ptr() }
    }

    fn frame(self, function: usize, native_offset: u32, offset: u32) -> Option<TraceFrame> {
        if offset == 0 {
            return None;
        }
        let mut record = self.record(offset);
        let (mut method, outer) = (self.record(record.next()), record.next());
        let (flags, assembly) = (method.next(), self.text_or_null(method.next()));
        let is_detailed = flags & method_flags::DETAILED != 0;
        let (row, bare_name, il_offset) =
            if is_detailed { (method.next(), method.next(), record.next()) } else { (0, 0, 0) };
        let line = record.next();
        let (column, file) = if line == 0 { (0, 0) } else { (record.next(), record.next()) };
        Some(TraceFrame {
            function,
            assembly,
            bare_name: self.text_or_null(bare_name),
            file: self.text_or_null(file),
            line,
            column,
            row,
            il_offset: il_offset as i32 - 1,
            native_offset,
            flags,
            chunk: self.0.as_ptr(),
            name: (self.0.len() - method.0.len()) as u32,
            outer,
        })
    }
}

fn start_of(function: &FunctionEntry) -> usize {
    (&raw const function.start as usize).wrapping_add_signed(function.start as isize)
}

fn chunks(mut table: &'static [u8]) -> impl Iterator<Item = Chunk> {
    core::iter::from_fn(move || {
        // The linker may pad between the chunks of different object files.
        while let Some(rest) = table.strip_prefix(&[0; 4]) {
            table = rest;
        }
        // SAFETY: the table consists of chunks.
        let chunk = (!table.is_empty()).then(|| unsafe { Chunk::at(table.as_ptr()) })?;
        table = table.get(chunk.0.len()..)?;
        Some(chunk)
    })
}

/// The chunks that have functions, sorted by address.
#[derive(Clone, Copy)]
struct Index(&'static [Indexed]);

struct Indexed {
    /// The address of its first function.
    start: usize,
    packed: Chunk,
    /// Null until it is needed. Two threads may both unpack it.
    unpacked: AtomicPtr<u8>,
}

impl Indexed {
    fn records(&self) -> Option<Chunk> {
        if self.unpacked.load(Acquire).is_null() {
            self.unpacked.store(self.packed.unpack()?.0.as_ptr().cast_mut(), Release);
        }
        // SAFETY: it is what `unpack` gave.
        Some(unsafe { Chunk::at(self.unpacked.load(Acquire)) })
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
            for (start, chunk) in chunks(table).filter_map(|chunk| Some((start_of(chunk.functions().first()?), chunk)))
            {
                // An insertion sort, since the linker mostly keeps code and chunks in the same order.
                let place = core::slice::from_raw_parts(entries, count).partition_point(|entry| entry.start < start);
                entries.add(place).copy_to(entries.add(place + 1), count - place);
                entries.add(place).write(Indexed { start, packed: chunk, unpacked: AtomicPtr::default() });
                count += 1;
            }
            index.write(Index(core::slice::from_raw_parts(entries, count)));
            index.as_ref()
        }
    }

    /// The last function that starts at or before an address.
    fn function_at(self, address: usize) -> Option<(Chunk, &'static FunctionEntry)> {
        let indexed = self.0.get(self.0.partition_point(|entry| entry.start <= address).checked_sub(1)?)?;
        let functions = indexed.packed.functions();
        let after = functions.partition_point(|function| start_of(function) <= address);
        Some((indexed.records()?, functions.get(after.checked_sub(1)?)?))
    }
}

impl TraceFrame {
    /// The innermost frame at a return address.
    fn find(index: Index, return_address: usize) -> Option<TraceFrame> {
        if return_address & RUN_TIME != 0 {
            let prefix = Some(return_address & !RUN_TIME).filter(|&prefix| prefix != 0)?;
            // SAFETY: the run-time compiler has made a chunk round this address, and keeps it for good.
            unsafe {
                let offset = (prefix as *const u32).read_unaligned();
                let start = prefix + size_of::<u32>() - offset as usize;
                return Chunk::at(start as *const u8).frame(start, 0, offset);
            }
        }
        let call = return_address.wrapping_sub(1);
        let (chunk, function) = index.function_at(call)?;
        let distance = call - start_of(function);
        let (mut rows, mut end) = (chunk.record(function.rows), 0);
        let frame = (0..rows.next()).find_map(|_| {
            end += rows.next() as usize;
            Some(rows.next()).filter(|_| distance < end)
        })?;
        chunk.frame(call - distance, distance as u32 + 1, frame)
    }

    fn chunk(&self) -> Chunk {
        // SAFETY: frames are only made by `Chunk::frame`.
        unsafe { Chunk::at(self.chunk) }
    }

    fn outer(&self) -> Option<TraceFrame> {
        self.chunk().frame(self.function, self.native_offset, self.outer)
    }

    fn name_parts(&self) -> impl Iterator<Item = &'static [u8]> {
        let (chunk, mut parts) = (self.chunk(), self.chunk().record(self.name));
        let offsets = core::iter::from_fn(move || Some(parts.next()).filter(|&offset| offset != 0));
        offsets.filter_map(move |offset| CStr::from_bytes_until_nul(chunk.bytes_from(offset)).ok().map(CStr::to_bytes))
    }
}

/// False if no method has a frame there.
#[unsafe(no_mangle)]
extern "C" fn cilc_trace_find(return_address: usize, frame: &mut TraceFrame) -> bool {
    TraceFrame::find(Index::of_program(), return_address).map(|found| *frame = found).is_some()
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

    /// Two chunks before packing, in the opposite order to their code. The first has one function, at 0x1000: 10 bytes of
    /// `A.F()` inlined into `A.G()`, then 5 with no frame. The second has `H`, which is detailed, at 0x800 and 0x900.
    #[rustfmt::skip]
    const CHUNKS: [u8; 108] = [
        60, 0, 0, 0,  1, 0, 0, 0,  0xF8, 0x0F, 0, 0,  16, 0, 0, 0,
        /* 16: rows */ 2, 10, 21, 5, 0,
        /* 21: frames */ 29, 26, 7, 3, 50,  34, 0, 0,
        /* 29: methods */ 1, 55, 39, 42, 0,  0, 0, 39, 46, 0,
        /* 39: texts */ b'A', b'.', 0,  b'F', b'(', b')', 0,  b'G', b'(', b')', 0,  b'a', b'.', b'c', b's', 0,
        b'A', b'p', b'p', 0,  0,

        48, 0, 0, 0,  2, 0, 0, 0,  0xBC, 0x07, 0, 0,  24, 0, 0, 0,  0xB4, 0x08, 0, 0,  27, 0, 0, 0,
        /* 24: rows */ 1, 4, 30,  1, 4, 34,
        /* 30: frames */ 38, 0, 6, 0,  38, 0, 0, 0,
        /* 38: method */ 0x20, 0, 9, 44, 44, 0,
        /* 44: text */ b'H', 0,  0, 0,
    ];

    fn find(offset: usize) -> Option<TraceFrame> {
        let mut table = Vec::new();
        for (start, end, records) in [(0, 60, 16), (60, 108, 24)] {
            let (chunk, moved) = (&CHUNKS[start..end], table.len() as i32 - start as i32);
            let mut words = Vec::from_iter(chunk[..records].as_chunks().0.iter().copied().map(i32::from_le_bytes));
            words.iter_mut().skip(2).step_by(2).for_each(|distance| *distance -= moved);
            let mut stream = miniz_oxide::deflate::compress_to_vec(&chunk[records..], 6);
            stream.resize(stream.len().next_multiple_of(4), 0);
            words.push(chunk.len() as i32);
            words[0] = (4 * words.len() + stream.len()) as i32;
            table.extend(words.into_iter().flat_map(i32::to_le_bytes).chain(stream));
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
