//! How often each block runs for one call of its function, from a profile's counts or else from the shape of the code.
//!
//! This is Wu and Larus's method: each loop, the innermost first, gets a number of trips from its chance of repeating.

use smallvec::SmallVec;

use crate::{BlockHeat, BlockId, Function, Heat, Likely, Loop, SecondaryMap, Terminator};

// The weights of edges, beside one for an ordinary edge.
const UNLIKELY: f64 = 1.0 / 2000.0;
const OUT_OF_LOOP: f64 = 1.0 / 7.0;
const MAX_TRIPS: f64 = 1e6;

pub struct Frequencies {
    pub of_block: SecondaryMap<BlockId, f64>,
    /// The targets of each block's terminator, each with its chance.
    pub edges: SecondaryMap<BlockId, SmallVec<[(BlockId, f64); 2]>>,
}

impl Frequencies {
    /// `loops` are in the order that [`crate::ControlFlow::loops`] gives.
    pub fn of(function: &Function, blocks: &BlockHeat, loops: &[Loop]) -> Frequencies {
        let (mut depth, mut rank) = (SecondaryMap::<BlockId, u32>::new(), SecondaryMap::<BlockId, usize>::new());
        loops.iter().flat_map(|each| &each.blocks).for_each(|&id| depth[id] += 1);
        blocks.order.iter().enumerate().for_each(|(index, &id)| rank[id] = index);
        let mut this = Frequencies { of_block: SecondaryMap::new(), edges: SecondaryMap::new() };
        for &id in &blocks.order {
            let guess = |next: BlockId| match blocks.heat[next] {
                heat if heat <= Heat::Rare && heat < blocks.heat[id] => UNLIKELY,
                _ if depth[next] < depth[id] => OUT_OF_LOOP,
                _ => 1.0,
            };
            this.edges[id] = chances(&function.blocks[id].terminator, guess);
        }
        let mut trips = SecondaryMap::with_default(1.0);
        for each in loops.iter().rev() {
            let mut order = each.blocks.clone();
            order.sort_unstable_by_key(|&id| rank[id]);
            let repeats = this.spread(&order, &rank, &trips);
            trips[each.header] = 1.0 / (1.0 - repeats).max(1.0 / MAX_TRIPS);
        }
        this.spread(&blocks.order, &rank, &trips);
        this
    }

    /// Runs the first block once. Gives the chance of coming back to it.
    fn spread(
        &mut self,
        order: &[BlockId],
        rank: &SecondaryMap<BlockId, usize>,
        trips: &SecondaryMap<BlockId, f64>,
    ) -> f64 {
        order.iter().for_each(|&id| self.of_block[id] = 0.0);
        self.of_block[order[0]] = 1.0;
        let mut repeats = 0.0;
        for &id in order {
            self.of_block[id] *= trips[id];
            for &(next, chance) in &self.edges[id] {
                let flow = self.of_block[id] * chance;
                if next == order[0] {
                    repeats += flow;
                } else if rank[next] > rank[id] {
                    self.of_block[next] += flow;
                }
            }
        }
        repeats
    }
}

fn chances(terminator: &Terminator, guess: impl Fn(BlockId) -> f64) -> SmallVec<[(BlockId, f64); 2]> {
    let mut edges = SmallVec::<[(BlockId, f64); 2]>::new();
    terminator.for_each_successor(&mut |&next| edges.push((next, guess(next))));
    let counts: &[u64] = match terminator {
        Terminator::Branch { hint: Some(Likely::Counted(counts)), .. } => counts,
        Terminator::Branch { hint: Some(Likely::True), .. } => &[1, 0],
        Terminator::Branch { hint: Some(Likely::False), .. } => &[0, 1],
        Terminator::Switch { counts, .. } => counts,
        _ => &[],
    };
    let counted = counts.iter().map(|&count| count as f64).sum::<f64>().max(1.0);
    edges
        .iter_mut()
        .zip(counts)
        .for_each(|(edge, &count)| edge.1 = if count == 0 { UNLIKELY } else { count as f64 / counted });
    let total: f64 = edges.iter().map(|edge| edge.1).sum();
    edges.iter_mut().for_each(|edge| edge.1 /= total);
    edges
}
