//! Profiles of version 1, whose counts follow the blocks of a function as it is imported, and have no IL offsets.

use cilc_ir::{EntityRef, Function};

use crate::FunctionName;
use crate::format::{hash, numbers};
use crate::sites::{branch_site, counted_edges, indirect_callee};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The sum of [`Shape::fingerprint`] over all the program's functions.
    pub fingerprint: u64,
    /// Those that ran.
    pub functions: Vec<Counts>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub name: String,
    pub shape: u64,
    pub counters: Vec<u64>,
    pub calls: Vec<CallCounts>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct CallCounts {
    pub total: u64,
    pub targets: Vec<(String, u64)>,
}

impl Run {
    pub(crate) fn add_line(&mut self, line: &str) -> Option<()> {
        match line.split_once(' ')? {
            ("program", fingerprint) => self.fingerprint = hash(fingerprint)?,
            ("function", rest) => {
                let (shape, name) = rest.split_once(' ')?;
                self.functions.push(Counts { name: name.to_owned(), shape: hash(shape)?, ..Counts::default() });
            }
            ("counts", counts) => self.functions.last_mut()?.counters = numbers(counts)?,
            ("call", total) => {
                self.functions.last_mut()?.calls.push(CallCounts { total: total.parse().ok()?, targets: Vec::new() });
            }
            ("target", rest) => {
                let (count, name) = rest.split_once(' ')?;
                self.functions.last_mut()?.calls.last_mut()?.targets.push((name.to_owned(), count.parse().ok()?));
            }
            _ => return None,
        }
        Some(())
    }
}

impl Counts {
    /// Adds these to counts by IL offset. Says whether they fit the function.
    pub fn migrate(&self, function: &Function, il: &[u8], into: &mut crate::Counts) -> bool {
        let Shape { hash, counters, calls } = Shape::of(function);
        if (hash, counters, calls) != (self.shape, self.counters.len(), self.calls.len()) {
            return false;
        }
        into.entries = into.entries.saturating_add(self.counters[0]);
        let mut rest = &self.counters[1..];
        for block in function.blocks.values() {
            let counts;
            (counts, rest) = rest.split_at(counted_edges(&block.terminator));
            branch_site(block, il).inspect(|site| into.add_branch(site.offset, counts));
        }
        for (inst, call) in function.insts().filter(|inst| indirect_callee(inst).is_some()).zip(&self.calls) {
            let targets =
                call.targets.iter().map(|(name, count)| (FunctionName::new(Default::default(), name), *count));
            into.calls.insert(inst.at.offset.0, crate::CallCounts { total: call.total, targets: targets.collect() });
        }
        true
    }
}

pub struct Shape {
    /// Of the control flow alone.
    hash: u64,
    counters: usize,
    calls: usize,
}

impl Shape {
    pub fn of(function: &Function) -> Shape {
        let mut shape = Shape { hash: 0, counters: 1, calls: 0 };
        let mut words = Vec::new();
        for block in function.blocks.values() {
            shape.calls += block.insts.iter().filter_map(indirect_callee).count();
            shape.counters += counted_edges(&block.terminator);
            words.extend([shape.calls, shape.counters]);
            block.terminator.for_each_successor(&mut |next| words.push(next.index()));
        }
        let bytes: Vec<u8> = words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect();
        Shape { hash: xxhash_rust::xxh64::xxh64(&bytes, 0), ..shape }
    }

    pub fn fingerprint(&self, name: &str) -> u64 {
        xxhash_rust::xxh64::xxh64(name.as_bytes(), self.hash)
    }
}
