//! What has been worked out for each row of a table.

use std::cell::{OnceCell, RefCell};

use cilc_metadata::{Metadata, Row, Table};
use rustc_hash::FxHashMap;

use crate::system::leak;

pub(crate) struct RowCache<T: 'static> {
    cells: Box<[OnceCell<T>]>,
    /// For the rows that were added later.
    added: RefCell<FxHashMap<usize, &'static OnceCell<T>>>,
}

impl<T> RowCache<T> {
    pub fn new(metadata: &Metadata, table: Table) -> Self {
        Self { cells: (0..metadata.row_count(table)).map(|_| OnceCell::new()).collect(), added: RefCell::default() }
    }

    pub fn cell(&self, row: impl Row) -> &OnceCell<T> {
        self.cells.get(row.index()).unwrap_or_else(|| self.added_cell(row.index()))
    }

    /// For a row that was added later, and has changed since.
    pub fn forget(&self, row: impl Row) {
        self.added.borrow_mut().remove(&row.index());
    }

    #[cold]
    fn added_cell(&self, index: usize) -> &'static OnceCell<T> {
        self.added.borrow_mut().entry(index).or_insert_with(|| leak(OnceCell::new()))
    }
}
