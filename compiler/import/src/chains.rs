//! A cache for questions whose answers ask further questions, in chains that generic code can make endless.
//!
//! A question gets no answer if it is part of a cycle, or starts a chain of more than `MAX` questions. Both are
//! properties of the question, so no answer depends on what was asked before.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Chains<K, V, const MAX: usize> {
    known: RefCell<FxHashMap<K, Known<V>>>,
    /// The questions that wait for an answer, the outermost first.
    waiting: RefCell<Vec<Waiting<K>>>,
}

#[derive(Clone)]
struct Known<V> {
    answer: Option<V>,
    /// The length of the longest chain that it starts. That of a cycle has no end.
    length: usize,
}

struct Waiting<K> {
    question: K,
    /// That of the longest chain below it, so far.
    length: usize,
    /// A chain below it was cut short only because of those above it.
    is_cut_short: bool,
}

impl<K, V, const MAX: usize> Default for Chains<K, V, MAX> {
    fn default() -> Self {
        Chains { known: RefCell::default(), waiting: RefCell::default() }
    }
}

impl<K: Copy + Eq + Hash, V: Clone, const MAX: usize> Chains<K, V, MAX> {
    /// `compute` may ask other questions.
    pub fn answer(&self, question: K, compute: impl FnOnce() -> Option<V>) -> Option<V> {
        let cached = self.known.borrow().get(&question).cloned();
        let Known { answer, length } = cached.unwrap_or_else(|| self.compute(question, compute));
        let mut waiting = self.waiting.borrow_mut();
        let Some(asker) = waiting.last_mut() else { return answer };
        asker.length = asker.length.max(length);
        answer.filter(|_| length < MAX)
    }

    /// The answer, if the question has been asked.
    pub fn cached(&self, question: K) -> Option<V> {
        self.known.borrow().get(&question)?.answer.clone()
    }

    pub fn retain(&self, keeps: impl Fn(&K) -> bool) {
        self.known.borrow_mut().retain(|question, _| keeps(question));
    }

    pub fn is_busy(&self) -> bool {
        !self.waiting.borrow().is_empty()
    }

    fn compute(&self, question: K, compute: impl FnOnce() -> Option<V>) -> Known<V> {
        let mut waiting = self.waiting.borrow_mut();
        // Those already waiting lead into the cycle, so their chains have no end either.
        if waiting.iter().any(|earlier| earlier.question == question) {
            return Known { answer: None, length: usize::MAX };
        }
        if waiting.len() == MAX {
            waiting[1..].iter_mut().for_each(|earlier| earlier.is_cut_short = true);
            return Known { answer: None, length: usize::MAX };
        }
        // Once a question is known to get no answer, its other branches need not be followed.
        if waiting.last().is_some_and(|asker| asker.length >= MAX) {
            return Known { answer: None, length: 0 };
        }
        waiting.push(Waiting { question, length: 0, is_cut_short: false });
        drop(waiting);
        // The type system's loader may unwind.
        let stop_waiting = scopeguard::guard((), |()| _ = self.waiting.borrow_mut().pop());
        let answer = compute();
        let &Waiting { length, is_cut_short, .. } = self.waiting.borrow().last().expect("it was pushed above");
        drop(stop_waiting);
        let known = Known { answer: answer.filter(|_| length < MAX), length: length.saturating_add(1) };
        if !is_cut_short {
            self.known.borrow_mut().insert(question, known.clone());
        }
        known
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of steps from `start` to zero.
    fn steps(chains: &Chains<u32, u32, 4>, next: &impl Fn(u32) -> u32, start: u32) -> Option<u32> {
        chains.answer(start, || if start == 0 { Some(0) } else { Some(steps(chains, next, next(start))? + 1) })
    }

    #[test]
    fn answers_do_not_depend_on_the_order_of_the_questions() {
        let next = |number| if number == 7 { 8 } else { number - 1 };
        let expected = [Some(0), Some(1), Some(2), Some(3), None, None, None, None, None, None];
        for order in [[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [9, 8, 7, 6, 5, 4, 3, 2, 1, 0], [5, 3, 8, 4, 0, 9, 2, 7, 1, 6]] {
            let chains = Chains::default();
            for start in order {
                assert_eq!(steps(&chains, &next, start), expected[start as usize], "{start} in {order:?}");
            }
        }
    }
}
