//! Making objects and boxes, and reaching their fields.

use cilc_abi::object::{BASE_SIZE_EXCESS, FIELDS_OFFSET, LENGTH_OFFSET, MIN_BASE_SIZE};
use cilc_ir::{Access, Annotation, Op, Operand, Region, Ty};
use cilc_items::Helper;
use cilc_metadata::flags;
use cilc_types::{AssemblyId, FieldId, MethodId, MethodKind, TypeId};

use super::{Emitter, Fact, Kind, Place, Storage, Value};
use crate::error::{Problem, Result, invalid};

impl Emitter<'_> {
    /// `newobj`.
    pub fn construct(&mut self, constructor: MethodId, args: &[Value]) -> Result<Value> {
        let types = self.types;
        let ty = types.method_owner(constructor);
        if let MethodKind::Array(_) = types.method_kind(constructor) {
            return self.new_array_with_dimensions(ty, args);
        }
        if let (true, &[target, code]) = (types.is_delegate(ty), args) {
            return self.new_delegate(ty, target, code);
        }
        if ty == TypeId::STRING {
            let factory = types.find_method_with_params(ty, "Ctor", types.signature(constructor)?.params)?;
            return self.evaluate(factory, args);
        }
        if types.is_abstract(ty) {
            return Err(Problem::AbstractInstance);
        }
        if types.is_static(constructor) {
            return invalid!("newobj cannot call {}", types.method_display(constructor));
        }
        let with_this = |this: Value| [&[this], args].concat();
        if types.is_value_type(ty) {
            let place = self.temporary(ty)?;
            self.clear(place)?;
            self.call(constructor, &with_this(place.byref()))?;
            return self.take(place);
        }
        let object = self.allocate(ty)?;
        if types.has_finalizer(ty) {
            self.call_helper(Helper::RegisterFinalizer, &[object])?;
        }
        self.call(constructor, &with_this(object))?;
        Ok(object)
    }

    /// A zeroed instance of a class, or box of a value type.
    pub fn allocate(&mut self, ty: TypeId) -> Result<Value> {
        let size = self.types.object_layout(ty)?.size.next_multiple_of(8).max(MIN_BASE_SIZE - BASE_SIZE_EXCESS);
        let method_table = self.type_handle(ty);
        Ok(Value::instance(self.ir.value(Op::NewObject { method_table, size }, Ty::Ptr), ty))
    }

    /// `box`.
    pub fn box_value(&mut self, value: Value, ty: TypeId) -> Result<Value> {
        if let Some(inner) = self.types.nullable_inner(ty) {
            let helper = self.types.instantiate_method(self.cx.helper(Helper::BoxNullable)?, &[inner]);
            return Ok(self.evaluate(helper, &[value])?.knowing(Fact::Exact(inner)));
        }
        if self.types.is_value_type(ty) { self.box_exactly(value, ty) } else { self.as_reference(value) }
    }

    /// A box of exactly `ty`, with no rule for `Nullable<T>`.
    pub(super) fn box_exactly(&mut self, value: Value, ty: TypeId) -> Result<Value> {
        let object = self.allocate(ty)?;
        let contents = self.box_contents(object.operand, ty);
        self.store(contents, value)?;
        Ok(object.knowing(Fact::Boxed(ty, value.operand)))
    }

    pub fn box_contents(&mut self, object: Operand, ty: TypeId) -> Place {
        Place::new(self.ir.field(object, FIELDS_OFFSET), ty, Storage::ANY)
    }

    /// The method table of an object that is not null.
    pub fn method_table(&mut self, object: Operand) -> Operand {
        self.ir.load(Ty::Ptr, object, Access::of(Region::TypeWord))
    }

    /// The length of an array or string that is not null.
    pub fn length(&mut self, object: Operand) -> Operand {
        if let Some(length) = self.frozen_length(object) {
            return length;
        }
        let address = self.ir.field(object, LENGTH_OFFSET);
        self.ir.load(Ty::I32, address, Access::of(Region::Length))
    }

    /// An instance field of an object, of a struct, or of the struct at an address.
    pub fn field(&mut self, owner: Value, field: FieldId) -> Result<Place> {
        let types = self.types;
        let in_struct = types.is_value_type(field.owner);
        let whole = match owner.kind {
            Kind::Struct(own) if in_struct && types.layout(own)?.size > types.layout(field.owner)?.size => {
                Place::new(owner.operand, field.owner, Storage::Stack)
            }
            Kind::Vector | Kind::Struct(_) => self.struct_place(owner, field.owner)?,
            Kind::Int32 | Kind::Int64 | Kind::Float if types.scalar(field.owner).is_some() => {
                self.in_memory(owner, field.owner)?
            }
            Kind::Object if in_struct => {
                let object = self.dereference(owner)?;
                self.box_contents(object, field.owner)
            }
            _ if in_struct => self.pointee(owner, field.owner)?,
            _ => {
                self.note_use(owner, field.owner)?;
                Place::new(self.dereference(owner)?, field.owner, Storage::Shared(Region::Field(0)))
            }
        };
        self.note_field_access(field)?;
        let offset = types.field_offset(field)?;
        let may_overlap = types.type_flags(field.owner) & flags::type_def::EXPLICIT_LAYOUT != 0
            || self.is_overlay(field.owner)
            || in_struct && self.cx.repr(field.owner)?.is_vector();
        let storage = if may_overlap { whole.storage.untyped() } else { whole.storage.at(offset) };
        let (address, ty) = (self.ir.field(whole.address, offset), types.field_type(field)?);
        if !in_struct && types.is_reference_type(ty) {
            self.ir.annotate(address, Annotation::FieldOf(self.type_symbol(field.owner)));
        }
        if !in_struct && (ty == TypeId::BOOL || types.is_enum(ty)) && self.has_private_layout(field.owner) {
            self.states.extend(address.as_value().map(|address| (address, field)));
        }
        Ok(Place::new(address, ty, storage))
    }

    /// Whether a class is the framework's, and is written only through its fields. The runtime knows those of the core
    /// library, and native code those with a stated layout.
    fn has_private_layout(&self, class: TypeId) -> bool {
        let (types, stated) = (self.types, flags::type_def::SEQUENTIAL_LAYOUT | flags::type_def::EXPLICIT_LAYOUT);
        types.definition(class).is_some_and(|it| it.assembly != AssemblyId::CORELIB && types.is_framework(it.assembly))
            && types.type_flags(class) & stated == 0
            // The framework uses some instantiations as others.
            && types.type_args(class).is_empty()
    }

    /// The core library reaches the inside of any object or array through the first field of these.
    fn is_overlay(&self, ty: TypeId) -> bool {
        ty == TypeId::STRING || matches!(self.types.corelib_name(ty), Some((_, "RawData" | "RawArrayData")))
    }

    pub fn named_field(&mut self, owner: Value, ty: TypeId, name: &str) -> Result<Place> {
        self.field(owner, self.types.find_field(ty, name)?)
    }

    /// A struct whose named fields have these values, and whose others are zero.
    pub fn struct_with(&mut self, ty: TypeId, fields: &[(&str, Value)]) -> Result<Value> {
        let result = self.default_value(ty)?;
        for &(name, value) in fields {
            let place = self.named_field(result, ty, name)?;
            self.store(place, value)?;
        }
        Ok(result)
    }

    pub fn read_field(&mut self, owner: Value, ty: TypeId, name: &str) -> Result<Value> {
        let field = self.types.find_field(ty, name)?;
        let place = self.field(owner, field)?;
        self.load_field(owner, field, place)
    }

    /// Loads from `place`, which is that `field` of `owner`.
    pub fn load_field(&mut self, owner: Value, field: FieldId, place: Place) -> Result<Value> {
        self.frozen_field(owner, field, place.ty)?.map_or_else(|| self.load(place), Ok)
    }

    /// `ldtoken` of a type.
    pub fn runtime_type_handle(&mut self, ty: TypeId) -> Result<Value> {
        let handle = self.struct_with(self.types.known().runtime_type_handle, &[("m_type", self.type_object(ty))])?;
        Ok(handle.knowing(Fact::TypeHandle(ty)))
    }

    /// `ldtoken` of a method.
    pub fn runtime_method_handle(&mut self, method: MethodId) -> Result<Value> {
        self.cx.environment.method_handle(self, method)
    }

    /// The same for a field. Compilers name their constant tables only to the intrinsics.
    pub fn runtime_field_handle(&mut self, field: FieldId) -> Result<Value> {
        let handle = if self.types.type_name(field.owner).starts_with("<PrivateImplementationDetails>") {
            self.default_value(self.types.known().runtime_field_handle)?
        } else {
            self.cx.environment.field_handle(self, field)?
        };
        Ok(handle.knowing(Fact::FieldHandle(field)))
    }

    /// An instance made by the parameterless constructor.
    pub fn new_default(&mut self, ty: TypeId) -> Result<Value> {
        self.construct(self.types.find_method(ty, ".ctor", 0)?, &[])
    }
}
