//! The memory that a static constructor sees, and what it may do with each part.

use std::ops::Range;

use cilc_abi::object::{ARRAY_DATA_OFFSET, FIELDS_OFFSET, LENGTH_OFFSET, STRING_DATA_OFFSET};
use cilc_eval::{Block, Fault};
use cilc_ir::{Data, SymbolId};
use cilc_items::{Code, DataItem, Item};
use cilc_types::{FieldId, TypeId, TypeKind};

use super::sandbox::Sandbox;
use super::{Refusal, Result};

pub type Word = cilc_eval::Word<Base>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Symbol(SymbolId),
    /// An index into the sandbox's heap.
    Heap(u32),
    Stack(u32),
    /// A type's `AuxiliaryData`.
    Auxiliary(TypeId),
    /// A type's `TypeRecord`.
    Record(TypeId),
}

pub struct Object {
    pub ty: TypeId,
    pub block: Block<Base>,
}

/// The contents of a data symbol.
pub struct Named {
    pub block: Block<Base>,
    rights: Rights,
    /// Whether it was written before it was ever read.
    pub written_first: bool,
}

enum Rights {
    ReadWrite,
    Read,
    /// The rest may have changed by the time the constructor would run.
    ReadOnlyThese(Vec<Range<u64>>),
}

impl Sandbox<'_> {
    pub fn readable(&mut self, address: Word, size: u64) -> Result<&Block<Base>> {
        let symbol = match address.base {
            Some(Base::Symbol(symbol)) => symbol,
            _ => return self.writable(address).map(|block| &*block),
        };
        let covers = |range: &Range<u64>| range.start <= address.bits && address.bits.saturating_add(size) <= range.end;
        match &self.named(symbol)?.rights {
            Rights::ReadOnlyThese(ranges) if !ranges.iter().any(covers) => Err(Refusal::Reads(self.describe(symbol))),
            _ => Ok(&self.named[&symbol].block),
        }
    }

    pub fn writable(&mut self, address: Word) -> Result<&mut Block<Base>> {
        match address.base {
            Some(Base::Heap(index)) => Ok(&mut self.heap[index as usize].block),
            Some(Base::Stack(index)) => Ok(self.stack.get_mut(index as usize).ok_or(Fault::OutOfBounds)?),
            Some(Base::Symbol(symbol)) => {
                let is_untouched = !self.named.contains_key(&symbol);
                if !matches!(self.named(symbol).map(|named| &named.rights), Ok(Rights::ReadWrite)) {
                    return Err(Refusal::Writes(self.describe(symbol)));
                }
                let named = self.named(symbol)?;
                named.written_first |= is_untouched;
                Ok(&mut named.block)
            }
            _ => Err(Fault::OutOfBounds.into()),
        }
    }

    pub fn named(&mut self, symbol: SymbolId) -> Result<&mut Named> {
        if !self.named.contains_key(&symbol) {
            let named = self.open(symbol)?.ok_or_else(|| Refusal::Reads(self.describe(symbol)))?;
            self.named.insert(symbol, named);
        }
        Ok(self.named.get_mut(&symbol).expect("it has just been opened"))
    }

    fn open(&self, symbol: SymbolId) -> Result<Option<Named>> {
        let (block, rights) = match self.cx.item(symbol) {
            Item::Data(DataItem::Static(field)) => return self.open_static(field),
            Item::Data(DataItem::Literal(text)) => (self.literal(&text)?, Rights::Read),
            Item::Data(DataItem::TypeObject(ty)) => self.type_object(ty)?,
            Item::Data(DataItem::Frozen(holder, index)) => {
                let object = &self.cx.frozen_objects(holder).objects[index as usize];
                (thaw(&object.data)?, self.rights_to_object(holder, object.ty)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Named { block, rights, written_first: false }))
    }

    fn open_static(&self, field: FieldId) -> Result<Option<Named>> {
        let types = self.cx.types;
        let size = types.layout(types.field_type(field)?)?.size as usize;
        let (block, rights) = match types.field_data(field)? {
            _ if types.is_thread_static(field) => return Ok(None),
            Some(bytes) if types.is_init_only(field) => (Block::new(size, bytes), Rights::Read),
            None if field.owner == self.ty && size <= super::freeze::MAX_BYTES => {
                (Block::new(size, &[]), Rights::ReadWrite)
            }
            None if types.is_init_only(field)
                && let Some(data) = self.cx.frozen_field(field) =>
            {
                (thaw(&data)?, Rights::Read)
            }
            _ => return Ok(None),
        };
        Ok(Some(Named { block, rights, written_first: false }))
    }

    fn literal(&self, text: &[u16]) -> Result<Block<Base>> {
        let mut bytes = vec![0; STRING_DATA_OFFSET as usize];
        bytes.extend(text.iter().chain(&[0]).flat_map(|unit| unit.to_le_bytes()));
        let mut block = Block::new(bytes.len(), &bytes);
        block.store(0, 8, self.handle(TypeId::STRING))?;
        block.store(LENGTH_OFFSET.into(), 4, Word::number(text.len() as u64))?;
        Ok(block)
    }

    fn type_object(&self, ty: TypeId) -> Result<(Block<Base>, Rights)> {
        let (types, class) = (self.cx.types, self.cx.types.known().runtime_type);
        let handle = u64::from(types.field_offset(types.find_field(class, "m_handle")?)?);
        let mut block = Block::new(types.object_layout(class)?.size as usize, &[]);
        block.store(0, 8, self.handle(class))?;
        block.store(handle, 8, self.handle(ty))?;
        Ok((block, Rights::ReadOnlyThese(vec![0..8, handle..handle + 8])))
    }

    /// What may be read of an object that the constructor of `holder` made.
    fn rights_to_object(&self, holder: TypeId, class: TypeId) -> Result<Rights> {
        let (cx, types) = (self.cx, self.cx.types);
        // A `beforefieldinit` type may be initialised at any time before its first use, so also before anything has
        // changed. Programs can come to rely on when `dotnet` does it; the framework does not.
        let is_platform = |ty| cx.is_platform(types.type_assembly(ty));
        let may_run_first = is_platform(self.ty) && is_platform(holder) && types.is_before_field_init(self.ty);
        if may_run_first || class == TypeId::STRING || types.is_delegate(class) {
            return Ok(Rights::Read);
        }
        let header = match types.kind(class) {
            TypeKind::Vector(_) => ARRAY_DATA_OFFSET,
            TypeKind::Array(_, rank) => ARRAY_DATA_OFFSET + rank * 8,
            _ => FIELDS_OFFSET,
        };
        let mut ranges = Vec::from_iter(Some(0..header.into()));
        // Reflection sets `readonly` fields and `init` properties, but not those of the framework's own singletons.
        let is_sealed_off = |ty| is_platform(holder) && is_platform(ty) && types.is_reference_type(ty);
        let classes = types.ancestors(class).filter(|&ty| is_sealed_off(ty) && !types.is_array(ty));
        for field in classes.flat_map(|ty| types.instance_fields(ty)).filter(|&field| types.is_init_only(field)) {
            let start = u64::from(types.field_offset(field)?);
            ranges.push(start..start + u64::from(types.layout(types.field_type(field)?)?.size));
        }
        Ok(Rights::ReadOnlyThese(ranges))
    }

    /// A symbol, as the reason for a refusal names it.
    pub fn describe(&self, symbol: SymbolId) -> String {
        let types = self.cx.types;
        match self.cx.item(symbol) {
            Item::Code(Code::Method(method)) => types.method_display(method),
            Item::Data(DataItem::Static(field)) => types.field_display(field),
            Item::Data(DataItem::Frozen(holder, _)) => {
                format!("an object in the statics of {}", types.type_display(holder))
            }
            Item::Data(DataItem::Type(ty) | DataItem::TypeObject(ty)) => {
                format!("the runtime's description of {}", types.type_display(ty))
            }
            Item::External(name) => name.to_string(),
            Item::Code(_) => "native code".to_owned(),
            _ => "the runtime's data".to_owned(),
        }
    }
}

fn thaw(data: &Data) -> Result<Block<Base>> {
    let mut block = Block::new(data.size as usize, &data.bytes);
    for pointer in &data.pointers {
        let address = Word::address(Base::Symbol(pointer.target)).offset(i64::from(pointer.addend) as u64);
        block.store(pointer.offset.into(), 8, address)?;
    }
    Ok(block)
}
