//! The classes of a whole program, and how each answers the high operations. A class is named by its method table.

use std::collections::BTreeMap;

use strum::{Display, EnumString};

use crate::{ClassSet, SymbolId};

#[derive(Clone, Debug, Default)]
pub struct Hierarchy {
    pub world: World,
    /// Every method table that can be an object's type word, and those of their base classes.
    pub classes: BTreeMap<SymbolId, Class>,
    /// For each selector, the code that each constructed class runs, sorted by class.
    pub selectors: BTreeMap<SymbolId, Vec<(SymbolId, SymbolId)>>,
    /// For each type that [`crate::Op::IsInstance`] tests for.
    pub type_tests: BTreeMap<SymbolId, TypeTest>,
    /// The classes that a reference can have if it is declared as this type. A type that has many is left out.
    pub declared: BTreeMap<SymbolId, ClassSet>,
    /// The code that the program makes delegates of each type with. Combining delegates gives other code.
    pub delegates: BTreeMap<SymbolId, Vec<SymbolId>>,
    /// Whether a class passes the test for a type, where the classes that do cannot be listed.
    pub casts: BTreeMap<(SymbolId, SymbolId), bool>,
}

/// How much of the code that will run is in the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum World {
    /// All of it, so what the program never does is proven not to happen.
    #[default]
    Closed,
    /// Most of it. Reflection may construct other classes, call any method and set any field.
    Open,
    /// Only some methods, which say nothing of their callers or of other classes.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Class {
    pub parent: Option<SymbolId>,
    /// The runtime, or an unchecked cast in the framework, may write to the fields that it declares.
    pub has_unseen_stores: bool,
}

#[derive(Clone, Debug, Hash)]
pub struct TypeTest {
    /// The constructed classes that pass, sorted.
    pub passing: Vec<SymbolId>,
    pub others: OtherInstances,
}

/// What else may pass a type test, even in a closed program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum OtherInstances {
    None,
    /// Arrays whose types are made at run time.
    NewArrays,
    /// Objects of any class, since some decide for themselves which interfaces they have.
    Dynamic,
}

impl Hierarchy {
    /// The code that a class runs for a selector.
    pub fn target(&self, selector: SymbolId, class: SymbolId) -> Option<SymbolId> {
        let answers = self.selectors.get(&selector)?;
        Some(answers[answers.binary_search_by_key(&class, |&(class, _)| class).ok()?].1)
    }

    /// The code for a selector, if all the program's classes agree on it.
    pub fn only_target(&self, selector: SymbolId) -> Option<SymbolId> {
        let answers = self.selectors.get(&selector).filter(|_| self.world != World::Unknown)?;
        let &(_, only) = answers.first()?;
        answers.iter().all(|&(_, target)| target == only).then_some(only)
    }

    /// Whether an object of exactly this class passes a type test. `None` if only the object can tell.
    pub fn passes(&self, class: SymbolId, tested: SymbolId) -> Option<bool> {
        let Some(test) = self.type_tests.get(&tested) else { return self.casts.get(&(class, tested)).copied() };
        let passes = test.passing.binary_search(&class).is_ok();
        (passes || test.others != OtherInstances::Dynamic).then_some(passes)
    }

    /// A class, and then each of its base classes.
    pub fn ancestors(&self, class: SymbolId) -> impl Iterator<Item = SymbolId> {
        std::iter::successors(Some(class), |class| self.classes.get(class)?.parent)
    }
}
