//! Branches and joins: what is known on each edge, and what remains known where edges meet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cilc_ir::{Access, BlockId, IlOffset, Operand, Terminator, Ty, UnaryOp};
use cilc_metadata::BranchCondition;

use super::Walker;
use super::graph::Graph;
use super::variables::Known;
use crate::emit::{Established, Fact, Kind, Place, Storage, Value};
use crate::error::{Result, invalid};

pub struct Flow {
    entries: Vec<Entry>,
    /// The blocks that have been reached but not imported, by rank.
    queue: BinaryHeap<Reverse<(usize, usize)>>,
    pub had_late_predecessor: bool,
    /// Until a loop header has been imported, no instruction can run twice.
    pub may_be_in_loop: bool,
}

enum Entry {
    /// Not imported yet: the edges so far.
    Waiting(Vec<Edge>),
    /// Imported with its whole stack in slots, so that more edges may come.
    Open(BlockId, Vec<Spill>),
    Closed,
}

/// An unfinished block that will lead to the target, and the state on the way there.
struct Edge {
    block: BlockId,
    stack: Vec<Value>,
    known: Known,
    established: Established,
}

/// The slot that carries one position of the evaluation stack across a join.
#[derive(Clone, Copy)]
struct Spill {
    kind: Kind,
    ty: Ty,
    slot: Operand,
}

impl Flow {
    pub fn new(graph: &Graph) -> Flow {
        let entries = graph.blocks.iter().map(|_| Entry::Waiting(Vec::new())).collect();
        Flow { entries, queue: BinaryHeap::new(), had_late_predecessor: false, may_be_in_loop: false }
    }
}

impl Walker<'_> {
    pub(super) fn go_to(&mut self, target: u32) -> Result<()> {
        let edge = self.edge_to(target)?;
        self.emit.ir.jump(edge);
        Ok(())
    }

    pub(super) fn branch(&mut self, condition: BranchCondition, target: u32, position: usize) -> Result<()> {
        let taken = match condition {
            BranchCondition::Always => return self.go_to(target),
            BranchCondition::Compare(comparison) => {
                let [a, b] = self.pop_array()?;
                self.emit.compare(comparison, a, b)?
            }
            BranchCondition::True | BranchCondition::False => {
                let value = self.pop()?;
                let truth = self.emit.truth(value)?;
                if condition == BranchCondition::True { truth } else { self.emit.ir.unary(UnaryOp::Not, truth) }
            }
        };
        let next = self.offset_after(position)?;
        if let Some(taken) = taken.as_unsigned() {
            return self.go_to(if taken == 0 { next } else { target });
        }
        let (if_true, if_false) = (self.edge_to(target)?, self.edge_to(next)?);
        self.emit.ir.branch(taken, if_true, if_false, None);
        Ok(())
    }

    pub(super) fn switch(&mut self, targets: &[u32], position: usize) -> Result<()> {
        let selector = self.pop()?;
        let next = self.offset_after(position)?;
        let mut index = self.emit.unsigned_size(selector)?;
        if let Some(index) = index.as_unsigned() {
            return self.go_to(targets.get(index as usize).copied().unwrap_or(next));
        }
        if selector.kind == Kind::Int32 {
            index = selector.operand;
        } else {
            let count = Operand::i64(targets.len() as i64);
            let in_range = self.emit.ir.compare(cilc_ir::Predicate::LtUn, index, count);
            let clamped = self.emit.ir.select(in_range, index, count);
            index = self.emit.ir.resize(clamped, Ty::I32, false);
        }
        let mut edges = rustc_hash::FxHashMap::default();
        for &target in targets.iter().chain([&next]) {
            if let std::collections::hash_map::Entry::Vacant(vacant) = edges.entry(target) {
                vacant.insert(self.edge_to(target)?);
            }
        }
        let targets = targets.iter().map(|target| edges[target]).collect();
        self.emit.ir.terminate(Terminator::Switch { index, targets, default: edges[&next], counts: Vec::new() });
        Ok(())
    }

    fn offset_after(&self, position: usize) -> Result<u32> {
        match self.source.code.get(position + 1) {
            Some(&(offset, _)) => Ok(offset),
            None => invalid!("control runs past the last instruction"),
        }
    }

    /// A block that leads to `target` with the current state.
    fn edge_to(&mut self, target: u32) -> Result<BlockId> {
        let (known, established) = (self.variables.known.clone(), self.emit.established.clone());
        let block = self.emit.ir.new_block(None);
        self.add_edge(target, Edge { block, stack: self.stack.clone(), known, established })?;
        Ok(block)
    }

    /// A block that leads to `target` with this stack, from a point where nothing else is known.
    pub(super) fn fresh_edge_to(&mut self, target: u32, stack: Vec<Value>) -> Result<BlockId> {
        let block = self.emit.ir.new_block(None);
        self.add_edge(target, Edge { block, stack, known: Known::new(), established: Established::new() })?;
        Ok(block)
    }

    fn add_edge(&mut self, target: u32, edge: Edge) -> Result<()> {
        let index = self.graph.index_of(target);
        match &mut self.flow.entries[index] {
            Entry::Waiting(edges) => {
                if edges.is_empty() {
                    // Edges are large, and most blocks have one.
                    edges.reserve_exact(1);
                    self.flow.queue.push(Reverse((self.graph.blocks[index].rank, index)));
                }
                edges.push(edge);
            }
            Entry::Open(block, spills) => {
                let (block, spills): (_, Vec<_>) = (*block, spills.iter().copied().map(Some).collect());
                let current = self.emit.ir.current_block();
                self.finish_edge(&edge, block, &spills, target)?;
                self.emit.ir.switch_to(current);
            }
            Entry::Closed => self.flow.had_late_predecessor = true,
        }
        Ok(())
    }

    fn finish_edge(&mut self, edge: &Edge, target: BlockId, spills: &[Option<Spill>], offset: u32) -> Result<()> {
        if edge.stack.len() != spills.len() {
            return invalid!(
                "the stack at IL_{offset:04x} holds {} on one path and {} on another",
                spills.len(),
                edge.stack.len()
            );
        }
        self.emit.ir.switch_to(edge.block);
        // A struct may be on its way from one spill slot to another.
        let mut moves = Vec::new();
        for (&value, spill) in edge.stack.iter().zip(spills) {
            if let Some(spill) = *spill {
                moves.push((self.emit.detach(value)?, spill));
            }
        }
        for (value, spill) in moves {
            if let Kind::Struct(ty) = spill.kind {
                self.emit.store(Place::new(spill.slot, ty, Storage::Stack), value)?;
            } else {
                let operand = self.emit.coerce(value, spill.ty)?;
                self.emit.ir.store(spill.slot, operand, Access::ANY);
            }
        }
        self.emit.ir.jump(target);
        Ok(())
    }

    /// Sets up the state for the next block to import, and gives its index.
    pub(super) fn start_next_block(&mut self) -> Result<Option<usize>> {
        let Some(Reverse((_, index))) = self.flow.queue.pop() else { return Ok(None) };
        let offset = self.graph.blocks[index].offset;
        let is_loop_header = self.graph.blocks[index].is_loop_header;
        let stays_open = is_loop_header || self.starts_handler(offset);
        self.flow.may_be_in_loop |= is_loop_header;
        self.emit.ir.at = IlOffset(offset);
        let unwind = self.landing_for(offset)?;
        let block = self.emit.ir.new_block(unwind);

        let Entry::Waiting(edges) = std::mem::replace(&mut self.flow.entries[index], Entry::Closed) else {
            unreachable!("a block is queued once, when its first edge comes")
        };
        let (first, others) = edges.split_first().expect("a queued block has an edge");
        let mut spills = Vec::new();
        for (position, value) in first.stack.iter().enumerate() {
            let values = || edges.iter().filter_map(|edge| edge.stack.get(position).copied());
            let agree = !stays_open && values().all(|other| other == *value);
            spills.push(if agree { None } else { Some(self.new_spill(&values().collect::<Vec<_>>())?) });
        }
        for edge in &edges {
            self.finish_edge(edge, block, &spills, offset)?;
        }

        self.emit.ir.switch_to(block);
        self.stack.clear();
        for (position, spill) in spills.iter().enumerate() {
            let incoming = first.stack[position];
            let same_class =
                |edge: &Edge| edge.stack[position].is_null() || edge.stack[position].class() == incoming.class();
            let class = incoming.class().filter(|_| !is_loop_header && others.iter().all(same_class));
            let value = spill.map_or(incoming, |spill| self.reload(spill, class.map_or(Fact::Unknown, Fact::Class)));
            self.stack.push(value);
        }
        self.variables.known = first.known.clone();
        self.variables.known.retain(|known| !stays_open && others.iter().all(|edge| edge.known.contains(known)));
        self.emit.established = first.established.clone();
        self.emit
            .established
            .retain(|checked| !stays_open && others.iter().all(|edge| edge.established.contains(checked)));
        if stays_open {
            self.flow.entries[index] = Entry::Open(block, spills.into_iter().flatten().collect());
        }
        Ok(Some(index))
    }

    /// A slot wide enough for each of the values that meet at one position.
    fn new_spill(&mut self, values: &[Value]) -> Result<Spill> {
        let generality = |value: &&Value| match value.kind {
            Kind::Int32 => 0,
            Kind::Object => 1,
            Kind::NativeInt | Kind::Int64 => 2,
            Kind::Byref => 3,
            Kind::Float => self.emit.ir.type_of(value.operand).size(),
            Kind::Vector | Kind::Struct(_) => 9,
        };
        let widest = *values.iter().max_by_key(generality).expect("there is at least one edge");
        let ty = self.emit.ir.type_of(widest.operand);
        let slot = match widest.kind {
            Kind::Struct(ty) => self.emit.temporary(ty)?.address,
            _ => Operand::Slot(self.emit.ir.scalar_slot(ty)),
        };
        Ok(Spill { kind: widest.kind, ty, slot })
    }

    fn reload(&mut self, spill: Spill, fact: Fact) -> Value {
        match spill.kind {
            Kind::Struct(_) => Value::new(spill.kind, spill.slot).knowing(Fact::Borrowed),
            kind => Value::new(kind, self.emit.ir.load(spill.ty, spill.slot, Access::ANY)).knowing(fact),
        }
    }
}
