//! Finds the result of one operation from what is known of its operands.

use cilc_abi::object::LENGTH_OFFSET;
use cilc_ir::{
    Access, BinaryOp, ClassSet, Conversion, NULL_PAGE_SIZE, Op, Operand, Predicate, Region, SymbolId, Terminator, Ty,
    UnaryOp, World, fold,
};

use super::Folder;
use crate::classes::classes_of;
use crate::sources::{Address, Source};

impl Folder<'_> {
    /// Gives the result, or may change the operation into a simpler one.
    pub(super) fn simplify(&self, op: &mut Op, ty: Ty) -> Option<Operand> {
        match *op {
            Op::Binary(op, a, b) => {
                use BinaryOp::*;
                fold::binary(op, a, b)
                    .or_else(|| fold::binary(op, b, a).filter(|_| matches!(op, Add | Mul | And | Or | Xor)))
            }
            Op::Unary(UnaryOp::Not, a) if ty == Ty::Bool => self.negate(op, a),
            Op::Unary(op, a) => fold::unary(op, a),
            Op::Convert(conversion, a) => self.convert(conversion, a, ty),
            Op::Compare(predicate, a, b) if ty == Ty::Bool => self.compare(op, predicate, a, b),
            Op::Select { condition: Operand::Const(Ty::Bool, truth), if_true, if_false } => {
                Some(if truth != 0 { if_true } else { if_false })
            }
            Op::Select { if_true, if_false, .. } => (if_true == if_false).then_some(if_true),
            Op::Offset { base, index, scale, in_bounds } => {
                self.offset(op, base, index.as_signed()?.wrapping_mul(scale.into()), in_bounds)
            }
            Op::Load(address, access) if !access.volatile => self.load(address, ty, access.region),
            Op::Dispatch { object, selector, receiver } => {
                self.dispatch(object, selector, receiver).map(Operand::Symbol)
            }
            Op::IsInstance { object, tested, .. } => {
                Some(if self.is_instance(object, tested)? { object } else { Operand::NULL })
            }
            _ => None,
        }
    }

    fn source(&self, operand: Operand) -> Source {
        self.sources.get(operand)
    }

    fn negate(&self, op: &mut Op, condition: Operand) -> Option<Operand> {
        match self.source(condition) {
            Source::Not(inner) => return Some(inner),
            Source::Compare(predicate, a, b) if !self.function.type_of(a).is_float() => {
                *op = Op::Compare(predicate.negated(), a, b)
            }
            _ => *op = Op::Unary(UnaryOp::Not, condition),
        }
        fold::unary(UnaryOp::Not, condition)
    }

    fn convert(&self, conversion: Conversion, a: Operand, to: Ty) -> Option<Operand> {
        use Conversion::*;
        match (conversion, self.source(a)) {
            (Truncate, Source::Convert(SignExtend | ZeroExtend, original))
            | (Reinterpret, Source::Convert(Reinterpret, original)) => {
                (self.function.type_of(original) == to).then_some(original)
            }
            _ => fold::convert(conversion, a, to),
        }
    }

    fn compare(&self, op: &mut Op, predicate: Predicate, a: Operand, b: Operand) -> Option<Operand> {
        use Predicate::*;
        if self.function.type_of(a).is_float() {
            return None;
        }
        if let Some(known) = fold::compare(predicate, a, b) {
            return Some(Operand::bool(known));
        }
        match (predicate, b.as_unsigned()) {
            _ if a == b => Some(Operand::bool(matches!(predicate, Eq | Le | Ge | LeUn | GeUn))),
            (Eq | Ne, _) if a.as_value().is_none() && b.as_value().is_some() => {
                *op = Op::Compare(predicate, b, a);
                self.compare(op, predicate, b, a)
            }
            (GtUn, Some(0)) => {
                *op = Op::Compare(Ne, a, b);
                self.compare(op, Ne, a, b)
            }
            (Ne, Some(0)) if let Some(truth) = self.extended_bool(a) => Some(truth),
            (Eq, Some(0)) if let Some(truth) = self.extended_bool(a) => self.negate(op, truth),
            _ if self.function.type_of(a) != Ty::Ptr => None,
            (Eq | Ne, _) if self.are_different(a, b) => Some(Operand::bool(predicate == Ne)),
            (LtUn | GeUn, Some(NULL_PAGE_SIZE)) if self.is_valid_pointer(a) => Some(Operand::bool(predicate == GeUn)),
            _ => None,
        }
    }

    /// The `Bool` that an integer is the zero or one of.
    fn extended_bool(&self, mut integer: Operand) -> Option<Operand> {
        while let Source::Convert(Conversion::ZeroExtend | Conversion::Truncate, inner) = self.source(integer) {
            if self.function.type_of(inner) == Ty::Bool {
                return Some(inner);
            }
            integer = inner;
        }
        None
    }

    fn is_valid_pointer(&self, pointer: Operand) -> bool {
        self.sources.is_valid_pointer(pointer, |operand| self.scope.resolve_anywhere(operand))
    }

    fn are_different(&self, a: Operand, b: Operand) -> bool {
        match (self.source(a), b) {
            // A program may step from a valid byref to null, and ask whether it has.
            (Source::Offset { in_bounds: false, .. }, _) => false,
            (_, Operand::NULL) => self.is_valid_pointer(a),
            (Source::Allocation { .. }, _) => self.sources.is_identified(b),
            (Source::Load(object, Region::TypeWord), Operand::Symbol(class)) => {
                self.proven_classes(object).is_some_and(|set| !set.contains(class))
            }
            _ => false,
        }
    }

    fn offset(&self, op: &mut Op, mut base: Operand, mut bytes: i64, mut in_bounds: bool) -> Option<Operand> {
        if let Source::Offset { base: first, bytes: Some(first_bytes), in_bounds: first_in_bounds } = self.source(base)
            && (first_in_bounds || !in_bounds)
        {
            (base, bytes, in_bounds) = (first, bytes.wrapping_add(first_bytes), in_bounds && first_in_bounds);
        }
        *op = Op::Offset { base, index: Operand::i64(bytes), scale: 1, in_bounds };
        (bytes == 0).then_some(base)
    }

    fn load(&self, address: Operand, ty: Ty, region: Region) -> Option<Operand> {
        let Address { root, offset } = self.sources.address(address);
        match (root, self.source(root), region) {
            (Operand::Symbol(data), ..) => self.facts.constant_at(data, offset?, ty, region),
            (_, Source::Allocation { class, .. }, Region::TypeWord) if offset == Some(0) && ty == Ty::Ptr => {
                Some(class)
            }
            (_, Source::Allocation { length, .. }, Region::Length)
                if offset == Some(LENGTH_OFFSET.into()) && ty == Ty::I32 =>
            {
                length
            }
            (_, _, Region::TypeWord) if ty == Ty::Ptr => match self.proven_classes(address)?.classes[..] {
                [only] => Some(Operand::Symbol(only)),
                _ => None,
            },
            _ => None,
        }
    }

    fn proven_classes(&self, object: Operand) -> Option<ClassSet> {
        let tested = self.scope.result_of(Op::Load(object, Access::of(Region::TypeWord)), Ty::Ptr);
        if let Some(Operand::Symbol(class)) = tested {
            return Some(ClassSet::new([class], true));
        }
        let set = classes_of(object, self.function, &self.sources, self.facts, |operand| {
            self.scope.resolve_anywhere(operand)
        });
        set.filter(|set| set.is_proof)
    }

    fn dispatch(&self, object: Operand, selector: SymbolId, receiver: Option<SymbolId>) -> Option<SymbolId> {
        let facts = self.facts;
        let agreed = |set: &ClassSet| {
            // A class that has no answer cannot get here, since the cast on the way would fail.
            let mut targets = set.classes.iter().filter_map(|&class| facts.target(selector, class));
            let is_proof = set.is_proof && facts.has_answers(selector, set);
            targets.next().filter(|&first| is_proof && targets.all(|other| other == first))
        };
        (self.proven_classes(object).and_then(|set| agreed(&set)))
            .or_else(|| agreed(facts.declared(receiver?)?))
            .or_else(|| (facts.world() == World::Closed).then(|| facts.only_target(selector))?)
    }

    /// A null gives null either way.
    fn is_instance(&self, object: Operand, tested: SymbolId) -> Option<bool> {
        if object == Operand::NULL || self.facts.has_no_instances(tested) {
            return Some(false);
        }
        let set = self.proven_classes(object)?;
        let mut answers = set.classes.iter().map(|&class| self.facts.passes(class, tested));
        answers.next()?.filter(|&first| answers.all(|other| other == Some(first)))
    }
}

/// The jump that a branch or a switch is, if it can go only one way.
pub fn only_way(terminator: &Terminator) -> Option<Terminator> {
    let target = match *terminator {
        Terminator::Branch { if_true, if_false, .. } if if_true == if_false => if_true,
        Terminator::Branch { condition, if_true, if_false, .. } => {
            if condition.as_unsigned()? != 0 {
                if_true
            } else {
                if_false
            }
        }
        Terminator::Switch { index, ref targets, default, .. } => {
            targets.get(index.as_unsigned()? as usize).copied().unwrap_or(default)
        }
        _ => return None,
    };
    Some(Terminator::Jump(target, Vec::new()))
}
