//! Orders the blocks so that each loop is in one piece and rare code comes last.

use cilc_ir::{BlockHeat, BlockId, ControlFlow, Function, Heat, SecondaryMap};
use smallvec::SmallVec;

/// The frequency of a block that runs once. Each loop round it multiplies that by as much.
pub const ONCE: u64 = 8;
const MAX_DEPTH: usize = 5;

pub struct Layout {
    /// The reachable blocks, each before those it dominates.
    pub definition_order: Vec<BlockId>,
    pub order: Vec<BlockId>,
    pub frequency: SecondaryMap<BlockId, u64>,
}

impl Layout {
    pub fn of(function: &Function) -> Layout {
        let BlockHeat { order: definition_order, heat, may_repeat } = BlockHeat::of(function);
        let mut rank = SecondaryMap::<BlockId, u32>::new();
        definition_order.iter().zip(0..).for_each(|(&id, index)| rank[id] = index);
        // The ranks of the headers of the loops round each block, the outermost first.
        let mut headers = SecondaryMap::<BlockId, SmallVec<[u32; 4]>>::new();
        let has_loop = definition_order.iter().any(|&id| may_repeat[id]);
        for each in if has_loop { ControlFlow::of(function).loops() } else { Vec::new() } {
            each.blocks.iter().for_each(|&id| headers[id].push(rank[each.header]));
            // A header that tests for the end goes last, so that an iteration takes one jump and not two.
            let mut leaves = false;
            function.blocks[each.header]
                .terminator
                .for_each_successor(&mut |&next| leaves |= headers[next].last() != Some(&rank[each.header]));
            if leaves {
                rank[each.header] = u32::MAX;
            }
        }
        let is_rare = |id: BlockId| heat[id] <= Heat::Rare;
        let mut order = definition_order.clone();
        let path = |id: BlockId| headers[id].iter().copied().chain([rank[id]]);
        order.sort_by(|&a, &b| is_rare(a).cmp(&is_rare(b)).then_with(|| path(a).cmp(path(b))));
        let mut frequency = SecondaryMap::new();
        for &id in &order {
            frequency[id] = if is_rare(id) { 1 } else { ONCE.pow(1 + headers[id].len().min(MAX_DEPTH) as u32) };
        }
        Layout { definition_order, order, frequency }
    }
}
