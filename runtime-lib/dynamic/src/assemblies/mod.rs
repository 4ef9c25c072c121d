//! What `Assembly` and `Module` ask about the embedded assemblies, for `corelib/Reflection/Loader`.
//!
//! C# names an assembly by the address of its `AssemblyRecord`, and passes names as UTF-8 that ends with a zero byte.

mod frames;
mod manifest;
mod resources;
mod types;

use std::ffi::{CStr, c_char};

use cilc_items::{DataItem, Item};
use cilc_types::AssemblyId;

use crate::failure::Out;
use crate::vm::{self, Vm};
use crate::words::Words;

/// The address of an `AssemblyRecord`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Record(usize);

impl Record {
    const NULL: Record = Record(0);

    fn of(vm: &Vm, assembly: AssemblyId) -> Record {
        Record(vm.address(DataItem::Assembly(assembly)))
    }

    fn assembly(self, vm: &Vm) -> AssemblyId {
        match vm.item_at(self.0) {
            Some(Item::Data(DataItem::Assembly(assembly))) => assembly,
            _ => unreachable!("a RuntimeAssembly holds the address of its record"),
        }
    }
}

/// A name from C#. Only it can make one, as an argument, which it keeps in place until the call returns.
#[repr(transparent)]
struct Name(usize);

impl Name {
    fn text(&self) -> &str {
        // SAFETY: `Libc.Encode` ends the text with a zero byte.
        unsafe { CStr::from_ptr(self.0 as *const c_char) }.to_str().unwrap_or_default()
    }
}

/// A part of an embedded assembly.
#[repr(C)]
struct Bytes {
    start: usize,
    length: usize,
}

impl Bytes {
    const NULL: Bytes = Bytes { start: 0, length: 0 };

    fn of(part: &'static (impl AsRef<[u8]> + ?Sized)) -> Bytes {
        Bytes { start: part.as_ref().as_ptr() as usize, length: part.as_ref().len() }
    }
}

/// The runtime's own C# is no assembly of the program's.
fn is_visible(vm: &Vm, assembly: AssemblyId) -> bool {
    assembly != vm.cx.options.support
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_named(name: Name, culture: Name) -> Record {
    vm::with(|vm| {
        let found = vm.load_assembly(name.text(), culture.text()).filter(|&assembly| is_visible(vm, assembly));
        found.map_or(Record::NULL, |assembly| Record::of(vm, assembly))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assemblies(records: Out<Words>) {
    records.write(vm::with(|vm| {
        vm.assemblies()
            .filter(|&assembly| is_visible(vm, assembly))
            .map(|assembly| Record::of(vm, assembly).0)
            .collect()
    }));
}
