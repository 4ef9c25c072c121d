//! Emits the copy of a loop, with what the guard established put in. LLVM then folds the checks away.

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use rustc_hash::FxHashMap;

use super::analysis::Plan;
use super::guard::Guard;
use super::shape::Shape;
use crate::Result;
use crate::lower::Workspace;
use crate::passes::edit;
use crate::raw::{Node, Opcode};

pub fn emit<'ctx>(
    workspace: &Workspace<'ctx>,
    shape: &Shape<'_, 'ctx>,
    plan: &Plan<'ctx>,
    mut guard: Guard<'ctx>,
) -> Result {
    let Workspace { builder, context, .. } = workspace;
    let original = |index: usize| shape.cfg.blocks[index];
    let (header, latch, fallback) = (original(shape.natural.header), original(shape.latch), original(shape.preheader));
    let entry = builder.get_insert_block().expect("the guard leaves the builder in a block");
    let new_block = |&index: &usize| (original(index), context.prepend_basic_block(fallback, ""));
    let mut blocks: FxHashMap<BasicBlock, BasicBlock> = shape.blocks.iter().map(new_block).collect();
    builder.build_unconditional_branch(blocks[&header])?;

    let mut copies = Vec::new();
    for &index in &shape.blocks {
        builder.position_at_end(blocks[&original(index)]);
        let needed = Node::all_in(original(index)).filter(|node| !guard.known.contains_key(node));
        copies.extend(
            needed.map(|node| {
                (node, if node.is(Opcode::LLVMPHI) { node.new_phi(builder) } else { node.copy_to(builder) })
            }),
        );
    }
    let mut values = std::mem::take(&mut guard.known);
    values.extend(copies.iter().copied());
    values.extend(blocks.iter().map(|(&old, &new)| (Node::label(old), Node::label(new))));
    values.extend(count_iterations(workspace, plan, &guard, [entry, blocks[&header], blocks[&latch]])?);
    let copy_of = |node| values.get(&node).copied().unwrap_or(node);

    blocks.insert(fallback, entry);
    for (node, copy) in copies {
        if node.is(Opcode::LLVMPHI) {
            node.incoming().into_iter().for_each(|(value, from)| copy.add_incoming(copy_of(value), blocks[&from]));
        } else {
            copy.map_operands(|operand| values.get(&operand).copied());
        }
    }
    // In LCSSA form, these phis are the only users outside the loop.
    for from in shape.blocks.iter().map(|&index| original(index)) {
        for phi in Node::terminator(from).successors().filter(|to| !blocks.contains_key(to)).flat_map(edit::phis) {
            let edge = phi.incoming().into_iter().find(|edge| edge.1 == from).expect("a phi covers every edge");
            phi.add_incoming(copy_of(edge.0), blocks[&from]);
        }
    }
    Ok(())
}

/// Gives the copy a 64-bit iteration number, and returns the values that can be computed from it. They cannot wrap,
/// which is what the vectoriser needs to know.
fn count_iterations<'ctx>(
    workspace: &Workspace<'ctx>,
    plan: &Plan<'ctx>,
    guard: &Guard<'ctx>,
    [entry, header, latch]: [BasicBlock<'ctx>; 3],
) -> Result<Vec<(Node<'ctx>, Node<'ctx>)>> {
    let Some((counter, last)) = plan.counter.as_ref().zip(guard.last_iteration) else { return Ok(Vec::new()) };
    let builder = &workspace.builder;
    edit::first_insertion_point(header).position_before(builder);
    let phi = Node::of(last).new_phi(builder);
    let iteration = phi.int();
    let (test, stays) = counter.fact;
    let predicate = if stays { IntPredicate::NE } else { IntPredicate::EQ };
    let mut values = vec![(test, Node::of(builder.build_int_compare(predicate, iteration, last, "")?))];
    for ((node, _), &(start, step)) in plan.indexes.iter().zip(&guard.indexes) {
        let index = builder.build_int_nsw_add(start, builder.build_int_nsw_mul(step, iteration, "")?, "")?;
        values.push((*node, Node::of(index)));
    }
    Node::terminator(latch).position_before(builder);
    phi.add_incoming(Node::of(workspace.i64(0)), entry);
    phi.add_incoming(Node::of(builder.build_int_nsw_add(iteration, workspace.i64(1), "")?), latch);
    Ok(values)
}
