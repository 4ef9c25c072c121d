//! What has been worked out for each row of a table.

use std::cell::{OnceCell, RefCell};

use cilc_metadata::{Metadata, Row, Table};
use rustc_hash::FxHashMap;

use crate::system::leak;
use crate::unloading::release;

/// A program uses few of a table's rows, and those lie together.
const ROWS_PER_PAGE: usize = 32;

type Page<T> = Box<[OnceCell<T>; ROWS_PER_PAGE]>;

pub(crate) struct RowCache<T: 'static> {
    pages: Box<[OnceCell<Page<T>>]>,
    row_count: usize,
    /// For the rows that were added later.
    added: RefCell<FxHashMap<usize, &'static OnceCell<T>>>,
    /// They may still be borrowed.
    forgotten: RefCell<Vec<&'static OnceCell<T>>>,
}

impl<T> RowCache<T> {
    pub fn new(metadata: &Metadata, table: Table) -> Self {
        let row_count = metadata.row_count(table) as usize;
        let pages = (0..row_count.div_ceil(ROWS_PER_PAGE)).map(|_| OnceCell::new()).collect();
        Self { pages, row_count, added: RefCell::default(), forgotten: RefCell::default() }
    }

    pub fn cell(&self, row: impl Row) -> &OnceCell<T> {
        self.cell_at(row.index())
    }

    fn cell_at(&self, index: usize) -> &OnceCell<T> {
        if index >= self.row_count {
            return self.added_cell(index);
        }
        &self.pages[index / ROWS_PER_PAGE].get_or_init(|| Box::new([const { OnceCell::new() }; _]))
            [index % ROWS_PER_PAGE]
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
