//! Solves a system of subset constraints over sets of classes.
//!
//! Every step only adds to a node, so the least solution is unique, whatever the order of the steps.

use cilc_ir::{ClassSet, SymbolId};
use rustc_hash::FxHashMap;

use super::MAX_CLASSES;

/// Stands for all the references that one value, field or static can hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

/// What a node holds, as an index into [`Solution::sets`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SetId(u32);

/// Only null has been seen so far.
const EMPTY: SetId = SetId(0);
const ANY: SetId = SetId(u32::MAX);

#[derive(Default)]
pub struct System<'h> {
    node_count: u32,
    edges: Vec<(Node, Node)>,
    /// `None` stands for any class.
    seeds: Vec<(Node, Option<ClassSet>)>,
    /// The classes of a node's declared type.
    bounds: FxHashMap<Node, &'h ClassSet>,
}

#[derive(Default)]
pub struct Solution {
    held: Vec<SetId>,
    sets: Vec<ClassSet>,
    ids: FxHashMap<ClassSet, SetId>,
}

impl<'h> System<'h> {
    /// The first of `count` new nodes, which are numbered in a row.
    pub fn add_nodes(&mut self, count: usize) -> Node {
        self.node_count += count as u32;
        Node(self.node_count - count as u32)
    }

    pub fn flow(&mut self, from: Node, to: Node) {
        self.edges.push((from, to));
    }

    pub fn seed(&mut self, node: Node, classes: impl IntoIterator<Item = SymbolId>) {
        self.seeds.push((node, Some(ClassSet::new(classes, true))));
    }

    pub fn seed_any(&mut self, node: Node) {
        self.seeds.push((node, None));
    }

    /// Code that the program does not have may add to the node.
    pub fn doubt(&mut self, node: Node) {
        self.seeds.push((node, Some(ClassSet::new([], false))));
    }

    pub fn bound(&mut self, node: Node, declared: &'h ClassSet) {
        self.bounds.insert(node, declared);
    }

    pub fn solve(mut self) -> Solution {
        let mut solution = Solution { held: vec![EMPTY; self.node_count as usize], ..Solution::default() };
        solution.intern(ClassSet::new([], true));
        self.edges.sort_unstable();
        self.edges.dedup();
        let mut changed = Vec::new();
        for (node, seed) in self.seeds {
            let seed = seed.map_or(ANY, |set| solution.intern(set));
            changed.extend(solution.add(node, seed, self.bounds.get(&node).copied()).then_some(node));
        }
        while let Some(from) = changed.pop() {
            let edges = &self.edges[self.edges.partition_point(|&(start, _)| start < from)..];
            for &(_, to) in edges.iter().take_while(|&&(start, _)| start == from) {
                let has_changed = solution.add(to, solution.held[from.0 as usize], self.bounds.get(&to).copied());
                changed.extend(has_changed.then_some(to));
            }
        }
        solution
    }
}

impl Solution {
    /// `None` if the node can hold any class. So does one that seems to hold none, as nothing is gained by trusting that.
    pub fn classes(&self, node: Node) -> Option<&ClassSet> {
        self.set(self.held[node.0 as usize]).filter(|set| !set.classes.is_empty())
    }

    fn set(&self, id: SetId) -> Option<&ClassSet> {
        self.sets.get(id.0 as usize)
    }

    fn intern(&mut self, set: ClassSet) -> SetId {
        if set.classes.len() > MAX_CLASSES {
            return ANY;
        }
        *self.ids.entry(set).or_insert_with_key(|set| {
            self.sets.push(set.clone());
            SetId(self.sets.len() as u32 - 1)
        })
    }

    /// Says whether the node holds more than it did.
    fn add(&mut self, node: Node, incoming: SetId, bound: Option<&ClassSet>) -> bool {
        let old = self.held[node.0 as usize];
        if old == ANY {
            return false;
        }
        let incoming = bound.map_or(incoming, |bound| self.narrow(incoming, bound));
        let new = match (self.set(old), self.set(incoming)) {
            _ if old == EMPTY || old == incoming => incoming,
            (Some(a), Some(b)) => {
                self.intern(ClassSet::new(a.classes.iter().chain(&*b.classes).copied(), a.is_proof && b.is_proof))
            }
            _ => ANY,
        };
        self.held[node.0 as usize] = new;
        new != old
    }

    /// What is left of a set in a place with a declared type. More going in never leaves less.
    fn narrow(&mut self, incoming: SetId, bound: &ClassSet) -> SetId {
        let is_small_proof = bound.is_proof && bound.classes.len() <= MAX_CLASSES;
        let Some(set) = self.set(incoming).filter(|set| set.is_proof || !is_small_proof) else {
            return self.intern(bound.clone());
        };
        if set.classes.iter().all(|&class| bound.contains(class)) {
            return incoming;
        }
        let inside = set.classes.iter().copied().filter(|&class| bound.contains(class));
        self.intern(ClassSet::new(inside, set.is_proof && bound.is_proof))
    }
}
