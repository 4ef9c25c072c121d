//! Finds the objects made at compile time that the program can drop, such as the first buffer of a static queue.
//!
//! As a root, such an object would keep alive for ever whatever it last referred to. So it is left to the collector,
//! which scans it only while it is reachable. That needs every reference to it to be one that the collector sees.

use cilc_import::Context;
use cilc_ir::{Definition, EntityRef, Program, SecondaryMap, Storage, SymbolId};
use cilc_items::{DataItem, Item};

pub fn mark_collectable(cx: &Context, program: &mut Program) {
    let mut is_named_unseen = SecondaryMap::<SymbolId, bool>::new();
    for symbol in program.symbols.values() {
        match &symbol.definition {
            Definition::Function(function) => function.for_each_symbol(&mut |used| is_named_unseen[used] = true),
            Definition::Data(data) if data.storage != Storage::Root => {
                data.pointers.iter().for_each(|pointer| is_named_unseen[pointer.target] = true);
            }
            _ => {}
        }
    }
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
