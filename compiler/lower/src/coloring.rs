//! Gives each selector a position in the dispatch tables, so that every virtual, interface and generic virtual call is
//! one load at a constant offset. Selectors share a position when no type answers both.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The position of each selector, given the types that answer it.
pub fn assign_positions<T: Copy + Eq + Hash>(receivers: &[Vec<T>]) -> Vec<u32> {
    let mut order: Vec<usize> = (0..receivers.len()).collect();
    // Widely shared selectors go first, which keeps most tables short.
    order.sort_by_key(|&selector| Reverse(size_class(receivers[selector].len())));

    let mut taken: FxHashMap<T, Vec<u64>> = FxHashMap::default();
    let mut positions = vec![0; receivers.len()];
    for selector in order {
        let mut blocked: Vec<u64> = Vec::new();
        for words in receivers[selector].iter().filter_map(|receiver| taken.get(receiver)) {
            blocked.resize(blocked.len().max(words.len()), 0);
            blocked.iter_mut().zip(words).for_each(|(all, word)| *all |= word);
        }
        let word = blocked.iter().position(|&bits| bits != u64::MAX).unwrap_or(blocked.len());
        let bit = blocked.get(word).map_or(0, |bits| bits.trailing_ones());
        for &receiver in &receivers[selector] {
            let words = taken.entry(receiver).or_default();
            words.resize(words.len().max(word + 1), 0);
            words[word] |= 1 << bit;
        }
        positions[selector] = word as u32 * u64::BITS + bit;
    }
    positions
}

/// Positions are compiled into code, so one that moves costs a rebuild of every unit that uses it. With coarse classes,
/// the few types that an edit adds seldom change the order.
fn size_class(receivers: usize) -> u32 {
    receivers.max(1).ilog(64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unrelated_selectors_share_a_position() {
        assert_eq!(assign_positions(&[vec![0], Vec::from_iter(0..100), vec![1]]), [1, 0, 1]);
    }

    #[test]
    fn a_few_more_receivers_move_no_selector() {
        let positions = |more: u32| assign_positions(&[Vec::from_iter(0..21), Vec::from_iter(0..20 + more)]);
        assert_eq!(positions(0), positions(5));
    }

    #[test]
    fn no_type_has_two_selectors_in_one_position() {
        let mut seed = 12345_u32;
        let mut one_in_three = || {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 16).is_multiple_of(3)
        };
        let receivers: Vec<Vec<u32>> = (0..400).map(|_| (0..12).filter(|_| one_in_three()).collect()).collect();
        let positions = assign_positions(&receivers);
        let mut seen = std::collections::HashSet::new();
        for (types, position) in receivers.iter().zip(positions) {
            assert!(types.iter().all(|&ty| seen.insert((ty, position))));
        }
    }
}
