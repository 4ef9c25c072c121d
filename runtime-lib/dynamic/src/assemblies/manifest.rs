//! An assembly's identity, references and headers, for `Manifests.cs`.

use cilc_items::DataItem;
use cilc_metadata::{AssemblyRefRow, Metadata, Table};

use super::{Bytes, Record};
use crate::failure::Out;
use crate::vm;

/// Members of `System.Reflection.PortableExecutableKinds`.
const IL_ONLY: u32 = 0x1;
const REQUIRED_32_BIT: u32 = 0x2;
const PE32_PLUS: u32 = 0x4;
const PREFERRED_32_BIT: u32 = 0x10;

#[repr(C)]
pub struct Identity {
    name: Bytes,
    culture: Bytes,
    key_or_token: Bytes,
    flags: u32,
    hash_algorithm: u32,
    version: [u16; 4],
    /// Both are empty in a reference.
    module_name: Bytes,
    module_id: Bytes,
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Identity {
        let row = metadata.assembly(metadata.rows().next().expect("an assembly has a manifest"));
        let module = metadata.rows().next().map(|row| metadata.module(row));
        Identity {
            name: Bytes::of(row.name),
            culture: Bytes::of(row.culture),
            key_or_token: Bytes::of(row.public_key),
            flags: row.flags,
            hash_algorithm: row.hash_algorithm,
            version: [row.major, row.minor, row.build, row.revision],
            module_name: Bytes::of(module.map_or("", |module| module.name)),
            module_id: Bytes::of(module.map_or(&[][..], |module| module.mvid)),
        }
    }
}

#[repr(C)]
struct Headers {
    runtime_version: Bytes,
    kinds: u32,
    machine: u32,
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_identity(record: Record, identity: Out<Identity>) {
    identity.write(Identity::of(vm::with(|vm| vm.types.metadata(record.assembly(vm)))));
}

/// See [`cilc_metadata::Image::copy_metadata`].
///
/// # Safety
/// `target` is not null, and `room` bytes there may be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_assembly_metadata(record: Record, target: *mut u8, room: u32) -> u32 {
    // SAFETY: by the contract.
    let target = unsafe { std::slice::from_raw_parts_mut(target, room as usize) };
    vm::with(|vm| vm.types.image(record.assembly(vm)).copy_metadata(target) as u32)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_reference_count(record: Record) -> u32 {
    vm::with(|vm| vm.types.metadata(record.assembly(vm)).row_count(Table::AssemblyRef))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_reference(record: Record, index: u32, identity: Out<Identity>) {
    let metadata = vm::with(|vm| vm.types.metadata(record.assembly(vm)));
    let row = metadata.assembly_ref(metadata.rows::<AssemblyRefRow>().nth(index as usize).expect("C# has the count"));
    identity.write(Identity {
        name: Bytes::of(row.name),
        culture: Bytes::of(row.culture),
        key_or_token: Bytes::of(row.public_key_or_token),
        flags: row.flags,
        hash_algorithm: 0,
        version: [row.major, row.minor, row.build, row.revision],
        module_name: Bytes::NULL,
        module_id: Bytes::NULL,
    });
}

/// A method handle, or zero for a library.
#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_entry_point(record: Record) -> usize {
    vm::with(|vm| vm.types.entry_point(record.assembly(vm)).map_or(0, |main| vm.address(DataItem::MethodHandle(main))))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_headers(record: Record, headers: Out<Headers>) {
    use cilc_metadata::Platform;
    let image = vm::with(|vm| vm.types.image(record.assembly(vm)));
    let (kinds, machine) = match image.platform() {
        Platform::Any => (IL_ONLY, Platform::I386),
        Platform::AnyPreferring32Bits => (IL_ONLY | PREFERRED_32_BIT, Platform::I386),
        Platform::Only(Platform::I386) => (IL_ONLY | REQUIRED_32_BIT, Platform::I386),
        Platform::Only(machine) => (IL_ONLY | PE32_PLUS, machine),
    };
    headers.write(Headers {
        runtime_version: Bytes::of(image.metadata().runtime_version()),
        kinds,
        machine: machine.into(),
    });
}
