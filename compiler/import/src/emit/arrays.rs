//! Making arrays and reaching their elements, with the bounds and covariance checks.

use std::mem::offset_of;

use cilc_abi::object::{ARRAY_DATA_OFFSET, ARRAY_SPARE_BYTES};
use cilc_abi::types::MethodTable;
use cilc_ir::{Access, BinaryOp, CheckKind, Likely, Op, Operand, Predicate, Region, Ty, UnaryOp};
use cilc_items::Helper;
use cilc_types::{ArrayMethod, TypeId, TypeKind};

use super::{Emitter, Fact, Kind, Place, Storage, Value};
use crate::error::{Result, invalid};

/// `Array.MaxLength`.
const MAX_LENGTH: i64 = 0x7FFF_FFC7;
/// An element's size has to fit in the low half of the method table's flags.
const MAX_ELEMENT_SIZE: u32 = u16::MAX as u32;

impl Emitter<'_> {
    /// `newarr`.
    pub fn new_vector(&mut self, element: TypeId, length: Value) -> Result<Value> {
        let ty = self.types.vector_of(element);
        let element_size = self.element_size(ty, element)?;
        let method_table = self.type_handle(ty);
        let length = self.index_operand(length)?;
        let too_long = self.ir.compare(Predicate::GtUn, length, Operand::int(self.ir.type_of(length), MAX_LENGTH));
        self.when(too_long, Some(Likely::False), |this| {
            let length = Value::native(this.ir.resize(length, Ty::I64, true));
            this.throw_with(Helper::NewLargeArray, &[Value::native(method_table), length])
        })?;
        let length = self.ir.resize(length, Ty::I32, false);
        let header_size = ARRAY_DATA_OFFSET + ARRAY_SPARE_BYTES;
        Ok(Value::instance(
            self.ir.value(Op::NewArray { method_table, length, element_size, header_size }, Ty::Ptr),
            ty,
        ))
    }

    fn element_size(&self, array: TypeId, element: TypeId) -> Result<u32> {
        let size = self.cx.repr(element)?.size();
        let is_byref = matches!(self.types.kind(element), TypeKind::ByRef(_)) || self.types.is_byref_like(element);
        if size == 0 || size > MAX_ELEMENT_SIZE || is_byref {
            let (name, assembly) =
                (self.types.type_to_string(array), self.types.assembly_full_name(self.types.type_assembly(element)));
            return Err(cilc_types::Error::TypeLoad {
                name,
                assembly,
                reason: Some("an array cannot hold its element type"),
            }
            .into());
        }
        Ok(size)
    }

    /// `newobj` of an array type.
    pub(super) fn new_array_with_dimensions(&mut self, ty: TypeId, dimensions: &[Value]) -> Result<Value> {
        match (self.types.kind(ty), dimensions) {
            (TypeKind::Vector(element) | TypeKind::Array(element, 1), &[length]) => self.new_vector(element, length),
            (TypeKind::Array(element, 1), &[lower_bound, length]) => {
                self.new_rank_one_array(element, lower_bound, length)
            }
            _ => self.new_array_by_helper(ty, dimensions),
        }
    }

    /// An array of rank one that starts at zero is a vector, whatever type was asked for.
    fn new_rank_one_array(&mut self, element: TypeId, lower_bound: Value, length: Value) -> Result<Value> {
        let has_bound = self.truth(lower_bound)?;
        let bounded = self.choose(has_bound, Operand::NULL, |this| {
            Ok(this.new_array_by_helper(this.types.array_of(element, 1), &[lower_bound, length])?.operand)
        })?;
        let starts_at_zero = self.ir.unary(UnaryOp::Not, has_bound);
        let array = self.choose(starts_at_zero, bounded, |this| Ok(this.new_vector(element, length)?.operand))?;
        Ok(Value::new(Kind::Object, array).not_null())
    }

    fn new_array_by_helper(&mut self, ty: TypeId, dimensions: &[Value]) -> Result<Value> {
        let count = dimensions.len() as u32;
        let arguments = Operand::Slot(self.ir.memory_slot(count * 4, 4));
        for (position, &dimension) in (0..count).zip(dimensions) {
            let address = self.ir.field(arguments, position * 4);
            self.store(Place::new(address, TypeId::I32, Storage::Stack), dimension)?;
        }
        // The constructor of a vector of vectors fills in the inner ones too.
        let levels = std::iter::successors(Some(ty), |&array| {
            self.types.element_type(array).filter(|&inner| self.types.is_array(inner))
        });
        let is_jagged = matches!(self.types.kind(ty), TypeKind::Vector(_));
        self.constructs.extend(levels.take(if is_jagged { dimensions.len() } else { 1 }));
        let args = [Value::native(self.type_handle(ty)), Value::int32(count as i32), Value::native(arguments)];
        let helper = if is_jagged { Helper::NewJaggedArray } else { Helper::NewMultiDimensionalArray };
        Ok(Value::instance(self.evaluate_helper(helper, &args)?.operand, ty))
    }

    /// An index or length, as an `I32` or an `I64`.
    fn index_operand(&mut self, index: Value) -> Result<Operand> {
        match index.kind {
            Kind::Int32 => Ok(index.operand),
            Kind::NativeInt | Kind::Int64 => self.coerce(index, Ty::I64),
            kind => invalid!("an index or length must be an integer, found {}", kind.describe()),
        }
    }

    /// Throws unless `index` is below the `I32` `length`, and gives the index as an `I64`.
    pub fn checked_index(&mut self, index: Value, length: Operand) -> Result<Operand> {
        let index = self.index_operand(index)?;
        let length = self.ir.resize(length, self.ir.type_of(index), false);
        let outside = self.ir.compare(Predicate::GeUn, index, length);
        self.check(CheckKind::Bounds, outside)?;
        Ok(self.ir.resize(index, Ty::I64, false))
    }

    pub fn array_object(&mut self, array: Value) -> Result<Operand> {
        let array = self.as_reference(array)?;
        self.dereference(array)
    }

    /// An element of a vector, to be read or written as `ty`.
    pub fn element(&mut self, array: Value, index: Value, ty: TypeId) -> Result<Place> {
        let object = self.array_object(array)?;
        let length = self.length(object);
        let index = self.checked_index(index, length)?;
        self.note_element_access(array, ty)?;
        // `ldelem.ref` does not say which class it loads, but the array may.
        let declared = self
            .declared_element(array)
            .filter(|&declared| ty == TypeId::OBJECT && self.types.is_reference_type(declared));
        self.element_at(object, ARRAY_DATA_OFFSET, index, declared.unwrap_or(ty))
    }

    fn declared_element(&self, array: Value) -> Option<TypeId> {
        self.types.element_type(array.class()?)
    }

    fn element_at(&mut self, object: Operand, data_offset: u32, index: Operand, ty: TypeId) -> Result<Place> {
        let repr = self.cx.repr(ty)?;
        let region = repr.element_region();
        let data = self.ir.field(object, data_offset);
        Ok(Place::new(self.ir.index(data, index, repr.size(), true), ty, Storage::Shared(region)))
    }

    /// Stores into an element of `array`, which may hold a narrower class than it appears to.
    pub fn store_element(&mut self, array: Value, element: Place, value: Value) -> Result<()> {
        if self.types.is_reference_type(element.ty) && !self.accepts(array, value) {
            let needs_check = match value.class() {
                // Nearly every array has just the type that it appears to.
                Some(class) if self.types.can_cast(class, element.ty) => {
                    let (actual, apparent) = (self.method_table(array.operand), self.types.vector_of(element.ty));
                    let apparent = self.type_handle(apparent);
                    self.ir.compare(Predicate::Ne, actual, apparent)
                }
                _ => Operand::bool(true),
            };
            self.when(needs_check, Some(Likely::False), |this| {
                this.call_helper(Helper::CheckArrayStore, &[array, value])
            })?;
        }
        self.store(element, value)
    }

    fn accepts(&self, array: Value, value: Value) -> bool {
        let fits = |element: TypeId| {
            element == TypeId::OBJECT || value.class().is_some_and(|class| self.types.can_cast(class, element))
        };
        let is_exact = |element: TypeId| matches!(array.fact, Fact::Exact(_)) || self.has_no_subtypes(element);
        value.is_null() || self.declared_element(array).is_some_and(|element| is_exact(element) && fits(element))
    }

    /// The check before a writable byref to an element: the array must hold exactly `ty`.
    pub fn require_element_type(&mut self, array: Value, ty: TypeId) -> Result<()> {
        if !self.types.is_reference_type(ty) || (self.has_no_subtypes(ty) && self.declared_element(array) == Some(ty)) {
            return Ok(());
        }
        let method_table = self.method_table(array.operand);
        let address = self.ir.field(method_table, offset_of!(MethodTable, element) as u32);
        let (actual, expected) = (self.ir.load(Ty::Ptr, address, Access::of(Region::Constant)), self.type_handle(ty));
        let differs = self.ir.compare(Predicate::Ne, actual, expected);
        self.when(differs, Some(Likely::False), |this| this.throw_with(Helper::ThrowArrayTypeMismatch, &[]))
    }

    /// `Get`, `Set` and `Address` of an array type.
    pub(super) fn array_method(&mut self, ty: TypeId, method: ArrayMethod, args: &[Value]) -> Result<Option<Value>> {
        let indexes = &args[1..args.len() - usize::from(method == ArrayMethod::Set)];
        let element = self.indexed_element(ty, args[0], indexes)?;
        match method {
            ArrayMethod::Get => self.load(element).map(Some),
            ArrayMethod::Set => self.store_element(args[0], element, args[args.len() - 1]).map(|()| None),
            ArrayMethod::Address => self.require_element_type(args[0], element.ty).map(|()| Some(element.byref())),
            ArrayMethod::Constructor { .. } => invalid!("an array's constructor can only be called by newobj"),
        }
    }

    pub fn indexed_element(&mut self, ty: TypeId, array: Value, indexes: &[Value]) -> Result<Place> {
        match (self.types.kind(ty), indexes) {
            (TypeKind::Vector(element), &[index]) => self.element(array, index, element),
            (TypeKind::Array(element, 1), &[index]) => self.rank_one_element(array, index, element),
            (TypeKind::Array(element, rank), _) if rank as usize == indexes.len() => {
                self.grid_element(array, indexes, element)
            }
            _ => invalid!("{} indexes do not suit {}", indexes.len(), self.types.type_display(ty)),
        }
    }

    /// A vector can be cast to an array of rank one, but has no bounds before its elements.
    fn rank_one_element(&mut self, array: Value, index: Value, ty: TypeId) -> Result<Place> {
        let size = Value::int32(self.cx.repr(ty)?.size() as i32);
        let address = self.evaluate_helper(Helper::RankOneElement, &[array, index, size])?;
        Ok(Place::new(address.operand, ty, Storage::ANY))
    }

    fn grid_element(&mut self, array: Value, indexes: &[Value], ty: TypeId) -> Result<Place> {
        let object = self.array_object(array)?;
        let rank = indexes.len() as u32;
        let mut flat = Operand::i64(0);
        for (dimension, &index) in (0..rank).zip(indexes) {
            let [length, lower_bound] = [dimension, rank + dimension].map(|position| {
                let address = self.ir.field(object, ARRAY_DATA_OFFSET + position * 4);
                self.ir.load(Ty::I32, address, Access::of(Region::Constant))
            });
            let index = self.coerce(index, Ty::I32)?;
            let from_zero = self.ir.binary(BinaryOp::Sub, index, lower_bound);
            let position = self.checked_index(Value::new(Kind::Int32, from_zero), length)?;
            let length = self.ir.resize(length, Ty::I64, false);
            let row_start = self.ir.binary(BinaryOp::Mul, flat, length);
            flat = self.ir.binary(BinaryOp::Add, row_start, position);
        }
        self.element_at(object, ARRAY_DATA_OFFSET + rank * 8, flat, ty)
    }
}
