//! Names the frames at a return address, from the table that [`cilc_abi::trace`] describes.

use core::ffi::CStr;

use cilc_abi::trace::{ChunkHeader, FunctionEntry, INTERPRETED};
use gimli::{EndianSlice, LittleEndian, Reader};

use crate::{os, program};

/// One of the methods that are active at an address, inlined or not. The managed code has a copy of this declaration.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TraceFrame {
    /// The address of the compiled function that it is part of.
    function: usize,
    /// Texts that end with a zero byte, or null.
    assembly: *const u8,
    file: *const u8,
    line: u32,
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

    fn bytes_from(self, offset: u32) -> &'static [u8] {
        self.0.get(offset as usize..).unwrap_or_default()
    }

    fn record(self, offset: u32) -> Record {
        Record(EndianSlice::new(self.bytes_from(offset), LittleEndian))
    }

    fn text_or_null(self, offset: u32) -> *const u8 {
        if offset == 0 { core::ptr::null() } else { self.bytes_from(offset).as_ptr() }
    }

    fn frame(self, function: usize, offset: u32) -> Option<TraceFrame> {
        if offset == 0 {
            return None;
        }
        let mut record = self.record(offset);
        let (mut method, outer, line) = (self.record(record.next()), record.next(), record.next());
        let file = self.text_or_null(if line == 0 { 0 } else { record.next() });
        let (flags, assembly) = (method.next(), self.text_or_null(method.next()));
        let name = (self.0.len() - method.0.len()) as u32;
        Some(TraceFrame { function, assembly, file, line, flags, chunk: self.0.as_ptr(), name, outer })
    }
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

impl TraceFrame {
    /// The innermost frame at a return address. The search is linear, which spares the linker a sort.
    fn find(table: &'static [u8], return_address: usize) -> Option<TraceFrame> {
        if return_address & INTERPRETED != 0 {
            let start = Some(return_address & !INTERPRETED).filter(|&start| start != 0)?;
            // SAFETY: the interpreter has made a chunk there.
            return unsafe { Chunk::at(start as *const u8) }.frame(start, size_of::<ChunkHeader>() as u32);
        }
        let call = return_address.wrapping_sub(1);
        let (mut nearest, mut distance) = (None, usize::MAX);
        for chunk in chunks(table) {
            for entry in chunk.functions() {
                let start = (&raw const entry.start as usize).wrapping_add_signed(entry.start as isize);
                if call.wrapping_sub(start) < distance {
                    (nearest, distance) = (Some((chunk, entry.rows)), call.wrapping_sub(start));
                }
            }
        }
        let (chunk, rows) = nearest?;
        let (mut rows, mut end) = (chunk.record(rows), 0);
        let frame = (0..rows.next()).find_map(|_| {
            end += rows.next() as usize;
            Some(rows.next()).filter(|_| distance < end)
        })?;
        chunk.frame(call - distance, frame)
    }

    fn chunk(&self) -> Chunk {
        // SAFETY: frames are only made by `Chunk::frame`.
        unsafe { Chunk::at(self.chunk) }
    }

    fn outer(&self) -> Option<TraceFrame> {
        self.chunk().frame(self.function, self.outer)
    }

    fn name_parts(&self) -> impl Iterator<Item = &'static [u8]> {
        let (chunk, mut parts) = (self.chunk(), self.chunk().record(self.name));
        let offsets = core::iter::from_fn(move || Some(parts.next()).filter(|&offset| offset != 0));
        offsets.filter_map(move |offset| CStr::from_bytes_until_nul(chunk.bytes_from(offset)).ok().map(CStr::to_bytes))
    }
}

/// False if only hidden methods are active there.
#[unsafe(no_mangle)]
extern "C" fn cilc_trace_find(return_address: usize, frame: &mut TraceFrame) -> bool {
    TraceFrame::find(program::trace_table(), return_address).map(|found| *frame = found).is_some()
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
        for frame in core::iter::successors(TraceFrame::find(program::trace_table(), address), TraceFrame::outer) {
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

    /// One function, 0x1000 bytes after the chunk: 10 bytes of `A.F()` inlined into `A.G()`, then 5 hidden ones.
    #[rustfmt::skip]
    static TABLE: Aligned = Aligned([
        60, 0, 0, 0,  1, 0, 0, 0,  0xF8, 0x0F, 0, 0,  16, 0, 0, 0,
        /* 16: rows */ 2, 10, 21, 5, 0,
        /* 21: frames */ 28, 25, 7, 49,  33, 0, 0,
        /* 28: methods */ 1, 54, 38, 41, 0,  0, 0, 38, 45, 0,
        /* 38: texts */ b'A', b'.', 0,  b'F', b'(', b')', 0,  b'G', b'(', b')', 0,  b'a', b'.', b'c', b's', 0,
        b'A', b'p', b'p', 0,  0, 0,
    ]);

    #[repr(align(4))]
    struct Aligned([u8; 60]);

    fn frames_at(offset: usize) -> Vec<(String, u32, u32)> {
        let first = TraceFrame::find(&TABLE.0, TABLE.0.as_ptr() as usize + offset);
        let name = |frame: &TraceFrame| String::from_utf8(frame.name_parts().flatten().copied().collect()).unwrap();
        core::iter::successors(first, TraceFrame::outer).map(|frame| (name(&frame), frame.line, frame.flags)).collect()
    }

    #[test]
    fn a_return_address_belongs_to_the_row_before_it() {
        let inlined = [("A.F()".to_owned(), 7, 1), ("A.G()".to_owned(), 0, 0)];
        assert_eq!(frames_at(0x1001), inlined);
        assert_eq!(frames_at(0x100A), inlined);
        for outside in [0x1000, 0x100B, 0x2000] {
            assert_eq!(frames_at(outside), []);
        }
    }

    #[test]
    fn finds_a_recursion_below_other_frames() {
        let stack: Vec<usize> = [1, 2].into_iter().chain([3, 4, 4].repeat(100)).chain([5]).collect();
        assert_eq!(Cycle::find(&stack), Some(Cycle { start: 2, length: 3, repeats: 100 }));
        assert_eq!(Cycle::find(&[1, 2, 3, 4]), None);
    }
}
