//! The structure of a loop that versioning can handle, and what the loop writes.

use cilc_ir::Region;
use inkwell::{AtomicOrdering, IntPredicate};
use rustc_hash::FxHashSet;

use crate::lower::annotations::{PURE, Place};
use crate::lower::{Workspace, markers};
use crate::passes::cfg::{Cfg, Loop, is_real_call, is_throw_path};
use crate::passes::initialization::is_state_load;
use crate::raw::{Node, Opcode};

pub struct Shape<'a, 'ctx> {
    pub cfg: &'a Cfg<'ctx>,
    pub natural: &'a Loop,
    pub preheader: usize,
    pub latch: usize,
    /// Every block of the loop, each after those that can precede it in an iteration.
    pub blocks: Vec<usize>,
    /// The same, less those that run only while a type is uninitialised.
    pub live_blocks: Vec<usize>,
    written: FxHashSet<Region>,
}

impl<'a, 'ctx> Shape<'a, 'ctx> {
    /// `None` for a loop that is too big, or that makes a call: then its checks are a small part of its cost. A pure
    /// call does not count, as it may move out of the loop once the checks are gone.
    pub fn of(workspace: &Workspace<'ctx>, cfg: &'a Cfg<'ctx>, natural: &'a Loop, max_size: usize) -> Option<Self> {
        let &[a, b] = &cfg.predecessors[natural.header][..] else { return None };
        let (preheader, latch) = if natural.blocks.contains(&a) { (b, a) } else { (a, b) };
        let size: usize = natural.blocks.iter().map(|&block| Node::all_in(cfg.blocks[block]).count()).sum();
        if size > max_size || Node::terminator(cfg.blocks[preheader]).operand_count() != 1 {
            return None;
        }
        let order = cfg.dominators.reverse_postorder().iter().copied();
        let blocks: Vec<_> = order.filter(|block| natural.blocks.contains(block)).collect();
        let live_blocks = live_blocks(workspace, cfg, natural, &blocks);
        let mut written = FxHashSet::default();
        for node in live_blocks.iter().flat_map(|&block| Node::all_in(cfg.blocks[block])) {
            if is_real_call(node) && node.call_attribute(PURE).is_none() {
                return None;
            }
            written.extend(region_written(workspace, node));
        }
        Some(Shape { cfg, natural, preheader, latch, blocks, live_blocks, written })
    }

    pub fn contains(&self, node: Node<'ctx>) -> bool {
        self.cfg.block_of(node).is_some_and(|block| self.natural.blocks.contains(&block))
    }

    pub fn runs_every_iteration(&self, block: usize) -> bool {
        self.cfg.dominates(block, self.latch)
    }

    /// Whether it has several ways out that do not throw.
    pub fn is_search(&self) -> bool {
        let is_exit = |next: &usize| !self.natural.blocks.contains(next) && !is_throw_path(self.cfg.blocks[*next]);
        self.live_blocks.iter().filter(|&&block| self.cfg.successors[block].iter().any(is_exit)).count() > 1
    }

    pub fn may_write(&self, region: Region) -> bool {
        match region {
            Region::Any => !self.written.is_empty(),
            _ => !region.is_fixed() && (self.written.contains(&region) || self.written.contains(&Region::Any)),
        }
    }

    /// For a block that ends in a conditional exit: the condition, the value that stays in the loop, and the exit.
    pub fn exit_test(&self, block: usize) -> Option<(Node<'ctx>, bool, usize)> {
        let condition = Node::terminator(self.cfg.blocks[block]).condition()?;
        let &[if_true, if_false] = &self.cfg.successors[block][..] else { return None };
        match [if_true, if_false].map(|target| self.natural.blocks.contains(&target)) {
            [true, false] => Some((condition, true, if_false)),
            [false, true] => Some((condition, false, if_true)),
            _ => None,
        }
    }

    /// What a phi of the header starts as, and what it is in the next iteration.
    pub fn recurrence(&self, phi: Node<'ctx>) -> Option<(Node<'ctx>, Node<'ctx>)> {
        if !phi.is(Opcode::LLVMPHI) || self.cfg.block_of(phi) != Some(self.natural.header) {
            return None;
        }
        let edges = phi.incoming();
        let from = |block: usize| edges.iter().find(|edge| edge.1 == self.cfg.blocks[block]).map(|edge| edge.0);
        from(self.preheader).zip(from(self.latch))
    }
}

pub fn region_of<'ctx>(workspace: &Workspace<'ctx>, access: Node<'ctx>) -> Region {
    match workspace.annotations.place_of(access) {
        Some(Place::Region(region)) => region,
        _ => Region::Any,
    }
}

/// Whether a load or store neither synchronises nor must be repeated.
pub fn is_plain(access: Node) -> bool {
    !access.is_volatile() && matches!(access.ordering(), AtomicOrdering::NotAtomic | AtomicOrdering::Unordered)
}

/// Whatever synchronises counts as writing everything, since it reveals the writes of other threads.
fn region_written<'ctx>(workspace: &Workspace<'ctx>, node: Node<'ctx>) -> Option<Region> {
    const HARMLESS: [&[u8]; 3] = [b"llvm.assume", b"llvm.lifetime.", b"llvm.experimental.noalias."];
    let writes = match node.opcode()? {
        Opcode::LLVMStore if is_plain(node) => return Some(region_of(workspace, node)),
        Opcode::LLVMLoad => !is_plain(node) && !is_state_load(workspace, node),
        Opcode::LLVMCall if node.calls(markers::PUBLISH) => false,
        Opcode::LLVMCall => {
            node.is_void() && !HARMLESS.iter().any(|name| node.callee().is_some_and(|f| f.name().starts_with(name)))
        }
        Opcode::LLVMStore | Opcode::LLVMFence | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => true,
        _ => false,
    };
    writes.then_some(Region::Any)
}

fn live_blocks<'ctx>(workspace: &Workspace<'ctx>, cfg: &Cfg<'ctx>, natural: &Loop, blocks: &[usize]) -> Vec<usize> {
    let mut reached = FxHashSet::default();
    let mut pending = vec![natural.header];
    while let Some(block) = pending.pop() {
        if natural.blocks.contains(&block) && reached.insert(block) {
            let test = Node::terminator(cfg.blocks[block]).condition().filter(|test| {
                test.predicate().is_some()
                    && is_state_load(workspace, test.operand(0))
                    && test.operand(1).as_signed() == Some(0)
            });
            match test.and_then(Node::predicate) {
                Some(IntPredicate::EQ) => pending.push(cfg.successors[block][0]),
                Some(IntPredicate::NE) => pending.push(cfg.successors[block][1]),
                _ => pending.extend(&cfg.successors[block]),
            }
        }
    }
    blocks.iter().copied().filter(|block| reached.contains(block)).collect()
}
