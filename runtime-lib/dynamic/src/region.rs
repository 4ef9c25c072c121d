//! The addresses of the data and code that are made at run time, and their keepers: see [`KEEPER_GRANULE`].
//!
//! They lie just below the program, where a direct call reaches its code and a type's handle fits the cache of casts.

use std::ops::Range;
use std::slice::from_raw_parts;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use cilc_abi::heap::KEEPER_GRANULE;

/// That of the data, and of the code. Only the pages that are used take memory.
pub const PART_SIZE: usize = 512 << 20;
pub const WRITING: i32 = libc::PROT_READ | libc::PROT_WRITE;

static REGION: OnceLock<Region> = OnceLock::new();

struct Region {
    start: usize,
    /// By granule.
    keepers: &'static [AtomicUsize],
}

/// It is writable and zeroed.
pub fn data_start() -> usize {
    region().start
}

/// It is only reserved.
pub fn code_start() -> usize {
    region().start + PART_SIZE
}

/// Zero for none, wherever the address is. It takes no lock.
#[unsafe(no_mangle)]
pub extern "C" fn cilc_keeper_at(address: usize) -> usize {
    let keeper =
        REGION.get().and_then(|region| region.keepers.get(address.wrapping_sub(region.start) / KEEPER_GRANULE));
    keeper.map_or(0, |keeper| keeper.load(Acquire))
}

pub fn set_keeper(addresses: Range<usize>, keeper: usize) {
    let Region { start, keepers } = region();
    let granules = (addresses.start - start) / KEEPER_GRANULE..(addresses.end - start).div_ceil(KEEPER_GRANULE);
    keepers[granules].iter().for_each(|granule| granule.store(keeper, Release));
}

/// Zeroed pages that are never unmapped. `hint` may be zero.
pub fn map(hint: usize, size: usize) -> usize {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new.
    checked(unsafe { libc::mmap(hint as _, size, WRITING, flags, -1, 0) })
}

pub fn checked(address: *mut libc::c_void) -> usize {
    let error = std::io::Error::last_os_error;
    assert!(address != libc::MAP_FAILED, "cannot map memory for what the program makes as it runs: {}", error());
    address as usize
}

fn region() -> &'static Region {
    unsafe extern "C" {
        safe static __ehdr_start: [u8; 0];
        fn cilc_set_keepers(start: usize, size: usize, table: usize);
    }
    REGION.get_or_init(|| {
        let (size, count) = (2 * PART_SIZE, 2 * PART_SIZE / KEEPER_GRANULE);
        let start = map((&raw const __ehdr_start as usize).saturating_sub(size + PART_SIZE), size);
        let table = map(0, count * size_of::<usize>());
        // SAFETY: the table has a word for each granule. It lasts for good.
        unsafe {
            cilc_set_keepers(start, size, table);
            Region { start, keepers: from_raw_parts(table as *const _, count) }
        }
    })
}
