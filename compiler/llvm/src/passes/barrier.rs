//! Adds the card-marking write barrier to the reference stores that optimisation left.

use cilc_abi::heap::{ALLOCATE_OBJECT, CARD_DIRTY, CARD_MASK, CARD_SHIFT, CARDS};
use inkwell::AtomicOrdering;
use inkwell::values::FunctionValue;

use super::cfg::{Cfg, base_of, is_outside_heap};
use crate::Result;
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// `cfg` is `None` in unoptimised code.
pub fn insert<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>, cfg: Option<&Cfg<'ctx>>) -> Result {
    let nodes = function.get_basic_block_iter().flat_map(Node::all_in);
    let stores: Vec<_> = nodes.filter_map(|node| Some((node, reference_store(node)?))).collect();
    for (store, (address, value)) in stores {
        let object = base_of(address);
        if store.is(Opcode::LLVMStore) && store.ordering() == AtomicOrdering::Unordered {
            // Releasing is free on x86, and stops the code generator from publishing an object before its fields are
            // stored. Unoptimised code keeps its order anyway, and compiles faster without atomics.
            if cfg.is_none() {
                store.set_ordering(AtomicOrdering::NotAtomic);
            } else if !value.is_null_pointer() && !object.is(Opcode::LLVMAlloca) {
                store.set_ordering(AtomicOrdering::Release);
            }
        }
        if is_outside_heap(object) || value.is_constant() {
            continue;
        }
        let fresh = object.calls(ALLOCATE_OBJECT);
        if fresh && cfg.is_some_and(|cfg| cfg.is_available(value, object)) {
            // A collection that makes the object old finds the value in this frame, and makes it old too. That needs
            // the value to be loaded before the allocation, whatever the code generator would prefer.
            object.position_before(&workspace.builder);
            workspace.assembly("", "r", &[value.basic()], None)?;
        } else {
            store.next().expect("a store does not end a block").position_before(&workspace.builder);
            mark_card(workspace, address, value)?;
        }
    }
    Ok(())
}

/// The address and the value, if the instruction may write a reference.
pub fn reference_store(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let (address, value) = match node.opcode()? {
        Opcode::LLVMStore if node.ordering() != AtomicOrdering::NotAtomic => (node.operand(1), node.operand(0)),
        Opcode::LLVMAtomicRMW => (node.operand(0), node.operand(1)),
        Opcode::LLVMAtomicCmpXchg => (node.operand(0), node.operand(2)),
        _ => return None,
    };
    value.is_pointer().then_some((address, value))
}

/// The value is an operand so that a collection between the two stores finds it in a register.
fn mark_card<'ctx>(workspace: &Workspace<'ctx>, address: Node<'ctx>, value: Node<'ctx>) -> Result {
    let builder = &workspace.builder;
    let address = builder.build_ptr_to_int(address.pointer(), workspace.context.i64_type(), "")?;
    let shifted = builder.build_right_shift(address, workspace.i64(CARD_SHIFT.into()), false, "")?;
    let card = builder.build_and(shifted, workspace.i64(CARD_MASK as i64), "")?;
    let inputs = [workspace.runtime_data(CARDS, false).into(), card.into(), value.basic()];
    workspace.assembly(&format!("movb $${CARD_DIRTY}, ($0,$1)"), "r,r,r", &inputs, None)?;
    Ok(())
}
