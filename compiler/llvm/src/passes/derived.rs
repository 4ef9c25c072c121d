//! Keeps an object's address in the frame for as long as addresses are computed from it.
//!
//! LLVM may turn `a[i - k]` into `(a - k)[i]` and drop `a`, leaving the collector only a pointer outside the object.
//! An `llvm.fake.use` of the base after the access prevents that, and generates no code. For a loop it goes at an
//! exit, where it keeps the base alive throughout but lets it wait on the stack.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cfg::{Cfg, Loop, base_of, is_outside_heap, is_throw_path};
use super::edit;
use crate::Result;
use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

pub fn keep_bases_alive<'ctx>(workspace: &Workspace<'ctx>, cfg: &Cfg<'ctx>) -> Result {
    let loops = cfg.loops();
    let mut enclosing = vec![Vec::new(); cfg.blocks.len()];
    for (index, each) in loops.iter().enumerate() {
        each.blocks.iter().for_each(|&block| enclosing[block].push(index));
    }
    let mut exits = FxHashMap::default();
    let mut uses = Vec::new();
    for &block in cfg.dominators.reverse_postorder() {
        let nodes: Vec<_> = Node::all_in(cfg.blocks[block]).collect();
        let mut kept = FxHashSet::default();
        for &user in nodes.iter().rev().filter(|node| !node.is(Opcode::LLVMGetElementPtr)) {
            for base in user.operands().filter_map(|operand| indexed_base(cfg, operand)) {
                let around = enclosing[block].iter().find(|&&index| is_defined_before(cfg, base, &loops[index]));
                let exit = around.and_then(|&index| {
                    *exits.entry((index, base)).or_insert_with(|| {
                        let exit = exit_point(cfg, &loops[index], base);
                        uses.extend(exit.map(|point| (base, point)));
                        exit
                    })
                });
                if exit.is_none() && !user.is(Opcode::LLVMPHI) && kept.insert(base) {
                    // A callee gets the finished address, which is inside the object again.
                    let passes_on = user.callee().is_some() && !user.is_intrinsic_call();
                    uses.push((base, user.next().filter(|_| !passes_on).unwrap_or(user)));
                }
            }
        }
    }
    for (base, point) in uses {
        point.position_before(&workspace.builder);
        workspace.builder.build_call(workspace.intrinsic("llvm.fake.use", &[])?, &[base.pointer().into()], "")?;
    }
    Ok(())
}

/// The heap pointer that `address` is a variable offset from. A pointer that a loop steps counts as such an offset.
fn indexed_base<'ctx>(cfg: &Cfg<'ctx>, address: Node<'ctx>) -> Option<Node<'ctx>> {
    let mut base = address;
    let mut variable = false;
    while base.is(Opcode::LLVMGetElementPtr) {
        variable |= base.operands().skip(1).any(|index| !index.is_constant());
        base = base.operand(0);
    }
    if let Some(start) = start_of_stepped_pointer(cfg, base) {
        (base, variable) = (base_of(start), true);
    }
    (variable && base.is_pointer() && !is_outside_heap(base)).then_some(base)
}

fn start_of_stepped_pointer<'ctx>(cfg: &Cfg<'ctx>, phi: Node<'ctx>) -> Option<Node<'ctx>> {
    if !phi.is(Opcode::LLVMPHI) || !phi.is_pointer() || phi.operand_count() != 2 {
        return None;
    }
    let (a, b) = (phi.operand(0), phi.operand(1));
    let start = [(a, b), (b, a)].into_iter().find(|&(_, next)| base_of(next) == phi)?.0;
    cfg.is_available(base_of(start), phi).then_some(start)
}

fn is_defined_before<'ctx>(cfg: &Cfg<'ctx>, value: Node<'ctx>, around: &Loop) -> bool {
    cfg.block_of(value).is_none_or(|block| !around.blocks.contains(&block))
}

/// One exit is enough, since every block of a loop leads to it.
fn exit_point<'ctx>(cfg: &Cfg<'ctx>, around: &Loop, base: Node<'ctx>) -> Option<Node<'ctx>> {
    let targets = around.blocks.iter().flat_map(|&block| &cfg.successors[block]);
    let exits = targets.filter(|target| !around.blocks.contains(target));
    let points = exits.map(|&exit| (exit, edit::first_insertion_point(cfg.blocks[exit])));
    let usable = points.filter(|&(_, point)| cfg.is_available(base, point));
    Some(usable.min_by_key(|&(exit, _)| (is_throw_path(cfg.blocks[exit]), exit))?.1)
}
