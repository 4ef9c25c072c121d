//! The strings in a `.resources` file, the format that `ResourceManager` reads.

use crate::Result;
use crate::error::malformed;
use crate::reader::{Reader, code_units};

const MAGIC: u32 = 0xbeef_cace;
const FORMAT_VERSION: u32 = 2;
const STRING_TYPE_CODE: usize = 1;

/// The entry of this name, if it is a string.
pub fn string_resource<'b>(bytes: &'b [u8], name: &str) -> Result<Option<&'b str>> {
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
    let (hashes, name_offsets) = (reader.bytes(count * 4)?.as_chunks().0, reader.bytes(count * 4)?.as_chunks().0);
    let values_start = reader.u32()? as usize;

    // The hashes are sorted as signed numbers.
    let hash = name.encode_utf16().fold(5381_i32, |hash, unit| hash.wrapping_mul(33) ^ i32::from(unit));
    let first = hashes.partition_point(|&other| i32::from_le_bytes(other) < hash);
    for index in (first..count).take_while(|&index| i32::from_le_bytes(hashes[index]) == hash) {
        let mut entry = reader.at(reader.position() + u32::from_le_bytes(name_offsets[index]) as usize);
        let name_size = read_varint(&mut entry)?;
        let is_it = code_units(entry.bytes(name_size)?).into_iter().eq(name.encode_utf16());
        let mut value = reader.at(values_start + entry.u32()? as usize);
        if is_it && read_varint(&mut value)? == STRING_TYPE_CODE {
            let length = read_varint(&mut value)?;
            return value.utf8(length).map(Some);
        }
    }
    Ok(None)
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
