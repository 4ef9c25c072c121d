//! Regroups the sums in a loop so that what the last iteration computed is added last.
//!
//! In `hash = mix(hash) + key[i] + salt`, both additions wait for `mix`, and so does the next iteration. As
//! `mix(hash) + (key[i] + salt)`, only one does. LLVM orders operands by their place in the function instead, so this
//! runs after its passes. `xor`, `or` and `and` are regrouped too.

use inkwell::values::FunctionValue;
use rustc_hash::FxHashMap;

use super::cfg::{Cfg, Loop};
use super::edit;
use crate::Result;
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// Roughly in cycles, from the start of an iteration.
type Time = u32;

/// When a value that the last iteration had to work for is ready. The processor gets to the others long before.
const CARRIED: Time = 64;
/// Bounds the time that one sum takes to regroup.
const MAX_TERMS: usize = 16;

pub fn shorten<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) -> Result {
    let cfg = Cfg::of(function);
    for natural in cfg.innermost_loops() {
        let mut schedule = Schedule::default();
        let carried = edit::phis(cfg.blocks[natural.header]).into_iter().filter(|&phi| is_carried(&cfg, &natural, phi));
        schedule.ready.extend(carried.map(|phi| (phi, CARRIED)));
        let blocks = cfg.dominators.reverse_postorder().iter().filter(|block| natural.blocks.contains(block));
        for node in blocks.flat_map(|&block| Vec::from_iter(Node::all_in(cfg.blocks[block]))) {
            schedule.add(node);
            if is_associative(node) && !is_inner_part(node) {
                schedule.regroup(workspace, node)?;
            }
        }
    }
    Ok(())
}

/// Not a counter, and not a copy of another variable, which was ready an iteration earlier.
fn is_carried<'ctx>(cfg: &Cfg<'ctx>, natural: &Loop, phi: Node<'ctx>) -> bool {
    let is_inside = |node: Node<'ctx>| cfg.block_of(node).is_some_and(|block| natural.blocks.contains(&block));
    let is_step = |next: Node<'ctx>| next.operands().all(|operand| operand == phi || !is_inside(operand));
    let is_copy = |next: Node<'ctx>| next.is(Opcode::LLVMPHI) && next.block() == phi.block();
    phi.operands().any(|next| is_inside(next) && !is_step(next) && !is_copy(next))
}

fn is_associative(node: Node) -> bool {
    use Opcode::*;
    matches!(node.opcode(), Some(LLVMAdd | LLVMXor | LLVMOr | LLVMAnd)) && node.int_width().is_some_and(|bits| bits > 1)
}

/// Whether it only serves a longer sum.
fn is_inner_part(node: Node) -> bool {
    matches!(node.users()[..], [user] if user.opcode() == node.opcode() && user.block() == node.block())
}

#[derive(Default)]
struct Schedule<'ctx> {
    ready: FxHashMap<Node<'ctx>, Time>,
}

impl<'ctx> Schedule<'ctx> {
    fn ready(&self, node: Node<'ctx>) -> Time {
        self.ready.get(&node).copied().unwrap_or(0)
    }

    fn add(&mut self, node: Node<'ctx>) {
        let latency = match node.opcode() {
            Some(Opcode::LLVMPHI | Opcode::LLVMZExt | Opcode::LLVMTrunc | Opcode::LLVMGetElementPtr) => 0,
            Some(Opcode::LLVMLoad | Opcode::LLVMMul) => 4,
            _ => 1,
        };
        let time = node.operands().map(|operand| self.ready(operand)).max().unwrap_or(0) + latency;
        self.ready.entry(node).or_insert(time);
    }

    /// Keeps adding the two terms that are ready first.
    fn regroup(&mut self, workspace: &Workspace<'ctx>, sum: Node<'ctx>) -> Result {
        let (mut parts, mut terms, mut pending) = (vec![sum], Vec::new(), Vec::from_iter(sum.operands()));
        while let Some(node) = pending.pop() {
            if node.opcode() == sum.opcode() && is_inner_part(node) {
                parts.push(node);
                pending.extend(node.operands());
            } else {
                terms.push(node);
            }
        }
        let times = Vec::from_iter(terms.iter().map(|&term| (self.ready(term), ())));
        // A constant would otherwise leave the end, where it is part of an address or a `lea`.
        if self.ready(sum) < CARRIED
            || terms.len() > MAX_TERMS
            || terms.iter().any(|term| term.is_constant())
            || combine(times, |(), ()| Ok(()))?.0 >= self.ready(sum)
        {
            return Ok(());
        }
        let builder = &workspace.builder;
        sum.position_before(builder);
        let terms = Vec::from_iter(terms.into_iter().map(|term| (self.ready(term), term.int())));
        let (time, regrouped) = combine(terms, |a, b| {
            Ok(match sum.opcode() {
                Some(Opcode::LLVMAdd) => builder.build_int_add(a, b, "")?,
                Some(Opcode::LLVMXor) => builder.build_xor(a, b, "")?,
                Some(Opcode::LLVMOr) => builder.build_or(a, b, "")?,
                _ => builder.build_and(a, b, "")?,
            })
        })?;
        self.ready.insert(Node::of(regrouped), time);
        sum.replace_uses_with(Node::of(regrouped));
        parts.into_iter().for_each(Node::erase);
        Ok(())
    }
}

fn combine<T>(mut terms: Vec<(Time, T)>, mut add: impl FnMut(T, T) -> Result<T>) -> Result<(Time, T)> {
    loop {
        terms.sort_by_key(|term| std::cmp::Reverse(term.0));
        let first = terms.pop().expect("a sum has terms");
        let Some(second) = terms.pop() else { return Ok(first) };
        terms.push((second.0 + 1, add(first.1, second.1)?));
    }
}
