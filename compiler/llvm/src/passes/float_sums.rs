//! Has short loops that add up floats unrolled, whatever their trip count.
//!
//! Such a sum must keep its order, so it is never vectorised, and each addition waits for the last. With fewer
//! instructions between them the processor reaches the next sum sooner, and works on both. Other loops of unknown
//! length are not unrolled, which would cost more in size than it gains.

use inkwell::values::FunctionValue;

use super::cfg::Cfg;
use super::edit;
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// In LLVM instructions.
const MAX_SIZE: usize = 16;
const COPIES: u64 = 4;

pub fn request_unrolling<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    let (cfg, context) = (Cfg::of(function), workspace.module.get_context());
    let hints = context.get_kind_id("llvm.loop");
    for natural in cfg.innermost_loops().into_iter().filter(|natural| natural.blocks.len() == 1) {
        let block = cfg.blocks[natural.header];
        let latch = Node::terminator(block);
        let is_added_to = |phi: Node<'ctx>| phi.operands().any(|next| next.is(Opcode::LLVMFAdd));
        let is_short =
            Node::all_in(block).count() <= MAX_SIZE && !Node::all_in(block).any(|it| it.is(Opcode::LLVMCall));
        // The vectoriser has left hints on the loops that it made.
        if is_short && edit::phis(block).into_iter().any(is_added_to) && latch.metadata(hints).is_none() {
            latch.set_loop_hint(hints, "llvm.loop.unroll.count", COPIES);
        }
    }
}
