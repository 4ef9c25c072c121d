//! Assignability, as `castclass` and `isinst` judge it (ECMA-335 I.8.7, with CoreCLR's additions).

use cilc_metadata::Primitive;
use smallvec::SmallVec;

use crate::{TypeId, TypeKind, TypeSystem, Variance};

/// Variance can pose ever larger questions. Past this many nested ones the answer is no.
const MAX_QUESTIONS: usize = 32;

/// The (from, to) pairs being decided further up the stack.
type Pending = SmallVec<[(TypeId, TypeId); 4]>;

impl TypeSystem {
    /// Whether an object of exact type `from`, boxed if it is a value, is an instance of `to`.
    /// `Nullable<T>` gets no special treatment: cast to `T` instead.
    pub fn can_cast(&self, from: TypeId, to: TypeId) -> bool {
        self.casts(from, to, &mut Pending::new())
    }

    /// Whether two instantiations of one interface or delegate are equal or related by variance.
    pub fn is_variant_of(&self, from: TypeId, to: TypeId) -> bool {
        self.varies_to(from, to, &mut Pending::new())
    }

    /// Whether an array of `from` is an instance of an array of `to`.
    pub fn is_element_compatible(&self, from: TypeId, to: TypeId) -> bool {
        self.element_casts(from, to, &mut Pending::new())
    }

    fn casts(&self, from: TypeId, to: TypeId, pending: &mut Pending) -> bool {
        if from == to {
            return true;
        }
        match (self.kind(from), self.kind(to)) {
            (TypeKind::Vector(from), TypeKind::Vector(to) | TypeKind::Array(to, 1))
            | (TypeKind::Pointer(from), TypeKind::Pointer(to))
            | (TypeKind::ByRef(from), TypeKind::ByRef(to)) => self.element_casts(from, to, pending),
            (TypeKind::Array(from, from_rank), TypeKind::Array(to, to_rank)) => {
                from_rank == to_rank && self.element_casts(from, to, pending)
            }
            (TypeKind::Pointer(_) | TypeKind::ByRef(_) | TypeKind::FunctionPointer(_), _) => false,
            (TypeKind::Vector(element), TypeKind::Named(_, &[wanted])) if self.is_vector_interface(to) => {
                self.element_casts(element, wanted, pending)
            }
            _ if to == TypeId::OBJECT => true,
            (TypeKind::Parameter(..), _) => self
                .bounds(from)
                .into_iter()
                .any(|bound| self.guarded(|| self.casts(bound, to, pending)).unwrap_or(false)),
            _ if self.is_interface(to) => {
                let interfaces = self.interfaces(from);
                interfaces.contains(&to)
                    || (self.has_variance(to)
                        && [from].iter().chain(interfaces).any(|&own| self.varies_to(own, to, pending)))
            }
            _ => self.ancestors(from).any(|ancestor| self.varies_to(ancestor, to, pending)),
        }
    }

    /// Whether this is an instantiation of one of the five generic interfaces of vectors.
    pub fn is_vector_interface(&self, ty: TypeId) -> bool {
        self.known().vector_interfaces().contains(&self.generic_definition(ty))
    }

    fn varies_to(&self, from: TypeId, to: TypeId, pending: &mut Pending) -> bool {
        if from == to {
            return true;
        }
        let (TypeKind::Named(definition, from_args), TypeKind::Named(to_definition, to_args)) =
            (self.kind(from), self.kind(to))
        else {
            return false;
        };
        if definition != to_definition || pending.len() >= MAX_QUESTIONS || pending.contains(&(from, to)) {
            return false;
        }
        pending.push((from, to));
        let related = self.variance(to).iter().zip(from_args.iter().zip(to_args)).all(|(variance, (&from, &to))| {
            from == to
                || match variance {
                    Variance::Invariant => false,
                    Variance::Covariant => self.is_always_reference(from) && self.casts(from, to, pending),
                    Variance::Contravariant => self.is_always_reference(to) && self.casts(to, from, pending),
                }
        });
        pending.pop();
        related
    }

    fn element_casts(&self, from: TypeId, to: TypeId, pending: &mut Pending) -> bool {
        if self.is_always_reference(from) {
            return self.casts(from, to, pending);
        }
        let stored = |ty| self.scalar(ty).map(signed_form);
        from == to || (stored(from).is_some() && stored(from) == stored(to))
    }
}

/// Arrays of integers that differ only in sign are interchangeable; `bool` and `char` stand apart.
fn signed_form(primitive: Primitive) -> Primitive {
    match primitive {
        Primitive::U8 => Primitive::I8,
        Primitive::U16 => Primitive::I16,
        Primitive::U32 => Primitive::I32,
        Primitive::U64 => Primitive::I64,
        Primitive::USize => Primitive::ISize,
        other => other,
    }
}
