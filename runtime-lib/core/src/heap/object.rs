//! An object's header, and the references in it.

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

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
    #[inline(always)]
    pub unsafe fn write(self, mut cell: usize) -> usize {
        // SAFETY: even the smallest cell has room for both.
        unsafe {
            // The compiler could otherwise keep only the two terms of the address, in which a collection finds no root.
            core::arch::asm!("/* {} */", inout(reg) cell, options(nomem, nostack, preserves_flags));
            (cell as *mut usize).write(self.method_table);
            ((cell + LENGTH_OFFSET as usize) as *mut u32).write(self.length);
        }
        cell
    }
}

/// Zero for a cell that holds no object.
///
/// # Safety
/// The address is that of a cell or a large object.
#[inline(always)]
pub unsafe fn type_word(object: usize) -> usize {
    // SAFETY: by the contract.
    unsafe { (object as *const usize).read() }
}

/// # Safety
/// `object` is an object with a type.
pub unsafe fn has_references(object: usize) -> bool {
    // SAFETY: by the contract.
    unsafe { (**(object as *const *const MethodTable)).references.0 != 0 }
}

/// Without the spare bytes at the end of an array.
///
/// # Safety
/// `object` is an object with a type.
#[inline(always)]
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
/// `object` is an object with a type.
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
                visit(load(element));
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
                visit(load(fields + 8 * words.trailing_zeros() as usize));
                words &= words - 1;
            }
        } else {
            let list = map.0 as *const u32;
            for &offset in core::slice::from_raw_parts(list.add(1), list.read() as usize) {
                visit(load(fields + offset as usize));
            }
        }
    }
}

/// The program may be storing to the slot meanwhile.
#[inline(always)]
unsafe fn load(slot: usize) -> usize {
    // SAFETY: callers pass a reference's slot, which is aligned.
    unsafe { AtomicUsize::from_ptr(slot as *mut usize).load(Relaxed) }
}
