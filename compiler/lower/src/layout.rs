//! Decides how each virtual call finds its code and each type test its answer, now that every class is known.
//!
//! A selector with one target needs no table. A type test that at most two classes pass compares with each. Any other
//! selector or test gets a position in the dispatch tables, where a class that passes holds the tested method table.

use cilc_ir::{Hierarchy, OtherInstances, SymbolId, TypeSearch, World};
use rustc_hash::FxHashMap;

use crate::coloring;

pub struct Layout {
    pub(crate) selectors: FxHashMap<SymbolId, Lookup>,
    /// A test that is not here calls its searcher.
    pub(crate) tests: FxHashMap<SymbolId, Test>,
    pub(crate) searchers: Searchers,
    /// [`cilc_abi::open::DISPATCH`], in an open program.
    pub(crate) ask_runtime: Option<SymbolId>,
    tables: FxHashMap<SymbolId, Vec<(u32, SymbolId)>>,
}

/// The helper for each [`TypeSearch`].
#[derive(Clone, Copy)]
pub struct Searchers {
    pub parents: SymbolId,
    pub interfaces: SymbolId,
    pub rules: SymbolId,
    pub cast: SymbolId,
}

#[derive(Clone, Copy)]
pub enum Lookup {
    /// No class answers the selector.
    Nothing,
    /// Every class runs this.
    Direct(SymbolId),
    Position(u32),
}

pub enum Test {
    OneOf(Vec<SymbolId>),
    Position(u32),
}

/// What a selector or a tested type puts in the table of each class.
type Column = (SymbolId, Vec<(SymbolId, SymbolId)>);

impl Layout {
    /// Unlike the order of discovery, that of the names which `name` gives survives an edit.
    pub fn new(
        hierarchy: &Hierarchy,
        searchers: Searchers,
        ask_runtime: Option<SymbolId>,
        name: impl Fn(SymbolId) -> String,
    ) -> Layout {
        let (selectors, tests, tables) = Default::default();
        let mut layout = Layout { selectors, tests, searchers, ask_runtime, tables };
        let (mut columns, is_whole) = (Vec::<Column>::new(), hierarchy.world != World::Unknown);
        for (&selector, answers) in &hierarchy.selectors {
            match hierarchy.only_target(selector) {
                Some(target) => _ = layout.selectors.insert(selector, Lookup::Direct(target)),
                None if answers.is_empty() && is_whole => _ = layout.selectors.insert(selector, Lookup::Nothing),
                None => columns.push((selector, answers.clone())),
            }
        }
        for (&tested, test) in
            hierarchy.type_tests.iter().filter(|(_, test)| is_whole && test.others == OtherInstances::None)
        {
            if test.passing.len() <= 2 && hierarchy.world == World::Closed {
                let mut passing = test.passing.clone();
                passing.sort_by_key(|&class| name(class));
                layout.tests.insert(tested, Test::OneOf(passing));
            } else {
                columns.push((tested, test.passing.iter().map(|&class| (class, tested)).collect()));
            }
        }
        columns.sort_by_cached_key(|&(column, _)| name(column));
        layout.place(&columns, hierarchy);
        layout
    }

    fn place(&mut self, columns: &[Column], hierarchy: &Hierarchy) {
        let classes: Vec<Vec<SymbolId>> =
            columns.iter().map(|(_, entries)| entries.iter().map(|&(class, _)| class).collect()).collect();
        for ((column, entries), position) in columns.iter().zip(coloring::assign_positions(&classes)) {
            if hierarchy.selectors.contains_key(column) {
                self.selectors.insert(*column, Lookup::Position(position));
            } else {
                self.tests.insert(*column, Test::Position(position));
            }
            entries.iter().for_each(|&(class, entry)| self.tables.entry(class).or_default().push((position, entry)));
        }
    }

    /// The dispatch table of a class: each entry with its position.
    pub fn table_of(&self, class: SymbolId) -> &[(u32, SymbolId)] {
        self.tables.get(&class).map_or(&[], Vec::as_slice)
    }

    /// The functions that lowering may add calls to, besides the targets of selectors.
    pub fn helpers(&self) -> [SymbolId; 4] {
        [self.searchers.parents, self.searchers.interfaces, self.searchers.rules, self.searchers.cast]
    }
}

impl Searchers {
    pub(crate) fn of(self, search: TypeSearch) -> SymbolId {
        match search {
            TypeSearch::Parents => self.parents,
            TypeSearch::Interfaces => self.interfaces,
            TypeSearch::Rules => self.rules,
            TypeSearch::Cast => self.cast,
        }
    }
}
