//! Runs the methods that were not compiled, from the same IR.
//!
//! To all other code an interpreted function is a compiled one: it has an address, follows the same convention, and
//! keeps its variables on the native stack, where the collector finds them. Every call in or out goes through that
//! convention, even between two interpreted functions, so no Rust frame is ever on the stack while managed code runs.
//!
//! | Module | Job |
//! |---|---|
//! | `entry` | The addresses of functions |
//! | `translate`, `routine` | The compact form that a function gets when it is first called |
//! | `trampoline`, `activation`, `convention` | Calls, returns, tail calls and exceptions |
//! | `execute`, `lanes`, `x86` | Everything between those: scalars, vectors and machine instructions |
//! | `trace` | Names for stack traces |

mod activation;
mod convention;
mod entry;
mod execute;
mod lanes;
mod routine;
#[cfg(test)]
mod tests;
mod trace;
mod trampoline;
mod translate;
mod x86;

use std::sync::{LazyLock, OnceLock};

use cilc_ir::SymbolId;

use self::convention::Abi;
use self::entry::Entry;
use crate::{dispatch, program, vm};

/// What interpreted code needs of the program that it is in. The functions are given as addresses.
struct Runtime {
    abi: Abi,
    allocate_object: usize,
    allocate_array: usize,
    resume: usize,
    find_filter_frames: usize,
    cards: usize,
    /// See [`dispatch::find`].
    dispatch: unsafe fn(method_table: usize, selector: usize) -> usize,
}

/// The size of the vector registers that the program was compiled for.
static VECTOR_SIZE: LazyLock<u32> = LazyLock::new(|| program::features().vector_register_size());

/// An address at which to call the function for a symbol. Nothing is imported until that happens.
pub fn new_entry(symbol: SymbolId) -> usize {
    Entry::allocate(symbol, *VECTOR_SIZE, prepare)
}

extern "C" fn prepare(entry: &Entry) {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    keeping_errno(|| {
        vm::with(|vm| {
            if !entry.is_prepared() {
                let runtime = RUNTIME.get_or_init(|| Runtime::of_program(vm.callee_pops));
                entry.install(translate::translate(&vm.function(entry.symbol), runtime, &|symbol| vm.resolve(symbol)));
            }
        })
    })
}

impl Runtime {
    fn of_program(callee_pops: bool) -> Runtime {
        unsafe extern "C" {
            fn cilc_allocate_object(method_table: usize, size: usize) -> usize;
            fn cilc_allocate_array(method_table: usize, size: usize, length: u32) -> usize;
            fn cilc_resume(exception: usize) -> !;
            fn cilc_find_filter_frames() -> *mut usize;
            safe static cilc_cards: [u8; 0];
        }
        Runtime {
            abi: Abi { callee_pops, vector_size: *VECTOR_SIZE },
            allocate_object: cilc_allocate_object as *const () as usize,
            allocate_array: cilc_allocate_array as *const () as usize,
            resume: cilc_resume as *const () as usize,
            find_filter_frames: cilc_find_filter_frames as *const () as usize,
            cards: &raw const cilc_cards as usize,
            dispatch: dispatch::find,
        }
    }
}

/// For work that compiled code would not do: it may come between a native call and the reading of its error.
fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the address is that of this thread's variable.
    unsafe {
        let errno = libc::__errno_location();
        let before = errno.read();
        let result = work();
        errno.write(before);
        result
    }
}
