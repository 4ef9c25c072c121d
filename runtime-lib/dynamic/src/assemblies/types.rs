//! An assembly's types, by token and by name, for `TypeSearch.cs`.

use cilc_metadata::{ExportedTypeRow, Metadata, Row, Table, Token, TypeDefRow, flags};
use cilc_types::{AssemblyId, Error, TypeDefId, TypeSystem};

use super::Record;
use crate::failure::{self, Out, Outcome};
use crate::vm;
use crate::words::Words;

/// The tokens of the definitions, without the global type.
#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_type_tokens(record: Record, visible_only: bool, tokens: Out<Words>) {
    let metadata = vm::with(|vm| vm.types.metadata(record.assembly(vm)));
    let rows = metadata.rows::<TypeDefRow>().skip(1).filter(|&row| !visible_only || is_visible(metadata, row));
    tokens.write(rows.map(|row| row.token().0 as usize).collect());
}

fn is_visible(metadata: &Metadata, row: TypeDefRow) -> bool {
    use flags::type_def::{NESTED_PUBLIC, PUBLIC, VISIBILITY_MASK};
    // The count ends a cycle of nesting, which only a damaged table has.
    let outwards = std::iter::successors(Some(row), |&row| metadata.enclosing_type(row));
    outwards
        .take(metadata.row_count(Table::TypeDef) as usize)
        .all(|row| matches!(metadata.type_def(row).flags & VISIBILITY_MASK, PUBLIC | NESTED_PUBLIC))
}

/// The handle for a TypeDef or ExportedType token. It is zero for the forwarder of a nested type.
#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_type(record: Record, token: u32, handle: Out<usize>) -> Outcome {
    failure::answer(handle, |vm| {
        let (types, assembly) = (vm.types, record.assembly(vm));
        let metadata = types.metadata(assembly);
        if let Some(row) = metadata.row(Token(token)) {
            return Ok(vm.handle(types.loadable(types.open_type(TypeDefId { assembly, row })?)?));
        }
        match metadata.row(Token(token)).map(|row| metadata.exported_type(row)) {
            Some(forwarder) if forwarder.implementation.table() == Some(Table::AssemblyRef) => {
                Ok(vm.handle(types.find_type(assembly, &full_name(forwarder.namespace, forwarder.name))?))
            }
            _ => Ok(0),
        }
    })
}

/// The handle is zero if there is no such type.
///
/// # Safety
/// `path` is `length` bytes: the outermost type's full name, then each nested name after a zero byte.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_assembly_find_type(
    record: Record,
    path: *const u8,
    length: usize,
    ignore_case: bool,
    handle: Out<usize>,
) -> Outcome {
    // SAFETY: by the contract.
    let path = str::from_utf8(unsafe { std::slice::from_raw_parts(path, length) }).unwrap_or_default();
    failure::answer(handle, |vm| {
        let (types, assembly) = (vm.types, record.assembly(vm));
        let found = match types.find_definition(assembly, path.split('\0')) {
            Err(Error::TypeLoad { .. }) if ignore_case => find_in_any_case(types, assembly, path)?,
            Err(Error::TypeLoad { .. }) => None,
            exact => Some(exact?),
        };
        Ok(found
            .map(|definition| types.loadable(types.open_type(definition)?))
            .transpose()?
            .map_or(0, |ty| vm.handle(ty)))
    })
}

fn find_in_any_case(types: &TypeSystem, assembly: AssemblyId, path: &str) -> cilc_types::Result<Option<TypeDefId>> {
    let path = path.to_lowercase();
    let mut names = path.split('\0');
    let outermost = names.next().unwrap_or_default();
    let Some(spelling) = top_level_names(types.metadata(assembly)).find(|name| name.to_lowercase() == outermost) else {
        return Ok(None);
    };
    let outermost = types.find_definition(assembly, std::iter::once(spelling.as_str()))?;
    Ok(names.try_fold(outermost, |enclosing, name| {
        let metadata = types.metadata(enclosing.assembly);
        types.type_definitions(enclosing.assembly).find(|nested| {
            metadata.enclosing_type(nested.row) == Some(enclosing.row)
                && metadata.type_def(nested.row).name.to_lowercase() == name
        })
    }))
}

/// Of the types that an assembly defines or forwards.
fn top_level_names(metadata: &Metadata) -> impl Iterator<Item = String> {
    let defined = metadata.rows::<TypeDefRow>().filter(|&row| metadata.enclosing_type(row).is_none());
    let forwarded = metadata.rows::<ExportedTypeRow>().map(|row| metadata.exported_type(row));
    let forwarded = forwarded.filter(|ty| ty.implementation.table() == Some(Table::AssemblyRef));
    let defined = defined.map(|row| metadata.type_def(row)).map(|ty| full_name(ty.namespace, ty.name));
    defined.chain(forwarded.map(|ty| full_name(ty.namespace, ty.name)))
}

fn full_name(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}
