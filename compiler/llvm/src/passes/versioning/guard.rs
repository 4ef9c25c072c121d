//! Emits the test that chooses between a loop and its copy.

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::IntValue;
use rustc_hash::FxHashMap;

use super::affine::{Affine, Atom, Comparison, Domain, Linear};
use super::analysis::{Counter, Plan, Step};
use super::shape::Shape;
use crate::Result;
use crate::lower::Workspace;
use crate::passes::edit;
use crate::raw::{self, Node};

const MAX_STEP: i64 = 1 << 29;

/// What the guard has established. The builder is left in the block that it reaches when all is well.
pub struct Guard<'ctx> {
    /// Values that the copy need not compute.
    pub known: FxHashMap<Node<'ctx>, Node<'ctx>>,
    /// The number of the iteration in which the counter exits.
    pub last_iteration: Option<IntValue<'ctx>>,
    /// The start and step of each of the plan's indexes.
    pub indexes: Vec<(IntValue<'ctx>, IntValue<'ctx>)>,
}

pub fn emit<'ctx>(workspace: &Workspace<'ctx>, shape: &Shape<'_, 'ctx>, plan: &Plan<'ctx>) -> Result<Guard<'ctx>> {
    let fallback = shape.cfg.blocks[shape.preheader];
    Node::terminator(fallback).position_before(&workspace.builder);
    edit::reopen(workspace, edit::split_before(workspace, Node::terminator(fallback))?);
    let mut emitter = Emitter {
        workspace,
        shape,
        fallback,
        hoisted: FxHashMap::default(),
        pending: Vec::new(),
        certain: plan.certain,
    };
    let mut guard = Guard { known: FxHashMap::default(), last_iteration: None, indexes: Vec::new() };
    for step in &plan.steps {
        guard.known.extend(emitter.first_iteration(step)?);
    }
    if let Some(counter) = &plan.counter {
        let last = emitter.last_iteration(counter)?;
        // What comes after the counter's exit does not run in the last iteration.
        let before_last = workspace.builder.build_int_sub(last, workspace.i64(1), "")?;
        let last_for = |node| match shape.cfg.block_of(node) {
            Some(block) if block != counter.block && shape.cfg.dominates(counter.block, block) => before_last,
            _ => last,
        };
        let mut checked = Vec::new();
        for step in &plan.steps {
            if let Step::InRange((test, _), comparison) = step {
                emitter.require_comparison(comparison, last_for(*test))?;
                checked.push((&comparison.lesser, comparison.domain, last_for(*test)));
            }
        }
        for (node, index) in &plan.indexes {
            if !matches!(&index.extended[..], [(narrow, domain)] if checked.contains(&(narrow, *domain, last_for(*node))))
            {
                emitter.value_at(index, workspace.i64(0))?;
                emitter.value_at(index, last_for(*node))?;
            }
            guard.indexes.push((emitter.linear(&index.start)?, emitter.linear(&index.step)?));
        }
        guard.last_iteration = Some(last);
    }
    emitter.branch()?;
    Ok(guard)
}

struct Emitter<'a, 'ctx> {
    workspace: &'a Workspace<'ctx>,
    shape: &'a Shape<'a, 'ctx>,
    fallback: BasicBlock<'ctx>,
    hoisted: FxHashMap<Node<'ctx>, Node<'ctx>>,
    /// Conditions not yet branched on.
    pending: Vec<IntValue<'ctx>>,
    certain: bool,
}

impl<'ctx> Emitter<'_, 'ctx> {
    /// Gives a value of the loop that the step makes known.
    fn first_iteration(&mut self, step: &Step<'ctx>) -> Result<Option<(Node<'ctx>, Node<'ctx>)>> {
        let workspace = self.workspace;
        let truth = |value: bool| workspace.context.bool_type().const_int(value.into(), false);
        Ok(Some(match *step {
            Step::Hoist(load) => {
                self.branch()?;
                (load, self.invariant(load))
            }
            Step::NotNull(object) => {
                let object = self.invariant(object).pointer();
                self.pending.push(workspace.builder.build_is_not_null(object, "")?);
                return Ok(None);
            }
            Step::Initialized(load) => {
                let (state, zero) = (self.invariant(load).int(), workspace.context.i32_type().const_zero());
                self.require(IntPredicate::EQ, state, zero)?;
                (load, Node::of(zero))
            }
            Step::Invariant((test, outcome)) => {
                let value = self.invariant(test).int();
                self.require(IntPredicate::EQ, value, truth(outcome))?;
                (test, Node::of(truth(outcome)))
            }
            Step::NearOrigin((test, outcome), origin) => {
                let (origin, limit) = (self.invariant(origin).pointer(), test.operand(1).pointer());
                self.pending.push(workspace.builder.build_int_compare(IntPredicate::UGE, origin, limit, "")?);
                (test, Node::of(truth(outcome)))
            }
            Step::InRange((test, outcome), ref comparison) => {
                self.require_comparison(comparison, workspace.i64(0))?;
                (test, Node::of(truth(outcome)))
            }
        }))
    }

    fn last_iteration(&mut self, counter: &Counter<'ctx>) -> Result<IntValue<'ctx>> {
        let (workspace, comparison) = (self.workspace, &counter.comparison);
        let (builder, zero) = (&workspace.builder, workspace.i64(0));
        let gap = builder.build_int_sub(
            self.linear(&comparison.greater.start)?,
            self.linear(&comparison.lesser.start)?,
            "",
        )?;
        if counter.must_meet {
            self.require(IntPredicate::SGE, gap, zero)?;
        }
        let rounded_up = builder.build_int_add(gap, workspace.i64(counter.pace - i64::from(comparison.strict)), "")?;
        let positive = builder.build_int_compare(IntPredicate::SGT, rounded_up, zero, "")?;
        let distance = builder.build_select(positive, rounded_up, zero, "")?.into_int_value();
        let last = builder.build_int_unsigned_div(distance, workspace.i64(counter.pace), "")?;
        if comparison.domain.width == 64 {
            self.require(IntPredicate::ULE, last, workspace.i64(u32::MAX.into()))?;
        }
        for side in [&comparison.lesser, &comparison.greater] {
            self.value_within(side, zero, comparison.domain)?;
            // A counter that stops right at its bound cannot have wrapped.
            if counter.pace != 1 || !comparison.strict || !side.extended.is_empty() {
                self.value_within(side, last, comparison.domain)?;
            }
        }
        Ok(last)
    }

    fn require_comparison(&mut self, comparison: &Comparison<'ctx>, iteration: IntValue<'ctx>) -> Result {
        let greater = self.value_within(&comparison.greater, iteration, comparison.domain)?;
        let (lesser, predicates) = if comparison.domain.signed {
            (
                self.value_within(&comparison.lesser, iteration, comparison.domain)?,
                [IntPredicate::SLE, IntPredicate::SLT],
            )
        } else {
            // Comparing without sign also rejects a negative value.
            (self.value_at(&comparison.lesser, iteration)?, [IntPredicate::ULE, IntPredicate::ULT])
        };
        self.require(predicates[usize::from(comparison.strict)], lesser, greater)
    }

    /// The exact value, required to be what the program's value means in this domain.
    fn value_within(
        &mut self,
        affine: &Affine<'ctx>,
        iteration: IntValue<'ctx>,
        domain: Domain,
    ) -> Result<IntValue<'ctx>> {
        let value = self.value_at(affine, iteration)?;
        let at_start = affine.is_invariant() || iteration.get_zero_extended_constant() == Some(0);
        let narrow = at_start && affine.start.is_narrow();
        match (domain.signed, domain.width == 32 && !narrow) {
            (true, true) => self.require_narrow(value)?,
            (true, false) => {}
            (false, true) => self.require(IntPredicate::ULE, value, self.workspace.i64(u32::MAX.into()))?,
            (false, false) => self.require(IntPredicate::SGE, value, self.workspace.i64(0))?,
        }
        Ok(value)
    }

    fn value_at(&mut self, affine: &Affine<'ctx>, iteration: IntValue<'ctx>) -> Result<IntValue<'ctx>> {
        for (narrow, domain) in &affine.extended {
            self.value_within(narrow, iteration, *domain)?;
        }
        let (start, step) = (self.linear(&affine.start)?, self.linear(&affine.step)?);
        // There are at most 2^32 iterations, so this keeps the product from overflowing.
        if affine.step.as_constant().is_none_or(|step| step.abs() > MAX_STEP) {
            let shifted = self.workspace.builder.build_int_add(step, self.workspace.i64(MAX_STEP), "")?;
            self.require(IntPredicate::ULE, shifted, self.workspace.i64(2 * MAX_STEP))?;
        }
        let builder = &self.workspace.builder;
        Ok(builder.build_int_add(start, builder.build_int_mul(step, iteration, "")?, "")?)
    }

    fn linear(&mut self, linear: &Linear<'ctx>) -> Result<IntValue<'ctx>> {
        let workspace = self.workspace;
        let mut sum = workspace.i64(0);
        for (coefficient, atom) in &linear.terms {
            let term = workspace.builder.build_int_mul(self.atom(atom)?, workspace.i64(*coefficient), "")?;
            sum = workspace.builder.build_int_add(sum, term, "")?;
        }
        Ok(workspace.builder.build_int_add(sum, workspace.i64(linear.constant), "")?)
    }

    fn atom(&mut self, atom: &Atom<'ctx>) -> Result<IntValue<'ctx>> {
        let Workspace { builder, context, .. } = self.workspace;
        let value = match *atom {
            Atom::Value(node) => self.invariant(node).int(),
            Atom::Product(ref linear, factor, width) => {
                let ty = if width == 32 { context.i32_type() } else { context.i64_type() };
                let left = builder.build_int_truncate_or_bit_cast(self.linear(linear)?, ty, "")?;
                builder.build_int_mul(left, self.invariant(factor).int(), "")?
            }
        };
        if value.get_type() == context.i64_type() {
            self.require_narrow(value)?;
        }
        Ok(builder.build_int_s_extend_or_bit_cast(value, context.i64_type(), "")?)
    }

    /// Computes here an invariant that may be defined inside the loop.
    fn invariant(&mut self, node: Node<'ctx>) -> Node<'ctx> {
        if !self.shape.contains(node) {
            return node;
        }
        if !self.hoisted.contains_key(&node) {
            node.operands().for_each(|operand| _ = self.invariant(operand));
            let copy = node.copy_to(&self.workspace.builder);
            copy.map_operands(|operand| self.hoisted.get(&operand).copied());
            self.hoisted.insert(node, copy);
        }
        self.hoisted[&node]
    }

    fn require_narrow(&mut self, value: IntValue<'ctx>) -> Result {
        let shifted = self.workspace.builder.build_int_sub(value, self.workspace.i64(i32::MIN.into()), "")?;
        self.require(IntPredicate::ULE, shifted, self.workspace.i64(u32::MAX.into()))
    }

    fn require(&mut self, predicate: IntPredicate, a: IntValue<'ctx>, b: IntValue<'ctx>) -> Result {
        self.pending.push(self.workspace.builder.build_int_compare(predicate, a, b, "")?);
        Ok(())
    }

    /// Leaves for the original loop unless all pending conditions hold.
    fn branch(&mut self) -> Result {
        let Workspace { builder, context, .. } = self.workspace;
        // A value that the loop would never have used may be poison, on which a branch is undefined. With a branch
        // each, LLVM finds the conditions that earlier ones imply.
        for condition in std::mem::take(&mut self.pending) {
            if condition.get_zero_extended_constant() != Some(1) {
                let next = context.prepend_basic_block(self.fallback, "");
                let condition = if self.certain { condition } else { raw::freeze(builder, condition) };
                self.workspace.branch_likely(condition, true, next, self.fallback)?;
                builder.position_at_end(next);
            }
        }
        Ok(())
    }
}
