//! Decides which holds are worth their store, and makes those stores.
//!
//! A hold keeps an object in a slot of the frame until its method returns, as `dotnet`'s unoptimised code does. It is a
//! marker through optimisation, so that it stops neither inlining nor escape analysis. Then it stays wherever a call or
//! a loop follows, beside which a store is nothing, and goes from the loops in which it would be felt.

use cilc_ir::Ty;
use inkwell::basic_block::BasicBlock;
use inkwell::values::FunctionValue;
use rustc_hash::FxHashSet;

use super::barrier::reference_store;
use super::cfg::{Cfg, Loop, base_of, calls_itself, instructions, is_allocation, is_real_call};
use super::edit;
use crate::Result;
use crate::lower::{Workspace, markers};
use crate::raw::{Node, Opcode};

/// Bounds the search for what follows a hold.
const MAX_BLOCKS_SEARCHED: usize = 16;

/// `object` is about to be taken apart, so what it refers to is held in its stead.
pub fn pass_to_fields<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>, object: Node<'ctx>) -> Result {
    let (builder, null) = (&workspace.builder, Node::of(workspace.ptr_type().const_null()));
    let (mut holds, mut stores, mut addresses) = (Vec::new(), Vec::new(), vec![object]);
    while let Some(address) = addresses.pop() {
        for user in address.users() {
            match reference_store(user) {
                _ if user.is(Opcode::LLVMGetElementPtr) => addresses.push(user),
                _ if user.calls(markers::HOLD) => holds.push(user),
                Some((_, value)) if !value.is_constant() => stores.push((user, value)),
                _ => {}
            }
        }
    }
    let ends: Vec<_> = holds.iter().flat_map(|hold| hold.operand(0).users()).filter(|&user| empties(user)).collect();
    for (store, value) in stores.into_iter().filter(|_| !holds.is_empty()) {
        edit::first_insertion_point(function.get_first_basic_block().expect("it has a body")).position_before(builder);
        let slot = Node::of(builder.build_alloca(workspace.ty(Ty::Ptr), "")?);
        for (point, held) in ends.iter().map(|&end| (end, null)).chain([(store, value)]) {
            point.position_before(builder);
            markers::hold(workspace, slot, held)?;
        }
    }
    holds.into_iter().for_each(|hold| hold.set_operand(1, null));
    Ok(())
}

/// Removes the holds of every slot that is not worth having.
pub fn prune(function: FunctionValue) {
    let slots = slots_of(function);
    if slots.is_empty() {
        return;
    }
    let cfg = Cfg::of(function);
    let loops = cfg.loops();
    let makes_calls = |each: &Loop| each.blocks.iter().any(|&block| Node::all_in(cfg.blocks[block]).any(takes_time));
    let with_calls: Vec<bool> = loops.iter().map(makes_calls).collect();
    let is_recursive = calls_itself(function);
    // What code that repeats only reads from memory, or is passed, has had another owner every time.
    let is_costly = |hold: &Node| {
        let (object, block) = (base_of(hold.operand(1)), cfg.block_of(*hold));
        let made_in = cfg.block_of(object).filter(|_| !object.is(Opcode::LLVMLoad));
        match loops.iter().rposition(|each| block.is_some_and(|block| each.blocks.contains(&block))) {
            Some(around) if !with_calls[around] => true,
            _ if object.is_constant() => false,
            Some(around) => made_in.is_none_or(|block| !loops[around].blocks.contains(&block)),
            None => is_recursive && made_in.is_none(),
        }
    };
    for slot in slots {
        let holds: Vec<_> = slot.users().into_iter().filter(|user| user.calls(markers::HOLD)).collect();
        let is_useful = |hold: &Node| !hold.operand(1).is_constant() && is_followed_by_time(*hold, slot);
        if holds.iter().any(is_costly) || !holds.iter().any(is_useful) {
            holds.into_iter().for_each(Node::erase);
        }
    }
}

/// Turns the markers into stores. The slot of a method that was inlined is emptied where that method returned.
pub fn materialize<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) -> Result {
    let builder = &workspace.builder;
    for slot in slots_of(function) {
        for user in slot.users() {
            let is_hold = user.calls(markers::HOLD);
            if is_hold || empties(user) && is_followed_by_time(user, slot) {
                user.position_before(builder);
                let object = if is_hold { user.operand(1).pointer() } else { workspace.ptr_type().const_null() };
                Node::of(builder.build_store(slot.pointer(), object)?).set_volatile();
            }
            if is_hold {
                user.erase();
            }
        }
    }
    Ok(())
}

fn slots_of(function: FunctionValue<'_>) -> Vec<Node<'_>> {
    let holds = instructions(function).into_iter().filter(|node| node.calls(markers::HOLD));
    let mut seen = FxHashSet::default();
    holds.map(|hold| hold.operand(0)).filter(|&slot| seen.insert(slot)).collect()
}

/// Whether a user of a slot ends the hold: the inliner's mark at a return, or a hold of null.
fn empties(user: Node) -> bool {
    is_inlined_return(user) || user.calls(markers::HOLD) && user.operand(1).is_null_pointer()
}

fn is_inlined_return(user: Node) -> bool {
    user.callee().is_some_and(|callee| callee.name().starts_with(b"llvm.lifetime.end"))
}

pub fn is_held(object: Node) -> bool {
    object.users().iter().any(|user| user.calls(markers::HOLD))
}

/// A cold call is that of a check that has failed, or of a type's initializer. An allocation runs none of the program.
fn takes_time(node: Node) -> bool {
    is_real_call(node) && !node.call_has_flag("cold") && !is_allocation(node)
}

/// Whether a call or a loop may come after `start`, before the slot is next written or the function returns.
fn is_followed_by_time<'ctx>(start: Node<'ctx>, slot: Node<'ctx>) -> bool {
    // A method that is inlined has no catch, so an exception ends it. The inliner does not mark that.
    let ends_at_a_throw = slot.users().into_iter().any(is_inlined_return);
    let is_left =
        |block: &BasicBlock| ends_at_a_throw && Node::all_in(*block).any(|node| node.is(Opcode::LLVMLandingPad));
    // Each entry has the blocks on the way to it, among which a loop would close.
    let mut pending = vec![(start.next(), Vec::from_iter(start.block()))];
    for _ in 0..MAX_BLOCKS_SEARCHED {
        let Some((first, way)) = pending.pop() else { return false };
        let mut nodes = std::iter::successors(first, |node| node.next());
        let replaces = |node: Node| node.callee().is_some() && node.operand(0) == slot;
        match nodes.find(|&node| takes_time(node) || replaces(node) || node.is_terminator()) {
            Some(node) if takes_time(node) => return true,
            Some(node) if node.is_terminator() => {
                for next in node.successors().filter(|next| !is_left(next)) {
                    if way.contains(&next) {
                        return true;
                    }
                    pending.push((Node::all_in(next).next(), [&way[..], &[next]].concat()));
                }
            }
            _ => {}
        }
    }
    true
}
