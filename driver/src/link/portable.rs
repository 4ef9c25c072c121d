//! Makes what was linked with a new glibc run on 2.28. The runtime's `os/old_glibc.rs` does the other half.
//!
//! The linker binds each import to the newest version of its symbol, such as `dlopen@GLIBC_2.34`, and an older loader
//! refuses the file for it. An import with no version gets the oldest one, in whichever library has it, so those
//! versions are taken out of the linked file. The runtime defines the few functions that 2.28 lacks altogether.

use std::ops::Range;

use cilc_abi::program::{PACKED_RELOCATIONS_SIZE_TAG, PACKED_RELOCATIONS_TAG};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, elf, pod};

type Header = elf::FileHeader64<LE>;

const OLDEST_GLIBC: [u32; 2] = [2, 28];

/// These mark what a loader can do. The runtime unpacks its own relocations, and predates the second's fix.
const UNNEEDED_MARKERS: [&[u8]; 2] = [b"GLIBC_ABI_DT_RELR", b"GLIBC_ABI_GNU2_TLS"];

/// `DT_RELR`, `DT_RELRSZ` and `DT_RELRENT`, each with a tag that every glibc ignores.
const HIDDEN_TAGS: [(u64, u64); 3] =
    [(36, PACKED_RELOCATIONS_TAG), (35, PACKED_RELOCATIONS_SIZE_TAG), (37, PACKED_RELOCATIONS_TAG + 3)];

/// These are part of libc from 2.34 on, so the linker sees no need for them. The framework's native code needs the last,
/// which is quicker to load at the start than later.
pub const LIBRARIES: &str =
    "-Wl,--push-state,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,-l:librt.so.1,--pop-state";
pub const ENTRY: &str = "-Wl,--entry=cilc_entry,--undefined=cilc_entry";
/// Makes a relocation of a pointer in data take about a bit, and not 24 bytes, and keeps the code that applies them.
pub const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs,--undefined=cilc_relocated";

/// One library's entry in `.gnu.version_r`.
struct Needs {
    file: elf::Verneed<LE>,
    versions: Vec<elf::Vernaux<LE>>,
}

/// What is to change, and where in the file.
struct Edits {
    /// In `.gnu.version`.
    unversioned: Vec<usize>,
    needs: Vec<Needs>,
    needs_section: Range<usize>,
    /// The field of that section's header that counts the libraries.
    needs_count: usize,
    dynamic_section: Range<usize>,
}

/// An import keeps its version unless `is_ours`, since the oldest of a function that we do not know may be another
/// function. Gives `None`, and changes nothing, if the file is not as a linker writes it.
pub fn lower_requirements(file: &mut [u8], is_ours: impl Fn(&[u8]) -> bool) -> Option<()> {
    let Edits { unversioned, needs, needs_section, needs_count, dynamic_section } = plan(file, is_ours)?;
    let table = encode(&needs);
    for entry in pod::slice_from_all_bytes_mut::<elf::Dyn64<LE>>(file.get_mut(dynamic_section)?).ok()? {
        let tag = entry.d_tag.get(LE);
        if tag == u64::from(elf::DT_VERNEEDNUM) {
            entry.d_val.set(LE, needs.len() as u64);
        } else if let Some(&(_, hidden)) = HIDDEN_TAGS.iter().find(|&&(standard, _)| standard == tag) {
            entry.d_tag.set(LE, hidden);
        }
    }
    for place in unversioned {
        file[place..][..2].copy_from_slice(&elf::VER_NDX_GLOBAL.to_le_bytes());
    }
    file[needs_section.clone()].fill(0);
    file[needs_section][..table.len()].copy_from_slice(&table);
    file[needs_count..][..4].copy_from_slice(&(needs.len() as u32).to_le_bytes());
    Some(())
}

fn plan(file: &[u8], is_ours: impl Fn(&[u8]) -> bool) -> Option<Edits> {
    let sections = Header::parse(file).ok()?.sections(LE, file).ok()?;
    let section = |kind| sections.iter().find(|section| section.sh_type(LE) == kind);
    let extent = |kind| section(kind)?.file_range(LE).map(|(start, size)| start as usize..(start + size) as usize);
    let offset_of = |field: *const u8| field as usize - file.as_ptr() as usize;
    let symbols = sections.symbols(LE, file, elf::SHT_DYNSYM).ok()?;
    let (symbol_versions, _) = sections.gnu_versym(LE, file).ok()??;
    let (mut files, _) = sections.gnu_verneed(LE, file).ok()??;

    let (mut unversioned, mut needs) = (Vec::new(), Vec::new());
    while let Some((&needed_file, mut all)) = files.next().ok()? {
        let mut versions = Vec::new();
        while let Some(version) = all.next().ok()? {
            let mut is_needed = !is_too_new(version.name(LE, symbols.strings()).ok()?);
            if !is_needed {
                let has_it = |(_, its): &(_, &elf::Versym<LE>)| its.0.get(LE) == version.vna_other.get(LE);
                for (symbol, its) in symbols.iter().zip(symbol_versions).filter(has_it) {
                    if is_ours(symbol.name(LE, symbols.strings()).ok()?) {
                        unversioned.push(offset_of(std::ptr::from_ref(its).cast()));
                    } else {
                        is_needed = true;
                    }
                }
            }
            versions.extend(is_needed.then_some(*version));
        }
        needs.extend((!versions.is_empty()).then_some(Needs { file: needed_file, versions }));
    }
    Some(Edits {
        unversioned,
        needs,
        needs_section: extent(elf::SHT_GNU_VERNEED)?,
        needs_count: offset_of((&raw const section(elf::SHT_GNU_VERNEED)?.sh_info).cast()),
        dynamic_section: extent(elf::SHT_DYNAMIC)?,
    })
}

fn is_too_new(version: &[u8]) -> bool {
    let numbers = str::from_utf8(version).ok().and_then(|version| version.strip_prefix("GLIBC_")).unwrap_or_default();
    let numbers: Vec<u32> = numbers.split('.').map_while(|number| number.parse().ok()).collect();
    numbers.as_slice() > OLDEST_GLIBC.as_slice() || UNNEEDED_MARKERS.contains(&version)
}

/// Each library is followed by its versions. A link is the distance to the next of its kind, or zero.
fn encode(needs: &[Needs]) -> Vec<u8> {
    const RECORD: usize = size_of::<elf::Vernaux<LE>>();
    let link = |is_last: bool, records: usize| if is_last { 0 } else { (records * RECORD) as u32 };
    let mut table = Vec::new();
    for (position, Needs { file, versions }) in needs.iter().enumerate() {
        let mut file = *file;
        file.vn_cnt.set(LE, versions.len() as u16);
        file.vn_aux.set(LE, RECORD as u32);
        file.vn_next.set(LE, link(position + 1 == needs.len(), 1 + versions.len()));
        table.extend(pod::bytes_of(&file));
        for (position, mut version) in versions.iter().copied().enumerate() {
            version.vna_next.set(LE, link(position + 1 == versions.len(), 1));
            table.extend(pod::bytes_of(&version));
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        let too_new = |version: &str| is_too_new(version.as_bytes());
        assert!(["GLIBC_2.29", "GLIBC_2.100", "GLIBC_3.0", "GLIBC_ABI_DT_RELR"].into_iter().all(too_new));
        assert!(
            !["GLIBC_2.28", "GLIBC_2.3.4", "GLIBC_PRIVATE", "GLIBCXX_3.4.30", "ZLIB_2.30"].into_iter().any(too_new)
        );
    }
}
