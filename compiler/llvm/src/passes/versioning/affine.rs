//! Describes an integer in a loop as `start + step * k`, where `k` counts iterations from zero.
//!
//! The description is exact arithmetic, while the program's wraps. They agree modulo the value's width, so they are
//! equal wherever the guard finds the exact value within the range of the type. Every atom fits in 32 bits and
//! coefficients are small, so the guard's 64-bit arithmetic cannot overflow.

use inkwell::IntPredicate;
use rustc_hash::FxHashSet;

use super::shape::Shape;
use crate::raw::{Node, Opcode};

const MAX_DEPTH: u32 = 8;
const MAX_TERMS: usize = 8;
const MAX_COEFFICIENT: i64 = 1 << 20;
const MAX_CONSTANT: i64 = 1 << 31;

/// An invariant, read as signed.
#[derive(Clone, Debug, PartialEq)]
pub enum Atom<'ctx> {
    Value(Node<'ctx>),
    /// A product, wrapped to this width.
    Product(Box<Linear<'ctx>>, Node<'ctx>, u32),
}

/// An invariant: a constant plus multiples of atoms.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear<'ctx> {
    pub constant: i64,
    pub terms: Vec<(i64, Atom<'ctx>)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affine<'ctx> {
    pub start: Linear<'ctx>,
    pub step: Linear<'ctx>,
    /// The 32-bit values that were extended on the way here, which must not wrap either.
    pub extended: Vec<(Affine<'ctx>, Domain)>,
}

/// How a comparison or an extension reads its operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Domain {
    pub signed: bool,
    pub width: u32,
}

/// `lesser < greater`, or `<=`.
#[derive(Clone, Debug)]
pub struct Comparison<'ctx> {
    pub lesser: Affine<'ctx>,
    pub greater: Affine<'ctx>,
    pub strict: bool,
    pub domain: Domain,
}

impl<'ctx> Linear<'ctx> {
    fn atom(atom: Atom<'ctx>) -> Self {
        Linear { constant: 0, terms: vec![(1, atom)] }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether it is certain to fit in 32 signed bits.
    pub fn is_narrow(&self) -> bool {
        matches!(self.terms[..], [(1, _)] if self.constant == 0)
            || self.as_constant().is_some_and(|c| i32::try_from(c).is_ok())
    }

    /// `self + other * factor`, unless that outgrows the limits.
    pub fn plus(mut self, other: &Self, factor: i64) -> Option<Self> {
        self.constant = other.constant.checked_mul(factor)?.checked_add(self.constant)?;
        for (coefficient, atom) in &other.terms {
            let added = coefficient.checked_mul(factor)?;
            match self.terms.iter_mut().find(|term| term.1 == *atom) {
                Some(term) => term.0 = term.0.checked_add(added)?,
                None => self.terms.push((added, atom.clone())),
            }
        }
        self.terms.retain(|term| term.0 != 0);
        let within = |value: i64, limit: i64| (-limit..=limit).contains(&value);
        let small = self.terms.len() <= MAX_TERMS && self.terms.iter().all(|term| within(term.0, MAX_COEFFICIENT));
        (small && within(self.constant, MAX_CONSTANT)).then_some(self)
    }

    fn times(self, factor: Node<'ctx>, width: u32) -> Option<Self> {
        match self.as_constant() {
            Some(constant) => Linear::default().plus(&Linear::atom(Atom::Value(factor)), constant),
            None => Some(Linear::atom(Atom::Product(Box::new(self), factor, width))),
        }
    }
}

impl<'ctx> Affine<'ctx> {
    pub fn is_invariant(&self) -> bool {
        self.step.as_constant() == Some(0)
    }

    fn plus(mut self, other: Self, factor: i64) -> Option<Self> {
        self.extended.extend(other.extended);
        Some(Affine {
            start: self.start.plus(&other.start, factor)?,
            step: self.step.plus(&other.step, factor)?,
            ..self
        })
    }
}

/// The most that a byte or a masked value can be. A table indexed by one nearly always covers it.
fn maximum_of(value: Node) -> Option<i64> {
    match value.opcode()? {
        Opcode::LLVMZExt if value.operand(0).int_width() == Some(8) => Some(u8::MAX.into()),
        Opcode::LLVMAnd => value.operand(1).as_signed().filter(|mask| (0..1 << 12).contains(mask)),
        _ => None,
    }
}

/// Reads the values of one loop.
pub struct Reader<'a, 'ctx> {
    pub shape: &'a Shape<'a, 'ctx>,
    /// The instructions of the loop that give the same value in every iteration, and that the guard can compute.
    pub invariants: FxHashSet<Node<'ctx>>,
}

impl<'ctx> Reader<'_, 'ctx> {
    pub fn is_invariant(&self, node: Node<'ctx>) -> bool {
        !self.shape.contains(node) || self.invariants.contains(&node)
    }

    /// What must hold for the `icmp` to give `outcome`. With `may_round_up`, it may be more than that: a lesser
    /// side that comes from data stands as its maximum.
    pub fn comparison(&self, test: Node<'ctx>, outcome: bool, may_round_up: bool) -> Option<Comparison<'ctx>> {
        use IntPredicate::{SGE, SGT, SLE, SLT, UGE, UGT, ULE, ULT};
        let (signed, less, strict) = match test.predicate()? {
            predicate @ (SLT | SLE) => (true, true, predicate == SLT),
            predicate @ (SGT | SGE) => (true, false, predicate == SGT),
            predicate @ (ULT | ULE) => (false, true, predicate == ULT),
            predicate @ (UGT | UGE) => (false, false, predicate == UGT),
            _ => return None,
        };
        let (lesser, greater) = if less == outcome { (0, 1) } else { (1, 0) };
        let (lesser, greater) = (test.operand(lesser), self.side(test.operand(greater))?);
        let lesser = self.side(lesser).or_else(|| {
            let start = Linear { constant: maximum_of(lesser).filter(|_| !signed && may_round_up)?, terms: Vec::new() };
            Some(Affine { start, ..Affine::default() })
        })?;
        let domain = Domain { signed, width: test.operand(0).int_width()? };
        Some(Comparison { lesser, greater, strict: strict == outcome, domain })
    }

    /// An operand of a comparison. An invariant stays whole, so that it cannot seem to wrap.
    pub fn side(&self, node: Node<'ctx>) -> Option<Affine<'ctx>> {
        self.read(node, None, if self.is_invariant(node) && node.int_width() == Some(32) { 0 } else { MAX_DEPTH })
    }

    /// While the step of the phi `unknown` is sought, that phi stands as an atom.
    fn read(&self, node: Node<'ctx>, unknown: Option<Node<'ctx>>, depth: u32) -> Option<Affine<'ctx>> {
        let width = node.int_width().filter(|width| matches!(width, 32 | 64))?;
        let invariant = |start| Affine { start, ..Affine::default() };
        if let Some(constant) = node.as_signed() {
            return Linear::default().plus(&Linear { constant, terms: Vec::new() }, 1).map(invariant);
        }
        let taken_apart = depth.checked_sub(1).and_then(|depth| self.take_apart(node, width, unknown, depth));
        let whole = self.is_invariant(node) || unknown == Some(node);
        taken_apart.or_else(|| whole.then(|| invariant(Linear::atom(Atom::Value(node)))))
    }

    fn take_apart(
        &self,
        node: Node<'ctx>,
        width: u32,
        unknown: Option<Node<'ctx>>,
        depth: u32,
    ) -> Option<Affine<'ctx>> {
        let operand = |index| self.read(node.operand(index), unknown, depth);
        let constant = || node.operand(1).as_signed();
        // A step must be a plain sum: anything else would hide the unknown phi inside an atom.
        let varies = unknown.is_none() && !self.is_invariant(node);
        match node.opcode()? {
            Opcode::LLVMAdd => operand(0)?.plus(operand(1)?, 1),
            Opcode::LLVMOr if node.is_disjoint_or() && !self.is_invariant(node) => operand(0)?.plus(operand(1)?, 1),
            Opcode::LLVMSub => operand(0)?.plus(operand(1)?, -1),
            Opcode::LLVMXor if constant() == Some(-1) => operand(1)?.plus(operand(0)?, -1),
            Opcode::LLVMShl => {
                Affine::default().plus(operand(0)?, 1 << constant().filter(|count| (0..31).contains(count))?)
            }
            Opcode::LLVMMul if constant().is_some() => Affine::default().plus(operand(0)?, constant()?),
            Opcode::LLVMMul if varies => {
                let index = (0..2).find(|&index| self.is_invariant(node.operand(index)))?;
                let (factor, Affine { start, step, extended }) = (node.operand(index), operand(1 - index)?);
                Some(Affine { start: start.times(factor, width)?, step: step.times(factor, width)?, extended })
            }
            Opcode::LLVMTrunc if varies => operand(0),
            Opcode::LLVMZExt | Opcode::LLVMSExt if varies => {
                let narrow = operand(0)?;
                let extended = vec![(narrow.clone(), Domain { signed: node.is(Opcode::LLVMSExt), width: 32 })];
                Some(Affine { extended, ..narrow })
            }
            Opcode::LLVMPHI if varies => {
                let (first, next) = self.shape.recurrence(node)?;
                let itself = Linear::atom(Atom::Value(node));
                let step = self.read(next, Some(node), MAX_DEPTH)?.start.plus(&itself, -1)?;
                let start = self.read(first, None, depth)?.start;
                let closed = step.terms.iter().all(|term| term.1 != Atom::Value(node));
                closed.then_some(Affine { start, step, extended: Vec::new() })
            }
            _ => None,
        }
    }
}
