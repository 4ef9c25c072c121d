//! Type tests, casts and unboxing. What the types of the operands already decide costs nothing.

use cilc_ir::{Likely, Op, Operand, Predicate, Ty, TypeSearch};
use cilc_items::Helper;
use cilc_types::{TypeId, TypeKind};

use super::{Emitter, Fact, Kind, Place, Value};
use crate::error::{Result, invalid};
use crate::repr::Repr;

impl Emitter<'_> {
    /// Unverifiable code may keep a reference in an integer, and write null as zero.
    pub fn as_reference(&mut self, value: Value) -> Result<Value> {
        match value.kind {
            Kind::Object => Ok(value),
            Kind::Int32 if value.operand.as_unsigned() == Some(0) => Ok(Value::null()),
            Kind::NativeInt | Kind::Int64 | Kind::Byref => Ok(Value::new(Kind::Object, self.coerce(value, Ty::Ptr)?)),
            kind => invalid!("expected an object reference, found {}", kind.describe()),
        }
    }

    /// The one type that a reference can have.
    pub fn exact_class(&self, value: Value) -> Option<TypeId> {
        match value.fact {
            Fact::Exact(ty) | Fact::Boxed(ty, _) => Some(ty),
            Fact::Class(ty) => self.has_no_subtypes(ty).then_some(ty),
            _ => None,
        }
    }

    /// Whether only objects of exactly this type can be cast to it.
    pub fn has_no_subtypes(&self, ty: TypeId) -> bool {
        // The methods of SZArrayHelper run on arrays.
        self.types.is_sealed(ty) && !self.types.has_variance(ty) && ty != self.types.known().sz_array_helper
    }

    /// Whether the reference, unless it is null, is an instance of `target`; `None` if only run time can tell.
    fn decide_cast(&self, value: Value, target: TypeId) -> Option<bool> {
        let upcast = target == TypeId::OBJECT || value.class().is_some_and(|class| self.types.can_cast(class, target));
        if upcast || value.is_null() {
            return Some(true);
        }
        let is_settled = |&class: &TypeId| self.require_exact(&[class, target]).is_ok();
        self.exact_class(value)
            .filter(is_settled)
            .filter(|&class| !self.casts_dynamically(class, target))
            .map(|_| false)
    }

    fn casts_dynamically(&self, class: TypeId, target: TypeId) -> bool {
        let is_marker =
            |&interface| matches!(self.types.corelib_name(interface), Some((_, "IDynamicInterfaceCastable")));
        self.types.is_interface(target) && self.types.interfaces(class).iter().any(is_marker)
    }

    /// `isinst`.
    pub fn is_instance(&mut self, value: Value, target: TypeId) -> Result<Value> {
        self.test_type(value, target, false)
    }

    fn test_type(&mut self, value: Value, target: TypeId, is_cast: bool) -> Result<Value> {
        let types = self.types;
        let target = types.nullable_inner(target).unwrap_or(target);
        let value = self.as_reference(value)?;
        match self.decide_cast(value, target) {
            Some(true) => return Ok(value),
            Some(false) => return Ok(Value::null()),
            None => {}
        }
        let method_table = self.type_handle(target);
        let result = if self.has_no_subtypes(target) {
            let is_set = self.truth(value)?;
            self.choose(is_set, Operand::NULL, |this| {
                let actual = this.method_table(value.operand);
                let matches = this.ir.compare(Predicate::Eq, actual, method_table);
                Ok(this.ir.select(matches, value.operand, Operand::NULL))
            })?
        } else if let Operand::Symbol(tested) = method_table {
            let search = match types.is_interface(target) {
                true if is_cast => TypeSearch::Cast,
                _ if types.is_array(target) || types.has_variance(target) || types.is_vector_interface(target) => {
                    TypeSearch::Rules
                }
                _ if matches!(types.kind(target), TypeKind::Canonical(_)) => {
                    if is_cast {
                        TypeSearch::Cast
                    } else {
                        TypeSearch::Rules
                    }
                }
                true => TypeSearch::Interfaces,
                false => TypeSearch::Parents,
            };
            self.ir.value(Op::IsInstance { object: value.operand, tested, search }, Ty::Ptr)
        } else {
            let helper = if is_cast { Helper::TestCast } else { Helper::IsInstanceOfAny };
            self.evaluate_helper(helper, &[Value::native(method_table), value])?.operand
        };
        Ok(Value::new(Kind::Object, result).knowing(Fact::Class(target)))
    }

    /// `castclass`.
    pub fn cast(&mut self, value: Value, target: TypeId) -> Result<Value> {
        let value = self.as_reference(value)?;
        let tested = self.test_type(value, target, true)?;
        if tested == value {
            return Ok(value);
        }
        let fails = self.ir.compare(Predicate::Ne, tested.operand, value.operand);
        self.when(fails, Some(Likely::False), |this| {
            let target = Value::native(this.type_handle(target));
            this.throw_with(Helper::ThrowInvalidCast, &[target, value])
        })?;
        Ok(value.knowing(tested.fact))
    }

    /// `unbox`.
    pub fn unbox(&mut self, value: Value, ty: TypeId) -> Result<Place> {
        let value = self.as_reference(value)?;
        if !self.types.is_value_type(ty) {
            return invalid!("{} is not a value type", self.types.type_display(ty));
        }
        if self.types.nullable_inner(ty).is_some() {
            let nullable = self.unbox_any(value, ty)?;
            return self.in_memory(nullable, ty);
        }
        let object = self.dereference(value)?;
        if !self.exact_class(value).is_some_and(|class| self.unboxes_as(class, ty)) {
            let (actual, expected) = (self.method_table(object), self.type_handle(ty));
            let differs = self.ir.compare(Predicate::Ne, actual, expected);
            self.when(differs, Some(Likely::False), |this| {
                this.call_helper(Helper::CheckUnbox, &[Value::native(expected), value])
            })?;
        }
        Ok(self.box_contents(object, ty))
    }

    /// An enum and its underlying type unbox as each other.
    fn unboxes_as(&self, boxed: TypeId, ty: TypeId) -> bool {
        boxed == ty || self.types.scalar(boxed).is_some_and(|scalar| self.types.scalar(ty) == Some(scalar))
    }

    /// `unbox.any`.
    pub fn unbox_any(&mut self, value: Value, ty: TypeId) -> Result<Value> {
        if !self.types.is_value_type(ty) {
            return self.cast(value, ty);
        }
        if let Some(inner) = self.types.nullable_inner(ty) {
            return self
                .evaluate(self.types.instantiate_method(self.cx.helper(Helper::UnboxNullable)?, &[inner]), &[value]);
        }
        if let Some(contents) = self.value_in_box(value).filter(|&(boxed, _)| self.unboxes_as(boxed, ty)) {
            return self.as_stored(contents.1, ty);
        }
        let contents = self.unbox(value, ty)?;
        self.load(contents)
    }

    /// The type and the value that were put into a box which nothing can have changed since.
    pub fn value_in_box(&self, object: Value) -> Option<(TypeId, Value)> {
        let Fact::Boxed(ty, operand) = object.fact else { return None };
        Some(match self.cx.repr(ty).ok()? {
            Repr::Scalar(scalar) => (ty, Value::new(scalar.kind, operand)),
            _ => (ty, Value::new(Kind::Struct(ty), operand).knowing(Fact::Borrowed)),
        })
    }

    /// The value that storing `value` in a variable of type `ty` and loading it again would give.
    pub fn as_stored(&mut self, value: Value, ty: TypeId) -> Result<Value> {
        let Repr::Scalar(scalar) = self.cx.repr(ty)? else { return Ok(value) };
        let stored = self.narrow(value, scalar)?;
        let loaded = self.widen(stored, scalar, ty);
        let keeps_fact =
            value.kind == loaded.kind && matches!(value.fact, Fact::Exact(_) | Fact::Boxed(..) | Fact::Points(..));
        Ok(Value {
            fact: if keeps_fact { value.shared().fact } else { loaded.fact },
            non_null: value.non_null,
            ..loaded
        })
    }
}
