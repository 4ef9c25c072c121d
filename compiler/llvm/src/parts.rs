//! The parts of a unit that compile on their own, so that an edit costs what it changed and not the whole unit.
//!
//! A part of the emitter's is one function. One of LLVM's is some functions that no other member mentions, and that mention
//! no other: its passes learn nothing across such a line, so the code is what the whole unit would have given.

use cilc_ir::{Fingerprint, SymbolId};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::plan::{self, Linkage, Member};
use crate::{Result, Unit};

/// In IR instructions. Each part costs LLVM as much as a hundred of those, so smaller ones are put together.
const LEAST_SIZE: u64 = 200;

/// What was compiled for the units that an edit has displaced. It is valid only for the compiler that made it.
#[derive(Default)]
pub struct Parts<'a>(FxHashMap<[u8; 16], &'a [u8]>);

/// Compiles the parts of one unit that [`Parts`] lacks, and lists them all for a later build.
pub struct Reuse<'a> {
    earlier: &'a Parts<'a>,
    list: Vec<u8>,
    /// How many parts it has taken from those.
    pub count: usize,
}

impl<'a> Parts<'a> {
    /// Takes what [`Reuse::into_list`] gave.
    pub fn add(&mut self, mut list: &'a [u8]) {
        while let Ok(((key, part), rest)) = postcard::take_from_bytes(list) {
            self.0.insert(key, part);
            list = rest;
        }
    }
}

impl<'a> Reuse<'a> {
    pub fn of(earlier: &'a Parts<'a>) -> Reuse<'a> {
        Reuse { earlier, list: Vec::new(), count: 0 }
    }

    pub fn into_list(self) -> Vec<u8> {
        self.list
    }

    /// The compiler that the tests use compiles each part anyway, to show that nothing escapes its key.
    pub(crate) fn part(&mut self, key: Fingerprint, compile: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let part = match self.earlier.0.get(&key.0) {
            Some(&earlier) => {
                debug_assert!(compile()? == earlier, "another part has this key");
                self.count += 1;
                earlier.to_vec()
            }
            None => compile()?,
        };
        self.list = postcard::to_extend(&(key.0, Bytes(&part)), std::mem::take(&mut self.list))?;
        Ok(part)
    }
}

/// Is written at once, and not as a sequence of numbers. It is read as a `&[u8]`.
pub(crate) struct Bytes<'a>(pub &'a [u8]);

impl serde::Serialize for Bytes<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl<'p> Unit<'p> {
    /// LLVM's parts. They depend only on what the unit's key covers, and so not on names.
    pub(crate) fn parts(&self) -> Vec<Unit<'p>> {
        let (copies, own): (Vec<Member>, Vec<Member>) = self.members.iter().partition(|it| it.linkage == Linkage::Copy);
        // Joining objects would break their DWARF.
        if self.is_described() || own.iter().any(|member| self.program.function(member.symbol).is_none()) {
            return vec![self.with_members(self.members.clone())];
        }
        let (mut parts, mut small, mut filled) = (Vec::new(), Vec::new(), 0);
        for component in self.components(&own) {
            let size: u64 = component.iter().map(|member| plan::size_of(self.program, member.symbol)).sum();
            if size >= LEAST_SIZE {
                parts.push(component);
                continue;
            }
            small.extend(component);
            filled += size;
            if filled >= LEAST_SIZE {
                parts.push(std::mem::take(&mut small));
                filled = 0;
            }
        }
        parts.extend((!small.is_empty() || parts.is_empty()).then_some(small));
        parts.into_iter().map(|part| self.with_members(self.with_copies(part, &copies))).collect()
    }

    /// Groups the functions that mention each other, in the order of each group's first.
    fn components(&self, functions: &[Member]) -> Vec<Vec<Member>> {
        let positions = FxHashMap::from_iter(functions.iter().map(|member| member.symbol).zip(0..));
        let mut groups = UnionFind::<usize>::new(functions.len());
        for (position, member) in functions.iter().enumerate() {
            let join = |used: SymbolId| _ = positions.get(&used).map(|&other| groups.union(position, other));
            plan::for_each_mention(self.program, member.symbol, join);
        }
        let mut components = indexmap::IndexMap::<usize, Vec<Member>>::new();
        groups
            .into_labeling()
            .into_iter()
            .zip(functions)
            .for_each(|(to, &it)| components.entry(to).or_default().push(it));
        components.into_values().collect()
    }

    /// Adds the copies that these functions mention, in the order that they do.
    fn with_copies(&self, mut members: Vec<Member>, copies: &[Member]) -> Vec<Member> {
        let mut added = FxHashSet::default();
        for position in (0..members.len()).filter(|_| !copies.is_empty()) {
            plan::for_each_mention(self.program, members[position].symbol, |used| {
                members.extend(copies.iter().find(|copy| copy.symbol == used).filter(|_| added.insert(used)))
            });
        }
        members
    }
}
