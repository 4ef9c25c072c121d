//! The questions behind member reflection, which `runtime-lib/corelib/Reflection/Members` asks.
//!
//! Types, methods and fields cross as their handles. C# keeps each answer that it will need again, so these functions
//! keep nothing. Names are pointers into an assembly's string heap, where a zero byte follows each.

mod attributes;
mod bodies;
mod calls;
mod fields;
mod generics;
mod methods;
mod rows;
mod signatures;
mod types;

use cilc_items::{DataItem, Item};
use cilc_types::{AssemblyId, FieldId, MethodId, TypeId};

use crate::failure::{Class, Failure, Result};
use crate::vm::Vm;
use crate::words::Words;

/// Bytes that last as long as their assembly.
#[derive(Clone, Copy)]
#[repr(C)]
struct Blob {
    start: usize,
    length: usize,
}

impl From<&'static [u8]> for Blob {
    fn from(bytes: &'static [u8]) -> Self {
        Self { start: bytes.as_ptr() as usize, length: bytes.len() }
    }
}

impl Blob {
    fn bytes(&self) -> &'static [u8] {
        // SAFETY: C# passes back only blobs that it was given.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.length) }
    }
}

/// A `ReadOnlySpan<nint>` of type handles.
#[repr(C)]
pub struct Handles {
    start: usize,
    count: u32,
}

impl Handles {
    pub fn types(&self, vm: &Vm) -> &'static [TypeId] {
        // SAFETY: C# passes only spans, by reference, and they outlive the call.
        let handles = (0..self.count as usize).map(|index| unsafe { *(self.start as *const usize).add(index) });
        vm.types.type_list(&handles.map(|handle| vm.type_of(handle)).collect::<Vec<_>>())
    }
}

fn invalid_handle() -> Failure {
    Failure::new(Class::Argument, "The handle is invalid.")
}

pub fn method_of(vm: &Vm, handle: usize) -> Result<MethodId> {
    let Some(Item::Data(DataItem::MethodHandle(method))) = vm.item_at(handle) else { return Err(invalid_handle()) };
    Ok(method)
}

pub fn field_of(vm: &Vm, handle: usize) -> Result<FieldId> {
    let Some(Item::Data(DataItem::FieldHandle(field))) = vm.item_at(handle) else { return Err(invalid_handle()) };
    Ok(field)
}

pub fn assembly_of(vm: &Vm, record: usize) -> Result<AssemblyId> {
    vm.assembly_at(record).ok_or_else(invalid_handle)
}

pub fn method_handle(vm: &Vm, method: MethodId) -> usize {
    vm.address(DataItem::MethodHandle(method))
}

fn field_handle(vm: &Vm, field: FieldId) -> usize {
    vm.address(DataItem::FieldHandle(field))
}

fn type_handles(vm: &Vm, types: &[TypeId]) -> Words {
    types.iter().map(|&ty| vm.handle(ty)).collect()
}
