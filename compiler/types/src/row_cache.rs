//! What has been worked out for each row of a table.

use std::cell::{OnceCell, RefCell};

use cilc_metadata::{Metadata, Row, Table};
use rustc_hash::FxHashMap;

use crate::system::leak;
use crate::unloading::release;

pub(crate) struct RowCache<T: 'static> {
    cells: Box<[OnceCell<T>]>,
    /// For the rows that were added later.
    added: RefCell<FxHashMap<usize, &'static OnceCell<T>>>,
    /// They may still be borrowed.
    forgotten: RefCell<Vec<&'static OnceCell<T>>>,
}

impl<T> RowCache<T> {
    pub fn new(metadata: &Metadata, table: Table) -> Self {
        let cells = (0..metadata.row_count(table)).map(|_| OnceCell::new()).collect();
        Self { cells, added: RefCell::default(), forgotten: RefCell::default() }
    }

    pub fn cell(&self, row: impl Row) -> &OnceCell<T> {
        self.cells.get(row.index()).unwrap_or_else(|| self.added_cell(row.index()))
    }

    /// For a row that was added later, and has changed since.
    pub fn forget(&self, row: impl Row) {
        self.forgotten.borrow_mut().extend(self.added.borrow_mut().remove(&row.index()));
    }

    #[cold]
    fn added_cell(&self, index: usize) -> &OnceCell<T> {
        self.added.borrow_mut().entry(index).or_insert_with(|| leak(OnceCell::new()))
    }
}

impl<T> Drop for RowCache<T> {
    fn drop(&mut self) {
        // SAFETY: these were leaked from boxes, and have only been lent for as long as the cache was.
        self.added.take().into_values().chain(self.forgotten.take()).for_each(|cell| unsafe { release(cell) });
    }
}
