//! The totals of a size report. Its JSON is this, serialised.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::ledger::{Entry, Holder};
use super::owners::{Owners, TIERS};

#[derive(Serialize)]
pub struct Summary {
    /// The executable, whose children are the assemblies.
    #[serde(flatten)]
    pub root: Node,
    /// The most instantiated first.
    pub generics: Vec<Generic>,
    /// From the most effort to the least.
    pub tiers: Vec<TierTotal>,
}

#[derive(Serialize)]
pub struct TierTotal {
    pub name: &'static str,
    pub methods: usize,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct Node {
    pub name: String,
    /// The sum of its children's, if it has any.
    pub bytes: u64,
    /// The largest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Node>,
}

#[derive(Serialize)]
pub struct Generic {
    pub name: String,
    /// Those that have bytes of their own, and so not those that were always inlined or folded.
    pub instantiations: usize,
    pub bytes: u64,
}

impl Summary {
    pub fn new(name: String, entries: &[Entry], owners: &Owners) -> Self {
        let mut leaves: Vec<_> = entries.iter().map(|entry| (owners.path(entry.holder), entry.bytes)).collect();
        leaves.sort();
        Self { root: Node::new(name, &leaves, 0), generics: generics(entries, owners), tiers: tiers(entries, owners) }
    }
}

impl Node {
    /// `leaves` are sorted, and their paths agree up to `depth`.
    fn new(name: String, leaves: &[(Vec<String>, u64)], depth: usize) -> Self {
        let groups = leaves.chunk_by(|(a, _), (b, _)| a.get(depth) == b.get(depth));
        let mut children: Vec<_> =
            groups.filter_map(|group| Some(Self::new(group[0].0.get(depth)?.clone(), group, depth + 1))).collect();
        children.sort_by_key(|child| Reverse(child.bytes));
        Self { name, bytes: leaves.iter().map(|(_, bytes)| bytes).sum(), children }
    }
}

fn generics(entries: &[Entry], owners: &Owners) -> Vec<Generic> {
    let mut totals: BTreeMap<String, (HashSet<_>, u64)> = BTreeMap::new();
    for entry in entries {
        let Some(subject) = owners.subject(entry.holder) else { continue };
        for (name, instantiation) in owners.instantiations(subject) {
            let (instantiations, bytes) = totals.entry(name).or_default();
            instantiations.insert(instantiation);
            *bytes += entry.bytes;
        }
    }
    let mut generics: Vec<_> =
        totals.into_iter().map(|(name, (all, bytes))| Generic { name, instantiations: all.len(), bytes }).collect();
    generics.sort_by_key(|generic| Reverse((generic.instantiations, generic.bytes)));
    generics
}

fn tiers(entries: &[Entry], owners: &Owners) -> Vec<TierTotal> {
    let total = |name| {
        let (mut symbols, mut bytes) = (HashSet::new(), 0);
        for entry in entries {
            if let Holder::Symbol(symbol) = entry.holder
                && owners.tier(symbol) == Some(name)
            {
                symbols.insert(symbol);
                bytes += entry.bytes;
            }
        }
        TierTotal { name, methods: symbols.len(), bytes }
    };
    TIERS.map(total).into()
}
