//! Inlines a small recursive function into itself once, which halves its calls. LLVM's inliner never does that.
//!
//! The function is lowered twice. Its calls to itself go to the twin, which is always inlined, and which calls the
//! function in turn. Both have the same debug information, so stack traces lose no frame.

use cilc_ir::{Function, Inlining, Op, Operand, Terminator};
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage as LlvmLinkage;
use inkwell::values::FunctionValue;

use super::{Lowering, function};
use crate::Result;
use crate::plan::{Linkage, Member, Tier};
use crate::raw::Node;

/// In IR instructions. In a bigger function the call is a small part of the cost.
const MAX_SIZE: usize = 100;
/// Each further one adds a copy of the body.
const MAX_CALLS: usize = 3;
/// A frame with room for two calls' buffers would overflow the stack sooner.
const MAX_SLOT_SIZE: u32 = 64;

impl<'ctx> Lowering<'_, 'ctx> {
    /// `original` is the function as it has just been lowered.
    pub(super) fn unroll_recursion(
        &mut self,
        member: &Member,
        function: &Function,
        original: FunctionValue<'ctx>,
    ) -> Result {
        let wanted = self.unit.tier == Tier::Application && !member.for_size && member.linkage != Linkage::Copy;
        if !wanted || !is_small_and_recursive(member, function) {
            return Ok(());
        }
        let twin =
            self.declare_function(&format!("{}.twin", original.get_name().to_string_lossy()), &function.signature);
        twin.set_linkage(LlvmLinkage::Internal);
        let always_inline = self.workspace.annotations.flag("alwaysinline");
        // A tiny function has this too, and would be inlined into its twin instead.
        original.remove_enum_attribute(AttributeLoc::Function, always_inline.get_enum_kind_id());
        for attribute in self.shared_attributes().into_iter().chain([always_inline]) {
            twin.add_attribute(AttributeLoc::Function, attribute);
        }
        function::lower(self, member, function, twin)?;
        let nodes = original.get_basic_block_iter().flat_map(Node::all_in);
        let passes_itself = |call: &Node| call.operands().filter(|&operand| operand == Node::of(original)).count() > 1;
        for call in nodes.filter(|node| node.callee() == Some(Node::of(original)) && !passes_itself(node)) {
            call.map_operands(|operand| (operand == Node::of(original)).then(|| Node::of(twin)));
        }
        Ok(())
    }
}

fn is_small_and_recursive(member: &Member, function: &Function) -> bool {
    let ops = || function.blocks.values().flat_map(|block| &block.insts).map(|inst| &inst.op);
    let calls_itself = |op: &&Op| matches!(op, Op::Call(call) if call.callee == Operand::Symbol(member.symbol));
    function.inlining != Inlining::Never
        && !function.signature.never_returns
        && function.inst_count() <= MAX_SIZE
        && (1..=MAX_CALLS).contains(&ops().filter(calls_itself).count())
        && !ops().any(|op| matches!(op, Op::StackAlloc(_)))
        && function.slots.values().all(|slot| slot.size <= MAX_SLOT_SIZE)
        && !function.blocks.values().any(|block| matches!(block.terminator, Terminator::TailCall(_)))
}
