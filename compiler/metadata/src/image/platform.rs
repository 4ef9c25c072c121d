//! The processors that an assembly's IL was compiled for.

use super::Image;
use crate::Result;
use crate::reader::Reader;

/// Flags of the CLI header.
const REQUIRES_32_BITS: u32 = 0x2;
const PREFERS_32_BITS: u32 = 0x2_0000;
pub(super) const CLI_FLAGS_OFFSET: usize = 16;
/// Where the CLI header has the address of the ReadyToRun header.
pub(super) const NATIVE_HEADER_OFFSET: usize = 64;
const NATIVE_FLAGS_OFFSET: usize = 8;
const NEUTRAL_SOURCE: u32 = 0x1;
/// A ReadyToRun image for Linux has its machine number combined with this by exclusive or.
const LINUX_MASK: u16 = 0x7B79;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Any,
    AnyPreferring32Bits,
    /// A machine number of the PE header.
    Only(u16),
}

impl Platform {
    pub const I386: u16 = 0x14C;

    pub(super) fn to_word(self) -> u32 {
        match self {
            Self::Any => 0,
            Self::AnyPreferring32Bits => 1,
            Self::Only(machine) => machine.into(),
        }
    }

    pub(super) fn from_word(word: u32) -> Self {
        match word {
            0 => Self::Any,
            1 => Self::AnyPreferring32Bits,
            machine => Self::Only(machine as u16),
        }
    }
}

impl Image {
    pub fn platform(&self) -> Platform {
        self.packed_platform.unwrap_or_else(|| self.read_platform().unwrap_or(Platform::Any))
    }

    fn read_platform(&self) -> Result<Platform> {
        let word = |rva, offset: usize| Reader::new(self.data(rva, offset as u32 + 4)?, "header").at(offset).u32();
        let pe_header = Reader::new(self.bytes(), "DOS header").at(0x3C).u32()? as usize;
        let machine = Reader::new(self.bytes(), "PE header").at(pe_header + 4).u16()?;
        let flags = word(self.cli_header_rva, CLI_FLAGS_OFFSET)?;
        Ok(match word(self.cli_header_rva, NATIVE_HEADER_OFFSET)? {
            0 if flags & PREFERS_32_BITS != 0 => Platform::AnyPreferring32Bits,
            0 if machine == Platform::I386 && flags & REQUIRES_32_BITS == 0 => Platform::Any,
            0 => Platform::Only(machine),
            native if word(native, NATIVE_FLAGS_OFFSET)? & NEUTRAL_SOURCE != 0 => Platform::Any,
            _ => Platform::Only(machine ^ LINUX_MASK),
        })
    }
}
