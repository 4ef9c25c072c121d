//! What `Assembly` and `Module` ask about assemblies, for `corelib/Reflection/Loader`.
//!
//! C# names an assembly by the address of its `AssemblyRecord`, and passes names as UTF-8 that ends with a zero byte.

mod dependencies;
mod frames;
mod loading;
mod manifest;
mod resources;
mod types;

use std::ffi::{CStr, c_char};

use cilc_types::AssemblyId;

use crate::failure::{self, Out, Outcome};
use crate::program;
use crate::vm::{self, Vm};
use crate::words::Words;

/// The address of an `AssemblyRecord`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Record(usize);

impl Record {
    const NULL: Record = Record(0);

    fn of(vm: &Vm, assembly: AssemblyId) -> Record {
        Record(vm.record_of(assembly))
    }

    fn assembly(self, vm: &Vm) -> AssemblyId {
        vm.assembly_at(self.0).expect("a RuntimeAssembly holds the address of its record")
    }
}

/// A name from C#. Only it can make one, as an argument, which it keeps in place until the call returns.
#[repr(transparent)]
pub struct Name(usize);

impl Name {
    pub fn text(&self) -> &str {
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
extern "C" fn cilc_assembly_named(name: Name, culture: Name, record: Out<Record>) -> Outcome {
    failure::answer(record, |vm| {
        if culture.text().is_empty() && program::is_left_out(name.text()) {
            vm.types.load_assembly(name.text())?;
        }
        let found = vm.load_assembly(name.text(), culture.text()).filter(|&assembly| is_visible(vm, assembly));
        Ok(found.map_or(Record::NULL, |assembly| Record::of(vm, assembly)))
    })
}

/// The four numbers of its version, or null if the application has no reference assembly of this name.
#[unsafe(no_mangle)]
extern "C" fn cilc_reference_assembly_version(name: Name) -> *const u16 {
    program::reference_assembly_version(name.text()).map_or(std::ptr::null(), |version| version.as_ptr())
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
