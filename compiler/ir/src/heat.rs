//! How often each block of a function is likely to run, from the shape of its control flow.

use crate::{BlockId, Function, Likely, SecondaryMap, Terminator};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Heat {
    /// Certain to throw, or reached only by an exception.
    #[default]
    Exceptional,
    /// Behind a branch that is marked unlikely, or that a profile never saw taken.
    Rare,
    Normal,
    InLoop,
}

pub struct BlockHeat {
    /// The reachable blocks, each before those it dominates.
    pub order: Vec<BlockId>,
    pub heat: SecondaryMap<BlockId, Heat>,
    /// False for a block that certainly runs at most once per call.
    pub may_repeat: SecondaryMap<BlockId, bool>,
}

impl BlockHeat {
    pub fn of(function: &Function) -> BlockHeat {
        let order = function.reverse_postorder();
        let may_repeat = function.blocks_that_may_repeat(&order);
        let doomed = doomed_blocks(function, &order);
        let mut heat = SecondaryMap::new();
        heat[Function::ENTRY] = Heat::Normal;
        for &id in &order {
            let terminator = &function.blocks[id].terminator;
            let unlikely = match *terminator {
                Terminator::Branch { if_false, hint: Some(Likely::True | Likely::Counted([_, 0])), .. } => {
                    Some(if_false)
                }
                Terminator::Branch { if_true, hint: Some(Likely::False | Likely::Counted([0, _])), .. } => {
                    Some(if_true)
                }
                _ => None,
            };
            // A function that never returns may be the program's main work, so only the step into doom counts.
            terminator.for_each_successor(&mut |&next| {
                if doomed[id] || !doomed[next] {
                    let inherited = heat[id].min(if unlikely == Some(next) { Heat::Rare } else { Heat::Normal });
                    heat[next] = heat[next].max(inherited);
                }
            });
            if heat[id] == Heat::Normal && may_repeat[id] {
                heat[id] = Heat::InLoop;
            }
        }
        BlockHeat { order, heat, may_repeat }
    }
}

/// The blocks that can neither return nor loop.
fn doomed_blocks(function: &Function, order: &[BlockId]) -> SecondaryMap<BlockId, bool> {
    let mut doomed = SecondaryMap::new();
    for &id in order.iter().rev() {
        let terminator = &function.blocks[id].terminator;
        let mut all = !matches!(terminator, Terminator::Return(_) | Terminator::TailCall(_));
        terminator.for_each_successor(&mut |&next| all &= doomed[next]);
        doomed[id] = all;
    }
    doomed
}
