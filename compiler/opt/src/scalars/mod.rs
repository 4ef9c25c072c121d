//! Turns memory that only this function can see into SSA values.
//!
//! `objects` gives a local object a slot, `split` gives each part of a slot one of its own, and `promote` replaces the
//! loads of such a slot by the values that were stored.

mod objects;
mod promote;
mod sharing;
mod split;
mod webs;

use cilc_ir::{Function, Op, Operand, Slot};

pub use self::promote::run as promote_slots;

/// The importer forbids inlining above this, so only smaller buffers gain from being slots.
const MAX_FIXED_STACK_ALLOC: u64 = 32;
const STACK_ALLOC_ALIGNMENT: u32 = 16;

/// For a function as it was imported. No address is merged with another, so class propagation still sees each field.
pub fn construct_ssa(function: &mut Function) {
    fix_stack_allocations(function);
    let has_split = split::run(function);
    if promote::run(function) || has_split {
        function.simplify();
    }
}

/// Says whether anything changed. If so, there is more to fold.
pub fn replace(function: &mut Function) -> bool {
    objects::run(function) | split::run(function) | promote::run(function)
}

/// A small buffer that is reserved at most once per call is a slot. As such it can be inlined into a loop.
fn fix_stack_allocations(function: &mut Function) {
    if !function.insts().any(|inst| matches!(inst.op, Op::StackAlloc(_))) {
        return;
    }
    let may_repeat = function.blocks_that_may_repeat(&function.reverse_postorder());
    function.expand(|builder, (block, _), inst| {
        let Op::StackAlloc(size) = inst.op else { return None };
        let size = size.as_unsigned().filter(|&size| size <= MAX_FIXED_STACK_ALLOC && !may_repeat[block])?;
        let slot =
            Slot { size: size as u32, align: STACK_ALLOC_ALIGNMENT, scalar: None, variable: None, retention: None };
        Some([Operand::Slot(builder.function.slots.push(slot))][..].into())
    });
}
