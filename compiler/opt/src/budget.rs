//! Bounds how much of a large program is hot, and how much is warm.
//!
//! In a compiler, or any program whose parts call each other in rings, the estimate finds nearly everything busy. But the
//! more code has a level, the less of the program's time each part of it can take. So the levels are served from the
//! top, each whole or not at all, which also keeps an edit from moving the line.

use std::cmp::Reverse;

use cilc_ir::Tier;

use crate::hotness::{Level, NEVER};

// In roughly machine instructions, before inlining. Most programs have less than the first in all.
const MAX_HOT: u64 = 300_000;
/// Of that, in busy loops, which inlining makes some ten times as large.
const MAX_BUSY: u64 = 120_000;
const MAX_HOT_AND_WARM: u64 = 1_500_000;

/// A busy function's loop has this level. If it is a kernel, it is hot whatever the budget.
const BUSY_LOOP: Level = 1;
/// The same for the application and warmth.
const APPLICATION: Level = 0;

/// The least levels that there is room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Floors {
    pub hot: Level,
    pub warm: Level,
}

/// A function's level, and its size.
pub type Claim = (Level, u32);

impl Floors {
    /// `hot` and `warm` are the functions that would be so if there were no limit.
    pub fn of(hot: Vec<Claim>, warm: Vec<Claim>) -> Floors {
        let both = [&hot[..], &warm].concat();
        let busy = hot.iter().copied().filter(|&(level, _)| level >= BUSY_LOOP).collect();
        Floors {
            hot: floor(hot, MAX_HOT).max(floor(busy, MAX_BUSY)),
            warm: floor(both, MAX_HOT_AND_WARM).min(APPLICATION),
        }
    }

    pub fn highest_tier(self, level: Level, has_kernel: impl FnOnce() -> bool) -> Tier {
        if level >= self.hot || level >= BUSY_LOOP && has_kernel() {
            Tier::Hot
        } else if level >= self.warm {
            Tier::Warm
        } else {
            Tier::Cold
        }
    }
}

fn floor(mut claims: Vec<Claim>, budget: u64) -> Level {
    claims.sort_unstable_by_key(|&(level, _)| Reverse(level));
    let mut spent = 0;
    let first_refused = claims.into_iter().find(|&(_, size)| {
        spent += u64::from(size);
        spent > budget
    });
    first_refused.map_or(NEVER, |(level, _)| level + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_program_has_no_floors() {
        assert_eq!(Floors::of(vec![(0, 1000), (-9, 1000)], vec![(-12, 1000)]), Floors { hot: NEVER, warm: NEVER });
    }

    #[test]
    fn a_level_that_does_not_fit_goes_whole() {
        let hot = vec![(-3, 10), (0, 100_000), (-3, 250_000), (-1, 100_000)];
        assert_eq!(Floors::of(hot, vec![(-6, 500_000), (-7, 900_000)]), Floors { hot: -2, warm: -6 });
    }

    #[test]
    fn kernels_and_the_application_outrank_the_budget() {
        let floors = Floors::of(vec![(6, 200_000), (0, 2_000_000)], Vec::new());
        let tiers = [(6, true), (6, false), (0, true), (-1, true)].map(|it| floors.highest_tier(it.0, || it.1));
        assert_eq!(tiers, [Tier::Hot, Tier::Warm, Tier::Warm, Tier::Cold]);
    }
}
