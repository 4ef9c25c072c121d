//! Types and objects for tests, made as the compiler would.

use cilc_abi::object::{ARRAY_DATA_OFFSET, BASE_SIZE_EXCESS, FIELDS_OFFSET, LENGTH_OFFSET};
use cilc_abi::types::{MethodTable, ReferenceMap, flags};

/// A method table that lasts for good, for objects with two words of fields. `references` is a [`ReferenceMap`].
pub fn class(parent: usize, references: usize) -> usize {
    class_of_size(parent, references, 24)
}

pub fn class_of_size(parent: usize, references: usize, size: usize) -> usize {
    let (references, base_size) = (ReferenceMap(references), size as u32 + BASE_SIZE_EXCESS);
    // SAFETY: a method table consists of integers.
    let table = MethodTable { parent, references, base_size, ..unsafe { core::mem::zeroed() } };
    Box::leak(Box::new(table)) as *mut MethodTable as usize
}

/// An array type whose elements start `dimension_bytes` later than a vector's.
pub fn array(stride: usize, references: usize, dimension_bytes: u32) -> usize {
    let address = class(0, references);
    // SAFETY: nothing else has the new table.
    let table = unsafe { &mut *(address as *mut MethodTable) };
    table.flags = flags::HAS_COMPONENT_SIZE | stride as u32;
    table.base_size = ARRAY_DATA_OFFSET + BASE_SIZE_EXCESS + dimension_bytes;
    address
}

/// The map for references in these words, as a bitmap if they fit in one.
pub fn reference_map(words: &[usize]) -> usize {
    if words.is_empty() {
        0
    } else if words.iter().all(|&word| word < 63) {
        words.iter().fold(1, |map, word| map | 2 << word)
    } else {
        let list = [words.len()].into_iter().chain(words.iter().map(|word| 8 * word)).map(|number| number as u32);
        list.collect::<Vec<_>>().leak().as_ptr() as usize
    }
}

pub fn field(object: usize, word: usize) -> usize {
    object + FIELDS_OFFSET as usize + 8 * word
}

pub fn length(array: usize) -> usize {
    read(array + LENGTH_OFFSET as usize) as u32 as usize
}

/// Tests only pass addresses within objects.
pub fn read(address: usize) -> usize {
    // SAFETY: see above.
    unsafe { (address as *const usize).read_volatile() }
}

pub fn write(address: usize, value: usize) {
    // SAFETY: as for `read`.
    unsafe { (address as *mut usize).write_volatile(value) }
}
