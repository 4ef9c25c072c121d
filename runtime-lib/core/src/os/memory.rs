//! Memory straight from the kernel.

use core::ops::Range;

pub const PAGE_SIZE: usize = 4096;

/// Zeroed memory, which costs nothing until it is touched.
pub fn map(size: usize) -> Option<usize> {
    map_with(size, libc::PROT_READ | libc::PROT_WRITE)
}

/// Address space, to be made usable by [`commit`].
pub fn reserve(size: usize) -> Option<usize> {
    map_with(size, libc::PROT_NONE)
}

fn map_with(size: usize, protection: i32) -> Option<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the kernel picks addresses that are not in use.
    let address = unsafe { libc::mmap(core::ptr::null_mut(), size, protection, flags, -1, 0) };
    (address != libc::MAP_FAILED).then_some(address as usize)
}

/// # Safety
/// The caller owns these pages.
pub unsafe fn commit(pages: Range<usize>) -> bool {
    // SAFETY: by the contract.
    unsafe { libc::mprotect(pages.start as _, pages.len(), libc::PROT_READ | libc::PROT_WRITE) == 0 }
}

/// Gives the pages memory now, for far less than a fault each. An older kernel refuses.
pub fn populate(pages: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(pages.start as _, pages.len(), libc::MADV_POPULATE_WRITE) };
}

/// Makes the pages read-only.
///
/// # Safety
/// The caller owns them.
pub unsafe fn protect(pages: Range<usize>) {
    // SAFETY: by the contract.
    unsafe { libc::mprotect(pages.start as _, pages.len(), libc::PROT_READ) };
}

/// Asks for huge pages, which the system may or may not grant.
pub fn prefer_huge_pages(pages: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(pages.start as _, pages.len(), libc::MADV_HUGEPAGE) };
}

/// Gives the memory back to the system. It stays usable, and reads as zero if this succeeds.
///
/// # Safety
/// The caller owns these pages.
pub unsafe fn discard(pages: Range<usize>) -> bool {
    // SAFETY: by the contract.
    unsafe { libc::madvise(pages.start as _, pages.len(), libc::MADV_DONTNEED) == 0 }
}

/// # Safety
/// The caller owns these pages, and is done with them.
pub unsafe fn unmap(pages: Range<usize>) {
    // SAFETY: by the contract.
    unsafe { libc::munmap(pages.start as _, pages.len()) };
}

/// A stack of addresses that grows without `malloc`, whose lock a stopped thread may hold.
#[derive(Default)]
pub struct AddressStack {
    start: usize,
    length: usize,
    capacity: usize,
}

impl AddressStack {
    const INITIAL_CAPACITY: usize = 32 * 1024;

    #[inline(always)]
    pub fn push(&mut self, address: usize) {
        if self.length == self.capacity {
            (self.start, self.capacity) = Self::grow(self.start, self.capacity);
        }
        // SAFETY: the length is below the capacity.
        unsafe { (self.start as *mut usize).add(self.length).write(address) };
        self.length += 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<usize> {
        self.length = self.length.checked_sub(1)?;
        // SAFETY: `push` wrote this entry.
        Some(unsafe { (self.start as *const usize).add(self.length).read() })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// Moves the bottom `count` entries to the top of another stack.
    #[inline(never)]
    pub fn move_oldest(&mut self, count: usize, other: &mut AddressStack) {
        self.as_slice()[..count].iter().for_each(|&address| other.push(address));
        self.length -= count;
        if self.length != 0 {
            // SAFETY: `push` wrote the entries that are moved down.
            unsafe { (self.start as *mut usize).copy_from((self.start as *const usize).add(count), self.length) };
        }
    }

    pub fn as_slice(&self) -> &[usize] {
        // SAFETY: `push` wrote these entries.
        if self.length == 0 { &[] } else { unsafe { core::slice::from_raw_parts(self.start as _, self.length) } }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        for index in 0..core::mem::take(&mut self.length) {
            // SAFETY: `push` wrote this entry, and has since overwritten only earlier ones.
            let address = unsafe { (self.start as *const usize).add(index).read() };
            if keep(address) {
                self.push(address);
            }
        }
    }

    /// Frees the memory of an empty stack that once grew large.
    pub fn shrink(&mut self) {
        if self.length == 0 && self.capacity > 8 * Self::INITIAL_CAPACITY {
            *self = AddressStack::default();
        }
    }

    /// Takes no `self`, so that a caller's loop can keep the fields in registers.
    #[cold]
    #[inline(never)]
    fn grow(start: usize, capacity: usize) -> (usize, usize) {
        let larger = (2 * capacity).max(Self::INITIAL_CAPACITY);
        let moved = if capacity == 0 {
            map(8 * larger)
        } else {
            // SAFETY: the stack owns this mapping.
            let moved = unsafe { libc::mremap(start as _, 8 * capacity, 8 * larger, libc::MREMAP_MAYMOVE) };
            (moved != libc::MAP_FAILED).then_some(moved as usize)
        };
        (moved.unwrap_or_else(|| super::fatal("Out of memory.")), larger)
    }
}

impl Drop for AddressStack {
    fn drop(&mut self) {
        if self.capacity != 0 {
            // SAFETY: the stack owns this mapping.
            unsafe { unmap(self.start..self.start + 8 * self.capacity) };
        }
    }
}
