//! Branches and joins: what is known on each edge, and what remains known where edges meet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cilc_ir::{Access, BlockId, Operand, Position, Terminator, Ty, UnaryOp};
use cilc_metadata::BranchCondition;
use rustc_hash::FxHashMap;

use super::Walker;
use super::variables::Known;
use crate::decoded::Graph;
use crate::emit::{Established, Fact, Kind, Place, Storage, Value};
use crate::error::{Result, invalid};

pub struct Flow {
    entries: Vec<Entry>,
    /// The blocks that have been reached but not imported, by rank.
    queue: BinaryHeap<Reverse<(usize, usize)>>,
    pub assumptions: Assumptions,
    /// Until a loop header has been imported, no instruction can run twice.
    pub may_be_in_loop: bool,
}

/// What earlier walks of the body found out too late.
#[derive(Clone, Default, PartialEq)]
pub struct Assumptions {
    /// Folding has changed which block heads a loop that has several entries, so any block may.
    every_block_heads_a_loop: bool,
    /// By block and position on the stack, where a backward branch brings a wider value than the first edges do.
    widened: FxHashMap<(usize, usize), Width>,
}

/// What a slot must be able to hold.
#[derive(Clone, Copy, PartialEq)]
struct Width {
    kind: Kind,
    ty: Ty,
}

impl Width {
    /// Values of a lower rank are converted to a higher one where they meet.
    fn rank(self) -> u32 {
        match self.kind {
            Kind::Int32 => 0,
            Kind::Object => 1,
            Kind::NativeInt | Kind::Int64 => 2,
            Kind::Byref => 3,
            Kind::Float => self.ty.size(),
            Kind::Vector | Kind::Struct(_) => 9,
        }
    }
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
    width: Width,
    slot: Operand,
}

impl Flow {
    pub fn new(graph: &Graph, assumptions: Assumptions) -> Flow {
        let entries = graph.blocks.iter().map(|_| Entry::Waiting(Vec::new())).collect();
        Flow { entries, queue: BinaryHeap::new(), assumptions, may_be_in_loop: false }
    }
}

impl Walker<'_> {
    pub(super) fn go_to(&mut self, target: u32) -> Result<()> {
        let edge = self.edge_to(target)?;
        self.emit.ir.jump(edge);
        Ok(())
    }

    /// The same for a way that is not a branch: into the method or a filter, or by `leave`.
    pub(super) fn transfer_to(&mut self, target: u32) -> Result<()> {
        let edge = self.unchecked_edge_to(target)?;
        self.emit.ir.jump(edge);
        Ok(())
    }

    pub(super) fn branch(&mut self, condition: BranchCondition, target: u32, position: usize) -> Result<()> {
        let taken = match condition {
            BranchCondition::Always => return self.go_to(target),
            BranchCondition::Compare(comparison) => {
                let [a, b] = self.pop_array()?;
                self.emit.branch_condition(comparison, a, b)?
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
        let mut edges = FxHashMap::default();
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
        self.source.regions.check_edge(Some(self.emit.ir.at.offset.0), target, false)?;
        if !self.stack.is_empty() && self.source.regions.starts_try(target) {
            return invalid!("the stack must be empty on entering the try block at IL_{target:04x}");
        }
        self.unchecked_edge_to(target)
    }

    fn unchecked_edge_to(&mut self, target: u32) -> Result<BlockId> {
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
                for (position, (&value, spill)) in edge.stack.iter().zip(spills.iter().flatten()).enumerate() {
                    let width = self.width_of(value);
                    if width.rank() > spill.width.rank() {
                        self.flow.assumptions.widened.insert((index, position), width);
                    }
                }
                let current = self.emit.ir.current_block();
                self.finish_edge(&edge, block, &spills, target)?;
                self.emit.ir.switch_to(current);
            }
            Entry::Closed => self.flow.assumptions.every_block_heads_a_loop = true,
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
            if let Kind::Struct(ty) = spill.width.kind {
                self.emit.store(Place::new(spill.slot, ty, Storage::Stack), value)?;
            } else {
                let operand = self.emit.coerce(value, spill.width.ty)?;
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
        let is_loop_header = self.graph.blocks[index].is_loop_header || self.flow.assumptions.every_block_heads_a_loop;
        let stays_open = is_loop_header || self.starts_handler(offset);
        self.flow.may_be_in_loop |= is_loop_header;
        self.emit.ir.at = Position::own(offset);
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
            let known = self.flow.assumptions.widened.get(&(index, position)).copied();
            let widths = values().map(|value| self.width_of(value)).chain(known);
            let widest = widths.max_by_key(|width| width.rank()).expect("there is at least one edge");
            spills.push(if agree { None } else { Some(self.new_spill(widest)?) });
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

    fn width_of(&self, value: Value) -> Width {
        Width { kind: value.kind, ty: self.emit.ir.type_of(value.operand) }
    }

    fn new_spill(&mut self, width: Width) -> Result<Spill> {
        let slot = match width.kind {
            Kind::Struct(ty) => self.emit.temporary(ty)?.address,
            _ => Operand::Slot(self.emit.ir.scalar_slot(width.ty)),
        };
        Ok(Spill { width, slot })
    }

    fn reload(&mut self, Spill { width, slot }: Spill, fact: Fact) -> Value {
        match width.kind {
            Kind::Struct(_) => Value::new(width.kind, slot).knowing(Fact::Borrowed),
            kind => Value::new(kind, self.emit.ir.load(width.ty, slot, Access::ANY)).knowing(fact),
        }
    }
}
