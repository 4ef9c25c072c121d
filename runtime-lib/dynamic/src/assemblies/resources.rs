//! Embedded resources, for `ManifestResources.cs`.

use super::{Bytes, Name, Record};
use crate::failure::{self, Out, Outcome};
use crate::vm;

/// False past the last one.
#[unsafe(no_mangle)]
extern "C" fn cilc_resource_name(record: Record, index: u32, name: Out<Bytes>) -> bool {
    let found = vm::with(|vm| vm.types.image(record.assembly(vm)).resource_names().nth(index as usize));
    name.write(found.map_or(Bytes::NULL, Bytes::of));
    found.is_some()
}

/// The contents start at null if there is no such resource.
#[unsafe(no_mangle)]
extern "C" fn cilc_resource_find(record: Record, name: Name, contents: Out<Bytes>) -> Outcome {
    failure::answer(contents, |vm| {
        Ok(vm.types.image(record.assembly(vm)).resource(name.text())?.map_or(Bytes::NULL, Bytes::of))
    })
}
