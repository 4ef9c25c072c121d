//! The rows of metadata tables, in one record that suits them all.

use cilc_metadata::{
    ClassLayoutRow, ConstantRow, CustomAttributeRow, ExportedTypeRow, FieldLayoutRow, FieldMarshalRow, ImplMapRow,
    Metadata, MethodSemanticsRow, NestedClassRow, Row, Table, Token,
};

use super::{Blob, assembly_of};
use crate::failure::{Out, Outcome, answer};
use crate::words::Words;

/// A row has those of these that its table has columns for. The others are empty or zero.
#[repr(C)]
struct RowFacts {
    name: usize,
    namespace: usize,
    blob: Blob,
    flags: u32,
    /// A position, offset or size.
    number: u32,
    /// The token of the row that owns this one.
    parent: u32,
    /// The token of another row that this one refers to.
    target: u32,
    exists: bool,
}

impl RowFacts {
    fn new(name: Option<&'static str>, flags: impl Into<u32>, blob: &'static [u8], parent: Option<Token>) -> Self {
        let empty = c"".as_ptr().cast();
        Self {
            name: name.map_or(empty, str::as_ptr) as usize,
            namespace: empty as usize,
            blob: blob.into(),
            flags: flags.into(),
            number: 0,
            parent: parent.map_or(0, |parent| parent.0),
            target: 0,
            exists: true,
        }
    }

    fn of_blob(blob: &'static [u8]) -> Self {
        Self::new(None, 0u32, blob, None)
    }
}

/// The tables whose rows are types and members, or refer to them.
fn declaration(metadata: &Metadata, token: Token) -> Option<RowFacts> {
    Some(match token.table()? {
        Table::TypeDef => {
            let (row, enclosing) =
                metadata.row(token).map(|id| (metadata.type_def(id), metadata.enclosing_type(id)))?;
            let facts = RowFacts::new(Some(row.name), row.flags, &[], enclosing.map(Row::token));
            RowFacts { namespace: row.namespace.as_ptr() as usize, ..facts }
        }
        Table::Field => {
            let (row, owner) = metadata.row(token).map(|id| (metadata.field(id), metadata.field_owner(id)))?;
            RowFacts::new(Some(row.name), row.flags, row.signature, owner.map(Row::token))
        }
        Table::MethodDef => {
            let (row, owner) = metadata.row(token).map(|id| (metadata.method_def(id), metadata.method_owner(id)))?;
            RowFacts::new(Some(row.name), row.flags, row.signature, owner.map(Row::token))
        }
        Table::Param => {
            let (row, owner) = metadata.row(token).map(|id| (metadata.param(id), metadata.param_owner(id)))?;
            RowFacts {
                number: row.sequence.into(),
                ..RowFacts::new(Some(row.name), row.flags, &[], owner.map(Row::token))
            }
        }
        Table::Property => {
            let (row, owner) = metadata.row(token).map(|id| (metadata.property(id), metadata.property_owner(id)))?;
            RowFacts::new(Some(row.name), row.flags, row.signature, owner.map(Row::token))
        }
        Table::Event => {
            let (row, owner) = metadata.row(token).map(|id| (metadata.event(id), metadata.event_owner(id)))?;
            RowFacts::new(Some(row.name), row.flags, &[], owner.map(Row::token))
        }
        Table::GenericParam => {
            let row = metadata.generic_param(metadata.row(token)?);
            RowFacts::new(Some(row.name), row.flags, &[], Some(row.owner))
        }
        Table::MemberRef => {
            let row = metadata.member_ref(metadata.row(token)?);
            RowFacts::new(Some(row.name), 0u32, row.signature, Some(row.parent))
        }
        Table::MethodSpec => {
            let row = metadata.method_spec(metadata.row(token)?);
            RowFacts::new(None, 0u32, row.instantiation, Some(row.method))
        }
        Table::TypeSpec => RowFacts::of_blob(metadata.type_spec(metadata.row(token)?).signature),
        Table::StandAloneSig => RowFacts::of_blob(metadata.stand_alone_sig(metadata.row(token)?).signature),
        Table::Module => RowFacts::of_blob(metadata.module(metadata.row(token)?).mvid),
        Table::ModuleRef => RowFacts::new(Some(metadata.module_ref(metadata.row(token)?).name), 0u32, &[], None),
        _ => return None,
    })
}

/// The tables whose rows add something to a row of another.
fn attachment(metadata: &Metadata, token: Token) -> Option<RowFacts> {
    let plain = |flags: u16| RowFacts::new(None, flags, &[], None);
    Some(match token.table()? {
        Table::Constant => {
            let row = metadata.constant(metadata.row(token)?);
            RowFacts::new(None, row.element_type, row.value, Some(row.parent))
        }
        Table::CustomAttribute => {
            let row = metadata.custom_attribute(metadata.row(token)?);
            RowFacts { target: row.constructor.0, ..RowFacts::new(None, 0u32, row.value, row.parent) }
        }
        Table::FieldMarshal => RowFacts::of_blob(metadata.field_marshal(metadata.row(token)?).native_type),
        Table::ClassLayout => {
            let row = metadata.class_layout(metadata.row(token)?);
            RowFacts { number: row.size, ..plain(row.packing) }
        }
        Table::FieldLayout => RowFacts { number: metadata.field_layout(metadata.row(token)?).offset, ..plain(0) },
        Table::ImplMap => {
            let row = metadata.impl_map(metadata.row(token)?);
            RowFacts { name: row.import_name.as_ptr() as usize, target: row.scope.token().0, ..plain(row.flags) }
        }
        Table::MethodSemantics => {
            let row = metadata.method_semantics(metadata.row(token)?);
            RowFacts { target: row.method.token().0, ..plain(row.semantics) }
        }
        _ => return None,
    })
}

#[unsafe(no_mangle)]
extern "C" fn cilc_row_describe(assembly: usize, token: u32, facts: Out<RowFacts>) -> Outcome {
    answer(facts, |vm| {
        let (metadata, token) = (vm.types.metadata(assembly_of(vm, assembly)?), Token(token));
        Ok(declaration(metadata, token).or_else(|| attachment(metadata, token)).unwrap_or_else(|| {
            let exists = match token.table() {
                Some(table) => (1..=metadata.row_count(table)).contains(&token.row()),
                None => token.row() != 0 && metadata.user_string(token).is_ok(),
            };
            RowFacts { exists, ..RowFacts::of_blob(&[]) }
        }))
    })
}

fn tokens(rows: impl Iterator<Item = impl Row>) -> Words {
    rows.map(|row| row.token().0 as usize).collect()
}

fn children(metadata: &Metadata, table: Table, parent: Token) -> Option<Words> {
    Some(match table {
        Table::TypeDef => {
            let nestings = metadata.rows::<NestedClassRow>().map(|row| metadata.nested_class(row));
            tokens(nestings.filter(|nesting| nesting.enclosing.token() == parent).map(|nesting| nesting.nested))
        }
        Table::ExportedType => tokens(metadata.rows::<ExportedTypeRow>()),
        Table::Field => tokens(metadata.fields_of(metadata.row(parent)?)),
        Table::Param => tokens(metadata.params_of(metadata.row(parent)?)),
        Table::Property => tokens(metadata.properties_of(metadata.row(parent)?)),
        Table::Event => tokens(metadata.events_of(metadata.row(parent)?)),
        Table::Constant => tokens(metadata.rows_for::<ConstantRow>(parent)),
        Table::CustomAttribute => tokens(metadata.rows_for::<CustomAttributeRow>(parent)),
        Table::FieldMarshal => tokens(metadata.rows_for::<FieldMarshalRow>(parent)),
        Table::ClassLayout => tokens(metadata.rows_for::<ClassLayoutRow>(parent)),
        Table::FieldLayout => tokens(metadata.rows_for::<FieldLayoutRow>(parent)),
        Table::ImplMap => tokens(metadata.rows_for::<ImplMapRow>(parent)),
        Table::MethodSemantics => tokens(metadata.rows_for::<MethodSemanticsRow>(parent)),
        _ => return None,
    })
}

/// The tokens of the rows of a table that belong to `parent`.
#[unsafe(no_mangle)]
extern "C" fn cilc_row_children(assembly: usize, table: u32, parent: u32, rows: Out<Words>) -> Outcome {
    answer(rows, |vm| {
        let metadata = vm.types.metadata(assembly_of(vm, assembly)?);
        let rows = Token(table).table().and_then(|table| children(metadata, table, Token(parent)));
        Ok(rows.unwrap_or_else(|| Words::from_iter([])))
    })
}

/// The code units of a string literal.
#[unsafe(no_mangle)]
extern "C" fn cilc_user_string(assembly: usize, token: u32, units: Out<Words>) -> Outcome {
    answer(units, |vm| {
        let text = vm.types.metadata(assembly_of(vm, assembly)?).user_string(Token(token))?;
        Ok(text.into_iter().map(usize::from).collect())
    })
}
