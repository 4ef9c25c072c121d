//! What an open program knows of itself: its assemblies, and where each thing that was compiled lies.

use std::mem::{offset_of, size_of};

use cilc_abi::open::{EmbeddedAssembly, GeneratedMethod, OpenProgramRecord, ReferenceAssembly};
use cilc_data::directory::DirectoryWriter;
use cilc_data::{Address, DataWriter, Extra, Writer};
use cilc_ir::{Storage, SymbolId};
use cilc_items::{digest, preview};
use cilc_reach::Result;
use cilc_types::AssemblyId;

use super::{WholeProgram, file};

/// The name of [`cilc_ir::Program::address_list`].
pub const ADDRESS_LIST: &str = "program.addresses";

impl WholeProgram<'_> {
    pub(super) fn open_record(&self, data: &mut DataWriter, own: SymbolId) -> Result<Writer> {
        let types = self.cx.types;
        let images = self.images.expect("an open program has them");
        let assemblies = &images.assemblies;
        let position = |wanted| assemblies.iter().take_while(|&&assembly| assembly != wanted).count() as u32;
        let mut record = Writer::new(Storage::Constant, size_of::<OpenProgramRecord>());
        record.u32(offset_of!(OpenProgramRecord, input), position(self.request.input));
        record.u32(offset_of!(OpenProgramRecord, support), position(self.request.support));
        record.u32(offset_of!(OpenProgramRecord, vector_size), types.options().vector_size);
        record.u32(offset_of!(OpenProgramRecord, callee_pops), self.callee_pops.into());

        let table = offset_of!(OpenProgramRecord, assemblies);
        let entries = Vec::from_iter(record.table::<EmbeddedAssembly>(own, table, assemblies.len()).zip(assemblies));
        for &(at, &assembly) in &entries {
            let identity = types.assembly_identity(assembly);
            record.text(own, at + offset_of!(EmbeddedAssembly, name), identity.name);
            record.text(own, at + offset_of!(EmbeddedAssembly, culture), identity.culture);
            record.u32(at + offset_of!(EmbeddedAssembly, is_framework), types.is_framework(assembly).into());
            record.u32(
                at + offset_of!(EmbeddedAssembly, is_spare),
                self.reached.carried.spare.contains(&assembly).into(),
            );
        }
        let left_out = format!(",{},", self.reached.carried.left_out.join(",")).into_bytes();
        let size = left_out.len();
        record.table_at(
            offset_of!(OpenProgramRecord, left_out),
            file(data, "program.left_out".to_owned(), left_out),
            size,
        );
        let codeless = &self.reached.carried.reference_assemblies;
        let table = offset_of!(OpenProgramRecord, reference_assemblies);
        for (at, identity) in record.table::<ReferenceAssembly>(own, table, codeless.len()).zip(codeless) {
            record.text(own, at + offset_of!(ReferenceAssembly, name), identity.name);
            record.bytes(
                at + offset_of!(ReferenceAssembly, version),
                identity.version.map(u16::to_le_bytes).as_flattened(),
            );
        }
        let generated = &self.reached.generated;
        let places = record.table::<GeneratedMethod>(own, offset_of!(OpenProgramRecord, generated), generated.len());
        for (at, (digest, code)) in places.zip(generated) {
            record.bytes(at + offset_of!(GeneratedMethod, digest), digest);
            record.pointer(at + offset_of!(GeneratedMethod, code), Address(*code, 0));
        }
        self.write_directory(data, &mut record, assemblies);
        // This waits for other threads, so it comes last.
        for ((at, &assembly), image) in entries.into_iter().zip(images.take(types)?) {
            let identity = types.assembly_identity(assembly);
            let name = format!("{}~{}.image", preview(identity.name), digest((identity.name, identity.culture)));
            let size = image.len();
            record.table_at(at + offset_of!(EmbeddedAssembly, image), file(data, name, image), size);
        }
        Ok(record)
    }

    fn write_directory(&self, data: &mut DataWriter, record: &mut Writer, assemblies: &[AssemblyId]) {
        let mut directory = DirectoryWriter::new(self.cx.types, assemblies);
        let name = |symbol| Some((directory.add(&self.cx.item(symbol))?, symbol));
        let named: Vec<_> = self.reached.symbols().filter_map(name).collect();
        let (count, packed) = (directory.name_count(), directory.finish(self.request.compression));

        let mut addresses = Writer::new(Storage::Constant, count * size_of::<usize>());
        for (name, symbol) in named {
            addresses.pointer(name.index() * size_of::<usize>(), Address(symbol, 0));
        }
        let addresses = data.extra(Extra::Other(ADDRESS_LIST.to_owned()), addresses.finish());
        record.table_at(offset_of!(OpenProgramRecord, addresses), addresses, count);
        let size = packed.len();
        record.table_at(
            offset_of!(OpenProgramRecord, directory),
            file(data, "program.directory".to_owned(), packed),
            size,
        );
    }
}
