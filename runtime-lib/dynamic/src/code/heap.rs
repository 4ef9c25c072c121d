//! Executable memory. It is mapped twice, so that no address is ever both writable and executable.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::slice::from_raw_parts;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use cilc_abi::heap::KEEPER_GRANULE as GRANULE;
use rustc_hash::FxHashMap;

use super::compiled::Compiled;
use crate::region::{self, PART_SIZE as SIZE, WRITING, checked};

/// The size of a stub, and of a jump to a far address.
pub const CELL: usize = 16;
const BATCH_OF_PAGES: usize = 64 << 10;
const CELLS_PER_BATCH: usize = 256;

/// The executable view, and the function that has each granule of it.
static OWNERS: OnceLock<(usize, &[AtomicPtr<Compiled>])> = OnceLock::new();

pub struct CodeHeap {
    executable: usize,
    writable: usize,
    used: Cell<usize>,
    /// By size.
    free: RefCell<FxHashMap<usize, Vec<usize>>>,
    /// By the address that they lead to.
    veneers: RefCell<FxHashMap<usize, usize>>,
}

/// The function whose code has this address. It takes no lock, so a signal's handler may ask.
#[inline(always)]
pub fn owner_of(address: usize) -> *const Compiled {
    let owner = OWNERS.get().and_then(|(start, owners)| owners.get(address.wrapping_sub(*start) / GRANULE));
    owner.map_or(std::ptr::null(), |owner| owner.load(Acquire).cast_const())
}

impl CodeHeap {
    /// There is one in a process.
    pub fn reserve() -> CodeHeap {
        let flags = libc::MAP_SHARED | libc::MAP_FIXED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the range was reserved for this, and nothing is ever unmapped. Zeroes make null pointers.
        let (executable, writable, owners) = unsafe {
            let executable = checked(libc::mmap(region::code_start() as _, SIZE, libc::PROT_READ, flags, -1, 0));
            // With no old size, this maps the same pages again.
            let writable = checked(libc::mremap(executable as _, 0, SIZE, libc::MREMAP_MAYMOVE));
            for (view, access) in [(writable, WRITING), (executable, libc::PROT_READ | libc::PROT_EXEC)] {
                checked(libc::mprotect(view as _, SIZE, access) as isize as _);
            }
            let owners = region::map(0, SIZE / GRANULE * size_of::<usize>());
            (executable, writable, from_raw_parts(owners as *const _, SIZE / GRANULE))
        };
        OWNERS.get_or_init(|| (executable, owners));
        CodeHeap { executable, writable, used: Cell::new(0), free: RefCell::default(), veneers: RefCell::default() }
    }

    pub fn allocate(&self, size: usize) -> usize {
        let size = size_class(size);
        self.free.borrow_mut().get_mut(&size).and_then(Vec::pop).unwrap_or_else(|| {
            let start = self.used.replace(self.used.get() + size);
            assert!(start + size <= SIZE, "the program has generated more than {} MB of code", SIZE >> 20);
            if start.div_ceil(BATCH_OF_PAGES) != (start + size).div_ceil(BATCH_OF_PAGES) {
                self.fault_in((start + size - 1) / BATCH_OF_PAGES * BATCH_OF_PAGES);
            }
            self.executable + start
        })
    }

    /// One call costs far less than a fault for each page of each view. An older kernel refuses, and has those faults.
    fn fault_in(&self, offset: usize) {
        for (view, advice) in [(self.writable, libc::MADV_POPULATE_WRITE), (self.executable, libc::MADV_POPULATE_READ)]
        {
            // SAFETY: the range lies within the view, and its contents stay as they are.
            unsafe { libc::madvise((view + offset) as _, BATCH_OF_PAGES, advice) };
        }
    }

    pub fn allocate_cell(&self) -> usize {
        let spare = self.free.borrow_mut().get_mut(&CELL).and_then(Vec::pop);
        spare.unwrap_or_else(|| {
            let batch = self.allocate(CELLS_PER_BATCH * CELL);
            self.free.borrow_mut().insert(CELL, (1..CELLS_PER_BATCH).rev().map(|index| batch + index * CELL).collect());
            batch
        })
    }

    pub fn set_owner(&self, start: usize, size: usize, owner: *const Compiled) {
        let (_, owners) = OWNERS.get().expect("reserving the heap made it");
        owners[self.granules(start, size)].iter().for_each(|granule| granule.store(owner.cast_mut(), Release));
    }

    pub fn free(&self, start: usize, size: usize) {
        self.set_owner(start, size, std::ptr::null());
        region::set_keeper(start..start + size, 0);
        self.free.borrow_mut().entry(size_class(size)).or_default().push(start);
    }

    fn granules(&self, start: usize, size: usize) -> Range<usize> {
        (start - self.executable) / GRANULE..(start + size - self.executable).div_ceil(GRANULE)
    }

    /// No thread may be running these bytes.
    pub fn write(&self, address: usize, bytes: &[u8]) {
        // SAFETY: the range lies within the writable view.
        unsafe { self.alias(address, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// Changes the first half of a cell at a stroke, so a thread that runs it sees the old instruction or the new.
    pub fn patch(&self, cell: usize, bytes: [u8; 8]) {
        // SAFETY: a cell is aligned, and lies within the writable view.
        unsafe { AtomicU64::from_ptr(self.alias(cell, CELL).cast()) }.store(u64::from_le_bytes(bytes), Release);
    }

    fn alias(&self, address: usize, size: usize) -> *mut u8 {
        assert!((self.executable..=self.executable + SIZE - size).contains(&address));
        (address - self.executable + self.writable) as *mut u8
    }

    /// The displacement of a jump or call that ends at `from`. It goes by way of a cell if `to` is too far.
    pub fn displacement(&self, from: usize, to: usize) -> [u8; 4] {
        const JUMP_THROUGH_NEXT_WORD: [u8; 8] = [0xFF, 0x25, 2, 0, 0, 0, 0xCC, 0xCC];
        if let Ok(distance) = i32::try_from(to.wrapping_sub(from) as isize) {
            return distance.to_le_bytes();
        }
        let veneer = *self.veneers.borrow_mut().entry(to).or_insert_with(|| {
            let cell = self.allocate_cell();
            self.write(cell, [JUMP_THROUGH_NEXT_WORD, to.to_le_bytes()].as_flattened());
            cell
        });
        self.displacement(from, veneer)
    }
}

/// Sizes rise in eight steps to each doubling, so that a block that is freed suits another function.
fn size_class(size: usize) -> usize {
    size.next_multiple_of(GRANULE.max(size.next_power_of_two() / 16))
}
