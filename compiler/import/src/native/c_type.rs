//! The types that native code sees.

use std::rc::Rc;

use cilc_ir::{Operand, Ty};
use cilc_types::TypeId;

use crate::context::Context;
use crate::emit::{Emitter, Place, Storage, Value};
use crate::error::{Result, invalid};
use crate::repr::Repr;

/// Larger structs are passed in memory, whatever they hold.
pub const MAX_REGISTER_STRUCT: u32 = 16;
const MAX_SIZE: u32 = i32::MAX as u32;

#[derive(Clone)]
pub enum CType {
    /// It has the bytes of this managed type, and its values are that type's.
    Managed(TypeId),
    /// A struct or array that no managed type describes. A value is the address of its bytes.
    Record(Rc<Record>),
}

#[derive(Clone)]
pub struct Record {
    size: u32,
    align: u32,
    packing: u32,
    /// Complete only if the record is small enough for registers.
    scalars: Vec<Leaf>,
}

/// The offset and type of a primitive in a struct. An empty struct has an offset too, but no type.
pub type Leaf = (u32, Option<Ty>);

impl Record {
    pub fn new(packing: Option<u32>) -> Record {
        Record { size: 0, align: 1, packing: packing.unwrap_or(u32::MAX), scalars: Vec::new() }
    }

    pub fn end(&self) -> u32 {
        self.size
    }

    /// Adds a member after the others, and gives its offset.
    pub fn append(&mut self, cx: &Context, member: &CType) -> Result<u32> {
        self.place(cx, member, self.size.next_multiple_of(member.align(cx)?.min(self.packing)))
    }

    pub fn place(&mut self, cx: &Context, member: &CType, offset: u32) -> Result<u32> {
        self.size = self.size.max(within_limit(offset.checked_add(member.size(cx)?))?);
        self.align = self.align.max(member.align(cx)?.min(self.packing));
        self.scalars.extend(member.scalars(cx)?.into_iter().map(|(inner, ty)| (offset + inner, ty)));
        Ok(offset)
    }

    /// A declared size is not rounded up.
    pub fn finish(self, declared_size: Option<u32>) -> CType {
        let size = declared_size.map_or(self.size.next_multiple_of(self.align), |size| size.max(self.size));
        CType::Record(Rc::new(Record { size: size.max(1), ..self }))
    }
}

fn within_limit(size: Option<u32>) -> Result<u32> {
    size.filter(|&size| size <= MAX_SIZE).map_or_else(|| invalid!("a native structure is larger than 2 GB"), Ok)
}

impl CType {
    pub fn size(&self, cx: &Context) -> Result<u32> {
        match self {
            CType::Managed(ty) => Ok(cx.repr(*ty)?.size()),
            CType::Record(record) => Ok(record.size),
        }
    }

    fn align(&self, cx: &Context) -> Result<u32> {
        match self {
            CType::Managed(ty) => Ok(cx.repr(*ty)?.align()),
            CType::Record(record) => Ok(record.align),
        }
    }

    /// An array of this type.
    pub fn repeated(&self, cx: &Context, count: u32) -> Result<CType> {
        let stride = self.size(cx)?;
        let mut array = Record::new(None);
        for index in 0..count.min(MAX_REGISTER_STRUCT) {
            array.place(cx, self, index.saturating_mul(stride))?;
        }
        Ok(array.finish(Some(within_limit(stride.checked_mul(count))?)))
    }

    /// The primitives in it, if it is small enough for registers.
    pub fn scalars(&self, cx: &Context) -> Result<Vec<Leaf>> {
        let mut scalars = Vec::new();
        match self {
            _ if self.size(cx)? > MAX_REGISTER_STRUCT => {}
            CType::Managed(ty) => collect_scalars(cx, *ty, 0, &mut scalars)?,
            CType::Record(record) => scalars.clone_from(&record.scalars),
        }
        Ok(scalars)
    }

    /// Fresh stack memory for a value, with room for the rest of its last register.
    pub fn zeroed(&self, emit: &mut Emitter) -> Result<Operand> {
        let size = self.size(emit.cx)?.next_multiple_of(8);
        let address = Operand::Slot(emit.ir.memory_slot(size, self.align(emit.cx)?.max(8)));
        emit.ir.zero(address, size);
        Ok(address)
    }

    /// The value in stack memory that nothing will write to while it is in use.
    pub fn load(&self, emit: &mut Emitter, address: Operand) -> Result<Value> {
        match *self {
            CType::Managed(ty) => emit.take(Place::new(address, ty, Storage::Stack)),
            CType::Record(_) => Ok(Value::native(address)),
        }
    }

    /// Stores to stack memory.
    pub fn store(&self, emit: &mut Emitter, address: Operand, value: Value) -> Result<()> {
        match self {
            CType::Managed(ty) => emit.store(Place::new(address, *ty, Storage::Stack), value)?,
            CType::Record(record) => emit.ir.copy(address, value.operand, record.size),
        }
        Ok(())
    }
}

fn collect_scalars(cx: &Context, ty: TypeId, start: u32, scalars: &mut Vec<Leaf>) -> Result<()> {
    let repr = cx.repr(ty)?;
    if let Repr::Scalar(scalar) = repr {
        scalars.push((start, Some(scalar.ty)));
        return Ok(());
    }
    let types = cx.types;
    let fields: Vec<_> = types.instance_fields(ty).collect();
    scalars.extend(fields.is_empty().then_some((start, None)));
    for &field in &fields {
        let (field_type, offset) = (types.field_type(field)?, types.field_offset(field)?);
        // An inline array or fixed buffer declares one element, which fills it.
        let size = cx.repr(field_type)?.size();
        let is_repeated = fields.len() == 1 && offset == 0 && repr.size().is_multiple_of(size);
        let copies = if is_repeated { repr.size() / size } else { 1 };
        (0..copies).try_for_each(|copy| collect_scalars(cx, field_type, start + offset + copy * size, scalars))?;
    }
    Ok(())
}
