//! Keeps a loop that waits for another thread reading memory.
//!
//! ```text
//! while (running) state = step.Next(state);
//! ```
//!
//! .NET's memory model lets `running` be read once, but `dotnet` seldom manages to, and programs rely on that. A loop
//! *polls* if it branches on memory that it never changes itself, and either leaves by that branch or has no exit of its
//! own. It gets a fence for the compiler alone. That must be in place before any pass removes loads or infers what
//! calls write, so a call is first taken to be a read of anything.
//!
//! Loops that turn out to make progress lose their fence afterwards.

use inkwell::AtomicOrdering;
use inkwell::values::FunctionValue;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cfg::{Cfg, Loop, conjuncts, instructions, is_allocation, is_real_call, is_throw_path};
use super::edit;
use crate::Result;
use crate::lower::Workspace;
use crate::lower::effects::Effects;
use crate::raw::{Node, Opcode};

/// A condition that takes more steps to compute is work, not waiting.
const MAX_DEPTH: usize = 64;

pub fn add_fences<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) -> Result {
    if function.count_basic_blocks() == 1 {
        return Ok(());
    }
    let cfg = Cfg::of(function);
    for each in cfg.loops().iter().filter(|each| Tracer::new(workspace, &cfg, each, Calls::MayOnlyRead).polls()) {
        edit::first_insertion_point(cfg.blocks[each.header]).position_before(&workspace.builder);
        workspace.builder.build_fence(AtomicOrdering::Acquire, true, "")?;
    }
    Ok(())
}

pub fn remove_needless_fences<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>) {
    let fences: Vec<_> = instructions(function).into_iter().filter(|node| node.is_compiler_fence()).collect();
    if fences.is_empty() {
        return;
    }
    let cfg = Cfg::of(function);
    let loops = cfg.loops();
    for fence in fences {
        let around = cfg.block_of(fence).and_then(|block| loops.iter().rfind(|each| each.blocks.contains(&block)));
        // Threading jumps can give a loop a second entry, and then it is no longer among those found.
        if around.is_some_and(|each| !Tracer::new(workspace, &cfg, each, Calls::HaveKnownEffects).polls()) {
            fence.erase();
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Calls {
    MayOnlyRead,
    HaveKnownEffects,
}

/// How a value can differ from one iteration to the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Never,
    ByAnotherThread,
    ByTheLoop,
}

struct Tracer<'a, 'ctx> {
    workspace: &'a Workspace<'ctx>,
    cfg: &'a Cfg<'ctx>,
    natural: &'a Loop,
    calls: Calls,
    /// The addresses to which the loop stores something other than a constant. Setting a flag is no progress.
    advanced: FxHashSet<Node<'ctx>>,
    known: FxHashMap<Node<'ctx>, Change>,
    /// The values being traced, each a user of the next.
    path: Vec<Node<'ctx>>,
}

impl<'a, 'ctx> Tracer<'a, 'ctx> {
    fn new(workspace: &'a Workspace<'ctx>, cfg: &'a Cfg<'ctx>, natural: &'a Loop, calls: Calls) -> Self {
        let nodes = natural.blocks.iter().flat_map(|&block| Node::all_in(cfg.blocks[block]));
        let stores = nodes.filter(|node| node.is(Opcode::LLVMStore) && !node.operand(0).is_constant());
        let advanced = stores.map(|store| store.operand(1)).collect();
        Tracer { workspace, cfg, natural, calls, advanced, known: FxHashMap::default(), path: Vec::new() }
    }

    fn polls(&mut self) -> bool {
        let (cfg, natural) = (self.cfg, self.natural);
        let (mut branches_on_flag, mut ends_by_itself) = (false, false);
        for &block in cfg.dominators.reverse_postorder().iter().filter(|block| natural.blocks.contains(block)) {
            let terminator = Node::terminator(cfg.blocks[block]);
            let (inside, outside): (Vec<usize>, Vec<usize>) =
                cfg.successors[block].iter().partition(|next| natural.blocks.contains(next));
            let exits = outside.iter().any(|&exit| !is_throw_path(cfg.blocks[exit]));
            let tests = match terminator.condition() {
                Some(condition) if exits => conjuncts(condition, cfg.successors[block].first() == inside.first()),
                Some(condition) if outside.is_empty() => vec![(condition, true)],
                None if terminator.is(Opcode::LLVMSwitch) => vec![(terminator.operand(0), true)],
                _ => continue,
            };
            for (test, _) in tests {
                match self.trace(test) {
                    Change::ByAnotherThread if exits => return true,
                    Change::ByAnotherThread => branches_on_flag = true,
                    Change::ByTheLoop if exits => {
                        ends_by_itself |= cfg.latches(natural.header).all(|latch| cfg.dominates(block, latch))
                    }
                    Change::ByTheLoop | Change::Never => {}
                }
            }
        }
        branches_on_flag && !ends_by_itself
    }

    fn trace(&mut self, node: Node<'ctx>) -> Change {
        if self.cfg.block_of(node).is_none_or(|block| !self.natural.blocks.contains(&block)) {
            return Change::Never;
        }
        if let Some(&change) = self.known.get(&node) {
            return change;
        }
        if let Some(start) = self.path.iter().position(|&user| user == node) {
            // A variable that only keeps its value or takes another is a flag. One that is computed from itself counts.
            let merges = |node: &Node| node.is(Opcode::LLVMPHI) || node.is(Opcode::LLVMSelect);
            return if self.path[start..].iter().all(merges) { Change::Never } else { Change::ByTheLoop };
        }
        let mut change = if self.path.len() == MAX_DEPTH { Change::ByTheLoop } else { self.own_change(node) };
        self.path.push(node);
        for operand in node.operands() {
            if change < Change::ByTheLoop {
                change = change.max(self.trace(operand));
            }
        }
        self.path.pop();
        self.known.insert(node, change);
        change
    }

    /// What an instruction adds to the change in its operands.
    fn own_change(&self, node: Node<'ctx>) -> Change {
        match node.opcode() {
            Some(Opcode::LLVMLoad) if self.workspace.annotations.is_invariant(node) => Change::Never,
            Some(Opcode::LLVMLoad) if self.advanced.contains(&node.operand(0)) => Change::ByTheLoop,
            Some(Opcode::LLVMLoad) => Change::ByAnotherThread,
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => Change::ByTheLoop,
            _ if !is_real_call(node) => Change::Never,
            _ if is_allocation(node) => Change::ByTheLoop,
            _ if self.calls == Calls::MayOnlyRead => Change::ByAnotherThread,
            _ if node.called_function().is_none_or(|callee| Effects::of(callee).writes_anywhere()) => Change::ByTheLoop,
            _ => Change::ByAnotherThread,
        }
    }
}
