//! Finds the functions that LLVM must not optimise, since that would take time out of all proportion.
//!
//! Its register allocator and several of its passes take time in the product of a function's blocks and its long-lived
//! values. A huge function therefore gets the backend of `-O0`, after our own optimiser. The limits are those past which
//! .NET's JIT does not optimise a method either.

use cilc_ir::{Function, Tier};

/// For a function that is cold anyway, as every very long one is.
const MAX_COLD_INSTRUCTIONS: usize = 20_000;
/// Inlined blocks do not count, so that inlining never costs a function its optimisation.
const MAX_OWN_BLOCKS: usize = 2000;

pub fn is_huge(function: &Function) -> bool {
    if function.tier == Tier::Cold && function.inst_count() > MAX_COLD_INSTRUCTIONS {
        return true;
    }
    let own_blocks = function.blocks.values().filter(|block| block.terminator_at.inlined.is_none());
    // A loop may be where the program spends its time.
    own_blocks.count() > MAX_OWN_BLOCKS && !function.hot && !function.has_loop()
}
