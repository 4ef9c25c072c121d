//! Finds the objects made at compile time that the program can drop, such as the first buffer of a static queue.
//!
//! As a root, such an object would keep alive for ever whatever it last referred to. So it is left to the collector,
//! which scans it only while it is reachable. That needs every reference to it to be one that the collector sees.

use cilc_import::Context;
use cilc_ir::{Definition, EntityRef, Program, SecondaryMap, Storage, SymbolId};
use cilc_items::{DataItem, Item};
use rustc_hash::FxHashSet;

/// `in_code` is all that the program's functions mention.
pub fn mark_collectable(cx: &Context, program: &mut Program, in_code: &FxHashSet<SymbolId>) {
    let untraced =
        program.symbols.keys().filter_map(|id| program.data(id)).filter(|data| data.storage != Storage::Root);
    let in_data = untraced.flat_map(|data| &data.pointers).map(|pointer| pointer.target);
    let is_named_unseen = SecondaryMap::from_iter(in_data.chain(in_code.iter().copied()).map(|id| (id, true)));
    for (id, symbol) in program.symbols.iter_mut().filter(|&(id, _)| id.index() < cx.symbol_count()) {
        if let Definition::Data(data) = &mut symbol.definition
            && let Item::Data(DataItem::Frozen(holder, index)) = cx.item(id)
            && !cx.frozen_objects(holder).objects[index as usize].is_permanent
            && !is_named_unseen[id]
        {
            data.storage = Storage::Collectable;
        }
    }
}
