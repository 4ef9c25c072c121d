//! The strings in a `.resources` file, the format that `ResourceManager` reads.

use crate::Result;
use crate::error::malformed;
use crate::reader::{Reader, code_units};

const MAGIC: u32 = 0xbeef_cace;
const FORMAT_VERSION: u32 = 2;
const STRING_TYPE_CODE: usize = 1;

/// Every resource that is a string, as (name, value). Resources of other types are left out.
pub fn string_resources(bytes: &[u8]) -> Result<Vec<(String, &str)>> {
    let mut reader = Reader::new(bytes, "resource file");
    if reader.u32()? != MAGIC {
        malformed!("not a .resources file");
    }
    let (_manager_version, reader_names_size) = (reader.u32()?, reader.u32()?);
    reader.bytes(reader_names_size as usize)?;
    let version = reader.u32()?;
    if version != FORMAT_VERSION {
        malformed!("version {version} of the .resources format is not supported");
    }
    let (count, type_count) = (reader.u32()? as usize, reader.u32()?);
    for _ in 0..type_count {
        let length = read_varint(&mut reader)?;
        reader.bytes(length)?;
    }
    reader.align(8);
    let _name_hashes = reader.bytes(count * 4)?;
    let mut name_offsets = Reader::new(reader.bytes(count * 4)?, "resource file");
    let values_start = reader.u32()? as usize;

    let mut strings = Vec::with_capacity(count);
    for _ in 0..count {
        let mut entry = reader.at(reader.position() + name_offsets.u32()? as usize);
        let name_size = read_varint(&mut entry)?;
        let name = String::from_utf16_lossy(&code_units(entry.bytes(name_size)?));
        let mut value = reader.at(values_start + entry.u32()? as usize);
        if read_varint(&mut value)? == STRING_TYPE_CODE {
            let length = read_varint(&mut value)?;
            strings.push((name, value.utf8(length)?));
        }
    }
    Ok(strings)
}

/// Seven bits per byte, lowest first, as `BinaryWriter` writes lengths.
fn read_varint(reader: &mut Reader) -> Result<usize> {
    let mut value = 0;
    for shift in (0..35).step_by(7) {
        let byte = reader.u8()?;
        value |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    malformed!("invalid length in a resource file")
}
