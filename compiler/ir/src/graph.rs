//! Orders of a control-flow graph, and its cycles.

use crate::{Block, BlockId, EntityRef, Function, SecondaryMap, Terminator};

/// The nodes that node 0 reaches, each before those it dominates. Where there is a choice, a node's successors come in
/// the order given.
pub fn reverse_postorder<S: IntoIterator<Item = usize>>(
    node_count: usize,
    successors: impl Fn(usize) -> S,
) -> Vec<usize> {
    let mut seen = vec![false; node_count];
    let mut order = Vec::with_capacity(node_count);
    let mut stack = Vec::with_capacity(node_count + 1);
    stack.push((0, false));
    while let Some((node, finished)) = stack.pop() {
        if finished {
            order.push(node);
        } else if !std::mem::replace(&mut seen[node], true) {
            stack.push((node, true));
            stack.extend(successors(node).into_iter().map(|next| (next, false)));
        }
    }
    order.reverse();
    order
}

impl Block {
    /// Its landing block, and then the targets of its terminator.
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        let (cases, others): (&[BlockId], _) = match self.terminator {
            Terminator::Jump(target, _) => (&[], [Some(target), None]),
            Terminator::Branch { if_true, if_false, .. } => (&[], [Some(if_true), Some(if_false)]),
            Terminator::Switch { ref targets, default, .. } => (targets, [Some(default), None]),
            Terminator::Return(_) | Terminator::TailCall(_) | Terminator::Resume(_) | Terminator::Unreachable => {
                (&[], [None; 2])
            }
        };
        self.unwind.into_iter().chain(cases.iter().copied()).chain(others.into_iter().flatten())
    }
}

impl Function {
    /// The blocks that the entry reaches, each before those it dominates.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let successors = |index| self.blocks[BlockId::new(index)].successors().map(BlockId::index);
        reverse_postorder(self.blocks.len(), successors).into_iter().map(BlockId::new).collect()
    }

    /// False for each block that certainly runs at most once per call. `order` is the reverse postorder.
    ///
    /// True for every block that a backward edge spans: all those on a cycle, and perhaps a few others.
    pub fn blocks_that_may_repeat(&self, order: &[BlockId]) -> SecondaryMap<BlockId, bool> {
        let mut ranks = SecondaryMap::<BlockId, usize>::new();
        for (rank, &id) in order.iter().enumerate() {
            ranks[id] = rank;
        }
        let mut may_repeat = SecondaryMap::new();
        let mut earliest_target = usize::MAX;
        for (rank, &id) in order.iter().enumerate().rev() {
            earliest_target = self.blocks[id].successors().map(|next| ranks[next]).fold(earliest_target, usize::min);
            may_repeat[id] = earliest_target <= rank;
        }
        may_repeat
    }
}

#[cfg(test)]
mod tests {
    use crate::Definition;

    #[test]
    fn a_retry_after_an_exception_is_a_cycle() {
        let text = "@retry = fn(v0: ptr)
            block0:
                jump block2
            block1 catches []:
                jump block2
            block2 unwinds to block1:
                call v0()
                jump block3
            block3:
                return
            block4:
                jump block4";
        let program = crate::parse(text).unwrap();
        let Definition::Function(function) = &program.symbols.values().next().unwrap().definition else { panic!() };
        let order = function.reverse_postorder();
        let may_repeat = function.blocks_that_may_repeat(&order);
        let found: Vec<_> = order.iter().map(|&block| (block.as_u32(), may_repeat[block])).collect();
        assert_eq!(found, [(0, false), (2, true), (1, true), (3, false)]);
    }
}
