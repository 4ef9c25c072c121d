//! The record through which the runtime finds the rest of the program.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::mem::{offset_of, size_of};

use cilc_abi::program::{EmbeddedLibrary, ProgramRecord, Property, Table};
use cilc_data::{Address, DataWriter, Writer};
use cilc_import::Context;
use cilc_ir::{Storage, SymbolId};
use cilc_items::{DataItem, Item};
use cilc_metadata::ModuleRefRow;
use cilc_reach::Reached;
use rayon::prelude::*;

use super::{WholeProgram, file};
use crate::Request;

/// Every program loads this one as it starts, so it gets LZ4, which is quicker to unpack and a third larger.
const LOADED_AT_START: &str = "libSystem.Native";

// Higher levels take far longer for next to nothing.
const MAX_LZ4_LEVEL: i32 = 9;
const MAX_DEFLATE_LEVEL: i32 = 6;

impl WholeProgram<'_> {
    pub(super) fn program_record(&self, data: &mut DataWriter, own: SymbolId) -> Writer {
        let request = self.request;
        let mut record = Writer::new(Storage::Constant, size_of::<ProgramRecord>());
        record.text(own, offset_of!(ProgramRecord, cpu_name), &request.cpu_name);
        record.text(own, offset_of!(ProgramRecord, cpu_features), &request.cpu_features.join(","));
        record.optional_pointer(
            offset_of!(ProgramRecord, entry_assembly),
            data.address(DataItem::Assembly(request.input)),
        );

        let properties = self.cx.bindings.effective_properties();
        for (at, (key, value)) in
            record.table::<Property>(own, offset_of!(ProgramRecord, properties), properties.len()).zip(properties)
        {
            record.text(own, at + offset_of!(Property, key), &key);
            record.text(own, at + offset_of!(Property, value), &value);
        }
        let libraries =
            if request.embeds_libraries { native_libraries(self.cx, request, self.reached) } else { Vec::new() };
        let packing = &super::Packing::of(request);
        let pack = |(name, file): &(&str, Vec<u8>)| {
            let Ok(packed) =
                packing.cached(file, name.as_bytes(), |level| Ok::<_, Infallible>(compress(name, file, level)));
            packed
        };
        let packed: Vec<_> = libraries.par_iter().map(pack).collect();
        let places = record.table::<EmbeddedLibrary>(own, offset_of!(ProgramRecord, libraries), libraries.len());
        for ((at, (name, contents)), bytes) in places.zip(libraries).zip(packed) {
            record.u32(at + offset_of!(EmbeddedLibrary, file_size), contents.len() as u32);
            record.u32(at + offset_of!(EmbeddedLibrary, is_deflated), (name != LOADED_AT_START).into());
            record.text(own, at + offset_of!(EmbeddedLibrary, name), name);
            record.u64(at + offset_of!(EmbeddedLibrary, size), bytes.len() as u64);
            record.pointer(at + offset_of!(EmbeddedLibrary, bytes), file(data, format!("{name}.library"), bytes));
        }

        let derived = self.reached.types.iter().filter(|&&ty| self.cx.types.element_type(ty).is_some());
        let derived: Vec<Address> = derived.map(|&ty| data.handle(ty)).collect();
        record.u64(offset_of!(ProgramRecord, array_types) + offset_of!(Table, count), derived.len() as u64);
        record.pointers(own, offset_of!(ProgramRecord, array_types) + offset_of!(Table, entries), &derived);
        if let Some(literals) = data.address(DataItem::Literals) {
            record.table_at(offset_of!(ProgramRecord, literals), literals, self.literals().count());
        }
        record.optional_pointer(
            offset_of!(ProgramRecord, vector_template),
            data.address(DataItem::ArrayTemplate { vector: true }),
        );
        record.optional_pointer(
            offset_of!(ProgramRecord, array_template),
            data.address(DataItem::ArrayTemplate { vector: false }),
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

/// The framework's native libraries that some reachable P/Invoke names, or that the run-time compiler may come to.
pub fn native_libraries(cx: &Context, request: &Request, reached: &Reached) -> Vec<(&'static str, Vec<u8>)> {
    let library = |symbol| match cx.item(symbol) {
        Item::Data(DataItem::ImportCell(method)) => cx.types.pinvoke_import(method).map(|import| import.library),
        _ => None,
    };
    let mut names: BTreeSet<&str> = reached.symbols().filter_map(library).collect();
    if reached.is_open {
        for metadata in cx.types.loaded_assemblies().map(|assembly| cx.types.metadata(assembly)) {
            // The others belong to the host, which a compiled program does not have.
            let named = metadata.rows::<ModuleRefRow>().map(|row| metadata.module_ref(row).name);
            names.extend(named.filter(|name| name.starts_with("libSystem.")));
        }
    }
    names.into_iter().filter_map(|name| Some((name, (request.native_library)(name)?))).collect()
}

fn compress(name: &str, file: &[u8], level: i32) -> Vec<u8> {
    if name != LOADED_AT_START {
        return miniz_oxide::deflate::compress_to_vec(file, level.min(MAX_DEFLATE_LEVEL) as u8);
    }
    let mode = lz4::block::CompressionMode::HIGHCOMPRESSION(level.min(MAX_LZ4_LEVEL));
    lz4::block::compress(file, Some(mode), false).expect("any bytes can be compressed")
}
