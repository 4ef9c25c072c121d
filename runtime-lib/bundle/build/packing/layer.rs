//! The contents of one layer, and the fix-ups that must wait until the program runs.

use std::collections::BTreeMap;

use anyhow::Result;
use cilc_abi::packed_runtime::{NO_IMPORT, PAGE_SIZE};

use super::input::Section;

#[derive(Default)]
pub struct Contents {
    bytes: Vec<u8>,
    /// The index of an import, by the offset of the field.
    fixups: BTreeMap<u64, u16>,
}

pub struct Packed {
    pub stream: Vec<u8>,
    pub size: u64,
    pub fixup_count: u64,
    /// What it takes while it is being unpacked, in whole pages.
    pub room: u64,
}

impl Contents {
    /// Gives the section's offset.
    pub fn add(&mut self, section: &Section) -> u64 {
        let offset = self.bytes.len().next_multiple_of(section.alignment.max(1) as usize);
        self.bytes.resize(offset, 0);
        self.bytes.extend(section.bytes);
        offset as u64
    }

    /// With an `import`, its distance from the field is yet to be added.
    pub fn set_field(&mut self, offset: u64, value: i64, import: Option<u16>) -> Result<()> {
        self.bytes[offset as usize..][..4].copy_from_slice(&i32::try_from(value)?.to_le_bytes());
        self.fixups.extend(import.map(|import| (offset, import)));
        Ok(())
    }

    pub fn pack(self, level: i32) -> Result<Packed> {
        let (mut rows, mut last) = (Vec::new(), 0);
        for (offset, import) in self.fixups {
            while offset - last > u64::from(u16::MAX) {
                rows.push((u16::MAX, NO_IMPORT));
                last += u64::from(u16::MAX);
            }
            rows.push(((offset - last) as u16, import));
            last = offset;
        }
        let mut bytes = self.bytes;
        bytes.resize(bytes.len().next_multiple_of(size_of::<u16>()), 0);
        let size = bytes.len() as u64;
        bytes.extend(rows.iter().map(|row| row.0).chain(rows.iter().map(|row| row.1)).flat_map(u16::to_le_bytes));
        let room = bytes.len().next_multiple_of(PAGE_SIZE) as u64;
        Ok(Packed { stream: zstd::bulk::compress(&bytes, level)?, size, fixup_count: rows.len() as u64, room })
    }
}
