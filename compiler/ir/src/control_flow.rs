//! Predecessors, dominators and loops of a function.
//!
//! An exception can leave a block before the block has defined any value. So a block that has a landing block is two
//! nodes of the graph: its *start*, which leads to the landing block and to its end, and its *end*, which leads on.

use smallvec::SmallVec;

use crate::{BlockId, Dominators, EntityRef, Function, SecondaryMap};

pub struct ControlFlow {
    /// One for each edge from a reachable block, those to landing blocks included.
    pub predecessors: SecondaryMap<BlockId, SmallVec<[BlockId; 2]>>,
    dominators: Dominators,
    /// The node of each block's end. That of its start is the block's own index.
    ends: Vec<usize>,
    /// The block of each node.
    blocks: Vec<BlockId>,
}

/// One step of a walk down the dominator tree.
#[derive(Clone, Copy)]
pub struct Visit {
    pub block: BlockId,
    /// The number of steps so far that dominate this one.
    pub depth: usize,
    /// The step is at the block's parameters.
    pub starts: bool,
    /// The step is at its instructions and terminator. In a block with no landing block, one step is at both.
    pub ends: bool,
}

/// A natural loop.
pub struct Loop {
    pub header: BlockId,
    pub blocks: Vec<BlockId>,
}

/// For each block, the joins at which what it defines stops dominating.
pub struct Frontiers<'c> {
    flow: &'c ControlFlow,
    by_node: Vec<SmallVec<[BlockId; 2]>>,
}

impl ControlFlow {
    pub fn of(function: &Function) -> ControlFlow {
        let count = function.blocks.len();
        let mut successors: Vec<SmallVec<[usize; 2]>> = vec![SmallVec::new(); count];
        let (mut ends, mut blocks) = (Vec::from_iter(0..count), Vec::from_iter(function.blocks.keys()));
        for (id, block) in &function.blocks {
            if let Some(landing) = block.unwind {
                ends[id.index()] = successors.len();
                successors[id.index()].extend([ends[id.index()], landing.index()]);
                successors.push(SmallVec::new());
                blocks.push(id);
            }
            block.terminator.for_each_successor(&mut |next| successors[ends[id.index()]].push(next.index()));
        }
        let dominators = Dominators::new(&successors);
        let mut predecessors = SecondaryMap::<BlockId, SmallVec<_>>::new();
        predecessors.resize(count);
        for &node in dominators.reverse_postorder() {
            let starts = successors[node].iter().filter(|&&next| next < count);
            starts.for_each(|&next| predecessors[BlockId::new(next)].push(blocks[node]));
        }
        ControlFlow { predecessors, dominators, ends, blocks }
    }

    /// Whether every path to `block` has entered `dominator`.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.dominators.dominates(dominator.index(), block.index())
    }

    /// Whether the values that the instructions of `origin` define can be used in `user`.
    pub fn completes_before(&self, origin: BlockId, user: BlockId) -> bool {
        self.dominators.dominates(self.ends[origin.index()], self.ends[user.index()])
    }

    /// The reachable blocks. Each comes after its dominators, and after its predecessors except round a loop.
    pub fn walk(&self) -> Vec<Visit> {
        let visit = |(node, depth): (usize, usize)| {
            let block = self.blocks[node];
            Visit { block, depth, starts: node == block.index(), ends: node == self.ends[block.index()] }
        };
        self.dominators.preorder().into_iter().map(visit).collect()
    }

    pub fn frontiers(&self, function: &Function) -> Frontiers<'_> {
        let mut by_node = vec![SmallVec::<[BlockId; 2]>::new(); self.blocks.len()];
        for (join, predecessors) in self.predecessors.iter().filter(|(_, predecessors)| predecessors.len() > 1) {
            let (stop, is_landing) = (self.dominators.parent(join.index()), function.blocks[join].catches.is_some());
            for from in predecessors {
                let mut node = if is_landing { from.index() } else { self.ends[from.index()] };
                while node != stop && by_node[node].last() != Some(&join) {
                    by_node[node].push(join);
                    node = self.dominators.parent(node);
                }
            }
        }
        Frontiers { flow: self, by_node }
    }

    /// Each loop comes before the loops inside it.
    pub fn loops(&self) -> Vec<Loop> {
        let mut last_header = SecondaryMap::<BlockId, Option<BlockId>>::new();
        let natural_loop = |header: BlockId| {
            let latches = self.predecessors[header].iter().filter(|&&from| self.dominates(header, from));
            let mut pending: Vec<BlockId> = latches.copied().collect();
            let mut blocks = pending.first().map(|_| vec![header])?;
            last_header[header] = Some(header);
            while let Some(block) = pending.pop() {
                if last_header[block].replace(header) != Some(header) {
                    blocks.push(block);
                    pending.extend(&self.predecessors[block]);
                }
            }
            Some(Loop { header, blocks })
        };
        let starts = self.dominators.reverse_postorder().iter().filter(|&&node| node < self.ends.len());
        starts.map(|&node| BlockId::new(node)).filter_map(natural_loop).collect()
    }
}

impl Frontiers<'_> {
    /// For a parameter of the block.
    pub fn of_start(&self, block: BlockId) -> &[BlockId] {
        &self.by_node[block.index()]
    }

    /// For what an instruction of the block defines.
    pub fn of_end(&self, block: BlockId) -> &[BlockId] {
        &self.by_node[self.flow.ends[block.index()]]
    }
}
