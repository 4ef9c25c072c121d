//! The tables of a module that `System.Reflection.Emit` builds row by row.
//!
//! They hold the same cells as a file's, so [`Metadata`](crate::Metadata) reads both alike. But the members of a type
//! need not be neighbours, and a cell that names a string or a blob is its position in a list.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::error::malformed;
use crate::metadata::MAX_COLUMNS;
use crate::schema::Column;
use crate::{Result, Table, Token};

/// The address of a method's body or a field's data is a position among the blobs, times this alignment.
pub(crate) const ADDRESS_SCALE: u32 = 4;

/// Adding a row that one of these has already gives the same token again.
const WITHOUT_DUPLICATES: [Table; 7] = {
    use Table::*;
    [TypeRef, TypeSpec, MemberRef, MethodSpec, StandAloneSig, ModuleRef, InterfaceImpl]
};

type Cells = [u32; MAX_COLUMNS];

/// What goes into a column.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    /// For a column that refers to a row, its token.
    Number(u32),
    /// A string in UTF-8, a blob or a GUID; or what an address is to lead to.
    Bytes(&'a [u8]),
}

#[derive(Default)]
pub struct Growing(RwLock<Tables>);

#[derive(Default)]
struct Tables {
    rows: HashMap<Table, Vec<Cells>>,
    distinct: HashMap<(Table, Cells), u32>,
    /// The rows of a table by their key column, or by the row whose list they are in.
    groups: HashMap<(Table, u32), Arc<Vec<u32>>>,
    owners: HashMap<Token, u32>,
    /// A zero byte follows each, as it does a string in a file.
    blobs: Vec<&'static [u8]>,
    blob_numbers: HashMap<&'static [u8], u32>,
    /// The leaked boxes that the blobs are in.
    allocations: Vec<&'static [u8]>,
}

impl Growing {
    /// `owner` is the number of the row whose list the new one joins, or zero. Columns beyond the cells are zero.
    pub fn add(&self, table: Table, owner: u32, cells: &[Cell]) -> Result<Token> {
        let (mut tables, mut row) = (self.write(), Cells::default());
        for (index, &column) in table.columns().iter().enumerate() {
            row[index] = tables.encode(column, cells.get(index).copied().unwrap_or(Cell::Number(0)))?;
        }
        let number = tables.count(table) + 1;
        if WITHOUT_DUPLICATES.contains(&table) {
            let first = *tables.distinct.entry((table, row)).or_insert(number);
            if first != number {
                return Ok(Token::new(table, first));
            }
        }
        tables.rows.entry(table).or_default().push(row);
        if let Some(key) = table.key_column().map(|column| row[column]).or(Some(owner).filter(|&owner| owner != 0)) {
            Arc::make_mut(tables.groups.entry((table, key)).or_default()).push(number);
        }
        tables.owners.extend((owner != 0).then_some((Token::new(table, number), owner)));
        Ok(Token::new(table, number))
    }

    /// The column must not be the table's key.
    pub fn set(&self, row: Token, column: usize, cell: Cell) -> Result<()> {
        let mut tables = self.write();
        let Some((table, &kind)) = tables.table_of(row).and_then(|table| Some((table, table.columns().get(column)?)))
        else {
            malformed!("token {row} names no row");
        };
        let value = tables.encode(kind, cell)?;
        tables.rows.entry(table).or_default()[row.row() as usize - 1][column] = value;
        Ok(())
    }

    /// Changes the flags of a type, a member or a parameter.
    pub fn change_flags(&self, row: Token, clear: u32, set: u32) -> Result<()> {
        let Some(table) = self.read().table_of(row) else { malformed!("token {row} names no row") };
        let column = if table == Table::MethodDef { 2 } else { 0 };
        self.set(row, column, Cell::Number(self.cells(table, row.row())[column] & !clear | set))
    }

    /// Gives the token for `ldstr`.
    pub fn add_user_string(&self, text: &[u16]) -> Token {
        let bytes: Vec<u8> = text.iter().flat_map(|unit| unit.to_le_bytes()).collect();
        Token(crate::metadata::USER_STRING_TOKEN << 24 | self.write().intern(&bytes))
    }

    /// The boxes that have been leaked for its strings and blobs. It was leaked from a box itself.
    pub fn allocations(&self) -> Vec<&'static [u8]> {
        self.read().allocations.clone()
    }

    #[cold]
    pub(crate) fn row_count(&self, table: Table) -> u32 {
        self.read().count(table)
    }

    #[cold]
    pub(crate) fn cells(&self, table: Table, row: u32) -> Cells {
        self.read().rows[&table][row as usize - 1]
    }

    #[cold]
    pub(crate) fn blob(&self, number: u32) -> Option<&'static [u8]> {
        number.checked_sub(1).map_or(Some(&b"\0"[..0]), |index| self.read().blobs.get(index as usize).copied())
    }

    #[cold]
    pub(crate) fn string(&self, number: u32) -> &'static str {
        self.blob(number).and_then(|bytes| str::from_utf8(bytes).ok()).expect("the cell was checked when it was added")
    }

    #[cold]
    pub(crate) fn group(&self, table: Table, key: u32) -> Arc<Vec<u32>> {
        self.read().groups.get(&(table, key)).cloned().unwrap_or_default()
    }

    #[cold]
    pub(crate) fn owner(&self, member: Token) -> Option<u32> {
        self.read().owners.get(&member).copied()
    }

    fn read(&self) -> RwLockReadGuard<'_, Tables> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Tables> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tables {
    fn count(&self, table: Table) -> u32 {
        self.rows.get(&table).map_or(0, |rows| rows.len() as u32)
    }

    /// `None` unless the row exists.
    fn table_of(&self, row: Token) -> Option<Table> {
        row.table().filter(|&table| (1..=self.count(table)).contains(&row.row()))
    }

    fn encode(&mut self, column: Column, cell: Cell) -> Result<u32> {
        let value = match (column, cell) {
            (Column::Str, Cell::Bytes(text)) => str::from_utf8(text).is_ok().then(|| self.intern(text)),
            (Column::Blob | Column::Guid, Cell::Bytes(bytes)) => Some(self.intern(bytes)),
            (Column::U32, Cell::Bytes(bytes)) => Some(self.intern(bytes) * ADDRESS_SCALE),
            (_, Cell::Bytes(_)) => None,
            (Column::U16 | Column::U32, Cell::Number(number)) => Some(number),
            (Column::Index(table), Cell::Number(token)) => {
                (self.table_of(Token(token)) == Some(table)).then(|| Token(token).row())
            }
            (Column::OptionalCoded(_), Cell::Number(token)) if Token(token).row() == 0 => Some(0),
            (Column::Coded(coded) | Column::OptionalCoded(coded), Cell::Number(token)) => {
                self.table_of(Token(token)).and_then(|_| coded.encode(Token(token)))
            }
            (_, Cell::Number(number)) => (number == 0).then_some(0),
        };
        let Some(value) = value else { malformed!("a token or a name does not suit the row that it is for") };
        Ok(value)
    }

    fn intern(&mut self, bytes: &[u8]) -> u32 {
        self.blob_numbers.get(bytes).copied().unwrap_or_else(|| {
            let whole = &*Box::leak([bytes, &[0]].concat().into_boxed_slice());
            let kept = &whole[..bytes.len()];
            self.allocations.push(whole);
            self.blobs.push(kept);
            self.blob_numbers.insert(kept, self.blobs.len() as u32);
            self.blobs.len() as u32
        })
    }
}
