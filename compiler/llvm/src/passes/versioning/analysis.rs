//! Decides which checks of a loop one test can replace, and what that test must load and compare.
//!
//! The walk follows the first iteration. As long as every exit so far is one that the guard rules out, the iteration
//! is certain to get here, and so the guard may do any load that the loop does here. After that it may do only loads
//! that cannot fault.

use cilc_ir::{NULL_PAGE_SIZE, Region};
use inkwell::IntPredicate;
use rustc_hash::FxHashSet;

use super::affine::{Affine, Comparison, Domain, Reader};
use super::shape::{Shape, is_plain, region_of};
use crate::lower::Workspace;
use crate::passes::cfg::{base_of, conjuncts, is_throw_path};
use crate::passes::initialization::is_state_load;
use crate::raw::{Node, Opcode};

/// An `i1`, and a value that it has.
pub type Fact<'ctx> = (Node<'ctx>, bool);

#[derive(Default)]
pub struct Plan<'ctx> {
    /// What the guard does for the first iteration, in order.
    pub steps: Vec<Step<'ctx>>,
    pub counter: Option<Counter<'ctx>>,
    /// The extensions of affine indexes, which the copy computes in 64 bits.
    pub indexes: Vec<(Node<'ctx>, Affine<'ctx>)>,
    /// The first iteration is sure to compute all that the guard does, so none of it can be poison.
    pub certain: bool,
}

pub enum Step<'ctx> {
    /// Does a load of the loop ahead of it.
    Hoist(Node<'ctx>),
    NotNull(Node<'ctx>),
    /// Requires the state that this load reads to be zero, which it then stays.
    Initialized(Node<'ctx>),
    Invariant(Fact<'ctx>),
    /// Makes the null test of an address on the invariant pointer that the loop steps it from.
    NearOrigin(Fact<'ctx>, Node<'ctx>),
    /// Requires the comparison in the first and in the last iteration.
    InRange(Fact<'ctx>, Comparison<'ctx>),
}

/// The exit that bounds the number of iterations.
pub struct Counter<'ctx> {
    pub block: usize,
    /// What holds while the loop goes on, as an instruction and as a comparison.
    pub fact: Fact<'ctx>,
    pub comparison: Comparison<'ctx>,
    /// How much nearer the sides get in each iteration.
    pub pace: i64,
    /// The loop ends only when the sides are equal, so they must start in order.
    pub must_meet: bool,
}

pub fn plan<'ctx>(workspace: &Workspace<'ctx>, shape: &Shape<'_, 'ctx>) -> Option<Plan<'ctx>> {
    let walk = Walk::run(workspace, shape, true);
    let plan = match walk.counter() {
        Some(counter) => {
            let straight = shape.live_blocks.iter().all(|&block| shape.runs_every_iteration(block));
            let only_exit = shape.exit_test(shape.latch).is_some_and(|test| test.0 == counter.fact.0);
            let certain = straight && only_exit && walk.certain_at_latch;
            Plan { indexes: walk.indexes(), steps: walk.steps, counter: Some(counter), certain }
        }
        None => Plan { steps: Walk::run(workspace, shape, false).steps, ..Plan::default() },
    };
    let removes_check = |step: &Step| !matches!(step, Step::Hoist(_) | Step::NotNull(_));
    plan.steps.iter().any(removes_check).then_some(plan)
}

struct Walk<'a, 'ctx> {
    workspace: &'a Workspace<'ctx>,
    shape: &'a Shape<'a, 'ctx>,
    reader: Reader<'a, 'ctx>,
    counted: bool,
    steps: Vec<Step<'ctx>>,
    /// The guard rules out every exit so far.
    certain: bool,
    certain_at_latch: bool,
    /// Nothing so far can be what makes an invariant object have the fields that the loop reads.
    types_settled: bool,
    /// A branch so far depends on the iteration number or on nothing, and may be what keeps an index in range.
    steered: bool,
}

impl<'a, 'ctx> Walk<'a, 'ctx> {
    fn run(workspace: &'a Workspace<'ctx>, shape: &'a Shape<'a, 'ctx>, counted: bool) -> Self {
        let reader = Reader { shape, invariants: FxHashSet::default() };
        let mut walk = Walk {
            workspace,
            shape,
            reader,
            counted,
            steps: Vec::new(),
            certain: true,
            certain_at_latch: false,
            types_settled: true,
            steered: false,
        };
        for &block in &shape.live_blocks {
            let always = shape.runs_every_iteration(block);
            Node::all_in(shape.cfg.blocks[block]).for_each(|node| walk.visit(node, always));
            walk.certain_at_latch |= block == shape.latch && walk.certain;
            walk.visit_terminator(block, always);
        }
        walk
    }

    fn visit(&mut self, node: Node<'ctx>, always: bool) {
        if is_state_load(self.workspace, node) {
            self.steps.push(Step::Initialized(node));
        } else if (node.is(Opcode::LLVMLoad) || is_speculatable(node))
            && node.operands().all(|operand| self.reader.is_invariant(operand))
            && (!node.is(Opcode::LLVMLoad) || self.hoist(node, always))
        {
            self.reader.invariants.insert(node);
        }
    }

    fn hoist(&mut self, load: Node<'ctx>, always: bool) -> bool {
        let (address, region) = (load.operand(0), region_of(self.workspace, load));
        self.types_settled &= region != Region::TypeWord;
        if !is_plain(load) || self.shape.may_write(region) {
            return false;
        }
        if !(self.certain && always) {
            match region {
                Region::Static if address.is_constant() => {}
                // Without the offset in sight, there is no object to test.
                Region::Length | Region::Field(_) if base_of(address) == address => return false,
                Region::Length | Region::TypeWord => self.steps.push(Step::NotNull(base_of(address))),
                Region::Field(_) if always && self.types_settled => self.steps.push(Step::NotNull(base_of(address))),
                _ => return false,
            }
        }
        self.steps.push(Step::Hoist(load));
        true
    }

    fn visit_terminator(&mut self, block: usize, always: bool) {
        let shape = self.shape;
        match shape.exit_test(block) {
            Some((condition, stays, exit)) if is_throw_path(shape.cfg.blocks[exit]) => {
                let mut removed = always || !self.steered;
                if removed {
                    conjuncts(condition, stays).into_iter().for_each(|fact| removed &= self.require(fact));
                }
                self.certain &= removed;
                self.types_settled &= removed || !self.reader.is_invariant(condition);
            }
            _ if shape.cfg.successors[block].iter().any(|next| !shape.natural.blocks.contains(next)) => {
                (self.certain, self.types_settled) = (false, false);
            }
            _ => {
                let Some(condition) = Node::terminator(shape.cfg.blocks[block]).condition() else { return };
                let tests = [true, false].into_iter().flat_map(|outcome| conjuncts(condition, outcome));
                self.steered |= tests.into_iter().any(|(test, _)| self.is_predictable(test));
            }
        }
    }

    fn is_predictable(&self, test: Node<'ctx>) -> bool {
        self.reader.is_invariant(test)
            || test.predicate().is_some() && test.operands().all(|operand| self.reader.side(operand).is_some())
    }

    fn require(&mut self, fact: Fact<'ctx>) -> bool {
        let step = match self.reader.is_invariant(fact.0) {
            true => Some(Step::Invariant(fact)),
            false if let Some(address) = self.above_null_page(fact) => {
                self.origin_of(address).map(|origin| Step::NearOrigin(fact, origin))
            }
            false if self.counted => {
                self.reader.comparison(fact.0, fact.1, true).map(|range| Step::InRange(fact, range))
            }
            false => None,
        };
        step.map(|step| self.steps.push(step)).is_some()
    }

    /// The address whose null check passes, if that is what the fact says.
    fn above_null_page(&self, (test, outcome): Fact<'ctx>) -> Option<Node<'ctx>> {
        let passes = if outcome { IntPredicate::UGE } else { IntPredicate::ULT };
        let limit = Node::of(self.workspace.i64(NULL_PAGE_SIZE as i64).const_to_pointer(self.workspace.ptr_type()));
        (test.predicate() == Some(passes) && test.operand(1) == limit).then(|| test.operand(0))
    }

    /// The invariant pointer that an address is an offset from.
    fn origin_of(&self, address: Node<'ctx>) -> Option<Node<'ctx>> {
        let base = base_of(address);
        match self.shape.recurrence(base) {
            Some((start, next)) => (base_of(next) == base).then_some(start),
            None => self.reader.is_invariant(base).then_some(base),
        }
    }

    fn counter(&self) -> Option<Counter<'ctx>> {
        let shape = self.shape;
        shape.live_blocks.iter().rev().filter(|&&block| shape.runs_every_iteration(block)).find_map(|&block| {
            let (condition, stays, _) =
                shape.exit_test(block).filter(|test| !is_throw_path(shape.cfg.blocks[test.2]))?;
            conjuncts(condition, stays).into_iter().find_map(|fact| self.as_counter(block, fact))
        })
    }

    fn as_counter(&self, block: usize, fact @ (test, outcome): Fact<'ctx>) -> Option<Counter<'ctx>> {
        let pace_of =
            |lesser: &Affine<'ctx>, greater: &Affine<'ctx>| lesser.step.clone().plus(&greater.step, -1)?.as_constant();
        let must_meet = test.predicate()? == if outcome { IntPredicate::NE } else { IntPredicate::EQ };
        let comparison = if must_meet {
            let (a, b) = (self.reader.side(test.operand(0))?, self.reader.side(test.operand(1))?);
            let (lesser, greater) = if pace_of(&a, &b)? > 0 { (a, b) } else { (b, a) };
            Comparison {
                lesser,
                greater,
                strict: true,
                domain: Domain { signed: true, width: test.operand(0).int_width()? },
            }
        } else {
            self.reader.comparison(test, outcome, false)?
        };
        let pace = pace_of(&comparison.lesser, &comparison.greater)?;
        // Two ends that close in on each other make a loop that is mostly short, and that does not vectorise.
        let has_bound = comparison.lesser.is_invariant() || comparison.greater.is_invariant();
        (has_bound && (pace == 1 || pace > 1 && !must_meet)).then_some(Counter {
            block,
            fact,
            comparison,
            pace,
            must_meet,
        })
    }

    fn indexes(&self) -> Vec<(Node<'ctx>, Affine<'ctx>)> {
        let shape = self.shape;
        let blocks = shape.live_blocks.iter().filter(|&&block| !self.steered || shape.runs_every_iteration(block));
        let extensions = blocks.flat_map(|&block| Node::all_in(shape.cfg.blocks[block])).filter(|&node| {
            (node.is(Opcode::LLVMZExt) || node.is(Opcode::LLVMSExt))
                && !self.reader.is_invariant(node)
                && node.users().iter().any(|user| user.is(Opcode::LLVMGetElementPtr))
        });
        extensions.filter_map(|node| Some((node, self.reader.side(node)?))).collect()
    }
}

fn is_speculatable(node: Node) -> bool {
    use Opcode::*;
    matches!(
        node.opcode(),
        Some(
            LLVMAdd
                | LLVMSub
                | LLVMMul
                | LLVMShl
                | LLVMLShr
                | LLVMAShr
                | LLVMAnd
                | LLVMOr
                | LLVMXor
                | LLVMICmp
                | LLVMSelect
                | LLVMTrunc
                | LLVMZExt
                | LLVMSExt
                | LLVMGetElementPtr
        )
    )
}
