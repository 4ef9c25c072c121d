//! What is known of a type's `static readonly` fields although its constructor is left to run time.
//!
//! Up to the point where the sandbox refused it, the constructor will do at run time just what it did there, and no
//! other code can look on. So a field that it had assigned by then, once and for all and before reading it, has that
//! value wherever the program reads it.

use cilc_abi::object::LENGTH_OFFSET;
use cilc_import::Settled;
use cilc_ir::{Function, Op, Operand, SymbolId};
use cilc_items::{DataItem, Item};
use cilc_types::{FieldId, TypeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Base;
use super::sandbox::Sandbox;

pub type SettledFields = FxHashMap<FieldId, Settled>;

impl Sandbox<'_> {
    pub fn settled_fields(&self, constructor: &Function) -> SettledFields {
        let types = self.cx.types;
        let settled = |symbol: SymbolId| {
            let Item::Data(DataItem::Static(field)) = self.cx.item(symbol) else { return None };
            let named = self.named.get(&symbol).filter(|named| named.written_first && types.is_init_only(field))?;
            let size = named.block.bytes().len();
            let value = (size <= 8).then(|| named.block.load(0, size as u32).ok()).flatten()?;
            let settled = match value.base {
                None => Settled::Bits(value.bits),
                Some(_) if !types.is_reference_type(types.field_type(field).ok()?) => return None,
                Some(Base::Symbol(object)) => Settled::Symbol(object),
                Some(Base::Heap(index)) => {
                    let object = &self.heap[index as usize];
                    let has_length = types.is_array(object.ty) || object.ty == TypeId::STRING;
                    let length = object.block.load(LENGTH_OFFSET.into(), 4).ok().filter(|_| has_length);
                    Settled::Object { class: object.ty, length: length.map(|length| length.bits as i32) }
                }
                Some(_) => return None,
            };
            Some((field, settled))
        };
        stored_once(constructor).into_iter().filter_map(settled).collect()
    }
}

/// The symbols that a call of the function stores to at most once, and otherwise only loads from.
fn stored_once(function: &Function) -> Vec<SymbolId> {
    let repeated = function.blocks_that_may_repeat(&function.reverse_postorder());
    let (mut stored, mut spoiled) = (FxHashSet::default(), FxHashSet::default());
    let mut spoil = |operand: &Operand| {
        if let Operand::Symbol(symbol) = *operand {
            spoiled.insert(symbol);
        }
    };
    for (id, block) in &function.blocks {
        for inst in &block.insts {
            match &inst.op {
                Op::Load(..) => {}
                Op::Store { address: Operand::Symbol(symbol), value, .. }
                    if !repeated[id] && stored.insert(*symbol) =>
                {
                    spoil(value)
                }
                other => other.for_each_operand(&mut spoil),
            }
        }
        block.terminator.for_each_operand(&mut spoil);
    }
    stored.difference(&spoiled).copied().collect()
}
