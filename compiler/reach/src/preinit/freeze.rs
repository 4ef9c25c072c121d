//! Turns the statics of a constructor that has returned, and the objects that they lead to, into data.

use cilc_abi::object::LENGTH_OFFSET;
use cilc_data::Shape;
use cilc_eval::Block;
use cilc_import::{Frozen, FrozenObject};
use cilc_ir::{Data, Pointer, Storage, SymbolId};
use cilc_items::{DataItem, Item};
use cilc_types::{FieldId, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Base, Object, Word};
use super::sandbox::Sandbox;
use super::{Refusal, Result};

/// How much one type may add to the executable.
pub const MAX_BYTES: usize = 256 << 10;
/// How much of that may be able to hold references, since every collection scans it.
const MAX_ROOT_BYTES: usize = 32 << 10;

/// The objects that survive, in the order found.
#[derive(Default)]
struct Survivors {
    order: Vec<u32>,
    positions: FxHashMap<u32, u32>,
    /// Those that `static readonly` fields hold.
    permanent: FxHashSet<u32>,
}

impl Sandbox<'_> {
    pub fn freeze(&mut self) -> Result<Frozen> {
        let types = self.cx.types;
        let mut frozen = Frozen { views: std::mem::take(&mut self.views), ..Frozen::default() };
        let mut survivors = Survivors::default();
        for field in types.static_fields(self.ty) {
            if !types.is_literal(field) && !types.is_thread_static(field) && types.field_data(field)?.is_none() {
                frozen.fields.insert(field, self.freeze_field(field, &mut survivors)?);
            }
        }
        if !self.finalizable.is_empty() {
            return Err(Refusal::Finalizer);
        }
        let scratch_pool = types.find_type(self.cx.options.support, "Cilc.ScratchPool`1")?;
        while let Some(&index) = survivors.order.get(frozen.objects.len()) {
            let object = &self.heap[index as usize];
            if types.generic_definition(object.ty) == scratch_pool {
                return Err(Refusal::KeepsPool);
            }
            let data = self.freeze_block(&object.block, self.storage_for(object), 8, &mut survivors)?;
            frozen.objects.push(FrozenObject {
                ty: object.ty,
                data,
                is_permanent: survivors.permanent.contains(&index),
            });
        }

        let all = || frozen.fields.values().chain(frozen.objects.iter().map(|object| &object.data));
        let size = |data: &Data| data.size as usize;
        let root_bytes: usize = all().filter(|data| data.storage == Storage::Root).map(size).sum();
        if all().map(size).sum::<usize>() > MAX_BYTES || root_bytes > MAX_ROOT_BYTES {
            return Err(Refusal::TooLarge);
        }
        Ok(frozen)
    }

    fn freeze_field(&mut self, field: FieldId, survivors: &mut Survivors) -> Result<Data> {
        let (cx, types) = (self.cx, self.cx.types);
        let layout = types.layout(types.field_type(field)?)?;
        let block = self.named(cx.symbol(DataItem::Static(field)))?.block.clone();
        if types.is_init_only(field) && types.is_reference_type(types.field_type(field)?) {
            // The object lives for ever, so its finalizer never runs.
            let object = block.load(0, 8)?;
            self.finalizable.retain(|&other| other != object);
        }
        if types.is_init_only(field) {
            survivors.permanent.extend(block.addresses().filter_map(|(_, address)| match address.base {
                Some(Base::Heap(index)) => Some(index),
                _ => None,
            }));
        }
        let storage = if layout.references.is_empty() { Storage::Writable } else { Storage::Root };
        self.freeze_block(&block, storage, layout.align, survivors)
    }

    fn storage_for(&self, object: &Object) -> Storage {
        let types = self.cx.types;
        let is_empty = match types.kind(object.ty) {
            TypeKind::Vector(_) => object.block.load(LENGTH_OFFSET.into(), 4) == Ok(Word::ZERO),
            TypeKind::Named(..) if types.is_reference_type(object.ty) => {
                types.ancestors(object.ty).all(|class| types.instance_fields(class).next().is_none())
            }
            _ => false,
        };
        if is_empty {
            Storage::Constant
        } else if Shape::of(types, object.ty).is_some_and(|shape| shape.references.is_empty()) {
            Storage::Writable
        } else {
            Storage::Root
        }
    }

    fn freeze_block(
        &self,
        block: &Block<Base>,
        storage: Storage,
        align: u32,
        survivors: &mut Survivors,
    ) -> Result<Data> {
        let mut bytes = block.bytes().to_vec();
        let mut pointers = Vec::new();
        for (offset, address) in block.addresses() {
            let target = self.lasting_symbol(address, survivors).ok_or(Refusal::KeepsAddress)?;
            let addend = i32::try_from(address.bits as i64).map_err(|_| Refusal::KeepsAddress)?;
            pointers.push(Pointer { offset: offset as u32, target, addend });
            bytes[offset..offset + 8].fill(0);
        }
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        Ok(Data { storage, align, size: block.bytes().len() as u32, bytes, pointers })
    }

    fn lasting_symbol(&self, address: Word, survivors: &mut Survivors) -> Option<SymbolId> {
        match address.base? {
            Base::Heap(index) => {
                let position = *survivors.positions.entry(index).or_insert_with(|| {
                    survivors.order.push(index);
                    survivors.order.len() as u32 - 1
                });
                Some(self.cx.symbol(DataItem::Frozen(self.ty, position)))
            }
            Base::Symbol(symbol) => match self.cx.item(symbol) {
                Item::Data(DataItem::Static(field)) if self.cx.types.is_thread_static(field) => None,
                Item::Code(_) | Item::Data(_) => Some(symbol),
                _ => None,
            },
            Base::Stack(_) | Base::Auxiliary(_) | Base::Record(_) => None,
        }
    }
}
