//! Ways to name a row: an untyped [`Token`], or an id whose type says which table it is in.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::Table;

/// A table number in the top byte and a one-based row below it, as IL spells it. A token may
/// point anywhere; [`crate::Metadata::row`] turns it into a checked row id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token(pub u32);

impl Token {
    pub const fn new(table: Table, row: u32) -> Self {
        Self((table as u32) << 24 | row)
    }

    pub fn table(self) -> Option<Table> {
        Table::from_number((self.0 >> 24) as u8)
    }

    pub fn row(self) -> u32 {
        self.0 & 0x00ff_ffff
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}", self.0)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The id of a row in one particular table. It is only meaningful to the metadata it came from.
pub trait Row: Copy {
    const TABLE: Table;

    /// For numbers known to be in range; others go through [`crate::Metadata::row`].
    fn from_number(number: u32) -> Self;

    /// The one-based row number.
    fn number(self) -> u32;

    /// The zero-based position, for side tables.
    fn index(self) -> usize {
        self.number() as usize - 1
    }

    fn token(self) -> Token {
        Token::new(Self::TABLE, self.number())
    }
}

/// Rows of one table, which in a file are consecutive.
#[derive(Clone, Debug)]
pub struct RowRange<R> {
    numbers: std::ops::Range<u32>,
    /// With this, `numbers` are positions in it.
    list: Option<Arc<Vec<u32>>>,
    table: PhantomData<R>,
}

impl<R> RowRange<R> {
    pub(crate) fn new(numbers: std::ops::Range<u32>) -> Self {
        Self { numbers, list: None, table: PhantomData }
    }

    pub(crate) fn listed(list: Arc<Vec<u32>>) -> Self {
        Self { numbers: 0..list.len() as u32, list: Some(list), table: PhantomData }
    }
}

impl<R: Row> Iterator for RowRange<R> {
    type Item = R;

    fn next(&mut self) -> Option<R> {
        let next = self.numbers.next()?;
        Some(R::from_number(self.list.as_ref().map_or(next, |list| list[next as usize])))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.numbers.size_hint()
    }
}

impl<R: Row> ExactSizeIterator for RowRange<R> {}
