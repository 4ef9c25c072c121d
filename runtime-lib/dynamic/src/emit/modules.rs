//! The rows of dynamic assemblies, for `Rows.cs`.

use std::hash::{BuildHasher, RandomState};

use cilc_abi::types::{MethodTable, TypeRecord};
use cilc_metadata::{Cell, EventMapRow, Growing, Image, NestedClassRow, PropertyMapRow, Row, Table, Token};
use cilc_types::{AssemblyId, TypeDefId, TypeId};

use super::{Span, pseudo_attributes};
use crate::failure::{Class, Failure, Out, Outcome, Result, answer, attempt};
use crate::reflection::assembly_of;
use crate::vm::{ArenaId, Vm};

/// Bytes if it has a start, and otherwise a number.
#[repr(C)]
struct RawCell {
    start: usize,
    number: u32,
}

impl RawCell {
    fn cell(&self) -> Cell<'_> {
        // SAFETY: C# keeps that many bytes there until the call returns.
        let bytes = || unsafe { std::slice::from_raw_parts(self.start as *const u8, self.number as usize) };
        if self.start == 0 { Cell::Number(self.number) } else { Cell::Bytes(bytes()) }
    }

    fn all(cells: &Span) -> Vec<Cell<'_>> {
        // SAFETY: each function that calls this takes a span of cells.
        unsafe { cells.elements() }.iter().map(RawCell::cell).collect()
    }
}

/// `manifest` is its row of the Assembly table.
pub fn new_assembly(vm: &Vm, manifest: &[Cell], arena: ArenaId) -> Result<AssemblyId> {
    let image = Image::empty();
    let growing = image.growing().expect("an empty image can grow");
    let id = [0, 1].map(|half| RandomState::new().hash_one(half).to_le_bytes());
    growing.add(
        Table::Module,
        0,
        &[Cell::Number(0), Cell::Bytes(b"RefEmit_InMemoryManifestModule"), Cell::Bytes(id.as_flattened())],
    )?;
    growing.add(Table::TypeDef, 0, &[Cell::Number(0), Cell::Bytes(b"<Module>")])?;
    growing.add(Table::Assembly, 0, manifest)?;
    Ok(vm.add_assembly(image, arena)?)
}

fn growing_of(vm: &Vm, module: usize) -> Result<&'static Growing> {
    Ok(vm.types.growing(assembly_of(vm, module)?)?)
}

fn definition_of(vm: &Vm, module: usize, token: u32) -> Result<TypeDefId> {
    let assembly = assembly_of(vm, module)?;
    let row = vm
        .types
        .metadata(assembly)
        .row(Token(token))
        .ok_or_else(|| Failure::new(Class::Argument, "The token names no type."))?;
    Ok(TypeDefId { assembly, row })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_assembly(manifest: &Span, arena: ArenaId, record: Out<usize>) -> Outcome {
    answer(record, |vm| Ok(vm.record_of(new_assembly(vm, &RawCell::all(manifest), arena)?)))
}

/// `table` is the top byte of a token, and `owner` is the token of the row whose list the new one joins.
#[unsafe(no_mangle)]
extern "C" fn cilc_emit_row(module: usize, table: u32, owner: u32, cells: &Span, token: Out<u32>) -> Outcome {
    answer(token, |vm| {
        let table = Token(table).table().expect("C# names only tables");
        Ok(growing_of(vm, module)?.add(table, Token(owner).row(), &RawCell::all(cells))?.0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_cell(module: usize, row: u32, column: u32, cell: &RawCell) -> Outcome {
    attempt(|vm| Ok(growing_of(vm, module)?.set(Token(row), column as usize, cell.cell())?))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_flags(module: usize, row: u32, flags: u32) -> Outcome {
    attempt(|vm| Ok(growing_of(vm, module)?.change_flags(Token(row), 0, flags)?))
}

/// The row of the PropertyMap or EventMap table for a type. It is added if need be.
#[unsafe(no_mangle)]
extern "C" fn cilc_emit_map(module: usize, is_for_events: bool, owner: u32, token: Out<u32>) -> Outcome {
    answer(token, |vm| {
        let metadata = vm.types.metadata(assembly_of(vm, module)?);
        let (table, known) = match is_for_events {
            true => (Table::EventMap, metadata.rows_for::<EventMapRow>(Token(owner)).next().map(Row::token)),
            false => (Table::PropertyMap, metadata.rows_for::<PropertyMapRow>(Token(owner)).next().map(Row::token)),
        };
        let growing = growing_of(vm, module)?;
        Ok(known.map_or_else(|| growing.add(table, 0, &[Cell::Number(owner)]), Ok)?.0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_string(module: usize, text: &Span, token: Out<u32>) -> Outcome {
    // SAFETY: it is a span of characters.
    answer(token, |vm| Ok(growing_of(vm, module)?.add_user_string(unsafe { text.elements() }).0))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_scope(module: usize, target: usize, token: Out<u32>) -> Outcome {
    answer(token, |vm| {
        import(vm, module, |assembly| Ok(vm.types.import_assembly(assembly, assembly_of(vm, target)?)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_member_reference(
    module: usize,
    parent: u32,
    source: usize,
    member: u32,
    token: Out<u32>,
) -> Outcome {
    answer(token, |vm| {
        let source = assembly_of(vm, source)?;
        import(vm, module, |assembly| Ok(vm.types.import_member(assembly, Token(parent), source, Token(member))?))
    })
}

/// Adds a row that may bind references of the module's assembly.
fn import(vm: &Vm, module: usize, add: impl FnOnce(AssemblyId) -> Result<Token>) -> Result<u32> {
    let assembly = assembly_of(vm, module)?;
    let token = add(assembly);
    vm.keep_references(assembly);
    Ok(token?.0)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_attribute(module: usize, parent: u32, constructor: u32, value: &Span) -> Outcome {
    attempt(|vm| {
        if !pseudo_attributes::apply(
            vm.types,
            assembly_of(vm, module)?,
            Token(parent),
            Token(constructor),
            value.bytes(),
        )? {
            let cells = [Cell::Number(parent), Cell::Number(constructor), Cell::Bytes(value.bytes())];
            growing_of(vm, module)?.add(Table::CustomAttribute, 0, &cells)?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_start_type(module: usize, token: u32) -> Outcome {
    attempt(|vm| definition_of(vm, module, token).map(|definition| vm.types.start_type(definition)))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_emit_finish_type(module: usize, token: u32, handle: Out<usize>) -> Outcome {
    answer(handle, |vm| {
        let definition = definition_of(vm, module, token)?;
        let (metadata, handle) = (vm.types.metadata(definition.assembly), vm.handle(vm.types.finish_type(definition)?));
        let nestings = metadata.rows::<NestedClassRow>().map(|row| metadata.nested_class(row));
        let nested = nestings.filter(|nesting| nesting.enclosing == definition.row).map(|nesting| nesting.nested);
        nested
            .filter_map(|row| vm.types.open_type(TypeDefId { row, ..definition }).ok())
            .for_each(|ty| adopt(vm, ty, handle));
        Ok(handle)
    })
}

/// A nested type may be finished first, and then has a record that lacks the type round it.
fn adopt(vm: &Vm, nested: TypeId, enclosing: usize) {
    // SAFETY: a type with a definition has a method table, and the record of one that was made at run time is writable.
    unsafe { (*((*(vm.handle(nested) as *const MethodTable)).record as *mut TypeRecord)).declaring_type = enclosing };
}
