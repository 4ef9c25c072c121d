//! Dominators of any graph with numbered nodes, by the iterative algorithm of Cooper, Harvey and Kennedy.

const UNREACHED: u32 = u32::MAX;

/// Answers in constant time whether one node dominates another. Node 0 is the entry.
pub struct Dominators {
    /// The nodes that the entry reaches, in reverse postorder.
    order: Vec<usize>,
    /// For each node, the numbers that a preorder walk of the dominator tree gives to it and its descendants.
    spans: Vec<std::ops::Range<u32>>,
    /// The immediate dominator of each node.
    parents: Vec<usize>,
}

impl Dominators {
    pub fn new(successors: &[impl AsRef<[usize]>]) -> Dominators {
        let order = crate::reverse_postorder(successors.len(), |node| successors[node].as_ref().iter().copied());
        let parents = immediate_dominators(successors, &order);
        let mut sizes = vec![1; order.len()];
        for rank in (1..order.len()).rev() {
            sizes[parents[rank] as usize] += sizes[rank];
        }
        let mut spans = vec![UNREACHED..UNREACHED; successors.len()];
        let mut next_child = vec![0; order.len()];
        for (rank, &node) in order.iter().enumerate() {
            let parent = parents[rank] as usize;
            let start = next_child[parent];
            next_child[parent] += sizes[rank];
            next_child[rank] = start + 1;
            spans[node] = start..start + sizes[rank];
        }
        let mut parent_nodes = vec![0; successors.len()];
        order.iter().zip(parents).for_each(|(&node, rank)| parent_nodes[node] = order[rank as usize]);
        Dominators { order, spans, parents: parent_nodes }
    }

    /// Whether every path from the entry to `node` passes `dominator`. False if either is unreachable.
    pub fn dominates(&self, dominator: usize, node: usize) -> bool {
        self.spans[dominator].contains(&self.spans[node].start)
    }

    /// The immediate dominator of a reachable node. The entry is its own.
    pub fn parent(&self, node: usize) -> usize {
        self.parents[node]
    }

    /// The reachable nodes with their depths, in a preorder walk of the dominator tree.
    pub fn preorder(&self) -> Vec<(usize, usize)> {
        let mut walk = vec![(0, 0); self.order.len()];
        for &node in &self.order[1..] {
            let (_, parent_depth) = walk[self.spans[self.parents[node]].start as usize];
            walk[self.spans[node].start as usize] = (node, parent_depth + 1);
        }
        walk
    }

    /// The nodes that the entry reaches, each before those it dominates.
    pub fn reverse_postorder(&self) -> &[usize] {
        &self.order
    }
}

/// Both the index and the values of the result are positions in `order`.
fn immediate_dominators(successors: &[impl AsRef<[usize]>], order: &[usize]) -> Vec<u32> {
    let mut ranks = vec![UNREACHED; successors.len()];
    for (rank, &node) in order.iter().enumerate() {
        ranks[node] = rank as u32;
    }
    let mut parents = vec![UNREACHED; order.len()];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (rank, &node) in order.iter().enumerate() {
            for &next in successors[node].as_ref() {
                let next = ranks[next] as usize;
                let mut common = rank as u32;
                let mut other = if parents[next] == UNREACHED { common } else { parents[next] };
                while common != other {
                    let deeper = if common > other { &mut common } else { &mut other };
                    *deeper = parents[*deeper as usize];
                }
                changed |= std::mem::replace(&mut parents[next], common) != common;
            }
        }
    }
    parents
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches_avoiding(graph: &[Vec<usize>], target: usize, avoided: Option<usize>) -> bool {
        let mut seen = vec![false; graph.len()];
        let mut stack = vec![0];
        while let Some(node) = stack.pop() {
            if Some(node) != avoided && !std::mem::replace(&mut seen[node], true) {
                stack.extend(&graph[node]);
            }
        }
        seen[target]
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut seed = 1_u64;
        let mut random = |bound: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % bound
        };
        for _ in 0..3000 {
            let size = 1 + random(12);
            let graph: Vec<Vec<usize>> = (0..size).map(|_| (0..random(4)).map(|_| random(size)).collect()).collect();
            let dominators = Dominators::new(&graph);
            for (a, b) in (0..size).flat_map(|a| (0..size).map(move |b| (a, b))) {
                let expected = reaches_avoiding(&graph, b, None) && !reaches_avoiding(&graph, b, Some(a));
                assert_eq!(dominators.dominates(a, b), expected, "{a} over {b} in {graph:?}");
            }
        }
    }
}
