//! An object's header, and the references in it.

use core::ops::Range;

use cilc_abi::object::{BASE_SIZE_EXCESS, FIELDS_OFFSET, LENGTH_OFFSET};
use cilc_abi::types::{MethodTable, ReferenceMap, flags};

/// What is not zero in a new object.
#[derive(Clone, Copy)]
pub struct Header {
    pub method_table: usize,
    /// Zero for an object that is not an array or string.
    pub length: u32,
}

impl Header {
    /// # Safety
    /// `cell` is a zeroed cell that nothing else uses.
    #[inline]
    pub unsafe fn write(self, cell: usize) -> usize {
        // SAFETY: even the smallest cell has room for both.
        unsafe {
            (cell as *mut usize).write(self.method_table);
            ((cell + LENGTH_OFFSET as usize) as *mut u32).write(self.length);
        }
        cell
    }
}

/// Without the spare bytes at the end of an array.
///
/// # Safety
/// `object` is an object with a type.
pub unsafe fn size_of_object(object: usize) -> usize {
    // SAFETY: by the contract. Even the smallest object has room for a length.
    let (table, length) =
        unsafe { (&**(object as *const *const MethodTable), ((object + LENGTH_OFFSET as usize) as *const u32).read()) };
    let stride = if table.flags & flags::HAS_COMPONENT_SIZE == 0 { 0 } else { usize::from(table.flags as u16) };
    (table.base_size - BASE_SIZE_EXCESS) as usize + length as usize * stride
}

/// The map of an element that is a single reference.
const ONE_REFERENCE: usize = 0b11;

/// Visits the references, null or not, that the object holds at the addresses `within`, and perhaps others of its own.
///
/// # Safety
/// `object` is an object with a type, and no thread is changing it.
#[inline(always)]
pub unsafe fn for_each_reference(object: usize, within: Range<usize>, mut visit: impl FnMut(usize)) {
    // SAFETY: the method table describes the object, so every address read lies inside it.
    unsafe {
        let table = &**(object as *const *const MethodTable);
        if table.references.0 == 0 {
            return;
        }
        if table.flags & flags::HAS_COMPONENT_SIZE == 0 {
            return for_each_in_map(object + FIELDS_OFFSET as usize, table.references, &mut visit);
        }
        let stride = usize::from(table.flags as u16);
        let data = object + (table.base_size - BASE_SIZE_EXCESS) as usize;
        let length = ((object + LENGTH_OFFSET as usize) as *const u32).read() as usize;
        let end = within.end.min(data + length * stride);
        let mut element = data;
        if within.start > data {
            element += (within.start - data) / stride.max(1) * stride;
        }
        while element < end {
            if table.references.0 == ONE_REFERENCE {
                visit((element as *const usize).read());
            } else {
                for_each_in_map(element, table.references, &mut visit);
            }
            element += stride;
        }
    }
}

#[inline(always)]
unsafe fn for_each_in_map(fields: usize, map: ReferenceMap, visit: &mut impl FnMut(usize)) {
    // SAFETY: the caller passes fields that the map describes.
    unsafe {
        if map.0 & 1 != 0 {
            let mut words = map.0 >> 1;
            while words != 0 {
                visit((fields as *const usize).add(words.trailing_zeros() as usize).read());
                words &= words - 1;
            }
        } else {
            let list = map.0 as *const u32;
            for &offset in core::slice::from_raw_parts(list.add(1), list.read() as usize) {
                visit(((fields + offset as usize) as *const usize).read());
            }
        }
    }
}
