//! The executable or shared library that the runtime is part of: its record, sections and segments.

use core::ffi::{CStr, c_char};
use core::ops::Range;

use cilc_abi::program::{ProgramRecord, Property};

unsafe extern "C" {
    safe static cilc_program: ProgramRecord;
    safe static __ehdr_start: libc::Elf64_Ehdr;
}

pub fn record() -> &'static ProgramRecord {
    &cilc_program
}

/// # Safety
/// `address` is that of constant text which ends with a zero byte.
pub unsafe fn text(address: usize) -> &'static [u8] {
    // SAFETY: by the contract.
    unsafe { CStr::from_ptr(address as *const c_char).to_bytes() }
}

/// A property from the program's `runtimeconfig.json`.
pub fn property(key: &str) -> Option<&'static [u8]> {
    let table = &record().properties;
    // SAFETY: the compiler wrote `count` properties, each a pair of texts.
    unsafe {
        let mut properties = (0..table.count).map(|index| &*(table.entries as *const Property).add(index));
        properties.find(|property| text(property.key) == key.as_bytes()).map(|property| text(property.value))
    }
}

/// The addresses of a section, or an empty range if the program has none of that name.
macro_rules! section {
    ($name:literal) => {{
        let (start, end): (usize, usize);
        // SAFETY: this only reads the global offset table, where an absent weak symbol is zero.
        unsafe {
            core::arch::asm!(
                concat!(".weak __start_", $name, ", __stop_", $name),
                concat!("mov {start}, qword ptr [rip + __start_", $name, "@GOTPCREL]"),
                concat!("mov {end}, qword ptr [rip + __stop_", $name, "@GOTPCREL]"),
                start = out(reg) start,
                end = out(reg) end,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        start..end
    }};
}

/// See [`cilc_abi::program::ROOTS_SECTION`].
pub fn roots() -> Range<usize> {
    section!("cilc_roots")
}

/// See [`cilc_abi::program::COLLECTABLE_SECTION`].
pub fn collectable_objects() -> Range<usize> {
    section!("cilc_objects")
}

/// See [`cilc_abi::tables::SECTION`].
pub fn tables() -> Range<usize> {
    section!("cilc_tables")
}

/// See [`cilc_abi::tables::WRITABLE_SECTION`].
pub fn writable_tables() -> Range<usize> {
    section!("cilc_writable_tables")
}

/// See [`cilc_abi::tables::PACKED_SECTION`].
pub fn packed_tables() -> Range<usize> {
    section!("cilc_packed_tables")
}

/// See [`cilc_abi::trace::SECTION`].
pub fn trace_table() -> &'static [u8] {
    let section = section!("cilc_trace");
    // SAFETY: the section is mapped and constant.
    if section.is_empty() { &[] } else { unsafe { bytes(section) } }
}

/// The size of each thread's block of thread-local variables.
pub fn thread_local_size() -> usize {
    let segment = segments().iter().find(|segment| segment.p_type == libc::PT_TLS);
    segment.map_or(0, |segment| segment.p_memsz as usize)
}

/// The same with the padding that follows it in an executable, where the block ends at the thread pointer.
pub fn padded_thread_local_size() -> usize {
    let segment = segments().iter().find(|segment| segment.p_type == libc::PT_TLS);
    segment.map_or(0, |segment| segment.p_memsz.next_multiple_of(segment.p_align.max(1)) as usize)
}

/// The address of `.eh_frame_hdr`.
pub fn unwind_index() -> Option<usize> {
    segments().iter().find(|segment| segment.p_type == libc::PT_GNU_EH_FRAME).map(|segment| extent(segment).start)
}

/// The bytes from `address` to the end of its segment, for tables that do not state their size.
pub fn constants_from(address: usize) -> Option<&'static [u8]> {
    let loaded = segments().iter().filter(|segment| segment.p_type == libc::PT_LOAD);
    let segment = loaded.map(extent).find(|extent| extent.contains(&address))?;
    // SAFETY: the segment is mapped for good, and callers read only the constant table at its front.
    Some(unsafe { bytes(address..segment.end) })
}

fn segments() -> &'static [libc::Elf64_Phdr] {
    let headers = &raw const __ehdr_start as usize + __ehdr_start.e_phoff as usize;
    // SAFETY: the program headers are mapped along with the file header.
    unsafe { core::slice::from_raw_parts(headers as *const _, __ehdr_start.e_phnum.into()) }
}

fn extent(segment: &libc::Elf64_Phdr) -> Range<usize> {
    let first = segments().iter().find(|segment| segment.p_type == libc::PT_LOAD);
    let bias = &raw const __ehdr_start as usize - first.map_or(0, |first| first.p_vaddr as usize);
    let start = bias + segment.p_vaddr as usize;
    start..start + segment.p_memsz as usize
}

unsafe fn bytes(range: Range<usize>) -> &'static [u8] {
    // SAFETY: callers pass part of the executable's image.
    unsafe { core::slice::from_raw_parts(range.start as *const u8, range.len()) }
}

/// Tests stand in for a program with no properties.
#[cfg(test)]
#[unsafe(export_name = "cilc_program")]
static EMPTY_PROGRAM: [usize; size_of::<ProgramRecord>() / 8] = [0; _];
