//! Changes to control flow that keep phis right.

use inkwell::basic_block::BasicBlock;

use crate::Result;
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// Moves what precedes `first` in its block to a new block, which it returns. The new block takes over the
/// predecessors and jumps to the old one, so the phis of neither side need change.
pub fn split_before<'ctx>(workspace: &Workspace<'ctx>, first: Node<'ctx>) -> Result<BasicBlock<'ctx>> {
    let tail = first.block().expect("only an instruction splits a block");
    let head = workspace.context.prepend_basic_block(tail, "");
    for predecessor in Node::label(tail).users() {
        retarget(predecessor, tail, head);
    }
    workspace.builder.position_at_end(head);
    Node::all_in(tail).take_while(|&node| node != first).for_each(|node| node.move_to(&workspace.builder));
    workspace.builder.build_unconditional_branch(tail)?;
    Ok(head)
}

/// Splits the block after a call or invoke, and returns the block that it returns to and nothing else enters.
pub fn split_after<'ctx>(workspace: &Workspace<'ctx>, call: Node<'ctx>) -> Result<BasicBlock<'ctx>> {
    let block = call.block().expect("only an instruction splits a block");
    if let Some(next) = call.next() {
        split_before(workspace, next)?;
        return Ok(block);
    }
    let target = call.successors().next().expect("an invoke has a normal successor");
    let between = workspace.context.insert_basic_block_after(block, "");
    retarget(call, target, between);
    workspace.builder.position_at_end(between);
    workspace.builder.build_unconditional_branch(target)?;
    // The C interface cannot change a phi's edge, so each phi is rebuilt.
    for phi in phis(target) {
        phi.position_before(&workspace.builder);
        let rebuilt = phi.new_phi(&workspace.builder);
        for (value, from) in phi.incoming() {
            rebuilt.add_incoming(value, if from == block { between } else { from });
        }
        phi.replace_uses_with(rebuilt);
        phi.erase();
    }
    Ok(between)
}

/// Removes a block's terminator, and leaves the builder where it was.
pub fn reopen<'ctx>(workspace: &Workspace<'ctx>, block: BasicBlock<'ctx>) {
    Node::terminator(block).erase();
    workspace.builder.position_at_end(block);
}

pub fn phis(block: BasicBlock<'_>) -> Vec<Node<'_>> {
    Node::all_in(block).take_while(|node| node.is(Opcode::LLVMPHI)).collect()
}

/// The first instruction of a block that something may be inserted before.
pub fn first_insertion_point(block: BasicBlock<'_>) -> Node<'_> {
    let mut nodes = Node::all_in(block);
    nodes.find(|node| !node.is(Opcode::LLVMPHI) && !node.is(Opcode::LLVMLandingPad)).expect("a block has a terminator")
}

fn retarget<'ctx>(terminator: Node<'ctx>, from: BasicBlock<'ctx>, to: BasicBlock<'ctx>) {
    terminator.map_operands(|operand| (operand == Node::label(from)).then(|| Node::label(to)));
}
