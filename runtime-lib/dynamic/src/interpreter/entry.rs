//! Gives each interpreted function an address that any code can call.
//!
//! The address is that of a stub, which jumps through its [`Entry`] with the entry's address in `r11`. Stubs are made
//! in batches, and their pages are never written once they are executable.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use cilc_ir::SymbolId;

use super::routine::Routine;
use super::trampoline;

const STUB_SIZE: usize = 16;
const BATCH: usize = 1024;
const CODE_SIZE: usize = BATCH * STUB_SIZE;

#[repr(C)]
pub struct Entry {
    /// Where the stub jumps. It must come first.
    target: AtomicUsize,
    pub routine: AtomicPtr<Routine>,
    /// Called while there is no routine, to install one.
    pub prepare: extern "C" fn(&Entry),
    /// How much of the vector registers to keep meanwhile.
    pub vector_size: u32,
    pub symbol: SymbolId,
}

impl Entry {
    /// Gives the address to call.
    pub fn allocate(symbol: SymbolId, vector_size: u32, prepare: extern "C" fn(&Entry)) -> usize {
        /// The current batch, and the number of its stubs that are taken.
        static SUPPLY: Mutex<(usize, usize)> = Mutex::new((0, BATCH));
        let (batch, taken) = &mut *SUPPLY.lock().expect("nothing panics with the lock");
        if *taken == BATCH {
            (*batch, *taken) = (new_batch(), 0);
        }
        let index = std::mem::replace(taken, *taken + 1);
        let target = AtomicUsize::new(trampoline::first_call as *const () as usize);
        let entry = Entry { target, routine: AtomicPtr::default(), prepare, vector_size, symbol };
        // SAFETY: the batch has room for it, and nothing else has this index.
        unsafe { ((*batch + entry_offset(index)) as *mut Entry).write(entry) };
        *batch + index * STUB_SIZE
    }

    pub fn is_prepared(&self) -> bool {
        !self.routine.load(Acquire).is_null()
    }

    pub fn install(&self, routine: Routine) {
        self.routine.store(Box::leak(Box::new(routine)), Release);
        self.target.store(trampoline::activate as *const () as usize, Release);
    }
}

/// A batch is its stubs, and then their entries.
fn entry_offset(index: usize) -> usize {
    CODE_SIZE + index * size_of::<Entry>()
}

fn new_batch() -> usize {
    const LEA_R11_FROM_RIP: [u8; 3] = [0x4C, 0x8D, 0x1D];
    const JUMP_THROUGH_R11: [u8; 3] = [0x41, 0xFF, 0x23];
    const LEA_SIZE: usize = 7;
    let (writable, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and only its own bytes are written.
    unsafe {
        let batch = libc::mmap(std::ptr::null_mut(), entry_offset(BATCH), writable, flags, -1, 0);
        assert!(batch != libc::MAP_FAILED, "there is no memory for the entries of interpreted methods");
        for (index, stub) in (*batch.cast::<[[u8; STUB_SIZE]; BATCH]>()).iter_mut().enumerate() {
            let distance = (entry_offset(index) - index * STUB_SIZE - LEA_SIZE) as u32;
            let code = LEA_R11_FROM_RIP.into_iter().chain(distance.to_le_bytes()).chain(JUMP_THROUGH_R11);
            stub.iter_mut().zip(code).for_each(|(byte, value)| *byte = value);
        }
        let status = libc::mprotect(batch, CODE_SIZE, libc::PROT_READ | libc::PROT_EXEC);
        assert!(status == 0, "the system refuses executable memory, which interpreted methods need for their entries");
        batch as usize
    }
}
