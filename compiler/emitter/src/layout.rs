//! Orders the blocks so that each loop is in one piece and rare code comes last.

use cilc_ir::{
    BlockHeat, BlockId, ControlFlow, EntityRef, Frequencies, Function, Heat, SecondaryMap, reverse_postorder,
};
use smallvec::SmallVec;

use crate::Goal;

/// The frequency of a block that runs once.
pub const ONCE: u64 = 64;
/// Where it is only guessed, each loop multiplies it by this.
const TRIPS: u64 = 8;
const MAX_DEPTH: usize = 5;
/// A block goes last if it runs for less than this share of the trips of its loop, or of the calls.
const RARE_SHARE: f64 = 0.03;

pub struct Layout {
    /// The reachable blocks, each before those it dominates.
    pub definition_order: Vec<BlockId>,
    pub order: Vec<BlockId>,
    pub frequency: SecondaryMap<BlockId, u64>,
}

impl Layout {
    pub fn of(function: &Function, goal: Goal) -> Layout {
        let blocks = BlockHeat::of(function);
        let has_loop = blocks.order.iter().any(|&id| blocks.may_repeat[id]);
        let loops = if has_loop { ControlFlow::of(function).loops() } else { Vec::new() };
        let frequencies = (goal == Goal::Speed).then(|| Frequencies::of(function, &blocks, &loops));
        let mut order =
            frequencies.as_ref().map_or_else(|| blocks.order.clone(), |known| likely_order(function, known));
        let mut rank = SecondaryMap::<BlockId, u32>::new();
        order.iter().zip(0..).for_each(|(&id, index)| rank[id] = index);
        // The ranks of the headers of the loops round each block, the outermost first.
        let mut headers = SecondaryMap::<BlockId, SmallVec<[u32; 4]>>::new();
        let mut innermost = SecondaryMap::with_default(Function::ENTRY);
        for each in &loops {
            each.blocks.iter().for_each(|&id| headers[id].push(rank[each.header]));
            each.blocks.iter().for_each(|&id| innermost[id] = each.header);
            // A header that tests for the end goes last, so that an iteration takes one jump and not two.
            let mut leaves = false;
            function.blocks[each.header]
                .terminator
                .for_each_successor(&mut |&next| leaves |= headers[next].last() != Some(&rank[each.header]));
            if leaves {
                rank[each.header] = u32::MAX;
            }
        }
        let is_rare = |id: BlockId| {
            let is_seldom = |known: &Frequencies| {
                let of_header = known.of_block[innermost[id]];
                known.of_block[id] < RARE_SHARE * of_header || function.hot && of_header < RARE_SHARE
            };
            blocks.heat[id] <= Heat::Rare || frequencies.as_ref().is_some_and(|known| function.hot && is_seldom(known))
        };
        let path = |id: BlockId| headers[id].iter().copied().chain([rank[id]]);
        order.sort_by(|&a, &b| is_rare(a).cmp(&is_rare(b)).then_with(|| path(a).cmp(path(b))));
        let mut frequency = SecondaryMap::new();
        for &id in &order {
            frequency[id] = match &frequencies {
                Some(known) => ((known.of_block[id] * ONCE as f64) as u64).clamp(1, u32::MAX.into()),
                // An instruction takes the same room wherever it is.
                None if goal == Goal::Size => ONCE * (1 + headers[id].len() as u64),
                None if is_rare(id) => 1,
                None => ONCE * TRIPS.pow(headers[id].len().min(MAX_DEPTH) as u32),
            };
        }
        Layout { definition_order: blocks.order, order, frequency }
    }
}

/// A reverse postorder in which each block is followed by its likeliest successor, where that can be.
fn likely_order(function: &Function, frequencies: &Frequencies) -> Vec<BlockId> {
    let successors = |index| {
        let (id, mut edges) = (BlockId::new(index), frequencies.edges[BlockId::new(index)].clone());
        edges.sort_by(|a, b| b.1.total_cmp(&a.1));
        edges.into_iter().map(|(next, _)| next).chain(function.blocks[id].unwind).map(BlockId::index)
    };
    reverse_postorder(function.blocks.len(), successors).into_iter().map(BlockId::new).collect()
}
