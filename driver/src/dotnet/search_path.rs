//! Takes out of a native library the search path that only made sense where .NET is installed.

use object::read::elf::{Dyn, FileHeader};
use object::{LittleEndian as LE, elf};

/// A path that starts from the library's own directory would lead somewhere else from a copy, and to the root of the
/// file system from one that is loaded from memory. Looking there takes a score of system calls for each dependency.
pub fn without_relative_search_path(mut library: Vec<u8>) -> Vec<u8> {
    if let Some(place) = relative_search_path(&library) {
        // The loader ignores this tag in a library.
        library[place..][..8].copy_from_slice(&u64::from(elf::DT_DEBUG).to_le_bytes());
    }
    library
}

/// Where its entry in the dynamic section is.
fn relative_search_path(library: &[u8]) -> Option<usize> {
    let sections = elf::FileHeader64::<LE>::parse(library).ok()?.sections(LE, library).ok()?;
    let (entries, strings) = sections.dynamic(LE, library).ok()??;
    let entry = entries.iter().find(|entry| matches!(entry.tag32(LE), Some(elf::DT_RPATH | elf::DT_RUNPATH)))?;
    let path = entry.string(LE, sections.strings(LE, library, strings).ok()?).ok()?;
    let is_relative = path.split(|&byte| byte == b':').all(|directory| directory.starts_with(b"$ORIGIN/.."));
    is_relative.then(|| std::ptr::from_ref(entry) as usize - library.as_ptr() as usize)
}
