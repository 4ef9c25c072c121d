//! A snapshot of a function's control flow, since LLVM's C interface exposes none of its analyses.

use cilc_abi::heap::{ALLOCATE_ARRAY, ALLOCATE_OBJECT};
use cilc_ir::Dominators;
use inkwell::basic_block::BasicBlock;
use inkwell::values::FunctionValue;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::lower::markers;
use crate::raw::{Node, Opcode};

/// Blocks are named by their index in `blocks`.
pub struct Cfg<'ctx> {
    pub blocks: Vec<BasicBlock<'ctx>>,
    pub successors: Vec<SmallVec<[usize; 2]>>,
    /// Only the reachable ones.
    pub predecessors: Vec<SmallVec<[usize; 2]>>,
    pub dominators: Dominators,
    indexes: FxHashMap<BasicBlock<'ctx>, usize>,
}

/// A natural loop.
pub struct Loop {
    pub header: usize,
    pub blocks: FxHashSet<usize>,
}

impl<'ctx> Cfg<'ctx> {
    pub fn of(function: FunctionValue<'ctx>) -> Self {
        let blocks = function.get_basic_blocks();
        let indexes: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let successors_of = |&block| Node::terminator(block).successors().map(|next| indexes[&next]).collect();
        let successors: Vec<SmallVec<[usize; 2]>> = blocks.iter().map(successors_of).collect();
        let dominators = Dominators::new(&successors);
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); blocks.len()];
        for &block in dominators.reverse_postorder() {
            successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        Cfg { blocks, successors, predecessors, dominators, indexes }
    }

    /// `None` for a block made since the snapshot.
    pub fn index_of(&self, block: BasicBlock<'ctx>) -> Option<usize> {
        self.indexes.get(&block).copied()
    }

    /// Where an instruction is. `None` for any other value.
    pub fn block_of(&self, node: Node<'ctx>) -> Option<usize> {
        self.index_of(node.block()?)
    }

    pub fn dominates(&self, dominator: usize, block: usize) -> bool {
        self.dominators.dominates(dominator, block)
    }

    /// Whether `value` has been computed on every path to the instruction `user`.
    pub fn is_available(&self, value: Node<'ctx>, user: Node<'ctx>) -> bool {
        match (self.block_of(value), self.block_of(user)) {
            (Some(from), Some(to)) if from == to => {
                std::iter::successors(value.next(), |n| n.next()).any(|n| n == user)
            }
            (Some(from), Some(to)) if value.is(Opcode::LLVMInvoke) => {
                let returned = self.successors[from][0];
                self.predecessors[returned].len() == 1 && self.dominates(returned, to)
            }
            (Some(from), Some(to)) => self.dominates(from, to),
            _ => !value.is_instruction(),
        }
    }

    /// The blocks that jump back to `header`.
    pub fn latches(&self, header: usize) -> impl Iterator<Item = usize> {
        self.predecessors[header].iter().copied().filter(move |&from| self.dominates(header, from))
    }

    pub fn has_loop(&self) -> bool {
        (0..self.blocks.len()).any(|block| self.latches(block).next().is_some())
    }

    /// Each loop comes before the loops inside it.
    pub fn loops(&self) -> Vec<Loop> {
        let natural_loop = |&header: &usize| {
            let mut pending: Vec<_> = self.latches(header).collect();
            let mut blocks = FxHashSet::from_iter(pending.first().map(|_| header));
            while let Some(block) = pending.pop() {
                if blocks.insert(block) {
                    pending.extend(&self.predecessors[block]);
                }
            }
            (!blocks.is_empty()).then_some(Loop { header, blocks })
        };
        self.dominators.reverse_postorder().iter().filter_map(natural_loop).collect()
    }

    pub fn innermost_loops(&self) -> Vec<Loop> {
        let mut loops = self.loops();
        let headers: FxHashSet<_> = loops.iter().map(|each| each.header).collect();
        loops.retain(|each| each.blocks.iter().all(|block| *block == each.header || !headers.contains(block)));
        loops
    }
}

/// Whether the block leads straight to a throw.
pub fn is_throw_path(mut block: BasicBlock) -> bool {
    const MAX_STEPS: usize = 8;
    for _ in 0..MAX_STEPS {
        let terminator = Node::terminator(block);
        let goes_straight_on = terminator.is(Opcode::LLVMInvoke) || terminator.successors().count() == 1;
        match terminator.successors().next() {
            Some(next) if goes_straight_on => block = next,
            _ => return terminator.is(Opcode::LLVMUnreachable),
        }
    }
    false
}

/// Every instruction of a function, as they are now.
pub fn instructions(function: FunctionValue<'_>) -> Vec<Node<'_>> {
    function.get_basic_block_iter().flat_map(Node::all_in).collect()
}

/// Whether this is a call that is still one in the machine code.
pub fn is_real_call(node: Node) -> bool {
    node.callee().is_some() && !node.is_intrinsic_call() && !node.calls(markers::PUBLISH)
}

pub fn is_allocation(node: Node) -> bool {
    node.calls(ALLOCATE_OBJECT) || node.calls(ALLOCATE_ARRAY)
}

/// Facts that together make `condition` have the value `outcome`, and that all hold when it does.
pub fn conjuncts(condition: Node<'_>, outcome: bool) -> Vec<(Node<'_>, bool)> {
    let is = |index, value: bool| condition.operand(index).as_signed() == Some(-i64::from(value));
    let parts = match (condition.opcode(), outcome) {
        (Some(Opcode::LLVMAnd), true) | (Some(Opcode::LLVMOr), false) => [0, 1],
        (Some(Opcode::LLVMSelect), true) if is(2, false) => [0, 1],
        (Some(Opcode::LLVMSelect), false) if is(1, true) => [0, 2],
        (Some(Opcode::LLVMXor), _) if is(1, true) => return conjuncts(condition.operand(0), !outcome),
        _ => return vec![(condition, outcome)],
    };
    parts.into_iter().flat_map(|index| conjuncts(condition.operand(index), outcome)).collect()
}

/// The pointer that an address is an offset from.
pub fn base_of(mut address: Node) -> Node {
    while address.is(Opcode::LLVMGetElementPtr) {
        address = address.operand(0);
    }
    address
}

/// Whether a base is a stack slot, static data or null, none of which is in the heap.
pub fn is_outside_heap(base: Node) -> bool {
    base.is_constant()
        || base.is(Opcode::LLVMAlloca)
        || base.callee().is_some_and(|callee| callee.name().starts_with(b"llvm.threadlocal.address"))
}
