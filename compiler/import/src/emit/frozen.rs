//! Folds reads of what static constructors computed at compile time. As in the JIT, a `static readonly` field is
//! trusted not to change once its type is initialised, and a `readonly` instance field is not.

use cilc_abi::object::LENGTH_OFFSET;
use cilc_ir::{Data, Operand, Ty};
use cilc_items::{DataItem, Item};
use cilc_types::{FieldId, TypeId};

use super::{Emitter, Kind, Place, Value};
use crate::error::Result;
use crate::frozen::Settled;
use crate::repr::Repr;

impl Emitter<'_> {
    /// The value of a `static readonly` field, which is at `place`, if anything is known of it.
    pub(super) fn known_static(&mut self, field: FieldId, place: Place) -> Result<Option<Value>> {
        let settled = self.cx.preinitializer.as_ref().and_then(|constructors| constructors.settled(self.cx, field));
        let (Some(settled), Repr::Scalar(scalar)) = (settled, self.cx.repr(place.ty)?) else {
            return self.frozen_part(field, 0, place.ty);
        };
        let stored = match settled {
            Settled::Bits(_) if scalar.ty.is_vector() => return Ok(None),
            Settled::Bits(bits) => Operand::Const(scalar.ty, bits),
            Settled::Symbol(object) => Operand::Symbol(object),
            Settled::Object { class, length } => {
                let object = self.load(place)?.operand;
                self.known_lengths.extend(length.map(|length| (object, length)));
                return Ok(Some(Value::instance(object, class)));
            }
        };
        let value = self.widen(stored, scalar, place.ty);
        Ok(Some(self.with_exact_class(value)))
    }

    /// An instance field that cannot change: of a struct in a `static readonly` field, or of a frozen delegate.
    pub(super) fn frozen_field(&mut self, owner: Value, field: FieldId, ty: TypeId) -> Result<Option<Value>> {
        let types = self.types;
        match self.item_of(owner.operand) {
            _ if types.is_static_field(field) => Ok(None),
            Some(Item::Data(DataItem::Static(whole))) if types.field_type(whole)? == field.owner => {
                self.frozen_part(whole, types.field_offset(field)?, ty)
            }
            Some(Item::Data(DataItem::Frozen(holder, index)))
                if field.owner == types.known().delegate
                    && matches!(types.field_name(field), "_target" | "_methodPtr") =>
            {
                let frozen = self.cx.frozen_objects(holder);
                self.frozen_value(&frozen.objects[index as usize].data, types.field_offset(field)?, ty)
            }
            _ => Ok(None),
        }
    }

    /// The length of an array or string that a static constructor made.
    pub(super) fn frozen_length(&self, object: Operand) -> Option<Operand> {
        if let Some(&length) = self.known_lengths.get(&object) {
            return Some(Operand::i32(length));
        }
        let Item::Data(DataItem::Frozen(holder, index)) = self.item_of(object)? else { return None };
        self.cx.frozen_objects(holder).objects[index as usize].data.read(LENGTH_OFFSET, Ty::I32)
    }

    fn frozen_part(&mut self, field: FieldId, offset: u32, ty: TypeId) -> Result<Option<Value>> {
        let frozen = self.types.is_init_only(field).then(|| self.cx.frozen(field.owner)).flatten();
        match frozen.as_ref().and_then(|frozen| frozen.fields.get(&field)) {
            Some(data) => self.frozen_value(data, offset, ty),
            None => Ok(None),
        }
    }

    fn frozen_value(&mut self, data: &Data, offset: u32, ty: TypeId) -> Result<Option<Value>> {
        match self.cx.repr(ty)? {
            Repr::Scalar(scalar) => {
                let value = self.frozen_bits(data, offset, scalar.ty).map(|stored| self.widen(stored, scalar, ty));
                Ok(value.map(|value| self.with_exact_class(value)))
            }
            Repr::Struct(repr) if !repr.parts.is_empty() => {
                let parts = repr.parts.iter().map(|part| self.frozen_bits(data, offset + part.offset, part.ty));
                let Some(parts) = parts.collect::<Option<Vec<_>>>() else { return Ok(None) };
                let copy = self.temporary(ty)?;
                self.store_parts(copy, &repr, &parts);
                self.take(copy).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn frozen_bits(&mut self, data: &Data, offset: u32, ty: Ty) -> Option<Operand> {
        if !ty.is_vector() {
            return data.read(offset, ty);
        }
        let lanes = (0..ty.lane_count()).map(|lane| data.read(offset + lane * ty.lane().size(), ty.lane()));
        let lanes = lanes.collect::<Option<Vec<_>>>()?;
        lanes.iter().all(|lane| matches!(lane, Operand::Const(..))).then(|| self.ir.build_vector(lanes))
    }

    /// Adds what is known of a reference to an object that is data of the program.
    pub fn with_exact_class(&self, value: Value) -> Value {
        let (Kind::Object, Some(Item::Data(item))) = (value.kind, self.item_of(value.operand)) else { return value };
        self.cx.class_of(&item).map_or(value, |class| Value::instance(value.operand, class))
    }
}
