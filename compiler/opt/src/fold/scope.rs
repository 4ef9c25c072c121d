//! What is known at one point of the walk: the values that are replaced, and the operations that have been computed.

use std::collections::hash_map::Entry;

use cilc_ir::{Op, Operand, Replacements, Ty, ValueId};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Scope {
    replacements: Replacements,
    /// The constants that branches have shown values to be.
    assumptions: Replacements,
    results: FxHashMap<(Op, Ty), Operand>,
    /// What to undo on leaving each dominator.
    changes: Vec<Change>,
    /// For each dominator of the current block, how many changes there were before it.
    marks: Vec<usize>,
}

enum Change {
    Value(ValueId),
    /// With the result that it had.
    Result((Op, Ty), Option<Operand>),
}

impl Scope {
    /// Forgets what was learned in the blocks that are not among the first `depth` dominators.
    pub fn enter(&mut self, depth: usize) {
        let kept = self.marks.get(depth).copied().unwrap_or(self.changes.len());
        for change in self.changes.drain(kept..).rev() {
            match change {
                Change::Value(value) => self.assumptions.unset(value),
                Change::Result(key, None) => _ = self.results.remove(&key),
                Change::Result(key, Some(earlier)) => _ = self.results.insert(key, earlier),
            }
        }
        self.marks.truncate(depth);
        self.marks.push(kept);
    }

    pub fn resolve(&self, operand: Operand) -> Operand {
        self.assumptions.resolve(self.replacements.resolve(operand))
    }

    /// The same for an argument of a jump. That may be from an earlier iteration than the value which was tested.
    pub fn resolve_anywhere(&self, operand: Operand) -> Operand {
        self.replacements.resolve(operand)
    }

    /// For all of the value's uses.
    pub fn replace(&mut self, value: ValueId, replacement: Operand) {
        self.replacements.set(value, replacement);
    }

    /// For the uses that the current block dominates. The value must have no replacement yet.
    pub fn assume_value(&mut self, value: ValueId, constant: Operand) {
        self.assumptions.set(value, constant);
        self.changes.push(Change::Value(value));
    }

    pub fn assume_result(&mut self, op: Op, ty: Ty, constant: Operand) {
        let earlier = self.results.insert((op.clone(), ty), constant);
        self.changes.push(Change::Result((op, ty), earlier));
    }

    /// The result of a dominating instruction with this operation.
    pub fn result_of(&self, op: Op, ty: Ty) -> Option<Operand> {
        self.results.get(&(op, ty)).map(|&result| self.resolve(result))
    }

    /// The same, but if there is none then this instruction becomes it.
    pub fn number(&mut self, op: &Op, ty: Ty, result: ValueId) -> Option<Operand> {
        match self.results.entry((op.clone(), ty)) {
            Entry::Occupied(earlier) => Some(*earlier.get()),
            Entry::Vacant(entry) => {
                self.changes.push(Change::Result(entry.key().clone(), None));
                entry.insert(Operand::Value(result));
                None
            }
        }
    }
}
