//! Finds the objects whose identity nothing observes.
//!
//! A *web* is a set of allocations and the block parameters at which they merge. Each of those is a *name*. A web is
//! local if its names are only loaded from, stored to, tested for null, held, and passed to each other.

use cilc_ir::{BlockId, Function, Op, Operand, Predicate, Retention, SecondaryMap, Terminator, Ty, ValueId};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::escape::size_in_frame;
use crate::sources::Sources;

#[derive(Default)]
pub struct Web {
    pub names: Vec<Name>,
    /// That of its largest object.
    pub size: u32,
    /// Some offset into it is not a constant, so it cannot be split.
    pub is_indexed: bool,
}

pub struct Name {
    pub value: ValueId,
    pub defined_in: BlockId,
    pub is_param: bool,
    pub used_in: Vec<BlockId>,
    pub written_in: Vec<BlockId>,
    /// The blocks whose jumps pass it, once for each time.
    pub passed_in: Vec<BlockId>,
}

struct Finder<'a> {
    sources: &'a Sources,
    names: Vec<Name>,
    index_of: SecondaryMap<ValueId, Option<usize>>,
    /// In the order of `names`.
    traits: Vec<Traits>,
}

/// What a name adds to its web.
#[derive(Clone, Copy, Default)]
struct Traits {
    /// Zero for a parameter.
    size: u32,
    is_indexed: bool,
    is_observed: bool,
}

pub fn local_webs(function: &Function, sources: &Sources) -> Vec<Web> {
    let mut finder = Finder { sources, names: Vec::new(), index_of: SecondaryMap::new(), traits: Vec::new() };
    for (id, block) in &function.blocks {
        for &param in block.params.iter().filter(|&&param| function.values[param] == Ty::Ptr) {
            finder.add(param, id, None);
        }
        for inst in &block.insts {
            size_in_frame(&inst.op).inspect(|&size| finder.add(inst.results[0], id, Some(size)));
        }
    }
    let mut merged = UnionFind::new(finder.names.len());
    for (id, block) in &function.blocks {
        block.insts.iter().for_each(|inst| finder.examine(function, id, &inst.op));
        let Terminator::Jump(target, args) = &block.terminator else {
            block.terminator.for_each_operand(&mut |&operand| finder.observe(operand));
            continue;
        };
        for (&param, &arg) in function.blocks[*target].params.iter().zip(args).filter(|&(_, &arg)| arg != Operand::NULL)
        {
            if let Some((to, from)) = finder.index_of[param].zip(finder.name(arg)) {
                merged.union(to, from);
                finder.names[from].used_in.push(id);
                finder.names[from].passed_in.push(id);
            } else {
                [Operand::Value(param), arg].into_iter().for_each(|operand| finder.observe(operand));
            }
        }
    }
    finder.into_webs(&merged.into_labeling())
}

impl Finder<'_> {
    fn add(&mut self, value: ValueId, defined_in: BlockId, size: Option<u32>) {
        self.index_of[value] = Some(self.names.len());
        let [used_in, written_in, passed_in] = Default::default();
        self.names.push(Name { value, defined_in, is_param: size.is_none(), used_in, written_in, passed_in });
        self.traits.push(Traits { size: size.unwrap_or(0), ..Traits::default() });
    }

    fn name(&self, operand: Operand) -> Option<usize> {
        self.index_of[operand.as_value()?]
    }

    fn examine(&mut self, function: &Function, block: BlockId, op: &Op) {
        match *op {
            Op::Offset { .. } => {}
            Op::Load(address, _) => self.access(address, block, false, true),
            Op::Store { address: Operand::Slot(slot), value, .. }
                if function.slots[slot].retention == Some(Retention::Hold) && self.name(value).is_some() => {}
            Op::Store { address, value, .. } => {
                self.access(address, block, true, true);
                self.observe(value);
            }
            Op::Copy { to, from, size, .. } => {
                self.access(to, block, true, size.as_unsigned().is_some());
                self.access(from, block, false, size.as_unsigned().is_some());
            }
            Op::Fill { to, size, .. } => self.access(to, block, true, size.as_unsigned().is_some()),
            Op::Compare(Predicate::Eq | Predicate::Ne, object, Operand::NULL) if self.name(object).is_some() => {
                self.access(object, block, false, true)
            }
            ref other => other.for_each_operand(&mut |&operand| self.observe(operand)),
        }
    }

    fn access(&mut self, address: Operand, block: BlockId, writes: bool, has_constant_size: bool) {
        let address = self.sources.address(address);
        let Some(index) = self.name(address.root) else { return };
        self.traits[index].is_indexed |= address.offset.is_none() || !has_constant_size;
        self.names[index].used_in.push(block);
        self.names[index].written_in.extend(writes.then_some(block));
    }

    fn observe(&mut self, operand: Operand) {
        if let Some(index) = self.name(self.sources.address(operand).root) {
            self.traits[index].is_observed = true;
        }
    }

    /// `labels` is the same for the names of one web. The webs come in the order of their first names.
    fn into_webs(self, labels: &[usize]) -> Vec<Web> {
        let (mut webs, mut positions) = (Vec::<(Web, bool)>::new(), FxHashMap::default());
        for ((name, Traits { size, is_indexed, is_observed }), label) in
            self.names.into_iter().zip(self.traits).zip(labels)
        {
            let position = *positions.entry(label).or_insert_with(|| {
                webs.push(Default::default());
                webs.len() - 1
            });
            let (web, web_is_observed) = &mut webs[position];
            web.names.push(name);
            web.size = web.size.max(size);
            web.is_indexed |= is_indexed;
            *web_is_observed |= is_observed;
        }
        webs.into_iter().filter(|(web, is_observed)| !is_observed && web.size > 0).map(|(web, _)| web).collect()
    }
}
