//! Reads a function's language-specific data area, in the Itanium C++ format that LLVM emits.
//!
//! A header leads to three tables: ranges of code with their landing pad and first action; chains of actions, each
//! naming a type; and the types, indexed backwards from their end. Ours point to [`CatchDescriptor`]s.

use alloc::vec::Vec;

use cilc_abi::exception::CatchDescriptor;
use gimli::{DwEhPe, EndianSlice, Error, LittleEndian, Reader, constants};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Default)]
pub struct Landing {
    /// From the start of the function. Zero for none.
    pub pad: usize,
    /// Innermost first.
    pub catches: Vec<CatchDescriptor>,
}

/// What happens to an exception from the call whose last byte is at this offset in the function.
///
/// # Safety
/// The entries of the type table are null or lead to descriptors.
pub unsafe fn find_landing(lsda: &[u8], call: usize) -> gimli::Result<Landing> {
    let mut reader = Bytes::new(lsda, LittleEndian);
    // Landing pads have a base of their own only in a function that is split over several sections.
    if DwEhPe(reader.read_u8()?) != constants::DW_EH_PE_omit {
        return Err(Error::UnsupportedPointerEncoding);
    }
    let type_encoding = DwEhPe(reader.read_u8()?);
    let types_end = if type_encoding.is_absent() { 0 } else { reader.read_uleb128()? as usize };
    let mut types = reader;
    types.truncate(types_end)?;
    let site_encoding = DwEhPe(reader.read_u8()?);
    let sites_size = reader.read_uleb128()?;
    let (mut sites, actions) = (reader.split(sites_size as usize)?, reader);

    while !sites.is_empty() {
        let mut field = || read_number(&mut sites, site_encoding);
        let (start, length, pad) = (field()?, field()?, field()?);
        let action = sites.read_uleb128()? as usize;
        if (start..start + length).contains(&call) {
            let mut catches = Vec::new();
            for_each_type(actions, action, |index| {
                // SAFETY: by the contract.
                unsafe { read_type(types, type_encoding, index) }.map(|catch| catches.push(catch))
            })?;
            return Ok(Landing { pad, catches });
        }
    }
    Ok(Landing::default())
}

/// Follows a chain of actions. `first` is one more than its offset, or zero for no chain.
fn for_each_type(actions: Bytes, first: usize, mut visit: impl FnMut(usize) -> gimli::Result<()>) -> gimli::Result<()> {
    let mut next = first.checked_sub(1);
    while let Some(offset) = next {
        let mut action = actions;
        action.skip(offset)?;
        // Zero stands for a clean-up, which the first pass ignores.
        if let index @ 1.. = action.read_sleb128()? {
            visit(index as usize)?;
        }
        let link = action.offset_from(actions);
        next = match action.read_sleb128()? {
            0 => None,
            distance => link.checked_add_signed(distance as isize),
        };
    }
    Ok(())
}

unsafe fn read_type(mut types: Bytes, encoding: DwEhPe, index: usize) -> gimli::Result<CatchDescriptor> {
    let size = if matches!(encoding.format(), constants::DW_EH_PE_udata4 | constants::DW_EH_PE_sdata4) { 4 } else { 8 };
    types.skip(types.len().wrapping_sub(index * size))?;
    let place = types.slice().as_ptr() as usize;
    let mut address = read_number(&mut types, encoding)?;
    if address == 0 {
        return Ok(CatchDescriptor { class: 0, filter: 0 });
    }
    match encoding.application() {
        constants::DW_EH_PE_absptr => {}
        constants::DW_EH_PE_pcrel => address = address.wrapping_add(place),
        _ => return Err(Error::UnsupportedPointerEncoding),
    }
    // SAFETY: the caller vouches for the entry.
    unsafe {
        if encoding.is_indirect() {
            address = (address as *const usize).read();
        }
        Ok((address as *const CatchDescriptor).read())
    }
}

fn read_number(reader: &mut Bytes, encoding: DwEhPe) -> gimli::Result<usize> {
    Ok(match encoding.format() {
        constants::DW_EH_PE_uleb128 => reader.read_uleb128()? as usize,
        constants::DW_EH_PE_udata4 => reader.read_u32()? as usize,
        constants::DW_EH_PE_sdata4 => reader.read_i32()? as usize,
        constants::DW_EH_PE_absptr | constants::DW_EH_PE_udata8 | constants::DW_EH_PE_sdata8 => {
            reader.read_u64()? as usize
        }
        _ => return Err(Error::UnsupportedPointerEncoding),
    })
}
