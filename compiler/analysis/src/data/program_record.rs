//! The record through which the runtime finds the rest of the program.

use std::collections::BTreeSet;
use std::mem::{offset_of, size_of};

use cilc_abi::program::{EmbeddedLibrary, ProgramRecord, Property, Table};
use cilc_import::{Context, DataItem, Item};
use cilc_ir::{Storage, SymbolId};

use super::DataWriter;
use super::writer::{Address, Writer};
use crate::Request;
use crate::reach::Reached;

impl DataWriter<'_> {
    pub(super) fn program_record(&mut self, own: SymbolId) -> Writer {
        let request = self.request;
        let mut record = Writer::new(Storage::Constant, size_of::<ProgramRecord>());
        record.text(own, offset_of!(ProgramRecord, cpu_name), &request.cpu_name);
        record.text(own, offset_of!(ProgramRecord, cpu_features), &request.cpu_features.join(","));
        record.optional_pointer(
            offset_of!(ProgramRecord, entry_assembly),
            self.address(DataItem::Assembly(request.input)),
        );

        let properties = self.cx.bindings.effective_properties();
        for (at, (key, value)) in
            table::<Property>(&mut record, own, offset_of!(ProgramRecord, properties), properties.len()).zip(properties)
        {
            record.text(own, at + offset_of!(Property, key), &key);
            record.text(own, at + offset_of!(Property, value), &value);
        }
        let libraries =
            if request.embeds_libraries { native_libraries(self.cx, request, self.reached) } else { Vec::new() };
        for (at, (name, bytes)) in
            table::<EmbeddedLibrary>(&mut record, own, offset_of!(ProgramRecord, libraries), libraries.len())
                .zip(libraries)
        {
            let mut file = Writer::new(Storage::Constant, bytes.len());
            file.bytes(0, &bytes);
            record.text(own, at + offset_of!(EmbeddedLibrary, name), name);
            record
                .pointer(at + offset_of!(EmbeddedLibrary, bytes), self.extra(format!("{name}.library"), file.finish()));
            record.u64(at + offset_of!(EmbeddedLibrary, size), bytes.len() as u64);
        }

        let derived = self.reached.types.iter().filter(|&&ty| self.types.element_type(ty).is_some());
        let derived: Vec<Address> = derived.map(|&ty| self.handle(ty)).collect();
        record.u64(offset_of!(ProgramRecord, array_types) + offset_of!(Table, count), derived.len() as u64);
        record.pointers(own, offset_of!(ProgramRecord, array_types) + offset_of!(Table, entries), &derived);
        if let Some(literals) = self.address(DataItem::Literals) {
            record.u64(offset_of!(ProgramRecord, literals) + offset_of!(Table, count), self.literals().count() as u64);
            record.pointer(offset_of!(ProgramRecord, literals) + offset_of!(Table, entries), literals);
        }
        record.optional_pointer(
            offset_of!(ProgramRecord, vector_template),
            self.address(DataItem::ArrayTemplate { vector: true }),
        );
        record.optional_pointer(
            offset_of!(ProgramRecord, array_template),
            self.address(DataItem::ArrayTemplate { vector: false }),
        );
        record
    }

    pub(super) fn literal_table(&self) -> Writer {
        let mut table = Writer::new(Storage::Constant, 0);
        for literal in self.literals() {
            let offset = table.append(8);
            table.pointer(offset, Address(literal, 0));
        }
        table
    }

    fn literals(&self) -> impl Iterator<Item = SymbolId> {
        self.reached.symbols().filter(|&symbol| matches!(self.cx.item(symbol), Item::Data(DataItem::Literal(_))))
    }
}

/// The framework's native libraries that some reachable P/Invoke names.
pub fn native_libraries(cx: &Context, request: &Request, reached: &Reached) -> Vec<(&'static str, Vec<u8>)> {
    let library = |symbol| match cx.item(symbol) {
        Item::Data(DataItem::ImportCell(method)) => cx.types.pinvoke_import(method).map(|import| import.library),
        _ => None,
    };
    let names: BTreeSet<&str> = reached.symbols().filter_map(library).collect();
    names.into_iter().filter_map(|name| Some((name, (request.native_library)(name)?))).collect()
}

/// Adds the entries of the [`Table`] at `offset`, and gives the offset of each.
pub fn table<T>(
    record: &mut Writer,
    own: SymbolId,
    offset: usize,
    count: usize,
) -> impl Iterator<Item = usize> + use<T> {
    record.u64(offset + offset_of!(Table, count), count as u64);
    let start = record.array(own, offset + offset_of!(Table, entries), count * size_of::<T>());
    (0..count).map(move |index| start + index * size_of::<T>())
}
