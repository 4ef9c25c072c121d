//! Gives each function an address that any code can call, before the function has been compiled.
//!
//! The address is that of a stub, whose first jump leads to the newest code, or else to the rest of the stub:
//!
//! ```text
//!   jmp  code
//!   call first_call
//!   the symbol
//! ```

use std::arch::naked_asm;
use std::mem::offset_of;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32};

use cilc_abi::open::DeferredCell;
use cilc_ir::SymbolId;

use super::heap::CodeHeap;

const JUMP: u8 = 0xE9;
const CALL: u8 = 0xE8;
/// That of a call too.
const JUMP_SIZE: usize = 5;
const PADDING: usize = 2;
const CELL_TAG: usize = 1;

/// That of the vector registers which the program passes arguments in.
static VECTOR_SIZE: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
pub struct Stub(NonZeroUsize);

/// The calls that unoptimised code has left.
#[repr(C)]
pub struct Counter {
    calls: AtomicI32,
    /// The address of the symbol in the function's stub. Unlike that of a counter, it keeps the function alive.
    symbol: usize,
}

pub fn set_vector_size(size: u32) {
    VECTOR_SIZE.store(size, Relaxed);
}

impl Stub {
    /// `address` is that of a new cell.
    pub fn new(heap: &CodeHeap, address: usize, symbol: SymbolId) -> Stub {
        let stub = Stub(NonZeroUsize::new(address).expect("no cell is at zero"));
        // The padding aligns the symbol.
        let (onward, symbol) = (stub.onward(heap), symbol.as_u32().to_le_bytes());
        heap.write(address, &[&[JUMP, 0, 0, 0, 0, CALL][..], &onward, &[0; PADDING], &symbol].concat());
        stub
    }

    pub fn address(self) -> usize {
        self.0.get()
    }

    /// The displacement of its call.
    fn onward(self, heap: &CodeHeap) -> [u8; 4] {
        heap.displacement(self.address() + 2 * JUMP_SIZE, first_call as *const () as usize)
    }

    pub fn redirect(self, heap: &CodeHeap, code: usize) {
        let ([a, b, c, d], [e, f, ..]) = (heap.displacement(self.address() + JUMP_SIZE, code), self.onward(heap));
        heap.patch(self.address(), [JUMP, a, b, c, d, CALL, e, f]);
    }

    pub fn reset(self, heap: &CodeHeap) {
        self.redirect(heap, self.address() + JUMP_SIZE);
    }
}

impl Counter {
    pub fn new(stub: Stub, calls: u32) -> Box<Counter> {
        Box::new(Counter { calls: AtomicI32::new(calls as i32), symbol: stub.address() + 2 * JUMP_SIZE + PADDING })
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// Threads count without a lock, so one may put back a count that another has used up. That only delays things.
    pub fn has_expired(&self) -> bool {
        self.calls.load(Relaxed) <= 0
    }
}

/// Takes a [`Counter`] in `r11`.
#[unsafe(naked)]
pub unsafe extern "C" fn expired() {
    naked_asm!("mov r11, [r11 + {}]", "jmp {}", const offset_of!(Counter, symbol), sym compile_and_go_on)
}

#[unsafe(naked)]
unsafe extern "C" fn first_call() {
    naked_asm!("pop r11", "add r11, {}", "jmp {}", const PADDING, sym compile_and_go_on)
}

/// See [`cilc_abi::open::ENTER_DEFERRED`].
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_enter_deferred() {
    naked_asm!("add r11, {}", "jmp {}", const CELL_TAG, sym compile_and_go_on)
}

extern "C" fn prepare(request: usize) -> usize {
    // SAFETY: the code above passes the address of a symbol, or the tagged one of a cell.
    unsafe {
        match request & CELL_TAG {
            0 => super::prepare(SymbolId::from_u32(*(request as *const u32))),
            _ => super::enter_deferred(&*((request - CELL_TAG) as *const DeferredCell)),
        }
    }
}

/// Takes the argument of [`prepare`] in `r11`. Meanwhile that and the arguments are where the collector sees them.
#[unsafe(naked)]
unsafe extern "C" fn compile_and_go_on() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi; push rsi; push rdx; push rcx; push r8; push r9; push r11; push r11",
        "sub rsp, 8 * 64",
        "cmp dword ptr [rip + {size}], 32; jb 2f; je 3f",
        ".irp n, 0,1,2,3,4,5,6,7\n vmovups [rsp + 64 * \\n], zmm\\n\n .endr",
        // The Rust code uses SSE, which is slow while the upper halves of the registers are in use.
        "vzeroupper; jmp 4f",
        "3:\n .irp n, 0,1,2,3,4,5,6,7\n vmovups [rsp + 64 * \\n], ymm\\n\n .endr",
        "vzeroupper; jmp 4f",
        "2:\n .irp n, 0,1,2,3,4,5,6,7\n movups [rsp + 64 * \\n], xmm\\n\n .endr",
        "4: mov rdi, r11",
        "call {prepare}",
        "cmp dword ptr [rip + {size}], 32; jb 5f; je 6f",
        ".irp n, 0,1,2,3,4,5,6,7\n vmovups zmm\\n, [rsp + 64 * \\n]\n .endr",
        "jmp 7f",
        "6:\n .irp n, 0,1,2,3,4,5,6,7\n vmovups ymm\\n, [rsp + 64 * \\n]\n .endr",
        "jmp 7f",
        "5:\n .irp n, 0,1,2,3,4,5,6,7\n movups xmm\\n, [rsp + 64 * \\n]\n .endr",
        "7: add rsp, 8 * 64 + 16",
        "pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi; pop rbp",
        ".cfi_def_cfa rsp, 8",
        "jmp rax",
        ".cfi_endproc",
        size = sym VECTOR_SIZE,
        prepare = sym prepare,
    )
}
