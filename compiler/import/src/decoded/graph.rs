//! The basic blocks of a method body, and an order in which to import them.

use std::ops::Range;

use cilc_metadata::{ClauseKind, ExceptionClause, Instruction};

use crate::error::{Result, invalid};

pub struct Graph {
    /// By offset.
    pub blocks: Vec<IlBlock>,
}

pub struct IlBlock {
    pub offset: u32,
    /// Positions in the decoded body.
    pub instructions: Range<usize>,
    /// The position in reverse postorder, so that outside loops a block comes after all its predecessors.
    pub rank: usize,
    /// Whether some predecessor does not come earlier.
    pub is_loop_header: bool,
}

impl Graph {
    pub fn new(code: &[(u32, Instruction)], clauses: &[ExceptionClause]) -> Result<Graph> {
        let mut graph = Graph { blocks: split(code, clauses)? };
        let mut successors: Vec<Vec<usize>> = Vec::with_capacity(graph.blocks.len());
        for (index, block) in graph.blocks.iter().enumerate() {
            let last = &code[block.instructions.end - 1].1;
            let mut next: Vec<usize> = last.targets().iter().map(|&target| graph.index_of(target)).collect();
            next.extend(Some(index + 1).filter(|&after| last.falls_through() && after < graph.blocks.len()));
            successors.push(next);
        }
        for clause in clauses {
            let filter = if let ClauseKind::Filter(start) = clause.kind { Some(start) } else { None };
            let entries = filter.into_iter().chain([clause.handler.start]).map(|start| graph.index_of(start));
            successors[graph.index_of(clause.protected.start)].extend(entries);
        }
        graph.rank(&successors);
        Ok(graph)
    }

    /// The block that starts at a branch target or a handler's boundary.
    pub fn index_of(&self, offset: u32) -> usize {
        self.blocks.partition_point(|block| block.offset < offset)
    }

    fn rank(&mut self, successors: &[Vec<usize>]) {
        let order = cilc_ir::reverse_postorder(self.blocks.len(), |index| successors[index].iter().rev().copied());
        // The blocks that nothing reaches keep rank 0, ahead of all these.
        for (rank, &index) in (self.blocks.len() - order.len()..).zip(&order) {
            self.blocks[index].rank = rank;
        }
        for from in order {
            for &target in &successors[from] {
                self.blocks[target].is_loop_header |= self.blocks[target].rank <= self.blocks[from].rank;
            }
        }
    }
}

fn split(code: &[(u32, Instruction)], clauses: &[ExceptionClause]) -> Result<Vec<IlBlock>> {
    let Some(&(last_offset, _)) = code.last() else { return invalid!("the method has no instructions") };
    let mut starts = vec![0];
    for (position, (_, instruction)) in code.iter().enumerate() {
        starts.extend(instruction.targets());
        if !instruction.falls_through()
            || !instruction.targets().is_empty()
            || matches!(instruction, Instruction::Switch(_))
        {
            starts.extend(code.get(position + 1).map(|&(offset, _)| offset));
        }
    }
    for clause in clauses {
        starts.extend([clause.protected.start, clause.handler.start]);
        starts.extend([clause.protected.end, clause.handler.end].into_iter().filter(|&end| end <= last_offset));
        if let ClauseKind::Filter(start) = clause.kind {
            starts.push(start);
        }
    }
    starts.sort_unstable();
    starts.dedup();

    let mut blocks: Vec<IlBlock> = Vec::with_capacity(starts.len());
    for offset in starts {
        let Ok(first) = code.binary_search_by_key(&offset, |&(offset, _)| offset) else {
            return invalid!("an exception clause starts or ends inside an instruction, at IL_{offset:04x}");
        };
        if let Some(previous) = blocks.last_mut() {
            previous.instructions.end = first;
        }
        blocks.push(IlBlock { offset, instructions: first..code.len(), rank: 0, is_loop_header: false });
    }
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use cilc_metadata::BranchCondition;

    use super::*;

    #[test]
    fn a_loop_entered_at_its_test_has_the_test_as_header() {
        let code = [
            (0, Instruction::Branch { condition: BranchCondition::Always, target: 3 }),
            (2, Instruction::Nop),
            (3, Instruction::LoadArg(0)),
            (4, Instruction::Branch { condition: BranchCondition::True, target: 2 }),
            (6, Instruction::Return),
        ];
        let graph = Graph::new(&code, &[]).unwrap();
        let headers: Vec<u32> =
            graph.blocks.iter().filter(|block| block.is_loop_header).map(|block| block.offset).collect();
        assert_eq!(headers, [3]);
        assert!(graph.blocks[graph.index_of(3)].rank < graph.blocks[graph.index_of(2)].rank);
    }
}
