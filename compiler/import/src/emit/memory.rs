//! Loading, storing and copying typed values. The rules for write barriers and alias information are all here.

use cilc_ir::{Access, Conversion, Fence, Op, Operand, Region, Ty};
use cilc_items::Helper;
use cilc_types::{TypeId, TypeKind};

use super::{Author, Emitter, Fact, Kind, Storage, Value};
use crate::error::{Result, invalid};
use crate::repr::{Part, Repr, Scalar, StructRepr};

/// An address that is not null, and the type of what lies there.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub address: Operand,
    pub ty: TypeId,
    pub storage: Storage,
    pub volatile: bool,
}

impl Place {
    pub fn new(address: Operand, ty: TypeId, storage: Storage) -> Place {
        Place { address, ty, storage, volatile: false }
    }

    pub fn volatile(self, volatile: bool) -> Place {
        Place { volatile, ..self }
    }

    pub fn byref(self) -> Value {
        Value::new(Kind::Byref, self.address).knowing(Fact::Points(self.storage, self.ty)).not_null()
    }

    fn access(self, offset: u32, reference: bool) -> Access {
        match self.storage.at(offset) {
            Storage::Stack | Storage::AnyFrame => Access { volatile: self.volatile, ..Access::ANY },
            Storage::Shared(region) => Access { region, shared: true, reference, volatile: self.volatile },
        }
    }

    /// The same place, for access by the parts of its struct.
    fn for_parts(self, repr: &StructRepr) -> Place {
        Place {
            storage: if repr.parts_are_fields { self.storage } else { self.storage.untyped() },
            volatile: false,
            ..self
        }
    }
}

impl Emitter<'_> {
    /// The place of a `ty` that a byref or pointer points to.
    pub fn pointee(&mut self, pointer: Value, ty: TypeId) -> Result<Place> {
        let address = self.dereference(pointer)?;
        let storage = match pointer.fact {
            Fact::Points(storage, known) if self.are_stored_alike(known, ty) => storage,
            Fact::Points(storage, _) => storage.untyped(),
            _ => Storage::ANY,
        };
        if pointer.kind.is_integer() {
            self.note_untyped_access(ty)?;
        }
        let is_in_frame = storage == Storage::ANY && self.types.is_byref_like(ty);
        Ok(Place::new(address, ty, if is_in_frame { Storage::AnyFrame } else { storage }))
    }

    fn are_stored_alike(&self, a: TypeId, b: TypeId) -> bool {
        a == b
            || matches!((self.cx.repr(a), self.cx.repr(b)), (Ok(Repr::Scalar(a)), Ok(Repr::Scalar(b))) if (a.ty, a.kind) == (b.ty, b.kind))
    }

    /// Fresh stack memory for a value.
    pub fn temporary(&mut self, ty: TypeId) -> Result<Place> {
        let repr = self.cx.repr(ty)?;
        // Stack slots are scanned a word at a time, and any of them may come to hold a pointer.
        let slot = self.ir.memory_slot(repr.size(), repr.align().max(8));
        Ok(Place::new(Operand::Slot(slot), ty, Storage::Stack))
    }

    /// A value's own place if it is a struct, else a copy of it.
    pub fn in_memory(&mut self, value: Value, ty: TypeId) -> Result<Place> {
        if let Kind::Struct(own) = value.kind {
            return Ok(Place::new(value.operand, own, Storage::Stack));
        }
        let place = self.temporary(ty)?;
        self.store(place, value)?;
        Ok(place)
    }

    /// What a temporary holds, which nothing will write to again.
    pub fn take(&mut self, temporary: Place) -> Result<Value> {
        match self.cx.repr(temporary.ty)? {
            Repr::Struct(_) => Ok(Value::new(Kind::Struct(temporary.ty), temporary.address)),
            _ => self.load(temporary),
        }
    }

    pub fn default_value(&mut self, ty: TypeId) -> Result<Value> {
        if let Repr::Scalar(scalar) = self.cx.repr(ty)? {
            return Ok(self.widen(Operand::Const(scalar.ty, 0), scalar, ty));
        }
        let place = self.temporary(ty)?;
        self.clear(place)?;
        self.take(place)
    }

    pub fn load(&mut self, place: Place) -> Result<Value> {
        match self.cx.repr(place.ty)? {
            Repr::Void => invalid!("void cannot be loaded"),
            repr if place.volatile && repr.is_vector() => {
                let vector = self.load(place.volatile(false))?;
                self.ir.effect(Op::Fence(Fence::Acquire));
                Ok(vector)
            }
            Repr::Scalar(scalar) => {
                let loaded = self.ir.load(scalar.ty, place.address, place.access(0, scalar.kind == Kind::Object));
                let value = self.widen(loaded, scalar, place.ty);
                // The load of a variable will be replaced by what was stored.
                Ok(if matches!(place.address, Operand::Slot(_)) { value } else { self.declare(value) })
            }
            Repr::Struct(_) if place.storage == Storage::Stack && !place.volatile => {
                Ok(Value::new(Kind::Struct(place.ty), place.address).knowing(Fact::Borrowed))
            }
            Repr::Struct(repr) => {
                let copy = self.temporary(place.ty)?;
                self.copy_struct(copy, place, &repr)?;
                if place.volatile {
                    self.ir.effect(Op::Fence(Fence::Acquire));
                }
                self.take(copy)
            }
        }
    }

    pub fn store(&mut self, place: Place, value: Value) -> Result<()> {
        match self.cx.repr(place.ty)? {
            Repr::Void => invalid!("void cannot be stored"),
            repr if place.volatile && repr.is_vector() => {
                self.ir.effect(Op::Fence(Fence::Release));
                self.store(place.volatile(false), value)
            }
            Repr::Scalar(scalar) => {
                let narrowed = self.narrow(value, scalar)?;
                self.ir.store(place.address, narrowed, place.access(0, scalar.kind == Kind::Object));
                Ok(())
            }
            Repr::Struct(repr) => {
                let source = self.struct_place(value, place.ty)?;
                if place.volatile {
                    self.ir.effect(Op::Fence(Fence::Release));
                }
                self.copy_struct(place, source, &repr)
            }
        }
    }

    pub fn clear(&mut self, place: Place) -> Result<()> {
        match self.cx.repr(place.ty)? {
            Repr::Struct(repr) if place.storage == Storage::Stack || repr.parts.is_empty() || repr.has_padding() => {
                self.ir.zero(place.address, repr.layout.size);
            }
            Repr::Struct(repr) => {
                let zeros: Vec<Operand> = repr.parts.iter().map(|part| Operand::Const(part.ty, 0)).collect();
                self.store_parts(place, &repr, &zeros);
            }
            Repr::Scalar(_) => {
                let zero = self.default_value(place.ty)?;
                self.store(place, zero)?;
            }
            Repr::Void => return invalid!("void cannot be cleared"),
        }
        Ok(())
    }

    /// For memory that is not cleared. A program may read it and get any value, but the backend would delete the code that
    /// branches on one, unless it has lost track of the contents. The framework writes such memory before it reads it.
    pub fn leave_arbitrary(&mut self, address: Operand) {
        if self.author == Author::Program {
            self.ir.effect(Op::KeepAlive(address));
        }
    }

    /// A value that later writes to variables cannot change.
    pub fn detach(&mut self, value: Value) -> Result<Value> {
        let (Kind::Struct(ty), Fact::Borrowed) = (value.kind, value.fact) else { return Ok(value.shared()) };
        let copy = self.temporary(ty)?;
        self.store(copy, value)?;
        self.take(copy)
    }

    /// Where the bytes of a struct are, for use as a `ty`.
    pub fn struct_place(&mut self, value: Value, ty: TypeId) -> Result<Place> {
        let size = self.cx.repr(ty)?.size();
        match value.kind {
            Kind::Struct(own) if own == ty || self.cx.repr(own)?.size() == size => {
                Ok(Place::new(value.operand, ty, Storage::Stack))
            }
            Kind::Vector if self.ir.type_of(value.operand).size() == size => {
                let place = self.temporary(ty)?;
                self.ir.store(place.address, value.operand, Access::ANY);
                Ok(place)
            }
            kind if kind.is_integer() && self.is_one_integer(ty, self.ir.type_of(value.operand).size())? => {
                let place = self.temporary(ty)?;
                self.ir.store(place.address, value.operand, Access::ANY);
                Ok(place)
            }
            kind => invalid!("expected {}, found {}", self.types.type_display(ty), self.describe(kind)),
        }
    }

    /// The JIT keeps such a struct in a register, and so lets it stand for the integer and the other way round.
    fn is_one_integer(&self, ty: TypeId, size: u32) -> Result<bool> {
        let Repr::Struct(repr) = self.cx.repr(ty)? else { return Ok(false) };
        Ok(repr.layout.size == size && matches!(repr.parts[..], [part] if !part.ty.uses_vector_register()))
    }

    fn describe(&self, kind: Kind) -> String {
        if let Kind::Struct(ty) = kind { self.types.type_display(ty) } else { kind.describe().to_owned() }
    }

    fn copy_struct(&mut self, to: Place, from: Place, repr: &StructRepr) -> Result<()> {
        let layout = repr.layout;
        let on_stack = (to.storage == Storage::Stack, from.storage == Storage::Stack);
        // A union that fits a word is copied whole, as programs that swap one between threads expect.
        let splits =
            repr.parts.len() == 1 || !repr.parts.is_empty() && (repr.parts_are_fields || !layout.references.is_empty());
        if splits && on_stack != (true, true) {
            let parts = self.load_parts(from, repr);
            self.store_parts(to, repr, &parts);
        } else if !matches!(to.storage, Storage::Shared(_)) || layout.references.is_empty() {
            self.ir.copy(to.address, from.address, layout.size);
        } else {
            let size = Value::native(Operand::i64(layout.size.into()));
            self.call_helper(Helper::BulkMoveWithWriteBarrier, &[to.byref(), from.byref(), size])?;
        }
        Ok(())
    }

    pub fn load_parts(&mut self, place: Place, repr: &StructRepr) -> Vec<Operand> {
        let place = place.for_parts(repr);
        let load = |&Part { offset, ty, reference }: &Part| {
            let address = self.ir.field(place.address, offset);
            self.ir.load(ty, address, place.access(offset, reference))
        };
        repr.parts.iter().map(load).collect()
    }

    pub fn store_parts(&mut self, place: Place, repr: &StructRepr, values: &[Operand]) {
        let place = place.for_parts(repr);
        if place.storage == Storage::Stack && repr.has_padding() {
            // Programs hash and compare the bytes of structs, and expect zeros between the fields.
            self.ir.zero(place.address, repr.layout.size);
        }
        for (part, &value) in repr.parts.iter().zip(values) {
            let address = self.ir.field(place.address, part.offset);
            self.ir.store(address, value, place.access(part.offset, part.reference));
        }
    }

    /// A stored scalar of type `ty` as a value of the evaluation stack.
    pub fn widen(&mut self, stored: Operand, scalar: Scalar, ty: TypeId) -> Value {
        match scalar.kind {
            Kind::Int32 => Value::new(Kind::Int32, self.ir.resize(stored, Ty::I32, scalar.signed)),
            Kind::Object => Value::new(Kind::Object, stored).knowing(Fact::Class(ty)),
            Kind::Byref if let TypeKind::ByRef(target) = self.types.kind(ty) => {
                Value::new(Kind::Byref, stored).knowing(Fact::Points(Storage::Shared(Region::Any), target))
            }
            kind => Value::new(kind, stored),
        }
    }

    /// A value of the evaluation stack as it is stored.
    pub fn narrow(&mut self, value: Value, scalar: Scalar) -> Result<Operand> {
        let value = if scalar.kind == Kind::Object { self.as_reference(value)? } else { value };
        self.coerce(value, scalar.ty)
    }

    /// CIL's implicit conversions: between floats, and among integers and addresses.
    pub fn coerce(&mut self, value: Value, ty: Ty) -> Result<Operand> {
        match (value.kind, ty.is_float()) {
            (Kind::Float, true) => Ok(self.ir.convert(Conversion::FloatToFloat, value.operand, ty)),
            (Kind::Vector, _) if self.ir.type_of(value.operand).size() == ty.size() => {
                Ok(self.ir.reinterpret(value.operand, ty))
            }
            (Kind::Struct(own), false) if !ty.is_vector() && self.is_one_integer(own, ty.size())? => {
                Ok(self.ir.load(ty, value.operand, Access::ANY))
            }
            (kind, _) if ty.is_vector() => {
                invalid!("expected a vector of {} bytes, found {}", ty.size(), self.describe(kind))
            }
            (Kind::Float | Kind::Vector | Kind::Struct(_), _) | (_, true) => {
                let expected = if ty.is_float() { "a float" } else { "an integer or address" };
                invalid!("expected {expected}, found {}", self.describe(value.kind))
            }
            _ => Ok(self.ir.resize(value.operand, ty, true)),
        }
    }

    /// `cpblk`, and the framework's untyped moves.
    pub fn copy_block(&mut self, to: Value, from: Value, size: Value) -> Result<()> {
        let size = self.block_size(size, &[to, from])?;
        let (to, from) = (self.coerce(to, Ty::Ptr)?, self.coerce(from, Ty::Ptr)?);
        self.ir.effect(Op::Copy { to, from, size, overlapping: true });
        Ok(())
    }

    /// `initblk`.
    pub fn fill_block(&mut self, to: Value, byte: Value, size: Value) -> Result<()> {
        let size = self.block_size(size, &[to])?;
        let (to, byte) = (self.coerce(to, Ty::Ptr)?, self.coerce(byte, Ty::I8)?);
        self.ir.effect(Op::Fill { to, byte, size });
        Ok(())
    }

    /// The size of a block operation, after the null check of its addresses.
    fn block_size(&mut self, size: Value, addresses: &[Value]) -> Result<Operand> {
        let size = self.unsigned_size(size)?;
        self.dereference_block(addresses, size)?;
        Ok(size)
    }

    pub fn unsigned_size(&mut self, size: Value) -> Result<Operand> {
        if !size.kind.is_integer() {
            return invalid!("a size must be an integer, found {}", size.kind.describe());
        }
        Ok(self.ir.resize(size.operand, Ty::I64, false))
    }
}
