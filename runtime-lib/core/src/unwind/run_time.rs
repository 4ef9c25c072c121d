//! Asks an open program about the code that it has compiled as it runs. That may be freed, so no answer is kept.

use core::mem::MaybeUninit;

use cilc_abi::exception::RunTimeCall;

use super::cache::CallSite;
use super::rule::{Base, Rule};

type Find = extern "C" fn(usize, &mut MaybeUninit<RunTimeCall>) -> bool;

/// The frame pointer and the return address.
const LINK_SIZE: i32 = 16;

#[inline]
pub fn call_site(return_address: usize) -> Option<CallSite> {
    let mut call = MaybeUninit::uninit();
    // SAFETY: the function fills in the record if it says so, and the descriptors last while the frame is there.
    finder()?(return_address, &mut call).then(|| unsafe {
        let RunTimeCall { trace_address, landing_pad, catches, catch_count, saved_at } = call.assume_init();
        let rule = Rule { base: Base::FramePointer, offset: LINK_SIZE, saved_at, pushed_arguments: 0 };
        CallSite { trace_address, rule, landing_pad, catches: core::slice::from_raw_parts(catches, catch_count) }
    })
}

/// See [`cilc_abi::exception::FIND_RUN_TIME_CALL`].
#[inline]
fn finder() -> Option<Find> {
    let address: usize;
    // SAFETY: this only reads a constant, which is null or that function. Stable Rust cannot declare a weak symbol.
    unsafe {
        core::arch::asm!(
            ".weak cilc_find_run_time_call",
            ".hidden cilc_find_run_time_call",
            "mov {}, [rip + cilc_find_run_time_call@GOTPCREL]",
            out(reg) address,
            options(pure, nomem, nostack, preserves_flags),
        );
        core::mem::transmute::<usize, Option<Find>>(address)
    }
}
