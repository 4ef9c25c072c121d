//! Removes the initialisation checks of a type that every path has already checked.
//!
//! LLVM cannot: any call might change the state for all it knows, and the state really stays set when the initializer
//! returns to a thread that is itself running the static constructor.

use inkwell::IntPredicate;
use inkwell::values::FunctionValue;

use super::cfg::Cfg;
use crate::lower::Workspace;
use crate::lower::annotations::{INITIALIZES, Place};
use crate::raw::{Node, Opcode};

pub fn remove_repeats<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    let nodes = function.get_basic_block_iter().flat_map(Node::all_in);
    let mut loads: Vec<_> = nodes.filter(|&node| is_state_load(workspace, node)).collect();
    if loads.len() < 2 {
        return;
    }
    let cfg = Cfg::of(function);
    loads.sort_by_key(|load| load.operand(0).name());
    let zero = Node::of(workspace.context.i32_type().const_zero());
    let mut repeats = Vec::new();
    for of_one_type in loads.chunk_by(|a, b| a.operand(0) == b.operand(0)).filter(|loads| loads.len() > 1) {
        let unchecked = blocks_entered_unchecked(workspace, &cfg, of_one_type[0].operand(0));
        repeats.extend(of_one_type.iter().filter(|&&load| cfg.block_of(load).is_some_and(|block| !unchecked[block])));
    }
    for load in repeats {
        Node::replace_uses_with(load, zero);
        load.erase();
    }
}

pub fn is_state_load<'ctx>(workspace: &Workspace<'ctx>, node: Node<'ctx>) -> bool {
    node.is(Opcode::LLVMLoad)
        && workspace.annotations.place_of(node) == Some(Place::InitializationState)
        && node.operand(0).is_constant()
}

/// The blocks that a path reaches without seeing the state zero or returning from the initializer.
fn blocks_entered_unchecked<'ctx>(workspace: &Workspace<'ctx>, cfg: &Cfg<'ctx>, state: Node<'ctx>) -> Vec<bool> {
    let initializes = |node: Node| node.call_attribute(INITIALIZES).is_some_and(|name| name == state.name());
    let mut reached = vec![false; cfg.blocks.len()];
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        if std::mem::replace(&mut reached[index], true) {
            continue;
        }
        let terminator = Node::terminator(cfg.blocks[index]);
        let checked_edge = match Node::all_in(cfg.blocks[index]).find(|&node| initializes(node)) {
            Some(invoke) if invoke == terminator => Some(0),
            Some(_) => continue,
            None => terminator.condition().and_then(|test| {
                let edge = [IntPredicate::EQ, IntPredicate::NE].iter().position(|&p| test.predicate() == Some(p))?;
                let load = test.operand(0);
                let tests_state = is_state_load(workspace, load) && load.operand(0) == state;
                (tests_state && test.operand(1).as_signed() == Some(0)).then_some(edge)
            }),
        };
        let edges = cfg.successors[index].iter().enumerate();
        pending.extend(edges.filter(|&(edge, _)| Some(edge) != checked_edge).map(|(_, &next)| next));
    }
    reached
}
